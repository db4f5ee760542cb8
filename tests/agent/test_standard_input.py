import os
import sys
from contextlib import ExitStack

import pytest

from markov_fast.agent import standard_input
from markov_fast.agent.standard_input import Piped, StandardInput


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of standard input."""
    for name in ("_FIRST_SECONDS", "_PAUSE_SECONDS"):
        monkeypatch.setattr(standard_input, name, 0.05)
    reading, writing = os.pipe()
    with ExitStack() as stack:
        monkeypatch.setattr(sys, "stdin", stack.enter_context(os.fdopen(reading)))
        yield stack.enter_context(os.fdopen(writing, "wb", buffering=0))


@pytest.mark.parametrize("confirms", [False, True])
def test_an_open_pipe_is_not_waited_for(pipe, confirms):
    assert StandardInput().material(confirms=confirms) == Piped("", "was silent for 0.05 s")
    pipe.write(b"a log\xff\n")
    assert StandardInput().material(confirms=confirms) == Piped("a logÿ", "was silent for 0.05 s")


@pytest.mark.parametrize("early", [b"", b"y\n", b"y\nskip\n"])
def test_answers_may_come_before_or_after_their_questions(pipe, early):
    pipe.write(early)
    source = StandardInput()
    assert not source.material(confirms=True).text
    pipe.write(b"y\nskip\nn".removeprefix(early))
    pipe.close()
    assert [source.answer(lambda: None) for _ in range(4)] == ["y\n", "skip\n", "n", ""]


def test_endless_consent_is_not_material_even_in_a_sandbox(pipe):
    pipe.write(b"y\n" * 1000)
    assert StandardInput().material(confirms=False) == Piped()


def test_no_line_of_material_is_consent(pipe, monkeypatch):
    monkeypatch.setattr(standard_input, "_TERMINAL", os.devnull)
    pipe.write(b"letters:\ny\n")
    source = StandardInput()
    assert source.material(confirms=True).text == "letters:\ny"
    pipe.write(b"y\n")
    assert source.answer(lambda: None) == ""
