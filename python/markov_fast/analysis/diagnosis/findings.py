"""Applies a rule to a variant, and judges whether that is a finding."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from markov_fast.analysis.diagnosis.association import AssociationFacts, associate
from markov_fast.analysis.diagnosis.cohort import FEWEST_RUNS, Cohort, Excerpt, Need
from markov_fast.analysis.diagnosis.rule import Doubt, Measurement
from markov_fast.analysis.diagnosis.rules import LOOPS, SIGNALS
from markov_fast.analysis.intervals import Estimate, Values
from markov_fast.analysis.plain_data import Figure, Undefined

NO_COST = Undefined("no run has a cost")

SignalStatus: TypeAlias = Literal["fired", "clear", "undecided", "not_assessable"]


@dataclass(frozen=True)
class RuleFacts:
    name: str
    runs: int
    """The runs affected."""
    steps: int
    """The steps at stake in them."""
    all_runs: int
    examples: tuple[Excerpt, ...]
    association: AssociationFacts | None
    """Only a finding has one."""
    is_doubtful: bool = field(default=False, kw_only=True)
    """A finding that lacks the evidence with which its rule is proven."""

    @property
    def steps_per_run(self) -> float:
        return self.steps / self.all_runs


@dataclass(frozen=True)
class SignalFacts(RuleFacts):
    status: SignalStatus
    threshold: float
    estimate: Estimate
    assessed: int
    """The runs that the estimate rests on."""
    facts: Mapping[str, Any]
    at_stake: Values
    """The steps of each run."""


@dataclass(frozen=True)
class LoopFacts(RuleFacts):
    episodes: int
    step_share: float
    cost_usd: Figure
    cost_is_spread: bool
    cost_is_estimate: bool
    doubt: Doubt | None
    at_stake: Values
    """The steps of each run."""


def assess(cohort: Cohort, name: str, threshold: float) -> SignalFacts | Need:
    rule = SIGNALS[name]
    found = cohort.lacks(rule.roles) or rule.measure(cohort, threshold)
    if isinstance(found, Need):
        return found
    assessed = int(np.count_nonzero(found.assessed))
    status = _status(cohort, found, assessed, threshold)
    compared = found.affected if found.compared is None else found.compared
    at_stake = found.steps * found.affected
    return SignalFacts(
        name,
        runs=int(np.count_nonzero(found.affected)),
        steps=int(at_stake.sum()),
        all_runs=cohort.size,
        examples=cohort.examples(found.affected, found.steps, found.locate),
        association=against_the_rest(cohort, compared) if status == "fired" else None,
        status=status,
        threshold=threshold,
        estimate=found.estimate,
        assessed=assessed,
        facts=found.facts,
        at_stake=at_stake,
    )


def _status(cohort: Cohort, found: Measurement, assessed: int, threshold: float) -> SignalStatus:
    value, low, high = found.estimate.value, found.estimate.low, found.estimate.high
    if np.count_nonzero(cohort.steps) < FEWEST_RUNS:
        return "undecided"
    if isinstance(value, Undefined):
        return "clear"
    if isinstance(low, Undefined) or isinstance(high, Undefined):
        return "undecided"
    if assessed >= FEWEST_RUNS and low > max(threshold, found.floor):
        return "fired"
    return "clear" if high <= threshold or value <= found.floor else "undecided"


def sum_up(cohort: Cohort, name: str) -> LoopFacts | Need:
    rule, totals = LOOPS[name], cohort.totals
    doubt = cohort.lacks(rule.roles) or rule.vet(cohort)
    if isinstance(doubt, Need):
        return doubt

    def longest(run: int) -> tuple[int, int, str | None]:
        of_type = (found[1:] for found in cohort.view.core.episodes(run) if found[0] == name)
        first, last, _, call = max(of_type, key=lambda it: (it[2], it[1] - it[0]))
        return first, last, call if rule.repeats_a_call else None

    episodes, steps = cohort.columns[f"{name}_loops"], cohort.columns[f"{name}_steps"]
    total, is_spread = int(steps.sum()), totals["runs_with_spread_cost"] > 0
    is_finding = rule.remedy and total / cohort.total_steps >= rule.threshold
    has_cost = is_spread or totals["runs_with_call_costs"]
    return LoopFacts(
        name,
        runs=int(np.count_nonzero(episodes)),
        steps=total,
        all_runs=cohort.size,
        examples=cohort.examples(episodes > 0, steps, longest),
        association=against_the_rest(cohort, episodes > 0) if is_finding else None,
        episodes=int(episodes.sum()),
        step_share=total / cohort.total_steps,
        cost_usd=totals["picodollars"][name] / 1e12 if has_cost else NO_COST,
        cost_is_spread=is_spread,
        cost_is_estimate=bool(cohort.view.runs.cost_is_estimate[episodes > 0].any()),
        doubt=doubt,
        at_stake=steps,
    )


def against_the_rest(cohort: Cohort, affected: Values) -> AssociationFacts:
    return associate(cohort, affected, ~affected & (cohort.steps > 0))
