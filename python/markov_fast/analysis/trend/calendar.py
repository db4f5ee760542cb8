"""Runs in order of time, and their days and weeks. Days are those of UTC."""

from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from markov_fast.archive.selection import start_times
from markov_fast.archive.view import View
from markov_fast.errors import InputError

Period: TypeAlias = Literal["day", "week"]
Floats: TypeAlias = NDArray[np.float64]

_MOST_DAYS = 62
_MOST_SAMPLED = 8192
# Day 0 of NumPy's calendar is a Thursday.
_SINCE_MONDAY = 3


class Calendar:
    """`view` has the runs that have a time, earliest first. A day is numbered among `days`."""

    def __init__(self, whole: View) -> None:
        times = start_times(whole.archive)[whole.rows]
        dated = np.flatnonzero(~np.isnat(times))
        if not dated.size:
            raise InputError(_without_times(whole))
        order = dated[np.lexsort((whole.keys[dated], times[dated]))]
        self.view, self.times = whole.narrowed(order), times[order]
        self.undated = len(times) - len(order)
        self._keys = whole.keys[order]
        days, firsts = np.unique(self.times.astype("datetime64[D]"), return_index=True)
        self.days: NDArray[np.datetime64] = days
        self.edges: list[int] = [*firsts.tolist(), len(order)]
        """The position of each day's first run, and then the number of runs."""

    @cached_property
    def sample(self) -> NDArray[np.uint32]:
        """Positions of runs, chosen and ordered without regard to their dates."""
        return self._keys.argsort(kind="stable")[:_MOST_SAMPLED].astype(np.uint32)

    def date(self, day: int) -> str:
        return str(self.days[day])

    def fitting_period(self) -> Period:
        return "day" if (self.days[-1] - self.days[0]).astype(int) < _MOST_DAYS else "week"

    def periods(self, per: Period) -> tuple[tuple[str, ...], NDArray[np.intp]]:
        """The first date of each period that has runs, and its first day among `days`."""
        starts = self.days
        if per == "week":
            starts = starts - (starts.astype(np.int64) + _SINCE_MONDAY) % 7
        dates, firsts = np.unique(starts, return_index=True)
        return tuple(map(str, dates)), firsts


def _without_times(view: View) -> str:
    problem = "no run has a time, so there are no dates to compare."
    if not view.has_details:
        return f"{problem} The times of calls are kept only with details: leave those on."
    return (
        f"{problem} Some formats record none. A table needs a `timestamp` column among its events, "
        "or `started_at` among its runs; name yours with --column timestamp=YOURS."
    )
