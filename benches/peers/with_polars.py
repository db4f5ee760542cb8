"""Counting with Polars."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benches.peers.common import Array, from_rows, tally, thread_map, with_starts
from benches.spec import BATCH_ROWS, FAILURE, FALLBACK, RULES, STATES, SUCCESS, VARIANTS, runs_path


def polars_scan(path: Path) -> Any:
    return pl.scan_parquet(path) if path.suffix == ".parquet" else pl.scan_ipc(path)


def polars_count(path: Path, events: Any, target: Any, engine: Any = "streaming") -> Array:
    """Count from `target`, the next state in the run or null; START follows by flow balance."""
    events = events.select("run_id", "variant", "state", target=target)
    inner = events.group_by("variant", "state", "target").len()
    runs = pl.scan_ipc(runs_path(path)).select("run_id", "passed")
    ends = events.filter(pl.col("target").is_null()).join(runs, on="run_id")
    frames = pl.collect_all(
        [inner, ends.group_by("variant", "state", "passed").len()], engine=engine
    )

    def code(state: int | str) -> int:
        return state if isinstance(state, int) else STATES.index(state)

    rows = [(v, s, code(t), n) for v, s, t, n in frames[0].rows() if t is not None]
    rows += [(v, s, SUCCESS if passed else FAILURE, n) for v, s, passed, n in frames[1].rows()]
    return with_starts(from_rows((VARIANTS.index(v), code(s), t, n) for v, s, t, n in rows))


def polars_next() -> Any:
    same = pl.col("run_id") == pl.col("run_id").shift(-1)
    return pl.when(same).then(pl.col("state").shift(-1))


def polars_shift(path: Path, engine: str) -> Array:
    return polars_count(path, polars_scan(path), polars_next(), engine)


def polars_over(path: Path) -> Array:
    target = pl.col("state").shift(-1).over("run_id", order_by="seq")
    return polars_count(path, polars_scan(path), target)


def polars_join_sort(path: Path) -> Array:
    """Replace run ids by integers, pack each event into one word and sort the words."""
    runs = pl.read_ipc(runs_path(path)).with_row_index("run")
    state = pl.col("state").cast(pl.Enum(STATES)).to_physical()
    word = pl.col("run").cast(pl.Int64) * 2**32 + pl.col("seq").cast(pl.Int64) * 16 + state
    events = polars_scan(path).join(runs.lazy().select("run_id", "run"), on="run_id")
    words = np.sort(events.select(word).collect(engine="streaming").to_series().to_numpy())
    run, source = (words >> 32).astype(np.int32), (words & 15).astype(np.int8)
    ends = np.append(np.flatnonzero(run[1:] != run[:-1]), run.size - 1)
    target = np.roll(source, -1)
    target[ends] = np.where(runs["passed"].to_numpy()[run[ends]], SUCCESS, FAILURE)
    variant = runs["variant"].cast(pl.Enum(VARIANTS)).to_physical().to_numpy()
    return with_starts(tally(variant[run], source, target))


def polars_rules() -> Any:
    chain: Any = pl
    for tool, pattern, label in RULES:
        condition = pl.col("tool_name") == tool
        if pattern is not None:
            condition &= pl.col("tool_input").str.contains(pattern)
        chain = chain.when(condition).then(pl.lit(STATES.index(label), pl.Int8))
    return chain.otherwise(pl.lit(STATES.index(FALLBACK), pl.Int8))


def polars_when(path: Path) -> Array:
    events = polars_scan(path).select("run_id", "variant", state=polars_rules())
    return polars_count(path, events.collect(engine="streaming").lazy(), polars_next())


def polars_cascade(path: Path) -> Array:
    """Test each rule only against the rows of its tool that no earlier rule matched."""
    events = polars_scan(path).select("run_id", "variant", "tool_name", "tool_input").collect()
    calls = events.select("tool_name", "tool_input").with_row_index()
    state = np.full(events.height, STATES.index(FALLBACK), np.int8)

    def cascade(text: Any, rules: Sequence[tuple[str, str | None, str]]) -> Array:
        labels, rows = np.full(len(text), STATES.index(FALLBACK), np.int8), np.arange(len(text))
        for _, pattern, label in rules:
            if pattern is None:
                labels[rows] = STATES.index(label)
                break
            hit = text.str.contains(pattern)
            mask = hit.to_numpy()
            labels[rows[mask]] = STATES.index(label)
            rows, text = rows[~mask], text.filter(~hit)
        return labels

    def classify(chunk: Any) -> None:
        for (name,), part in chunk.partition_by("tool_name", as_dict=True).items():
            rules = [rule for rule in RULES if rule[0] == name]
            state[part["index"].to_numpy()] = cascade(part["tool_input"], rules)

    thread_map(classify, calls.iter_slices(BATCH_ROWS))
    return polars_count(path, events.with_columns(state=pl.Series(state)).lazy(), polars_next())
