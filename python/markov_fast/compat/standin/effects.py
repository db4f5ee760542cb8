"""Differences of means, and the sample sizes that can detect them."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from markov_fast.compat._series import Floats
from markov_fast.errors import InputError

_MOST_RUNS = 2**53


@dataclass(frozen=True)
class Effect:
    label: str
    treated_mean: float
    control_mean: float
    delta: float
    ci_low: float
    ci_high: float
    p: float


def effect_with_ci(treated: Iterable[float], control: Iterable[float], label: str = "") -> Effect:
    """Treated minus control, with Welch's 95% interval and p-value. Nulls are left out.

    The interval and p-value are NaN unless each side has two values.
    """
    from scipy.special import stdtr, stdtrit

    sides = _known(treated), _known(control)
    first, second = (float(side.mean()) if len(side) else math.nan for side in sides)
    delta, margin, p = first - second, math.nan, math.nan
    if min(map(len, sides)) >= 2:
        sizes = np.array([len(side) for side in sides])
        parts = np.array([side.var(ddof=1) for side in sides]) / sizes
        if error := math.sqrt(parts.sum()):
            freedom = 1 / ((parts / parts.sum()) ** 2 / (sizes - 1)).sum()
            margin = float(stdtrit(freedom, 0.975)) * error
            p = 2 * float(stdtr(freedom, -abs(delta) / error))
        else:
            margin, p = 0.0, float(delta == 0)
    return Effect(label, first, second, delta, delta - margin, delta + margin, p)


def minimum_detectable_effect(sigma: float, n: int) -> float:
    """The least difference that `n` runs a side detect with 80% power, at the 5% level."""
    from scipy.special import stdtrit

    if n < 2:
        return math.inf
    freedom = 2.0 * n - 2
    return float((stdtrit(freedom, 0.975) + stdtrit(freedom, 0.80)) * sigma * math.sqrt(2 / n))


def n_for_target_mde(sigma: float, target: float) -> int:
    """The fewest runs a side whose detectable effect is at most `target`."""

    def is_enough(n: int) -> bool:
        return minimum_detectable_effect(sigma, n) <= target

    if not is_enough(_MOST_RUNS):
        raise InputError(f"no number of runs detects an effect of {target} when sigma is {sigma}.")
    return bisect_left(range(_MOST_RUNS), True, lo=2, key=is_enough)


def _known(values: Iterable[float]) -> Floats:
    known: Floats = pd.Series(list(values), dtype=object).dropna().to_numpy(np.float64)
    return known
