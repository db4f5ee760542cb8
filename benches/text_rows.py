"""The rows on a large CSV: counting it, and converting it."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benches.limits import Limit
from benches.spec import START, runs_path, truth_path
from benches.trials import OURS, Input, Trial, call
from benches.workloads import counting, workload


def write_states(path: Path, events: int) -> None:
    """W1, as Polars writes CSV."""
    import polars as pl
    import pyarrow as pa

    from benches.inputs.events import write_events

    write_events(path, events)
    with pa.OSFile(str(path.rename(path.with_suffix(".arrow")))) as file, path.open("wb") as out:
        batches = pa.ipc.open_file(file)
        for number in range(batches.num_record_batches):
            pl.DataFrame(batches.get_batch(number)).write_csv(out, include_header=number == 0)
    path.with_suffix(".arrow").unlink()


def only_read(path: Path) -> int:
    from pyarrow import csv

    return csv.read_csv(path).num_rows


def convert(path: Path) -> tuple[int, int]:
    """The events and the runs that were written."""
    import pyarrow.parquet as pq

    import markov_fast as mf

    with tempfile.TemporaryDirectory(dir=path.parent) as out:
        folder = mf.convert(path, out, runs=runs_path(path))
        events, runs = (pq.read_metadata(folder / f"{name}.parquet") for name in ("events", "runs"))
    return events.num_rows, runs.num_rows


def check_rows(path: Path, answer: Any) -> None:
    assert answer == np.load(truth_path(path))[:, :START].sum()


def check_converted(path: Path, answer: Any) -> None:
    check_rows(path, answer[0])
    assert answer[1] == np.load(truth_path(path))[:, START].sum()


STATES = Input("w1.csv", call("text_rows:write_states"), 20_000_000, least=2000)
MORE_STATES = Input("w1-100m.csv", STATES.writer, 100_000_000, least=2000)
READING = {"pyarrow.csv": call("text_rows:only_read")}


def heap_of_converting(name: str, given: Input) -> Limit:
    trial = Trial(f"{OURS}-convert", given, call("text_rows:convert"), check_converted)
    title = f"Heap of `convert`, {given.size // 10**6}M states as CSV"
    return Limit(name, title, (trial,), lambda converted: (converted.heap_mb, 500), " MB")


WORKLOADS = [
    workload(
        "W1-csv",
        "Count 20M states, CSV, against only reading it",
        0.8,
        counting(STATES),
        READING,
        check_rows,
    )
]
LIMITS = [
    heap_of_converting("heap-convert", STATES),
    heap_of_converting("heap-convert-100M", MORE_STATES),
]
