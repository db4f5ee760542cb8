"""Whether an answer is right. Each check takes the input's path and the answer, and asserts."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import markov_fast as mf
from benches.peers.bootstrap import solve_counts
from benches.peers.sparse import load_chain
from benches.spec import (
    RESAMPLES,
    RTOL,
    START,
    STATES,
    SUCCESS,
    TOOLS,
    VARIANTS,
    bill_path,
    runs_path,
    truth_path,
)


def cells(counts: Any) -> dict[tuple[str, str, str], int]:
    """The non-zero counts by variant, source and target, from our dict or a peer's array."""
    if isinstance(counts, dict):
        return {
            (variant, source, target): n
            for variant, rows in counts.items()
            for source, row in rows.items()
            for target, n in row.items()
        }
    names = (*STATES, "START", "SUCCESS", "FAILURE")
    return {(VARIANTS[v], names[s], names[t]): counts[v, s, t] for v, s, t in np.argwhere(counts)}


def counts(path: Path, answer: Any) -> None:
    assert cells(answer) == cells(np.load(truth_path(path)))


def coding_counts(path: Path, answer: Any) -> None:
    """No generator knows these states: classify one call at a time, and count with Polars."""
    classify = mf.Taxonomy.load("coding").classify
    events, call = pl.read_ipc(path), ["tool_name", "tool_input"]
    calls = events.select(call).unique()
    calls = calls.with_columns(state=pl.Series([classify(*row) for row in calls.iter_rows()]))
    steps = (
        events.join(calls, on=call)
        .join(pl.read_ipc(runs_path(path)).select("run_id", "passed"), on="run_id")
        .sort("run_id", "seq")
    )
    same_run = pl.col("run_id") == pl.col("run_id").shift(-1)
    end = pl.when("passed").then(pl.lit("SUCCESS")).otherwise(pl.lit("FAILURE"))
    target = pl.when(same_run).then(pl.col("state").shift(-1)).otherwise(end)
    firsts = steps.unique("run_id", keep="first")
    pairs = pl.concat(
        [
            steps.select("variant", source="state", target=target),
            firsts.select("variant", source=pl.lit("START"), target="state"),
        ]
    )
    assert cells(answer) == {row[:3]: row[3] for row in pairs.group_by(pl.all()).len().rows()}


def sessions(path: Path, answer: np.ndarray) -> None:
    np.testing.assert_array_equal(answer, np.load(truth_path(path)))


def session_pairs(path: Path, answer: np.ndarray) -> None:
    pairs = (len(TOOLS) + 1) ** 2
    np.testing.assert_array_equal(answer[:pairs], np.load(truth_path(path))[:pairs])


def cost(path: Path, answer: dict[str, Any]) -> None:
    found = answer["total_usd"], sum(answer["by_source"].values())
    np.testing.assert_allclose(found, np.load(bill_path(path)), rtol=RTOL)


def analysis(path: Path, answer: dict[str, Any]) -> None:
    """Mean lengths and pass rates are the generator's, and the counts are those of `count`."""
    counted = mf.count(path, runs=runs_path(path), taxonomy="coding").to_dict()
    for variant, truth in zip(VARIANTS, np.load(truth_path(path)), strict=True):
        figures, runs = answer["variants"][variant], truth[START].sum()
        assert figures["counts"] == counted[variant]
        np.testing.assert_allclose(figures["expected_steps"], truth[:START].sum() / runs)
        np.testing.assert_allclose(figures["p_success"], truth[:, SUCCESS].sum() / runs)
        assert figures["intervals"]
        assert figures["signals"]


def size(path: Path, answer: int) -> None:
    assert answer == np.load(truth_path(path))[:, :START].sum()


def bootstrap(path: Path, answer: np.ndarray) -> None:
    """Every state's replicates centre on the sample's figure, and spread as the jackknife says."""
    per_run = np.load(path)
    total = per_run.sum(0)
    error = solve_counts(total - per_run).std(0) * np.sqrt(len(per_run) - 1)
    assert answer.shape == (RESAMPLES, *error.shape)
    np.testing.assert_array_less(np.abs(answer.mean(0) - solve_counts(total)), 0.05 * error)
    np.testing.assert_allclose(answer.std(0), error, rtol=0.05)


def solution(path: Path, answer: np.ndarray) -> None:
    """Everyone is held to one relative residual, give or take the rounding of this check."""
    q, rhs = load_chain(path)
    residual = np.linalg.norm(rhs - answer + (q @ answer.T).T, axis=1)
    rounding = 16 * np.finfo(float).eps * np.linalg.norm(answer, axis=1)
    np.testing.assert_array_less(residual, RTOL * np.linalg.norm(rhs, axis=1) + rounding)
