"""One figure on both sides: the change, its interval and its test."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from markov_fast.analysis.comparison.design import Design, Paired, Pooling, Sums
from markov_fast.analysis.intervals import (
    ALWAYS_ZERO,
    Estimate,
    Floats,
    Values,
    bounds,
    count_varied,
)
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.analysis.significance import is_significant, normal_quantile, side_of_zero

ChangeVerdict: TypeAlias = Literal["higher", "lower", "undecided", "too few runs", "not available"]

TOO_FEW = Undefined("too few runs: no result could reach p = 0.05")
_NO_INTERVAL = Undefined("an interval needs two tasks, or two runs of a task, on each side")
_POWER = 0.8


@dataclass(frozen=True)
class Change:
    """Candidate minus baseline."""

    baseline: Figure
    candidate: Figure
    delta: Figure
    low: Figure
    high: Figure


@dataclass(frozen=True)
class Difference(Change):
    relative: Estimate
    """`delta` as a share of `baseline`."""
    p_value: Figure
    p_adjusted: Figure
    """Corrected for the number of candidates."""
    verdict: ChangeVerdict
    design: str | None
    tasks: int
    """How many tasks have the figure on both sides; unpaired, on the side with fewer."""
    more_needed: int | None = None
    """If undecided: about how many more tasks, or runs where those are resampled, would find a
    difference of this size four times in five."""

    @classmethod
    def unavailable(cls, reason: Undefined) -> Self:
        figures = reason, reason, reason, reason, reason, Estimate.undefined(reason)
        return cls(*figures, reason, reason, "not available", None, 0)

    def judged(self, p_adjusted: float) -> Self:
        """With the verdict, which needs both the test and the interval."""
        sign = side_of_zero(self.low, self.high)
        if not sign or not is_significant(p_adjusted):
            return replace(self, p_adjusted=p_adjusted, verdict="undecided")
        verdict: ChangeVerdict = "higher" if sign > 0 else "lower"
        return replace(self, p_adjusted=p_adjusted, verdict=verdict, more_needed=None)

    @property
    def is_decided(self) -> bool:
        return self.verdict in ("higher", "lower")


def quotients(above: Floats, below: Floats) -> Floats:
    """NaN where there is nothing to divide by. Sums of weights leave dust where zero is meant."""
    shape = np.broadcast_shapes(above.shape, below.shape)
    found: Floats = np.divide(above, below, out=np.full(shape, np.nan), where=below > 1e-10)
    return found


def difference(
    design: Design,
    numerators: Values,
    denominators: Values,
    level: float,
    missing: Undefined,
    most: float = math.inf,
    unit: float = 1,
) -> Difference:
    """Of one sum over another, not yet judged. `most` is the largest that a change can be, and
    `unit` the least by which runs can differ: one for a count, and zero for dollars."""

    def features(pooling: Pooling) -> Floats:
        return pooling.sum(numerators, denominators)

    sums = design.sums(features)
    first, second = (quotients(side[:, 0], side[:, 1]) for side in sums.drawn)
    if np.isnan([first[0], second[0]]).any():
        return Difference.unavailable(missing)
    baseline, candidate = float(first[0]), float(second[0])
    if not (unit or baseline or candidate):
        return replace(Difference.unavailable(ALWAYS_ZERO), baseline=0.0, candidate=0.0, delta=0.0)
    varied, unseen = _variety(design, sums, 0, 1, unit)
    absolute, error = estimate(design, second - first, varied, unseen, level)
    absolute = absolute.within(-most, most)
    relative = Estimate.undefined(Undefined("the baseline is not above zero"))
    if baseline > 0:
        shares = quotients(second - first, first)
        relative = estimate(design, shares, varied, unseen / baseline, level)[0]
        if not (numerators < 0).any():
            relative = relative.within(-1)
    found = Difference(
        baseline=baseline,
        candidate=candidate,
        delta=absolute.value,
        low=absolute.low,
        high=absolute.high,
        relative=relative,
        p_value=TOO_FEW,
        p_adjusted=TOO_FEW,
        verdict="too few runs",
        design=design.name,
        tasks=design.tasks,
    )
    if not design.is_enough:
        return found
    gaps = design.permuted_gaps(features, lambda both: (both[:, :1], both[:, 1:]), sums)
    p_value = design.p_value(np.abs(gaps[:, 0]))
    needed = _more_needed(absolute.value, error, min(design.sizes), level)
    return replace(found, p_value=p_value, verdict="undecided", more_needed=needed)


def change(
    design: Design, sums: Sums, above: int, below: int, level: float, unit: float = 1
) -> Change:
    """Of the sum in one column over the sum in another, with no test."""
    first, second = (quotients(side[:, above], side[:, below]) for side in sums.drawn)
    found = estimate(design, second - first, *_variety(design, sums, above, below, unit), level)[0]
    return Change(float(first[0]), float(second[0]), found.value, found.low, found.high)


def estimate(
    design: Design, drawn: Floats, varied: int, unseen: float, level: float
) -> tuple[Estimate, float]:
    """From a figure as observed and in each replicate; also its standard error."""
    value, replicates = float(drawn[0]), drawn[1:][np.isfinite(drawn[1:])]
    value = 0.0 if abs(value) < 1e-13 else value
    if design.df < 1 or replicates.size < 2:
        return Estimate(value, _NO_INTERVAL, _NO_INTERVAL), math.nan
    error = math.sqrt(float(replicates.var()) / design.shrinkage + unseen**2)
    low, high = bounds(value, replicates, error=error, df=design.df, varied=varied, level=level)
    return Estimate(value, low, high), error


def _variety(design: Design, sums: Sums, above: int, below: int, unit: float) -> tuple[int, float]:
    """How many units differ from the usual one, and the error to allow where none does."""
    ratios = [quotients(side[:, above], side[:, below]) for side in sums.by_unit]
    # An unseen task could differ by the whole figure, or by one count.
    scale = max(
        max(abs(side[0, above]), unit * float(pooling.weights.sum())) / side[0, below]
        for side, pooling in zip(sums.drawn, design.poolings, strict=True)
    )
    if isinstance(design, Paired):
        gaps = ratios[1] - ratios[0]
        ratios = [np.where(np.abs(gaps) < 1e-12 * scale, 0, gaps)]
    known = [side[~np.isnan(side)] for side in ratios]
    varied = [count_varied(side) if side.size else 0 for side in known]
    sizes = zip(varied, design.sizes, strict=False)
    return sum(varied), math.sqrt(sum(2 * (scale / size) ** 2 for n, size in sizes if not n))


def _more_needed(delta: Figure, error: float, size: int, level: float) -> int | None:
    if not delta or isinstance(delta, Undefined) or math.isnan(error):
        return None
    reach = normal_quantile(level) + normal_quantile(2 * _POWER - 1)
    more = max(size * ((reach * error / delta) ** 2 - 1), size / 2)
    return int(float(f"{math.ceil(more):.2g}"))
