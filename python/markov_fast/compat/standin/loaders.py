"""Agent Journal's files as the frames `tools` and `items`."""

import json
import os
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from markov_fast import _core
from markov_fast._sanitize import printable
from markov_fast.compat._warnings import warn
from markov_fast.errors import InputError, SourceNotFoundError

_RunFields: TypeAlias = dict[str, Any]

_TARGET_KEYS = ["file_path", "path", "command", "pattern", "skill", "description"]
_JOURNALS = ("journal", ".agent-journal")
_RUN_FILES = ("run.json", "events.jsonl", "analysis.jsonl")
_KEYS = ["variant", "item_id", "trace_id", "run_index"]
_DTYPES = {"passed": bool, "attributed_cost_usd": float, "cost_usd": float, "duration_ms": float}
_FAULTS_SHOWN = 5


def tool_target(name: str, input: Mapping[str, Any] | None) -> str:
    """The first of file_path, path, command, pattern, skill and description, or else ""."""
    arguments = input if isinstance(input, Mapping) else {}
    found = next((arguments[key] for key in _TARGET_KEYS if arguments.get(key) is not None), "")
    if isinstance(found, str | os.PathLike):
        return str(found)
    return json.dumps(found, ensure_ascii=False, separators=(",", ":"), default=str)


def load_journal(
    results_dir: str | os.PathLike[str], require_cost: bool = True
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`(tools, items)` of every Agent Journal 1.x run under `results_dir`.

    A missing cost raises ValueError or, without `require_cost`, is NaN.
    """
    files = {
        folder: found
        for folder in sorted(_existing(results_dir).glob("**/experiments/*/runs/*"))
        if folder.parents[3].name in _JOURNALS
        and (found := [folder / name for name in _RUN_FILES if (folder / name).is_file()])
    }
    runs = _read(list(files.values()), "agent_journal")
    for folder, run in zip(files, runs, strict=True):
        if require_cost:
            _check_costs(folder, run)
        run["trace_id"] = run["id"] or folder.name
        run["passed"] = run["status"] == "FINISHED"
    if runs:
        warn(
            "a journal holds no verdicts, so `passed` only says that a run's status is FINISHED. "
            "Replace that column with your judge's."
        )
    return _frames(runs, ["attributed_cost_usd", "attribution_method"], ["model", "status"])


def load_trace_jsonl(path: str | os.PathLike[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`(tools, items)` of one trace file, or of every `.jsonl` file under a folder."""
    given = _existing(path)
    root = given if given.is_dir() else given.parent
    files = sorted(given.rglob("*.jsonl")) if given.is_dir() else [given]
    runs = _read([[file] for file in files], "agent_journal_trace")
    for file, run in zip(files, runs, strict=True):
        run["trace_id"] = file.relative_to(root).with_suffix("").as_posix()
        run["passed"] = run["has_result"]
    if runs:
        warn(
            "a trace file holds no verdict, so `passed` only says that it has a result line. "
            "Replace that column with your judge's."
        )
    return _frames(runs, [], ["duration_ms"])


def _existing(path: str | os.PathLike[str]) -> Path:
    found = Path(path).expanduser()
    if not found.exists():
        raise SourceNotFoundError(f"{path}: no such file or folder.")
    return found.absolute()


def _read(files: list[list[Path]], format: str) -> list[_RunFields]:
    names = [list(map(str, own)) for own in files]
    runs = _core.journal_runs(names, format, _TARGET_KEYS)
    if faults := [printable(fault) for run in runs for fault in run["skipped"]]:
        more = f"; and {len(faults) - _FAULTS_SHOWN} more" * (len(faults) > _FAULTS_SHOWN)
        warn(f"damaged lines were left out: {'; '.join(faults[:_FAULTS_SHOWN])}{more}.")
    return [dict(run) for run in runs]


def _check_costs(folder: Path, run: _RunFields) -> None:
    calls, missing = len(run["tool_name"]), run["attributed_cost_usd"].count(None)
    if missing:
        cause = f"{missing} of {calls} tool calls have no step_cost in analysis.jsonl"
    elif calls and run["cost_usd"] is None:
        cause = "no llm_call in events.jsonl has a cost"
    else:
        return
    raise InputError(f"{folder}: {cause}. Pass require_cost=False to load missing costs as NaN.")


def _frames(
    runs: list[_RunFields], of_calls: list[str], of_runs: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    for run in runs:
        run["variant"] = run["variant"] or "default"
        run["item_id"] = run["item"] or run["trace_id"]
    runs.sort(key=lambda r: (r["variant"], r["item_id"], r["started"] is None, r["started"] or 0))

    names = [*_KEYS[:-1], "passed", "total_tokens", "cost_usd", *of_runs]
    items = pd.DataFrame({name: _series(name, [run[name] for run in runs]) for name in names})
    items.insert(3, "run_index", items.groupby(["variant", "item_id"]).cumcount() + 1)
    items["total_tokens"] = pd.to_numeric(items["total_tokens"])

    lengths = np.array([len(run["tool_name"]) for run in runs], np.int64)
    tools = items[_KEYS].iloc[np.arange(len(runs)).repeat(lengths)].reset_index(drop=True)
    tools["global_seq"] = np.arange(len(tools)) - (lengths.cumsum() - lengths).repeat(lengths)
    for name in ["tool_name", "tool_target", *of_calls]:
        tools[name] = _series(name, list(chain.from_iterable(run[name] for run in runs)))
    return tools, items


def _series(name: str, values: list[Any]) -> pd.Series:
    return pd.Series(values, dtype=_DTYPES.get(name))
