"""What to change: the findings that cost one side more steps than the other."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from markov_fast.analysis.diagnosis.catalogue import Remedy
from markov_fast.analysis.diagnosis.diagnose import Diagnoser, Diagnosis
from markov_fast.archive import Archive
from markov_fast.chain import Counts

_MOST_ADVICE = 3
# A finding is advice if it takes half as many steps again as on the other side, and half a step.
_LEAST_RATIO, _LEAST_STEPS = 1.5, 0.5


@dataclass(frozen=True)
class Advice:
    """Steps are those at stake in a run, over all of a variant's runs."""

    variant: str
    name: str
    title: str
    sentence: str
    steps: float
    other_steps: float
    remedy: Remedy


class Adviser:
    def __init__(self, archive: Archive, counts: Counts, diagnoser: Diagnoser, seed: int) -> None:
        self._archive, self._counts, self._seed = archive, counts, seed
        self._diagnoser = diagnoser
        self._diagnoses: dict[str, Diagnosis] = {}

    def advise(self, baseline: str, candidate: str) -> tuple[Advice, ...]:
        advice = []
        for variant, other in ((candidate, baseline), (baseline, candidate)):
            theirs = self._steps_at_stake(other)
            for found in self._diagnosis(variant).findings:
                ours, others = found.steps_per_run, theirs.get(found.name)
                if others is not None and ours >= max(_LEAST_RATIO * others, others + _LEAST_STEPS):
                    words = found.name, found.title, found.sentence
                    advice.append(Advice(variant, *words, ours, others, found.remedy))
        return tuple(sorted(advice, key=lambda each: each.other_steps - each.steps)[:_MOST_ADVICE])

    def _steps_at_stake(self, variant: str) -> Mapping[str, float]:
        """For each signal and type of loop that could be assessed."""
        found, runs = self._diagnosis(variant), len(self._archive._members[variant])
        steps = {signal.name: signal.steps for signal in found.signals}
        steps |= {name: loops.steps for name, loops in found.loops.items()}
        return {name: total / runs for name, total in steps.items() if isinstance(total, int)}

    def _diagnosis(self, variant: str) -> Diagnosis:
        if variant not in self._diagnoses:
            resampler = self._diagnoser.resampler(variant, self._seed)
            table, chain = self._counts._tables[variant], self._counts.chain(variant)
            self._diagnoses[variant] = self._diagnoser.diagnose(variant, table, chain, resampler)
        return self._diagnoses[variant]
