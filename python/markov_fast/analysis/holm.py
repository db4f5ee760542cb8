"""Holm's correction for making several tests."""

from collections.abc import Sequence

from markov_fast.analysis.plain import Figure, Undefined


def holm(p_values: Sequence[Figure]) -> list[Figure]:
    """An undefined p-value stays so, and does not count as a test."""
    adjusted, so_far = list(p_values), 0.0
    tested = sorted((p, at) for at, p in enumerate(p_values) if not isinstance(p, Undefined))
    for rank, (p, at) in enumerate(tested):
        adjusted[at] = so_far = min(max(so_far, p * (len(tested) - rank)), 1.0)
    return adjusted
