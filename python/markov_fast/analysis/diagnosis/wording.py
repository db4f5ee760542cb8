"""Shares and intervals, as they stand in a diagnosis's sentences."""

from markov_fast.analysis import wording
from markov_fast.analysis.plain import Figure, Undefined


def percent(share: float) -> str:
    return wording.percent(share, 0)


def between(low: Figure, high: Figure, style: str, scale: float = 1) -> str:
    if isinstance(low, Undefined) or isinstance(high, Undefined):
        return "no interval"
    return f"{low * scale:{style}} to {high * scale:{style}}".replace("-", "−")
