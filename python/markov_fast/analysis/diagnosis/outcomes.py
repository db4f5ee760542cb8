"""What separates failures from successes: one chain for each, on the same tasks if possible."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from markov_fast.analysis.diagnosis.cohort import FEWEST_A_SIDE, FEWEST_RUNS, Cohort
from markov_fast.analysis.diagnosis.sides import Sides
from markov_fast.analysis.diagnosis.wording import between, percent
from markov_fast.analysis.intervals import Estimate, Floats
from markov_fast.analysis.plain import Figure, Undefined
from markov_fast.analysis.wording import counted, listed, number


@dataclass(frozen=True)
class Side:
    runs: int
    expected_steps: float


@dataclass(frozen=True)
class Extra:
    """Steps a run in failures, less those in successes."""

    delta: Figure
    low: Figure
    high: Figure

    @classmethod
    def of(cls, estimate: Estimate) -> Extra:
        return cls(estimate.value, estimate.low, estimate.high)

    @property
    def is_clear(self) -> bool:
        return (self.low or 0) > 0 or (self.high or 0) < 0


@dataclass(frozen=True)
class Transition:
    from_: str
    to: str
    success: float
    failure: float
    p_adjusted: float


@dataclass(frozen=True)
class Outcomes:
    """Runs stopped by a limit are failures here; runs without a verdict are left out."""

    sentence: str
    basis: Literal["same_task", "across_tasks"]
    tasks: int
    success: Side
    failure: Side
    steps: Extra
    steps_by_state: dict[str, Extra]
    transitions: tuple[Transition, ...]


def contrast_outcomes(cohort: Cohort) -> Outcomes | Undefined:
    if not cohort.judged.any():
        return Undefined("no run has a verdict")
    failed = cohort.judged & ~cohort.passed
    weights, tasks, is_paired = _weights(cohort)
    sizes = [int(np.count_nonzero(side & (weights > 0))) for side in (cohort.passed, failed)]
    if min(sizes) < FEWEST_A_SIDE:
        return Undefined(f"it takes {FEWEST_A_SIDE} runs that passed and as many that failed")
    sides = Sides.of_runs(cohort, failed, weights)
    success, failure = map(Side, sizes, sides.mean_steps())
    total, parts = sides.extra_steps()
    steps, by_state = Extra.of(total), {state: Extra.of(part) for state, part in parts.items()}
    transitions = tuple(
        Transition(it.source, it.target, it.first, it.second, it.p_adjusted)
        for it in sides.shifts()
    )

    gap = between(steps.low, steps.high, "+.1f")
    where = f"On the {counted(tasks, 'task')} that it both passes and fails, failures"
    sentence = (
        f"{where if is_paired else 'Failures'} take {failure.expected_steps:.1f} steps and "
        f"successes {success.expected_steps:.1f} (a gap of {gap})"
        f"{_largest_parts(steps, by_state)}."
    )
    for it in transitions[:1]:
        sentence += (
            f" {it.from_} leads to {it.to} {percent(it.failure)} of the time in failures and "
            f"{percent(it.success)} in successes."
        )
    if not is_paired and (steps.is_clear or transitions):
        sentence += " The tasks differ, so harder tasks may explain this."
    basis: Literal["same_task", "across_tasks"] = "same_task" if is_paired else "across_tasks"
    return Outcomes(sentence, basis, tasks, success, failure, steps, by_state, transitions)


def _weights(cohort: Cohort) -> tuple[Floats, int, bool]:
    """Each run's weight, the tasks compared, and whether they are the same for both outcomes."""
    tasks, passed, judged = cohort.resampler._tasks, cohort.passed, cohort.judged
    if cohort.resampler.is_one_task:
        return judged.astype(np.float64), 1, True
    cells = 2 * tasks + passed
    sizes = np.bincount(cells[judged], minlength=2 * cohort.resampler.tasks)
    failures, successes = sizes[::2] > 0, sizes[1::2] > 0
    is_mixed, every = failures & successes, int(np.count_nonzero(failures | successes))
    mixed = int(np.count_nonzero(is_mixed))
    if mixed < min(FEWEST_RUNS, every):
        return judged.astype(np.float64), every, False
    return (judged & is_mixed[tasks]) / np.maximum(sizes[cells], 1), mixed, True


def _largest_parts(steps: Extra, by_state: dict[str, Extra]) -> str:
    if not steps.is_clear:
        return ": no clear difference"
    parts = {state: part.delta or 0.0 for state, part in by_state.items() if part.is_clear}
    largest = sorted(parts, key=lambda state: -abs(parts[state]))[:3]
    return (
        ", chiefly " + listed([f"{number(parts[s], sign=True)} {s}" for s in largest])
        if largest
        else ""
    )
