"""What separates failures from successes: one chain for each, on the same tasks if possible."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from markov_fast.analysis.diagnosis.cohort import FEWEST_A_SIDE, FEWEST_RUNS, Cohort
from markov_fast.analysis.diagnosis.two_chains import TwoChains
from markov_fast.analysis.intervals import Floats
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.analysis.significance import side_of_zero

Basis: TypeAlias = Literal["same_task", "across_tasks"]


@dataclass(frozen=True)
class Ending:
    runs: int
    expected_steps: float


@dataclass(frozen=True)
class Extra:
    """Steps a run in failures, less those in successes."""

    delta: Figure
    low: Figure
    high: Figure

    @property
    def is_clear(self) -> bool:
        return bool(side_of_zero(self.low, self.high))


@dataclass(frozen=True)
class Divergence:
    from_: str
    to: str
    success: float
    failure: float
    p_adjusted: float


@dataclass(frozen=True)
class FailureFacts:
    """Runs stopped by a limit are failures here; runs without a verdict are left out."""

    basis: Basis
    tasks: int
    success: Ending
    failure: Ending
    steps: Extra
    steps_by_state: dict[str, Extra]
    transitions: tuple[Divergence, ...]


def contrast_outcomes(cohort: Cohort) -> FailureFacts | Undefined:
    if not cohort.judged.any():
        return Undefined("no run has a verdict")
    failed = cohort.judged & ~cohort.passed
    weights, tasks, is_paired = _weights(cohort)
    sizes = [int(np.count_nonzero(side & (weights > 0))) for side in (cohort.passed, failed)]
    if min(sizes) < FEWEST_A_SIDE:
        return Undefined(f"it takes {FEWEST_A_SIDE} runs that passed and as many that failed")
    sides = TwoChains.of_runs(cohort, failed, weights)
    success, failure = map(Ending, sizes, sides.mean_steps())
    total, parts = sides.extra_steps()
    steps = Extra(total.value, total.low, total.high)
    by_state = {state: Extra(it.value, it.low, it.high) for state, it in parts.items()}
    basis: Basis = "same_task" if is_paired else "across_tasks"
    return FailureFacts(basis, tasks, success, failure, steps, by_state, sides.shifts(Divergence))


def _weights(cohort: Cohort) -> tuple[Floats, int, bool]:
    """Each run's weight, the tasks compared, and whether they are the same for both outcomes."""
    tasks, passed, judged = cohort.resampler.task_of_run, cohort.passed, cohort.judged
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
