import asyncio
import functools
import json
import os
import time

import pytest
from scripted import act, reply

from markov_fast.agent import Limits
from markov_fast.agent.tui.app import MarkovApp
from markov_fast.agent.tui.dialogs import ConfirmDialog, SettingsDialog
from markov_fast.agent.user_settings import UserSettings

KEY = "sk-secret-0123456789abcd"


def piloted(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(test(**fixtures))

    return run


@pytest.fixture
def make_app(server, make_shell, trace):
    def make(model=None, **policy):
        settings = UserSettings()
        return MarkovApp(model or server.model(), settings, make_shell(**policy), trace, Limits())

    return make


def shown(app, selector):
    return "\n".join(str(widget.content) for widget in app.screen.query(selector))


async def until(pilot, condition):
    deadline = time.monotonic() + 15
    while not condition():
        assert time.monotonic() < deadline
        await asyncio.sleep(0.02)
    await pilot.pause()


async def send(pilot, text):
    pilot.app.query_one("TaskInput").text = text
    await pilot.press("enter")


@piloted
async def test_steps_show_their_changes_and_can_be_scrubbed(make_app, server):
    server.script = [
        act("echo '[red]seen[/]'", task="look", facts={"a": "old", "b": "same"}),
        reply("All [b]done", facts={"a": "new"}),
    ]
    async with (app := make_app()).run_test() as pilot:
        assert shown(app, "#mode") == "UNCONFINED"
        await send(pilot, "Look")
        await until(pilot, lambda: "Replied" in shown(app, "#status"))
        assert "- a: old\n+ a: new\n· b: same" in shown(app, "StatePane Static")
        assert "All [b]done" in shown(app, "StepPane Static")
        timeline = app.query_one("Timeline")
        assert list(map(str, timeline.get_row_at(0)))[:5] == ["1", "1,000", "100", "$0.0035", "ok"]
        assert "2,000 in, 200 out, $0.0070" in timeline.border_subtitle
        await pilot.press("pageup")
        assert "+ a: old" in shown(app, "StatePane Static")
        assert shown(app, "StepPane Static").endswith("\n[red]seen[/]")
    async with (resumed := make_app()).run_test() as pilot:
        await pilot.pause()
        assert resumed.query_one("StepPane").border_title == "Step 2 of 2"


@piloted
async def test_cancel_keeps_the_state_and_settings_wait_for_the_turn(make_app, server, project):
    server.script = [act("touch started; sleep 60", task="wait"), reply("Done.")]
    async with (app := make_app()).run_test() as pilot:
        await send(pilot, "Wait")
        await until(pilot, (project / "started").exists)
        await pilot.press("ctrl+s")
        assert not isinstance(app.screen, SettingsDialog)
        await pilot.press("escape")
        await until(pilot, lambda: "Cancelled" in shown(app, "#status"))
        await pilot.press("enter")
        await until(pilot, lambda: "Replied" in shown(app, "#status"))
        assert '"task":"wait"' in server.seen[1].text


@piloted
async def test_live_output_the_diff_and_a_new_session(make_app, server, project, home):
    command = r"sed -i s/-/+/ calc.py; printf '1%%\r2%%'; until [ -e go ]; do sleep .05; done"
    server.script = [act(command, task="mend"), reply("Done."), reply("I ran nothing.")]
    async with (app := make_app()).run_test() as pilot:
        await send(pilot, "Mend")
        await until(pilot, lambda: shown(app, "StepPane Static").endswith("running…\n2%"))
        await pilot.press("ctrl+n", "ctrl+d")
        await until(
            pilot, lambda: "-    return a - b\n+    return a + b" in shown(app, "#diff Static")
        )
        await pilot.press("escape")
        assert (app.is_working, len(app.trace.steps)) == (True, 1)
        (project / "go").touch()
        await until(pilot, lambda: not app.is_working)
        await pilot.press("ctrl+n", "ctrl+d")
        assert (app.query_one("Timeline").row_count, len(app.screen_stack)) == (0, 1)
        await send(pilot, "Hello")
        await until(pilot, lambda: "Replied" in shown(app, "#status"))
    app.trace.close()
    assert "mend" not in server.seen[2].text
    assert len(list((home / ".markov" / "runs").iterdir())) == 2


@piloted
async def test_commands_wait_for_confirmation(make_app, server, project):
    server.script = [act("touch a"), act("touch b"), act("touch c")]
    async with (app := make_app(confirm=True)).run_test() as pilot:
        await send(pilot, "Touch")
        for name, key in zip("abc", ["ctrl+y", "ctrl+n", "escape"], strict=True):
            await until(pilot, lambda name=name: shown(app, "#command Static") == f"touch {name}")
            await pilot.press("enter", key)
        await until(pilot, lambda: not app.is_working)
        assert not isinstance(app.screen, ConfirmDialog)
    assert [(project / name).exists() for name in "abc"] == [True, False, False]


@piloted
async def test_settings_are_validated_masked_and_written_only_on_saving(make_app, home):
    file = home / ".markov" / "config.json"
    async with (app := make_app("mistral:mistral-large-4")).run_test() as pilot:
        assert "Set MISTRAL_API_KEY, or press ctrl+s" in shown(app, "#status")
        await pilot.press("ctrl+s")
        app.screen.query_one("#model-id").value = "nonsense"
        await pilot.press("enter")
        assert "provider:model-id" in shown(app, "#fault")
        await pilot.press("escape")
        assert not file.exists()

        await pilot.press("ctrl+s")
        app.screen.query_one("#model-id").value = "openai:gpt-4o"
        app.screen.query_one("#OPENAI_API_KEY").value = KEY
        await pilot.pause()
        assert KEY not in app.export_screenshot()
        await pilot.press("enter")
        assert json.loads(file.read_text())["keys"] == {"OPENAI_API_KEY": KEY}
        assert (UserSettings().model, os.environ["OPENAI_API_KEY"]) == ("openai:gpt-4o", KEY)
        assert (app.model, shown(app, "#status")) == ("openai:gpt-4o", "Ready.")
        await pilot.press("ctrl+s")
        assert "sk-…abcd (config.json)" in shown(app, ".source")


@piloted
async def test_a_theme_is_saved_but_a_model_given_for_one_run_is_not(make_app):
    UserSettings().save({"model": "openai:saved", "theme": "nord"})
    async with (app := make_app()).run_test() as pilot:
        assert app.theme == "nord"
        await pilot.press("ctrl+s", "enter")
        app.theme = "gruvbox"
        await pilot.pause()
    assert (UserSettings().model, UserSettings().theme) == ("openai:saved", "gruvbox")
