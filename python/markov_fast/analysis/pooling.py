"""Transition counts summed by unit, over a bounded number of states."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from markov_fast.analysis.intervals import Floats, Values
from markov_fast.archive import Archive
from markov_fast.chain.counts import START, Table

# Resampling costs the square of this. Rarer states are taken together.
MOST_STATES = 40
THE_REST = "(other states)"


@dataclass(frozen=True)
class StateGroups:
    """The busiest states, each alone, and then any others as one."""

    names: tuple[str, ...]
    of_state: list[int]

    @classmethod
    def of(cls, archive: Archive, *tables: Table) -> StateGroups:
        steps = dict.fromkeys(archive.states, 0)
        for table in tables:
            for state in table.keys() - {START}:
                steps[state] += sum(table[state].values())
        visited = [state for state in archive.states if steps[state]]
        kept = set(sorted(visited, key=lambda state: -steps[state])[:MOST_STATES])
        names = [state for state in visited if state in kept]
        names += [THE_REST] * (len(names) < len(visited) or not names)
        group = {name: position for position, name in enumerate(names)}
        return cls(tuple(names), [group.get(state, len(names) - 1) for state in archive.states])


def pooled_transitions(
    archive: Archive,
    groups: StateGroups,
    runs: Values,
    units: Values,
    weights: Floats,
    size: int,
    cut: int | None = None,
) -> Floats:
    """`[unit, from, to]`. START is the last row, and the ends are the last four columns.

    With `cut`, only that many transitions of each run are counted.
    """
    pooling = (runs.astype(np.uint32), units.astype(np.uint32), weights, size)
    return archive._core.pooled_transitions(pooling, groups.of_state or [0], cut, archive._threads)
