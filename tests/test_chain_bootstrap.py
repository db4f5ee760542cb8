import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import markov_fast as mf
from markov_fast.errors import ChainError, InputError

SUCCESS, FAILURE, LIMIT, UNKNOWN = range(4)


def table(states, *runs):
    """One task's counts, from runs given as (states visited, end)."""
    counts = np.zeros((states + 1, states + 4), int)
    for path, end in runs:
        np.add.at(counts, ([states, *path], [*path, states + end]), 1)
    return counts


def random_tasks(tasks, states=4):
    rng = np.random.default_rng(0)
    paths = (rng.integers(0, states, rng.geometric(0.1)) for _ in range(tasks))
    return np.array([table(states, (path, rng.integers(0, 4))) for path in paths])


def solved(counts):
    """Steps and P(success) from each state and START, by NumPy's inverse."""
    states = len(counts) - 1
    p = counts / counts.sum(1, keepdims=True)
    n = np.linalg.inv(np.eye(states) - p[:states, :states])
    steps, ends = n.sum(1), n @ p[:states, states:]
    steps = np.append(steps, p[states, :states] @ steps)
    ends = np.vstack([ends, p[states, :states] @ ends + p[states, states:]])
    return steps, ends[:, SUCCESS] / (1 - ends[:, UNKNOWN])


def test_two_tasks_give_their_three_draws_in_the_right_shares():
    a = table(2, ([0, 1, 0], SUCCESS), ([1], UNKNOWN), ([], FAILURE))
    b = table(2, ([1, 1, 1, 0, 0], LIMIT), ([0], SUCCESS))
    found = mf.bootstrap_chain([a, b], replicates=4001)
    figures = np.hstack([found.steps_to_end, found.p_success])
    draws = [np.isclose(figures, np.hstack(solved(n))).all(1).sum() for n in (a, a + b, b)]
    assert sum(draws) == 4001
    assert stats.chisquare(draws, np.array([1, 2, 1]) / 4 * 4001).pvalue > 0.001


def test_the_pass_rate_is_binomial():
    tasks = [table(1, ([0], SUCCESS if task % 3 == 0 else FAILURE)) for task in range(777)]
    passes = mf.bootstrap_chain(tasks, replicates=4000).p_success[:, -1] * 777
    assert_allclose(passes, passes.round())
    expected = stats.binom(777, 1 / 3).cdf(np.arange(778))
    found = np.bincount(passes.round().astype(int), minlength=778).cumsum() / 4000
    assert np.abs(found - expected).max() < 0.03
    assert abs(np.corrcoef(passes[1:], passes[:-1])[0, 1]) < 0.05


def test_every_state_spreads_as_under_a_plain_numpy_bootstrap():
    tasks, rng = random_tasks(300), np.random.default_rng(1)
    plain = np.array([solved(rng.choice(tasks, 300).sum(0)) for _ in range(2000)])
    found = mf.bootstrap_chain(tasks, replicates=2000)
    both = np.stack([found.steps_to_end, found.p_success], 1)
    assert stats.ks_2samp(both, plain).pvalue.min() > 0.001


def test_only_the_seed_changes_the_replicates():
    tasks = random_tasks(300)
    first = mf.bootstrap_chain(tasks, replicates=200, threads=1).steps_to_end
    assert_array_equal(mf.bootstrap_chain(tasks, replicates=200, threads=3).steps_to_end, first)
    assert_array_equal(mf.bootstrap_chain(tasks, replicates=45).steps_to_end, first[:45])
    other = mf.bootstrap_chain(tasks, replicates=200, seed=1).steps_to_end
    assert not np.isin(other[:, 0], first[:, 0]).any()


def test_what_a_draw_never_saw_is_undefined():
    found = mf.bootstrap_chain([table(2, ([0], UNKNOWN)), table(2, ([1, 1], SUCCESS))])
    distinct = np.unique(
        np.nan_to_num(np.hstack([found.steps_to_end, found.p_success]), nan=-1), axis=0
    )
    assert_allclose(distinct, [[-1, 2, 2, -1, 1, 1], [1, -1, 1, -1, -1, -1], [1, 2, 1.5, -1, 1, 1]])


def test_a_trap_counts_against_success():
    found = mf.bootstrap_chain([[[0, 3, 1], [0, 5, 0], [1, 0, 0]]], replicates=1)
    assert_array_equal(found.steps_to_end, np.inf)
    assert_array_equal(found.p_success, [[0.25, 0, 0.25]])


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        (np.ones((3, 3)), r"shape \(3, 3\)"),
        (np.ones((0, 2, 2)), "at least one task"),
        (np.ones((1, 3, 2)), "START as the last row"),
        (np.ones((1, 2, 6)), "1 to 4 ends"),
        (np.ones((1, 601, 601)), "at most 512 states, not 600"),
        ([[[1, 1], [1, 1]], [[1, -2], [1, 1]]], r"counts\[1, 0, 1\] is -2"),
        ([[[1, 1], [np.nan, 1]]], r"counts\[0, 1, 0\] is NaN"),
        ([[[1e300, 1], [1, 1]]], r"counts\[0, 0, 0\] is inf"),
        ("many", "not an array of real numbers"),
    ],
)
def test_bad_counts_are_explained(counts, message):
    with pytest.raises(ChainError, match=message):
        mf.bootstrap_chain(counts)


@pytest.mark.parametrize(
    ("option", "value"), [("replicates", 0), ("replicates", 1.5), ("seed", -1), ("threads", 0)]
)
def test_bad_options_are_named(option, value):
    with pytest.raises(InputError, match=f"{option} must be a whole number"):
        mf.bootstrap_chain(np.ones((1, 2, 2)), **{option: value})


def test_a_result_too_large_for_memory_is_refused():
    with pytest.raises(ChainError, match="fewer replicates"):
        mf.bootstrap_chain(np.ones((1, 2, 2)), replicates=10**9)
