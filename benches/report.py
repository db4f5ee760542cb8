"""The results as Markdown tables, which also read well in a terminal, and as files."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from benches.chart import chart
from benches.summary import Row

FIGURES, TABLES, CHART = "results.json", "results.md", "speed.svg"
PAGE = Path(__file__).resolve().parents[1] / "docs/performance.md"
GENERATED = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL)


def overview(results: Row) -> str:
    """One table, with every target."""
    rows = [
        *map(_workload, results["workloads"].values()),
        *map(_limit, results["limits"].values()),
    ]
    versions = ", ".join(f"{name} {number}" for name, number in results["versions"].items())
    parts = [_table(rows, text_columns=2), f"Measured on {results['machine']}, with {versions}."]
    if results["scale"] != 1:
        parts.append(f"Inputs are scaled by {results['scale']:g}; the targets are for full size.")
    return "\n\n".join(filter(None, parts)) + "\n"


def markdown(results: Row) -> str:
    """The overview, and the slower peers."""
    others = [_peers(row) for row in results["workloads"].values() if len(row["peers"]) > 1]
    return overview(results) + (f"\n{_table(others, text_columns=2)}\n" if others else "")


def save(results: Row, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / FIGURES).write_text(json.dumps(results, indent=2) + "\n")
    (folder / TABLES).write_text(markdown(results), encoding="utf-8")
    (folder / CHART).write_text(chart(results), encoding="utf-8")


def publish(results: Row) -> Path:
    page = GENERATED.sub(lambda _: f"\n{overview(results)}\n", PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")
    PAGE.with_name(CHART).write_text(chart(results), encoding="utf-8")
    return PAGE


def _workload(row: Row) -> dict[str, str]:
    name, peer = next(iter(row["peers"].items()), ("–", {}))
    ours, ratio, target = row["ours"], row["ratio"], row["target"]
    floor = row["times_floor"] and ours["seconds"] / row["times_floor"]
    return {
        "Name": row["name"],
        "What": row["title"],
        "Result": _shown(ratio, "×"),
        "Target": _target(ratio, target, "×", at_least=True),
        "Ours, s (CPU)": _times(ours),
        "Fastest peer": name,
        "Its s (CPU)": _times(peer) if peer else "–",
        "Floor, s": _shown(floor),
        "Heap, MB": _shown(ours["heap_mb"]),
        "Its heap": _shown(peer.get("heap_mb")),
    }


def _limit(row: Row) -> dict[str, str]:
    figure, bound, unit = row["figure"], row["bound"], row["unit"]
    return {
        "Name": row["name"],
        "What": row["title"],
        "Result": _shown(figure, unit),
        "Target": _target(figure, bound, unit, row["at_least"]),
    }


def _target(figure: float | None, bound: float | None, unit: str, at_least: bool) -> str:
    if bound is None:
        return "–"
    is_missed = figure is not None and (figure < bound if at_least else figure > bound)
    return "missed " * is_missed + f"{'≥' if at_least else '≤'} {_shown(bound, unit)}"


def _peers(row: Row) -> dict[str, str]:
    ratios = (
        f"{name} {_shown(peer['seconds'] / row['ours']['seconds'], '×')}"
        for name, peer in list(row["peers"].items())[1:]
    )
    return {"Name": row["name"], "Ratio to the slower peers": ", ".join(ratios)}


def _times(figures: Row) -> str:
    return f"{_shown(figures['seconds'])} ({_shown(figures['cpu_seconds'])})"


def _shown(value: float | None, unit: str = "") -> str:
    if value is None:
        return "–"
    return (f"{value:,.0f}" if value >= 100 else f"{value:.3g}") + unit


def _table(rows: Sequence[dict[str, str]], text_columns: int) -> str:
    if not rows:
        return ""
    columns = []
    for at, heading in enumerate(rows[0]):
        cells = [row.get(heading, "") for row in rows]
        width, is_text = max(map(len, [heading, *cells])), at < text_columns
        rule = "-" * width if is_text else "-" * (width - 1) + ":"
        pad = str.ljust if is_text else str.rjust
        columns.append([pad(cell, width) for cell in (heading, rule, *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))
