"""Reads pandas frames by their labels, since `crosstab` and `pivot` sort them as they please."""

import sys
from collections.abc import Iterable
from typing import Any

from markov_fast.errors import ChainError


def is_labelled(given: object) -> bool:
    """Whether it is a frame or a series that is not simply numbered from 0."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(given, pandas.DataFrame | pandas.Series):
        return False
    return any(_names(axis) is not None for axis in given.axes)


def aligned(
    q: Any, r: Any, states: Iterable[Any] | None, ends: Iterable[Any] | None
) -> tuple[Any, Any, Any, Any]:
    """Q, R, the states and the ends, in one order: that of the names given, or else of the rows."""
    axes = [_labels(q, 0), _labels(q, 1), _labels(r, 0)]
    known = next((labels for labels in axes if labels is not None), None)
    states, order = _chosen(states, known)
    ends, end_order = _chosen(ends, _labels(r, 1))
    if None in axes:
        # An axis without labels cannot follow the others into a new order.
        order = known
        if isinstance(states, list) and known and set(states) == set(known) and states != known:
            raise ChainError("states is in another order than the frame's labels. Leave it out.")
    q = _ordered(_ordered(q, 0, order, "the rows of Q"), 1, order, "the columns of Q")
    r = _ordered(_ordered(r, 0, order, "the rows of R"), 1, end_order, "the columns of R")
    return q, r, states, ends


def _names(axis: Any) -> list[Any] | None:
    names = list(axis)
    return None if names == list(range(len(names))) else names


def _labels(matrix: Any, axis: int) -> list[Any] | None:
    return _names(matrix.axes[axis]) if is_labelled(matrix) and axis < matrix.ndim else None


def _chosen(given: Any, labels: list[Any] | None) -> tuple[Any, list[Any] | None]:
    """The names, and the order to put the labels in. Other names replace them by position."""
    if given is None:
        return labels, labels
    if (
        labels is None
        or isinstance(given, str | set | frozenset)
        or not isinstance(given, Iterable)
    ):
        return given, labels
    names = list(given)
    return names, names if sorted(map(str, names)) == sorted(map(str, labels)) else labels


def _ordered(matrix: Any, axis: int, order: list[Any] | None, what: str) -> Any:
    labels = _labels(matrix, axis)
    if labels is None or order is None or labels == order:
        return matrix
    if odd := sorted(set(order) ^ set(labels), key=str):
        raise ChainError(
            f"{what} and the states differ in {odd[0]!r}. Give both frames a row, and Q a column, "
            "for each state."
        )
    position = {name: at for at, name in enumerate(labels)}
    return matrix.take([position[name] for name in order], axis=axis)
