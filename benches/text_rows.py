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

    from benches.inputs.events import write_events

    write_events(path, events)
    pl.read_ipc(path.read_bytes()).write_csv(path)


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
READING = {"pyarrow.csv": call("text_rows:only_read")}
CONVERT = Trial(f"{OURS}-convert", STATES, call("text_rows:convert"), check_converted)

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
    Limit(
        "heap-convert",
        "Heap of `convert`, 20M states as CSV",
        (CONVERT,),
        lambda converted: (converted.heap_mb, 500),
        " MB",
    )
]
