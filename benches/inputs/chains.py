"""Counts to resample, and large sparse chains to solve."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import scipy.sparse as sp

from benches.inputs.runs import sample_runs
from benches.spec import START


def write_bootstrap(path: Path, runs: int, seed: int = 1) -> None:
    """Write per-run counts, shape (runs, 10, 11): states + START by states + two outcomes."""
    sample = sample_runs(np.random.default_rng(seed), runs * 50)
    length = sample.length[:runs]
    state = sample.state[: length.sum()]
    ends = np.cumsum(length)
    prev = np.roll(state, 1)
    prev[ends - length] = START
    counts = np.zeros((runs, 10, 11), np.int32)
    np.add.at(counts, (np.repeat(np.arange(runs), length), prev, state), 1)
    counts[np.arange(runs), state[ends - 1], np.where(sample.passed[:runs], 9, 10)] += 1
    np.save(path, counts)


def write_chain(
    path: Path, states: int, absorption: float = 0.025, seed: int = 1, sticky: bool = False
) -> None:
    """Write a de Bruijn chain over ten symbols, with `states` rounded to a power of ten.

    Each context keeps a heavy-tailed number of successors with heavy-tailed weights. Edges are
    then trimmed to the giant strongly connected component and the states are relabelled at
    random. `sticky` makes a run repeat symbols from its own third of the alphabet, which yields
    slowly mixing clusters. Mean absorption per step is `absorption`.
    """
    rng = np.random.default_rng(seed)
    states = 10 ** max(3, round(np.log10(states)))
    context = np.arange(states)
    weight = rng.lognormal(0, 1.5, (states, 10)) / np.arange(1, 11)
    degree = np.minimum(1 + rng.zipf(1.6, states), 10)
    keep = rng.random((states, 10)).argsort(1) < degree[:, None]
    if sticky:
        same = (np.arange(10) % 3)[None, :] == (context % 10 % 3)[:, None]
        keep[context, context % 10] = True
        weight = np.where(same, weight, weight * 1e-3)
    row, symbol = np.nonzero(keep)
    q = sp.csr_array((weight[keep], (row, (row * 10 + symbol) % states)), (states, states))
    _, label = sp.csgraph.connected_components(q, connection="strong")
    giant = rng.permutation(np.flatnonzero(label == np.bincount(label).argmax()))
    q = q[giant][:, giant]
    leak = np.minimum(absorption * rng.lognormal(-0.5, 1, giant.size), 0.9)
    q = sp.csr_array(sp.diags_array((1 - leak) / q.sum(1)) @ q)
    q.sort_indices()
    np.savez(
        path,
        data=q.data,
        indices=q.indices.astype(np.int32),
        indptr=q.indptr.astype(np.int32),
        leak=leak,
        success=leak * rng.beta(2, 2, giant.size),
    )
