"""How runs with some trait fare against the rest. None of it shows a cause."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from markov_fast.analysis.diagnosis.cohort import FEWEST_A_SIDE, Cohort, summable
from markov_fast.analysis.diagnosis.wording import between, percent
from markov_fast.analysis.intervals import Values
from markov_fast.analysis.plain import Figure, Undefined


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
        """0 unless the interval is clear of zero."""
        if isinstance(self.low, Undefined) or isinstance(self.high, Undefined):
            return 0
        return (self.low > 0) - (self.high < 0)


@dataclass(frozen=True)
class Association:
    verdict: Literal["worse", "better", "undecided", "not_assessable"]
    sentence: str
    success: Gap | Undefined
    score: Gap | Undefined
    steps: Gap | Undefined


def associate(
    cohort: Cohort, affected: Values, others: Values, subject: str = "These runs"
) -> Association:
    success = _gap(cohort, cohort.passed, affected, others, cohort.judged, "a verdict")
    score = _gap(cohort, cohort.score, affected, others, np.isfinite(cohort.score), "a score")
    steps = _gap(cohort, cohort.steps, affected, others, cohort.steps > 0, "steps")
    # A graded score says more than a verdict, unless it only repeats it.
    if score and not (success and (success.sign or success.delta == score.delta)):
        gap, interval = score, between(score.low, score.high, "+.3g")
        figures = f"score {score.affected:.3g} against {score.others:.3g} ({interval})"
        link = (
            "no clear link to the score",
            "it goes with higher scores",
            "it goes with lower scores",
        )
    elif success:
        gap, interval = success, between(success.low, success.high, "+.0f", 100)
        figures = f"pass {percent(gap.affected)} against {percent(gap.others)} ({interval} points)"
        link = ("no clear link to failure", "it goes with success", "it goes with failure")
    else:
        assert isinstance(success, Undefined)
        sentence = f"Its link to failure is unknown: {success.reason}."
        return Association("not_assessable", sentence, success, score, steps)
    verdicts: tuple[Literal["undecided", "better", "worse"], ...] = ("undecided", "better", "worse")
    sentence = f"{subject} {figures}: {link[gap.sign]}."
    return Association(verdicts[gap.sign], sentence, success, score, steps)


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
class Thrashing:
    sentence: str
    rounds: int
    """A run thrashes if it has more rounds of checks than this."""
    association: Association


def thrashing(cohort: Cohort, rounds: Values) -> Thrashing | Undefined:
    """Among runs with a check, those with more rounds than the median against the rest."""
    has_round = rounds > 0
    if not has_round.any():
        return Undefined("no run has a check")
    at_most = np.bincount(rounds[has_round]).cumsum()
    # The most even split, which leaves runs on both sides even if most have the same count.
    usual = max(1, int(np.abs(2 * at_most[:-1] - at_most[-1]).argmin()))
    subject = f"Runs with {usual + 1} or more rounds of checks"
    link = associate(cohort, rounds > usual, has_round & (rounds <= usual), subject)
    figures = link.sentence.rpartition(":")[0]
    sentence = {
        "worse": f"Thrashing goes with worse results here. {figures}.",
        "better": f"Thrashing goes with better results here, not with failure. {figures}.",
        "undecided": f"Thrashing does not predict failure here. {figures}.",
        "not_assessable": link.sentence.replace("Its link", "Thrashing's link"),
    }[link.verdict]
    return Thrashing(sentence, usual, link)
