"""`convert`."""

from __future__ import annotations

import json
import os
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from markov_fast import _core
from markov_fast._urls import require_local
from markov_fast.archive.archive import Archive
from markov_fast.archive.conversion import (
    EVENTS,
    RUNS,
    TABLES,
    TURNS,
    saved_taxonomy,
)
from markov_fast.archive.loading import LoadOptions, as_archive, load_by
from markov_fast.archive.replace import replacing
from markov_fast.archive.request import Request
from markov_fast.archive.sources import Source
from markov_fast.archive.table_writer import TableWriter
from markov_fast.errors import InputError, MarkovError
from markov_fast.taxonomy import resolve

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray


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
    write_conversion(folder, source_or_archive, **options)
    return folder


def write_conversion(
    folder: Path, source: Source | Archive, **options: Unpack[LoadOptions]
) -> Archive:
    """Returns what was written. Of large tables, it lacks the text of the calls."""
    made = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        with ExitStack() as stack:
            draft = _Draft(folder, stack)
            if isinstance(source, Archive):
                archive = as_archive(source, **options)
            else:
                archive = load_by(draft.read, source, options)
            draft.finish(archive)
    except BaseException as error:
        for path in made:
            with suppress(OSError):
                path.rmdir()
        if isinstance(error, OSError) and not isinstance(error, MarkovError) and draft.is_begun:
            cause = os.strerror(error.errno) if error.errno else error
            raise InputError(f"{folder}: cannot be written: {cause}. Nothing was lost.") from None
        raise
    return archive


class _Draft:
    """The new tables. The folder is touched only once there are rows to write."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self._folder, self._stack = folder, stack
        self.is_begun = False
        self._rows = 0
        self._lacks_calls = False
        self._first_times: _core.Table | None = None

    @cached_property
    def _writers(self) -> dict[str, TableWriter]:
        self.is_begun = True
        self._folder.mkdir(parents=True, exist_ok=True)
        stage = self._stack.enter_context(replacing(self._folder, TABLES))
        return {name: TableWriter(stage / name, self._stack) for name in TABLES}

    def read(self, request: Request) -> tuple[_core.Archive, _core._Account]:
        # A call's program and path are the same under any taxonomy.
        classifier = resolve("coding")._classifier
        core, account, self._first_times = _core.load_in_windows(request, classifier, self._add)
        return core, account

    def _add(self, table: _core.Table, rows: NDArray[np.uint32] | None = None) -> None:
        import pyarrow as pa

        events = _storable(pa.table(table))
        self._rows += events.num_rows
        if "tool_name" in events.column_names:
            self._lacks_calls |= events["tool_name"].null_count > 0
        self._writers[EVENTS].add(events, rows)

    def finish(self, archive: Archive) -> None:
        if not archive._core.has_details:
            raise InputError("convert needs the text of the calls. Load with details=True.")
        if not self.is_begun:
            self._add(archive._events())
        elif self._first_times is None or self._rows != archive._core.size[1]:
            raise InputError("The tables changed while they were being read. Nothing was written.")
        note = _note(archive, self._lacks_calls, self._folder)
        self._writers[EVENTS].finish(note)
        for name, table in ((RUNS, self._runs(archive)), (TURNS, archive.turns())):
            self._writers[name].add(table)
            self._writers[name].finish(note)

    def _runs(self, archive: Archive) -> pa.Table:
        """Events that passed in windows are no longer there to tell when their runs started."""
        import pyarrow as pa

        runs = archive._stated_runs()
        if self._first_times is None:
            return runs
        stated, found = runs["started_at"], pa.table(self._first_times)["started_at"]
        if stated.type != found.type:
            return runs
        import pyarrow.compute as pc

        position = runs.schema.get_field_index("started_at")
        return runs.set_column(position, runs.field(position), pc.coalesce(stated, found))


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


def _note(archive: Archive, lacks_calls: bool, folder: Path) -> str:
    reading, taxonomy = archive._reading, archive.taxonomy
    # Rows that came with a state and no call would lose that state if classified again.
    is_mixed = reading.has_ready_states and reading.classified
    if is_mixed and (not reading.taxonomy_is_chosen or lacks_calls):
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
