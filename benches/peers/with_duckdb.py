"""Counting with DuckDB."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import duckdb

from benches.peers.common import Array, from_rows, read_table, with_starts
from benches.spec import FAILURE, FALLBACK, RULES, STATES, VARIANTS, runs_path


def duckdb_connect() -> Any:
    return duckdb.connect(config={"memory_limit": "5GB", "autoinstall_known_extensions": False})


def duckdb_rules() -> str:
    """A CASE on the tool with a nested CASE on its patterns, so regexes short-circuit."""
    branches = []
    for name in dict.fromkeys(rule[0] for rule in RULES):
        tests = []
        for _, pattern, label in (rule for rule in RULES if rule[0] == name):
            test = "true" if pattern is None else f"regexp_matches(tool_input, '{pattern}')"
            tests.append(f"WHEN {test} THEN {STATES.index(label)}")
        default = STATES.index(FALLBACK)
        branches.append(f"WHEN '{name}' THEN CASE {' '.join(tests)} ELSE {default} END")
    return f"(CASE tool_name {' '.join(branches)} ELSE {STATES.index(FALLBACK)} END)::TINYINT"


def duckdb_count(path: Path, partition: bool, classify: bool) -> Array:
    db = duckdb_connect()
    db.register("runs", read_table(runs_path(path), ["run_id", "passed"]))
    if path.suffix == ".parquet":
        db.read_parquet(str(path)).create_view("source")
    else:
        payload = ["tool_name", "tool_input"] if classify else ["state"]
        db.register("source", read_table(path, ["variant", "run_id", "seq", *payload]))
    if classify:
        # A streaming window runs on one thread, so classification is materialised first.
        db.execute(
            f"CREATE TABLE events AS SELECT variant, run_id, {duckdb_rules()} AS state FROM source"
        )
    else:
        db.execute("CREATE VIEW events AS FROM source")
    target = (
        "lead(state) OVER (PARTITION BY run_id ORDER BY seq)"
        if partition
        else "CASE WHEN lead(run_id) OVER () = run_id THEN lead(state) OVER () END"
    )
    rows = db.execute(f"""
        WITH steps AS (SELECT variant, run_id, state, {target} AS target FROM events),
        grouped AS (
            SELECT variant, state, target, CASE WHEN target IS NULL THEN run_id END AS run_id,
                   count(*) AS n
            FROM steps GROUP BY ALL)
        SELECT variant, state, target, passed, sum(n)
        FROM grouped LEFT JOIN runs USING (run_id) GROUP BY ALL
    """).fetchall()
    code = int if classify else STATES.index
    return with_starts(
        from_rows(
            (VARIANTS.index(v), code(s), code(t) if t is not None else FAILURE - passed, n)
            for v, s, t, passed, n in rows
        )
    )
