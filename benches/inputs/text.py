"""Tool calls as text tables, with times and costs."""

from datetime import datetime
from pathlib import Path

import polars as pl

from benches.inputs.events import write_events


def write_text(path: Path, events: int, encoding: str = "utf-8") -> None:
    """Write CSV or JSON Lines, by the ending of `path`, with a runs table and the true counts."""
    write_events(path, events, raw=True)
    row = pl.int_range(pl.len())
    time = pl.lit(datetime(2026, 1, 1)) + pl.duration(milliseconds=row * 1237)
    table = pl.read_ipc(path.read_bytes()).with_columns(
        timestamp=time.dt.strftime("%Y-%m-%dT%H:%M:%S%.3fZ"), cost_usd=row % 977 / 10_000
    )
    text = table.write_csv() if path.suffix == ".csv" else table.write_ndjson()
    path.write_bytes(text.encode(encoding))
