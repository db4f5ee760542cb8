"""The pipeline's two Markdown reports."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from markov_fast._sanitize import printable
from markov_fast.compat._fitted import Fitted
from markov_fast.compat._series import Floats

_TOLERANCE = 1e-8
_LARGEST_CHANGES = 10
# An underscore within a word starts no emphasis.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])")


def findings(
    results: Mapping[str, Any],
    fits: Mapping[Any, Fitted],
    states: Sequence[Any],
    deltas: Sequence[tuple[str, str, Floats]],
    notes: Mapping[Any, str],
    key: object,
) -> str:
    steps, passes = results["expected_steps"], results["p_success"]
    summary = [
        [
            variant,
            len(fits[variant].traces) if variant in fits else 0,
            fits[variant].calls if variant in fits else 0,
            _number(steps.get(variant), 1),
            _number(rate, 3),
            notes.get(variant, ""),
        ]
        for variant, rate in passes.items()
    ]
    thrash = [
        [variant, ", ".join(map(str, entry["scc_states"])), _number(entry["thrash_score"], 3)]
        for variant, entries in results["thrash"].items()
        for entry in entries
    ]
    start = _text(states[0]) if states else "the first state"
    parts = [
        "# Markov findings",
        f"A trace is the calls that share a variant and {_text(key)}. Expected steps and "
        f"amplification assume a start in {start}. P(success) is the share of item rows "
        "that passed.",
        _table(["Variant", "Traces", "Calls", "Expected steps", "P(success)", "Note"], summary),
        "## Loop amplification",
        "Expected visits to each state in one trace.",
        _by_variant("State", results["amplification"], 2),
        "## Cluster percentages",
        "Each cluster's share of the classified calls.",
        _by_variant("Cluster", results["cluster_pct"], 1),
        "## Thrash scores",
        "For each set of states that reach one another: its share of calls × the failure rate of "
        "the traces that enter it.",
        _table(["Variant", "States", "Score"], thrash),
    ]
    for title, difference, delta in deltas:
        parts += [f"## {_text(title)}", f"The largest changes in P, as {_text(difference)}."]
        parts.append(_changes(delta, states))
    return "\n\n".join(parts) + "\n"


def verification(fits: Mapping[Any, Fitted], calls: int) -> str:
    checks = [
        [variant, name, f"{error:.1e}", "PASS" if error <= _TOLERANCE else "FAIL"]
        for variant, fit in fits.items()
        for name, error in _errors(fit).items()
    ]
    coverage = [
        [
            variant,
            fit.calls,
            np.count_nonzero(~fit.traces.is_in(fit.states)),
            np.count_nonzero(np.isnan(fit.verdicts)),
            ", ".join(str(state) for state in fit.states if not fit.traces.is_in([state]).any()),
        ]
        for variant, fit in fits.items()
    ]
    parts = [
        "# Verification report",
        "These checks test the arithmetic. They hold for any data, and do not show that a Markov "
        "chain describes it well.",
        _table(["Variant", "Check", "Largest error", "Result"], checks),
        "## Input",
        f"{sum(fit.calls for fit in fits.values()):,} of {calls:,} calls were classified. A trace "
        "without a verdict counts as failed.",
        _table(
            ["Variant", "Calls", "Outside the states", "Traces without a verdict", "Unvisited"],
            coverage,
        ),
    ]
    return "\n\n".join(parts) + "\n"


def _errors(fit: Fitted) -> dict[str, float]:
    identity, inside = np.eye(len(fit.states)), fit.traces.within(fit.states)
    is_visited = np.bincount(inside.positions(fit.states), minlength=len(fit.states)) > 0
    total = fit.N.sum(axis=1)[inside.positions(fit.states)[inside.starts]].sum()
    gaps = {
        "Each row of P with a transition sums to 1": fit.P.sum(axis=1) - fit.counts.any(axis=1),
        "Each visited row of Q and R sums to 1": fit.Q.sum(axis=1) + fit.R.sum(axis=1) - is_visited,
        "N (I − Q) = I": fit.N @ (identity - fit.Q) - identity,
        "Each visited state is absorbed for certain": (fit.N @ fit.R).sum(axis=1) - is_visited,
        "Expected steps from the observed starts equal the mean length": (
            (total - len(inside.steps)) / max(len(inside.steps), 1)
        ),
    }
    return {name: float(np.max(np.abs(gap), initial=0)) for name, gap in gaps.items()}


def _changes(delta: Floats, states: Sequence[Any]) -> str:
    largest = np.argsort(-np.abs(delta), axis=None, kind="stable")[:_LARGEST_CHANGES]
    cells = zip(*np.divmod(largest, len(states)), strict=True)
    rows = [[states[a], states[b], f"{delta[a, b]:+.2f}"] for a, b in cells if delta[a, b]]
    return _table(["From", "To", "Change"], rows)


def _by_variant(heading: str, values: Mapping[Any, Mapping[Any, float]], places: int) -> str:
    names = next(iter(values.values()), {})
    rows = [[name, *(_number(own[name], places) for own in values.values())] for name in names]
    return _table([heading, *values], rows)


def _table(headings: Sequence[Any], rows: Sequence[Iterable[Any]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(_text, line))} |" for line in lines) if rows else "None."


def _number(value: float | None, places: int) -> str:
    return "n/a" if value is None or math.isnan(value) else f"{value:.{places}f}"


def _text(value: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(" ".join(str(value).split())))
