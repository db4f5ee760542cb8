"""Pieces for drawing a state diagram by hand, in the axes' own units."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from markov_fast.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.typing import ColorType

_Offset: TypeAlias = float | tuple[float, float] | None

COLORS = {
    "EXPLORE": "#3b75af",
    "SHELL": "#6f7b87",
    "READ_KB": "#2a9d9a",
    "READ_SKILL": "#c2609e",
    "JAR_INSPECT": "#8c613c",
    "WRITE": "#3f8f4f",
    "BUILD": "#d9822b",
    "VERIFY": "#8064b3",
    "FIX": "#c8453d",
}
BG = "#ffffff"
ARROW_COLOR = "#4a5560"
RADIUS = 0.55

_ANGLES = {"right": 0, "top": 90, "left": 180, "bottom": 270, "up": 90, "down": 270}
_LABEL_GAP = 0.22


def setup_ax(figsize: tuple[float, float] = (10, 6)) -> tuple[Figure, Axes]:
    """Blank axes that fill the figure, with one unit to the inch."""
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=figsize, facecolor=BG)
    figure.subplots_adjust(0, 0, 1, 1)
    ax.set(xlim=(0, figsize[0]), ylim=(0, figsize[1]), aspect="equal", facecolor=BG)
    ax.set_axis_off()
    return figure, ax


def draw_node(
    ax: Axes, x: float, y: float, label: str, color: ColorType, radius: float = RADIUS
) -> None:
    """A disc, with its label sized to fit."""
    from matplotlib.patches import Circle

    from markov_fast.compat._drawing.canvas import ink_on

    ax.add_patch(Circle((x, y), radius, facecolor=color, edgecolor=BG, zorder=3, clip_on=False))
    longest = max(map(len, str(label).split("\n")))
    size = min(13, max(5, 165 * radius / max(longest, 1)))
    style: dict[str, Any] = {"ha": "center", "va": "center", "weight": "bold", "zorder": 4}
    ax.text(x, y, label, color=ink_on(color), size=size, **style)


def draw_arrow(
    ax: Axes,
    x0: float,
    y0: float,
    x1: float,
    y1: float,
    r0: float = RADIUS,
    r1: float = RADIUS,
    rad: float = 0.0,
    label: str | None = None,
    color: ColorType | None = None,
    label_off: _Offset = None,
) -> None:
    """An arrow between the rims of two nodes, bent to its right by `rad`.

    `label_off` moves the label from the arrow's middle: by (dx, dy), or by a distance to its left.
    """
    start, end = complex(x0, y0), complex(x1, y1)
    if start == end:
        return draw_self_loop(ax, x0, y0, r0, label=label, label_off=label_off, color=color)
    control = (start + end) / 2 - 1j * rad * (end - start)
    tail, head = start + r0 * _unit(control - start), end + r1 * _unit(control - end)
    control = (tail + head) / 2 - 1j * rad * (head - tail)
    _curve(ax, [tail, control, head], color)
    gap = -_LABEL_GAP if rad > 0 else _LABEL_GAP
    shift = _shift(gap if label_off is None else label_off, 1j * _unit(end - start))
    return _label(ax, (tail + 2 * control + head) / 4 + shift, label, color)


def draw_self_loop(
    ax: Axes,
    x: float,
    y: float,
    radius: float = RADIUS,
    direction: str = "top",
    label: str | None = None,
    label_off: _Offset = None,
    color: ColorType | None = None,
) -> None:
    """A loop on the top, bottom, left or right of a node.

    `label_off` moves the label from the loop's tip: by (dx, dy), or by a distance outwards.
    """
    if direction not in _ANGLES:
        raise InputError(f"direction must be top, bottom, left or right, not {direction!r}.")
    centre, out = complex(x, y), complex(np.exp(1j * math.radians(_ANGLES[direction])))
    shape = (0.9 + 0.43j, 2.25 + 1.1j, 2.25 - 1.1j, 0.9 - 0.43j)
    _curve(ax, [centre + radius * out * point for point in shape], color)
    gap = _LABEL_GAP * (1.6 if direction in ("left", "right") else 1)
    shift = _shift(gap if label_off is None else label_off, out)
    _label(ax, centre + 1.92 * radius * out + shift, label, color)


def _unit(vector: complex) -> complex:
    return vector / abs(vector)


def _shift(offset: float | tuple[float, float], along: complex) -> complex:
    values = np.asarray(offset, float).ravel()
    return complex(values[0] * along) if len(values) == 1 else complex(*values)


def _curve(ax: Axes, points: list[complex], color: ColorType | None) -> None:
    from matplotlib.patches import FancyArrowPatch
    from matplotlib.path import Path

    kind = Path.CURVE3 if len(points) == 3 else Path.CURVE4
    path = Path([(p.real, p.imag) for p in points], [Path.MOVETO, *[kind] * (len(points) - 1)])
    style: dict[str, Any] = {"mutation_scale": 16, "linewidth": 1.6, "zorder": 2, "clip_on": False}
    ax.add_patch(FancyArrowPatch(path=path, arrowstyle="-|>", color=_or_grey(color), **style))


def _label(ax: Axes, place: complex, label: str | None, color: ColorType | None) -> None:
    if label not in (None, ""):
        backing = {"boxstyle": "round,pad=0.15", "facecolor": BG, "edgecolor": "none", "alpha": 0.9}
        style: dict[str, Any] = {"ha": "center", "va": "center", "size": 10, "zorder": 5}
        ax.text(place.real, place.imag, str(label), color=_or_grey(color), bbox=backing, **style)


def _or_grey(color: ColorType | None) -> ColorType:
    return ARROW_COLOR if color is None else color
