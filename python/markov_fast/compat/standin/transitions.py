"""Classifying calls, and counting the transitions between them."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markov_fast.compat._counting import normalized, pair_counts
from markov_fast.compat._labelling import Labelling, classify
from markov_fast.compat._sequences import Sequences
from markov_fast.compat._series import STATE, Floats, column, rows_where


def apply_classify(
    df: pd.DataFrame,
    classify_fn: Labelling,
    excluded_tools: Iterable[str] | None = None,
    tool_name_col: Hashable = "tool_name",
    target_col: Hashable = "tool_target",
) -> pd.DataFrame:
    """A copy of `df` with `semantic_state`, less excluded tools and calls classified None.

    `classify_fn(tool_name, target)` is called once for each distinct call, with "" for a null.
    A `markov_fast.Taxonomy` may take its place.
    """
    if excluded_tools is None or isinstance(excluded_tools, str):
        excluded_tools = [excluded_tools] if excluded_tools else []
    tools, targets = column(df, tool_name_col), column(df, target_col)
    codes, labels = classify(tools, targets, classify_fn, set(excluded_tools))
    is_kept = codes >= 0
    if not is_kept.all():
        df, codes = rows_where(df, is_kept), codes[is_kept]
    return df.assign(**{STATE: pd.Series(labels or [""]).array.take(codes)})


def build_transition_counts(
    classified_df: pd.DataFrame, states: Iterable[Any], item_id_col: Hashable = "item_id"
) -> dict[Any, Floats]:
    """`{variant: counts}` of consecutive pairs, in the order of `states`, with row = from."""
    states = list(states)
    return {
        variant: pair_counts(traces.positions(states), traces.lengths, len(states))
        for variant, traces in Sequences.of(classified_df, item_id_col).by_variant().items()
    }


def normalize_to_probability_matrix(counts: ArrayLike) -> Floats:
    """Each row divided by its sum. An empty row stays zero."""
    return normalized(np.asarray(counts, np.float64))
