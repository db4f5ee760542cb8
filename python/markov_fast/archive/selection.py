"""The runs that a filter keeps, as an archive that shares the events of the whole."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markov_fast import _core
from markov_fast._sanitize import masked
from markov_fast.archive.archive import Archive
from markov_fast.archive.conditions import STARTED_AT, Condition, Filter, Formula
from markov_fast.archive.derived import derived
from markov_fast.archive.run_columns import RunColumns, Tested
from markov_fast.errors import InputError


def start_times(archive: Archive) -> NDArray[np.datetime64]:
    """Each run's `started_at`, in UTC; NaT where that is unknown."""
    return _core.run_times(archive._core, STARTED_AT).view("datetime64[ns]")


def narrowed(archive: Archive, rows: NDArray[np.integer[Any]]) -> Archive:
    """The runs in these rows, which ascend."""
    return derived(archive, _core.narrowed(archive._core, rows.astype(np.uint32)))


def run_names(archive: Archive, rows: NDArray[np.uint32]) -> _core.Table:
    """The `run_id`, `variant` and `task_id` of the runs in these rows, which may repeat."""
    return _core.run_names(archive._core, rows)


def selected(
    archive: Archive, filter: Filter, event_columns: Sequence[str] = ()
) -> tuple[NDArray[np.uint32], Archive]:
    """The rows that are kept, and the archive of them, whose notes say how many they are."""
    columns = RunColumns(archive, filter.columns, event_columns)
    tests = [(condition, columns.test(condition)) for condition in filter.conditions]
    is_kept = np.ones(len(columns), bool)
    for position, (condition, test) in enumerate(tests):
        if not (is_kept & test.holds).any():
            earlier = filter.conditions[:position] if test.holds.any() else ()
            raise InputError(_why_none(condition, earlier, int(is_kept.sum()), columns))
        is_kept &= test.holds
    rows = np.flatnonzero(is_kept).astype(np.uint32)
    note = f"Kept {len(rows):,} of {len(columns):,} runs: {_listed(filter.conditions)}."
    note, reading = " ".join([note, *_without_values(tests)]), archive._reading
    origin = reading.origin.filtered(**filter.given)
    core = _core.narrowed(columns.archive._core, rows)
    before, notes = reading.filtered_from or len(columns), (*reading.notes, note)
    return rows, derived(archive, core, notes=notes, kept=note, filtered_from=before, origin=origin)


def _listed(conditions: Sequence[Condition | Formula]) -> str:
    return " and ".join(masked(condition.text) for condition in conditions)


def _without_values(tests: Sequence[tuple[Condition | Formula, Tested]]) -> list[str]:
    """Of the runs that no condition is known to rule out."""
    may_hold = np.logical_and.reduce([test.holds | ~test.is_known for _, test in tests])
    counts = {
        condition.column: int((may_hold & ~test.is_known).sum())
        for condition, test in tests
        if isinstance(condition, Condition)
    }
    return [f"Left out {n:,} with no value of {column}." for column, n in counts.items() if n]


def _why_none(
    condition: Condition | Formula,
    earlier: Sequence[Condition | Formula],
    left: int,
    columns: RunColumns,
) -> str:
    start = f"the filter keeps no run: none of the {left if earlier else len(columns):,}"
    if earlier:
        return f"{start} left by {_listed(earlier)} meets {_listed([condition])}."
    words = [f"{start} meets {_listed([condition])}."]
    if isinstance(condition, Condition):
        words.append(columns.summary(condition.column))
        if any(joint in condition.value for joint in (" and ", " AND ", "&&")):
            words.append("Give each condition by itself.")
        if condition.column == STARTED_AT and not columns.has_values(STARTED_AT):
            words.append(
                "It comes from a runs table, or from the timestamps of events as they load."
            )
    return " ".join(words)
