"""One variant's runs, and what the core measured in them."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from markov_fast import _core
from markov_fast._sanitize import masked, shortened
from markov_fast.analysis.intervals import Resampler, Values
from markov_fast.analysis.pooling import StateGroups
from markov_fast.chain.counts import Table
from markov_fast.chain.labels import ENDS

if TYPE_CHECKING:
    from markov_fast.archive import Archive

EXAMPLES = 3
_CALL_WIDTH = 120
# The runs that it takes for a signal to fire, and for two kinds of run to be compared.
FEWEST_RUNS, FEWEST_A_SIDE = 10, 5

Evidence: TypeAlias = dict[str, Any]
Place: TypeAlias = tuple[int, int] | tuple[int, int, str | None]


@dataclass(frozen=True)
class Example:
    """A stretch of one run. Steps count from 1, and both ends are included."""

    run_id: str
    task_id: str | None
    first_step: int
    last_step: int
    call: str | None = None
    """The call that a failure or degenerate loop repeats, if its text was kept."""


def examiner_of(archive: Archive) -> _core.Examiner:
    roles = dict(archive.taxonomy.roles) if archive.taxonomy else {}
    return _core.Examiner(archive._core, roles, archive._threads)


def survey(
    examiner: _core.Examiner, runs: Values
) -> tuple[dict[str, Values], tuple[Values, Values], dict[str, Any]]:
    """Counts for each run, by name; the row and the state of each failed call; and totals."""
    names, values, errors, totals = examiner.survey(runs)
    return dict(zip(names, values.reshape(len(names), -1), strict=True)), errors, json.loads(totals)


def summable(values: Values) -> Values:
    """Rounded just enough that every sum of them is exact, and so alike in any row order."""
    if values.dtype.kind != "f":
        return values
    scale = 53 - math.frexp(float(np.abs(values).max()))[1] - values.size.bit_length()
    rounded: Values = np.ldexp(np.round(np.ldexp(values, scale)), -scale)
    return rounded


class Cohort:
    """Every array here has a value for each of the variant's runs."""

    def __init__(
        self,
        archive: Archive,
        examiner: _core.Examiner,
        variant: str,
        counts: Table,
        resampler: Resampler,
    ) -> None:
        self.archive, self.examiner = archive, examiner
        members, every = archive._members[variant], archive._runs
        self.keys = examiner.keys(members.astype(np.uint32))
        """Orders runs at random, but alike in any row order."""
        self.resampler = resampler
        self.runs = members.astype(np.uint32)
        self.steps, self.score = every.steps[members], every.score[members]
        self._ends = every.end[members]
        self.passed, self.judged = self.ended_in("SUCCESS"), ~self.ended_in("UNKNOWN")
        self.groups = StateGroups.of(archive, counts)
        self.places = np.array(self.groups.of_state, np.uint8)
        self.columns, self.errors, self.totals = survey(examiner, self.runs)
        self.state_steps = np.array([sum(counts.get(s, {}).values()) for s in archive.states], int)
        self.total_steps = int(self.state_steps.sum())

    def ended_in(self, end: str) -> Values:
        has_ended: Values = self._ends == ENDS.index(end)
        return has_ended

    def lacks(self, roles: tuple[str, ...], needs_states: bool = False) -> str | None:
        """What is missing for a rule that rests on these roles, if anything is."""
        taxonomy = self.archive.taxonomy
        if not self.total_steps:
            return "calls: no run made one"
        if absent := [role for role in roles if not (taxonomy and taxonomy.roles.get(role))]:
            return f"a taxonomy with the role {' and '.join(absent)}"
        fallback = self.archive._codes([self.archive._fallback])
        has_role = any(set(fallback) & set(self.archive._role(role)) for role in roles)
        is_unfit = not has_role and 2 * self.state_steps[fallback].sum() > self.total_steps
        if is_unfit and (roles or needs_states):
            return "a taxonomy that fits: most calls are unclassified"
        return None

    def steps_in(self, role: str) -> int:
        return int(self.state_steps[self.archive._role(role)].sum())

    @cached_property
    def lacks_verdicts_of_checks(self) -> str | None:
        checks, judged = (int(self.columns[name].sum()) for name in ("checks", "judged_checks"))
        if not checks:
            return "checks: no run made one"
        return "error flags on checks" if 2 * judged < checks else None

    def sample(self, among: Values, most: int) -> Values:
        """Up to `most` of these rows, in the order of their keys."""
        if among.size > most:
            among = among[np.argpartition(self.keys[among], most)[:most]]
        return among[np.argsort(self.keys[among])]

    def examples(
        self, affected: Values, badness: Values, place: Callable[[Evidence, int], Place]
    ) -> tuple[Example, ...]:
        """The worst affected runs. `place` takes a run's evidence and row, and counts from 0."""
        rows = np.flatnonzero(affected)
        badness = badness[rows].astype(np.float64)
        if rows.size > EXAMPLES:
            is_among_worst = badness >= np.partition(badness, -EXAMPLES)[-EXAMPLES]
            rows, badness = rows[is_among_worst], badness[is_among_worst]
        examples = []
        for row in rows[np.lexsort((self.keys[rows], -badness))[:EXAMPLES]].tolist():
            evidence = json.loads(self.examiner.evidence(int(self.runs[row])))
            first, last, *call = place(evidence, row)
            names = evidence["run_id"], evidence["task_id"]
            shown = shortened(masked(call[0]), _CALL_WIDTH) if call and call[0] else None
            examples.append(Example(*names, int(first) + 1, int(last) + 1, shown))
        return tuple(examples)
