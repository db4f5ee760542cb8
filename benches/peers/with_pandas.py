"""Counting with pandas."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benches.peers.common import Array, read_table, tally, with_starts
from benches.spec import FAILURE, FALLBACK, RULES, STATES, SUCCESS, VARIANTS, runs_path


def pandas_count(path: Path, frame: Any, grouped: bool) -> Array:
    runs = pd.read_feather(runs_path(path)).set_index("run_id")["passed"]
    state = frame["state"].astype("category").cat.set_categories(STATES).cat.codes
    order: Array | slice = slice(None)
    if grouped:
        run = pd.factorize(frame["run_id"])[0]
        order = np.argsort(run.astype(np.int64) << 32 | frame["seq"].to_numpy())
        run, state = run[order], state.iloc[order]
        ends = np.append(run[1:] != run[:-1], True)
        end_ids = frame["run_id"].iloc[order[ends]]
    else:
        ends = (frame["run_id"] != frame["run_id"].shift(-1)).to_numpy()
        end_ids = frame["run_id"][ends]
    target = state.shift(-1, fill_value=0).to_numpy().copy()
    target[ends] = np.where(end_ids.map(runs), SUCCESS, FAILURE)
    variant = frame["variant"].cat.set_categories(VARIANTS).cat.codes.to_numpy()[order]
    return with_starts(tally(variant, state.to_numpy(), target))


def pandas_states(path: Path, grouped: bool) -> Array:
    columns = ["variant", "run_id", "state", *(["seq"] if grouped else [])]
    return pandas_count(path, read_table(path, columns).to_pandas(), grouped)


def pandas_cascade(path: Path) -> Array:
    """Test each rule only against the rows of its tool that no earlier rule matched."""
    frame = read_table(path, ["variant", "run_id", "tool_name", "tool_input"]).to_pandas()
    state = np.full(len(frame), STATES.index(FALLBACK), np.int8)
    for name, text in frame.groupby("tool_name")["tool_input"]:
        for _, pattern, label in (rule for rule in RULES if rule[0] == name):
            if pattern is None:
                state[text.index] = STATES.index(label)
                break
            hit = text.str.contains(pattern).to_numpy()
            state[text.index[hit]] = STATES.index(label)
            text = text[~hit]
    frame["state"] = pd.Categorical.from_codes(state, STATES)
    return pandas_count(path, frame, grouped=False)
