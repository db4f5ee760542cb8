"""Resampling runs, and solving each replicate."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numba import njit
from threadpoolctl import threadpool_limits

from benches.peers.common import Array, thread_map
from benches.spec import RESAMPLES


def solve_counts(counts: Array) -> Array:
    """Steps and P(success) from each state and START: shape (..., 10, 11) gives (..., 10, 2)."""
    counts = counts.astype(np.float64)
    total = counts.sum(-1)
    system = total[..., :9, None] * np.eye(9) - counts[..., :9, :9]
    x = np.linalg.solve(system, np.stack([total[..., :9], counts[..., :9, 9]], -1))
    start = np.einsum("...i,...ik->...k", counts[..., 9, :9] / total[..., 9:], x)
    return np.concatenate([x, start[..., None, :]], -2)


@njit(nogil=True, cache=True)
def _weights_kernel(draws: Array) -> Array:
    weights = np.zeros(draws.shape, np.float32)
    for b in range(draws.shape[0]):
        for i in draws[b]:
            weights[b, i] += 1
    return weights


def bootstrap_blas(path: Path, numba: bool) -> Array:
    """Multiply resample weights by per-run counts. float32 is exact for totals below 2**24."""
    per_run = np.load(path).reshape(-1, 110).astype(np.float32)
    n, block = len(per_run), 100

    def resample(seed: int) -> Array:
        draws = np.random.default_rng(seed).integers(0, n, (block, n), np.uint32)
        if numba:
            weights = _weights_kernel(draws)
        else:
            weights = np.array([np.bincount(row, minlength=n) for row in draws], np.float32)
        return solve_counts((weights @ per_run).reshape(-1, 10, 11))

    with threadpool_limits(1):
        return np.concatenate(thread_map(resample, range(RESAMPLES // block)))


@njit(nogil=True, cache=True)
def _gather_kernel(per_run: Array, draws: Array) -> Array:
    totals = np.zeros((draws.shape[0], per_run.shape[1]), np.int32)
    for b in range(draws.shape[0]):
        total = totals[b]
        for i in draws[b]:
            row = per_run[i]
            for j in range(row.size):
                total[j] += row[j]
    return totals


def bootstrap_gather(path: Path) -> Array:
    per_run = np.pad(np.load(path).reshape(-1, 110), ((0, 0), (0, 18))).astype(np.int16)
    n, block = len(per_run), 100

    def resample(seed: int) -> Array:
        draws = np.random.default_rng(seed).integers(0, n, (block, n), np.uint32)
        return solve_counts(_gather_kernel(per_run, draws)[:, :110].reshape(-1, 10, 11))

    return np.concatenate(thread_map(resample, range(RESAMPLES // block)))
