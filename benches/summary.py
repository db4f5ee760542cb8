"""Turns the trials' measurements into plain data: one row a workload or limit."""

import json
import math
import platform
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

from benches.limits import Limit
from benches.peers.common import THREADS
from benches.rows import LIMITS, WORKLOADS
from benches.trials import Measured, Trial
from benches.workloads import Workload

LIBRARIES = ("NumPy", "SciPy", "pandas", "PyArrow", "Polars", "DuckDB", "Numba", "orjson")

Row = dict[str, Any]
Measurements = dict[Trial, Measured]


def summarise(measured: Measurements, scale: float) -> Row:
    workloads = (_workload(row, measured) for row in WORKLOADS if row.ours in measured)
    limits = (_limit(row, measured) for row in LIMITS if measured.keys() >= set(row.trials))
    return {
        "schema_version": 1,
        "scale": scale,
        "machine": f"{THREADS} cores of {_processor()}, {platform.system()}",
        "versions": {"Python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
        "workloads": {row["name"]: row for row in workloads},
        "limits": {row["name"]: row for row in limits if not math.isnan(row["figure"])},
    }


def merged(saved: Path, results: Row) -> Row:
    """Adds saved rows that `results` lacks, if they were measured under the same conditions."""
    earlier = json.loads(saved.read_text()) if saved.exists() else {}
    kinds = {"workloads": WORKLOADS, "limits": LIMITS}
    if any(earlier.get(key) != results[key] for key in results.keys() - kinds):
        return results
    for kind, rows in kinds.items():
        known = earlier[kind] | results[kind]
        results = results | {kind: {row.name: known[row.name] for row in rows if row.name in known}}
    return results


def _workload(workload: Workload, measured: Measurements) -> Row:
    ours, floor = measured[workload.ours], measured.get(workload.floor)
    peers = {peer.name: measured[peer] for peer in workload.peers if peer in measured}
    ranked = sorted(peers, key=lambda name: peers[name].seconds)
    return {
        "name": workload.name,
        "title": workload.title,
        "target": workload.target,
        "ratio": peers[ranked[0]].seconds / ours.seconds if peers else None,
        "times_floor": ours.seconds / floor.seconds if floor else None,
        "ours": _figures(ours),
        "peers": {name: _figures(peers[name]) for name in ranked},
    }


def _figures(measured: Measured) -> Row:
    heap = None if math.isnan(measured.heap_mb) else measured.heap_mb
    return {"seconds": measured.seconds, "cpu_seconds": measured.cpu_seconds, "heap_mb": heap}


def _limit(limit: Limit, measured: Measurements) -> Row:
    figure, bound = limit.judge(*(measured[trial] for trial in limit.trials))
    return {
        "name": limit.name,
        "title": limit.title,
        "figure": figure,
        "bound": bound,
        "unit": limit.unit,
        "at_least": limit.at_least,
    }


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.machine()
