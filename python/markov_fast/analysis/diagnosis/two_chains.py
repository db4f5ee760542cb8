"""Two chains fitted to two sides of one variant's transitions, and where they differ."""

import math
from collections.abc import Callable
from typing import Self, TypeVar

import numpy as np

from markov_fast.analysis.diagnosis.cohort import Cohort
from markov_fast.analysis.intervals import Estimate, Floats, Resampler, Values
from markov_fast.analysis.significance import ALPHA, holm
from markov_fast.archive.view import View

T = TypeVar("T")

# More tasks than this are summed in this many blocks, whose tables fit in the cache.
_MOST_BLOCKS = 128
_LEAST_EXPECTED = 5
# Weights are summed as whole multiples of its inverse, and so alike in any row order. Every whole
# number up to 22 divides it.
_UNIT = 232_792_560


def _blocks(cohort: Cohort, units: Values) -> tuple[Values, int]:
    """A block for each of these units, and the number of blocks."""
    count = min(cohort.resampler.size, _MOST_BLOCKS)
    return (np.arange(cohort.resampler.size, dtype=np.uint32) % np.uint32(count))[units], count


def _tally(
    cohort: Cohort, view: View, tables: Values, weights: Floats, size: int, cut: int | None = None
) -> Floats:
    """`[table, source, target]`, with the ends as one."""
    cells = cohort.groups.transitions(view, tables, np.round(weights * _UNIT), size, cut)
    counts: Floats = np.add.reduceat(cells, np.arange(cells.shape[1]), axis=2) / _UNIT
    return counts


class TwoChains:
    """Counts by block of tasks, side, source and target.

    The last source is the start, and the last target is any end.
    """

    def __init__(self, states: tuple[str, ...], counts: Floats) -> None:
        self.states, self._counts = states, counts.reshape(-1, 2, len(states) + 1, len(states) + 1)

    @classmethod
    def of_runs(cls, cohort: Cohort, is_second: Values, weights: Floats) -> Self:
        blocks, count = _blocks(cohort, cohort.resampler.units)
        counts = _tally(cohort, cohort.view, 2 * blocks + is_second, weights, 2 * count)
        return cls(cohort.groups.names, counts)

    @classmethod
    def of_steps(cls, cohort: Cohort, rows: Values, cut: int) -> Self:
        """The first `cut` steps of some runs against their later ones."""
        blocks, count = _blocks(cohort, cohort.resampler.units[rows])
        runs, weights = cohort.view.narrowed(rows), np.ones(rows.size)
        early, every = (_tally(cohort, runs, blocks, weights, count, it) for it in (cut, None))
        return cls(cohort.groups.names, np.stack([early, every - early], axis=1))

    def mean_steps(self) -> list[float]:
        steps = self._counts.sum(axis=(0, 3))
        means: list[float] = (steps[:, :-1].sum(axis=1) / steps[:, -1]).tolist()
        return means

    def extra_steps(self) -> tuple[Estimate, dict[str, Estimate]]:
        """The second side's steps a run less the first's: in all, and by state."""
        rows = self._counts.sum(axis=3)
        visits, runs = rows[:, :, :-1], rows[:, :, -1]
        resampler = Resampler(np.arange(len(rows)))
        # Even if every task shows the same gap, two that differ by a step could be unseen.
        least = 2 / float(runs.sum(axis=0).min())

        def extra(steps: Floats) -> Estimate:
            found = resampler.contrast([(steps[:, side], runs[:, side]) for side in (1, 0)])
            value, low, high = found.value, found.low, found.high
            if isinstance(value, float) and isinstance(low, float) and isinstance(high, float):
                return Estimate(value, min(low, value - least), max(high, value + least))
            return found

        by_state = {state: extra(visits[:, :, at]) for at, state in enumerate(self.states)}
        return extra(visits.sum(axis=2)), by_state

    def distance(self) -> float:
        """The total variation between the two chains' rows, weighted by their steps."""
        counts = self._counts.sum(axis=0)[:, :-1]
        counts = counts[:, counts.sum(axis=2).all(axis=0)]
        steps = counts.sum(axis=2)
        gaps = np.abs(np.diff(counts / steps[:, :, None], axis=0)[0]).sum(axis=1) / 2
        return float((gaps * steps.sum(axis=0)).sum() / max(steps.sum(), 1))

    def shifts(self, shift: Callable[..., T]) -> tuple[T, ...]:
        """The transitions between states that differ beyond noise, most steps affected first.

        `shift` makes each from its source, target, chance on either side and p. That is of a score
        test with the variance taken over blocks of tasks, and never under the multinomial one,
        after Holm's correction.
        """
        rows = self._counts.sum(axis=3, keepdims=True)
        counts, steps = self._counts.sum(axis=0), rows.sum(axis=0)
        pooled = counts.sum(axis=0) / np.maximum(steps.sum(axis=0), 1e-9)
        is_tested = steps.min(axis=0) * np.minimum(pooled, 1 - pooled) >= _LEAST_EXPECTED
        is_tested[-1, :] = is_tested[:, -1] = False
        sources, targets = np.nonzero(is_tested)
        pooled, steps = pooled[sources, targets], steps[:, sources, 0]
        chances = counts[:, sources, targets] / steps
        residuals = (self._counts[:, :, sources, targets] - pooled * rows[:, :, sources, 0]) / steps
        variances = np.maximum(
            ((residuals[:, 0] - residuals[:, 1]) ** 2).sum(axis=0),
            pooled * (1 - pooled) * (1 / steps).sum(axis=0),
        )
        gaps = np.abs(chances[0] - chances[1])
        adjusted = np.array(holm([math.erfc(z) for z in gaps / np.sqrt(2 * variances)]))
        names = np.array(self.states, object)
        found = np.column_stack([names[sources], names[targets], *chances, adjusted])
        ranked = np.argsort(-gaps * steps.min(axis=0), kind="stable")
        return tuple(shift(*found[at]) for at in ranked if adjusted[at] <= ALPHA)
