"""Quantiles of Student's t. Importing SciPy for these would double the time of a small analysis."""

import math
from functools import cache
from statistics import NormalDist

# From here on, the series in 1/df is good to four digits.
_LARGE_DF = 40


def normal_quantile(level: float) -> float:
    """The z with this share of the distribution between -z and z."""
    return NormalDist().inv_cdf(0.5 + level / 2)


@cache
def t_quantile(level: float, df: int) -> float:
    """The t with this share of the distribution between -t and t."""
    if df >= _LARGE_DF:
        z = normal_quantile(level)
        terms = (
            z,
            (z**3 + z) / 4,
            (5 * z**5 + 16 * z**3 + 3 * z) / 96,
            (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        )
        return sum(term / float(df) ** power for power, term in enumerate(terms))
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        low, high = (angle, high) if _share_within(angle, df) < level else (low, angle)
    return math.sqrt(df) * math.tan(low)


def _share_within(angle: float, df: int) -> float:
    """P(|T| < √df·tan(angle)), by the finite series for a whole df."""
    is_odd = df % 2
    term, total = math.cos(angle) ** is_odd, 0.0
    for power in range(is_odd, df - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return (angle + total) * 2 / math.pi if is_odd else total
