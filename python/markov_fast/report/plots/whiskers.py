"""Estimates with their intervals."""

from collections.abc import Iterator

from markupsafe import Markup

from markov_fast.analysis.comparison.difference import Difference
from markov_fast.analysis.diagnosis.rules import SIGNALS
from markov_fast.analysis.plain_data import Undefined
from markov_fast.report.palette import ACCENT, INK, MUTED, QUIET, WARM, WASH
from markov_fast.report.plots import svg
from markov_fast.report.sentences.analysed import Signal
from markov_fast.report.subject import Subject
from markov_fast.report.tabulation import Readout, most_telling
from markov_fast.report.wording import counted, number, percent

_MOST_STATES = 12
_STICKY = 2.0


def side_by_side(subject: Subject, width: int) -> svg.Drawing:
    """A panel for each figure: in a row, or one under another where that would not fit."""
    title, names = "Variants side by side", list(subject.in_full)
    panels = list(most_telling(subject.in_full).items())
    if not panels:
        return svg.nothing(title, "There are no runs.", width)
    across = len(panels) if width == svg.FULL else 1
    room = svg.room_for(names, min(270, width * 0.33))
    left, tall = max(84, room * 1.1) + (24 if across > 1 else 6), 42 if len(names) < 9 else 36
    wide, band = (width - left) / across, 42 + len(names) * tall

    def panel(x: float, top: float, label: str, column: list[Readout]) -> Iterator[Markup]:
        spans = list(map(_span, column))
        known = [value for span in spans if span for value in span]
        reach = 1 if column[0].show is percent else max(known) or 1
        inset = max(56, *(0.86 * svg.width_of(it.interval) + 10 for it in column))
        scale = svg.Scale(min(0, *known), reach, x + inset, x + wide - (28 if across > 1 else 4))
        yield svg.text(x, top + 12, svg.fitted(label, wide - 20), fill=MUTED, font_size=13)
        for row, (readout, span) in enumerate(zip(column, spans, strict=True)):
            y = top + 28 + (row + 0.5) * tall
            lift = 7 * bool(readout.interval)
            yield svg.text(x, y - lift, readout.text, font_weight=600, font_size=13)
            yield svg.text(x, y + 8, readout.interval, fill=MUTED, font_size=11)
            if span:
                low, middle, high = map(scale, span)
                start, stop = sorted((scale(0), middle))
                yield svg.box(scale.start, y - 8, scale.stop - scale.start, 16, WASH, rx=2)
                yield svg.box(start, y - 8, stop - start, 16, ACCENT, rx=2, fill_opacity=0.4)
                if low < high:
                    ends = svg.path("M", low, y - 3, "v 6 m 0 -3 H", high, "m 0 -3 v 6")
                    yield svg.tag("path", d=ends, fill="none", stroke=INK, stroke_width=1.25)

    def parts() -> Iterator[Markup]:
        for at, (label, column) in enumerate(panels):
            top = at // across * band
            for row, name in enumerate(names if at % across == 0 else ()):
                y = top + 28 + row * tall
                yield svg.line(0, y, width, y)
                words = svg.text(0, y + tall / 2 - 7, svg.fitted(name, room), font_weight=600)
                runs = counted(subject.variants[name].runs, "run")
                below = svg.text(0, y + tall / 2 + 8, runs, fill=MUTED, font_size=11)
                yield svg.tipped(name, words, below)
            yield from panel(left + at % across * wide, top, label, column)

    return svg.drawing(title, width, len(panels) // across * band - 12, parts())


def amplification(subject: Subject, variant: str, width: int) -> svg.Drawing:
    title, it = f"Amplification in {variant}", subject.variants[variant]
    spans = {}
    for state in sorted(it.visits, key=lambda state: -it.visits[state])[:_MOST_STATES]:
        readout = Readout.of(it, f"amplification.{state}", it.amplification[state], number)
        if span := _span(readout):
            spans[state] = span
    if not spans:
        return svg.nothing(title, "No run made a call.", width)
    room, bottom = svg.room_for(spans, width * 0.3), 24 + 24 * len(spans)
    # One wide interval must not squeeze the rest.
    reach = max(min(high, 2 * value) for _, value, high in spans.values())
    marks = [1, *(mark for mark in svg.ticks(1, max(3, reach)) if mark > 1)]
    scale = svg.Scale(1, marks[-1], room + 30, width - 52)

    def parts() -> Iterator[Markup]:
        for mark in marks:
            yield svg.line(scale(mark), 22, scale(mark), bottom)
            yield svg.text(scale(mark), bottom + 12, f"{mark:g}", "middle", MUTED, font_size=11)
        yield svg.line(scale(_STICKY), 18, scale(_STICKY), bottom, WARM, stroke_dasharray="4 3")
        yield svg.text(scale(_STICKY), 8, f"{_STICKY:.1f}", "middle", WARM, font_size=11)
        for row, state in enumerate(sorted(spans, key=lambda state: -spans[state][1])):
            (low, value, high), y = spans[state], 36 + 24 * row
            places = scale(max(1, low)), scale(value), scale(min(high, marks[-1]))
            yield svg.tipped(
                f"{state}: {value:.2f} steps an entry" + f" ({low:.2f}–{high:.2f})" * (low < high),
                svg.text(room, y, svg.fitted(state, room), "end", font_size=11),
                svg.box(room + 6, y - 5, 10, 10, subject.colours[state], rx=2),
                svg.whisker(*places, y, WARM if value > _STICKY else INK),
                svg.text(width - 2, y, number(value, 2), "end"),
            )

    return svg.drawing(title, width, bottom + 24, parts())


def change(found: Difference) -> Markup:
    """A change against zero, on a scale of its own, to stand in a table."""
    span = _span(Readout(found.delta, found.low, found.high, number))
    if not span:
        return Markup()
    reach = max(map(abs, span)) or 1
    low, middle, high = map(svg.Scale(-reach, reach, 6, 134), span)
    colour = ACCENT if found.is_decided else QUIET
    parts = svg.line(70, 0, 70, 20, QUIET), svg.whisker(low, middle, high, 10, colour)
    return svg.tag("svg", *parts, width=140, height=20, aria_hidden="true")


def gauge(signal: Signal) -> Markup:
    """A signal against its threshold, to stand in a table."""
    span = _span(Readout(signal.value, signal.low, signal.high, number))
    if not span:
        return Markup()
    reach = 1 if SIGNALS[signal.name].is_share else max(2 * signal.threshold, span[2])
    scale = svg.Scale(0, reach, 4, 116)
    low, middle, high = (scale(min(max(0, value), reach)) for value in span)
    parts = (
        svg.line(scale.start, 8, scale.stop, 8),
        svg.line(scale(signal.threshold), 1, scale(signal.threshold), 15, INK),
        svg.whisker(low, middle, high, 8, WARM if signal.status == "fired" else QUIET),
    )
    return svg.tag("svg", *parts, width=120, height=16, aria_hidden="true")


def _span(readout: Readout) -> tuple[float, float, float] | None:
    value, low, high = readout.value, readout.low, readout.high
    if isinstance(value, Undefined):
        return None
    if isinstance(low, Undefined) or isinstance(high, Undefined):
        return value, value, value
    return low, value, high
