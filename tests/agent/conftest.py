import importlib.util
import os
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from unittest import mock

import pytest
from scripted import Server

from markov_fast.agent.bash import Policy, Shell
from markov_fast.agent.providers import is_secret
from markov_fast.agent.sandbox import find_bubblewrap
from markov_fast.agent.trace import Trace
from markov_fast.agent.user_settings import UserSettings

GUARD = Path(__file__).with_name("guard")


@pytest.fixture(scope="session")
def guard():
    spec = importlib.util.spec_from_file_location("loopback_guard", GUARD / "sitecustomize.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(autouse=True)
def home(tmp_path, guard):
    """An empty home, no keys, no proxies, and no network but loopback."""
    home = tmp_path / "home"
    home.mkdir()
    kept = {
        name: value
        for name, value in os.environ.items()
        if not is_secret(name) and not name.upper().endswith(("_PROXY", "_BASE_URL"))
    }
    kept["HOME"] = str(home)
    kept["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    kept["PYTHONPATH"] = os.pathsep.join(filter(None, [str(GUARD), kept.get("PYTHONPATH")]))
    guard.is_on, guard.refused = True, []
    with mock.patch.dict(os.environ, kept, clear=True):
        yield home
    guard.is_on = False
    assert not guard.refused


@pytest.fixture
def server():
    with closing(Server()) as server:
        yield server


@pytest.fixture
def project(tmp_path):
    """A scratch project with one failing test."""
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    (folder / "test_calc.py").write_text("from calc import add\n\nassert add(2, 3) == 5\n")
    return folder


@pytest.fixture
def git(home):
    (home / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
    return lambda folder, *words: subprocess.check_output(["git", *words], cwd=folder, text=True)


@pytest.fixture
def repository(project, git):
    """The project, committed, with a subfolder."""
    (project / "part").mkdir()
    (project / "part" / "notes").write_text("one\n")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        git(project, *words)
    return project


@pytest.fixture
def sandbox():
    if not find_bubblewrap():
        pytest.skip("bubblewrap does not work here")


@pytest.fixture
def make_shell(project):
    with ExitStack() as stack:

        def make(folder=project, approve=None, **policy):
            policy = Policy(**{"sandbox": False, "confirm": False} | policy)
            return stack.enter_context(closing(Shell(folder, UserSettings(), policy, approve)))

        yield make


@pytest.fixture
def trace(project):
    with closing(Trace(project)) as trace:
        yield trace
