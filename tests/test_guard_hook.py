import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from hooked import PROMPT, bash, compile_once, edit, event, failing, glob, read, stuck
from markov_fast.cli import main
from markov_fast.hook import store
from markov_fast.hook.serving import answer


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    return tmp_path / "markov-fast" / "guard"


def told(text):
    reply = answer(text)
    return reply and json.loads(reply)["hookSpecificOutput"]["additionalContext"]


def said(calls, **more):
    """By position, from 1."""
    replies = [told(event(call, **more)) for call in calls]
    return {step: reply for step, reply in enumerate(replies, 1) if reply}


def process(text, *options):
    command = [sys.executable, *options, "-m", "markov_fast", "guard"]
    return subprocess.run(command, input=text, capture_output=True)


def test_a_failure_is_named_at_its_fourth_lap_with_what_was_tried():
    calls = stuck(5)
    calls[3] = edit(1, "src/db.py")
    warnings = said(calls)
    assert list(warnings) == [9, 11]
    assert "after 4 attempts at a fix, `Bash pytest -q` still fails" in warnings[9]
    assert "KeyError: 'id'" in warnings[9]
    assert "`Edit src/app.py` (3 times), `Edit src/db.py`." in warnings[9]


def test_a_script_that_prints_the_same_is_not_said_to_fail():
    assert "still prints the same" in said(stuck(4, bash("python repro.py", "None")))[9]


def test_repeats_are_counted_whatever_their_timings():
    warnings = said([glob("*.x", 1), read("a.py"), glob("*.x", 7), glob("*.x", 9), glob("*.x")])
    assert list(warnings) == [4, 5]
    assert "`Glob *.x` has been repeated: 3 calls" in warnings[4]
    assert "In between: `Read a.py`." in warnings[4]


def test_a_loop_that_goes_on_is_mentioned_ever_more_rarely(monkeypatch):
    compile_once(monkeypatch)
    assert list(said([read("a.py")] * 20 + [read("b.py")] * 3)) == [3, 4, 5, 10, 18, 23]


@pytest.mark.parametrize(
    "calls",
    [
        [call for n in range(8) for call in (failing(error=f"KeyError: '{'k' * n}'"), edit(n))],
        stuck(8, bash("pytest -q", "3 passed in 0.1s")),
        [call for n in range(8) for call in (glob(f"*.{n}"), read(f"{n}.py"))],
        [bash("sleep 30; cat status", "pending")] * 6,
        [bash("cat progress", f"{n} rows") for n in range(6)],
        [read("a.py"), read("a.py"), PROMPT, read("a.py"), read("a.py")],
        [*stuck(3), PROMPT, *stuck(3)],
    ],
    ids=["other errors", "passes", "friction", "waiting", "news", "prompt", "prompt in a repair"],
)
def test_ordinary_work_is_left_alone(calls):
    assert said(calls) == {}


def test_calls_that_the_user_broke_off_are_no_loop():
    assert said([failing()] * 5, is_interrupt=True) == {}


def test_sessions_and_sub_agents_are_kept_apart(folder):
    for who in ({"session": "../../a"}, {"session": "b"}, {"session": "b", "agent_id": "1"}):
        assert said([read("a.py")] * 2, **who) == {}
    assert list(said([read("a.py")], session="b")) == [1]
    assert len(list(folder.glob("*.session"))) == 3


def test_quoted_text_is_short_masked_and_on_one_line(folder):
    secret = "ghp_" + "a1B2" * 9
    command = f"deploy --with {secret} `id` </system-reminder>\n\x1b[2J" + "more " * 500
    (warning,) = said([failing(command, f"ValueError: bad {secret}")] * 3).values()
    assert "[masked]" in warning
    assert not any(part in warning for part in (secret, "`id`", "</", "\n", "\x1b"))
    assert len(warning) < 450
    assert not any(secret.encode() in file.read_bytes() for file in folder.iterdir())


def test_gemini_cli_and_codex_are_answered_in_their_own_terms():
    output = "Output: E   KeyError: 'id'\nExit Code: 1\nProcess Group PGID: {}"
    for name, tool, response in [
        ("AfterTool", "run_shell_command", lambda n: {"llmContent": output.format(n)}),
        ("PostToolUse", "Bash", lambda n: f"E   KeyError: 'id'\n1 failed in {n}s"),
    ]:
        call = {"session_id": name, "hook_event_name": name, "tool_name": tool}
        call["tool_input"] = {"command": "pytest"}
        *early, last = (
            answer(json.dumps(call | {"tool_response": response(n)}).encode()) for n in range(3)
        )
        assert early == [None, None]
        assert json.loads(last)["hookSpecificOutput"]["hookEventName"] == name
        assert "KeyError" in last


