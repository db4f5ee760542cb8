"""Matrices as heatmaps, a panel each."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh

from markov_fast.compat._drawing.canvas import blank, drawing, inches, ink_on, wrapped
from markov_fast.compat._series import Floats

_MOST_LABELLED_STATES = 24


def probabilities(stem: Path, panels: Sequence[tuple[str, Floats]], states: Sequence[Any]) -> None:
    title = "Transition probabilities"
    if not panels or not states:
        return blank(stem, title, "There are no classified calls.")
    named = [([name], matrix) for name, matrix in panels]
    return _grid(stem, title, named, states, "P(to | from)", (0, 1))


def changes(stem: Path, panels: Sequence[tuple[str, str, Floats]], states: Sequence[Any]) -> None:
    title = "Change in transition probabilities"
    if not panels or not states:
        return blank(stem, title, "No pair in delta_pairs has calls on both sides.")
    most = max(0.1, *(float(np.abs(delta).max()) for *_, delta in panels))
    named = [(list(dict.fromkeys(names)), delta) for *names, delta in panels]
    return _grid(stem, title, named, states, "Change in P(to | from)", (-most, most))


def _grid(
    stem: Path,
    title: str,
    panels: Sequence[tuple[Sequence[Any], Any]],
    states: Sequence[Any],
    legend: str,
    limits: tuple[float, float],
) -> None:
    labels = [wrapped(state, 24) for state in states]
    cell = 0.44 if len(states) <= _MOST_LABELLED_STATES else 0.2
    side, margin = max(2.8, cell * len(states)), inches(labels)
    columns = len(panels) if len(panels) <= 3 else math.ceil(math.sqrt(len(panels)))
    rows = math.ceil(len(panels) / columns)
    headings = [
        "\n".join(wrapped(name, int(10.5 * side), lines=2) for name in names) for names, _ in panels
    ]
    heading = 0.2 * max(text.count("\n") + 1 for text in headings)
    size = columns * (side + margin + 0.5) + 1, rows * (side + 0.7 * margin + heading + 0.5) + 0.4
    with drawing(stem, title, *size) as figure:
        for at, (_, matrix) in enumerate(panels):
            ax = figure.add_subplot(rows, columns, at + 1)
            ax.set_title(headings[at])
            mesh = _panel(ax, matrix, labels, limits)
        figure.colorbar(mesh, ax=figure.axes, label=legend, shrink=0.8 / rows, pad=0.02)


def _panel(ax: Axes, matrix: Floats, labels: list[str], limits: tuple[float, float]) -> QuadMesh:
    is_signed, places = limits[0] < 0, np.arange(len(labels))
    shades = "RdBu_r" if is_signed else "Blues"
    mesh = ax.pcolormesh(places, places, matrix, cmap=shades, edgecolor="white", linewidth=0.8)
    mesh.set_clim(*limits)
    ax.set(xlabel="To", ylabel="From", ylim=(len(labels) - 0.5, -0.5))
    ax.set_xticks(places, labels, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(places, labels)
    ax.tick_params(length=0)
    ax.set_frame_on(False)
    if len(labels) <= _MOST_LABELLED_STATES:
        for row, column in np.argwhere(np.abs(matrix) >= 0.005):
            value = matrix[row, column]
            text = f"{value:+.2f}".replace("-", "−") if is_signed else f"{value:.2f}"
            ink = ink_on(mesh.cmap(mesh.norm(value)))
            ax.text(column, row, text, ha="center", va="center", size=8, color=ink, in_layout=False)
    return mesh
