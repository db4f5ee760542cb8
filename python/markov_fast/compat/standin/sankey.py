"""Transitions drawn as flows."""

import os
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from markov_fast.compat._sequences import in_order
from markov_fast.compat.standin.transitions import build_transition_counts


def make_sankey_flow(
    classified_df: pd.DataFrame,
    states: Iterable[Any],
    colors: Mapping[Any, Any] | None = None,
    output_dir: str | os.PathLike[str] = ".",
    variant_order: Iterable[Any] | None = None,
    item_id_col: Hashable = "item_id",
) -> None:
    """Draws `sankey-flow-<variant>` and the pooled `sankey-flow-comparison`, as PNG and PDF."""
    from markov_fast.compat._drawing import flows

    states = list(states)
    counts = build_transition_counts(classified_df, states, item_id_col)
    ordered = {variant: counts[variant] for variant in in_order(counts, variant_order)}
    flows.draw_all(Path(output_dir), ordered, states, colors)
