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
    if isinstance(source, Archive):
        core = _core.Examples([_events(source)], [], reviewed)
    else:
        found = places(_as_table(source))
        if all(place.is_folder() for place in found):
            chosen = []
        try:
            core = _core.Examples(list(_tables(found)), chosen, reviewed)
        except InputError as error:
            core = _from_traces(found, reviewed, error)
    outcomes = Outcomes(core, **json.loads(core.report()))
    for message in outcomes.warnings:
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
    return "the archive", archive._core.events_table().__arrow_c_stream__()


def _tables(found: list[Place]) -> Iterator[tuple[str, object]]:
    for place in found:
        if place.stream is not None:
            yield place.name, place.stream
        elif place.is_folder():
            yield place.name, _events(load([place]))[1]
        else:
            yield place.name, _core.read_table(place.name, place.store).__arrow_c_stream__()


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
