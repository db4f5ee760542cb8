"""The signals that fired and the loops to step in on, ranked by steps at stake."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from markov_fast.analysis.diagnosis.association import Association, associate
from markov_fast.analysis.diagnosis.catalogue import Remedy
from markov_fast.analysis.diagnosis.cohort import Cohort, Example
from markov_fast.analysis.diagnosis.loop_types import Loops
from markov_fast.analysis.diagnosis.signals import Signal
from markov_fast.analysis.intervals import Values

# A type of loop that takes a smaller share of the steps is no finding.
LEAST_LOOP_SHARE = 0.01


@dataclass(frozen=True)
class Finding:
    kind: Literal["signal", "loop"]
    name: str
    title: str
    sentence: str
    runs: int
    steps: int
    """At stake. Findings can share steps."""
    steps_per_run: float
    """Over all the variant's runs."""
    association: Association
    remedy: Remedy
    examples: tuple[Example, ...]


def rank_findings(
    cohort: Cohort, signals: Iterable[tuple[Signal, Values | None]], loops: Mapping[str, Loops]
) -> tuple[Finding, ...]:
    def finding(name: str, source: Signal | Loops, remedy: Remedy, affected: Values) -> Finding:
        is_loop, steps = isinstance(source, Loops), source.steps or 0
        return Finding(
            "loop" if is_loop else "signal",
            name,
            name.replace("_", " ").capitalize() + " loops" * is_loop,
            source.sentence,
            source.runs or 0,
            steps,
            steps / cohort.runs.size,
            _association(cohort, name, affected),
            remedy,
            source.examples,
        )

    findings = [
        finding(signal.name, signal, signal.remedy, affected)
        for signal, affected in signals
        if affected is not None
    ] + [
        finding(name, found, found.remedy, cohort.columns[f"{name}_loops"] > 0)
        for name, found in loops.items()
        if found.remedy and (found.step_share or 0) >= LEAST_LOOP_SHARE
    ]
    return tuple(sorted(findings, key=lambda finding: -finding.steps))


def _association(cohort: Cohort, name: str, affected: Values) -> Association:
    subject = "These runs"
    if name == "gives_up":
        # The signal counts failed runs alone, so a link to failure would be true by definition.
        affected = (cohort.columns["final_laps"] >= 2) & ~cohort.ended_in("LIMIT")
        subject = "All runs that stop so"
    return associate(cohort, affected, ~affected & (cohort.steps > 0), subject)
