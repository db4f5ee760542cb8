"""Small archives, and a plain implementation of the metrics to check the core against."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
from hypothesis import strategies as st

ENDS = ("SUCCESS", "FAILURE", "LIMIT", "UNKNOWN")
STATES = ("READ", "SEARCH", "EDIT", "BUILD", "TEST")
VERDICTS = {
    "SUCCESS": (True, "submitted"),
    "FAILURE": (False, "submitted"),
    "LIMIT": (False, "submitted (exit_cost)"),
    "UNKNOWN": (None, None),
}


@dataclass
class Run:
    states: list
    end: str = "SUCCESS"
    variant: str = "a"
    task: str | None = None


runs_strategy = st.lists(
    st.builds(
        Run,
        st.lists(st.sampled_from(STATES), max_size=12),
        st.sampled_from(ENDS),
        st.sampled_from("ab"),
    ),
    min_size=1,
    max_size=25,
).filter(lambda runs: any(run.states for run in runs))


def tables(runs, gap=1):
    steps = [
        (f"run-{number}", gap * step, state)
        for number, run in enumerate(runs)
        for step, state in enumerate(run.states)
    ]
    ids, seq, states = zip(*steps, strict=True)
    facts = {
        "run_id": [f"run-{number}" for number in range(len(runs))],
        "variant": [run.variant for run in runs],
        "task_id": pa.array([run.task for run in runs], pa.string()),
        "passed": pa.array([VERDICTS[run.end][0] for run in runs], pa.bool_()),
        "exit_status": pa.array([VERDICTS[run.end][1] for run in runs], pa.string()),
    }
    return pa.table({"run_id": ids, "seq": seq, "state": states}), pa.table(facts)


def counts(runs):
    found = defaultdict(lambda: defaultdict(Counter))
    for run in runs:
        for source, target in pairwise(["START", *run.states, run.end]):
            found[run.variant][source][target] += 1
    return {v: {source: dict(row) for source, row in table.items()} for v, table in found.items()}


def solve(table):
    """Expected steps, the chance of each end, and visits, by a dense inverse."""
    states = [state for state in table if state != "START"]
    rows = [*states, "START"]
    cells = np.array([[table[row].get(to, 0) for to in (*states, *ENDS)] for row in rows], float)
    chances, n = cells / cells.sum(axis=1, keepdims=True), len(states)
    visits = chances[n, :n] @ np.linalg.inv(np.eye(n) - chances[:n, :n])
    ends = visits @ chances[:n, n:] + chances[n, n:]
    return visits.sum(), dict(zip(ENDS, ends, strict=True)), dict(zip(states, visits, strict=True))
