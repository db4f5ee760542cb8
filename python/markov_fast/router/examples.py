"""Finds the outcomes in tables, files and archives.

In traces, they are the calls that delegate, such as `Task`, `Agent`, `spawn_agent` and
`transfer_to_NAME`, with their prompts as the text.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from markov_fast._core import Examples, read_table
from markov_fast.archive import Archive, load
from markov_fast.archive.request import Columns
from markov_fast.archive.sources import Place, Source, places
from markov_fast.archive.view import View, events_of
from markov_fast.errors import InputError, MarkovWarning
from markov_fast.router.coercion import encodable

ExampleSource: TypeAlias = "Source | Archive | Examples"


def read_examples(
    source: ExampleSource, columns: Columns | None = None, reviewed: bool | None = None
) -> Examples:
    """Files that do not hold outcomes are tried as traces, for their delegations."""
    if isinstance(source, Examples):
        return source
    chosen = [
        (encodable(str(ours)), encodable(str(theirs)) if theirs else None)
        for ours, theirs in (columns or {}).items()
    ]
    skipped: list[str] = []
    if isinstance(source, Archive):
        examples = Examples([_events(source)], [], reviewed)
    else:
        found = places(_as_table(source))
        if all(place.is_folder() for place in found):
            chosen = []
        try:
            examples = Examples(list(_tables(found, skipped)), chosen, reviewed)
        except InputError as error:
            examples, skipped = _from_traces(found, reviewed, error), []
    more = f" ({len(skipped) - 1:,} more were skipped too)" * (len(skipped) > 1)
    for message in [
        *(f"Skipped {first}{more}." for first in skipped[:1]),
        *examples.intake()["warnings"],
    ]:
        warnings.warn(message, MarkovWarning, stacklevel=3)
    return examples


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
    if not View(archive).has_details:
        raise InputError(
            "delegations are in the text of calls. Load the archive with details=True."
        )
    return "the archive", events_of(archive).__arrow_c_stream__()


def _tables(found: list[Place], skipped: list[str]) -> Iterator[tuple[str, object]]:
    """Adds the rows that are left out to `skipped`."""
    for place in found:
        if place.stream is not None:
            yield place.name, place.stream
        elif place.is_folder():
            yield place.name, _events(_traces_in(place))[1]
        else:
            table, left_out = read_table(place.name, place.store)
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


def _from_traces(found: list[Place], reviewed: bool | None, as_tables: InputError) -> Examples:
    if not all(place.is_file() for place in found):
        raise as_tables
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", MarkovWarning)
            archive = load(found)
    except InputError:
        raise as_tables from None
    # Tables of outcomes among the traces must not be passed over.
    if (reading := View(archive).reading).unknown:
        raise as_tables
    reading.warn()
    return Examples([_events(archive)], [], reviewed)
