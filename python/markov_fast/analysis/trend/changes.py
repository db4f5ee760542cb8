"""The facts of a trend: its series, and each change with what else moved at its date."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from markov_fast.analysis.plain_data import Undefined
from markov_fast.analysis.trend.calendar import Calendar, Floats, Period
from markov_fast.analysis.trend.circumstances import Circumstances, Shift, Verdict
from markov_fast.analysis.trend.search import LEAST_RUNS, Daily, Step, search

_ALWAYS_SHOWN = ("steps", "cost", "success", "failed", "state")
# What moved at a date is judged by so many days with runs on each side, and at least so many runs.
_NEAR_DAYS, _NEAR_RUNS = 7, 20
_MOST_COMPANIONS = 8
# Series whose runs correlate this much, apart from the change itself, tell one story.
_ALIKE = 0.4


@dataclass(frozen=True)
class Named:
    subject: str
    kind: str
    unit: str


@dataclass(frozen=True)
class Series(Named):
    values: tuple[float | None, ...]
    """For each of the trend's `dates`."""
    runs: tuple[int, ...]


@dataclass(frozen=True)
class Moved(Shift):
    verdict: Verdict
    """Whether the change shows among runs that are alike in this column."""


@dataclass(frozen=True)
class Companion(Named):
    before: float
    after: float

    @classmethod
    def of(cls, step: Step) -> Self:
        return cls(step.series.subject, step.series.kind, step.series.unit, *step.levels)


@dataclass(frozen=True)
class ChangeFacts(Named):
    date: str
    """The day on which the new level began, which may also be any from `earliest` to `latest`."""
    before: float
    after: float
    p_adjusted: float
    earliest: str
    latest: str
    since: str
    until: str
    """`before` and `after` are the means from `since` to `until`, each on its side."""
    runs_before: int
    runs_after: int
    restates: int | None
    """The position of a stronger change of the same date that tells the same story."""
    also_moved: tuple[Moved, ...]
    other_series: tuple[Companion, ...]


@dataclass(frozen=True)
class TrendFacts:
    seed: int
    runs: int
    undated_runs: int
    first_date: str
    last_date: str
    series_searched: int | Undefined
    columns_checked: tuple[str, ...]
    """For what else moved."""
    cost_is_estimate: bool
    """For any run."""
    changes: tuple[ChangeFacts, ...]
    """The strongest first."""
    per: Period
    dates: tuple[str, ...]
    """The first day of each period that has runs."""
    series: tuple[Series, ...]


def trend_facts(calendar: Calendar, per: Period | None, seed: int) -> TrendFacts:
    series, steps = search(calendar, seed)
    per = per or calendar.fitting_period()
    dates, firsts = calendar.periods(per)
    changed, circumstances = {step.series for step in steps}, Circumstances(calendar.view)

    def by_period(daily: Daily) -> Series:
        runs, sums = (np.add.reduceat(it, firsts).tolist() for it in (daily.runs, daily.sums))
        # Sums of shares carry noise in their last digits.
        values = (round(it / n, 9) + 0.0 if n else None for it, n in zip(sums, runs, strict=True))
        return Series(daily.subject, daily.kind, daily.unit, (*values,), (*map(round, runs),))

    return TrendFacts(
        seed=seed,
        runs=calendar.edges[-1],
        undated_runs=calendar.undated,
        first_date=calendar.date(0),
        last_date=calendar.date(-1),
        series_searched=_searched(calendar, series),
        columns_checked=tuple(circumstances.columns) if steps else (),
        cost_is_estimate=bool(calendar.view.runs.cost_is_estimate.any()),
        changes=_described(calendar, circumstances, steps),
        per=per,
        dates=dates,
        series=tuple(by_period(it) for it in series if it.kind in _ALWAYS_SHOWN or it in changed),
    )


def _searched(calendar: Calendar, series: list[Daily]) -> int | Undefined:
    *cuts, runs = calendar.edges
    if len(cuts) == 1:
        return Undefined("all runs are of one day")
    if max(min(cut, runs - cut) for cut in cuts) < LEAST_RUNS / 2:
        return Undefined("no date has five runs on each side")
    return len(series)


def _described(
    calendar: Calendar, circumstances: Circumstances, steps: list[Step]
) -> tuple[ChangeFacts, ...]:
    edges, sample = calendar.edges, calendar.sample

    @cache
    def shifts(day: int) -> tuple[Shift, ...]:
        cut, near = edges[day], edges[max(0, day - _NEAR_DAYS) : day + _NEAR_DAYS + 1]
        start, end = min(near[0], cut - _NEAR_RUNS), max(near[-1], cut + _NEAR_RUNS)
        return circumstances.shifts(max(start, 0), cut, min(end, edges[-1]))

    def moved(step: Step, shift: Shift) -> Moved:
        inside = (edges[step.start] <= sample) & (sample < edges[step.end])
        values = step.series.sampled[inside]
        verdict = circumstances.verdict(shift.column, sample[inside], values, edges[step.day])
        return Moved(**vars(shift), verdict=verdict)

    def described(step: Step, restates: int | None) -> ChangeFacts:
        series, (before, after) = step.series, step.levels
        others = [it for it in steps if it.day == step.day and it is not step][:_MOST_COMPANIONS]
        relevant = (
            it for it in shifts(step.day) if it.column != "cost_basis" or series.kind == "cost"
        )
        return ChangeFacts(
            subject=series.subject,
            kind=series.kind,
            unit=series.unit,
            date=calendar.date(step.day),
            before=round(before, 9) + 0.0,
            after=round(after, 9) + 0.0,
            p_adjusted=step.p_adjusted,
            earliest=calendar.date(step.earliest),
            latest=calendar.date(step.latest),
            since=calendar.date(step.start),
            until=calendar.date(step.end - 1),
            runs_before=round(series.runs[step.start : step.day].sum()),
            runs_after=round(series.runs[step.day : step.end].sum()),
            restates=restates,
            also_moved=tuple(moved(step, shift) for shift in relevant),
            other_series=tuple(map(Companion.of, others)),
        )

    return tuple(map(described, steps, _restated(calendar, steps)))


def _restated(calendar: Calendar, steps: list[Step]) -> list[int | None]:
    """For each change, the first before it of the same day that is about the same thing."""
    days = np.searchsorted(calendar.edges, calendar.sample, side="right") - 1

    def pattern(step: Step) -> Floats:
        """What is left of the runs' values without the change, scaled to a length of 1."""
        left = step.series.sampled - np.where(days < step.day, *step.levels)
        left = np.nan_to_num(left * ((step.start <= days) & (days < step.end)))
        length = float(np.linalg.norm(left))
        return left / length if length > 1e-6 else left * 0

    def programs(step: Step) -> set[str]:
        """Its own, and those that began or ceased to be run with them that day."""
        own = _programs(step.series)
        others = (_programs(it.series) for it in steps if it.day == step.day)
        return own.union(*(it for it in others if it & own))

    patterns, named = [*map(pattern, steps)], [*map(programs, steps)]
    found: list[int | None] = []
    for at, step in enumerate(steps):
        earlier = (other for other in range(at) if steps[other].day == step.day)
        alike = (
            other if found[other] is None else found[other]
            for other in earlier
            if named[at] & named[other]
            or (found[other] is None and abs(patterns[at] @ patterns[other]) >= _ALIKE)
        )
        found.append(next(alike, None))
    return found


def _programs(series: Daily) -> set[str]:
    return {*series.subject.split(" && ")} if series.kind in ("program", "together") else set()
