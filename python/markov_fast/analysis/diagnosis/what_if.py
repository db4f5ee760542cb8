"""The exact change in a chain's expected steps when one transition is scaled."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Real

import numpy as np

from markov_fast.archive.view import View
from markov_fast.chain import Chain
from markov_fast.chain.counts import Moves
from markov_fast.errors import InputError

_CANDIDATES, _SUGGESTIONS = 8, 3
_LEAST_SAVING = 0.01


@dataclass(frozen=True)
class WhatIfFacts:
    from_: str
    to: str
    factor: float
    instead: str | None
    """Where the freed chance goes; None if to the state's other moves, in proportion."""
    chance: float
    new_chance: float
    expected_steps: float
    new_expected_steps: float
    delta: float


def what_if(
    chain: Chain, counts: Moves, move: tuple[str, str], factor: float, instead: str | None = None
) -> WhatIfFacts:
    """Changing row i by d moves the expected steps by v[i]·(d·t) ÷ (1 − d·N[:, i])."""
    source, target = move
    row = _row(chain, counts, move, factor, instead)
    chance = row[target]
    freed = chance * (1 - factor)
    others = {instead: 1.0} if instead else {s: p / (1 - chance) for s, p in row.items()}
    change = {state: freed * share for state, share in others.items()} | {target: -freed}
    if any(row.get(state, 0) + by < -1e-12 for state, by in change.items()):
        raise InputError(
            f"what_if: {source} → {target} has a chance of {chance:.3g}, and {factor:g} times that "
            f"is more than {instead or 'the other moves'} can give."
        )

    place = {state: at for at, state in enumerate(chain.states)}
    at, d = place[source], np.zeros(len(place))
    for state in change.keys() & place.keys():
        d[place[state]] = change[state]
    # The solver takes no negative start, so the gains and the losses are solved apart.
    returns = sum(
        sign * float(mass) * float(chain._solver.visits(part / mass)[at])
        for sign in (1, -1)
        if (mass := (part := np.maximum(sign * d, 0)).sum())
    )
    before, is_endless = chain.expected_steps, 1 - returns < 1e-9
    gain = float(chain.visits[at] * (d * chain.steps_to_end).sum())
    delta = math.inf if is_endless else gain / (1 - returns)

    figures = chance, chance * factor, before, before + delta, delta
    return WhatIfFacts(source, target, float(factor), instead, *figures)


def _row(
    chain: Chain, counts: Moves, move: tuple[str, str], factor: float, instead: str | None
) -> dict[str, float]:
    """The chances of the source's moves, once the question is known to make sense."""
    source, target = move
    if not isinstance(factor, Real) or not 0 <= factor < math.inf:
        raise InputError(f"what_if: the factor must be a number from 0 up, not {factor!r}.")
    if source not in chain.states:
        raise InputError(f"what_if: no run is ever in {source!r}. {_choices(chain.states)}")
    row = counts[source]
    if target not in tuple(row):
        raise InputError(f"what_if: {source} never leads to {target!r}. {_choices(row)}")
    if instead is None and len(row) == 1:
        raise InputError(f"what_if: {source} always leads to {target}. Name a state in instead=.")
    allowed = [state for state in (*chain.states, *chain.ends) if state != target]
    if instead is not None and instead not in allowed:
        raise InputError(f"what_if: instead cannot be {instead!r}. {_choices(allowed)}")
    total = sum(row.values())
    return {state: count / total for state, count in row.items()}


def _choices(names: Collection[object]) -> str:
    shown = ", ".join(map(str, list(names)[:20]))
    return f"Choose from {shown}{', ...' * (len(names) > 20)}." if names else "No run has a step."


def suggest(view: View, chain: Chain, counts: Moves) -> tuple[WhatIfFacts, ...]:
    """The halvings that save most, among repeats of a state and changes after a check.

    Any other move may be the work itself, and the chain would gladly skip that. Two
    unclassified calls are no repeat.
    """
    laps = {
        (source, target): count
        for source, row in counts.items()
        for target, count in row.items()
        if len(row) > 1
        and (
            source == target != view.fallback
            or (source in view.roles.get("check", ()) and target in view.roles.get("change", ()))
        )
    }
    moves = sorted(laps, key=lambda move: -laps[move])[:_CANDIDATES]
    halved = sorted((what_if(chain, counts, move, 0.5) for move in moves), key=lambda w: w.delta)
    worthwhile = [it for it in halved if -it.delta >= _LEAST_SAVING * it.expected_steps]
    return tuple(worthwhile[:_SUGGESTIONS])
