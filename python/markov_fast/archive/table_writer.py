"""Writes a Parquet table that arrives a window at a time, in any order of its rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from markov_fast import _core
from markov_fast.archive.conversion import NOTE_KEY, VERSION_KEY
from markov_fast.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq
    from numpy.typing import NDArray

# A row group is what one thread reads.
_GROUP_ROWS = 1 << 17
_SORTED_BYTES = 32 << 20


class TableWriter:
    """One of a conversion's files. `stack` closes it if `finish` is never reached."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path, self._stack = path, stack.enter_context(ExitStack())
        self._to: pq.ParquetWriter | None = None
        self._sorter: _Sorter | None = None

    def add(self, table: pa.Table, rows: NDArray[np.uint32] | None = None) -> None:
        """`rows` say where each belongs in the file, unless they come in its order."""
        import pyarrow.parquet as pq

        if rows is not None:
            if self._sorter is None:
                self._sorter = _Sorter(self._path.with_suffix(".unsorted"), table, self._stack)
            self._sorter.add(table, rows)
            return
        table = table.replace_schema_metadata({VERSION_KEY: str(_core.FORMAT_VERSION)})
        with _as_parquet(self._path):
            if self._to is None:
                file = self._stack.enter_context(self._path.open("wb"))
                to = pq.ParquetWriter(
                    file, table.schema, compression="zstd", write_page_checksum=True
                )
                self._to = self._stack.enter_context(to)
            self._to.write_table(table, row_group_size=_GROUP_ROWS)

    def finish(self, note: str) -> None:
        for table in self._sorter.sorted() if self._sorter else ():
            self.add(table)
        assert self._to is not None
        # Outside the schema, the note does not follow the rows into a file that a user edited.
        self._to.add_key_value_metadata({NOTE_KEY: note})
        self._stack.close()


class _Sorter:
    """Sets rows aside on disk, by the stretch of the result that they belong to."""

    def __init__(self, path: Path, sample: pa.Table, stack: ExitStack) -> None:
        stack.callback(path.unlink, missing_ok=True)
        self._file = stack.enter_context(path.open("w+b"))
        fitting = _SORTED_BYTES * sample.num_rows // max(1, sample.nbytes)
        self._stretch_rows = max(1, min(_GROUP_ROWS, fitting))
        self._places: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)

    def add(self, table: pa.Table, rows: NDArray[np.uint32]) -> None:
        import numpy as np
        import pyarrow as pa

        order = np.argsort(rows, kind="stable")
        table = table.append_column("", pa.array(rows)).take(order)
        stretches, starts = np.unique(rows[order] // self._stretch_rows, return_index=True)
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        for stretch, start, end in zip(stretches, starts, [*starts[1:], rows.size], strict=True):
            first = self._file.tell()
            with pa.ipc.new_stream(self._file, table.schema, options=options) as to:
                to.write_table(table.slice(start, end - start))
            self._places[int(stretch)].append((first, self._file.tell() - first))

    def sorted(self) -> Iterator[pa.Table]:
        import numpy as np
        import pyarrow as pa

        def read(first: int, size: int) -> pa.Table:
            self._file.seek(first)
            return pa.ipc.open_stream(self._file.read(size)).read_all()

        for stretch in sorted(self._places):
            table = pa.concat_tables(read(*place) for place in self._places[stretch])
            last = table.num_columns - 1
            yield table.remove_column(last).take(np.argsort(table.column(last).to_numpy()))


@contextmanager
def _as_parquet(path: Path) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except pa.ArrowNotImplementedError as error:
        raise InputError(f"{path.name}: a column has no Parquet form: {error}") from None
