"""Measures one candidate against the baseline."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from markov_fast.analysis.comparison.cost_gap import CostGap, cost_gap
from markov_fast.analysis.comparison.design import Design, design_for
from markov_fast.analysis.comparison.difference import Change, Difference, difference
from markov_fast.analysis.intervals import Values, greatest
from markov_fast.analysis.metrics import NO_STEPS, no_thrash_score
from markov_fast.analysis.plain_data import Undefined
from markov_fast.analysis.reliability import Tries, budgets_for, most_tries, success_within, tries
from markov_fast.archive.view import View

METRICS = ("success", "steps", "cost", "score", "thrash_score", "limit_share")
_MOST_EXAMPLES = 3
_MOST_TASKS_NAMED = 10
_NO_RUN = np.iinfo(np.int64).max

T = TypeVar("T")


@dataclass(frozen=True)
class Both(Generic[T]):
    baseline: T
    candidate: T


@dataclass(frozen=True)
class BudgetPair:
    """The share of judged runs that passed within this many steps."""

    steps: int
    baseline: float
    candidate: float


@dataclass(frozen=True)
class Unmatched:
    """Tasks that only one side ran, which are left out."""

    count: int
    examples: tuple[str, ...]


@dataclass(frozen=True)
class CostParts:
    """The change in cost, as the part from taking more steps and the part from dearer steps."""

    from_steps: float
    from_price: float


@dataclass(frozen=True)
class TellingRun:
    """A run that shows where the steps went, with the other side's run of the same task."""

    variant: str
    run_id: str
    task_id: str | None
    state: str
    steps_in_state: int
    steps: int
    other_run_id: str | None
    other_steps_in_state: int | None
    rows: tuple[int, ...] = field(repr=False, compare=False)
    """Of both, in the archive's runs."""


