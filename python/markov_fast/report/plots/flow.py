"""A Sankey flow: the state that runs are in at five points of their length, and how they end."""

from collections.abc import Iterator

import numpy as np
from markupsafe import Markup

from markov_fast.analysis.pooling import flows
from markov_fast.chain.naming import ENDS
from markov_fast.report.palette import INK, MUTED, PAPER, RULE
from markov_fast.report.plots import svg
from markov_fast.report.plots.diagram import MOST_STATES
from markov_fast.report.subject import Subject
from markov_fast.report.wording import counted, percent

_QUARTERS = ("First step", "A quarter in", "Halfway", "Three quarters in", "Last step")
_NO_CALLS = "(no calls)"
_TOP, _HEIGHT, _GAP, _NODE = 30, 380, 7, 12


def flow(subject: Subject, variant: str, width: int) -> svg.Drawing:
    title, runs = f"Flow of {variant}", subject.variants[variant].runs
    if not subject.variants[variant].events:
        return svg.nothing(title, "No run made a call.", width)
    states = subject.grouped(variant, MOST_STATES)[0]
    # Runs without calls have a band too, so that the ends' shares are those of the variant.
    names, colours = [*states, _NO_CALLS, *ENDS], {_NO_CALLS: RULE} | subject.colours
    quarters = range(0, 5, 1 if width == svg.FULL else 2)
    headings = [*(_QUARTERS[quarter] for quarter in quarters), "End"]
    stages = flows(subject.view.of_variant(variant), states, quarters)
    totals = [stages[0].sum(axis=1), *(moves.sum(axis=0) for moves in stages)]
    gaps = max(int(np.count_nonzero(total)) for total in totals) - 1
    unit = (_HEIGHT - _TOP - 8 - _GAP * gaps) / runs
    tops = [_TOP + np.cumsum(size := t * unit + _GAP * (t > 0)) - size for t in totals]
    across = svg.Scale(0, len(stages), 0, width - _NODE - 104)

    def ribbons() -> Iterator[Markup]:
        for at, moves in enumerate(stages):
            leaving, arriving = tops[at].copy(), tops[at + 1].copy()
            x0, x1 = across(at) + _NODE, across(at + 1)
            for source, target in np.argwhere(moves).tolist():
                count = int(moves[source, target])
                y0, y1, size, x = leaving[source], arriving[target], count * unit, (x0 + x1) / 2
                leaving[source] += size
                arriving[target] += size
                if size < 0.1:
                    continue
                upper = svg.path("M", x0, y0, "C", x, y0, x, y1, x1, y1, "v", size)
                lower = svg.path("C", x, y1 + size, x, y0 + size, x0, y0 + size, "Z")
                shape = svg.tag("path", d=upper + lower, fill=colours[names[source]])
                tip = f"{names[source]} → {names[target]}: {counted(count, 'run')}"
                yield svg.tipped(tip, shape, opacity=0.32, class_="flow")

    def nodes() -> Iterator[Markup]:
        halo = {"stroke": PAPER, "stroke_width": 3, "stroke_opacity": 0.7, "paint_order": "stroke"}
        for at, stage in enumerate(headings):
            x = across(at)
            yield svg.text(x, 10, stage, fill=MUTED)
            for node in np.flatnonzero(totals[at]).tolist():
                name, count, y = names[node], int(totals[at][node]), float(tops[at][node])
                parts = [svg.box(x, y, _NODE, max(1, count * unit), colours[name])]
                if count * unit >= 5:
                    words = svg.fitted(name, across(1) - _NODE)
                    if name in ENDS:
                        words = f"{name} {percent(count / runs, 0)}"
                    left, middle = x + _NODE + 4, y + count * unit / 2
                    parts.append(svg.text(left, middle, words, None, INK, font_size=11, **halo))
                tip = f"{stage}, {name}: {counted(count, 'run')}, {percent(count / runs)}"
                yield svg.tipped(tip, *parts)

    return svg.drawing(title, width, _HEIGHT, [*ribbons(), *nodes()])
