import random

import pytest

import markov_fast as mf
from markov_fast.archive.view import View
from planted import analysis, calls


def watch(script):
    monitor = mf.Monitor()
    return [monitor.observe(*call) for call in calls(script)]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("r t!A e t!A", ("failure", 2, 4, 1)),
        ("o= r o= o=", ("degenerate", 1, 4, 3)),
        ("s r s r s r", ("friction", 1, 6, 3)),
    ],
)
def test_a_loop_is_reported_by_the_call_that_makes_it_one(script, expected):
    *before, loop = watch(script)
    assert not any(before)
    assert (loop.type, loop.first_step, loop.last_step, loop.laps) == expected
    assert f"steps {loop.first_step} to {loop.last_step}" in loop.message


@pytest.mark.parametrize("script", ["t!A r e t!B e t", "t= w= t= w= t= w=", "t= e t= e t= e t="])
def test_progress_and_waiting_are_left_alone(script):
    assert not any(watch(script))


def test_a_failure_hidden_by_a_pipe_is_read_from_the_output():
    monitor, failure = mf.Monitor(), "FAILED tests/a.py::test_b - KeyError: {}\n1 failed in {}s"
    monitor.observe("Bash", "pytest | tail", False, failure.format(3, 0.12))
    monitor.observe("Edit", {"file_path": "a.py"}, False, b"done \xff")
    assert (
        monitor.observe("Bash", {"command": "pytest -x"}, False, failure.format(4, 1.5)).laps == 1
    )


def test_calls_alone_are_enough():
    monitor = mf.Monitor(lambda tool, text: "ANY")
    assert [bool(monitor.observe("lookup", {"id": 7})) for _ in range(3)] == [False, False, True]


def test_a_tools_name_must_be_text():
    with pytest.raises(mf.InputError, match="as text"):
        mf.Monitor().observe({"name": "Bash"}, "ls")


def test_live_and_archived_runs_have_the_same_loops():
    choose = random.Random(0).choices
    words = ["r", "r", "s", "s", "s", "e", "e!", "t", "t!A", "t!B", "o=", "o=", "h", "w="]
    scripts = [" ".join(choose(words, k=60)) for _ in range(100)]
    archived, seen = View(analysis(scripts)._archive).core, set()
    for run, script in enumerate(scripts):
        # Episodes of one type never share a first step, and the last report is the whole of one.
        live = {(it.type, it.first_step): (it.last_step, it.laps) for it in watch(script) if it}
        stuck = [it for it in archived.episodes(run) if it[0] not in ("productive", "diagnostic")]
        whole = {(kind, first + 1): (last + 1, laps) for kind, first, last, laps, _ in stuck}
        assert {key: live[key] for key in live if key[0] != "friction"} == {
            key: whole[key] for key in whole if key[0] != "friction"
        }
        # One call can end a lap of two loops, and then friction goes unmentioned.
        assert all(live[key] <= whole[key] for key in live)
        seen |= {kind for kind, _ in live}
    assert seen == {"failure", "degenerate", "friction"}


@pytest.mark.parametrize("output", ["a.py", None])
def test_a_new_description_does_not_hide_a_repeat(output):
    monitor = mf.Monitor()
    made = [{"command": "ls", "description": words} for words in ("List", "Look", "Check again")]
    loops = [monitor.observe("Bash", arguments, False, output) for arguments in made]
    assert [loop and loop.type for loop in loops] == [None, None, "degenerate"]


@pytest.mark.parametrize("output", ["", None])
def test_other_lines_of_one_file_are_no_repeat(output):
    monitor = mf.Monitor()
    made = [{"file_path": "a.py", "offset": line} for line in (0, 100, 200, 300)]
    assert not any(monitor.observe("Read", arguments, False, output) for arguments in made)


@pytest.mark.parametrize(("last", "expected"), [("KeyError: 'id'", "failure"), ("OSError", None)])
def test_output_may_be_content_blocks(last, expected):
    def blocks(error):
        return [{"type": "text", "text": "Traceback:"}, {"type": "text", "text": error}]

    monitor = mf.Monitor()
    monitor.observe("Bash", "pytest", True, blocks("KeyError: 'id'"))
    monitor.observe("Edit", "a.py", False, {"changed": 1})
    loop = monitor.observe("Bash", "pytest", True, blocks(last))
    assert (loop and loop.type) == expected
