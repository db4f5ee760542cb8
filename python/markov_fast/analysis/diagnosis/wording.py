"""Figures and lists, as they stand in sentences."""

from collections.abc import Sequence

from markov_fast.analysis.plain import Undefined


def percent(share: float) -> str:
    """Rounds to 0% or 100% only what is exactly that."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.0095 or 0.99 < share < 1 else f"{share:.0%}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def between(low: float | Undefined, high: float | Undefined, style: str, scale: float = 1) -> str:
    if isinstance(low, Undefined) or isinstance(high, Undefined):
        return "no interval"
    return f"{low * scale:{style}} to {high * scale:{style}}"
