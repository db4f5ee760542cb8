"""The same runs as other variants: by one column, by several crossed, or as a caller decides."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from markov_fast import _core
from markov_fast.archive.archive import Archive
from markov_fast.archive.derived import derived
from markov_fast.archive.request import (
    MOST_PARTS_OF_A_NAME,
    By,
    checked_by,
    checked_grouping,
    crossed_names,
)

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from markov_fast.archive.run_columns import RunColumns


def grouped(archive: Archive, names: Sequence[str], of_run: NDArray[np.integer[Any]]) -> Archive:
    """`of_run` are positions in `names`."""
    core = _core.grouped(archive._core, list(names), of_run.astype("uint32"))
    return derived(archive, core, is_grouped_by_caller=True)


def regrouped(archive: Archive, by: By | None, event_columns: Sequence[str] = ()) -> Archive:
    by = checked_grouping(by)
    if not (names := crossed_names(by)):
        return derived(archive, archive._core.regrouped(checked_by(by)), by=by)
    from markov_fast.archive.run_columns import RunColumns

    columns = RunColumns(archive, names, event_columns)
    words = list(_split(by, columns)) if isinstance(by, str) else names
    chosen = list(dict.fromkeys(columns.named(word, "by") for word in words))
    core = columns.archive._core
    core = _core.crossed(core, chosen) if len(chosen) > 1 else core.regrouped(chosen[0])
    return derived(archive, core, by=",".join(chosen))


def _split(by: str, columns: RunColumns) -> Iterator[str]:
    """At the commas that are not part of some column's name."""
    parts = by.split(",")
    if columns.loosely(by) and not all(map(columns.loosely, parts)):
        parts = [by]
    while parts:
        counts = range(min(len(parts), MOST_PARTS_OF_A_NAME), 1, -1)
        count = next((it for it in counts if columns.exactly(",".join(parts[:it]))), 1)
        word, parts = ",".join(parts[:count]), parts[count:]
        yield word if columns.exactly(word) else word.strip()
