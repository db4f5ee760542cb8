"""The tasks that one side solves and the other does not."""

from dataclasses import dataclass, field

import numpy as np

from markov_fast.analysis.failure_causes import CAUSES, failure_causes
from markov_fast.analysis.intervals import Values
from markov_fast.analysis.plain_data import Undefined
from markov_fast.archive.view import View


@dataclass(frozen=True)
class Reruns:
    """On how many tasks two single runs are expected to have different verdicts."""

    tasks: int
    """The shared ones that a side ran more than once. Both figures are of these."""
    same_variant: float
    across_variants: float


@dataclass(frozen=True)
class Flips:
    """From baseline to candidate: most of one side's runs pass, and most of the other's fail."""

    gained: tuple[str, ...]
    lost: tuple[str, ...]
    causes: dict[str, str]
    """By task, the commonest cause of failure on the side that fails it."""
    tasks: int
    """Those that have a verdict on both sides."""
    reruns: Reruns | Undefined
    rows: Values = field(repr=False, compare=False)
    """For each task gained and then each lost, a run of the baseline and one of the candidate."""


def flips(view: View, baseline: str, candidate: str) -> Flips:
    runs = view.runs
    sides = [it[runs.judged[it]] for it in (view.members[baseline], view.members[candidate])]
    width = int(runs.task.max()) + 1
    judged = np.array([np.bincount(runs.task[side], None, width) for side in sides])
    passed = np.array([np.bincount(runs.task[it], runs.passed[it], width) for it in sides])
    is_shared = (judged > 0).all(axis=0)
    before, after = np.sign(2 * passed - judged)
    gained, lost = (np.flatnonzero((before == -way) & (after == way)) for way in (1, -1))
    won = [
        _telling(view, side, tasks, True)[0]
        for side, tasks in zip(sides, (lost, gained), strict=True)
    ]
    failed = [
        _telling(view, side, tasks, False)
        for side, tasks in zip(sides, (gained, lost), strict=True)
    ]
    positions = np.column_stack([np.r_[failed[0][0], won[0]], np.r_[won[1], failed[1][0]]])
    names = [view.core.names_of(run)[1] or "" for run in positions[:, 0].tolist()]
    causes = [CAUSES[code] for _, codes in failed for code in codes.tolist()]
    return Flips(
        gained=tuple(names[: gained.size]),
        lost=tuple(names[gained.size :]),
        causes=dict(zip(names, causes, strict=True)),
        tasks=int(is_shared.sum()),
        reruns=_reruns(judged[:, is_shared], passed[:, is_shared]),
        rows=view.rows[positions],
    )


def _telling(view: View, side: Values, tasks: Values, passes: bool) -> tuple[Values, Values]:
    """For each task, a run with that verdict and the commonest cause, and that cause."""
    task = view.runs.task
    among = side[np.isin(task[side], tasks, kind="table") & (view.runs.passed[side] == passes)]
    if not among.size:
        return among, among
    chosen = view.narrowed(among)
    causes = failure_causes(chosen)
    kinds = task[among].astype(np.int64) * (len(CAUSES) + 1) + causes
    _, kind, counts = np.unique(kinds, return_inverse=True, return_counts=True)
    # The keys break ties alike in any row order.
    order = np.lexsort((chosen.keys, causes, -counts[kind], task[among]))
    firsts = order[np.unique(task[among][order], return_index=True)[1]]
    return among[firsts], causes[firsts]


def _reruns(judged: Values, passed: Values) -> Reruns | Undefined:
    """Both have a row for each side, and a column for each shared task."""
    is_rerun = (judged > 1).any(axis=0)
    if not is_rerun.any():
        return Undefined("no shared task has two judged runs of one variant")
    judged, passed = judged[:, is_rerun], passed[:, is_rerun]
    # Of all pairs of a side's runs of a task, the share that disagree.
    disagree = 2 * passed * (judged - passed) / np.maximum(judged * (judged - 1), 1)
    before, after = passed / judged
    return Reruns(
        tasks=int(is_rerun.sum()),
        same_variant=float((disagree.sum(axis=0) / (judged > 1).sum(axis=0)).sum()),
        across_variants=float((before * (1 - after) + after * (1 - before)).sum()),
    )