class Matchup:
    def __init__(self, view: View, names: tuple[str, str], seed: int, level: float) -> None:
        self._view, self._runs, self._seed, self._level = view, view.runs, seed, level
        self._members = view.members[names[0]], view.members[names[1]]
        self.design = design_for(view, self._members, seed)
        self._ones = np.ones(len(self._runs.task))
        self._judged = self._design_where(self._runs.judged)
        self._priced = self._design_where(~np.isnan(self._runs.cost_usd))

    def metrics(self) -> dict[str, Difference]:
        runs, rounds = self._runs, self._view.rounds
        no_rounds = Undefined(no_thrash_score(self._view).reason + " on at least one side")
        return {
            "success": self._mean(self._judged, runs.passed, "a verdict", 1),
            "steps": self._mean(self.design, runs.steps, "steps"),
            "cost": self._mean(self._priced, runs.cost_usd, "a cost", unit=0),
            "score": self._mean(self._design_where(~np.isnan(runs.score)), runs.score, "a score"),
            "thrash_score": difference(self.design, rounds, rounds > 0, self._level, no_rounds),
            "limit_share": self._mean(self.design, runs.limited, "an end", 1),
        }

    def clusters(self) -> dict[str, Difference]:
        return {
            name: difference(self.design, inside, self._runs.steps, self._level, NO_STEPS, 1)
            for name, inside in self._view.cluster_steps.items()
        }

    def cost_parts(self) -> CostParts | None:
        if self._priced is None:
            return None
        columns = self._runs.cost_usd, self._runs.steps, self._ones
        totals = np.array([side.sum(*columns).sum(axis=0) for side in self._priced.poolings])
        cost, steps = totals[:, 0] / totals[:, 2], totals[:, 1] / totals[:, 2]
        if not steps.all():
            return None
        price = cost / steps
        return CostParts(
            float(np.diff(steps)[0] * price.mean()), float(np.diff(price)[0] * steps.mean())
        )

    def cost_gap(self) -> CostGap | None:
        return cost_gap(self._view, self._priced, self._level)

    def unmatched_tasks(self) -> Both[Unmatched]:
        found = []
        for members, pooling in zip(self._members, self.design.poolings, strict=True):
            left = members[~np.isin(members, pooling.runs, kind="table")]
            firsts = left[np.unique(self._runs.task[left], return_index=True)[1]]
            names = [self._view.core.names_of(run) for run in firsts[:_MOST_TASKS_NAMED]]
            found.append(Unmatched(len(firsts), tuple(task or run for run, task in names)))
        return Both(*found)

    def tries(self) -> Both[tuple[Tries, ...]]:
        """Each k is taken over the tasks where both sides have that many runs."""
        if self._judged is None:
            return Both((), ())
        task, width = self._runs.task, int(self._runs.task.max()) + 1
        sides = [side.runs for side in self._judged.poolings]
        judged = [np.bincount(task[runs], None, width) for runs in sides]
        passed = [np.bincount(task[runs], self._runs.passed[runs], width) for runs in sides]
        is_paired = self._judged.name != "unpaired"
        reach = [np.minimum(*judged)] * 2 if is_paired else judged
        most = min(map(most_tries, reach))
        return Both(*(tries(*side, most) for side in zip(judged, passed, reach, strict=True)))

    def success_by_budget(self) -> tuple[BudgetPair, ...]:
        if self._judged is None:
            return ()
        steps, passed, sides = self._runs.steps, self._runs.passed, self._judged.poolings
        budgets = budgets_for(np.concatenate([steps[side.runs] for side in sides]))
        first, second = (
            success_within(budgets, steps[side.runs], passed[side.runs], side.weights).tolist()
            for side in sides
        )
        return tuple(map(BudgetPair, budgets, first, second))

    def examples(self, by_state: dict[str, Change]) -> tuple[TellingRun, ...]:
        """Where the side with more steps outspends the other most, in the state that leads."""
        deltas = {state: found.delta or 0.0 for state, found in by_state.items()}
        sign = np.sign(sum(deltas.values()))
        state = max(deltas, key=lambda name: sign * deltas[name], default=None)
        view, task = self._view, self._runs.task
        if not sign or state not in view.states:
            return ()
        spent = view.steps_in([state]).astype(np.int64)
        lighter, heavier = (side.runs for side in self.design.poolings[:: int(sign)])
        # For each task, the other side's fewest such steps.
        fewest = np.full(int(task.max()) + 1, _NO_RUN)
        np.minimum.at(fewest, task[lighter], spent[lighter])
        least = fewest[task[heavier]]
        excess = spent[heavier] - np.where(least == _NO_RUN, 0, least)
        examples = []
        for run in self._greatest(heavier[excess > 0], excess[excess > 0], _MOST_EXAMPLES):
            others = lighter[task[lighter] == task[run]]
            (other,) = self._greatest(others, -spent[others], 1) or [-1]
            examples.append(self._example(state, spent, run, other))
        return tuple(examples)

    def _greatest(self, runs: Values, values: Values, most: int) -> list[int]:
        """Ties go alike in any row order."""
        worst = greatest(values, lambda at: self._view.narrowed(runs[at]).keys, most)
        return [int(runs[at]) for at in worst]

    def _example(self, state: str, spent: Values, run: int, other: int) -> TellingRun:
        run_id, task_id = self._view.core.names_of(run)
        return TellingRun(
            variant=self._view.archive.variants[self._runs.variant[run]],
            run_id=run_id,
            task_id=task_id,
            state=state,
            steps_in_state=int(spent[run]),
            steps=int(self._runs.steps[run]),
            other_run_id=None if other < 0 else self._view.core.names_of(other)[0],
            other_steps_in_state=None if other < 0 else int(spent[other]),
            rows=tuple(int(self._view.rows[at]) for at in (run, other) if at >= 0),
        )

    def _design_where(self, is_known: Values) -> Design | None:
        """Over those of the compared runs that have a figure."""
        first, second = (side.runs[is_known[side.runs]] for side in self.design.poolings)
        if not (first.size and second.size):
            return None
        if first.size + second.size == sum(side.runs.size for side in self.design.poolings):
            return self.design
        return design_for(self._view, (first, second), self._seed)

    def _mean(
        self,
        design: Design | None,
        values: Values,
        what: str,
        most: float = np.inf,
        unit: float = 1,
    ) -> Difference:
        missing = Undefined(f"at least one side has no run with {what}")
        if design is None:
            return Difference.unavailable(missing)
        return difference(design, values, self._ones, self._level, missing, most, unit)
