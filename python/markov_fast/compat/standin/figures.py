"""Figures that a script can draw by itself."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from markov_fast.errors import InputError


def make_single_transition_matrix(
    P: ArrayLike, states: Iterable[Any], variant: object, out_path: str | os.PathLike[str]
) -> None:
    """Draws a heatmap of P as `out_path` plus ".png" and ".pdf"."""
    from markov_fast.compat._drawing import grids

    matrix, states = np.asarray(P, np.float64), list(states)
    if matrix.shape != (len(states),) * 2:
        raise InputError(f"P has the shape {matrix.shape}, but there are {len(states)} states.")
    stem = Path(out_path)
    if stem.suffix in (".png", ".pdf"):
        stem = stem.with_suffix("")
    grids.probabilities(stem, [(str(variant), matrix)], states)
