"""Writes a Parquet table that arrives a window at a time, in any order of its rows."""

from __future__ import annotations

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

    from markov_fast.archive.row_sorter import RowSorter

# A row group is what one thread reads.
_GROUP_ROWS = 1 << 17
# Smaller tables wait for more rows.
_ENOUGH_ROWS, _ENOUGH_BYTES = _GROUP_ROWS // 2, 8 << 20


class TableWriter:
    """One of a conversion's files. `stack` closes it if `finish` is never reached."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path, self._stack = path, stack.enter_context(ExitStack())
        self._to: pq.ParquetWriter | None = None
        self._sorter: RowSorter | None = None
        self._held: list[pa.Table] = []
        self._is_unsorted = False
        self.rows = 0
        self.expected_rows = 0
        """Needed only for rows that come in another order."""

    def add(self, table: pa.Table, rows: NDArray[np.uint32] | None = None) -> None:
        """`rows` say where each belongs in the file, unless all come in its order."""
        import pyarrow as pa

        self.rows, self._is_unsorted = self.rows + table.num_rows, rows is not None
        self._held.append(table if rows is None else table.append_column("", pa.array(rows)))
        held_rows = sum(it.num_rows for it in self._held)
        if held_rows >= _ENOUGH_ROWS or sum(it.nbytes for it in self._held) >= _ENOUGH_BYTES:
            self._pass_on()

    def finish(self, note: str) -> None:
        if self._held:
            self._pass_on()
        for table in self._sorter.sorted() if self._sorter else ():
            self._write(table)
        assert self._to is not None
        # Outside the schema, the note does not follow the rows into a file that a user edited.
        self._to.add_key_value_metadata({NOTE_KEY: note})
        self._stack.close()

    def clear(self) -> None:
        self._stack.close()
        self._to, self._sorter, self._held, self.rows = None, None, [], 0

    def _pass_on(self) -> None:
        import pyarrow as pa

        table, self._held = pa.concat_tables(self._held), []
        if not self._is_unsorted:
            self._write(table)
            return
        if self._sorter is None:
            from markov_fast.archive.row_sorter import RowSorter

            path = self._path.with_suffix(".unsorted")
            self._sorter = RowSorter(path, range(self.expected_rows), table, self._stack)
        self._sorter.add(table)

    def _write(self, table: pa.Table) -> None:
        import pyarrow.parquet as pq

        table = table.replace_schema_metadata({VERSION_KEY: str(_core.FORMAT_VERSION)})
        with _as_parquet(self._path):
            if self._to is None:
                file = self._stack.enter_context(self._path.open("wb"))
                to = pq.ParquetWriter(
                    file, table.schema, compression="zstd", write_page_checksum=True
                )
                self._to = self._stack.enter_context(to)
            self._to.write_table(table, row_group_size=_GROUP_ROWS)


@contextmanager
def _as_parquet(path: Path) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except pa.ArrowNotImplementedError as error:
        raise InputError(f"{path.name}: a column has no Parquet form: {error}") from None
