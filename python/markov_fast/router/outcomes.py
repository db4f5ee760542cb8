"""Finds the outcomes in tables, files and archives."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from markov_fast import _core
from markov_fast.archive import Archive, load
from markov_fast.archive.sources import Place, Source, places
from markov_fast.errors import InputError, MarkovWarning

OutcomeSource: TypeAlias = "Source | Archive | Outcomes"
Columns: TypeAlias = Mapping[str, str | None]


@dataclass(frozen=True)
class Outcomes:
    core: _core.Examples
    reviewed: int
    history: int
    out_of_scope: int
    has_text: bool
    columns: dict[str, str]
    """Our name for each column that was found under another."""
    warnings: list[str]


def read_outcomes(
    source: OutcomeSource, columns: Columns | None = None, reviewed: bool | None = None
) -> Outcomes:
    """Files that do not hold outcomes are tried as traces, for their delegations."""
    if isinstance(source, Outcomes):
        return source
    chosen = [
        (str(ours), str(theirs) if theirs else None) for ours, theirs in (columns or {}).items()
    ]
    skipped: list[str] = []
    if isinstance(source, Archive):
        core = _core.Examples([_events(source)], [], reviewed)
    else:
        found = places(_as_table(source))
        if all(place.is_folder() for place in found):
            chosen = []
        try:
            core = _core.Examples(list(_tables(found, skipped)), chosen, reviewed)
        except InputError as error:
            core, skipped = _from_traces(found, reviewed, error), []
    outcomes = Outcomes(core, **json.loads(core.report()))
    more = f" ({len(skipped) - 1:,} more were skipped too)" * (len(skipped) > 1)
    for message in [*(f"Skipped {first}{more}." for first in skipped[:1]), *outcomes.warnings]:
        warnings.warn(message, MarkovWarning, stacklevel=3)
    return outcomes


def _as_table(source: Any) -> Any:
    """Rows given as dicts, or columns as lists."""
    if isinstance(source, Iterator) and not hasattr(source, "__arrow_c_stream__"):
        source = list(source)
    if isinstance(source, Sequence) and source and all(isinstance(it, Mapping) for it in source):
        names = dict.fromkeys(name for row in source for name in row)
        source = {name: [row.get(name) for row in source] for name in names}
    if not isinstance(source, Mapping):
        return source
    import pyarrow as pa

    try:
        return pa.table({name: pa.array(cells, from_pandas=True) for name, cells in source.items()})
    except (pa.ArrowException, TypeError, UnicodeError) as error:
        raise InputError(f"the outcomes cannot be read as a table: {error}") from error


def _events(archive: Archive) -> tuple[str, object]:
    if not archive._core.has_details:
        raise InputError(
            "delegations are in the text of calls. Load the archive with details=True."
        )
    return "the archive", archive._core.events_table(archive._threads).__arrow_c_stream__()


def _tables(found: list[Place], skipped: list[str]) -> Iterator[tuple[str, object]]:
    """Adds the rows that are left out to `skipped`."""
    for place in found:
        if place.stream is not None:
            yield place.name, place.stream
        elif place.is_folder():
            yield place.name, _events(_traces_in(place))[1]
        else:
            table, left_out = _core.read_table(place.name, place.store)
            skipped += left_out
            yield place.name, table.__arrow_c_stream__()


def _traces_in(folder: Place) -> Archive:
    try:
        return load([folder])
    except InputError as error:
        raise InputError(
            f"{folder.name}: a folder is read as traces, for their delegations. For tables of "
            f"outcomes, name the files, as in '{folder.name.rstrip('/')}/*.csv'. As traces: {error}"
        ) from error


def _from_traces(
    found: list[Place], reviewed: bool | None, as_tables: InputError
) -> _core.Examples:
    if not all(place.is_file() for place in found):
        raise as_tables
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", MarkovWarning)
            archive = load(found)
    except InputError:
        raise as_tables from None
    # Tables of outcomes among the traces must not be passed over.
    if archive._reading.unknown:
        raise as_tables
    archive._reading.warn()
    return _core.Examples([_events(archive)], [], reviewed)
