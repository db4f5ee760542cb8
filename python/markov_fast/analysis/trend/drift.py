"""What besides a change at a chosen date could make the runs after it differ from those before."""

from dataclasses import dataclass

import numpy as np

from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.analysis.trend.calendar import Calendar, Floats
from markov_fast.analysis.trend.changes import Companion
from markov_fast.analysis.trend.circumstances import Circumstances, Shift, Verdict
from markov_fast.analysis.trend.search import LEAST_RUNS, Step, measures, search
from markov_fast.archive import Archive
from markov_fast.archive.grouping import grouped
from markov_fast.archive.selection import narrowed
from markov_fast.errors import InputError

BEFORE, AFTER = "before", "after"
_MOST_OTHERS = 3


@dataclass(frozen=True)
class FigureDrift:
    change: float
    """The mean after the date, less that before."""
    within_before: Figure
    within_after: Figure
    """The later half of a side's runs, less the earlier half."""
    verdicts: dict[str, Verdict]
    """By column that shifted: whether the change shows among runs that are alike in it."""
    changed_on: tuple[str, ...]
    """The dates that a search of all dates finds."""
    changed_here: bool
    """Whether that search allows this date for one of them."""


@dataclass(frozen=True)
class DriftFacts:
    undated_runs: int
    columns_checked: tuple[str, ...]
    also_moved: tuple[Shift, ...]
    figures: dict[str, FigureDrift]
    other_series: tuple[Companion, ...]
    """The strongest changes of programs and states that a search of all dates allows here."""


def divided(calendar: Calendar, time: int) -> tuple[int, Archive]:
    """The position of the first run from this time on, and the dated runs as two variants."""
    cut, rows = int(np.searchsorted(calendar.times.view(np.int64), time)), calendar.view.rows
    if not 0 < cut < len(rows):
        raise InputError(
            f"--split: no run started {AFTER if cut else BEFORE} that. The runs are from "
            f"{calendar.date(0)} to {calendar.date(-1)}."
        )
    order, archive = rows.argsort(), calendar.view.archive
    dated = narrowed(archive, rows[order]) if calendar.undated else archive
    return cut, grouped(dated, [BEFORE, AFTER], (order >= cut).astype(np.uint32))


def drift(calendar: Calendar, cut: int, seed: int) -> DriftFacts:
    """`cut` is the position of the first run after the date."""
    circumstances, runs = Circumstances(calendar.view), np.arange(calendar.edges[-1])
    shifts, (_, steps) = circumstances.shifts(0, cut, len(runs)), search(calendar, seed)
    # A time of day lies between two starts of days, and either will do.
    days = np.searchsorted(calendar.edges, cut, "right") - 1, np.searchsorted(calendar.edges, cut)

    def is_here(step: Step) -> bool:
        return any(step.earliest <= day <= step.latest for day in days)

    def of(name: str, values: Floats) -> FigureDrift:
        own = sorted((it for it in steps if it.series.kind == name), key=lambda it: it.day)
        columns = (it.column for it in shifts if it.column != "cost_basis" or name == "cost")
        return FigureDrift(
            change=float(np.nanmean(values[cut:]) - np.nanmean(values[:cut])),
            within_before=_within(values[:cut]),
            within_after=_within(values[cut:]),
            verdicts={it: circumstances.verdict(it, runs, values, cut) for it in columns},
            changed_on=tuple(calendar.date(it.day) for it in own),
            changed_here=any(map(is_here, own)),
        )

    figures = {
        name: of(name, values)
        for name, values in measures(calendar.view.runs).items()
        if np.isfinite(values[:cut]).any() and np.isfinite(values[cut:]).any()
    }
    # Errors stay out, since sentences cannot be rid of their text afterwards.
    others = [it for it in steps if is_here(it) and it.series.kind not in (*figures, "error")]
    companions = tuple(map(Companion.of, others[:_MOST_OTHERS]))
    return DriftFacts(calendar.undated, tuple(circumstances.columns), shifts, figures, companions)


def _within(values: Floats) -> Figure:
    known = values[np.isfinite(values)]
    if len(known) < LEAST_RUNS:
        return Undefined(f"this side has fewer than {LEAST_RUNS} runs")
    return float(known[len(known) // 2 :].mean() - known[: len(known) // 2].mean())
