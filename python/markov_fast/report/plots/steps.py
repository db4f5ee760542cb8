"""Where steps go, and what they buy."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from markupsafe import Markup

from markov_fast.analysis.diagnosis.rules import LOOPS
from markov_fast.analysis.pooling import THE_REST
from markov_fast.report.palette import ACCENT, INK, MUTED, QUIET, RARE, WARM
from markov_fast.report.plots import svg
from markov_fast.report.sentences.compared import WordedComparison
from markov_fast.report.sentences.phrases import LOOP_PHRASES
from markov_fast.report.subject import Subject
from markov_fast.report.units import shown_interval
from markov_fast.report.wording import counted, number, percent

_MOST_STATES, _MOST_LABELLED = 10, 6


def waterfall(subject: Subject, comparison: WordedComparison, width: int) -> svg.Drawing:
    """From the baseline's steps to the candidate's, a state at a time."""
    steps, by_state = comparison.metrics["steps"], comparison.steps_by_state
    deltas = {state: found.delta or 0.0 for state, found in by_state.items()}
    ranked = sorted(deltas, key=lambda state: (state == THE_REST, -abs(deltas[state])))
    # What would read as 0.0 goes with the rest.
    count = min(_MOST_STATES, sum(abs(deltas[it]) >= 0.05 for it in ranked if it != THE_REST))
    count += count == len(ranked) - 1
    bars = [
        (state, deltas[state], shown_interval("steps", by_state[state].low, by_state[state].high))
        for state in sorted(ranked[:count], key=deltas.__getitem__)
    ]
    if rest := ranked[count:]:
        name = THE_REST if THE_REST in rest else f"{len(rest)} more states"
        bars.append((name, sum(deltas[state] for state in rest), ""))
    levels = list(accumulate((delta for _, delta, _ in bars), initial=steps.baseline or 0.0))
    sides = comparison.baseline, comparison.candidate
    room, tall = svg.room_for([*sides, *(name for name, *_ in bars)], width * 0.4) + 10, 36
    scale = svg.Scale(min(0, *levels), max(levels) or 1, room + 12, width - 56)

    def bar(row: int, name: str, span: tuple[float, float], label: str, tip: str) -> Markup:
        y, (start, stop), is_total = row * tall + 4, map(scale, span), not 0 < row <= len(bars)
        colour, weight = (MUTED, 600) if is_total else (subject.colours.get(name, RARE), None)
        link = svg.line(stop, y + 24, stop, y + tall, QUIET) if row <= len(bars) else Markup()
        return link + svg.tipped(
            f"{name}: {label} steps per run" + f" ({tip})" * bool(tip),
            svg.text(
                room, y + 12, svg.fitted(name, room - 10), "end", font_size=11, font_weight=weight
            ),
            svg.box(min(start, stop), y, max(1, abs(stop - start)), 24, colour),
            svg.text(max(start, stop) + 6, y + 12, label, font_weight=weight),
        )

    parts = [bar(0, sides[0], (0, levels[0]), number(steps.baseline), "")]
    for row, (name, delta, tip) in enumerate(bars, 1):
        parts.append(bar(row, name, (levels[row - 1], levels[row]), number(delta, sign=True), tip))
    parts.append(bar(len(parts), sides[1], (0, levels[-1]), number(steps.candidate), ""))
    title = f"Steps per run, from {sides[0]} to {sides[1]}"
    return svg.drawing(title, width, len(parts) * tall, parts)


def loops(subject: Subject, variant: str, width: int) -> svg.Drawing:
    """All variants are drawn to one scale."""
    every = (found for it in subject.variants.values() for found in it.loops.values())
    scale = svg.Scale(0, max(0.1, *(found.step_share or 0 for found in every)), 0, width - 250)
    kinds = sorted(LOOPS, key=lambda name: not LOOPS[name].remedy)

    def parts() -> Iterator[Markup]:
        for row, name in enumerate(kinds):
            found, y = subject.variants[variant].loops[name], 8 + 50 * row
            length, words = scale(found.step_share or 0), "none"
            if found.missing:
                words = "not assessable"
            elif found.runs:
                words = f"{percent(found.step_share)} in {counted(found.runs, 'run')}"
                words = "~" * (found.approximate and words[0] != "<") + words
            about = f"It needs {found.missing}" if found.missing else LOOP_PHRASES[name]
            yield svg.tipped(
                found.sentence,
                svg.text(0, y + 8, name.capitalize(), font_weight=600),
                svg.box(96, y, length, 16, WARM if found.remedy else QUIET),
                svg.text(
                    96 + length + 6 * bool(length), y + 8, words, fill=INK if length else MUTED
                ),
                svg.text(0, y + 27, svg.fitted(about, width * 1.1), fill=MUTED, font_size=11),
            )

    return svg.drawing(f"Steps by loop type in {variant}", width, 50 * len(kinds) + 4, parts())


def budget(subject: Subject, variant: str, width: int) -> svg.Drawing:
    curves = {
        name: [(point.steps, point.success) for point in it.success_by_budget]
        for name, it in (subject.in_full | {variant: subject.variants[variant]}).items()
    }
    return _curves(curves, variant, width)


def budget_of_pair(subject: Subject, comparison: WordedComparison, width: int) -> svg.Drawing:
    points = comparison.success_by_budget
    curves = {
        comparison.baseline: [(point.steps, point.baseline) for point in points],
        comparison.candidate: [(point.steps, point.candidate) for point in points],
    }
    return _curves(curves, comparison.candidate, width)


def _curves(
    curves: Mapping[str, Sequence[tuple[int, float]]], chosen: str, width: int
) -> svg.Drawing:
    title = f"Success by step budget of {chosen}"
    if not curves[chosen]:
        return svg.nothing(title, "It takes runs with a verdict.", width)
    names = sorted((name for name in curves if curves[name]), key=lambda n: -curves[n][-1][1])
    # Names stand at the ends of their curves if they fit there, and otherwise in a key below.
    is_direct = len(names) <= _MOST_LABELLED and svg.room_for(names, width) <= width * 0.28
    labelled, others = names * is_direct, [name for name in names if name != chosen]
    key = [] if is_direct else [(chosen, ACCENT)]
    if key and others:
        key.append((others[0] if len(others) == 1 else f"{len(others)} other variants", QUIET))
    room = svg.room_for(labelled, width)
    marks = svg.ticks(0, max(4, *(curves[name][-1][0] for name in names)), 5)
    across, up = svg.Scale(0, marks[-1], 40, width - room - 16), svg.Scale(0, 1, 250, 10)

    def parts() -> Iterator[Markup]:
        for share in (0, 0.25, 0.5, 0.75, 1):
            yield svg.line(across.start, up(share), across.stop, up(share))
            yield svg.text(34, up(share), f"{share:.0%}", "end", MUTED, font_size=11)
        for mark in marks:
            yield svg.text(across(mark), 263, f"{mark:,.0f}", "middle", MUTED, font_size=11)
        yield svg.text(across(marks[-1] / 2), 282, "steps allowed", "middle", MUTED, font_size=11)
        for name in sorted(names, key=lambda name: name == chosen):
            moves = (svg.path("H", across(steps), "V", up(share)) for steps, share in curves[name])
            shape = svg.path("M", across(0), up(0), *moves, "H", across.stop)
            colour, weight = (ACCENT, 2.25) if name == chosen else (QUIET, 1.25)
            curve = svg.tag("path", d=shape, fill="none", stroke=colour, stroke_width=weight)
            yield svg.tipped(name, curve)
        for steps, share in curves[chosen]:
            spot = svg.tag("circle", cx=across(steps), cy=up(share), r=6, fill_opacity=0)
            yield svg.tipped(f"{percent(share)} pass within {counted(steps, 'step')}", spot)
        y = -14.0
        for at, name in enumerate(labelled):
            y = min(max(y + 14, up(curves[name][-1][1])), up(0) - 14 * (len(labelled) - 1 - at))
            colour = ACCENT if name == chosen else MUTED
            yield svg.text(across.stop + 8, y, svg.fitted(name, room), fill=colour)
        for at, (name, colour) in enumerate(key):
            y = 304 + 18 * at
            yield svg.line(40, y, 58, y, colour, stroke_width=2.25)
            yield svg.text(66, y, svg.fitted(name, width - 66))

    return svg.drawing(title, width, 294 + 19 * len(key), parts())
