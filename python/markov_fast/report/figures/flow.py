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
from markov_fast.report.palette import INK, MUTED, PAPER
from markov_fast.report.subject import Subject

_STAGES = ("First step", "A quarter in", "Halfway", "Three quarters in", "Last step", "End")
_TOP, _HEIGHT, _GAP, _NODE = 30, 380, 7, 12


def flow(subject: Subject, variant: str) -> Drawing:
    title, archive = f"Flow of {variant}", subject.archive
    members = archive._members[variant]
    members = members[archive._runs.steps[members] > 0]
    if not members.size:
        return svg.nothing(title, "No run made a call.", svg.FULL)
    states = subject.grouped(variant, MOST_STATES)[0]
    names = [*states, *ENDS]
    group = np.array([states.index(s) if s in states else len(states) - 1 for s in archive.states])
    codes, starts, stops, _ = state_codes(archive)
    first, span = starts[members], stops[members] - starts[members] - 1
    stages = [group[codes[first + (span * quarter + 2) // 4]] for quarter in range(5)]
    stages.append(archive._runs.end[members].astype(np.int64) + len(states))

    totals = [np.bincount(stage, minlength=len(names)) for stage in stages]
    gaps = max(int(np.count_nonzero(total)) for total in totals) - 1
    unit = (_HEIGHT - _TOP - 8 - _GAP * gaps) / members.size
    tops = [_TOP + np.cumsum(size := t * unit + _GAP * (t > 0)) - size for t in totals]
    across = svg.Scale(0, len(stages) - 1, 0, svg.FULL - _NODE)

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
                shape = svg.tag("path", d=upper + lower, fill=subject.colours[names[source]])
                tip = f"{names[source]} → {names[target]}: {counted(count, 'run')}"
                yield svg.tipped(tip, shape, opacity=0.32, class_="flow")

    def nodes() -> Iterator[Markup]:
        halo = {"stroke": PAPER, "stroke_width": 3, "stroke_opacity": 0.7, "paint_order": "stroke"}
        for at, stage in enumerate(_STAGES):
            x, is_last = across(at), at == len(_STAGES) - 1
            anchor = "end" if is_last else None
            yield svg.text(x + _NODE * is_last, 10, stage, anchor, MUTED)
            for node in np.flatnonzero(totals[at]).tolist():
                name, count, y = names[node], int(totals[at][node]), float(tops[at][node])
                parts = [svg.box(x, y, _NODE, max(1, count * unit), subject.colours[name])]
                if count * unit >= 5:
                    words = svg.fitted(name, 130)
                    beside, middle = x - 6 if is_last else x + _NODE + 6, y + count * unit / 2
                    parts.append(svg.text(beside, middle, words, anchor, INK, font_size=11, **halo))
                tip = f"{stage}, {name}: {counted(count, 'run')}, {percent(count / members.size)}"
                yield svg.tipped(tip, *parts)

    return svg.drawing(title, svg.FULL, _HEIGHT, [*ribbons(), *nodes()])
