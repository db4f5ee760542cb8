"""Cost by day and source, and one run's context from turn to turn."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import date, timedelta

import numpy as np
from markupsafe import Markup

from markov_fast.analysis.cost.bill import SOURCES, UNKNOWN
from markov_fast.analysis.cost.dearest import HELD, Context
from markov_fast.report.palette import INK, MUTED, PAPER, RARE, UNCLASSIFIED
from markov_fast.report.plots import svg
from markov_fast.report.plots.svg import Drawing, Scale
from markov_fast.report.sentences.prices import SOURCE_NAMES
from markov_fast.report.wording import compact, dollars

COLOURS = {
    "prefix": "#332288",
    "prompts": "#117733",
    "tool_results": "#88ccee",
    "model_text": "#44aa99",
    "compaction": "#ddcc77",
    "unexplained": UNCLASSIFIED,
    "cache_misses": "#cc6677",
    "subagents": "#aa4499",
    "not_itemised": RARE,
}
_LEFT, _TOP, _BOTTOM, _HEIGHT = 52, 14, 236, 262
_MOST_BARS = 120
_MOST_POINTS = 500


def _axis(most: float, width: float, show: Callable[[float], str]) -> tuple[Scale, list[Markup]]:
    marks = svg.ticks(0, most)
    y = Scale(0, marks[-1], _BOTTOM, _TOP)
    parts = [
        svg.line(_LEFT, y(mark), width, y(mark))
        + svg.text(_LEFT - 8, y(mark), show(mark), "end", MUTED)
        for mark in marks
    ]
    return y, parts


def by_day(days: Mapping[str, Mapping[str, float]], is_narrow: bool) -> Drawing:
    """Over a long time, a bar holds whole weeks."""
    title, width = "Cost by day and source", svg.NARROW if is_narrow else svg.FULL
    dated = {date.fromisoformat(day): parts for day, parts in days.items() if day != UNKNOWN}
    if not dated:
        return svg.nothing(title, "No run has a time.", width)
    first, span = min(dated), (max(dated) - min(dated)).days + 1
    length = 1 if span <= _MOST_BARS else 7 * math.ceil(span / 7 / _MOST_BARS)
    bars: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for day, sources in dated.items():
        for source, usd in sources.items():
            bars[(day - first).days // length][source] += usd
    most = max((sum(bar.values()) for bar in bars.values()), default=0)
    y, parts = _axis(most, width, lambda usd: f"${usd:,.10g}")
    count = math.ceil(span / length)
    pitch = min((width - _LEFT) / count, 90)

    def name(bar: int) -> str:
        return (first + timedelta(bar * length)).isoformat()

    for at, bar in bars.items():
        when, below = name(at) if length == 1 else f"{length} days from {name(at)}", 0.0
        for source in (source for source in SOURCES if source in bar):
            top, x = below + bar[source], _LEFT + (at + 0.1) * pitch
            share = f"{dollars(bar[source])} of {dollars(sum(bar.values()))}"
            tip = f"{when}: {SOURCE_NAMES[source]} {share}"
            block = svg.box(x, y(top), pitch * 0.8, y(below) - y(top), COLOURS[source])
            parts.append(svg.tipped(tip, block))
            below = top
    for at in range(0, count, math.ceil(90 / pitch)):
        if (x := _LEFT + (at + 0.5) * pitch) < width - 36:
            parts.append(svg.line(x, _BOTTOM, x, _BOTTOM + 4, MUTED))
            parts.append(svg.text(x, _BOTTOM + 14, name(at), "middle", MUTED))
    return svg.drawing(title, width, _HEIGHT, parts)


def context_size(context: Context, is_narrow: bool) -> Drawing:
    """Numbers mark where the dearest results came in, and triangles the cache misses."""
    width, count = svg.NARROW if is_narrow else svg.FULL, len(context.held)
    tops = np.cumsum(context.held, axis=1, dtype=float)
    y, parts = _axis(float(tops.max()) * 1.12, width, compact)
    x = Scale(0, count, _LEFT, width - 10)
    turns = range(0, count, math.ceil(count / _MOST_POINTS))
    for layer in reversed(range(len(HELD))):
        steps = (
            ("V", y(tops[turn, layer]), "H", x(min(turn + turns.step, count))) for turn in turns
        )
        outline = svg.path(
            "M", x(0), _BOTTOM, *(word for step in steps for word in step), "V", _BOTTOM
        )
        area = svg.tag("path", d=outline, fill=COLOURS[HELD[layer]])
        parts.append(svg.tipped(SOURCE_NAMES[HELD[layer]], area))
    for turn in context.misses[:_MOST_POINTS]:
        mark = svg.tag(
            "path",
            d=svg.path("M", x(turn + 0.5), _BOTTOM + 1, "l 4 7 h -8 z"),
            fill=COLOURS["cache_misses"],
        )
        parts.append(svg.tipped(f"Turn {turn + 1:,} missed the cache", mark))
    for turn in {round(mark) for mark in svg.ticks(0, count, 4 if is_narrow else 8)}:
        if 0 < turn <= count and x(turn) < width - 24:
            parts.append(svg.text(x(turn - 0.5), _BOTTOM + 16, f"{turn:,}", "middle", MUTED))
    parts.append(svg.text(_LEFT - 8, _BOTTOM + 16, "turn", "end", MUTED))
    parts.extend(_pins(context, x, lambda turn: y(tops[turn, -1])))
    return svg.drawing("The context from turn to turn", width, _HEIGHT, parts)


def _pins(context: Context, x: Scale, top: Callable[[int], float]) -> Iterator[Markup]:
    free = -math.inf
    for rank, block in sorted(enumerate(context.blocks, 1), key=lambda it: it[1].first_turn):
        foot = x(block.first_turn), top(block.first_turn)
        # Results of neighbouring turns would hide each other's numbers.
        head = max(foot[0], free), max(foot[1] - 22, 10)
        free = head[0] + 19
        size = f"{compact(block.tokens)} tokens, {dollars(block.usd)}"
        yield svg.tipped(
            f"Step {block.step:,}: {block.program}, {size}",
            svg.line(*foot, *head, INK),
            svg.tag("circle", cx=head[0], cy=head[1], r=8.5, fill=INK),
            svg.text(*head, str(rank), "middle", PAPER, font_size=11),
        )
