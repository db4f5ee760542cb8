"""The rows on 1 GB of a data set: all its transitions, against extracting only its tool names."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from benches.limits import Limit
from benches.trials import OURS, Input, Trial, call
from benches.workloads import Workload, workload

ENDS = ("SUCCESS", "FAILURE")


def count(path: Path) -> dict[str, int]:
    """Each call is reached by one transition."""
    import markov_fast as mf

    names: Counter[str] = Counter()
    for rows in mf.count(path, taxonomy="tools").to_dict().values():
        for row in rows.values():
            names.update({state: n for state, n in row.items() if n and state not in ENDS})
    return names


def load(path: Path) -> dict[str, int]:
    import markov_fast as mf

    names = mf.load(path).events()["tool_name"].value_counts().to_pylist()
    return {name["values"]: name["counts"] for name in names}


def check(path: Path, answer: Any) -> None:
    from benches.inputs.datasets import names_path

    assert answer == json.loads(names_path(path).read_text())


def row(name: str, title: str, file: str, in_text: bool, peers: tuple[str, ...]) -> Workload:
    given = Input(file, call("inputs.datasets:write_rows", in_text=in_text), 1000)
    ours = Trial(OURS, given, call("dataset_rows:count"), check)
    others = {peer: call(f"peers.datasets:{peer}_names", in_text=in_text) for peer in peers}
    return workload(f"rows-{name}", f"Count 1 GB of a data set, {title}", 2, ours, others)


BOTH = ("polars", "duckdb")
WORKLOADS = [
    row("parquet", "Parquet, calls as XML", "rows-xml.parquet", True, BOTH),
    row("jsonl", "JSON Lines, calls as XML", "rows-xml.jsonl", True, BOTH),
    # DuckDB reads no Arrow files without an extension.
    row("arrow", "Arrow, calls as XML", "rows-xml.arrow", True, BOTH[:1]),
    row("listed", "Parquet, calls as `tool_calls`", "rows-listed.parquet", False, BOTH),
]
COUNT = WORKLOADS[0].ours
LOAD = replace(COUNT, name=f"{OURS}-load", call=call("dataset_rows:load"))
LIMITS = [
    Limit(f"heap-rows-{name}", f"Heap of `{name}`, 1 GB of a data set", (trial,), judge, " MB")
    for name, trial, judge in (
        ("count", COUNT, lambda counted: (counted.heap_mb, 150)),
        ("load", LOAD, lambda loaded: (loaded.heap_mb, None)),
    )
]
