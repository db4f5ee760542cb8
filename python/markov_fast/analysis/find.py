"""Episodes: stretches of steps that match a search, and how the runs with them fare."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from markov_fast import _core
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.archive.conditions import encodable
from markov_fast.archive.view import View
from markov_fast.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

Numbers = NDArray[np.integer[Any]]


class Matches(NamedTuple):
    """By run, then by first step. Steps count from 1, and both ends are included."""

    runs: Numbers
    """Positions in the view."""
    first: Numbers
    last: Numbers

    def take(self, which: NDArray[Any]) -> Matches:
        return Matches(*(column[which] for column in self))

    def overlapping(self, others: Matches) -> Matches:
        """Those that share a step with any of the others."""
        reach = np.append(-1, np.maximum.accumulate(_places(others.runs, others.last)))
        starts = _places(others.runs, others.first)
        begun = starts.searchsorted(_places(self.runs, self.last), side="right")
        return self.take(reach[begun] >= _places(self.runs, self.first))


def _places(runs: Numbers, steps: Numbers) -> NDArray[np.int64]:
    places: NDArray[np.int64] = runs.astype(np.int64) << 32 | steps.astype(np.int64)
    return places


def merged(parts: Sequence[Sequence[Numbers]]) -> Matches:
    """In order, and each once."""
    rows = np.concatenate([np.column_stack(part).astype(np.int64) for part in parts])
    return Matches(*np.unique(rows, axis=0).T)


@dataclass(frozen=True)
class Query:
    """It is false if it asks for nothing."""

    pattern: str | None = None
    loop: str | None = None
    program: str | None = None
    input: str | None = None
    error: str | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, str | None):
                raise InputError(f"{name} must be text, not {type(value).__name__}.")

    def __bool__(self) -> bool:
        return any(value is not None for value in vars(self).values())

    @property
    def needs_details(self) -> bool:
        return (self.program, self.input, self.error) != (None, None, None)


def search(view: View, query: Query, within: Matches | None = None) -> Matches:
    """The episodes of the first that is given of `within`, the pattern, the loop and the call,
    which share a step with one of each of the others. With none given, each run is an episode."""
    pattern, loop, *call = (it and encodable(it) for it in vars(query).values())
    found = [] if within is None else [within]
    if pattern is not None:
        known = view.taxonomy.states if view.taxonomy else ()
        absent = [state for state in known if state not in view.states]
        found.append(Matches(*_core.find_pattern(view.core, pattern, absent)))
    if loop is not None:
        found.append(Matches(*_core.find_loops(view.core, loop)))
    if query.needs_details:
        found.append(Matches(*_core.find_calls(view.core, *call)))
    if found:
        return reduce(Matches.overlapping, found)
    steps = view.runs.steps
    return Matches(np.arange(steps.size), np.minimum(steps, 1), steps)


def match_table(view: View, matches: Matches) -> pa.Table:
    import pyarrow as pa

    from markov_fast.archive.selection import run_names

    table = pa.table(run_names(view.archive, view.rows[matches.runs]))
    table = table.append_column("first_step", pa.array(matches.first.astype(np.int64)))
    return table.append_column("last_step", pa.array(matches.last.astype(np.int64)))


@dataclass(frozen=True)
class Side:
    """The runs with an episode, or those without."""

    runs: int
    judged: int
    passed: int
    pass_rate: Figure


@dataclass(frozen=True)
class VariantMatches:
    episodes: int
    runs: int
    with_: Side
    without: Side


def by_variant(view: View, matches: Matches) -> dict[str, VariantMatches]:
    runs = view.runs
    episodes = np.bincount(matches.runs, minlength=len(runs.steps))
    is_judged, is_passed = runs.judged, runs.passed

    def side(members: Numbers) -> Side:
        judged, passed = int(is_judged[members].sum()), int(is_passed[members].sum())
        rate = passed / judged if judged else Undefined("no such run has a verdict")
        return Side(len(members), judged, passed, rate)

    def of(members: Numbers) -> VariantMatches:
        counts = episodes[members]
        sides = side(members[counts > 0]), side(members[counts == 0])
        return VariantMatches(int(counts.sum()), len(members), *sides)

    return {name: of(members) for name, members in view.members.items()}


def spread(view: View, matches: Matches, most: int) -> Matches:
    """Some to show: from each variant in turn, and from every run before a second from any."""
    variants = view.runs.variant[matches.runs]
    in_run = _ranks(matches.runs)
    order = np.lexsort((in_run, variants))
    turns = np.empty_like(order)
    turns[order] = _ranks(variants[order])
    chosen = np.argsort(turns, kind="stable")[:most]
    return matches.take(chosen[np.lexsort((chosen, variants[chosen]))])


def _ranks(ascending: Numbers) -> NDArray[np.intp]:
    """How many equal values come before each."""
    return np.arange(ascending.size) - ascending.searchsorted(ascending)


@dataclass(frozen=True)
class Sketch:
    """What an episode is made of."""

    states: tuple[tuple[str, bool], ...]
    """Each step's state, and whether its call ended in an error."""
    call: tuple[int, str, str, str] | None
    """The step, tool, input and error of its first call that failed, or else of its first."""


def sketch(view: View, run: int, first: int, last: int) -> Sketch:
    if not first:
        return Sketch((), None)
    codes, (start,), _, names = view.narrowed(np.array([run])).state_codes()
    steps = range(first, last + 1)
    failed = {step + 1 for step in view.core.failed_steps(run) if step + 1 in steps}
    states = tuple((names[codes[start + step - 1]], step in failed) for step in steps)
    step = min(failed, default=first)
    call = _core.quoted_call(view.core, run, step)
    return Sketch(states, (step, *call) if call else None)
