"""Why runs failed. docs/audit.md defines each cause."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from markov_fast import _core
from markov_fast.analysis.audit.statuses import (
    commonest_statuses,
    is_infrastructure,
    is_stuck,
    runs_whose_status,
)
from markov_fast.analysis.intervals import Floats
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.archive.stated import stated_numbers
from markov_fast.archive.view import View

CAUSES = (
    "infrastructure",
    "limit",
    "no_calls",
    "empty_patch",
    "stuck",
    "never_checked",
    "last_check_failed",
    "wrong_answer",
)
"""A run has the first that applies."""
NOT_FAILED = len(CAUSES)
# The core's endings are the last causes, in the same order.
_FIRST_ENDING = CAUSES.index("stuck")


@dataclass(frozen=True)
class Report:
    """How many runs the harness's own tests found in each condition. No run has two."""

    not_applied: int
    broke_others: int
    """All of the task's tests pass, but some that passed before now fail."""
    partly_fixed: int
    not_fixed: int


@dataclass(frozen=True)
class CauseFacts:
    cause: str
    runs: int
    failed: int
    """The runs that failed, for any cause."""
    steps: int
    cost_usd: Figure
    """Of those of the runs that have a cost."""
    statuses: dict[str, int]
    """Their commonest exit statuses."""
    report: Report
    positions: NDArray[np.intp]
    """In the view."""
    first_steps: NDArray[np.uint32]
    """For each, from 0: where its last loop, change or check began, whichever is the cause."""


class _Failures:
    """The failed runs of a view."""

    def __init__(self, view: View, may_loop: NDArray[np.bool_] | None = None) -> None:
        self.positions = np.flatnonzero(view.runs.judged & ~view.runs.passed)
        self.view = failed = view.narrowed(self.positions)
        loops = np.ones(self.positions.size, bool) if may_loop is None else may_loop[self.positions]
        endings, self.first_steps = np.zeros(loops.size, np.uint8), np.zeros(loops.size, np.uint32)
        for kind in (True, False):
            if (among := np.flatnonzero(loops == kind)).size:
                found = _core.endings(failed.narrowed(among).core, kind)
                endings[among], self.first_steps[among] = found
        runs = failed.runs
        earlier = [
            runs_whose_status(failed, is_infrastructure),
            runs.limited,
            runs.steps + runs.subagent_steps == 0,
            self._stated("has_patch") == 0,
            runs_whose_status(failed, is_stuck),
        ]
        by_ending = endings.astype(np.intp) + _FIRST_ENDING
        self.causes = np.select(earlier, list(range(len(earlier))), by_ending)

    def report(self, among: NDArray[np.bool_]) -> Report:
        return Report(*np.bincount(self._conditions[among], minlength=5)[:4].tolist())

    @cached_property
    def _conditions(self) -> NDArray[np.intp]:
        passed, failed, broken = (
            self._stated(f"tests_{which}") for which in ("passed", "failed", "broken")
        )
        conditions = [
            (self._stated("patch_applied") == 0) & (self._stated("has_patch") != 0),
            (failed == 0) & (broken > 0),
            (failed > 0) & (passed > 0),
            (failed > 0) & (passed == 0),
        ]
        return np.select(conditions, list(range(len(conditions))), len(conditions))

    def _stated(self, column: str) -> Floats:
        numbers = stated_numbers(self.view, column)
        return np.full(self.positions.size, np.nan) if numbers is None else numbers


def failure_causes(view: View) -> NDArray[np.uint8]:
    """For each run a position in `CAUSES`, or `NOT_FAILED` if it passed or has no verdict."""
    failures, causes = _Failures(view), np.full(view.runs.steps.size, NOT_FAILED, np.uint8)
    causes[failures.positions] = failures.causes
    return causes


def cause_names(view: View) -> list[str | None]:
    names = (*CAUSES, None)
    return [names[code] for code in failure_causes(view).tolist()]


def why_failed(view: View, may_loop: NDArray[np.bool_] | None = None) -> dict[str, CauseFacts]:
    """The causes that occur, the commonest first. It is quicker if told which runs have loops."""
    failures = _Failures(view, may_loop)
    runs, counts = failures.view.runs, np.bincount(failures.causes)

    def facts(code: int) -> CauseFacts:
        has_it = failures.causes == code
        # Sorted, so that the sum is the same in any row order.
        costs = np.sort(runs.cost_usd[has_it & ~np.isnan(runs.cost_usd)])
        return CauseFacts(
            cause=CAUSES[code],
            runs=int(counts[code]),
            failed=has_it.size,
            steps=int(runs.steps[has_it].sum()),
            cost_usd=float(costs.sum()) if costs.size else Undefined("these runs have no cost"),
            statuses=commonest_statuses(failures.view, has_it),
            report=failures.report(has_it),
            positions=failures.positions[has_it],
            first_steps=failures.first_steps[has_it],
        )

    ranked = np.argsort(-counts, kind="stable").tolist()
    return {CAUSES[code]: facts(code) for code in ranked if counts[code]}
