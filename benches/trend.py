"""`python -m benches.trend`: how long `trend` takes on a simulated year, once that is loaded.

Every failed call has an error of its own, but for one that becomes commoner on a known day.
"""

import argparse
import time

import numpy as np
import polars as pl

import markov_fast as mf
from benches.inputs.calls import tool_calls
from benches.spec import STATES

FIRST, CHANGED, ERROR = np.datetime64("2025-01-01", "ms"), "2025-08-14", "connection refused"
STEPS = 20


def simulated(runs: int, **columns: np.ndarray) -> mf.Archive:
    """`columns` are further ones of the runs table."""
    rng = np.random.default_rng(1)
    starts = FIRST + rng.integers(365 * 86_400_000, size=runs)
    run = np.repeat(np.arange(runs), STEPS)
    draw = rng.random(run.size)
    is_planted = draw < np.where(starts >= np.datetime64(CHANGED), 0.03, 0.01)[run]
    events = tool_calls(rng, rng.integers(len(STATES), size=run.size, dtype=np.int8))
    events = events.with_columns(run_id=run, is_error=draw < 0.08, is_planted=is_planted)
    signature = pl.when("is_planted").then(pl.lit(ERROR)).when("is_error").then("tool_input")
    events = events.with_columns(error_signature=signature).drop("is_planted")
    table = pl.DataFrame({"run_id": np.arange(runs), "started_at": starts} | columns)
    return mf.load(events, runs=table)


def timed(runs: int) -> tuple[float, mf.Trend, list[str]]:
    """With the dates that it gives for the planted change."""
    archive, start = simulated(runs), time.perf_counter()
    trend = mf.trend(archive)
    seconds = time.perf_counter() - start
    return seconds, trend, [change.date for change in trend.changes if change.subject == ERROR]


def figures(runs: int) -> dict[str, float]:
    # The first pays for the imports.
    _, (tenth, *_), (seconds, _, dates) = map(timed, (1000, runs // 10, runs))
    assert len(dates) == 1, f"the planted change was dated {dates}"
    assert abs(np.datetime64(dates[0]) - np.datetime64(CHANGED)) <= np.timedelta64(7, "D")
    return {"seconds": seconds, "times_a_tenth": seconds / tenth}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    print("| Runs | Calls | Series | Seconds | Changes | Planted one dated |\n" + "|--:" * 6 + "|")
    for runs in parser.parse_args().runs:
        seconds, trend, found = timed(runs)
        dates = ", ".join(found)
        sizes = f"{runs:,} | {runs * STEPS:,} | {trend.series_searched}"
        print(f"| {sizes} | {seconds:.2f} | {len(trend.changes)} | {dates} (true: {CHANGED}) |")


if __name__ == "__main__":
    main()
