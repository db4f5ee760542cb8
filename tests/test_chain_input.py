"""Numbers that are not a chain, and sums that are not quite 1."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import markov_fast as mf
from markov_fast.errors import ChainError, MarkovWarning

GOOD = {"Q": [[0.5, 0.25], [0, 0.5]], "R": [[0.25], [0.5]], "states": ["A", "B"]}


@pytest.mark.parametrize("form", [np.array, sp.csc_array])
@pytest.mark.parametrize(
    ("q_row", "r_row", "message"),
    [
        ([-0.1, 0.6], 0.5, r"Q\[1, 0\] \('B' → 'A'\) is negative \(-0.1\)"),
        ([0, np.nan], 0.5, r"Q\[1, 1\] \('B' → 'B'\) is NaN"),
        ([0, 0.5], np.inf, r"R\[1, 0\] \('B' → 'SUCCESS'\) is inf"),
        ([0.3, 0.4], 0.5, r"row 1 \('B'\) .* sums to 1.2, which is more than 1.* divide"),
        ([0, 0.5], 0.501, r"row 1 \('B'\) .* sums to 1.001"),
        ([0, 0], 0, r"row 1 \('B'\) .* is all zero.* Drop the state"),
    ],
)
def test_a_bad_row_is_named(form, q_row, r_row, message):
    with pytest.raises(ChainError, match=message):
        mf.Chain(form([[0.5, 0.25], q_row]), form([[0.25], [r_row]]), states=["A", "B"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Q": [[0.5, 0.25]]}, r"Q has shape \(1, 2\).* must be square"),
        ({"R": [[1], [1], [1]]}, r"R has shape \(3, 1\)"),
        ({"Q": np.zeros((2, 2, 2))}, "Q has 3 dimensions"),
        ({"R": None}, "R has 0 dimensions"),
        ({"Q": [[0.5], [0, 0.5]]}, "Q is not an array of real numbers"),
        ({"Q": [["a", "b"], ["c", "d"]]}, "Q is not an array of real numbers"),
        ({"Q": sp.csr_array(np.eye(2) * 1j)}, "holds complex128"),
        ({"Q": np.ma.masked_equal(GOOD["Q"], 0.25)}, "masked entries"),
        ({"Q": sp.csr_array(([0.5], [7], [0, 1, 1]), shape=(2, 2))}, "index arrays"),
        ({"states": ["A"]}, "states has 1 names for 2 rows"),
        ({"states": ["A", "A"]}, "states has 'A' more than once"),
        ({"states": {"A", "B"}}, "states must be a list"),
        ({"states": ["A", None]}, "states holds None"),
        ({"ends": "X"}, "ends must be a list"),
        ({"ends": ["X", "Y"]}, "ends has 2 names for 1 columns"),
        ({"start": [1]}, "Give 2 chances, one for each state"),
        ({"start": [0.5, 0.4]}, "together sum to 0.9, not 1"),
        ({"start": [1, 0], "start_ends": [0.5]}, "together sum to 1.5, not 1"),
        ({"start": [1.5, -0.5]}, "the start at 'B' is negative"),
        ({"start": [1, 0], "start_ends": [np.nan]}, "the start at 'SUCCESS' is NaN"),
        ({"start": "C"}, r"start names 'C'.* \['A', 'B'\]"),
    ],
)
def test_bad_arguments_are_explained(change, message):
    with pytest.raises(ChainError, match=message):
        mf.Chain(**GOOD | change)


@pytest.mark.parametrize("third", [0.333, 0.33333333, np.float32(1 / 3), np.float32(0.333)])
def test_rounded_rows_are_scaled_to_one(third):
    chain = mf.Chain([[third]], [[third, third]], start=[third], start_ends=[third, third])
    assert_allclose(chain.steps_to_end, [1.5], rtol=1e-12)
    assert (chain.expected_steps, chain.p_success) == pytest.approx((0.5, 0.5), rel=1e-12)


def test_single_precision_rows_are_accepted():
    p = np.random.default_rng(0).random((200, 202), np.float32)
    p /= p.sum(1, keepdims=True)
    assert_allclose(mf.Chain(p[:, :200], p[:, 200:]).absorption.sum(1), 1)


@pytest.mark.parametrize("leak", [0.2, 1e-3, 1e-7])
def test_what_a_row_lacks_stops_the_run_with_a_warning(leak):
    with pytest.warns(MarkovWarning, match=r"row 0 \('0'\) .* 1 of 1.* no named end"):
        chain = mf.Chain([[1 - leak]], [leak / 4], start=[1])
    for same in (chain, pickle.loads(pickle.dumps(chain))):
        assert (same.expected_steps, same.p_success) == pytest.approx((1 / leak, 0.25))


def test_a_huge_dense_matrix_is_refused():
    chain = mf.Chain(sp.eye_array(50_000) / 2, np.full(50_000, 0.5))
    with pytest.raises(ChainError, match=r"50,000 × 50,000 .* 18\.6 GiB"):
        _ = chain.fundamental
    with pytest.raises(ChainError, match="to_scipy"):
        chain.to_arrow()


Q_FRAME = pd.DataFrame({"B": [0.5, 0], "A": [0.25, 0.5]}, index=["A", "B"])
R_FRAME = pd.DataFrame({"FAILURE": [0.5, 0], "SUCCESS": [0, 0.25]}, index=["B", "A"])


@pytest.mark.parametrize("names", [{}, {"states": ["B", "A"], "ends": ["SUCCESS", "FAILURE"]}])
def test_frames_are_read_by_their_labels(names):
    """N is [[2, 1], [1, 1.5]] over A and B."""
    chain = mf.Chain(Q_FRAME, R_FRAME, start=pd.Series({"B": 1.0, "A": 0.0}), **names)
    steps = dict(zip(chain.states, chain.steps_to_end, strict=True))
    assert steps == pytest.approx({"A": 3, "B": 2.5})
    assert (chain.expected_steps, chain.p_success) == pytest.approx((2.5, 0.25))


def test_frames_that_cannot_be_aligned_are_refused():
    with pytest.raises(ChainError, match="the rows of R and the states differ in 'B'"):
        mf.Chain(Q_FRAME, R_FRAME.rename(index={"B": "C"}))
    with pytest.raises(ChainError, match="another order"):
        mf.Chain(Q_FRAME, [[0.25], [0.5]], states=["B", "A"])


@pytest.mark.parametrize("start", [1, {1: 1.0}, pd.Series([0.0, 1.0])])
def test_unnamed_states_go_by_their_numbers(start):
    assert mf.Chain(pd.DataFrame(GOOD["Q"]), GOOD["R"], start=start).expected_steps == 2
