"""Checks that expected steps can be compared between variants."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markov_fast.compat._sequences import Sequences

_TOLERANCE = 0.01


def empirical_start_distribution(
    df: pd.DataFrame, variant: object, item_id_col: Hashable = "item_id"
) -> dict[Any, float]:
    """`{state: the share of the variant's traces that start there}`, commonest first."""
    traces = Sequences.of_variant(df, item_id_col, variant)
    counts = np.bincount(traces.steps[traces.starts])
    seen = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return {traces.labels[at]: int(counts[at]) / len(traces) for at in seen}


def assert_start_states_comparable(
    df: pd.DataFrame, variants: Iterable[Any], item_id_col: Hashable = "item_id"
) -> None:
    """Raises AssertionError unless the variants that have calls share a commonest start."""
    starts = {name: empirical_start_distribution(df, name, item_id_col) for name in variants}
    commonest = [
        {state for state, share in shares.items() if share == max(shares.values())}
        for shares in starts.values()
        if shares
    ]
    if commonest and not set.intersection(*commonest):
        raise AssertionError(
            f"the variants start in different states, so V from one fixed start state is not "
            f"comparable between them: {starts}. Weight V by each variant's own starts."
        )


def check_v_matches_observed(
    df: pd.DataFrame,
    variant: object,
    v: ArrayLike | Mapping[Any, float],
    states: Iterable[Any],
    item_id_col: Hashable = "item_id",
) -> None:
    """Raises AssertionError unless V, weighted by the starts, is within 1% of the mean length."""
    states = list(states)
    traces = Sequences.of_variant(df, item_id_col, variant).within(states)
    if not len(traces):
        return
    values = np.asarray([v[state] for state in states] if isinstance(v, Mapping) else v, float)
    predicted = values[traces.positions(states)[traces.starts]].mean()
    observed = traces.lengths.mean()
    if not abs(predicted - observed) <= _TOLERANCE * observed:
        raise AssertionError(
            f"variant {variant!r}: V at the observed start is {predicted:.2f}, but the observed "
            f"mean trace length is {observed:.2f}. Was the chain built with "
            f"item_id_col={item_id_col!r}, as this check was?"
        )
