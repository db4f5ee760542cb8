import itertools
import json
import pickle
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
import scipy.stats
from hypothesis import given, settings

import markov_fast as mf
import reference
from markov_fast import demo
from markov_fast.analysis.significance import holm
from reference import Run
from test_cli import run as run_command
from test_metrics import load


def sides(first, second, tasks=None):
    """Runs of these lengths, on the same tasks unless others are given."""
    tasks = tasks or (range(len(first)), range(len(second)))
    return [
        Run(["READ"] * steps, variant=variant, task=str(task))
        for variant, lengths, names in zip("ab", (first, second), tasks, strict=True)
        for steps, task in zip(lengths, names, strict=True)
    ]


def compare(runs, **options):
    return mf.compare(load(runs), "a", "b", **options)


def test_tasks_weigh_equally_and_unmatched_ones_are_left_out():
    found = compare(sides([2, 4, 6, 10, 99], [5, 20, 7], (["x", "x", "x", "y", "z"], "xyw")))
    steps = found.metrics["steps"]
    assert (steps.baseline, steps.candidate, steps.delta) == pytest.approx((7, 12.5, 5.5))
    assert found.paired_tasks == 2
    assert found.to_dict()["unmatched_tasks"] == {
        "baseline": {"count": 1, "examples": ["z"]},
        "candidate": {"count": 1, "examples": ["w"]},
    }


def test_the_paired_test_matches_full_enumeration():
    first, second = [5, 9, 4, 7, 8, 3, 6, 9, 5, 4], [7, 8, 9, 8, 12, 3, 9, 7, 8, 6]
    gaps = np.subtract(second, first)
    signs = np.array(list(itertools.product((1, -1), repeat=10)))
    exact = (abs(signs @ gaps) >= abs(gaps.sum())).mean()
    steps = compare(sides(first, second)).metrics["steps"]
    assert steps.p_value == pytest.approx(exact, abs=0.012)
    low, high = scipy.stats.ttest_rel(second, first).confidence_interval()
    assert steps.low <= low < high <= steps.high
    assert steps.high - steps.low < 1.3 * (high - low)


def test_the_unpaired_test_matches_scipy():
    first, second = [5, 9, 4, 7, 8, 3], [7, 8, 9, 8, 12, 6, 10, 9]
    found = compare(sides(first, second, (range(6), range(10, 18))))
    exact = scipy.stats.permutation_test(
        (first, second), lambda a, b: abs(np.mean(a) - np.mean(b)), alternative="greater"
    )
    assert (found.design, found.paired_tasks) == ("unpaired", 0)
    assert found.metrics["steps"].p_value == pytest.approx(exact.pvalue, abs=0.012)


@pytest.mark.parametrize(
    ("size", "one_task", "verdict"),
    [
        (5, False, "too few runs"),
        (6, False, "higher"),
        (3, True, "too few runs"),
        (4, True, "higher"),
    ],
)
def test_a_verdict_needs_an_attainable_p(size, one_task, verdict):
    tasks = ([0] * size,) * 2 if one_task else None
    found = compare(
        sides(range(10, 10 + size), range(30, 30 + 2 * size, 2), tasks), fail_if="steps>+10%"
    )
    assert found.metrics["steps"].verdict == verdict
    assert found.failed == (verdict == "higher")
    assert ("for that task only" in found.summary[-1]) == one_task


def test_identical_sides_get_intervals_of_some_width():
    found = compare(sides([3] * 20, [3] * 20))
    for change in (found.metrics["steps"], *found.clusters.values(), found.metrics["success"]):
        assert change.low < change.delta == 0 < change.high
        assert change.p_value == 1
    # With no discordant pair in 20, Bonett and Price give ±1.96·√2/22.
    assert found.metrics["success"].high == pytest.approx(0.126, abs=0.03)


def test_a_figure_missing_on_some_runs_is_paired_where_both_have_it():
    costs = [1.0, 2.0, None, 4.0, 2.0, None, 9.0, 7.0]
    cost = mf.compare(load(sides([1] * 4, [1] * 4), cost_usd=costs), "a", "b").metrics["cost"]
    assert (cost.baseline, cost.candidate, cost.tasks) == (2.5, 4.5, 2)


def test_a_share_is_not_called_different_for_its_denominator():
    runs = [
        Run(
            ["EDIT"] * (task < 2) + ["READ"] * (10 + 20 * (v == "b") + task % 3),
            "SUCCESS",
            v,
            str(task),
        )
        for task in range(40)
        for v in "ab"
    ]
    assert compare(runs).clusters["FIX_LOOP"].p_value > 0.2


@settings(max_examples=25)
@given(reference.runs_strategy.filter(lambda runs: len({run.variant for run in runs}) == 2))
def test_the_parts_add_up_to_the_change_in_steps(runs):
    runs = [replace(run, task=str(at % 7)) for at, run in enumerate(runs)]
    found = compare(runs)
    total = found.metrics["steps"].delta
    assert sum(part.delta for part in found.steps_by_state.values()) == pytest.approx(
        total, abs=1e-9
    )
    assert sum(part.delta for part in found.steps_by_transition) == pytest.approx(total, abs=1e-9)
    json.dumps(found.to_dict(), allow_nan=False)
    assert max(map(len, str(found).splitlines())) <= 100


