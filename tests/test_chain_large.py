"""Chains too large for the dense kernel: each of the other methods, against a known answer."""

import _thread
import os
import threading

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import markov_fast as mf
from markov_fast.errors import ChainError


def mixing(rng, size, degree=4):
    """A random stochastic matrix whose states all reach one another."""
    targets = rng.integers(0, size, (size, degree))
    targets[:, 0] = (np.arange(size) + 1) % size
    weights = rng.lognormal(0, 1, targets.shape)
    weights /= weights.sum(1, keepdims=True)
    sources = np.repeat(np.arange(size), degree)
    return sp.csr_array((weights.ravel(), (sources, targets.ravel())), shape=(size, size))


def walk(size, right):
    """A gambler's ruin: SUCCESS past the last state, FAILURE before the first."""
    q = sp.diags_array([1 - right, right], offsets=[-1, 1], shape=(size, size))
    r = np.zeros((size, 2))
    r[-1, 0], r[0, 1] = right, 1 - right
    return q, r


def first(size):
    return np.eye(1, size)[0]


@settings(max_examples=12)
@given(st.integers(0, 2**32), st.integers(1, 6), st.sampled_from([0.3, 0.01, 1e-5]))
def test_sparse_equals_dense(seed, ends, leak):
    rng = np.random.default_rng(seed)
    feed = sp.random_array((300, 400), density=0.001, rng=rng) * leak
    q = sp.block_array([[mixing(rng, 300), feed], [None, mixing(rng, 400)]])
    r = leak * rng.random((700, ends)) * (rng.random((700, ends)) < 0.2)
    p = np.hstack([q.toarray(), r])
    p /= p.sum(1, keepdims=True)
    q, r = p[:, :700], p[:, 700:]
    n = np.linalg.inv(np.eye(700) - q)

    chain = mf.Chain(sp.csr_array(q), r, start=first(700))
    assert_allclose(chain.steps_to_end, n.sum(1), rtol=1e-8)
    assert_allclose(chain.absorption, n @ r, atol=1e-8)
    assert_allclose(chain.visits, n[0], atol=1e-8 * n[0].max())
    assert_allclose(chain.fundamental, n, rtol=1e-7, atol=1e-9)
    assert_array_equal(mf.Chain(q, r).absorption, chain.absorption)


@pytest.mark.parametrize("leak", [0.05, 1e-6, 1e-11])
def test_an_even_leak_gives_its_reciprocal_however_small(leak):
    size = 20_000
    q = mixing(np.random.default_rng(1), size) * (1 - leak)
    chain = mf.Chain(q, np.tile([0.3 * leak, 0.7 * leak], (size, 1)), start=first(size))
    assert_allclose(chain.steps_to_end, 1 / leak, rtol=2e-9)
    assert_allclose(chain.absorption, np.tile([0.3, 0.7], (size, 1)), atol=2e-9)
    assert chain.visits.sum() == pytest.approx(1 / leak, rel=2e-9)


def test_a_path_of_a_million_states():
    size = 1_000_000
    chain = mf.Chain(sp.eye_array(size, k=1), first(size)[::-1], start=first(size))
    assert_array_equal(chain.steps_to_end, np.arange(size, 0, -1))
    assert_array_equal(chain.visits, 1)


def test_a_long_cycle_with_one_way_out():
    size = 100_000
    q = sp.eye_array(size, k=1) + sp.eye_array(size, k=1 - size) * 0.75
    chain = mf.Chain(q, first(size)[::-1] / 4, start=first(size))
    assert_allclose(chain.steps_to_end, 4 * size - np.arange(size))
    assert_allclose(chain.visits, 4)


def test_a_long_fair_gamble():
    size = 100_000
    chain, stake = mf.Chain(*walk(size, 0.5), start=first(size)), np.arange(1, size + 1)
    assert_allclose(chain.steps_to_end, stake * (size + 1.0 - stake), rtol=1e-9)
    assert_allclose(chain.absorption[:, 0], stake / (size + 1), rtol=1e-9)
    assert_allclose(chain.visits, 2 * stake[::-1] / (size + 1), rtol=1e-9)


