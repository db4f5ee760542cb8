"""What a chain answers, against hand calculation and a NumPy inverse."""

import copy
import pickle
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import markov_fast as mf
from markov_fast.chain.fit import chain_from_counts
from markov_fast.errors import ChainError

INF = np.inf
# N = [[2, 1], [1, 1.5]]
Q = [[0.25, 0.5], [0.5, 0.0]]
R = [[0.25, 0.0], [0.0, 0.5]]


def test_figures_worked_by_hand():
    chain = mf.Chain(Q, R, start=[0.5, 0.25], start_ends=[0, 0.25])
    assert (chain.states, chain.ends) == (("0", "1"), ("SUCCESS", "FAILURE"))
    assert_allclose(chain.fundamental, [[2, 1], [1, 1.5]])
    assert_allclose(chain.steps_to_end, [3, 2.5])
    assert_allclose(chain.absorption, [[0.5, 0.5], [0.25, 0.75]])
    assert_allclose(chain.visits, [1.25, 0.875])
    assert chain.expected_steps == pytest.approx(2.125)
    assert chain.p_success == pytest.approx(0.3125)


def trapped(start):
    q = [[0, 0.5, 0, 0], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0.5]]
    return mf.Chain(q, [0.5, 0, 0, 0.5], states=list("ABCD"), start=start)


def test_a_trap_makes_steps_infinite_and_keeps_the_chances():
    chain = trapped("A")
    assert_array_equal(chain.steps_to_end, [INF, INF, INF, 2])
    assert_array_equal(chain.absorption, [[0.5], [0], [0], [1]])
    assert_array_equal(chain.visits, [1, INF, INF, 0])
    assert_array_equal(
        chain.fundamental, [[1, INF, INF, 0], [0, INF, INF, 0], [0, INF, INF, 0], [0, 0, 0, 2]]
    )
    assert (chain.expected_steps, chain.p_success) == (INF, 0.5)


def test_a_trap_that_no_run_reaches_changes_nothing():
    chain = trapped({"D": 1})
    assert_array_equal(chain.visits, [0, 0, 0, 2])
    assert (chain.expected_steps, chain.p_success) == (2, 1)


def test_p_success_is_among_judged_runs():
    assert mf.Chain([[0.5]], [[0.1, 0.2, 0.1, 0.1]], start=[1]).p_success == pytest.approx(0.25)
    assert mf.Chain([[0.3]], [[0, 0, 0, 0.7]], start=[1]).p_success is None
    assert mf.Chain([[0.3]], [0.7], start=[1], ends=["FAILURE"]).p_success == 0
    with pytest.raises(ChainError, match="needs an end named SUCCESS"):
        _ = mf.Chain([[0.3]], [0.7], start=[1], ends=["done"]).p_success


@pytest.mark.parametrize("result", ["expected_steps", "p_success", "visits"])
def test_results_that_need_a_start_say_so(result):
    with pytest.raises(ChainError, match=f"{result} .* Pass `start=`"):
        getattr(mf.Chain(Q, R), result)


@given(st.integers(0, 2**32), st.integers(1, 25), st.integers(1, 6), st.floats(0.02, 0.6))
def test_any_small_chain_agrees_with_the_inverse(seed, size, ends, density):
    rng = np.random.default_rng(seed)
    p = rng.random((size, size + ends)) * (rng.random((size, size + ends)) < density)
    p[np.arange(size), rng.integers(0, size + ends, size)] += 0.1
    p /= p.sum(1, keepdims=True)
    q, r, start = p[:, :size], p[:, size:], np.eye(size)[0]

    reaches = np.linalg.matrix_power(np.eye(size) + (q > 0), size) > 0
    closed = ~(reaches @ r.any(1)) & (reaches <= reaches.T).all(1)
    n = np.zeros((size, size))
    free = np.ix_(~closed, ~closed)
    n[free] = np.linalg.inv(np.eye((~closed).sum()) - q[free])
    absorption = n @ r
    n[reaches & closed] = INF

    for form in (np.asarray, sp.csr_array):
        chain = mf.Chain(form(q), form(r), start=start)
        assert_allclose(chain.fundamental, n, rtol=1e-8, atol=1e-9)
        assert_allclose(chain.steps_to_end, n.sum(1), rtol=1e-8)
        assert_allclose(chain.absorption, absorption, atol=1e-9)
        assert_allclose(chain.visits, n[0], rtol=1e-8, atol=1e-9)


def test_a_stiff_chain_keeps_its_digits():
    chain = mf.Chain([[0, 1], [1, 0]], [[1e-20, 0], [0, 3e-20]], start=[1, 0])
    assert_allclose(chain.steps_to_end, 5e19, rtol=1e-14)
    assert chain.p_success == pytest.approx(0.25, rel=1e-14)


