"""What counts as beyond noise, and the quantiles for it."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from statistics import NormalDist
from typing import Any

from markov_fast.analysis.plain_data import Figure, Undefined

LEVEL = 0.95
ALPHA = 1 - LEVEL
# From here on, the series in 1/df is good to four digits.
_LARGE_DF = 40


def side_of_zero(low: Figure, high: Figure) -> int:
    """1 or -1 for an interval that is clear of zero, and otherwise 0."""
    return ((low or 0) > 0) - ((high or 0) < 0)


def largest_shifts(parts: Mapping[str, Any], most: int) -> list[tuple[float, str]]:
    """The `delta` and the name of those parts whose `low` and `high` are clear of zero."""
    clear = [(it.delta, name) for name, it in parts.items() if side_of_zero(it.low, it.high)]
    return sorted(clear, key=lambda part: -abs(part[0]))[:most]


def is_significant(p_value: Figure) -> bool:
    return not isinstance(p_value, Undefined) and p_value <= ALPHA + 1e-12


def holm(p_values: Sequence[Figure]) -> list[Figure]:
    """Corrects for several tests. An undefined p-value stays so, and is no test."""
    adjusted, so_far = list(p_values), 0.0
    tested = sorted((p, at) for at, p in enumerate(p_values) if not isinstance(p, Undefined))
    for rank, (p, at) in enumerate(tested):
        adjusted[at] = so_far = min(max(so_far, p * (len(tested) - rank)), 1.0)
    return adjusted


def normal_quantile(level: float) -> float:
    """The z with this share of the distribution between -z and z."""
    return NormalDist().inv_cdf(0.5 + level / 2)


@cache
def t_quantile(level: float, df: int) -> float:
    """The t with this share of the distribution between -t and t.

    Importing SciPy for it would double the time of a small analysis.
    """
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
