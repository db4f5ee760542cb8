"""How two variants move differently, and where the extra steps went."""

from dataclasses import dataclass

import numpy as np

from markov_fast.analysis.comparison.design import Design, Pooling, Sides, Sums
from markov_fast.analysis.comparison.difference import TOO_FEW, Change, change, estimate, quotients
from markov_fast.analysis.intervals import Floats
from markov_fast.analysis.plain_data import Figure
from markov_fast.analysis.pooling import StateGroups
from markov_fast.analysis.significance import is_significant
from markov_fast.archive.view import View
from markov_fast.chain.counts import START
from markov_fast.chain.naming import ENDS


@dataclass(frozen=True)
class FingerprintGap:
    distance: float
    """From 0 to 1: the share of moves that would have to change to make the matrices equal."""
    p_value: Figure
    p_adjusted: Figure


@dataclass(frozen=True)
class TransitionChange:
    """The chance of going to a state or end, among the steps that leave another."""

    from_: str
    to: str
    baseline: float
    candidate: float
    delta: float
    steps_affected: float
    """The size of `delta`, times the visits a run makes to `from`."""
    p_adjusted: Figure
    changed: bool


@dataclass(frozen=True)
class TransitionSteps:
    """The part of the change in steps that one transition's change accounts for."""

    from_: str
    to: str
    delta: Figure
    low: Figure
    high: Figure


class Behaviour:
    def __init__(self, view: View, groups: StateGroups, design: Design, level: float) -> None:
        self._view, self._groups, self._design, self._level = view, groups, design, level
        self._sources, self._targets = (*groups.names, START), (*groups.names, *ENDS)
        self._sums = design.sums(self._features)
        self._observed = self._square((self._sums.drawn[0][:1], self._sums.drawn[1][:1]))

    def fingerprint(self) -> FingerprintGap:
        distance = float(_distances(self._observed)[0])
        if not self._design.is_enough:
            return FingerprintGap(distance, TOO_FEW, TOO_FEW)
        permuted = self._square(self._design.permuted(self._features))
        p_value = self._design.p_value(_distances(permuted))
        return FingerprintGap(distance, p_value, p_value)

    def transitions(self, candidates: int) -> tuple[TransitionChange, ...]:
        """Those that either side makes from a state that both visit, the most affecting first."""
        first, second = (_chances(side)[0] for side in self._observed)
        visits = (_visits(self._observed[0])[0] + _visits(self._observed[1])[0]) / 2
        sources, targets = np.nonzero(first + second > 0)
        adjusted: list[Figure] = [TOO_FEW] * len(sources)

        def parts(values: Floats) -> Sides:
            cells = values.reshape(-1, *first.shape)
            return cells[:, sources, targets], cells.sum(axis=2)[:, sources]

        if self._design.is_enough:
            p_values = _step_down(self._design.permuted_gaps(self._features, parts, self._sums))
            least = self._design.smallest_p
            adjusted = [min(max(p, least) * candidates, 1.0) for p in p_values.tolist()]
        found = []
        for source, target, p in zip(sources, targets, adjusted, strict=True):
            before, after = float(first[source, target]), float(second[source, target])
            found.append(
                TransitionChange(
                    from_=self._sources[source],
                    to=self._targets[target],
                    baseline=before,
                    candidate=after,
                    delta=after - before,
                    steps_affected=abs(after - before) * float(visits[source]),
                    p_adjusted=p,
                    changed=is_significant(p),
                )
            )
        return tuple(sorted(found, key=lambda transition: -round(transition.steps_affected, 9)))

    def steps_by_state(self) -> dict[str, Change]:
        """The changes add up to the change in steps."""

        def totals(sides: Sides) -> Sides:
            first, second = self._square(sides)
            return first.sum(axis=2), second.sum(axis=2)

        sums = Sums(totals(self._sums.by_unit), totals(self._sums.drawn))
        return {
            state: change(self._design, sums, position, -1, self._level)
            for position, state in enumerate(self._groups.names)
            if any(side[0, position] for side in sums.drawn)
        }

    def steps_by_transition(self) -> tuple[TransitionSteps, ...]:
        """These add up to it too. The largest come first."""
        terms = _attribution(self._square(self._sums.drawn))
        first, second = self._square(self._sums.by_unit)
        units_with = (first + second > 0).sum(axis=0)
        found = []
        for source, target in zip(*np.nonzero(np.abs(terms[0]) > 1e-12), strict=True):
            drawn, varied = terms[:, source, target], int(units_with[source, target])
            unseen = abs(drawn[0]) / varied if drawn.std() < 1e-12 else 0
            part = estimate(self._design, drawn, varied, unseen, self._level)[0]
            names = self._sources[source], self._targets[target]
            found.append((-abs(drawn[0]), TransitionSteps(*names, part.value, part.low, part.high)))
        return tuple(part for _, part in sorted(found, key=lambda entry: round(entry[0], 9)))

    def _features(self, pooling: Pooling) -> Floats:
        runs = self._view.narrowed(pooling.runs)
        cells = self._groups.transitions(runs, pooling.units, pooling.weights, pooling.size)
        return cells.reshape(pooling.size, -1)

    def _square(self, sides: Sides) -> Sides:
        shape = (-1, len(self._sources), len(self._targets))
        return sides[0].reshape(shape), sides[1].reshape(shape)


