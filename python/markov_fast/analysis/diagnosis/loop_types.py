"""Sums up the episodes of each type of loop."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from markov_fast.analysis.diagnosis.catalogue import LOOPS, Remedy
from markov_fast.analysis.diagnosis.cohort import Cohort, Evidence, Example, Place
from markov_fast.analysis.diagnosis.wording import percent
from markov_fast.analysis.plain import Figure, Undefined
from markov_fast.analysis.wording import counted

# With outputs or signatures for a smaller share of calls than this, a count is approximate.
_LEAST_KNOWN = 0.9


@dataclass(frozen=True)
class Loops:
    """One variant's loops of one type. No step counts towards two types."""

    advice: Literal["leave_alone", "step_in"]
    sentence: str
    runs: int | Undefined
    episodes: int | Undefined
    steps: int | Undefined
    step_share: Figure
    cost_usd: Figure
    remedy: Remedy | None
    cost_is_spread: bool = False
    """Some runs had only a total cost, which was spread evenly over their steps."""
    approximate: bool = False
    examples: tuple[Example, ...] = ()
    missing: str | None = None


def missing_for(cohort: Cohort, name: str) -> str | None:
    """What it would take to find loops of this type, if they cannot be found."""
    if missing := cohort.lacks(LOOPS[name].roles):
        return missing
    if name in ("failure", "diagnostic") and cohort.columns["checks"].any():
        return cohort.lacks_verdicts_of_checks
    has_calls = cohort.totals["steps_with_call"] or cohort.totals["steps_with_output"]
    return "the input or the output of calls" if name == "degenerate" and not has_calls else None


def sum_up(cohort: Cohort, name: str) -> Loops:
    kind, totals = LOOPS[name], cohort.totals
    advice: Literal["leave_alone", "step_in"] = "step_in" if kind.remedy else "leave_alone"
    if missing := missing_for(cohort, name):
        none = Undefined(f"it needs {missing}")
        figures = none, none, none, none, none
        return Loops(advice, f"It needs {missing}.", *figures, kind.remedy, missing=missing)

    episodes, steps = cohort.columns[f"{name}_loops"], cohort.columns[f"{name}_steps"]
    runs, total = int(np.count_nonzero(episodes)), int(steps.sum())
    is_spread = totals["runs_with_spread_cost"] > 0
    cost: Figure = Undefined("no run has a cost")
    if is_spread or totals["runs_with_call_costs"]:
        cost = totals["picodollars"][name] / 1e12
    doubt = _doubt(cohort, name)
    sentence = f"No run has a {name} loop."
    if runs:
        price = f" and {'about ' * is_spread}${cost:,.2f}" if cost and cost >= 0.005 else ""
        sentence = (
            f"{kind.pattern}: "
            f"{percent(total / cohort.total_steps)} of the steps{price}, in {runs:,} of "
            f"{counted(cohort.runs.size, 'run')}.{f' Approximate: {doubt}.' * bool(doubt)}"
        )

    def longest(evidence: Evidence, row: int) -> Place:
        of_type = (found for found in evidence["episodes"] if found[0]["kind"] == name)
        episode, call = max(of_type, key=lambda it: (it[0]["laps"], it[0]["last"] - it[0]["first"]))
        return (
            episode["first"],
            episode["last"],
            call if name in ("failure", "degenerate") else None,
        )

    return Loops(
        advice,
        sentence,
        runs,
        int(episodes.sum()),
        total,
        total / cohort.total_steps,
        cost,
        kind.remedy,
        is_spread,
        doubt is not None,
        cohort.examples(episodes > 0, steps, longest),
    )


def _doubt(cohort: Cohort, name: str) -> str | None:
    totals = cohort.totals
    if name == "friction":
        return None
    if name == "degenerate":
        has_outputs = totals["steps_with_output"] >= _LEAST_KNOWN * cohort.total_steps
        return None if has_outputs else "without outputs, two parts of one file look alike"
    if cohort.columns["judged_checks"].sum() < _LEAST_KNOWN * cohort.columns["checks"].sum():
        return "not all checks say whether they failed"
    is_signed = totals["signed_failed_checks"] >= _LEAST_KNOWN * totals["failed_checks"]
    return None if is_signed else "without error messages, all failures of a command look alike"
