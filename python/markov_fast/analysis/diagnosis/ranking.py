"""Orders a variant's findings by what a fix could save, and gives no step to two of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from markov_fast.analysis.diagnosis.behind import Behind, Episodes, Listed, OfRule
from markov_fast.analysis.diagnosis.cohort import Cohort, summable
from markov_fast.analysis.diagnosis.findings import (
    NO_COST,
    LoopFacts,
    RuleFacts,
    SignalFacts,
    against_the_rest,
)
from markov_fast.analysis.diagnosis.rules import LOOPS, SIGNALS
from markov_fast.analysis.diagnosis.subjects import SubjectFacts, Subjects
from markov_fast.analysis.failure_causes import CauseFacts
from markov_fast.analysis.intervals import Values
from markov_fast.analysis.plain_data import Figure, Undefined

# A cause is a finding if it ends so many runs, and such a share of those that failed.
_FEWEST_FAILED, _LEAST_SHARE = 3, 0.1
_ENDING = 12


@dataclass(frozen=True)
class FailedFacts(RuleFacts):
    cause: CauseFacts


Facts: TypeAlias = SubjectFacts | SignalFacts | LoopFacts | FailedFacts


class Ranked(NamedTuple):
    facts: Facts
    steps: int
    """Those at stake that no other finding has."""
    cost_usd: Figure
    behind: Behind
    cost_is_estimate: bool = False

    @property
    def steps_per_run(self) -> float:
        return self.steps / self.facts.all_runs

    @property
    def is_proven(self) -> bool:
        rule = SIGNALS.get(self.facts.name) or LOOPS.get(self.facts.name)
        return not self.facts.is_doubtful and (rule is None or rule.is_proven)


def rank(
    cohort: Cohort,
    variant: str,
    subjects: Subjects,
    of_rules: Sequence[SignalFacts | LoopFacts],
    causes: Sequence[CauseFacts],
) -> list[Ranked]:
    named = [Ranked(it, it.steps, it.cost_usd, Listed(it.episodes)) for it in subjects.findings]
    claims = _Claims(cohort, variant, subjects)
    # Loops know their very steps, so they go first. What is shown by default goes before the rest.
    loops = [claims.of_loop(it) for it in of_rules if isinstance(it, LoopFacts)]
    signals = [it for it in of_rules if isinstance(it, SignalFacts)]
    signals.sort(key=lambda it: -it.steps)
    proven = [claims.of_signal(it) for it in signals if SIGNALS[it.name].is_proven]
    failures = [claims.of_cause(it) for it in causes if _is_a_finding(it)]
    others = [claims.of_signal(it) for it in signals if not SIGNALS[it.name].is_proven]
    ranked = *_best_first(named), *_best_first([*loops, *proven, *failures, *others])
    is_estimate = bool(cohort.view.runs.cost_is_estimate.any())
    return [it._replace(cost_is_estimate=is_estimate) for it in ranked]


def _is_a_finding(cause: CauseFacts) -> bool:
    # Of a wrong answer there is nothing to say, unless the harness's report says it.
    is_explained = cause.cause != "wrong_answer" or any(vars(cause.report).values())
    return is_explained and cause.runs >= max(_FEWEST_FAILED, _LEAST_SHARE * cause.failed)


def _best_first(found: list[Ranked]) -> list[Ranked]:
    by_cost = not any(isinstance(it.cost_usd, Undefined) for it in found)
    return sorted(
        found, key=lambda it: (not it.is_proven, -by_cost * (it.cost_usd or 0.0), -it.steps)
    )


class _Claims:
    """A signal counts a run's steps without saying which. Whatever the run has already given to
    other findings is taken to be among them, so its claim is never too large."""

    def __init__(self, cohort: Cohort, variant: str, subjects: Subjects) -> None:
        self._cohort, self._variant, self._subjects = cohort, variant, subjects
        self._taken = subjects.claimed.astype(np.int64)

    def of_loop(self, found: LoopFacts) -> Ranked:
        left = np.maximum(
            found.at_stake - self._subjects.claimed_in_loops[found.name].astype(int), 0
        )
        self._taken += left
        steps, cost = int(left.sum()), found.cost_usd
        if not isinstance(cost, Undefined):
            cost *= steps / max(found.steps, 1)
        return Ranked(found, steps, cost, self._of_rule(found.name, 0.0))

    def of_signal(self, found: SignalFacts) -> Ranked:
        return Ranked(
            found, *self._take(found.at_stake), self._of_rule(found.name, found.threshold)
        )

    def of_cause(self, cause: CauseFacts) -> Ranked:
        cohort, runs = self._cohort, cause.positions
        affected, first = np.zeros(cohort.size, bool), np.zeros(cohort.size, np.int64)
        affected[runs] = True
        # The end of a run shows why it failed.
        steps = cohort.steps.astype(np.int64)
        first[runs] = np.maximum(cause.first_steps, steps[runs] - _ENDING)
        facts = FailedFacts(
            f"failure_{cause.cause}",
            runs=cause.runs,
            steps=cause.steps,
            all_runs=cohort.size,
            examples=cohort.examples(affected, steps, lambda run: (first[run], steps[run] - 1)),
            association=against_the_rest(cohort, affected),
            cause=cause,
            # Where no run checks, this tells no failure from a pass. It may not be allowed to.
            is_doubtful=cause.cause == "never_checked" and not cohort.columns["checks"].any(),
        )
        endings = Episodes(cohort.view.rows[runs], first[runs] + 1, steps[runs])
        return Ranked(facts, *self._take(steps * affected), Listed(endings))

    def _take(self, wanted: Values) -> tuple[int, Figure]:
        left = np.maximum(wanted.astype(np.int64) - self._taken, 0)
        self._taken += left
        costs = self._cohort.view.runs.cost_usd
        if np.isnan(costs).all():
            return int(left.sum()), NO_COST
        spread = np.nan_to_num(costs) * left / np.maximum(self._cohort.steps, 1)
        return int(left.sum()), float(summable(spread).sum())

    def _of_rule(self, name: str, threshold: float) -> OfRule:
        return OfRule(self._variant, name, threshold, tuple(self._cohort.knowledge))
