"""Counting with PyArrow kernels, and NumPy or Numba."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from benches.peers.common import Array, codes, map_batches, outcomes, read_table, tally
from benches.spec import FALLBACK, RULES, SHAPE, START, STATES, VARIANTS


@dataclass(frozen=True)
class Segments:
    """One batch: counts inside its run segments, and each segment's id and end states."""

    counts: Array
    run_id: Any
    variant: Array
    first: Array
    last: Array


@njit(nogil=True, cache=True)
def _count_kernel(variant: Array, state: Array, same_run: Array) -> tuple[Array, Array]:
    counts = np.zeros(SHAPE, np.int64)
    starts = np.zeros(state.size, np.int32)
    n = 1
    for i in range(1, state.size):
        same = same_run[i - 1]
        counts[np.uint8(variant[i]), np.uint8(state[i - 1]), np.uint8(state[i])] += same
        starts[n] = i
        n += 1 - same
    return counts, starts[:n].copy()


def segment(batch: Any, state: Array, numba: bool) -> Segments:
    run_id, variant = batch["run_id"], codes(batch["variant"], VARIANTS)
    if pa.types.is_dictionary(run_id.type):
        indices = run_id.indices.to_numpy()
        same_run = indices[1:] == indices[:-1]
    else:
        same_run = pc.equal(run_id[1:], run_id[:-1]).to_numpy(zero_copy_only=False)
    if numba:
        counts, starts = _count_kernel(variant, state, same_run)
    else:
        starts = np.append(0, np.flatnonzero(~same_run) + 1)
        cut = starts[1:]
        counts = tally(variant[1:], state[:-1], state[1:])
        counts -= tally(variant[cut], state[cut - 1], state[cut])
    last = state[np.append(starts[1:], state.size) - 1]
    ids = run_id.take(starts).cast(pa.string())
    return Segments(counts, ids, variant[starts], state[starts], last)


def stitch(path: Path, parts: Sequence[Segments]) -> Array:
    """Join segments split across batches, then add START and outcome transitions."""
    ids = pa.concat_arrays([p.run_id for p in parts])
    variant, first, last = (
        np.concatenate([getattr(p, field) for p in parts]) for field in ("variant", "first", "last")
    )
    joined = pc.equal(ids[1:], ids[:-1]).to_numpy(zero_copy_only=False)
    source = np.where(np.append(False, joined), np.roll(last, 1), START)
    ends = np.append(~joined, True)
    counts = tally(variant, source, first)
    counts += tally(variant[ends], last[ends], outcomes(path, ids)[ends])
    return counts + np.sum([p.counts for p in parts], axis=0)


def arrow_contiguous(path: Path, numba: bool) -> Array:
    columns = ["variant", "run_id", "state"]
    parts = map_batches(path, columns, lambda b: segment(b, codes(b["state"], STATES), numba))
    return stitch(path, parts)


def arrow_classify(path: Path) -> Array:
    """Test each rule only against the rows of its tool that no earlier rule matched."""

    def classify(batch: Any) -> Segments:
        state = np.full(batch.num_rows, STATES.index(FALLBACK), np.int8)
        encoded = batch["tool_name"].dictionary_encode()
        for code, name in enumerate(encoded.dictionary.to_pylist()):
            rows = np.flatnonzero(encoded.indices.to_numpy() == code)
            text = None
            for _, pattern, label in (rule for rule in RULES if rule[0] == name):
                if pattern is None:
                    state[rows] = STATES.index(label)
                    break
                text = batch["tool_input"].take(rows) if text is None else text
                hit = pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)
                state[rows[hit]] = STATES.index(label)
                rows, text = rows[~hit], text.filter(~hit)
        return segment(batch, state, numba=False)

    columns = ["variant", "run_id", "tool_name", "tool_input"]
    return stitch(path, map_batches(path, columns, classify))


@njit(nogil=True, cache=True)
def _scatter_kernel(run: Array, seq: Array, variant: Array, state: Array, outcome: Array) -> Array:
    end = np.zeros(outcome.size + 1, np.int32)
    run_variant = np.zeros(outcome.size, np.int8)
    for i in range(run.size):
        end[run[i] + 1] += 1
        run_variant[run[i]] = variant[i]
    offset = np.cumsum(end)
    ordered = np.empty(run.size, np.int8)
    for i in range(run.size):
        ordered[offset[run[i]] + seq[i]] = state[i]
    counts = np.zeros(SHAPE, np.int64)
    for r in range(outcome.size):
        previous = START
        for i in range(offset[r], offset[r + 1]):
            counts[run_variant[r], previous, ordered[i]] += 1
            previous = ordered[i]
        counts[run_variant[r], previous, outcome[r]] += 1
    return counts


def arrow_scatter(path: Path, numba: bool) -> Array:
    """Place each event at run offset + seq. Requires seq to be 0, 1, 2, ... within a run."""
    table = read_table(path, ["variant", "run_id", "seq", "state"])
    encoded = table["run_id"].dictionary_encode().chunks
    run = np.concatenate([chunk.indices.to_numpy() for chunk in encoded])
    outcome = outcomes(path, encoded[-1].dictionary.cast(pa.string()))
    variant = np.concatenate([codes(chunk, VARIANTS) for chunk in table["variant"].chunks])
    state = np.concatenate([codes(chunk, STATES) for chunk in table["state"].chunks])
    seq = table["seq"].to_numpy()
    if numba:
        return np.asarray(_scatter_kernel(run, seq, variant, state, outcome))
    length = np.bincount(run)
    end = np.cumsum(length, dtype=np.int32)
    start = (end - length).astype(np.int32)
    packed = np.empty_like(state)
    packed[start[run] + seq] = variant * 16 + state
    variant, state = packed >> 4, packed & 15
    previous = np.roll(state, 1)
    previous[start] = START
    return tally(variant, previous, state) + tally(variant[start], state[end - 1], outcome)
