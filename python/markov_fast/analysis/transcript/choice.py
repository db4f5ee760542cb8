"""Which runs to show or to offer, where a name fits several."""

from collections.abc import Sequence
from itertools import combinations
from typing import TypeAlias

import numpy as np

from markov_fast.archive.view import View

_Kind: TypeAlias = tuple[int, bool | None]
"""A variant and a verdict."""


def costliest_first(view: View, rows: Sequence[int], most: int) -> list[int]:
    """Runs without a cost go by their steps."""
    among, runs = np.array(rows), view.runs
    order = np.lexsort((-runs.steps[among], -np.nan_to_num(runs.cost_usd[among], nan=-1)))
    chosen: list[int] = among[order[:most]].tolist()
    return chosen


def share_a_task(view: View, rows: Sequence[int]) -> bool:
    return np.unique(view.runs.task[np.array(rows)]).size == 1


def telling_pair(view: View, rows: Sequence[int]) -> tuple[int, int]:
    """Of a task's runs, two that differ in variant and in verdict and are the most typical."""
    runs = view.runs
    kinds: dict[_Kind, list[int]] = {}
    for row in rows:
        verdict = bool(runs.passed[row]) if runs.judged[row] else None
        kinds.setdefault((int(runs.variant[row]), verdict), []).append(row)

    def contrast(two: tuple[_Kind, _Kind]) -> tuple[bool, bool, int]:
        (one, first), (other, second) = two
        return one != other, {first, second} == {True, False}, sum(len(kinds[it]) for it in two)

    if len(kinds) == 1:
        return rows[0], rows[1]
    left, right = max(combinations(kinds, 2), key=contrast)
    return kinds[left][0], kinds[right][0]
