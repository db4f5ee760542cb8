"""What a killed writer leaves behind, and who clears it away."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

import markov_fast as mf
from markov_fast._files import replacing, write_text
from test_count import EVENTS

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and locks")

FILE = "from markov_fast._files import replacing\nwith replacing(out / 'a.html') as file:"
FOLDER = "from markov_fast.archive.replace import replacing\nwith replacing(out, ['a']) as stage:"


@contextmanager
def writer(folder, start=FILE):
    """A process that has begun to write, and ends its work at the end of its input."""
    code = f"import sys, pathlib\nout = pathlib.Path(sys.argv[1])\n{start}\n"
    code += "    print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, folder], **pipes) as process:
        process.stdout.readline()
        assert any(name.startswith(".") for name in names(folder))
        yield process


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("start", [FILE, FOLDER], ids=["file", "folder"])
def test_a_writer_that_is_told_to_end_leaves_nothing(tmp_path, start):
    (tmp_path / "a.html").write_text("old")
    with writer(tmp_path, start) as process:
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert names(tmp_path) == ["a.html"]
    assert (tmp_path / "a.html").read_text() == "old"


def test_any_later_write_removes_a_dead_writers_draft_and_no_other(tmp_path):
    others = [".a.html.tmp", ".other.0123abcd.tmp"]
    for name in [*others, ".b.json.0123abcd.tmp"]:
        (tmp_path / name).touch()
    with writer(tmp_path) as dead, writer(tmp_path) as alive:
        dead.kill()
        dead.wait()
        write_text(tmp_path / "b.json", "new")
        assert len(names(tmp_path)) == len(others) + 2
    assert alive.returncode == 0
    assert names(tmp_path) == [*others, "a.html", "b.json"]


def test_a_later_conversion_removes_what_a_killed_one_left(tmp_path):
    with writer(tmp_path, FOLDER) as process:
        process.kill()
    mf.convert(EVENTS, tmp_path)
    assert names(tmp_path) == ["events.parquet", "runs.parquet", "turns.parquet"]


def test_one_process_may_write_two_files_at_once(tmp_path):
    long = "é" * 120
    with replacing(tmp_path / long) as file:
        write_text(tmp_path / "b", "inner")
        file.write(b"outer")
    assert [(tmp_path / name).read_text() for name in names(tmp_path)] == ["inner", "outer"]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_without_locks_only_an_old_draft_is_removed(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError("no locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    old, recent = (tmp_path / f".a.markov-0000000{n}.tmp" for n in (1, 2))
    old.touch()
    recent.touch()
    os.utime(old, (0, 0))
    write_text(tmp_path / "a", "")
    assert names(tmp_path) == [recent.name, "a"]
