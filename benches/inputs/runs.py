"""Runs sampled from a known chain."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numba import njit
from numpy.typing import NDArray

from benches.spec import FAILURE, SIZE, START, SUCCESS, VARIANTS


@dataclass(frozen=True)
class Runs:
    """A block of whole runs: per-run attributes and the concatenated state sequences."""

    ids: pa.Array
    variant: NDArray[np.int8]
    task: NDArray[np.int32]
    passed: NDArray[np.bool_]
    length: NDArray[np.int64]
    state: NDArray[np.int8]

    def counts(self) -> NDArray[np.int64]:
        out = np.zeros((len(VARIANTS), SIZE, SIZE), np.int64)
        ends = np.cumsum(self.length)
        prev = np.roll(self.state, 1)
        prev[ends - self.length] = START
        np.add.at(out, (np.repeat(self.variant, self.length), prev, self.state), 1)
        outcome = np.where(self.passed, SUCCESS, FAILURE)
        np.add.at(out, (self.variant, self.state[ends - 1], outcome), 1)
        return out


def true_chain() -> NDArray[np.float64]:
    """Per-variant next-state probabilities, given that the run continues. Row 9 is START."""
    rng = np.random.default_rng(0)
    popularity = np.array([1.0, 3.0, 2.5, 1.2, 2.0, 0.4, 1.8, 0.5, 0.7])
    base = rng.gamma(2.0, size=(10, 9)) * popularity + 5 * np.eye(10, 9)
    weights = base * rng.lognormal(0, 0.25, (len(VARIANTS), 10, 9))
    return weights / weights.sum(-1, keepdims=True)


@njit(cache=True)
def _walk(cdf, variant, length, uniform):
    out = np.empty(uniform.size, np.int8)
    i = 0
    for run in range(length.size):
        state = START
        for _ in range(length[run]):
            row = cdf[variant[run], state]
            state = 0
            while state < 8 and uniform[i] > row[state]:
                state += 1
            out[i] = state
            i += 1
    return out


def _uuids(rng: np.random.Generator, n: int) -> pa.Array:
    chars = np.frombuffer(b"0123456789abcdef", np.uint8)[rng.integers(0, 16, (n, 36))]
    chars[:, [8, 13, 18, 23]] = ord("-")
    return pa.array(chars.view("S36").ravel(), pa.binary()).cast(pa.string())


def sample_runs(rng: np.random.Generator, events: int) -> Runs:
    """Sample exactly `events` events. Lengths are log-normal with mean about 40."""
    length = np.ceil(rng.lognormal(3.27, 0.9, events // 20 + 50)).astype(np.int64)
    length = length[: np.searchsorted(np.cumsum(length), events) + 1]
    length[-1] -= length.sum() - events
    n = length.size
    variant = rng.integers(0, len(VARIANTS), n).astype(np.int8)
    passed = rng.random(n) < (0.55 + 0.08 * variant) * np.exp(-length / 300)
    state = _walk(true_chain().cumsum(-1), variant, length, rng.random(events))
    task = rng.integers(0, 500, n).astype(np.int32)
    return Runs(_uuids(rng, n), variant, task, passed, length, state)
