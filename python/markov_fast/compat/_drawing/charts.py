"""Bar charts and the scatter plot."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter

from markov_fast.compat._drawing.canvas import MUTED, blank, drawing, inches, wrapped
from markov_fast.compat._series import Floats

_NAME_WIDTH = 36


def outlook(
    stem: Path, results: Mapping[str, Any], states: Sequence[Any], colors: Mapping[Any, str]
) -> None:
    title, variants = "Fundamental matrix analysis", list(results["p_success"])
    if not variants:
        return blank(stem, title, "There are no calls and no items.")
    labels = [wrapped(variant, _NAME_WIDTH, lines=2) for variant in variants]
    start = f" from {wrapped(states[0], 20)}" if states else ""
    panels = [
        (f"Expected steps{start}", results["expected_steps"], ",.1f", "no calls"),
        ("P(success)", results["p_success"], ".3f", "no verdicts"),
    ]
    with drawing(stem, title, 8.5 + inches(labels), 1.6 + 0.5 * len(variants)) as figure:
        axes = figure.subplots(1, 2, sharey=True)
        for ax, (heading, values, style, absent) in zip(axes, panels, strict=True):
            known = [values.get(variant, math.nan) for variant in variants]
            fills = [colors[variant] for variant in variants]
            bars = ax.barh(range(len(variants)), np.nan_to_num(known), 0.62, color=fills)
            texts = [absent if math.isnan(value) else format(value, style) for value in known]
            ax.bar_label(bars, texts, padding=4)
            ax.set(title=heading, xlim=(0, 1.2 * max(1, *np.nan_to_num(known))))
            ax.tick_params(axis="y", length=0)
            ax.grid(axis="x")
        axes[0].set_yticks(range(len(variants)), labels)
        axes[0].set_ylim(len(variants) - 0.4, -0.6)
        axes[1].set_xticks(np.linspace(0, 1, 6))
    return None


def visits(
    stem: Path,
    amplification: Mapping[Any, Mapping[Any, float]],
    states: Sequence[Any],
    colors: Mapping[Any, str],
) -> None:
    title = "Loop amplification"
    if not amplification or not states:
        return blank(stem, title, "There are no classified calls.")
    labels, places = [wrapped(state, 24) for state in states], np.arange(len(states))
    thickness = 0.8 / len(amplification)
    height = 1.3 + len(states) * (0.18 * len(amplification) + 0.12)
    size = (
        7 + inches(labels) + _legend_width(amplification),
        max(height, _legend_height(amplification)),
    )
    with drawing(stem, title, *size) as figure:
        ax = figure.subplots()
        for at, (variant, values) in enumerate(amplification.items()):
            lengths = [values[state] for state in states]
            middles = places - 0.4 + (at + 0.5) * thickness
            bars = ax.barh(middles, lengths, thickness, color=colors[variant])
            texts = [f"{n:,.{1 if n >= 1 else 2}f}" if n else "0" for n in lengths]
            ax.bar_label(bars, texts, padding=3, size=8, color=MUTED, in_layout=False)
        ax.set_yticks(places, labels)
        ax.set_ylim(len(states) - 0.5, -0.5)
        ax.set_xlim(0, 1.1 * max(1, *(max(values.values()) for values in amplification.values())))
        ax.set_xlabel(f"Expected visits in one trace, starting from {labels[0]}")
        ax.tick_params(axis="y", length=0)
        ax.grid(axis="x")
        _legend(figure, amplification, colors)
    return None


def context(
    stem: Path, points: Mapping[Any, Floats], cluster: object, colors: Mapping[Any, str]
) -> None:
    title = "Context window impact"
    if not points:
        return blank(stem, title, "This needs a cluster, and items with total_tokens and calls.")
    is_dense = sum(map(len, points.values())) > 300
    size = 6.5 + _legend_width(points), max(4.6, _legend_height(points))
    with drawing(stem, title, *size) as figure:
        ax = figure.subplots()
        dots: dict[str, Any] = {"s": 12, "alpha": 0.5} if is_dense else {"s": 55, "alpha": 0.85}
        for variant, pairs in points.items():
            ax.scatter(*pairs.T, color=colors[variant], lw=0, rasterized=is_dense, **dots)
        ax.update_datalim([(0, 0)])
        ax.autoscale_view()
        ax.set(xlabel="Total tokens", ylabel=f"{wrapped(cluster, 30)}, % of calls")
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
        ax.grid()
        _legend(figure, points, colors)
    return None


def _legend_width(variants: Mapping[Any, object]) -> float:
    return 0.6 + inches(wrapped(variant, _NAME_WIDTH, lines=2) for variant in variants)


def _legend_height(variants: Mapping[Any, object]) -> float:
    return 1.2 + sum(0.23 if len(str(name)) <= _NAME_WIDTH else 0.55 for name in variants)


def _legend(figure: Figure, variants: Mapping[Any, object], colors: Mapping[Any, str]) -> None:
    patches = [Patch(color=colors[variant]) for variant in variants]
    labels = [wrapped(variant, _NAME_WIDTH, lines=2) for variant in variants]
    figure.axes[0].legend(patches, labels, loc="upper left", bbox_to_anchor=(1.01, 1))
