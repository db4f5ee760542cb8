"""`trend`, and what it returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Unpack

from markov_fast.analysis.intervals import checked_seed
from markov_fast.analysis.trend.calendar import Calendar, Period
from markov_fast.analysis.trend.changes import TrendFacts, trend_facts
from markov_fast.api.result import Paged
from markov_fast.archive import Archive
from markov_fast.archive.loading import LoadOptions, as_archive, load
from markov_fast.archive.request import Reading
from markov_fast.archive.sources import Source
from markov_fast.archive.view import View
from markov_fast.errors import InputError
from markov_fast.report.sentences.trended import WordedTrend, without_errors, word_trend

if TYPE_CHECKING:
    from rich.console import RenderableType


@dataclass(frozen=True, repr=False)
class Trend(WordedTrend, Paged):
    """Series by day or week, and the dates at which they changed. Fields are as in `to_dict()`."""

    _facts: TrendFacts = field(compare=False)
    _reading: Reading = field(compare=False)
    _has_details: bool = field(compare=False)

    def unquoted(self) -> Trend:
        """The same, with a number in place of each error's text."""
        return _worded(without_errors(self._facts), self._reading, self._has_details)

    def _screen(self, full: bool = False) -> RenderableType:
        from markov_fast.report.terminal.trend_screen import trend_screen

        read = [note for note in self._reading.notes if note != self._reading.kept]
        return trend_screen(self, read, self._reading.filtered_from, full)

    def _page(self, inputs: bool) -> str:
        from markov_fast.report.html.trend_page import trend_page

        read = *self._reading.warnings, *self._reading.notes
        return trend_page(self if inputs else self.unquoted(), read, inputs)

    def __repr__(self) -> str:
        return f"<Trend of {self.runs:,} runs, with {len(self.changes):,} change(s)>"


def trend(
    source: Source | Archive,
    *,
    seed: int = 0,
    per: Period | None = None,
    **options: Unpack[LoadOptions],
) -> Trend:
    """Finds the dates at which programs, errors, states, steps, cost or success changed.

    Args:
        seed: Fixes the shuffles by which the search of all dates and series is corrected.
        per: `"day"` or `"week"`, for the series. The default is days for up to two months.
            Changes are dated to the day either way.
        options: Those of `load`.
    """
    seed = checked_seed(seed)
    if per not in (None, "day", "week"):
        raise InputError(f"per must be 'day' or 'week', not {per!r}.")
    # A table may name the model or the user in a column of its events.
    view = View((as_archive if isinstance(source, Archive) else load)(source, **options))
    return _worded(trend_facts(Calendar(view), per, seed), view.reading, view.has_details)


def _worded(facts: TrendFacts, reading: Reading, has_details: bool) -> Trend:
    worded = vars(word_trend(facts, has_details))
    return Trend(**worded, _facts=facts, _reading=reading, _has_details=has_details)
