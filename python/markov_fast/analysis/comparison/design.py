"""Which runs are compared, and how they are resampled and permuted.

Every figure is a function of weighted sums over each side's runs. A design gives those sums as
observed, under the bootstrap, and under permutations of the variants' labels.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from markov_fast import _core
from markov_fast.analysis.intervals import MOST_UNITS, REPLICATES, Floats, Values, dealt, renumbered
from markov_fast.analysis.significance import is_significant
from markov_fast.archive.view import View

PERMUTATIONS = 1999
_MOST_IN_A_GROUP = MOST_UNITS // 2
_ENOUGH_BLOCKS = 256


@dataclass(frozen=True)
class Pooling:
    """Run `runs[i]` is added to unit `units[i]`, multiplied by `weights[i]`."""

    runs: Values
    units: Values
    weights: Floats
    size: int

    def sum(self, *columns: Values) -> Floats:
        """`[unit, column]`, from arrays with a value for each run of the view."""
        sums = [np.bincount(self.units, self.weights * c[self.runs], self.size) for c in columns]
        return np.column_stack(sums).astype(np.float64)


Summands: TypeAlias = Callable[[Pooling], Floats]
"""Gives `[unit, feature]`."""
Scaling: TypeAlias = Callable[[int, Floats], Floats]
"""Transforms the features of side 0 or 1."""
Sides: TypeAlias = tuple[Floats, Floats]
"""The baseline's and the candidate's."""
RunSides: TypeAlias = tuple[Values, Values]


@dataclass(frozen=True)
class Sums:
    by_unit: Sides
    drawn: Sides
    """Row 0 is as observed, and the others are bootstrap replicates."""


class Design(ABC):
    name: str
    poolings: tuple[Pooling, Pooling]
    tasks: int
    """How many are shared; unpaired, how many the side with fewer has."""
    sizes: tuple[int, int]
    """How many tasks or runs each side's figures rest on."""
    df: int
    shrinkage: float
    """What the bootstrap's variance is of the true one."""
    smallest_p: float
    permutations = PERMUTATIONS
    """A large family of tests may ask for more, before its first test."""
    _groups: list[int]

    def __init__(self, seed: int, threads: int | None) -> None:
        self._seed, self._threads = seed, threads

    @property
    def is_enough(self) -> bool:
        return is_significant(self.smallest_p)

    def sums(self, features: Summands) -> Sums:
        first, second = (features(pooling) for pooling in self.poolings)
        both = np.hstack([first, second])
        drawn = np.vstack([both.sum(axis=0), self._bootstrap.sums(both, self._threads)])
        return Sums((first, second), (drawn[:, : first.shape[1]], drawn[:, first.shape[1] :]))

    @abstractmethod
    def permuted(self, features: Summands, scaling: Scaling = lambda _, values: values) -> Sides:
        """Row 0 is as observed, and the others have the labels permuted."""

    def permuted_gaps(
        self, features: Summands, parts: Callable[[Floats], Sides], sums: Sums
    ) -> Floats:
        """As `permuted`, for the gaps between the sides' ratios, up to a constant factor.

        `parts` gives numerators and denominators from features. What changes sides is each unit's
        residual from the common ratio, on its own side's scale. Permuting the raw sums would call
        a ratio different whenever the denominators are.
        """
        totals = [parts(side[:1]) for side in sums.drawn]
        common = (totals[0][0] + totals[1][0]) / (totals[0][1] + totals[1][1])

        def residuals(side: int, values: Floats) -> Floats:
            above, below = parts(values)
            scaled: Floats = (above - common * below) / totals[side][1]
            return scaled * float(self.poolings[side].weights.sum())

        first, second = self.permuted(features, residuals)
        gaps: Floats = second - first
        return gaps

    def p_value(self, statistics: Floats) -> float:
        """For a statistic of `permuted` sums that grows with the difference."""
        as_extreme = ~(statistics < statistics[0] - 1e-9 * statistics.max() - 1e-12)
        return max(float(as_extreme.mean()), self.smallest_p)

    @cached_property
    def _bootstrap(self) -> _core.Draws:
        return _core.Draws.bootstrap(self._groups, REPLICATES, self._seed)


class Paired(Design):
    """The unit is a task with both sides' runs; a permutation swaps the sides of some tasks."""

    name = "paired"

    def __init__(
        self, runs: RunSides, tasks: RunSides, count: int, seed: int, threads: int | None
    ) -> None:
        super().__init__(seed, threads)
        blocks, size = dealt(count, MOST_UNITS, seed), min(count, MOST_UNITS)
        first, second = (
            Pooling(side, blocks[task], 1 / np.bincount(task)[task], size)
            for side, task in zip(runs, tasks, strict=True)
        )
        self.poolings, self.sizes, self._groups = (first, second), (count, count), [size]
        self.tasks, self.df, self.shrinkage = count, size - 1, (size - 1) / size
        self.smallest_p = 0.5 ** min(size - 1, 60)

    def permuted(self, features: Summands, scaling: Scaling = lambda _, values: values) -> Sides:
        first, second = (scaling(side, features(self.poolings[side])) for side in (0, 1))
        moved = np.pad(self._flips.sums(second - first, self._threads), ((1, 0), (0, 0)))
        return first.sum(axis=0) + moved, second.sum(axis=0) - moved

    @cached_property
    def _flips(self) -> _core.Draws:
        return _core.Draws.flips(self._groups[0], self.permutations, self._seed)


