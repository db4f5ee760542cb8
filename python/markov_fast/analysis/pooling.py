"""Transition counts over a bounded number of states."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from markov_fast.analysis.intervals import Floats, Values
from markov_fast.archive.view import View
from markov_fast.chain.counts import START, Moves
from markov_fast.chain.naming import ENDS

# Resampling costs the square of this. Rarer states are taken together.
MOST_STATES = 40
THE_REST = "(other states)"


def steps_by_state(states: Iterable[str], *tables: Moves) -> dict[str, int]:
    return {state: sum(sum(it.get(state, {}).values()) for it in tables) for state in states}


def busiest_states(states: Iterable[str], *tables: Moves) -> list[str]:
    """Those that are visited, the busiest first."""
    steps = steps_by_state(states, *tables)
    return sorted(filter(steps.get, steps), key=lambda state: -steps[state])


def commonest_change(counts: Moves) -> tuple[str, str, int] | None:
    """The commonest move from one state to another, and its count."""
    moves = ((a, b, n) for a, row in counts.items() for b, n in row.items() if b in counts)
    return max((it for it in moves if START != it[0] != it[1]), key=lambda it: it[2], default=None)


def merged_states(states: tuple[str, ...], counts: Moves, most: int) -> tuple[list[str], Moves]:
    """The visited states and their counts, with all but the `most` busiest taken as one."""
    ranked = busiest_states(states, counts)
    rest = set(ranked[most:] if len(ranked) > most + 1 else ())
    table: Moves = {}
    for source, row in counts.items():
        for target, count in row.items():
            into = table.setdefault(THE_REST if source in rest else source, {})
            key = THE_REST if target in rest else target
            into[key] = into.get(key, 0) + count
    kept = set(ranked) - rest
    return [state for state in states if state in kept] + [THE_REST] * bool(rest), table


class StateGroups:
    """The busiest states, each alone, and then any others as one."""

    def __init__(self, states: tuple[str, ...], *tables: Moves) -> None:
        ranked = busiest_states(states, *tables)
        kept = set(ranked[:MOST_STATES])
        names = [state for state in states if state in kept]
        names += [THE_REST] * (len(names) < len(ranked) or not names)
        group = {name: position for position, name in enumerate(names)}
        self.names, self.of_state = tuple(names), [group.get(it, len(names) - 1) for it in states]

    def transitions(
        self, view: View, units: Values, weights: Floats, size: int, cut: int | None = None
    ) -> Floats:
        """`[unit, from, to]`. START is the last row, and the ends are the last four columns.

        With `cut`, only that many transitions of each run are counted.
        """
        groups = self.of_state or [0]
        return view.core.transitions(units.astype(np.uint32), weights, size, groups, cut)


def flows(view: View, states: list[str], quarters: Iterable[int]) -> list[Values]:
    """`[from, to]`: the runs that go from each of these quarters of their length to the next.

    After the last comes the end. A run is in one of `states`, the last of which stands for any
    other; or after those if it has no calls; or after that in one of `ENDS`.
    """
    (codes, starts, _, _), has_calls = view.state_codes(), view.runs.steps > 0
    group = np.array([states.index(s) if s in states else len(states) - 1 for s in view.states])
    first, span, stages = starts[has_calls], view.runs.steps[has_calls] - 1, []
    for quarter in quarters:
        stages.append(np.full(has_calls.size, len(states)))
        stages[-1][has_calls] = group[codes[first + (span * quarter + 2) // 4]]
    stages.append(view.runs.end.astype(np.int64) + len(states) + 1)
    side = len(states) + 1 + len(ENDS)
    pairs = (before * side + after for before, after in pairwise(stages))
    return [np.bincount(cells, minlength=side**2).reshape(side, side) for cells in pairs]
