"""Real SWE-bench runs, tiled to benchmark size. Their commands are longer than simulated ones."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from benches.inputs.events import dictionary
from benches.inputs.runs import Runs
from benches.spec import (
    BATCH_ROWS,
    FALLBACK,
    REAL_RUNS,
    RULES,
    SHAPE,
    STATES,
    VARIANTS,
    runs_path,
    truth_path,
)


def by_rules(tool: str, text: str) -> int:
    matches = (
        state
        for name, pattern, state in RULES
        if name == tool and (pattern is None or re.search(pattern, text))
    )
    return STATES.index(next(matches, FALLBACK))


def write_tiled(path: Path, events: int) -> None:
    """Write whole copies of the judged runs, in the layout of the simulated raw calls.

    Each copy has new run ids and ends each input with a comment of its own, so that two thirds of
    the inputs are distinct, as in the source. `bash` becomes `Bash`, the name that the rules know.
    """
    verdicts = pl.read_parquet(REAL_RUNS / "runs.parquet").select("run_id", "passed").drop_nulls()
    calls = (
        pl.read_parquet(REAL_RUNS / "events.parquet")
        .join(verdicts, on="run_id")
        .sort("run_id", "seq")
        .with_columns(pl.col("tool_name").replace("bash", "Bash"), pl.col("tool_input") + "\n# ")
    )
    runs = calls.group_by("run_id", maintain_order=True).agg(pl.len(), pl.first("passed"))
    length, passed = runs["len"].to_numpy().astype(np.int64), runs["passed"].to_numpy()
    # No rule looks at the digits that follow, so every copy has these states.
    state = np.array([by_rules(*call) for call in calls["tool_name", "tool_input"].rows()], np.int8)
    run = np.repeat(np.arange(length.size), length)

    truth, event_tables, run_tables = np.zeros(SHAPE, np.int64), [], []
    for copy in range(max(1, round(events / calls.height))):
        ids = (runs["run_id"] + f"/{copy}").to_arrow().cast(pa.string())
        variant = np.full(length.size, copy % len(VARIANTS), np.int8)
        truth += Runs(ids, variant, np.zeros(length.size, np.int32), passed, length, state).counts()
        keys = pa.table({"run_id": ids, "variant": dictionary(variant, VARIANTS)})
        run_tables.append(keys.append_column("passed", pa.array(passed)))
        event_tables.append(
            keys.take(run)
            .append_column("seq", calls["seq"].to_arrow())
            .append_column("tool_name", calls["tool_name"].to_arrow().cast(pa.string()))
            .append_column(
                "tool_input", (calls["tool_input"] + str(copy)).to_arrow().cast(pa.string())
            )
        )
    for target, tables in ((path, event_tables), (runs_path(path), run_tables)):
        table = pa.concat_tables(tables).combine_chunks()
        with pa.ipc.new_file(target, table.schema) as writer:
            writer.write_table(table, BATCH_ROWS)
    np.save(truth_path(path), truth)
