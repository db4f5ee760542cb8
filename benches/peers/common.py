"""Reading and tallying that several peers share."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from benches.spec import CELLS, FAILURE, SHAPE, SIZE, START, SUCCESS, runs_path

Array = NDArray[Any]
THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_map(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(function, items))


def read_table(path: Path, columns: Sequence[str]) -> Any:
    if path.suffix == ".parquet":
        return pq.read_table(path, columns=list(columns), memory_map=True)
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all().select(columns)


def map_batches(path: Path, columns: Sequence[str], function: Callable[[Any], Any]) -> list[Any]:
    """Apply `function` to each batch on a thread pool. Parquet ids stay dictionary-encoded."""
    if path.suffix != ".parquet":
        return thread_map(function, read_table(path, columns).to_batches())
    metadata = pq.read_metadata(path)

    def decode(group: int) -> list[Any]:
        file = pq.ParquetFile(path, metadata=metadata, read_dictionary=["run_id"], memory_map=True)
        table = file.read_row_group(group, list(columns), use_threads=False)
        return [function(batch) for batch in table.to_batches()]

    return [part for parts in thread_map(decode, range(metadata.num_row_groups)) for part in parts]


def codes(column: Any, labels: Sequence[str]) -> Array:
    """Positions in `labels` of an Arrow dictionary array's values."""
    mapping = [labels.index(value) for value in column.dictionary.to_pylist()]
    indices: Array = column.indices.to_numpy()
    if mapping == list(range(len(mapping))):
        return indices
    return np.array(mapping, np.int8)[indices]


def outcomes(path: Path, run_ids: Any) -> Array:
    """SUCCESS or FAILURE for each id, by hash lookup in the runs table."""
    runs = read_table(runs_path(path), ["run_id", "passed"])
    passed = pc.is_in(run_ids, runs["run_id"].filter(runs["passed"]))
    return np.where(passed.to_numpy(zero_copy_only=False), SUCCESS, FAILURE)


def tally(variant: Array, source: Array | int, target: Array) -> Array:
    key = (variant.astype(np.int16) * SIZE + source) * SIZE + target
    return np.bincount(key, minlength=CELLS).reshape(SHAPE)


def from_rows(rows: Iterable[Sequence[int]]) -> Array:
    counts = np.zeros(SHAPE, np.int64)
    for variant, source, target, n in rows:
        counts[variant, source, target] += n
    return counts


def with_starts(counts: Array) -> Array:
    """Fill the START row: departures from a state minus arrivals from other states."""
    counts[:, START, :START] = counts[:, :START].sum(2) - counts[:, :START, :START].sum(1)
    return counts
