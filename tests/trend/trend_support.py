"""Simulated histories, in which behaviour changes on days that the tests choose."""

from datetime import UTC, datetime, timedelta
from random import Random

import pyarrow as pa

import markov_fast as mf

FIRST = datetime(2026, 3, 2, tzinfo=UTC)
USUAL = ["cat a.py", "grep -rn x .", "pytest -q", "git status", "ls"]


def history(extra=lambda *_: [], facts=lambda *_: {}, days=20, a_day=8, seed=0, **options):
    """`extra(day, random)` gives a run's further commands, each alone or with its error, and
    `facts(day, random)` its columns. Day 0 is Monday 2 March 2026."""
    random, events, runs = Random(seed), [], []
    for day in range(days):
        for number in range(a_day):
            run, time = f"r{day}-{number}", FIRST + timedelta(days=day, seconds=30 * number)
            runs.append({"run_id": run, "started_at": time} | facts(day, random))
            for call in [*random.choices(USUAL, k=random.randint(8, 30)), *extra(day, random)]:
                command, error = (call, None) if isinstance(call, str) else call
                row = {"run_id": run, "tool_name": "Bash", "tool_input": command}
                events.append(row | {"is_error": error is not None, "error_signature": error})
    return mf.load(pa.Table.from_pylist(events), runs=pa.Table.from_pylist(runs), **options)


def found(trend):
    return [(change.subject, change.date) for change in trend.changes]
