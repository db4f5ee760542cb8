"""Puts the parts of a diagnosis together."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from markov_fast import _core
from markov_fast._progress import tracked
from markov_fast.analysis.diagnosis.association import thrashing
from markov_fast.analysis.diagnosis.cohort import Cohort, Need, summable
from markov_fast.analysis.diagnosis.early import predict_early
from markov_fast.analysis.diagnosis.evidence import as_finding
from markov_fast.analysis.diagnosis.failed_runs import contrast_outcomes
from markov_fast.analysis.diagnosis.findings import assess, sum_up
from markov_fast.analysis.diagnosis.model_fit import assess_fit
from markov_fast.analysis.diagnosis.ranking import rank
from markov_fast.analysis.diagnosis.rules import LOOPS
from markov_fast.analysis.diagnosis.subjects import Subjects
from markov_fast.analysis.diagnosis.tuning import Tuning
from markov_fast.analysis.diagnosis.what_if import suggest
from markov_fast.analysis.failure_causes import why_failed
from markov_fast.analysis.intervals import Estimate, Resampler
from markov_fast.analysis.metrics import Metrics, measure
from markov_fast.archive.view import View
from markov_fast.chain import Chain
from markov_fast.errors import InputError

MOST_VARIANTS = 1000
_FEWEST_RUNS_SIDE_BY_SIDE = 50_000


class DiagnosisFacts:
    def __init__(
        self, cohort: Cohort, variant: str, chain: Chain, thresholds: dict[str, float]
    ) -> None:
        self.runs_with_calls, self.thresholds = int(np.count_nonzero(cohort.steps)), thresholds
        self.signals = {name: assess(cohort, name, bar) for name, bar in thresholds.items()}
        self.loops = {name: sum_up(cohort, name) for name in LOOPS}
        self.wasted_repair_share = _wasted_repair_share(cohort)
        self.thrashing = thrashing(cohort)
        self.outcomes = contrast_outcomes(cohort)
        self.what_ifs = suggest(cohort.view, chain, cohort.counts)
        self.early_prediction = predict_early(cohort)
        self.model_fit = assess_fit(cohort, chain)

        every = (*self.signals.values(), *self.loops.values())
        self.assessed = [found for found in every if not isinstance(found, Need)]
        may_loop = cohort.columns["failure_loops"] + cohort.columns["degenerate_loops"] > 0
        subjects, self.causes = Subjects(cohort), why_failed(cohort.view, may_loop)
        self.has_outputs = subjects.has_errors or cohort.totals["steps_with_output"] > 0
        self.tools = subjects.tools
        fired = [it for found in self.assessed if (it := as_finding(cohort, found))]
        self.findings = rank(cohort, variant, subjects, fired, list(self.causes.values()))
        parts = {**self.loops, "wasted_repair_share": self.wasted_repair_share}
        self.unknowns = {name for name, found in parts.items() if isinstance(found, Need)}
        """The measurements of single runs that would mislead."""


class Examiner:
    """Measures and diagnoses the variants of a view."""

    def __init__(self, view: View, tuning: Tuning, seed: int) -> None:
        self._view, self._tuning, self._seed = view, tuning, seed
        self.counts = view.counts()
        self.tables = self.counts.to_dict()
        self._diagnoses: dict[str, DiagnosisFacts] = {}

    def every_variant(self) -> Iterator[tuple[str, Metrics, DiagnosisFacts]]:
        view = self._view
        if view.threads or len(self.tables) < 2 or view.rows.size < _FEWEST_RUNS_SIDE_BY_SIDE:
            yield from map(self._in_full, tracked(self.tables))
            return
        # Programs are named here, so that it happens once, and where Ctrl-C can stop it.
        _core.program_names(view.core)
        # While one variant is in NumPy, on one core, another's passes can use the rest.
        pool = ThreadPoolExecutor(2)
        try:
            for pending in tracked([pool.submit(self._in_full, it) for it in self.tables]):
                yield pending.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def diagnosis(self, variant: str) -> DiagnosisFacts:
        if variant not in self._diagnoses:
            self._diagnoses[variant] = self._examine(variant)[1]
        return self._diagnoses[variant]

    def _in_full(self, variant: str) -> tuple[str, Metrics, DiagnosisFacts]:
        cohort, diagnosis = self._examine(variant)
        return variant, measure(cohort.view, cohort.counts, cohort.resampler), diagnosis

    def _examine(self, variant: str) -> tuple[Cohort, DiagnosisFacts]:
        view, seed, tuning = self._view.of_variant(variant), self._seed, self._tuning
        tasks = Resampler(view.runs.task, keys=lambda: view.keys, seed=seed, threads=view.threads)
        cohort = Cohort(view, self.tables[variant], tasks, tuning.knowledge)
        return cohort, DiagnosisFacts(
            cohort, variant, self.counts.chain(variant), tuning.thresholds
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