def test_the_fingerprint_distance_by_hand():
    runs = [Run(["READ", "EDIT"], task="t"), Run(["READ", "READ", "EDIT"], variant="b", task="t")]
    # Only READ's row differs, by a half; it carries 3 of the 7 moves.
    assert compare(runs).fingerprint.distance == pytest.approx(0.5 * 3 / 7)


def test_pass_at_k_by_hand():
    ends = {"a": ["SUCCESS", "FAILURE", "FAILURE"], "b": ["SUCCESS", "SUCCESS", "FAILURE"]}
    tries = compare([Run(["READ"], end, v, "t") for v in ends for end in ends[v]]).tries
    assert (tries.baseline[1].pass_at_k, tries.baseline[1].pass_all_k) == pytest.approx((2 / 3, 0))
    assert (tries.candidate[1].pass_at_k, tries.candidate[1].pass_all_k) == pytest.approx(
        (1, 1 / 3)
    )


def test_holm_by_hand():
    assert holm([0.01, 0.04, 0.03, 0.5]) == pytest.approx([0.04, 0.09, 0.09, 0.5])


@pytest.mark.parametrize("is_paired", [True, False])
def test_many_tasks_are_dealt_into_blocks_without_changing_the_answer(is_paired):
    random = np.random.default_rng(0)
    first, second = 1 + random.poisson(2, 9000), 1 + random.poisson(2.08, 9000)
    tasks = (range(9000), range(9000) if is_paired else range(9000, 18000))
    steps = compare(sides(first, second, tasks)).metrics["steps"]
    low, high = scipy.stats.ttest_ind(second, first).confidence_interval()
    assert steps.delta == pytest.approx(second.mean() - first.mean())
    assert steps.high - steps.low == pytest.approx(high - low, rel=0.12)
    assert steps.verdict == "higher"


def test_the_seed_decides_and_the_thread_count_does_not():
    archive = demo.archive()
    first, again, other = (
        mf.compare(archive, "baseline", "terse", seed=seed, threads=threads).to_dict()
        for seed, threads in ((1, 1), (1, 3), (2, 1))
    )
    assert first == again
    assert first["metrics"]["steps"]["low"] != other["metrics"]["steps"]["low"]


def test_the_demos_planted_differences_are_found():
    knowledge, terse = mf.compare(demo.archive(), "baseline").comparisons
    assert knowledge.level == 0.975
    assert knowledge.metrics["steps"].verdict == knowledge.clusters["JAR"].verdict == "lower"
    assert knowledge.examples[0].state == "JAR_INSPECT"
    assert {advice.variant for advice in knowledge.advice} == {"baseline"}
    assert (terse.advice[0].variant, terse.advice[0].name) == ("terse", "never_verified")
    assert terse.metrics["success"].verdict == "lower"
    assert ("EDIT", "FAILURE") in {(t.from_, t.to) for t in terse.transitions if t.changed}


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ("steps>+10%", 1),
        ("steps > 2", 1),
        ("steps>+48%", 0),
        ("steps<-10%", 0),
        ("success<-5pp", 0),
        ("success<80%", 2),
        ("cost>+10%", 2),
        ("speed>1", 2),
        ("steps", 2),
    ],
)
def test_a_gate_fails_only_when_the_interval_clears_the_bound(tmp_path, rule, code):
    events, runs = reference.tables(sides([10] * 12, [13, 17] * 6))
    pq.write_table(events, tmp_path / "events.parquet")
    pq.write_table(runs, tmp_path / "runs.parquet")
    assert run_command("compare", tmp_path, "a", "b", "--fail-if", rule).exit_code == code


def test_an_unknown_variant_lists_the_known_ones():
    with pytest.raises(mf.InputError, match=r"no variant 'c'\. The variants are 'a', 'b'"):
        mf.compare(load(sides([1], [1])), "a", "c")


def test_real_comparisons(real_data):
    def first(name, *variants):
        return mf.compare(real_data / name, *variants)

    swebench = first(
        "archives/swebench_verified", "swe-agent+claude-3.5-sonnet", "mini-swe-agent+gemini-3-pro"
    )
    assert (swebench.paired_tasks, swebench.metrics["success"].verdict) == (499, "higher")
    prompts = first("archives/prompt_ab", "claude-code+opus-4.8:plain-review").metrics
    assert (prompts["steps"].verdict, prompts["success"].verdict) == ("higher", "undecided")
    assert first("coverage_v3", "simple").summary[0].startswith("Too few runs")


def test_a_figure_that_no_task_has_on_both_sides_is_called_unpaired():
    rows = [
        {"variant": variant, "task_id": task, "run_id": 0, "state": "READ"}
        | {"passed": task < 10 if task % 2 == side else None}
        for side, variant in enumerate("ab")
        for task in range(20)
    ]
    comparison = mf.compare(rows, "a", "b")
    assert comparison.design == "paired"
    assert ["unpaired" in sentence for sentence in comparison.summary[1:3]] == [True, False]


def test_results_cross_processes():
    archive = load(sides([1, 2, 3], [2, 3, 5]))
    for result in (mf.analyze(archive), mf.compare(archive, "a", "b")):
        arrived = pickle.loads(pickle.dumps(result))
        assert (arrived.to_dict(), str(arrived)) == (result.to_dict(), str(result))
        assert arrived.to_html() == result.to_html()
