"""Puts the parts of a diagnosis together."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from markov_fast import _core
from markov_fast.analysis.diagnosis.association import Thrashing, thrashing
from markov_fast.analysis.diagnosis.catalogue import LOOPS
from markov_fast.analysis.diagnosis.cohort import FEWEST_RUNS, Cohort, examiner_of, summable
from markov_fast.analysis.diagnosis.early import EarlyPrediction, predict_early
from markov_fast.analysis.diagnosis.findings import Finding, rank_findings
from markov_fast.analysis.diagnosis.fit import ModelFit, assess_fit
from markov_fast.analysis.diagnosis.loop_types import Loops, sum_up
from markov_fast.analysis.diagnosis.outcomes import Outcomes, contrast_outcomes
from markov_fast.analysis.diagnosis.settings import Settings
from markov_fast.analysis.diagnosis.signals import Signal, assess_signals
from markov_fast.analysis.diagnosis.what_if import WhatIf, suggest
from markov_fast.analysis.intervals import Estimate, Resampler, Values
from markov_fast.analysis.plain import Undefined
from markov_fast.analysis.wording import counted, listed

if TYPE_CHECKING:
    from markov_fast.archive import Archive
    from markov_fast.chain import Chain
    from markov_fast.chain.counts import Table


@dataclass(frozen=True)
class Diagnosis:
    """Of one variant. Each part says what it found in a `sentence`."""

    summary: str
    findings: tuple[Finding, ...]
    signals: tuple[Signal, ...]
    loops: dict[str, Loops]
    wasted_repair_share: Estimate
    thrashing: Thrashing | Undefined
    outcomes: Outcomes | Undefined
    what_ifs: tuple[WhatIf, ...]
    early_prediction: EarlyPrediction | Undefined
    model_fit: ModelFit | Undefined


class Diagnoser:
    """Holds what the diagnoses of one archive's variants share."""

    def __init__(self, archive: Archive, settings: Settings, rounds: Values) -> None:
        self._archive, self._settings, self._rounds = archive, settings, rounds
        self._examiner = examiner_of(archive)
        self._codes, self._starts, _ = _core.state_codes(archive._core)

    def keys(self, runs: Values) -> Values:
        """Numbers that order runs at random, but alike in any row order."""
        return self._examiner.keys(runs.astype(np.uint32))

    def resampler(self, variant: str, seed: int) -> Resampler:
        archive = self._archive
        runs = archive._members[variant]
        tasks, keys = archive._runs.task[runs], partial(self.keys, runs)
        return Resampler(tasks, keys=keys, seed=seed, threads=archive._threads)

    def diagnose(
        self, variant: str, counts: Table, chain: Chain, resampler: Resampler
    ) -> Diagnosis:
        cohort = Cohort(self._archive, self._examiner, variant, counts, resampler)
        taxonomy = self._archive.taxonomy
        assessed = list(assess_signals(cohort, self._settings))
        signals = tuple(signal for signal, _ in assessed)
        loops = {name: sum_up(cohort, name) for name in LOOPS}
        findings = rank_findings(cohort, assessed, loops)
        return Diagnosis(
            _summary(cohort, findings, signals),
            findings,
            signals,
            loops,
            _wasted_repair_share(cohort),
            thrashing(cohort, self._rounds[cohort.runs]),
            contrast_outcomes(cohort),
            suggest(chain, counts, taxonomy.roles if taxonomy else {}, self._archive._fallback),
            predict_early(cohort, self._codes, self._starts),
            assess_fit(cohort, chain),
        )


def _wasted_repair_share(cohort: Cohort) -> Estimate:
    if missing := cohort.lacks(("check", "change")) or cohort.lacks_verdicts_of_checks:
        return Estimate.undefined(Undefined(f"it needs {missing}"))
    shares = cohort.columns["wasted_steps"] / np.maximum(cohort.steps, 1)
    return cohort.resampler.ratio(summable(shares), cohort.steps > 0).within(0, 1)


def _summary(cohort: Cohort, findings: tuple[Finding, ...], signals: tuple[Signal, ...]) -> str:
    runs = int(np.count_nonzero(cohort.steps))
    blind = [signal for signal in signals if signal.missing]
    if not runs:
        return "No run made a call."
    summary = "Nothing to step in on was found."
    if findings:
        most = listed([finding.title.lower() for finding in findings[:3]])
        summary = f"{counted(len(findings), 'finding')}; most steps are at stake in {most}."
        if len(findings) <= 3:
            summary = f"{counted(len(findings), 'finding')}: {most}."
    if runs < FEWEST_RUNS:
        summary += f" Too few runs for signals: {runs}, and they need {FEWEST_RUNS}."
    elif 2 * len(blind) > len(signals):
        summary += f" {len(blind)} of the {len(signals)} signals could not be assessed."
    return summary
