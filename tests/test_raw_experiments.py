"""Published experiments as they lie on disk. The figures were counted without this package."""

from collections import Counter

import pytest

import markov_fast as mf
from experiment_support import load

PASSES = {
    "axi": 85,
    "cli": 73,
    "mcp-no-toolsearch": 74,
    "mcp-with-code-mode": 71,
    "mcp-with-toolsearch": 70,
}


@pytest.mark.parametrize("pattern", ["", "*/*/*/agent_output.txt"])
def test_five_arms_need_only_by_folder(raw_corpus, pattern):
    archive, said = load(raw_corpus("tool_ablation") / pattern, by="folder")
    runs = archive.runs().to_pylist()
    assert Counter(run["folder"] for run in runs if run["passed"]) == PASSES
    assert sum(run["passed"] is not None for run in runs) == 425
    assert archive.variants == tuple(PASSES)
    cells = Counter((run["folder"], run["task_id"]) for run in runs)
    assert (len({task for _, task in cells}), len(cells), set(cells.values())) == (17, 85, {5})
    assert "grade.json" not in said
    assert "--by folder" not in said


def test_without_it_the_arms_are_said_to_be_pooled(raw_corpus):
    archive, said = load(raw_corpus("tool_ablation"), details=False)
    assert len(archive.variants) == 1
    assert ", ".join(PASSES) in said
    assert "--by folder" in said


def test_two_agents_are_two_variants_with_their_own_verdicts(raw_corpus):
    archive = mf.load(raw_corpus("swebench_pair"))
    runs = archive.runs().to_pylist()
    mini, swe = ([run for run in runs if run["variant"] == it] for it in archive.variants)
    assert mini[0]["variant"] == "mini-swe-agent+google/gemini-3-pro-preview"
    assert [Counter(run["passed"] for run in it) for it in (mini, swe)] == [
        {True: 186, False: 61},
        {True: 86, False: 160},
    ]
    first, second = ({run["task_id"] for run in it if run["passed"]} for it in (mini, swe))
    assert (len(first & second), len(first - second), len(second - first)) == (80, 106, 6)
    # The batch report gives the verdicts, and each task's own report the tests.
    assert all(run["has_patch"] and run["patch_applied"] for run in mini)
    assert all(run["passed"] == (run["tests_failed"] + run["tests_broken"] == 0) for run in mini)
    assert {run["tests_passed"] for run in swe} == {None}


def test_a_teams_history_is_no_experiment(raw_corpus):
    archive, said = load(raw_corpus("team_history"), details=False)
    assert not any(run.get("task_id") for run in archive.runs().to_pylist())
    assert "--by folder" not in said
    assert archive.notes == ()
