"""The total, and each way to divide it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from markov_fast import _core
from markov_fast._sanitize import masked
from markov_fast.analysis.intervals import Floats, Values
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.archive.view import View

SOURCES = _core.Ledger.sources()
UNKNOWN = "unknown"
NO_STEP = "(no step)"
NO_COST = Undefined("no run has a recorded cost, or tokens with a price")


@dataclass(frozen=True)
class Tokens:
    """Each token is counted once: `input` is what was neither read from the cache nor written."""

    input: int
    cache_read: int
    cache_write: int
    output: int


@dataclass(frozen=True)
class Bill:
    """In dollars. Each `by_` sums to the total, but `by_program` to the source `tool_results`."""

    total_usd: Figure
    recorded_usd: float
    estimated_usd: float
    """Of the runs that record no cost."""
    runs: int
    recorded_runs: int
    estimated_runs: int
    tokens: Tokens
    by_source: dict[str, float]
    by_model: dict[str, float]
    by_program: dict[str, float]
    by_project: dict[str, float]
    by_day: dict[str, float]
    by_variant: dict[str, float]
    by_state: dict[str, float]
    per_visit: dict[str, float]
    """What one step in each state costs."""
    by_day_and_source: dict[str, dict[str, float]]


def figure(view: View, name: str) -> Floats:
    """One of the ledger's figures, for each run of the view."""
    return view.ledger.figure(name)[view.rows]


def by_source(view: View) -> Floats:
    """`[run, source]`. A run that is only partly priced has what is."""
    return view.ledger.by_source(view.core).reshape(-1, len(SOURCES))


def labels(view: View, column: str) -> tuple[list[str], Values]:
    """The names in a column of the runs, of which the first is empty, and each run's position."""
    names, of_row = view.ledger.labels(column)
    return names, of_row[view.rows]


def largest_first(amounts: Iterable[tuple[str, float]]) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    for name, usd in amounts:
        sums[masked(name) or UNKNOWN] += usd
    return dict(sorted(sums.items(), key=lambda entry: (-entry[1], entry[0])))


def bill(view: View, sources: Floats) -> Bill:
    """`sources` is `by_source(view)`."""
    spent, by_state = view.ledger.sums(view.core)
    lines = [(model, _day(day), usd) for model, day, _, usd in spent if usd is not None]
    days: dict[str, Floats] = defaultdict(lambda: np.zeros(len(SOURCES)))
    for _, day, usd in sorted(lines, key=lambda line: line[1]):
        days[day] += usd
    of_run, has_dollars = sources.sum(axis=1), figure(view, "has_dollars") > 0
    is_recorded = figure(view, "is_recorded") > 0
    recorded, estimated = float(of_run[is_recorded].sum()), float(of_run[~is_recorded].sum())

    def by_label(names: Iterable[str], of_each: Values) -> dict[str, float]:
        sums, runs = np.bincount(of_each, of_run), np.bincount(of_each, has_dollars)
        named = zip(names, sums.tolist(), runs, strict=False)
        return largest_first((name, usd) for name, usd, count in named if count)

    visited = {name: it for name, it in zip(view.states, by_state, strict=True) if it[1]}
    states = largest_first((name, usd) for name, (usd, _) in visited.items())
    if (rest := recorded + estimated - sum(states.values())) > 1e-9:
        states[NO_STEP] = rest
    return Bill(
        total_usd=recorded + estimated if lines else NO_COST,
        recorded_usd=recorded,
        estimated_usd=estimated,
        runs=len(of_run),
        recorded_runs=int(is_recorded.sum()),
        estimated_runs=int((has_dollars & ~is_recorded).sum()),
        tokens=Tokens(*(round(figure(view, kind).sum()) for kind in Tokens.__annotations__)),
        by_source=dict(zip(SOURCES, sources.sum(axis=0).tolist(), strict=True)) if lines else {},
        by_model=largest_first((model, sum(usd)) for model, _, usd in lines),
        by_program=largest_first(it[:2] for it in view.ledger.by_program(view.core, None)),
        by_project=by_label(*labels(view, "project")),
        by_day={day: float(usd.sum()) for day, usd in days.items()},
        by_variant=by_label(view.archive.variants, view.runs.variant),
        by_state=states,
        per_visit={masked(name): usd / steps for name, (usd, steps) in visited.items()},
        by_day_and_source={
            day: {name: part for name, part in zip(SOURCES, usd.tolist(), strict=True) if part}
            for day, usd in days.items()
        },
    )


def _day(day: int | None) -> str:
    return UNKNOWN if day is None else (date(1970, 1, 1) + timedelta(day)).isoformat()
