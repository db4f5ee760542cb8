"""`convert`."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from markov_fast import _core
from markov_fast._urls import require_local
from markov_fast.archive.archive import Archive
from markov_fast.archive.conversion import (
    EVENTS,
    NOTE_KEY,
    RUNS,
    TABLES,
    TURNS,
    VERSION_KEY,
    saved_taxonomy,
)
from markov_fast.archive.loading import LoadOptions, as_archive, load
from markov_fast.archive.replace import replacing
from markov_fast.archive.sources import Source
from markov_fast.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

# A row group is what one thread reads.
_GROUP_ROWS = 1 << 17


def convert(
    source_or_archive: Source | Archive,
    out: str | os.PathLike[str],
    **options: Unpack[LoadOptions],
) -> Path:
    """Writes `events.parquet`, `runs.parquet` and `turns.parquet` into `out`, and returns its path.

    All three replace those of an earlier conversion at one instant, or not at all. Loading the
    folder gives what loading the sources gave. `options` are those of `load`.
    """
    folder = checked_folder(out)
    if isinstance(source_or_archive, Archive):
        archive = as_archive(source_or_archive, **options)
    else:
        archive = load(source_or_archive, **options)
    if not archive._core.has_details:
        raise InputError("convert needs the text of the calls. Load with details=True.")
    events, runs = _storable(archive.events()), archive._stated_runs()
    tables = {EVENTS: events, RUNS: runs, TURNS: archive.turns()}
    note = _note(archive, tables[EVENTS], folder)
    made = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder, list(tables)) as stage:
            for name, table in tables.items():
                _write(table, stage / name, note)
    except BaseException as error:
        for path in made:
            with suppress(OSError):
                path.rmdir()
        if isinstance(error, OSError):
            cause = os.strerror(error.errno) if error.errno else error
            raise InputError(f"{folder}: cannot be written: {cause}. Nothing was lost.") from None
        raise
    return folder


def checked_folder(out: object) -> Path:
    """Refuses, before any long reading, a place where writing would fail or destroy."""
    require_local(out, "the output")
    if not isinstance(out, str | os.PathLike) or not os.fspath(out) or "\0" in os.fspath(out):
        raise InputError(f"out must be the path of a folder, not {out!r}.")
    folder = Path(os.path.expanduser(out))  # noqa: PTH111
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not os.path.isdir(nearest):  # noqa: PTH112 (Path raises where it may not look)
        raise InputError(f"{nearest}: not a folder. Give a folder for {EVENTS} and {RUNS}.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest}: you may not write there. Choose another folder.")
    for path in (folder / name for name in TABLES):
        if os.path.exists(path) and _core.conversion_note(path) is None:  # noqa: PTH110
            raise InputError(
                f"{path} is not a table that this version of convert wrote, so it is left alone. "
                "Move it away, or choose another folder."
            )
    return folder


def _note(archive: Archive, events: pa.Table, folder: Path) -> str:
    reading, taxonomy = archive._reading, archive.taxonomy
    # Rows that came with a state and no call would lose that state if classified again.
    is_mixed = reading.has_ready_states and reading.classified
    if is_mixed and (not reading.taxonomy_is_chosen or events["tool_name"].null_count):
        taxonomy = None
    is_used = reading.classified or reading.taxonomy_is_chosen
    saved = saved_taxonomy(taxonomy) if taxonomy and is_used else None
    sources = []
    # On Windows, no relative path leads to another drive.
    with suppress(ValueError):
        sources = [os.path.relpath(path, folder.resolve()) for path in reading.paths]
    return json.dumps(
        {
            "id": os.urandom(8).hex(),
            "sources": [os.fsencode(path).decode(errors="replace") for path in sources],
            "taxonomy": saved,
            "by": None if reading.by == "variant" else reading.by,
            **({"notes": reading.notes} if reading.notes else {}),
        }
    )


def _storable(events: pa.Table) -> pa.Table:
    """A user's column of a type that Parquet lacks, such as a union, becomes text."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    for position, field in enumerate(events.schema):
        try:
            pq.ParquetWriter(pa.BufferOutputStream(), pa.schema([field])).close()
        except pa.ArrowNotImplementedError:
            values = events.column(position).to_pylist()
            text = pa.array([None if it is None else str(it) for it in values], pa.large_string())
            events = events.set_column(position, field.name, text)
    return events


def _write(table: pa.Table, path: Path, note: str) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = table.replace_schema_metadata({VERSION_KEY: str(_core.FORMAT_VERSION)})
    try:
        with (
            path.open("wb") as file,
            pq.ParquetWriter(
                file, table.schema, compression="zstd", write_page_checksum=True
            ) as to,
        ):
            to.write_table(table, row_group_size=_GROUP_ROWS)
            # Outside the schema, the note does not follow the rows into a file that a user edited.
            to.add_key_value_metadata({NOTE_KEY: note})
    except pa.ArrowNotImplementedError as error:
        raise InputError(f"{path.name}: a column has no Parquet form: {error}") from None
