"""Sankey diagrams: each state on the left flows into the states that follow it, on the right."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from markov_fast.compat._drawing.canvas import MUTED, blank, drawing, inches, palette, wrapped
from markov_fast.compat._series import Floats

_FEWEST_TRANSITIONS = 3
_POOLED = "comparison"
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f/\\:*?"<>|]' if os.name == "nt" else r"[\x00-\x1f/]")
_MOST_NAME_BYTES = 200
# In inches: the height of all bands together, and the space that a node's label needs.
_BANDS, _GAP = 4.0, 0.2
_NODE_WIDTH = 0.025


def draw_all(
    folder: Path,
    counts: Mapping[Any, Floats],
    states: Sequence[Any],
    given_colors: Mapping[Any, Any] | None,
) -> None:
    colors, taken = palette(states, given_colors), {_POOLED}
    for variant, matrix in counts.items():
        stem = folder / f"sankey-flow-{_file_name(variant, taken)}"
        _draw(stem, f"Transitions: {variant}", matrix, states, colors)
    pooled = sum(counts.values(), np.zeros((len(states), len(states))))
    _draw(folder / f"sankey-flow-{_POOLED}", "Transitions: all variants", pooled, states, colors)


def _file_name(variant: object, taken: set[str]) -> str:
    """The variant's name, as far as a file can have it and no other figure does."""
    safe = _NOT_IN_A_NAME.sub("_", str(variant)).encode(errors="replace")[:_MOST_NAME_BYTES]
    name = safe.decode(errors="ignore")
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def _draw(
    stem: Path, title: str, counts: Floats, states: Sequence[Any], colors: Mapping[Any, str]
) -> None:
    shown = np.where(counts >= _FEWEST_TRANSITIONS, counts, 0)
    if not shown.any():
        return blank(stem, title, f"No transition occurs {_FEWEST_TRANSITIONS} times or more.")
    bands = shown * (_BANDS / shown.sum())
    left, right = _tops(bands.sum(axis=1)), _tops(bands.sum(axis=0))
    most_nodes = max(np.count_nonzero(shown.sum(axis=axis)) for axis in (0, 1))
    depth = _BANDS + _GAP * (most_nodes - 1)
    names = [wrapped(state, 24) for state in states]
    with drawing(stem, title, 8 + 2 * inches(names), depth + 1.3) as figure:
        ax = figure.subplots()
        ax.set(xlim=(-_NODE_WIDTH, 1 + _NODE_WIDTH), ylim=(depth + 0.1, -0.3))
        ax.set_axis_off()
        x = np.linspace(0, 1, 50)
        ease = x * x * (3 - 2 * x)
        for source, target in np.argwhere(shown):
            start = left[source] + bands[source, :target].sum()
            end = right[target] + bands[:source, target].sum()
            top, color = start + (end - start) * ease, colors[states[source]]
            ax.fill_between(x, top, top + bands[source, target], color=color, alpha=0.42, lw=0)
        fills = [colors[state] for state in states]
        _nodes(ax, 0, left, shown.sum(axis=1), names, fills)
        _nodes(ax, 1, right, shown.sum(axis=0), names, fills)
        hidden = f"{counts.sum() - shown.sum():,.0f} of {counts.sum():,.0f} transitions"
        note = f"Links with fewer than {_FEWEST_TRANSITIONS} transitions are hidden ({hidden})."
        figure.supxlabel(note, size=8.5, color=MUTED)
    return None


def _tops(heights: Floats) -> Floats:
    spans = heights + _GAP * (heights > 0)
    tops: Floats = spans.cumsum() - spans
    return tops


def _nodes(
    ax: Axes, side: int, tops: Floats, totals: Floats, names: Sequence[str], fills: Sequence[str]
) -> None:
    edge, align = (1 + 1.4 * _NODE_WIDTH, "left") if side else (-1.4 * _NODE_WIDTH, "right")
    ax.text(edge, -0.22, "To" if side else "From", ha=align, va="center", color=MUTED)
    heights = totals * (_BANDS / totals.sum())
    for at in np.flatnonzero(totals).tolist():
        corner = (1 if side else -_NODE_WIDTH, tops[at])
        ax.add_patch(Rectangle(corner, _NODE_WIDTH, heights[at], color=fills[at], lw=0.5))
        label = f"{names[at]} ({totals[at]:,.0f})"
        ax.text(edge, tops[at] + heights[at] / 2, label, ha=align, va="center")