@dataclass(frozen=True)
class _Group:
    """One side's runs in one stratum, which are made of `count` items: tasks, or single runs."""

    runs: Values
    items: Values
    count: int

    def pooled(self, blocks: Values, size: int, share: float) -> Pooling:
        """`blocks` gives each item its unit, or -1 to leave it out."""
        kept = blocks[self.items] >= 0
        weights = share / np.bincount(self.items)[self.items]
        return Pooling(self.runs[kept], blocks[self.items][kept], weights[kept], size)


class Unpaired(Design):
    """A unit belongs to one side; a permutation shuffles the sides within each stratum."""

    def __init__(
        self,
        name: str,
        tasks: int,
        strata: list[tuple[_Group, _Group]],
        seed: int,
        threads: int | None,
    ) -> None:
        super().__init__(seed, threads)
        self.name, self.tasks, self._strata = name, tasks, strata
        groups = [group for pair in strata for group in pair]
        self._groups = [min(group.count, _MOST_IN_A_GROUP) for group in groups]
        pieces = [
            group.pooled(dealt(group.count, size, seed), size, 1 / group.count)
            for group, size in zip(groups, self._groups, strict=True)
        ]
        self.poolings = _joined(pieces, slice(0, None, 2)), _joined(pieces, slice(1, None, 2))
        self.sizes = sum(g.count for g in groups[::2]), sum(g.count for g in groups[1::2])
        fewest = min(sum(self._groups[::2]), sum(self._groups[1::2]))
        self.df, self.shrinkage = fewest - len(strata), 1 - len(strata) / fewest
        counts = [(min(a.count, 999), min(b.count, 999)) for a, b in strata]
        arrangements = math.prod(min(math.comb(a + b, a), 10**18) for a, b in counts)
        # With equal sides, each arrangement has a mirror image that is as extreme.
        self.smallest_p = (1 + all(a == b for a, b in counts)) / arrangements

    def permuted(self, features: Summands, scaling: Scaling = lambda _, values: values) -> Sides:
        pooling, strata, draws = self._exchangeable
        values = features(pooling)
        sizes = [size for size, _ in strata]
        is_first = np.concatenate([np.arange(size) < chosen for size, chosen in strata])
        values = np.where(is_first[:, None], scaling(0, values), scaling(1, values))
        as_first = values / np.repeat([chosen for _, chosen in strata], sizes)[:, None]
        as_second = values / np.repeat([size - chosen for size, chosen in strata], sizes)[:, None]
        both = np.hstack([as_first, as_second])
        taken = np.vstack([both[is_first].sum(axis=0), draws.sums(both, self._threads)])
        first, not_second = np.hsplit(taken, 2)
        return first, as_second.sum(axis=0) - not_second

    @cached_property
    def _exchangeable(self) -> tuple[Pooling, list[tuple[int, int]], _core.Draws]:
        """Units can change sides only if they are alike. So many items are dealt into blocks of
        one size, and what a far larger side has left over sits out the test."""
        pieces, strata = [], []
        for pair in self._strata:
            each = max(min(group.count for group in pair) // _ENOUGH_BLOCKS // 2, 1)
            sizes = [min(group.count // each, _MOST_IN_A_GROUP) for group in pair]
            for group, size in zip(pair, sizes, strict=True):
                blocks = _core.shuffled(group.count, self._seed).astype(np.intp) // each
                pieces.append(group.pooled(np.where(blocks < size, blocks, -1), size, 1))
            strata.append((sum(sizes), sizes[0]))
        draws = _core.Draws.permutations(strata, self.permutations, self._seed)
        return _joined(pieces, slice(None)), strata, draws


def _joined(pieces: list[Pooling], chosen: slice) -> Pooling:
    """The chosen pieces, with units numbered through all of them."""
    offsets = np.cumsum([0, *(piece.size for piece in pieces)])
    placed = list(zip(pieces, offsets, strict=False))[chosen]
    return Pooling(
        np.concatenate([piece.runs for piece, _ in placed]),
        np.concatenate([piece.units + offset for piece, offset in placed]),
        np.concatenate([piece.weights for piece, _ in placed]),
        int(offsets[-1]),
    )


def design_for(view: View, runs: RunSides, seed: int) -> Design:
    """Pairs by task where tasks are shared. Each side must have a run."""
    task_of_run, threads = view.runs.task, view.threads
    tasks = [task_of_run[side] for side in runs]
    width = int(max(side.max() for side in tasks)) + 1
    is_shared = (np.bincount(tasks[0], None, width) > 0) & (np.bincount(tasks[1], None, width) > 0)
    count = int(is_shared.sum())
    if not count:
        first, second = (_by_task(view, *side) for side in zip(runs, tasks, strict=True))
        fewest = min(renumbered(side)[1] for side in tasks)
        return Unpaired("unpaired", fewest, [(first, second)], seed, threads)
    number = is_shared.cumsum() - 1
    a, b = (side[is_shared[task]] for side, task in zip(runs, tasks, strict=True))
    task_a, task_b = number[task_of_run[a]], number[task_of_run[b]]
    paired = Paired((a, b), (task_a, task_b), count, seed, threads)
    if paired.is_enough or min(len(a), len(b)) == count:
        return paired
    strata = [
        (_by_run(view, a[task_a == task]), _by_run(view, b[task_b == task]))
        for task in range(count)
    ]
    return Unpaired("within tasks", count, strata, seed, threads)


def _by_run(view: View, runs: Values) -> _Group:
    return _Group(runs[view.narrowed(runs).keys.argsort()], np.arange(len(runs)), len(runs))


def _by_task(view: View, runs: Values, tasks: Values) -> _Group:
    items, count = renumbered(tasks)
    return _Group(runs, items, count) if count > 1 else _by_run(view, runs)
