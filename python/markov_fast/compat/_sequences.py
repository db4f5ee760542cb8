"""A classified frame as sequences of labels."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from markov_fast.compat._series import (
    STATE,
    Flags,
    Integers,
    as_keys,
    column,
    distinct,
    has_column,
    values_at,
)
from markov_fast.compat._warnings import has_warned, warn, warn_once
from markov_fast.errors import InputError

_MERGED = "merged runs"
_RUN_COLUMNS = ("trace_id", "run_index")


@dataclass(frozen=True)
class Sequences:
    """Traces end to end. A trace is the rows that share a variant and a key."""

    labels: list[Any]
    steps: Integers
    """Positions in `labels`."""
    lengths: Integers
    variants: NDArray[np.object_]
    keys: NDArray[np.object_]

    @classmethod
    def of(cls, frame: pd.DataFrame, key: Hashable) -> Sequences:
        return _read(frame, key, slice(None))

    @classmethod
    def of_variant(cls, frame: pd.DataFrame, key: Hashable, variant: object) -> Sequences:
        variants = column(frame, "variant")
        numbers, first_rows = distinct(as_keys(variants))
        is_wanted = [name == variant for name in values_at(variants, first_rows)]
        rows = np.flatnonzero(numbers == (is_wanted.index(True) if any(is_wanted) else -1))
        if len(rows) and rows[-1] - rows[0] + 1 == len(rows):
            return _read(frame, key, slice(rows[0], rows[-1] + 1))
        return _read(frame, key, rows)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Integers:
        starts: Integers = self.lengths.cumsum() - self.lengths
        return starts

    def by_variant(self) -> dict[Any, Sequences]:
        """In sorted order."""
        codes, names = pd.factorize(self.variants)
        return {names[at]: self.take(np.flatnonzero(codes == at)) for at in sort_order(names)}

    def take(self, traces: Integers) -> Sequences:
        lengths = self.lengths[traces]
        shifts = self.starts[traces] - (lengths.cumsum() - lengths)
        steps = self.steps[shifts.repeat(lengths) + np.arange(lengths.sum())]
        return Sequences(self.labels, steps, lengths, self.variants[traces], self.keys[traces])

    def positions(self, states: Sequence[Any]) -> Integers:
        """Each step's position in `states`, or their number for a label outside them."""
        known = {state: at for at, state in enumerate(states)}
        found = np.array([known.get(label, len(states)) for label in self.labels], np.int32)
        return found[self.steps]

    def is_in(self, states: Iterable[Any]) -> Flags:
        """For each step."""
        wanted = set(states)
        found: Flags = np.array([label in wanted for label in self.labels], bool)[self.steps]
        return found

    def count_in(self, states: Iterable[Any]) -> Integers:
        """For each trace, its steps in `states`."""
        counts: Integers = np.add.reduceat(self.is_in(states), self.starts, dtype=np.int64)
        return counts

    def within(self, states: Sequence[Any]) -> Sequences:
        """Without the steps outside `states`, and without the traces that this leaves empty."""
        if set(self.labels) <= set(states):
            return self
        lengths = self.count_in(states)
        shorter = replace(self, steps=self.steps[self.is_in(states)], lengths=lengths)
        return shorter.take(np.flatnonzero(lengths))


def sort_order(values: Sequence[Any] | NDArray[np.object_]) -> Integers:
    """By value, or as text where the values cannot be compared."""
    try:
        return np.argsort(np.fromiter(values, object), kind="stable")
    except TypeError:
        return np.argsort(np.fromiter(map(str, values), object), kind="stable")


def in_order(variants: Iterable[Any], variant_order: Iterable[Any] | None) -> list[Any]:
    """Those of `variants` that are listed, as listed, and then the rest, sorted."""
    present = list(dict.fromkeys(variants))
    listed = [name for name in (() if variant_order is None else variant_order) if name in present]
    return list(dict.fromkeys([*listed, *(present[at] for at in sort_order(present))]))


def _read(frame: pd.DataFrame, key: Hashable, rows: slice | Integers) -> Sequences:
    variants, keys, labels = (column(frame, name).iloc[rows] for name in ("variant", key, STATE))
    columns = [as_keys(variants), as_keys(keys)]
    steps, names = pd.factorize(labels)
    if (no_label := steps < 0).any() or any(array.null_count for array in columns):
        no_variant, no_key = (np.asarray(array.is_null()) for array in columns)
        if lost := np.count_nonzero((no_variant | no_key) & ~no_label):
            warn(f"{lost:,} call(s) have no variant or no {key}, and were left out.")
        return _read(frame, key, np.arange(len(frame))[rows][~(no_variant | no_key | no_label)])

    trace, first_rows = distinct(*columns)
    seq = _sequence(frame, rows, len(trace))
    order = _order(trace, seq)
    if not has_warned(_MERGED) and _merges_runs(frame, key, rows, trace, first_rows, seq, order):
        warn_once(
            _MERGED,
            f"repeated runs share one {key}, so they are interleaved into one trace, as "
            "markov_agent_analysis does. That invents transitions and multiplies the expected "
            'steps. To keep runs apart, pass item_id_col="trace_id": a column, in both frames, '
            "that names each run. The validation tests use that column whenever it exists.",
        )
    return Sequences(
        names.tolist(),
        steps[order],
        np.bincount(trace),
        np.fromiter(values_at(variants, first_rows), object),
        np.fromiter(values_at(keys, first_rows), object),
    )


def _sequence(frame: pd.DataFrame, rows: slice | Integers, size: int) -> Integers:
    """`global_seq`, or its ranks, as numbers below 2³¹. Rows without one come last."""
    if not has_column(frame, "global_seq"):
        return np.arange(size)
    given = column(frame, "global_seq").iloc[rows]
    try:
        numbers = pd.to_numeric(given if given.dtype.kind in "iufM" else given.astype(object))
    except (TypeError, ValueError) as error:
        raise InputError(f"the column 'global_seq' must hold numbers: {error}.") from None
    values: Integers = numbers.to_numpy()
    if values.dtype.kind in "iu" and values.min(initial=0) >= 0 and values.max(initial=0) < 2**31:
        return values
    ranks: Integers = numbers.rank(method="dense", na_option="bottom").to_numpy(np.int64)
    return ranks


def _order(trace: Integers, seq: Integers) -> slice | Integers:
    """By trace and then by `seq`, with ties left in row order."""
    keys = trace.astype(np.int64) << 32
    keys |= seq.astype(np.int64, copy=False)
    return slice(None) if (keys[1:] >= keys[:-1]).all() else np.argsort(keys, kind="stable")


def _merges_runs(
    frame: pd.DataFrame,
    key: Hashable,
    rows: slice | Integers,
    trace: Integers,
    first_rows: Integers,
    seq: Integers,
    order: slice | Integers,
) -> bool:
    """By the columns that name runs, or else by a `global_seq` that repeats."""
    names = [name for name in _RUN_COLUMNS if name != key and has_column(frame, name)]
    if names and key != "trace_id":
        columns: list[pa.Array] = [as_keys(column(frame, name).iloc[rows]) for name in names]
        run = distinct(*columns)[0]
        return bool((run != run[first_rows][trace]).any())
    trace, seq = trace[order], seq[order]
    return bool(((trace[1:] == trace[:-1]) & (seq[1:] == seq[:-1])).any())
