"""One variant's runs, and what the core measured in them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from markov_fast._sanitize import masked, shortened
from markov_fast.analysis.intervals import Resampler, Values, greatest
from markov_fast.analysis.pooling import StateGroups, steps_by_state
from markov_fast.archive.view import View
from markov_fast.chain.counts import Moves
from markov_fast.chain.naming import ENDS

_EXAMPLES, _CALL_WIDTH = 3, 120
# The runs that it takes for a signal to fire, and for two kinds of run to be compared.
FEWEST_RUNS, FEWEST_A_SIDE = 10, 5
_FEWEST_ERRORS, _LEAST_FLAGGED = 20, 0.9

Locator: TypeAlias = Callable[[int], tuple[int, int] | tuple[int, int, str | None]]
"""For a run, the first and the last step to show, counted from 0, and perhaps a call to quote."""


@dataclass(frozen=True)
class Need:
    """What the runs would have to have for a rule to apply."""

    what: str
    facts: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Excerpt:
    """A stretch of one run. Steps count from 1, and both ends are included."""

    run_id: str
    task_id: str | None
    first_step: int
    last_step: int
    call: str | None
    """The call that a failure or degenerate loop repeats, if its text was kept."""
    row: int = field(repr=False, compare=False)
    """In the archive's runs."""


def summable(values: Values) -> Values:
    """Rounded just enough that every sum of them is exact, and so alike in any row order."""
    if values.dtype.kind != "f":
        return values
    scale = 53 - math.frexp(float(np.abs(values).max()))[1] - values.size.bit_length()
    rounded: Values = np.ldexp(np.round(np.ldexp(values, scale)), -scale)
    return rounded


class Cohort:
    """What a rule measures. Every array here has a value for each of the variant's runs."""

    def __init__(self, view: View, counts: Moves, resampler: Resampler, knowledge: list[str]):
        self.view, self.counts, self.resampler, self.knowledge = view, counts, resampler, knowledge
        self.steps, self.passed, self.judged = view.runs.steps, view.runs.passed, view.runs.judged
        self.groups = StateGroups(view.states, counts)
        self.totals = view.core.survey()
        self.columns = self.totals["columns"]
        """The counts of `profile.rs`, and `TYPE_loops` and `TYPE_steps` for each type of loop."""
        self.state_steps = steps_by_state(view.states, counts)
        self.size, self.total_steps = self.steps.size, sum(self.state_steps.values())

    def ended_in(self, end: str) -> Values:
        has_ended: Values = self.view.runs.end == ENDS.index(end)
        return has_ended

    def lacks(self, roles: tuple[str, ...], needs_states: bool = False) -> Need | None:
        """What is missing for a rule that rests on these roles, if anything is."""
        view = self.view
        if not self.total_steps:
            return Need("calls")
        if absent := tuple(role for role in roles if not view.roles.get(role)):
            return Need("roles", absent)
        has_role = any(view.fallback in view.roles[role] for role in roles)
        is_unfit = not has_role and 2 * self.state_steps.get(view.fallback, 0) > self.total_steps
        return Need("fitting_taxonomy") if is_unfit and (roles or needs_states) else None

    @cached_property
    def lacks_verdicts_of_checks(self) -> Need | None:
        checks, judged = (int(self.columns[name].sum()) for name in ("checks", "judged_checks"))
        if not checks:
            return Need("checks")
        return Need("judged_checks") if 2 * judged < checks else None

    @cached_property
    def error_paths(self) -> list[tuple[int, Values]] | Need:
        """The codes of the three states that fail most, with each run's failures in them."""
        if need := self.lacks((), needs_states=True):
            return need
        flagged = int(self.columns["judged_steps"].sum()) / self.total_steps
        if flagged < _LEAST_FLAGGED:
            return Need("judged_steps", (_LEAST_FLAGGED, flagged))
        runs, states = self.totals["errors"]
        if states.size < _FEWEST_ERRORS:
            return Need("errors", (_FEWEST_ERRORS, states.size))
        worst = np.argsort(-np.bincount(states, minlength=3), kind="stable")[:3].tolist()
        return [(code, np.bincount(runs[states == code], minlength=self.size)) for code in worst]

    def sample(self, among: Values, most: int) -> Values:
        """Up to `most` of these runs, in the order of their keys."""
        if among.size > most:
            among = among[np.argpartition(self.view.keys[among], most)[:most]]
        return among[np.argsort(self.view.keys[among])]

    def where(self, what: str) -> Locator:
        """Locates a run's longest `fixing`, `searching` or `exploring`, or all its `failing`."""
        return lambda run: self.view.core.spans(run)[what]

    def last(self, steps: Values) -> Locator:
        """Locates so many steps at the end of each run."""
        return lambda run: (self.steps[run] - steps[run], self.steps[run] - 1)

    def examples(self, affected: Values, badness: Values, locate: Locator) -> tuple[Excerpt, ...]:
        """The worst affected runs."""
        view, runs, examples = self.view, np.flatnonzero(affected), []
        worst = greatest(badness[runs].astype(float), lambda at: view.keys[runs[at]], _EXAMPLES)
        for run in runs[worst].tolist():
            first, last, *call = locate(run)
            shown = shortened(masked(call[0]), _CALL_WIDTH) if call and call[0] else None
            steps = int(first) + 1, int(last) + 1
            examples.append(Excerpt(*view.core.names_of(run), *steps, shown, int(view.rows[run])))
        return tuple(examples)
