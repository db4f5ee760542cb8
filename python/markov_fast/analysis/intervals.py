"""Intervals that resample tasks, each with all its runs.

- Means and ratios use 2,000 bootstrap replicates. Each side is the wider of the t interval and the
  percentile interval scaled to match it, because percentiles alone are too narrow for few tasks.
- If only m tasks differ from the rest, the variance grows by 2 ÷ m, as if two more had been seen.
  If none does, two are supposed that differ by the whole figure. So no interval has zero width.
- Past 2,048 tasks, they are dealt at random into 2,048 blocks, and the standard error is the closed
  form that resampling tends to.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from markov_fast import _core
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.analysis.significance import LEVEL, normal_quantile, t_quantile
from markov_fast.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Values: TypeAlias = NDArray[Any]

REPLICATES = 2000
# More tasks than this are dealt at random into this many blocks, which then stand for them.
MOST_UNITS = 2048
_NO_RUNS = Undefined("no run has this figure")
ALWAYS_ZERO = Undefined("it is zero in every run")
_ONE_UNIT = Undefined("an interval needs at least two tasks, or two runs of the only task")


@dataclass(frozen=True)
class Interval:
    low: Figure
    high: Figure


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: Figure
    low: Figure
    high: Figure

    @classmethod
    def undefined(cls, reason: Undefined) -> Self:
        return cls(reason, reason, reason)

    @property
    def interval(self) -> Interval:
        return Interval(self.low, self.high)

    def within(self, least: float = -math.inf, most: float = math.inf) -> Self:
        """With the interval cut to the values that the figure can take."""
        if isinstance(self.low, Undefined) or isinstance(self.high, Undefined):
            return self
        return replace(self, low=max(self.low, least), high=min(self.high, most))


def checked_seed(seed: object) -> int:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**64:
        raise InputError(f"seed must be a whole number from 0 to 2**64 - 1, not {seed!r}.")
    return int(seed)


def renumbered(labels: Values) -> tuple[NDArray[np.intp], int]:
    """Small whole numbers renumbered from zero in order, and how many differ."""
    is_used = np.bincount(labels) > 0
    return (is_used.cumsum() - 1)[labels], int(is_used.sum())


def dealt(count: int, blocks: int, seed: int) -> NDArray[np.intp]:
    """A block for each of `count` things: at random, and as evenly as can be."""
    if count <= blocks:
        return np.arange(count)
    return (_core.shuffled(count, seed) % np.uint32(blocks)).astype(np.intp)


def greatest(values: Values, keys: Callable[[Values], Values], most: int) -> list[int]:
    """The positions of the greatest values. `keys` orders the positions that tie."""
    among = np.arange(values.size)
    if values.size > most:
        among = np.flatnonzero(values >= np.partition(values, -most)[-most])
    best: list[int] = among[np.lexsort((keys(among), -values[among]))[:most]].tolist()
    return best


def bounds(
    value: float,
    replicates: Floats | None,
    *,
    error: float,
    df: int,
    varied: int,
    level: float = LEVEL,
) -> tuple[float, float]:
    """The wider, on each side, of the t interval and the percentile interval scaled to match it.

    Only `varied` units differ from the rest. Two more like them are allowed for, as Bonett and
    Price do for paired proportions, by enlarging the standard `error`.
    """
    error *= math.sqrt(1 + 2 / varied) if varied else 1
    below = above = reach = t_quantile(level, df) * error
    if varied and replicates is not None:
        replicates = replicates[np.isfinite(replicates)]
        if replicates.size > 1 and (spread := float(replicates.std())) > 0:
            low, high = np.quantile(replicates, [0.5 - level / 2, 0.5 + level / 2]).tolist()
            scale = reach / (normal_quantile(level) * spread)
            below, above = max(reach, scale * (value - low)), max(reach, scale * (high - value))
    return value - below, value + above


def count_varied(values: Floats) -> int:
    """How many values differ from their median, which is the usual one if most are the same."""
    usual = np.partition(values, values.size // 2)[values.size // 2]
    return int((np.abs(values - usual) > 1e-12 * abs(usual)).sum())


def wilson(share: float, runs: float) -> tuple[float, float]:
    z = normal_quantile(LEVEL)
    pull = z * z / runs
    centre = (share + pull / 2) / (1 + pull)
    reach = z * math.sqrt(share * (1 - share) / runs + pull / runs / 4) / (1 + pull)
    return (0.0 if share == 0 else centre - reach), (1.0 if share == 1 else centre + reach)


class Resampler:
    """Estimates over one set of runs. Each method takes arrays with a value for each run.

    The unit is the task, or the run if there is only one task. Past `MOST_UNITS`, the standard
    error is the closed form that resampling tends to.
    """

    def __init__(
        self,
        tasks: Values,
        *,
        keys: Callable[[], Values] | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        """`keys` gives each run's, by which the runs of a single task are numbered."""
        self.task_of_run, self.tasks = renumbered(tasks)
        self.is_one_task = self.tasks == 1
        if self.is_one_task:
            self.task_of_run = keys().argsort().argsort() if keys else np.arange(len(tasks))
        count = len(tasks) if self.is_one_task else self.tasks
        self.units = dealt(count, MOST_UNITS, seed)[self.task_of_run]
        """The unit of each run, for those who sum by unit themselves."""
        self.size = min(count, MOST_UNITS)
        self._is_large, self._seed, self._threads = count > MOST_UNITS, seed, threads

    def mean(self, values: Values) -> Estimate:
        """Over the runs whose value is not NaN."""
        return self.ratio(values, ~np.isnan(values))

    def amount(self, values: Values) -> Estimate:
        """As `mean`, for what has no least unit by which an unseen run could differ from zero."""
        found = self.mean(values)
        return Estimate(0.0, ALWAYS_ZERO, ALWAYS_ZERO) if found.value == 0 else found

    def ratio(self, numerators: Values, denominators: Values) -> Estimate:
        """One sum over another. A NaN numerator counts as zero."""
        return self.ratios(self._sums(numerators)[:, None], self._sums(denominators)[:, None])[0]

    def ratios(self, numerators: Floats, denominators: Floats) -> list[Estimate]:
        """As `ratio` for each column, of arrays that are already summed by unit."""
        denominators = np.broadcast_to(denominators, numerators.shape)
        drawn = self._drawn_ratios(numerators, denominators)
        return [
            self._estimate(
                [(numerators[:, at], denominators[:, at])], None if drawn is None else drawn[:, at]
            )
            for at in range(numerators.shape[1])
        ]

    def share(self, hits: Values, among: Values | None = None) -> Estimate:
        """The share of runs that are hits, with Wilson's interval at the effective sample size."""
        among = np.ones(len(hits), bool) if among is None else among.astype(bool, copy=False)
        sizes = np.bincount(self.task_of_run, among)
        runs = float(sizes.sum())
        if not runs:
            return Estimate.undefined(_NO_RUNS)
        found = np.bincount(self.task_of_run, hits.astype(bool, copy=False) & among)
        share, tasks = float(found.sum()) / runs, int(np.count_nonzero(sizes))
        # At worst, the runs of a task all go the same way.
        effective = runs * runs / float((sizes * sizes).sum())
        if 0 < share < 1 and 1 < tasks < runs:
            variance = float(((found - share * sizes) ** 2).sum()) / runs**2 * tasks / (tasks - 1)
            doubt = (normal_quantile(LEVEL) / t_quantile(LEVEL, tasks - 1)) ** 2
            independent = share * (1 - share) / variance if variance else math.inf
            effective = max(effective, doubt * min(runs, independent))
        return Estimate(share, *wilson(share, effective))

    def median_share(self, shares: Values, among: Values) -> Estimate:
        """Woodruff's interval: the quantiles at the ends of an interval for the share above."""
        ordered = np.sort(shares[among])
        median = float(ordered[(ordered.size - 1) // 2] + ordered[ordered.size // 2]) / 2
        reach = normal_quantile(LEVEL) / 2 / np.sqrt(ordered.size)
        above = self.share(shares > median, among)
        if not isinstance(above.low, Undefined) and not isinstance(above.high, Undefined):
            reach = max(reach, (above.high - above.low) / 2)
        rank = int(np.floor((0.5 - reach) * ordered.size + 0.5))
        if rank < 1:
            return Estimate(median, 0.0, 1.0)
        return Estimate(median, float(ordered[rank - 1]), float(ordered[-rank]))

    def contrast(self, sides: list[tuple[Floats, Floats]]) -> Estimate:
        """The first side's ratio less the second's, from each unit's numerator and denominator."""
        return self._estimate(sides, None)

    def _sums(self, values: Values) -> Floats:
        known = np.where(np.isnan(values), 0, values) if values.dtype.kind == "f" else values
        return np.bincount(self.units, known, self.size).astype(np.float64, copy=False)

    @cached_property
    def _draws(self) -> _core.Draws:
        return _core.Draws.bootstrap([self.size], REPLICATES, self._seed)

    def _drawn_ratios(self, numerators: Floats, denominators: Floats) -> Floats | None:
        if self._is_large or self.size < 2:
            return None
        sums = self._draws.sums(np.hstack([numerators, denominators]), self._threads)
        above, below = np.hsplit(sums, 2)
        ratios: Floats = np.divide(above, below, out=np.full(above.shape, np.nan), where=below > 0)
        return ratios

    def _estimate(self, sides: list[tuple[Floats, Floats]], drawn: Floats | None) -> Estimate:
        """The first side's ratio, less the second's if there are two."""
        value, influence, unseen = 0.0, np.zeros(self.size), 0.0
        units, varied = [], 0
        for sign, (above, below) in zip((1, -1), sides, strict=False):
            total, used = float(below.sum()), below > 0
            if not total:
                return Estimate.undefined(_NO_RUNS)
            ratio = float(above.sum()) / total
            value += sign * ratio
            units.append(n := int(used.sum()))
            influence += sign * (above - ratio * below) / total * math.sqrt(n / max(n - 1, 1))
            varied += (differing := count_varied(above[used] / below[used]))
            if not differing:
                # Two units that differed by the whole figure, or by one count, could be unseen.
                unseen += 2 * (ratio / n if ratio else 1 / total) ** 2
        if min(units) < 2:
            return Estimate(value, _ONE_UNIT, _ONE_UNIT)
        error = math.sqrt(float((influence**2).sum()) + unseen)
        low, high = bounds(value, drawn, error=error, df=min(units) - 1, varied=varied)
        return Estimate(value, low, high)
