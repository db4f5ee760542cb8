"""Puts a table's rows in order on disk."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_SORTED_ROWS = 1 << 17
_SORTED_BYTES = 32 << 20
# With more, the pieces of each would be too small. A stretch that is too long is sorted likewise.
_MOST_STRETCHES = 64


class RowSorter:
    """Sets rows aside by the stretch of the result that they belong to.

    The last column of each table says which of `rows` each row is to be. `stack` removes the file.
    """

    def __init__(self, path: Path, rows: range, sample: pa.Table, stack: ExitStack) -> None:
        stack.callback(path.unlink, missing_ok=True)
        self._path, self._rows = path, rows
        self._file = stack.enter_context(path.open("w+b"))
        fitting = _SORTED_BYTES * sample.num_rows // max(1, sample.nbytes)
        self._sorted_rows = max(1, min(_SORTED_ROWS, fitting))
        self._stretch_rows = max(self._sorted_rows, -(-len(rows) // _MOST_STRETCHES))
        # For each stretch, where each of its pieces starts in the file.
        self._places: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))

    def add(self, table: pa.Table) -> None:
        table = _in_order(table)
        of_row = (_numbers(table) - self._rows.start) // self._stretch_rows
        stretches, starts = np.unique(of_row, return_index=True)
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        for stretch, start, end in zip(stretches, starts, [*starts[1:], len(table)], strict=True):
            self._places[int(stretch)].append(self._file.tell())
            with pa.ipc.new_stream(self._file, table.schema, options=options) as to:
                to.write_table(table.slice(start, end - start))

    def sorted(self) -> Iterator[pa.Table]:
        """Without the last column."""
        for stretch in sorted(self._places):
            tables = self._read(stretch)
            if self._stretch_rows == self._sorted_rows:
                table = _in_order(pa.concat_tables(tables))
                yield table.remove_column(table.num_columns - 1)
                continue
            rows = self._rows[stretch * self._stretch_rows :][: self._stretch_rows]
            with ExitStack() as stack:
                first = next(tables)
                finer = RowSorter(self._path.with_name(f"{self._path.name}_"), rows, first, stack)
                finer.add(first)
                del first
                for table in tables:
                    finer.add(table)
                yield from finer.sorted()

    def _read(self, stretch: int) -> Iterator[pa.Table]:
        held, rows = [], 0
        for place in self._places[stretch]:
            self._file.seek(place)
            held.append(pa.ipc.open_stream(self._file).read_all())
            rows += held[-1].num_rows
            if rows >= self._sorted_rows:
                yield pa.concat_tables(held)
                held, rows = [], 0
        if held:
            yield pa.concat_tables(held)


def _numbers(table: pa.Table) -> NDArray[np.uint32]:
    numbers: NDArray[np.uint32] = table.columns[-1].to_numpy()
    return numbers


def _in_order(table: pa.Table) -> pa.Table:
    return table.take(np.argsort(_numbers(table), kind="stable"))
