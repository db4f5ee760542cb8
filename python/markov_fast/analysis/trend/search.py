"""Every series by day, and the days on which each changed beyond chance."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from markov_fast import _core
from markov_fast._sanitize import masked, shortened
from markov_fast.analysis.trend.calendar import Calendar, Floats
from markov_fast.archive.archive import RunArrays

# Well under 5%, so that a count of false alarms stays under that too.
LEVEL = 0.02
LEAST_RUNS = 10
# With enough runs, any wobble is beyond chance.
_LEAST_RATIO, _LEAST_POINTS = 1.1, 0.05
_LONGEST_SUBJECT = 200
_MEASURES = {"steps": "steps", "cost": "usd", "success": "runs"}


@dataclass(frozen=True, eq=False)
class Daily:
    kind: str
    subject: str
    unit: str
    """`runs` or `calls` for a share of those, `steps` or `usd` for a mean."""
    runs: Floats
    sums: Floats
    sampled: Floats
    """If it changed, its value in each run of the calendar's sample."""

    def mean(self, start: int, end: int) -> float:
        runs = self.runs[start:end].sum()
        return float(self.sums[start:end].sum() / runs) if runs else np.nan


@dataclass(frozen=True)
class Step:
    """A series had one level from the day `start`, and another from `day` until before `end`."""

    series: Daily
    start: int
    day: int
    end: int
    earliest: int
    latest: int
    p_adjusted: float

    @property
    def levels(self) -> tuple[float, float]:
        return self.series.mean(self.start, self.day), self.series.mean(self.day, self.end)

    @property
    def is_material(self) -> bool:
        low, high = sorted(self.levels)
        is_share = self.series.unit in ("runs", "calls")
        return high > low * _LEAST_RATIO or (is_share and high - low >= _LEAST_POINTS)


def measures(runs: RunArrays) -> dict[str, Floats]:
    """NaN where unknown."""
    success = np.where(runs.judged, runs.passed, np.nan)
    return {"steps": runs.steps.astype(float), "cost": runs.cost_usd, "success": success}


def search(calendar: Calendar, seed: int) -> tuple[list[Daily], list[Step]]:
    """The changes come strongest first, and one to a subject and day."""
    given = [
        (name, values, values if name == "success" else _squeezed(values))
        for name, values in measures(calendar.view.runs).items()
    ]
    found, changes = _core.trend(
        calendar.view.core, calendar.edges, given, calendar.sample, LEVEL, seed
    )
    series = [
        Daily(subject, subject, _MEASURES[subject], *arrays)
        if kind == "measure"
        else Daily(kind, shortened(masked(subject), _LONGEST_SUBJECT), unit, *arrays)
        for kind, subject, unit, *arrays in found
    ]
    by_series = defaultdict(list)
    for rank, (at, day, earliest, latest, p_adjusted) in enumerate(changes):
        step = Step(series[at], 0, day, len(calendar.days), earliest, latest, p_adjusted)
        by_series[at].append((rank, step))
    ranked = sorted(kept for own in by_series.values() for kept in _material(own))
    steps: dict[tuple[bool, str, int], Step] = {}
    for _, step in ranked:
        is_error = step.series.kind in ("error", "failure")
        steps.setdefault((is_error, step.series.subject, step.day), step)
    return [it for it in series if it.runs.any()], [*steps.values()]


def _material(own: list[tuple[int, Step]]) -> list[tuple[int, Step]]:
    """One series' changes with their ranks, each bounded by its neighbours.

    Small ones go one at a time, the weakest first, so that the steps of a slow drift add up.
    """
    own = sorted(own, key=lambda it: it[1].day)
    while own:
        bounds = [0, *(step.day for _, step in own), len(own[0][1].series.runs)]
        own = [
            (rank, replace(step, start=bounds[at], end=bounds[at + 2]))
            for at, (rank, step) in enumerate(own)
        ]
        weakest = max((rank for rank, step in own if not step.is_material), default=None)
        if weakest is None:
            break
        own = [it for it in own if it[0] != weakest]
    return own


def _squeezed(values: Floats) -> Floats:
    """Between 0 and 1, with the median at a half, so that no one huge run makes a change."""
    positive = values[np.isfinite(values) & (values > 0)]
    amounts = np.nan_to_num(values, posinf=0).clip(0)
    squeezed: Floats = amounts / (amounts + (np.median(positive) if positive.size else 1))
    return squeezed
