"""The tasks that `compare` lists as gained and lost."""

import pyarrow as pa
import pytest

import markov_fast as mf

STATUSES = {"P": None, "F": None, "L": "max_turns", "?": None}


def compared(tasks, order=1):
    """Each task has a letter for each run of a side: passed, failed, limited or not judged."""
    rows = [
        {"run_id": f"{variant}-{task}-{at}", "variant": variant, "task_id": task, "state": "READ"}
        | {"passed": None if end == "?" else end == "P", "exit_status": STATUSES[end]}
        for task, sides in tasks.items()
        for variant, ends in zip(("old", "new"), sides, strict=True)
        for at, end in enumerate(ends)
    ]
    return mf.compare(pa.Table.from_pylist(rows[::order]), "old", "new")


SINGLE = {
    "a": "FP",
    "c": "PL",
    "b": "PF",
    "both": "PP",
    "none": "FF",
    "open": "P?",
    "alone": ("F", ""),
}
RERUN = {"a": ("PPP", "LLF"), "b": ("PFF", "PPF"), "tie": ("PF", "PP"), "once": "FP"}


def test_single_runs():
    assert compared(SINGLE).to_dict()["flipped"] == {
        "gained": ["a"],
        "lost": ["b", "c"],
        "causes": {"a": "wrong_answer", "b": "wrong_answer", "c": "limit"},
        "tasks": 5,
        "reruns": None,
    }


@pytest.mark.parametrize("order", [1, -1])
def test_reruns_go_by_most_runs_and_tell_the_noise(order):
    found = compared(RERUN, order).to_dict()["flipped"]
    assert (found["gained"], found["lost"], found["causes"]["a"]) == (["b", "once"], ["a"], "limit")
    # Within a side, no pair of `a` disagrees, 2 of 3 of `b`, and half of those of `tie`.
    assert found["reruns"] == pytest.approx(
        {"tasks": 3, "same_variant": 0 + 2 / 3 + 1 / 2, "across_variants": 1 + 5 / 9 + 1 / 2}
    )


def test_without_verdicts_nothing_flips():
    found = compared({"a": "??", "b": "??"}).to_dict()["flipped"]
    assert (found["gained"], found["lost"], found["tasks"]) == ([], [], 0)


def test_the_screen_and_the_comment_list_them():
    single, rerun = compared(SINGLE), compared(RERUN)
    for words in (str(single), single.to_markdown()):
        assert "1 gained and 2 lost, of 5 tasks" in words
        assert "hit a limit (1): c" in words
    assert "markov-fast show SOURCE --task b" in str(single)
    assert "disagree on 1.2 by chance" in " ".join(str(rerun).split())