def test_a_hopeless_gamble_keeps_its_tiny_chance():
    chain = mf.Chain(*walk(500, 0.25), start=first(500))
    assert chain.p_success == pytest.approx(2 / (3.0**501 - 1), rel=1e-10, abs=0)


def test_a_chance_of_ending_too_small_for_a_float_is_refused():
    size = 4000
    right = np.where(np.arange(size) < size // 2, 0.9, 0.1)
    q = sp.diags_array([1 - right[1:], right[:-1]], offsets=[-1, 1])
    with pytest.raises(ChainError, match="too small for a float"):
        _ = mf.Chain(q, 0.1 * (first(size) + first(size)[::-1])).steps_to_end


def test_clusters_that_stall_iteration_are_eliminated():
    rng, clusters, each, leak = np.random.default_rng(2), 60, 40, 1e-15
    size = clusters * each
    links = mixing(rng, size) * 10.0 ** rng.uniform(-14, -9, (size, 1))
    q = sp.block_diag([mixing(rng, each) for _ in range(clusters)]) + links
    q = sp.diags_array((1 - leak) / q.sum(1)) @ q
    chain = mf.Chain(q, np.full(size, leak), start=first(size))
    assert_allclose(chain.steps_to_end, 1 / leak, rtol=2e-9)
    assert chain.visits.sum() == pytest.approx(1 / leak, rel=2e-9)


def test_large_groups_that_feed_a_large_trap():
    rng, size = np.random.default_rng(3), 1000
    q = sp.block_array(
        [[mixing(rng, size) * 0.9, sp.eye_array(size) * 0.06], [None, mixing(rng, size)]]
    )
    chain = mf.Chain(q, np.repeat([0.04, 0], size), start=first(2 * size))
    assert_array_equal(chain.steps_to_end, np.inf)
    assert_allclose(chain.absorption[:, 0], np.repeat([0.4, 0], size), atol=2e-9)
    assert chain.visits[:size].sum() == pytest.approx(10)
    assert_array_equal(chain.visits[size:], np.inf)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_stops_a_long_solve():
    chain = mf.Chain(mixing(np.random.default_rng(4), 12_000, 8) * 0.9, np.full(12_000, 0.1))
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        _ = chain.fundamental
    assert "fundamental" not in vars(chain)
    assert_allclose(chain.steps_to_end, 10)


@pytest.fixture(scope="module")
def giant():
    """A group that threads share, between states that feed it and states that it feeds."""
    rng, size, fringe = np.random.default_rng(5), 270_001, 500
    into, out = sp.eye_array(fringe, size), sp.eye_array(size, fringe)
    q = sp.block_array(
        [
            [mixing(rng, fringe), into, None],
            [None, mixing(rng, size, 6), 0.1 * out],
            [None, None, mixing(rng, fringe)],
        ],
        format="csr",
    )
    r = 0.2 * rng.random((q.shape[0], 3))
    scale = sp.diags_array(1 / (q.sum(1) + r.sum(1)))
    order = rng.permutation(q.shape[0])
    return sp.csr_array(scale @ q)[order][:, order], (scale @ r)[order]


def test_a_giant_group_and_its_fringe_meet_their_equations(giant):
    q, r = giant
    chain = mf.Chain(q, r, start=np.full(len(r), 1 / len(r)))
    assert_allclose(chain.absorption, r + q @ chain.absorption, atol=2e-9)
    assert_allclose(chain.steps_to_end, 1 + q @ chain.steps_to_end, rtol=2e-9)
    assert_allclose(chain.visits, 1 / len(r) + chain.visits @ q, atol=1e-12)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="cannot choose the cores")
def test_one_core_gives_the_same_bits(giant):
    cores, on_all = os.sched_getaffinity(0), mf.Chain(*giant).absorption
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert_array_equal(mf.Chain(*giant).absorption, on_all)
    finally:
        os.sched_setaffinity(0, cores)
