"""The absorbing chain and its fundamental matrix."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markov_fast.compat._counting import absorbing_chain, outcomes
from markov_fast.compat._sequences import Sequences
from markov_fast.compat._series import Floats
from markov_fast.compat._solving import fundamental_matrix
from markov_fast.errors import InputError


def build_absorbing_chain_from_traces(
    classified_df: pd.DataFrame,
    item_results_df: pd.DataFrame,
    states: Iterable[Any],
    variant: object,
    item_id_col: Hashable = "item_id",
) -> tuple[Floats, Floats, list[Any]]:
    """`(Q, R, transient_states)` of one variant. The columns of R are SUCCESS and FAILURE.

    Runs that share `item_id_col` are interleaved into one trace; "trace_id" keeps them apart.
    """
    states = list(states)
    traces = Sequences.of_variant(classified_df, item_id_col, variant).within(states)
    passed = outcomes(item_results_df, item_id_col, variant, traces.keys) > 0
    return *absorbing_chain(traces, passed, states), states


def compute_fundamental_matrix(Q: ArrayLike) -> Floats:
    """N = (I − Q)⁻¹. Raises `numpy.linalg.LinAlgError` where there is none."""
    return fundamental_matrix(np.asarray(Q, np.float64))


def compute_p_success(
    N: ArrayLike,
    R: ArrayLike,
    states: Iterable[Any],
    absorbing_states: Iterable[Any] = ("SUCCESS", "FAILURE"),
    target: object = "SUCCESS",
) -> dict[Any, float]:
    """`{state: the chance of ending in target}`."""
    ends = list(absorbing_states)
    if target not in ends:
        raise InputError(f"target {target!r} is not among the absorbing states {ends}.")
    chances = np.asarray(N, np.float64) @ np.asarray(R, np.float64)[:, ends.index(target)]
    return dict(zip(states, chances.tolist(), strict=True))