def with_duplicates(q):
    # Row 0 lists column 1 first and twice, once with a negative part, and stores a zero.
    parts = [q[0][1] + 1, q[0][0], -1, q[1][0], 0]
    return sp.csr_array((parts, np.array([1, 0, 1, 0, 1]), np.array([0, 3, 5])), shape=(2, 2))


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda q: np.array(q, np.float32),
        lambda q: np.array(q, ">f8"),
        lambda q: np.repeat(q, 2, axis=1)[:, ::2],
        lambda q: [[Fraction(cell) for cell in row] for row in q],
        with_duplicates,
        *(
            getattr(sp, f"{name}_array")
            for name in ["bsr", "coo", "csc", "csr", "dia", "dok", "lil"]
        ),
        sp.csr_matrix,
    ],
)
def test_every_form_of_matrix_gives_the_same_chain(form):
    chain = mf.Chain(form(Q), R)
    assert_array_equal(chain.to_numpy("Q"), Q)
    assert_allclose(chain.steps_to_end, [3, 2.5])


def test_nothing_changes_a_chain():
    q, r, start = sp.csr_array(Q), np.array(R), np.array([1.0, 0])
    chain = mf.Chain(q, r, start=start)
    q.data[:] = r[:] = start[:] = chain.R[:] = chain.Q.data[:] = 9
    assert (chain.expected_steps, chain.p_success) == pytest.approx((3, 0.5))
    for name in ("start", "steps_to_end", "absorption", "fundamental", "visits"):
        with pytest.raises(ValueError, match="read-only"):
            getattr(chain, name)[0] = 9
        with pytest.raises(AttributeError):
            setattr(chain, name, 9)


@pytest.mark.parametrize("clone", [lambda chain: pickle.loads(pickle.dumps(chain)), copy.deepcopy])
def test_a_copy_is_the_same_chain(clone):
    states = [("A", "B"), ("B", "A")]
    chain = clone(mf.Chain(sp.coo_array(Q), R, states=states, start=("B", "A")))
    assert chain.expected_steps == pytest.approx(2.5)
    assert sp.issparse(chain.Q)
    assert repr(chain) == (
        "<Chain of 2 states [('A', 'B'), ('B', 'A')] and 2 ends ['SUCCESS', 'FAILURE'], "
        "with a start>"
    )


def test_matrices_come_out_dense_sparse_or_labelled():
    chain = mf.Chain(Q, R, states=["A", ("A", "B")], ends=["won", "lost"])
    assert_array_equal(chain.to_numpy(), np.hstack([Q, R]))
    for name in ("transitions", "Q", "R", "absorption", "fundamental"):
        table = chain.to_arrow(name)
        assert table["from"].to_pylist() == ["A", "A > B"]
        assert_array_equal(np.transpose(table.columns[1:]), chain.to_numpy(name))
        assert_array_equal(chain.to_scipy(name).toarray(), chain.to_numpy(name))
    assert chain.to_arrow().column_names == ["from", "A", "A > B", "won", "lost"]
    assert chain.to_arrow("absorption").column_names == ["from", "won", "lost"]
    with pytest.raises(ChainError, match="no matrix is called 'N'"):
        chain.to_numpy("N")


def test_counts_reproduce_the_mean_length_and_the_pass_rate():
    # Three runs: A A B passes, B fails, and one fails without a step.
    cells = [(2, 0, 1), (0, 0, 1), (0, 1, 1), (1, 2, 1), (2, 1, 1), (1, 3, 1), (2, 3, 1)]
    chain = chain_from_counts(["A", "B"], ["SUCCESS", "FAILURE"], *np.array(cells, np.uint64).T)
    assert (chain.expected_steps, chain.p_success) == pytest.approx((4 / 3, 1 / 3))
    assert_allclose(chain.visits, [2 / 3, 2 / 3])


def test_counts_of_runs_without_steps_give_a_chain_without_states():
    chain = chain_from_counts([], ["SUCCESS", "FAILURE"], *np.array([(0, 0, 1), (0, 1, 3)]).T)
    assert (chain.expected_steps, chain.p_success) == (0, 0.25)
    assert (chain.visits.shape, chain.fundamental.shape) == ((0,), (0, 0))
    assert chain.to_arrow().num_rows == 0


def test_dense_chains_leave_scipy_unimported():
    code = (
        "import sys, markov_fast as mf; assert 'numpy' not in sys.modules;"
        "chain = mf.Chain([[0.5]], [0.5], start=[1]); chain.p_success, chain.Q, chain.visits;"
        "assert 'scipy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
