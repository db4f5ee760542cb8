"""Every row of the published table: the main ones, and those of each file named `*_rows.py`."""

from importlib import import_module
from pathlib import Path

from benches import limits, workloads

_FILES = sorted(Path(__file__).parent.glob("*_rows.py"))
_OTHERS = [import_module(f"benches.{file.stem}") for file in _FILES]

WORKLOADS = [*workloads.WORKLOADS, *(row for it in _OTHERS for row in getattr(it, "WORKLOADS", ()))]
LIMITS = [*limits.LIMITS, *(row for it in _OTHERS for row in getattr(it, "LIMITS", ()))]
