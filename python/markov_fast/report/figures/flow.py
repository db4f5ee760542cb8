"""A Sankey flow: the state that runs are in at five points of their length, and how they end."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from markupsafe import Markup

from markov_fast.analysis.display import Drawing
from markov_fast.analysis.run_table import state_codes
from markov_fast.analysis.wording import counted, percent
from markov_fast.chain.labels import ENDS
from markov_fast.report.figures import svg
from markov_fast.report.figures.diagram import MOST_STATES
from markov_fast.report.palette import INK, MUTED, PAPER, RULE
from markov_fast.report.subject import Subject

_QUARTERS = ("First step", "A quarter in", "Halfway", "Three quarters in", "Last step")
_NO_CALLS = "(no calls)"
_TOP, _HEIGHT, _GAP, _NODE = 30, 380, 7, 12


def flow(subject: Subject, variant: str, width: int) -> Drawing:
    title, archive = f"Flow of {variant}", subject.archive
    members = archive._members[variant]
    has_calls = archive._runs.steps[members] > 0
    if not has_calls.any():
        return svg.nothing(title, "No run made a call.", width)
    states = subject.grouped(variant, MOST_STATES)[0]
    # Runs without calls have a band too, so that the ends' shares are those of the variant.
    names, colours = [*states, _NO_CALLS, *ENDS], {_NO_CALLS: RULE} | subject.colours
    group = np.array([states.index(s) if s in states else len(states) - 1 for s in archive.states])
    codes, starts, _, _ = state_codes(archive)
    first, span = starts[members[has_calls]], archive._runs.steps[members[has_calls]] - 1
    quarters = range(0, 5, 1 if width == svg.FULL else 2)
    headings = [*(_QUARTERS[quarter] for quarter in quarters), "End"]
    stages = [np.full(members.size, len(states)) for _ in quarters]
    for stage, quarter in zip(stages, quarters, strict=True):
        stage[has_calls] = group[codes[first + (span.astype(np.int64) * quarter + 2) // 4]]
    stages.append(archive._runs.end[members].astype(np.int64) + len(states) + 1)

    totals = [np.bincount(stage, minlength=len(names)) for stage in stages]
    gaps = max(int(np.count_nonzero(total)) for total in totals) - 1
    unit = (_HEIGHT - _TOP - 8 - _GAP * gaps) / members.size
    tops = [_TOP + np.cumsum(size := t * unit + _GAP * (t > 0)) - size for t in totals]
    across = svg.Scale(0, len(stages) - 1, 0, width - _NODE - 104)

    def ribbons() -> Iterator[Markup]:
        for at, (before, after) in enumerate(pairwise(stages)):
            pairs = np.bincount(before * len(names) + after)
            leaving, arriving = tops[at].copy(), tops[at + 1].copy()
            x0, x1 = across(at) + _NODE, across(at + 1)
            for pair in np.flatnonzero(pairs).tolist():
                (source, target), count = divmod(pair, len(names)), int(pairs[pair])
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
                        words = f"{name} {percent(count / members.size, 0)}"
                    left, middle = x + _NODE + 4, y + count * unit / 2
                    parts.append(svg.text(left, middle, words, None, INK, font_size=11, **halo))
                tip = f"{stage}, {name}: {counted(count, 'run')}, {percent(count / members.size)}"
                yield svg.tipped(tip, *parts)

    return svg.drawing(title, width, _HEIGHT, [*ribbons(), *nodes()])
