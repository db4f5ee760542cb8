"""Puts the parts of a diagnosis together."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from markov_fast.analysis.diagnosis.association import ThrashingFacts, thrashing
from markov_fast.analysis.diagnosis.cohort import Cohort, Need, summable
from markov_fast.analysis.diagnosis.early import EarlyFacts, predict_early
from markov_fast.analysis.diagnosis.failed_runs import FailureFacts, contrast_outcomes
from markov_fast.analysis.diagnosis.findings import LoopFacts, SignalFacts, assess, sum_up
from markov_fast.analysis.diagnosis.model_fit import FitFacts, assess_fit
from markov_fast.analysis.diagnosis.rules import LOOPS
from markov_fast.analysis.diagnosis.tuning import Tuning
from markov_fast.analysis.diagnosis.what_if import WhatIfFacts, suggest
from markov_fast.analysis.intervals import Estimate, Resampler
from markov_fast.analysis.metrics import Metrics, measure
from markov_fast.analysis.plain import Undefined
from markov_fast.archive.view import View
from markov_fast.errors import InputError

MOST_VARIANTS = 1000


@dataclass(frozen=True)
class DiagnosisFacts:
    runs_with_calls: int
    thresholds: dict[str, float]
    signals: dict[str, SignalFacts | Need]
    loops: dict[str, LoopFacts | Need]
    wasted_repair_share: Estimate | Need
    thrashing: ThrashingFacts | Undefined
    outcomes: FailureFacts | Undefined
    what_ifs: tuple[WhatIfFacts, ...]
    early_prediction: EarlyFacts | Undefined
    model_fit: FitFacts | Undefined

    @property
    def assessed(self) -> list[SignalFacts | LoopFacts]:
        every = (*self.signals.values(), *self.loops.values())
        return [found for found in every if not isinstance(found, Need)]

    @property
    def unknowns(self) -> set[str]:
        """The measurements of single runs that would mislead."""
        parts = {**self.loops, "wasted_repair_share": self.wasted_repair_share}
        return {name for name, found in parts.items() if isinstance(found, Need)}

    @property
    def findings(self) -> list[SignalFacts | LoopFacts]:
        """The signals that fired and the loops to step in on, most steps at stake first."""
        return sorted((it for it in self.assessed if it.association), key=lambda it: -it.steps)


class Examiner:
    """Measures and diagnoses the variants of a view."""

    def __init__(self, view: View, tuning: Tuning, seed: int) -> None:
        self._view, self._tuning, self._seed = view, tuning, seed
        self.counts = view.counts()
        self.tables = self.counts.to_dict()
        self._diagnoses: dict[str, DiagnosisFacts] = {}

    def every_variant(self) -> Iterator[tuple[str, Metrics, DiagnosisFacts]]:
        for variant, table in self.tables.items():
            cohort = self._cohort(variant)
            metrics = measure(cohort.view, table, cohort.resampler)
            yield variant, metrics, self._diagnose(variant, cohort)

    def diagnosis(self, variant: str) -> DiagnosisFacts:
        if variant not in self._diagnoses:
            self._diagnoses[variant] = self._diagnose(variant, self._cohort(variant))
        return self._diagnoses[variant]

    def _cohort(self, variant: str) -> Cohort:
        view, seed = self._view.of_variant(variant), self._seed
        tasks = Resampler(view.runs.task, keys=lambda: view.keys, seed=seed, threads=view.threads)
        return Cohort(view, self.tables[variant], tasks, self._tuning.knowledge)

    def _diagnose(self, variant: str, cohort: Cohort) -> DiagnosisFacts:
        chain, thresholds = self.counts.chain(variant), self._tuning.thresholds
        return DiagnosisFacts(
            int(np.count_nonzero(cohort.steps)),
            thresholds,
            {name: assess(cohort, name, bar) for name, bar in thresholds.items()},
            {name: sum_up(cohort, name) for name in LOOPS},
            _wasted_repair_share(cohort),
            thrashing(cohort),
            contrast_outcomes(cohort),
            suggest(cohort.view, chain, self.tables[variant]),
            predict_early(cohort),
            assess_fit(cohort, chain),
        )


def require_few_variants(view: View) -> None:
    if len(view.members) > MOST_VARIANTS:
        raise InputError(
            f"there are {len(view.members):,} variants, and the limit is {MOST_VARIANTS:,}. "
            "Group on another column with --by (by= in Python)."
        )


def _wasted_repair_share(cohort: Cohort) -> Estimate | Need:
    if need := cohort.lacks(("check", "change")) or cohort.lacks_verdicts_of_checks:
        return need
    shares = cohort.columns["wasted_steps"] / np.maximum(cohort.steps, 1)
    return cohort.resampler.ratio(summable(shares), cohort.steps > 0).within(0, 1)
