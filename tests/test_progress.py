"""Progress and Ctrl-C, as a terminal sees them."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from markov_fast import _progress
from test_cli import calls, run

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")

# A library's call that lasts for hours, and never looks for signals.
STALLED = """
import hashlib, pkgutil, sys
from markov_fast.__main__ import main
owner, name = sys.argv.pop(1).rsplit(".", 1)
stall = lambda *_, **__: hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1, 4096)
setattr(pkgutil.resolve_name(owner), name, stall)
main()
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calls(tmp_path / "a.parquet", ["Read", "Edit"])
    rows = (f"{word} {n},{word}\n" for word in ("bill", "bug") for n in range(20))
    (tmp_path / "texts.csv").write_text("text,destination\n" + "".join(rows))
    return tmp_path


@pytest.mark.parametrize(
    ("command", "stalled", "label"),
    [
        ("analyze a.parquet --runs-out r.csv", "pyarrow.csv.write_csv", "Writing the table"),
        ("convert a.parquet -o .", "pyarrow.parquet.ParquetWriter.write_table", "Converting"),
        ("route fit texts.csv -o r.json", "os.fsync", "Saving"),
    ],
)
@pytest.mark.usefixtures("interruptible")
def test_a_stalled_stage_shows_and_can_be_stopped(folder, command, stalled, label):
    before = set(folder.iterdir())
    screen, terminal = os.openpty()
    words = [sys.executable, "-c", STALLED, stalled, *command.split()]
    with subprocess.Popen(words, stdout=terminal, stderr=terminal) as process:
        try:
            os.close(terminal)
            seen = ""
            while seen.count(f"\r{label} [") < 3:
                seen += os.read(screen, 4096).decode()
            process.send_signal(signal.SIGINT)
            assert process.wait() == 130
            # Linux ends a closed terminal's text with an error.
            with suppress(OSError):
                while rest := os.read(screen, 4096):
                    seen += rest.decode()
        finally:
            process.kill()
            os.close(screen)
    assert seen.split("\r")[-2].isspace()
    assert set(folder.iterdir()) == before


@pytest.mark.parametrize(
    ("command", "labels"),
    [
        ("cost a.parquet", ["Reading", "Analysing", "Writing the report"]),
        ("find a.parquet READ", ["Reading", "Analysing"]),
        ("route eval texts.csv", ["Reading", "Scoring"]),
        (
            "route fit texts.csv -o r.json --coverage 0.5",
            ["Reading", "Learning", "Choosing the threshold", "Saving"],
        ),
    ],
)
@pytest.mark.usefixtures("folder")
def test_each_stage_is_named_and_only_a_terminal_is_told(monkeypatch, command, labels):
    begun, begin = [], _progress.begin
    monkeypatch.setattr(_progress, "begin", lambda label: (begun.append(label), begin(label)))
    result = run(*command.split())
    assert list(filter(None, begun)) == labels
    assert "\r" not in result.stderr


def test_an_outer_count_outlives_the_work_within():
    with _progress.stage("Analysing"):
        seen = []
        for _ in _progress.tracked("abc"):
            _progress.advance(0, 0)
            seen.append(_progress.now())
    assert seen == [("Analysing", done, 3) for done in range(3)]
