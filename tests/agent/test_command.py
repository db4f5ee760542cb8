import json
import os
import signal
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner
from scripted import Raw, act, reply

from markov_fast.agent import requirements
from markov_fast.agent.command import main
from markov_fast.agent.user_settings import UserSettings

KEY = "sk-secret-0123456789abcd"


@pytest.fixture
def markov(project, server):
    def invoke(*arguments, **options):
        usual = ["--working-dir", str(project), "--model", server.model(), "--no-sandbox"]
        return CliRunner().invoke(main, [*usual, *arguments], catch_exceptions=False, **options)

    return invoke


def test_only_the_reply_goes_to_standard_output(markov, server, home):
    UserSettings().save({"model": "mistral:saved", "keys": {"OPENAI_API_KEY": KEY}})
    del os.environ["OPENAI_API_KEY"]
    server.script = [act(r"printf '\033[2J'; cat ~/.markov/config.json"), reply("Done.\x1b[2J")]
    result = markov("--no-confirm", "-p", "Look")
    assert (result.exit_code, result.stdout) == (0, "Done.\\x1b[2J\n")
    assert "UNCONFINED" in result.stderr
    assert "2 steps; tokens 2,000 in, 200 out, $0.0070" in result.stderr
    assert server.seen[0].headers["authorization"] == f"Bearer {KEY}"
    (saved,) = (home / ".markov" / "runs").iterdir()
    assert KEY not in result.stderr + saved.read_text() + server.seen[1].text
    assert saved.stat().st_mode & 0o777 == 0o600
    assert UserSettings().model == "mistral:saved"


def test_commands_are_confirmed_and_silence_is_no_consent(markov, server, project):
    server.script = [act("touch a"), act("touch b"), act("touch c")]
    result = markov("-p", "Touch", input="y\nn\n")
    assert [(project / name).exists() for name in "abc"] == [True, False, False]
    assert result.exit_code == 2
    assert "--no-confirm" in result.stderr


def test_it_ends_with_the_files_changed(markov, server):
    server.script = [act("sed -i s/-/+/ calc.py; rm test_calc.py"), reply("Done.")]
    result = markov("--no-confirm", "--json", "-p", "Fix")
    listed = "2 files changed:\n  modified calc.py (+1 -1)\n  deleted  test_calc.py (+0 -3)\n"
    assert result.stderr.endswith(listed)
    first = {"path": "calc.py", "change": "modified", "lines_added": 1, "lines_removed": 1}
    assert json.loads(result.stdout)["files_changed"][0] == first


@pytest.mark.parametrize("mode", ["--confirm", "--no-confirm"])
def test_piped_input_goes_with_the_task(markov, server, mode):
    server.script = [reply("I ran nothing.")]
    result = markov(mode, "-p", "Review this", input="diff --git a b\n+added\n")
    assert "<input>\ndiff --git a b\n+added\n</input>" in server.seen[0].text
    assert result.stderr.endswith("No files changed.\n")


def test_long_piped_input_loses_its_middle_to_a_file(markov, server, home):
    server.script = [reply("I ran nothing.")]
    result = markov("-p", "Review", input="first\n" + "filler\n" * 9_000 + "last\n")
    assert "has 63,010 characters, and the limit is 20,000" in result.stderr
    (saved,) = (home / ".markov" / "runs").iterdir()
    request = json.loads(saved.read_text().splitlines()[1])["text"]
    assert 19_900 < len(request) <= 20_000
    assert all(words in request for words in ("first", "last", "piped-input.txt"))


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [
        (["--max-steps", "1"], "step_limit", 1),
        (["--max-cost", "0.001"], "cost_limit", 1),
        ([], "model_error", 2),
    ],
)
def test_a_stop_sets_the_exit_code(markov, server, arguments, status, code):
    server.script = [act("true"), Raw(404)]
    result = markov("--no-confirm", "--json", "-p", "Go", *arguments)
    assert (json.loads(result.stdout)["status"], result.exit_code) == (status, code)


def test_the_time_limit_kills_a_command(markov, server):
    server.script = [act("sleep 60")]
    result = markov("--no-confirm", "--max-time", "1", "-p", "Wait")
    assert result.exit_code == 1
    assert "Stopped at the limit of 1 s" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["-p", "Go"], "No key for mistral:mistral-large-4. Set MISTRAL_API_KEY"),
        (["-p"], "needs a task"),
        (["--resume", "nothing"], "no run named nothing"),
        (["--model", "gpt"], "provider:model-id"),
        (["--max-cost", "nan"], "above zero"),
        ([], "needs a terminal"),
    ],
)
def test_bad_usage_is_explained(arguments, advice):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 2
    assert advice in result.stderr


def test_a_missing_extra_says_how_to_install_it(markov, monkeypatch):
    monkeypatch.setattr(requirements, "find_spec", lambda _: None)
    assert "pip install '.[agent]'" in markov("-p", "Go").stderr


def test_help_needs_nothing_heavy():
    code = "import sys, markov_fast.agent.command; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "textual", "rich", "numpy"} & set(modules)


def test_a_killed_process_resumes_with_its_model_and_state(server, project):
    server.script = [act("touch started; sleep 2", task="outlive"), act("true"), reply("Done.")]
    usual = ["--working-dir", str(project), "--no-confirm"]
    command = [sys.executable, "-m", "markov_fast.agent", "--model", server.model(), "-p", "Go"]
    with subprocess.Popen([*command, *usual]) as process:
        while not (project / "started").exists() and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    result = CliRunner().invoke(main, [*usual, "--resume", "-p"], catch_exceptions=False)
    assert result.stdout == "Done.\n"
    assert all(text in server.seen[1].text for text in ("outlive", "interrupted"))
