"""Turns measurements into one row a workload, as a table and as JSON."""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from benches.peers.common import THREADS
from benches.workloads import FLOOR, OURS, WORKLOADS

LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "polars", "duckdb", "numba", "orjson")
HEADINGS = (
    "workload",
    "ours",
    "fastest peer",
    "its time",
    "ratio",
    "target",
    "",
    "ours ÷ floor",
    "our heap",
    "its heap",
)

Row = dict[str, Any]


def summarise(measurements: dict[str, Any]) -> list[Row]:
    rows = []
    for workload in WORKLOADS:
        if not (measured := measurements.get(workload.name)):
            continue
        seconds = {name: figures["seconds"] for name, figures in measured.items()}
        peer = min(seconds.keys() & workload.peers, key=seconds.__getitem__, default=None)
        ours, floor = seconds.get(OURS), seconds.get(FLOOR)
        rows.append(
            {
                "workload": workload.name,
                "fastest_peer": peer,
                "ratio": seconds[peer] / ours if ours and peer else None,
                "target": workload.target,
                "times_floor": ours / floor if ours and floor else None,
                "measured": measured,
            }
        )
    return rows


def table(rows: list[Row]) -> list[str]:
    lines = [HEADINGS, *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])])
        for line in lines
    ]


def save(rows: list[Row], scale: float, path: Path) -> None:
    report = {
        "schema_version": 1,
        "scale": scale,
        "machine": {"system": platform.platform(), "cores": THREADS},
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
        "workloads": rows,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(report, indent=2) + "\n")


def _cells(row: Row) -> tuple[str, ...]:
    def shown(value: float | None, form: str) -> str:
        return "-" if value is None else form.format(value)

    ours, peer = (row["measured"].get(name, {}) for name in (OURS, row["fastest_peer"]))
    ratio, target = row["ratio"], row["target"]
    return (
        row["workload"],
        shown(ours.get("seconds"), "{:.4f} s"),
        row["fastest_peer"] or "-",
        shown(peer.get("seconds"), "{:.4f} s"),
        shown(ratio, "{:.2f}×"),
        shown(target, "{:g}×"),
        "" if None in (ratio, target) else "met" if ratio >= target else "MISSED",
        shown(row["times_floor"], "{:.1f}×"),
        shown(ours.get("peak_heap_mb"), "{:,.0f} MB"),
        shown(peer.get("peak_heap_mb"), "{:,.0f} MB"),
    )
