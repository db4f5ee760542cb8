"""What can be checked of Windows on another system: nothing but the agent needs Unix."""

import subprocess
import sys

from click.testing import CliRunner

from markov_fast.agent.command import main as markov

WITHOUT_UNIX = """
import os, pkgutil, signal, sys

sys.modules.update(dict.fromkeys(["fcntl", "grp", "pty", "pwd", "resource", "termios"]))
del signal.SIGHUP, signal.SIGKILL, os.killpg, os.fchmod
import markov_fast

for module in pkgutil.walk_packages(markov_fast.__path__, "markov_fast."):
    if not module.name.startswith(("markov_fast.agent.", "markov_fast.compat")):
        if not module.name.endswith("__main__"):
            __import__(module.name)
markov_fast.cli.main(["demo", "--html", "demo.html"])
"""


def test_the_demo_runs_without_the_modules_of_unix(tmp_path):
    command = [sys.executable, "-c", WITHOUT_UNIX]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "demo.html").is_file()


def test_the_agent_says_that_it_needs_unix(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        result = CliRunner().invoke(markov, ["-p", "hello"])
    assert result.exit_code == 2
    assert "needs Linux or macOS" in result.stderr
