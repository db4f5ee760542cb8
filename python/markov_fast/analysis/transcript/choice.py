"""Which runs to show or to offer, where a name fits several."""

from collections.abc import Sequence

import numpy as np

from markov_fast.archive.view import View


def costliest_first(view: View, rows: Sequence[int], most: int) -> list[int]:
    """Runs without a cost go by their steps."""
    among, runs = np.array(rows), view.runs
    order = np.lexsort((-runs.steps[among], -np.nan_to_num(runs.cost_usd[among], nan=-1)))
    chosen: list[int] = among[order[:most]].tolist()
    return chosen


def share_a_task(view: View, rows: Sequence[int]) -> bool:
    return np.unique(view.runs.task[np.array(rows)]).size == 1


def telling_pair(view: View, rows: Sequence[int]) -> tuple[int, int]:
    """Of two or more runs of a task, the first two that differ in variant and in verdict."""
    runs = view.runs
    kinds: dict[tuple[int, bool, bool], list[int]] = {}
    for row in rows:
        kind = int(runs.variant[row]), bool(runs.judged[row]), bool(runs.passed[row])
        kinds.setdefault(kind, []).append(row)
    firsts = [row for alike in kinds.values() for row in alike[:2]]

    def contrast(two: tuple[int, int]) -> tuple[bool, bool]:
        variants, judged, passed = (
            it[np.array(two)] for it in (runs.variant, runs.judged, runs.passed)
        )
        return variants[0] != variants[1], judged.all() and passed[0] != passed[1]

    return max(((a, b) for at, a in enumerate(firsts) for b in firsts[at + 1 :]), key=contrast)
