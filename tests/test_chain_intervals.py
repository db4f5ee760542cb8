import json

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import markov_fast as mf


def archive(runs):
    """From (variant, task, states, passed)."""
    facts = [
        {"run_id": f"r{n}", "variant": variant, "task_id": f"t{task}", "passed": passed}
        for n, (variant, task, _, passed) in enumerate(runs)
    ]
    events = [{"run_id": f"r{n}", "state": s} for n, run in enumerate(runs) for s in run[2]]
    return mf.load(pa.Table.from_pylist(events), runs=pa.Table.from_pylist(facts))


def random_runs(tasks):
    rng = np.random.default_rng(0)
    paths = ("".join(rng.choice(list("ABC"), rng.integers(0, 9))) for _ in range(2 * tasks))
    return [("v", n // 2, path, (True, False, None)[n % 3]) for n, path in enumerate(paths)]


def test_the_values_are_those_of_the_variants_chain():
    loaded = archive([*random_runs(40), ("other", 0, "AZ", True)])
    found = mf.state_intervals(loaded, variant="v", replicates=500).states
    chain = mf.build_absorbing_chain_from_traces(loaded, variant="v")
    assert list(found) == ["A", "B", "C", "START"]
    assert found["START"].steps_to_end.value == pytest.approx(chain.expected_steps)
    assert found["START"].p_success.value == pytest.approx(chain.p_success)
    for state, steps, ends in zip(chain.states, chain.steps_to_end, chain.absorption, strict=True):
        figures = found[state]
        assert figures.steps_to_end.low < steps < figures.steps_to_end.high
        assert figures.steps_to_end.value == pytest.approx(steps)
        assert figures.p_success.value == pytest.approx(ends[0] / (1 - ends[3]))


def test_a_task_is_drawn_with_all_its_runs():
    # Five equal runs a task say no more than one: the interval is the binomial one of 100 tasks.
    runs = [("v", task, "A", task < 30) for task in range(100) for _ in range(5)]
    figures = mf.state_intervals(archive(runs)).states["A"]
    assert figures.tasks == 100
    expected = stats.binom(100, 0.3).ppf([0.025, 0.975]) / 100
    assert [figures.p_success.low, figures.p_success.high] == pytest.approx(expected, abs=0.011)


def test_neither_order_nor_threads_change_the_intervals():
    runs = random_runs(300)
    first = mf.state_intervals(archive(runs), replicates=300, threads=1)
    assert mf.state_intervals(archive(runs[::-1]), replicates=300, threads=3) == first
    assert mf.state_intervals(archive(runs), replicates=300, seed=1) != first


def test_what_cannot_be_said_is_null_with_a_reason():
    runs = [("v", task, "A" * (1 + task % 3), False) for task in range(20)] + [("v", 0, "B", None)]
    data = json.loads(json.dumps(mf.state_intervals(archive(runs)).to_dict(), allow_nan=False))
    assert data["states"]["B"]["steps_to_end"] == {"value": 1, "low": None, "high": None}
    assert "fewer than 10 tasks" in data["undefined"]["states.B.steps_to_end.low"]
    assert "verdict" in data["undefined"]["states.B.p_success.value"]
    assert "the same figure" in data["undefined"]["states.A.p_success.high"]


def test_one_of_several_variants_must_be_named():
    with pytest.raises(mf.InputError, match="several variants"):
        mf.state_intervals(archive([("a", 0, "A", True), ("b", 0, "A", True)]))
