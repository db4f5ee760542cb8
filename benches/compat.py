"""The stand-in for markov_agent_analysis, from frames in memory to each variant's P, Q, R and N.

Upstream's source is not available to time, so the peer is the same work in plain pandas.
"""

import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import markov_fast as mf
from benches.spec import VARIANTS, runs_path, truth_path

STATES = ["EXPLORE", "SHELL", "READ_KB", "JAR_INSPECT", "WRITE", "BUILD", "VERIFY", "FIX"]
EXCLUDED = ("TodoWrite", "Task")
BY_TOOL = {"Write": "WRITE", "Edit": "FIX", "Bash": "SHELL"}
# For each tool, the words that give a state. The first match wins.
WORDS = {
    "Read": (("READ_KB", ("knowledge/", "readme")), ("VERIFY", ("jacoco", "surefire"))),
    "Bash": (
        ("JAR_INSPECT", ("jar tf", "javap")),
        ("BUILD", ("mvnw", "pytest", "cargo build", "make ")),
        ("VERIFY", ("report",)),
        ("EXPLORE", ("ls ", "cat ", "grep ", "find ")),
    ),
}
STEPS, REPEATS = 50, 5
KEY = ["variant", "trace_id"]


def classify(tool: str, target: str) -> str | None:
    if tool in EXCLUDED:
        return None
    lowered = target.lower()
    for state, words in WORDS.get(tool, ()):
        for word in words:
            if word in lowered:
                return state
    return BY_TOOL.get(tool, "EXPLORE")


def taxonomy() -> mf.Taxonomy:
    rules = [
        mf.Rule(state, tool=tool, input="(?i)" + "|".join(map(re.escape, words)))
        for tool, choices in WORDS.items()
        for state, words in choices
    ]
    rules += [mf.Rule(state, tool=tool) for tool, state in BY_TOOL.items()]
    return mf.Taxonomy(STATES, rules=rules, fallback="EXPLORE")


def write_frames(path: Path, rows: int, distinct: float) -> None:
    """Simulated calls in runs of `STEPS`, of which the share `distinct` are distinct."""
    from benches.inputs.calls import tool_calls

    rng, runs = np.random.default_rng(1), rows // STEPS
    rows, wanted = runs * STEPS, round(runs * STEPS * distinct)
    pool = tool_calls(rng, rng.integers(0, 9, 3 * wanted, np.int8)).unique(maintain_order=True)
    chosen = rng.permutation(np.append(np.arange(wanted), rng.integers(0, wanted, rows - wanted)))
    run = np.arange(runs)
    items = pd.DataFrame({"variant": np.array(VARIANTS)[run * len(VARIANTS) // runs]})
    items["item_id"] = [f"item-{number:05d}" for number in run // REPEATS]
    items["run_index"] = run % REPEATS + 1
    items["trace_id"] = items["item_id"] + "_r" + items["run_index"].astype(str)
    tools = items.iloc[run.repeat(STEPS)].reset_index(drop=True)
    tools["global_seq"] = np.tile(np.arange(STEPS), runs)
    tools[["tool_name", "tool_target"]] = pool[chosen].to_pandas()
    items["passed"] = rng.random(runs) < 0.6
    tools.to_feather(path)
    items.to_feather(runs_path(path))
    np.save(truth_path(path), _truth(tools, items))


def _truth(tools: pd.DataFrame, items: pd.DataFrame) -> np.ndarray:
    size = len(STATES)
    counts = np.zeros((len(VARIANTS), size, size + 2))
    labels = np.array(list(map(classify, tools["tool_name"], tools["tool_target"])), object)
    runs = zip(items["variant"], items["passed"], labels.reshape(-1, STEPS), strict=True)
    for variant, passed, run in runs:
        steps = [STATES.index(label) for label in run if label]
        np.add.at(counts[VARIANTS.index(variant)], (steps, [*steps[1:], size + (not passed)]), 1)
    return np.array([_matrices(own) for own in counts])


def _matrices(counts: np.ndarray) -> np.ndarray:
    """P, Q, R and N side by side."""
    size = len(STATES)
    P, QR = (part / part.sum(1, keepdims=True).clip(1) for part in (counts[:, :size], counts))
    return np.hstack([P, QR, np.linalg.inv(np.eye(size) - QR[:, :size])])


@cache
def _frames(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read in the first call, which is not timed."""
    return pd.read_feather(path), pd.read_feather(runs_path(path))


def ours(path: Path, compiled: bool) -> np.ndarray:
    from markov_fast.compat import install

    install()
    import markov_agent_analysis as maa

    tools, items = _frames(path)
    how: Any = (taxonomy(), EXCLUDED) if compiled else (classify,)
    calls, found = maa.apply_classify(tools, *how), []
    counts = maa.build_transition_counts(calls, STATES, "trace_id")
    for variant in VARIANTS:
        Q, R, _ = maa.build_absorbing_chain_from_traces(calls, items, STATES, variant, "trace_id")
        P = maa.normalize_to_probability_matrix(counts[variant])
        found.append(np.hstack([P, Q, R, maa.compute_fundamental_matrix(Q)]))
    return np.array(found)


def with_pandas(path: Path) -> np.ndarray:
    """Only the classifying goes row by row."""
    tools, items = _frames(path)
    labels = tools.apply(lambda row: classify(row["tool_name"], row["tool_target"]), axis=1)
    calls = tools.assign(state=labels).dropna(subset="state")
    calls = calls.sort_values("global_seq", kind="stable")
    calls["next"] = calls.groupby(KEY)["state"].shift(-1)
    last = calls[calls["next"].isna()].merge(items[[*KEY, "passed"]], on=KEY)
    last["next"] = np.where(last["passed"], "SUCCESS", "FAILURE")
    cells = ["variant", "state", "next"]
    counts = pd.concat([calls.groupby(cells).size(), last.groupby(cells).size()])
    layout = {"index": STATES, "columns": [*STATES, "SUCCESS", "FAILURE"]}
    tables = (counts[variant].unstack().reindex(**layout).fillna(0) for variant in VARIANTS)
    return np.array([_matrices(table.to_numpy()) for table in tables])


def check(path: Path, answer: np.ndarray) -> None:
    np.testing.assert_allclose(answer, np.load(truth_path(path)), rtol=1e-9, atol=1e-12)
