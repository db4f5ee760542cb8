"""Success as a function of the step budget, and of the number of tries."""

from dataclasses import dataclass

import numpy as np

from markov_fast.analysis.intervals import Floats, Values

_MOST_BUDGETS = 60
_MOST_TRIES = 10


@dataclass(frozen=True)
class BudgetShare:
    steps: int
    success: float
    """The share of judged runs that passed within this many steps."""


@dataclass(frozen=True)
class Tries:
    """Unbiased estimates over the tasks with at least k judged runs."""

    k: int
    tasks: int
    pass_at_k: float
    """The chance that at least one of k runs passes."""
    pass_all_k: float
    """pass^k: the chance that all k do."""


def budgets_for(steps: Values) -> list[int]:
    """Run lengths at evenly spaced quantiles, up to the longest."""
    if not steps.size:
        return []
    so_far = np.bincount(steps).cumsum()
    ranks = np.linspace(0, steps.size, _MOST_BUDGETS + 1)[1:]
    return sorted(set(np.searchsorted(so_far, ranks).tolist()))


def success_within(budgets: list[int], steps: Values, passed: Values, weights: Floats) -> Floats:
    """Of judged runs, the weighted share that passed within each budget."""
    by_length = np.bincount(steps, weights * passed, max(budgets, default=0) + 1)
    shares: Floats = by_length.cumsum()[budgets] / weights.sum()
    return shares


def tries(
    judged: Values, passed: Values, reach: Values | None = None, most: int | None = None
) -> tuple[Tries, ...]:
    """From each task's counts of runs. A task counts for each k up to its `reach`."""
    reach = judged if reach is None else reach
    most = most_tries(reach) if most is None else most
    judged, passed, reach = judged[reach > 0], passed[reach > 0], reach[reach > 0]
    found = []
    none_pass, all_pass = np.ones(judged.size), np.ones(judged.size)
    for drawn in range(most):
        left = np.maximum(judged - drawn, 1)
        none_pass *= np.maximum(judged - passed - drawn, 0) / left
        all_pass *= np.maximum(passed - drawn, 0) / left
        enough = reach > drawn
        means = 1 - float(none_pass[enough].mean()), float(all_pass[enough].mean())
        found.append(Tries(drawn + 1, int(enough.sum()), *means))
    return tuple(found)


def most_tries(judged: Values) -> int:
    """The k that half of the tasks reach: zero if none is repeated, else at least two."""
    judged = judged[judged > 0]
    if not judged.size or judged.max() < 2:
        return 0
    return min(max(int(np.partition(judged, judged.size // 2)[judged.size // 2]), 2), _MOST_TRIES)