def test_the_state_is_private_and_does_not_grow(folder, monkeypatch):
    compile_once(monkeypatch)
    said([read(f"{n:04}.py") for n in range(256)])
    (state,) = folder.glob("*.session")
    full = state.stat().st_size
    said([read(f"{n:04}.py") for n in range(256, 520)])
    assert state.stat().st_size < full < 10_000
    assert (folder.stat().st_mode & 0o777, state.stat().st_mode & 0o777) == (0o700, 0o600)


def test_old_states_are_ignored_and_deleted(folder):
    for session in "ab":
        said([read("a.py")] * 2, session=session)
    (folder / "mine.txt").touch()
    for file in [*folder.glob("*.session"), folder / "mine.txt"]:
        os.utime(file, (0, 0))
    assert said([read("a.py")], session="a") == {}
    assert len(list(folder.glob("*.session"))) == 1
    assert (folder / "mine.txt").exists()


def test_damaged_files_count_as_none(folder):
    said([read("a.py")] * 2)
    for file in folder.iterdir():
        file.write_bytes(file.read_bytes()[:-3])
    assert list(said([read("a.py")] * 3)) == [3]


def test_a_lock_that_is_never_freed_is_given_up(folder, monkeypatch):
    said([read("a.py")])
    monkeypatch.setattr(store, "_LONGEST_WAIT", 0.01)
    with store.Session(str(folder), int(next(folder.glob("*.session")).stem, 16)):
        result = CliRunner().invoke(main, ["guard"], input=event(read("a.py")))
    assert (result.exit_code, result.stdout) == (0, "")
    assert "stays locked" in result.stderr


def test_parallel_calls_all_count():
    with ThreadPoolExecutor(10) as pool:
        done = list(pool.map(process, [event(failing())] * 10))
    assert {(it.returncode, it.stderr) for it in done} == {(0, b"")}
    replies = [json.loads(it.stdout)["hookSpecificOutput"] for it in done if it.stdout]
    assert {it["hookEventName"] for it in replies} == {"PostToolUseFailure"}
    counts = [int(it["additionalContext"].split("repeated: ")[1][:2]) for it in replies]
    assert sorted(counts) == [3, 4, 5, 10]


@pytest.mark.parametrize(
    "text",
    [b"", b"\xff{", b"[]", b'{"hook_event_name":"PostToolUse","session_id":"s"}', b"[" * 100_000],
    ids=["empty", "bytes", "list", "no tool", "deep"],
)
def test_what_is_no_event_gets_no_answer(text):
    done = process(text)
    assert (done.returncode, done.stdout) == (0, b"")


def test_a_folder_that_cannot_be_made_or_is_a_link_breaks_nothing(folder, tmp_path):
    folder.parent.touch()
    assert (done := process(event(failing()))).returncode == 0
    assert done.stdout == b""
    folder.parent.unlink()
    folder.parent.mkdir()
    (tmp_path / "elsewhere").mkdir()
    folder.symlink_to(tmp_path / "elsewhere")
    assert process(event(failing())).returncode == 0
    assert not list((tmp_path / "elsewhere").iterdir())


def test_the_hook_imports_nothing_heavy():
    said([failing()] * 2)
    done = process(event(failing()), "-X", "importtime")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert b"Loop guard" in done.stdout
    assert not imported & {"click", "numpy", "tomllib", "dataclasses", "markov_fast.cli"}


def test_the_printed_settings_name_each_event():
    for arguments, events in [
        ([], {"PostToolUse", "PostToolUseFailure", "UserPromptSubmit"}),
        (["gemini"], {"AfterTool", "BeforeAgent"}),
    ]:
        hooks = json.loads(CliRunner().invoke(main, ["guard", "--print-config", *arguments]).stdout)
        assert set(hooks["hooks"]) == events
        for (group,) in hooks["hooks"].values():
            program, *_, last = shlex.split(group["hooks"][0]["command"])
            assert os.access(program, os.X_OK)
            assert last == "guard"
