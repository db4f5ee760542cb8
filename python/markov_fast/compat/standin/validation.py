"""Upstream's tests of the chain's order and stationarity."""

import math
from collections.abc import Iterable
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from markov_fast.compat._counting import normalized, pair_counts, triple_counts
from markov_fast.compat._sequences import Sequences, sort_order
from markov_fast.compat._series import Floats, Integers, column, has_column

_FEWEST_SUCCESSORS = 3
_FEWEST_STEPS = 10


def run_second_order_test(classified_df: pd.DataFrame, states: Iterable[Any]) -> dict[str, Any]:
    """Whether the state before the current one predicts the next, over all variants pooled."""
    from scipy.special import chdtrc

    states, traces = list(states), _traces(classified_df)
    steps = traces.positions(states), traces.lengths, len(states)
    P1 = normalized(pair_counts(*steps))
    rows, corrected, lr_stat = [], [], 0.0
    for (prev, curr), successors in triple_counts(*steps).items():
        if (n_obs := successors.total()) < _FEWEST_SUCCESSORS:
            continue
        log_ratio = sum(n * math.log(n / n_obs / P1[curr, to]) for to, n in successors.items())
        lr_stat += 2 * log_ratio
        bits = round(max(0.0, log_ratio) / (n_obs * math.log(2)), 4)
        bias = (int(np.count_nonzero(P1[curr])) - 1) / (2 * n_obs * math.log(2))
        corrected.append(max(0.0, bits - bias))
        rows.append({"prev": states[prev], "curr": states[curr], "n_obs": n_obs, "kl_bits": bits})
    rows.sort(key=lambda row: -row["kl_bits"])

    divergences, lr_df = [row["kl_bits"] for row in rows], len(rows) * max(len(states) - 1, 0)
    lr_pvalue = float(chdtrc(lr_df, max(lr_stat, 0.0))) if lr_df else 1.0
    if not rows:
        verdict = "insufficient data"
    elif lr_pvalue >= 0.05 or _mean(corrected) < 0.05:
        verdict = "FIRST-ORDER ADEQUATE"
    elif _mean(corrected) < 0.20:
        verdict = "MODEST SECOND-ORDER DEPENDENCE"
    else:
        verdict = "SIGNIFICANT SECOND-ORDER DEPENDENCE"
    return {
        "kl_rows": rows,
        "mean_kl": _mean(divergences),
        "mean_kl_corrected": _mean(corrected),
        "max_kl": max(divergences, default=0.0),
        "n_pairs_tested": len(rows),
        "lr_stat": lr_stat,
        "lr_df": lr_df,
        "lr_pvalue": lr_pvalue,
        "verdict": verdict,
    }


def run_stationarity_test(classified_df: pd.DataFrame, states: Iterable[Any]) -> dict[str, Any]:
    """How far apart the two halves of each variant's calls are, and how far apart variants are."""
    states = list(states)
    rows, within, wholes = [], [], []
    for variant, traces in _traces(classified_df).by_variant().items():
        steps = traces.take(sort_order(traces.keys)).positions(states)
        row = {"variant": variant, "n_steps": len(steps)}
        if len(steps) < _FEWEST_STEPS:
            row |= {"n_early": "—", "n_late": "—", "frobenius": None, "note": "too few steps"}
        else:
            early, late = np.split(steps, [len(steps) // 2])
            halves = _matrix(early, len(states)), _matrix(late, len(states))
            within.append(round(_distance(*halves), 4))
            wholes.append(_matrix(steps, len(states)))
            row |= {"n_early": len(early), "n_late": len(late), "frobenius": within[-1], "note": ""}
        rows.append(row)

    mean_within = _mean(within)
    mean_cross = _mean([_distance(*pair) for pair in combinations(wholes, 2)])
    if mean_within < 0.10:
        verdict = "STATIONARY"
    else:
        verdict = "MOSTLY STATIONARY" if mean_within < mean_cross / 2 else "NON-STATIONARY"
    return {
        "rows": rows,
        "mean_within": mean_within,
        "max_within": max(within, default=0.0),
        "mean_cross": mean_cross,
        "verdict": verdict,
    }


# Scripts check this, to be sure that they run the library's tests and not a copy of their own.
run_second_order_test.__module__ = "agent_control_theory.validation"
run_stationarity_test.__module__ = "agent_control_theory.validation"


def _traces(frame: pd.DataFrame) -> Sequences:
    names_runs = has_column(frame, "trace_id") and column(frame, "trace_id").notna().any()
    return Sequences.of(frame, "trace_id" if names_runs else "item_id")


def _matrix(steps: Integers, size: int) -> Floats:
    return normalized(pair_counts(steps, np.array([len(steps)]), size))


def _distance(first: Floats, second: Floats) -> float:
    return float(np.linalg.norm(first - second)) / max(len(first), 1)


def _mean(values: list[float]) -> float:
    return fmean(values) if values else 0.0
