"""How runs with some trait fare against the rest. None of it shows a cause."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from markov_fast.analysis.diagnosis.cohort import FEWEST_A_SIDE, Cohort, summable
from markov_fast.analysis.intervals import Values
from markov_fast.analysis.metrics import NO_ROUNDS
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.analysis.significance import side_of_zero

LinkVerdict: TypeAlias = Literal["worse", "better", "undecided", "not_assessable"]


@dataclass(frozen=True)
class Gap:
    """The mean over the affected runs and over the others; `delta` is the first less the second."""

    affected: float
    others: float
    delta: float
    low: Figure
    high: Figure

    @property
    def sign(self) -> int:
        return side_of_zero(self.low, self.high)


@dataclass(frozen=True)
class AssociationFacts:
    success: Gap | Undefined
    score: Gap | Undefined
    steps: Gap | Undefined

    @property
    def telling(self) -> Gap | Undefined:
        """A graded score says more than a verdict, unless it only repeats it."""
        success, score = self.success, self.score
        if isinstance(success, Gap) and isinstance(score, Gap):
            return success if success.sign or success.delta == score.delta else score
        return score or success

    @property
    def verdict(self) -> LinkVerdict:
        if isinstance(gap := self.telling, Undefined):
            return "not_assessable"
        return "better" if gap.sign > 0 else "worse" if gap.sign else "undecided"


def associate(cohort: Cohort, affected: Values, others: Values) -> AssociationFacts:
    score = cohort.view.runs.score
    return AssociationFacts(
        _gap(cohort, cohort.passed, affected, others, cohort.judged, "a verdict"),
        _gap(cohort, score, affected, others, np.isfinite(score), "a score"),
        _gap(cohort, cohort.steps, affected, others, cohort.steps > 0, "steps"),
    )


def _gap(
    cohort: Cohort, values: Values, affected: Values, others: Values, known: Values, what: str
) -> Gap | Undefined:
    if not known.any():
        return Undefined(f"no run has {what}")
    resampler, counted = cohort.resampler, known & (affected | others)
    cells = 2 * resampler.units + others
    runs, sums = (
        np.bincount(cells, weights, 2 * resampler.size).reshape(-1, 2).T
        for weights in (counted, summable(np.where(counted, values, 0)))
    )
    for side, name in zip(runs, ("with", "without"), strict=True):
        if side.sum() < FEWEST_A_SIDE:
            return Undefined(f"fewer than {FEWEST_A_SIDE} runs {name} it have {what}")
    estimate = resampler.contrast(list(zip(sums, runs, strict=True)))
    if values.dtype == bool:
        estimate = estimate.within(-1, 1)
    first, second = (sums.sum(axis=1) / runs.sum(axis=1)).tolist()
    return Gap(first, second, first - second, estimate.low, estimate.high)


@dataclass(frozen=True)
class ThrashingFacts:
    rounds: int
    """A run thrashes if it has more rounds of checks than this."""
    association: AssociationFacts


def thrashing(cohort: Cohort) -> ThrashingFacts | Undefined:
    """Among runs with a check, those with more rounds than the median against the rest."""
    rounds = cohort.view.rounds
    has_round = rounds > 0
    if not has_round.any():
        return NO_ROUNDS
    at_most = np.bincount(rounds[has_round]).cumsum()
    # The most even split, which leaves runs on both sides even if most have the same count.
    usual = max(1, int(np.abs(2 * at_most[:-1] - at_most[-1]).argmin()))
    return ThrashingFacts(usual, associate(cohort, rounds > usual, has_round & (rounds <= usual)))
