"""Names for a chain's states and ends."""

from collections import Counter
from collections.abc import Iterable
from numbers import Integral
from typing import TypeAlias

from markov_fast.errors import ChainError

StateName: TypeAlias = str | tuple[str, ...]

ENDS = ("SUCCESS", "FAILURE", "LIMIT", "UNKNOWN")


def label_text(label: StateName) -> str:
    """A label on one line; an order-k context reads oldest first."""
    return label if isinstance(label, str) else " > ".join(label)


def state_labels(states: Iterable[StateName], size: int) -> tuple[StateName, ...]:
    labels = tuple(
        tuple(_name(part, "states") for part in state)
        if isinstance(state, tuple | list)
        else _name(state, "states")
        for state in _in_order(states, "states")
    )
    _check_one_each(labels, "states", size, "rows of Q")
    return labels


def end_labels(ends: Iterable[str] | None, size: int) -> tuple[str, ...]:
    if ends is None:
        return ENDS[:size] if size <= len(ENDS) else tuple(f"END_{end}" for end in range(size))
    labels = tuple(_name(end, "ends") for end in _in_order(ends, "ends"))
    _check_one_each(labels, "ends", size, "columns of R")
    return labels


def _in_order(labels: object, option: str) -> Iterable[object]:
    unordered = type(labels) in (set, frozenset)
    if isinstance(labels, str | bytes) or unordered or not isinstance(labels, Iterable):
        raise ChainError(
            f"{option} must be a list of names in the matrix's order, "
            f"not a {type(labels).__name__}."
        )
    return labels


def _name(label: object, option: str) -> str:
    if not isinstance(label, str | Integral):
        raise ChainError(f"{option} holds {label!r}, which is not a name. Use strings.")
    return str(label)


def _check_one_each(labels: tuple[StateName, ...], option: str, size: int, things: str) -> None:
    if len(labels) != size:
        raise ChainError(f"{option} has {len(labels)} names for {size} {things}. Give one each.")
    if len(set(labels)) != size:
        ((repeated, _),) = Counter(labels).most_common(1)
        raise ChainError(f"{option} has {repeated!r} more than once. Make the names distinct.")
