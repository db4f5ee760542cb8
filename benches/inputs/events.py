"""Events tables: ready states or raw calls, in any order."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from benches.inputs.calls import tool_calls
from benches.inputs.runs import Runs, sample_runs
from benches.spec import BATCH_ROWS, SIZE, STATES, VARIANTS, runs_path, truth_path


def dictionary(codes: NDArray[np.integer], values: tuple[str, ...]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(pa.array(codes), pa.array(values))


def _event_table(runs: Runs, rng: np.random.Generator, raw: bool) -> pa.Table:
    run = np.repeat(np.arange(runs.length.size), runs.length)
    first = np.cumsum(runs.length) - runs.length
    columns = {
        "variant": dictionary(runs.variant[run], VARIANTS),
        "task_id": dictionary(runs.task[run], tuple(f"task-{i:04d}" for i in range(500))),
        "run_id": runs.ids.take(run),
        "seq": pa.array((np.arange(run.size) - first[run]).astype(np.int32)),
    }
    if raw:
        calls = tool_calls(rng, runs.state).to_arrow()
        columns |= {name: calls[name].cast(pa.string()) for name in calls.column_names}
    else:
        columns["state"] = dictionary(runs.state, STATES)
    return pa.table(columns)


def _reorder(table: pa.Table, order: str, rng: np.random.Generator) -> Iterator[pa.Table]:
    """Yield `table` in slices, either fully permuted or as a log of concurrent runs."""
    if order == "shuffled":
        index = rng.permutation(table.num_rows)
    else:
        seq = table["seq"].to_numpy()
        run = np.cumsum(seq == 0) - 1
        # One run starts per tick and takes 250 ticks per event: about 10,000 are live.
        index = np.argsort(run + 250 * (seq + 0.9 * rng.random(seq.size)))
    table = table.combine_chunks()
    for offset in range(0, index.size, BATCH_ROWS):
        yield table.take(index[offset : offset + BATCH_ROWS])


def write_events(
    path: Path, events: int, seed: int = 1, raw: bool = False, order: str = "contiguous"
) -> None:
    """Write events to `path` (.arrow or .parquet), with a runs table and the true counts."""
    rng = np.random.default_rng(seed)
    truth = np.zeros((len(VARIANTS), SIZE, SIZE), np.int64)
    run_tables = []

    def blocks() -> Iterator[pa.Table]:
        block = 8 * BATCH_ROWS
        for offset in range(0, events, block):
            runs = sample_runs(rng, min(block, events - offset))
            truth[...] += runs.counts()
            variant = dictionary(runs.variant, VARIANTS)
            run_tables.append(
                pa.table({"run_id": runs.ids, "variant": variant, "passed": runs.passed})
            )
            yield _event_table(runs, rng, raw)

    tables = blocks() if order == "contiguous" else _reorder(pa.concat_tables(blocks()), order, rng)
    table: pa.Table | None = next(tables)
    assert table is not None
    with (
        pq.ParquetWriter(path, table.schema, compression="zstd")
        if path.suffix == ".parquet"
        else pa.ipc.new_file(path, table.schema)
    ) as writer:
        while table is not None:
            writer.write_table(table.combine_chunks(), BATCH_ROWS)
            table = next(tables, None)
    all_runs = pa.concat_tables(run_tables).combine_chunks()
    with pa.ipc.new_file(runs_path(path), all_runs.schema) as writer:
        writer.write_table(all_runs)
    np.save(truth_path(path), truth)
