"""`convert`."""

from __future__ import annotations

import json
import os
from contextlib import ExitStack, suppress
from dataclasses import replace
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

_UNAUDITED = (
    "So many runs were converted a few at a time, without the audit of the experiment. "
    "`markov-fast analyze` on the converted folder makes it."
)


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
    _write(folder, source_or_archive, options, is_described=False)
    return folder


class Outline(Archive):
    """Stands for more runs than `convert` holds at once. It has none of them, but their totals."""

    def __init__(self, empty: Archive, totals: _core._Totals) -> None:
        reading = replace(empty._reading, warnings=(*empty._reading.warnings, _UNAUDITED))
        super().__init__(empty._core, empty._taxonomy, reading, empty._threads, empty._prices)
        self.totals = totals
        replace(reading, warnings=(_UNAUDITED,), skipped=()).warn()


def write_conversion(
    folder: Path, source: Source | Archive, **options: Unpack[LoadOptions]
) -> Archive:
    """Returns what was written. Of large tables, it lacks the text of the calls.

    Of the largest, it is an `Outline`.
    """
    return _write(folder, source, options, is_described=True)


def _write(
    folder: Path, source: Source | Archive, options: LoadOptions, *, is_described: bool
) -> Archive:
    made = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        with ExitStack() as stack:
            draft = _Draft(folder, stack, is_described)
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
    if is_described and draft.totals and not archive._core.size[0]:
        return Outline(archive, draft.totals)
    return archive


class _Draft:
    """The new tables. The folder is touched only once there are rows to write."""

    def __init__(self, folder: Path, stack: ExitStack, is_described: bool) -> None:
        self._folder, self._stack, self._is_described = folder, stack, is_described
        self.is_begun = False
        self._lacks_calls = False
        self.totals: _core._Totals | None = None
        """Of the windows, if the tables came in those."""

    @cached_property
    def _writers(self) -> dict[str, TableWriter]:
        self.is_begun = True
        self._folder.mkdir(parents=True, exist_ok=True)
        stage = self._stack.enter_context(replacing(self._folder, TABLES))
        return {name: TableWriter(stage / name, self._stack) for name in TABLES}

    def read(self, request: Request) -> tuple[_core.Archive, _core._Account]:
        # A call's program and path are the same under any taxonomy.
        classifier = resolve("coding")._classifier
        read = _core.load_in_windows(request, classifier, self, self._is_described)
        core, account, self.totals = read
        return core, account

    def clear(self) -> None:
        self._lacks_calls = False
        for writer in self._writers.values() if self.is_begun else ():
            writer.clear()

    def expect(self, events: int, runs: int) -> None:
        self._writers[EVENTS].expected_rows, self._writers[RUNS].expected_rows = events, runs

    def add_events(self, table: _core.Table, rows: NDArray[np.uint32] | None = None) -> None:
        import pyarrow as pa

        events = _storable(pa.table(table))
        if "tool_name" in events.column_names:
            self._lacks_calls |= events["tool_name"].null_count > 0
        self._writers[EVENTS].add(events, rows)

    def add_runs(self, table: _core.Table, rows: NDArray[np.uint32] | None = None) -> None:
        import pyarrow as pa

        self._writers[RUNS].add(pa.table(table), rows)

    def finish(self, archive: Archive) -> None:
        if not archive._core.has_details:
            raise InputError("convert needs the text of the calls. Load with details=True.")
        if self.totals is None:
            self.add_events(archive._events())
            self.add_runs(archive._core.runs_table())
        elif any(
            self._writers[it].rows != self._writers[it].expected_rows for it in (EVENTS, RUNS)
        ):
            raise InputError("The tables changed while they were being read. Nothing was written.")
        self._writers[TURNS].add(archive.turns())
        note = _note(archive, self._lacks_calls, self._folder)
        for writer in self._writers.values():
            writer.finish(note)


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