def _chances(cells: Floats) -> Floats:
    return quotients(cells, cells.sum(axis=2, keepdims=True))


def _visits(cells: Floats) -> Floats:
    """A run's, to each state and then to START."""
    totals = cells.sum(axis=2)
    return quotients(totals, totals[:, -1:])


def _distances(sides: Sides) -> Floats:
    """Each row's total variation, weighted by traffic. A row on one side only differs wholly."""
    first, second = sides
    apart = np.nan_to_num(np.abs(_chances(second) - _chances(first)).sum(axis=2) / 2, nan=1)
    traffic = _visits(first) + _visits(second)
    distances: Floats = (apart * traffic).sum(axis=1) / traffic.sum(axis=1)
    return distances


def _step_down(deltas: Floats) -> Floats:
    """Westfall and Young's max-T p-values, for columns whose first row is as observed."""
    spread = np.sqrt((deltas**2).mean(axis=0))
    sizes = np.nan_to_num(quotients(np.abs(deltas), spread))
    order = np.argsort(sizes[0], kind="stable")
    largest_so_far = np.maximum.accumulate(sizes[:, order], axis=1)
    p_values = (largest_so_far >= sizes[0, order] * (1 - 1e-9)).mean(axis=0)
    adjusted = np.empty(len(order))
    adjusted[order[::-1]] = np.maximum.accumulate(p_values[::-1])
    return adjusted


def _attribution(sides: Sides) -> Floats:
    """visits₁[i]·ΔP[i,j]·(steps₀ from j − steps₀ after i), averaged with the reverse direction.

    Subtracting the row's own outlook changes no row's sum, and keeps the terms from being huge and
    cancelling. A row that one side never visits is taken from the other, so it has no change.
    """
    first, second = (_chances(side) for side in sides)
    first, second = (
        np.nan_to_num(np.where(np.isnan(own), other, own))
        for own, other in ((first, second), (second, first))
    )
    size = first.shape[1] - 1
    terms = np.zeros(first.shape)
    for chances, others in ((first, sides[1]), (second, sides[0])):
        outlook = np.zeros((len(chances), 1, chances.shape[2]))
        system = np.eye(size) - chances[:, :size, :size]
        outlook[:, 0, :size] = np.linalg.solve(system, np.ones((len(chances), size, 1)))[:, :, 0]
        gain = outlook - (chances * outlook).sum(axis=2, keepdims=True)
        terms += _visits(others)[:, :, None] * (second - first) * gain / 2
    return terms
