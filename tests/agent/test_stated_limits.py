"""Each stated limit on the agent's input, on both sides."""

import sys
from contextlib import nullcontext

import pytest
from pydantic import BaseModel
from scripted import Scripted, act, reply

from markov_fast import InputError
from markov_fast.agent import changes, run
from markov_fast.agent.batch.launch import read_instructions
from markov_fast.agent.project_notes import project_notes
from markov_fast.agent.standard_input import StandardInput

MIB = 1 << 20
pytestmark = pytest.mark.parametrize("past", [0, 1], ids=["at the limit", "past it"])


class State(BaseModel):
    a: str = ""


def steps(request="Go", state="", observed=""):
    model = Scripted(act("ls"), reply("done"))
    return list(
        run(model, State(a=state), instructions="Be", request=request, act=lambda _: observed)
    )


def test_the_request_and_the_state(past):
    for options in ({"request": "x" * (20_000 + past)}, {"state": "x" * (12_000 - 8 + past)}):
        with pytest.raises(ValueError, match=",001 characters") if past else nullcontext():
            assert len(steps(**options)) == 2


def test_an_observation(past):
    assert ("middle left out" in steps(observed="x" * (10_000 + past))[0].observation) == past


def test_the_output_of_a_command(past, make_shell):
    output = make_shell(sandbox=False).run(f"printf %0{9000 + past}d 0").output
    assert (output == "0" * (9000 + past)) != past


def test_piped_text(past, tmp_path, monkeypatch):
    (tmp_path / "piped").write_bytes(b"x" * (8 * MIB + past))
    with (tmp_path / "piped").open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        assert StandardInput().material(confirms=False).shortfall == "is longer than 8 MiB" * past


def test_instructions(past, tmp_path):
    (tmp_path / "AGENTS.md").write_text("x" * (8000 + past))
    assert ("middle left out" in project_notes(tmp_path)) == past
    with pytest.raises(InputError, match="the limit is 8,000") if past else nullcontext():
        assert len(read_instructions(tmp_path / "AGENTS.md")) == 8000


def test_the_size_of_a_file_with_a_diff(past, tmp_path):
    before = changes.Snapshot(tmp_path)
    (tmp_path / "new").write_bytes(b"x" * (MIB + past))
    assert [change.hunks is None for change in before.changes()] == [past]


def test_the_size_of_all_files_with_a_diff(past, tmp_path, monkeypatch):
    monkeypatch.setattr(changes, "_KEPT_BYTES", 10)
    (tmp_path / "small").write_text("1234")
    (tmp_path / "large").write_text("x" * (6 + past))
    before = changes.Snapshot(tmp_path)
    (tmp_path / "large").write_text("y")
    assert [change.hunks is None for change in before.changes()] == [past]


def test_files_that_are_watched(past, tmp_path, monkeypatch):
    monkeypatch.setattr(changes, "MOST_FILES", 3)
    for number in range(3 + past):
        (tmp_path / str(number)).touch()
    before = changes.Snapshot(tmp_path)
    (tmp_path / "new").touch()
    assert [change.path for change in before.changes()] == ([] if past else ["new"])
