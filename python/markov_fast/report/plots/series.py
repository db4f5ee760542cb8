"""One series through time, with the dates at which it changed."""

import math
from collections.abc import Iterator
from datetime import date

from markupsafe import Markup

from markov_fast.analysis.trend.changes import Series
from markov_fast.report.palette import ACCENT, MUTED, WARM
from markov_fast.report.plots import svg
from markov_fast.report.sentences.trended import Change, WordedTrend, amount, day, title
from markov_fast.report.wording import counted

_HEIGHT, _TOP, _BOTTOM, _LEFT = 210, 26, 182, 52
_MOST_LABELLED = 3


def through_time(trend: WordedTrend, series: Series, width: int) -> svg.Drawing:
    """A dot for each period, whose area is its number of runs, and a line for each level."""
    names = series.kind, series.subject, series.unit
    changes = [it for it in trend.changes if (it.kind, it.subject, it.unit) == names]
    length = 7 if trend.per == "week" else 1
    first, last = _number(trend.dates[0]), _number(trend.dates[-1]) + length
    x = svg.Scale(first, last, _LEFT + 6, width - 10)
    values = [0, *filter(None, series.values)]
    ticks = svg.ticks(min(values), max(values), 3)
    ticks = [0, 0.5, 1] if series.unit in ("runs", "calls") and ticks[-1] > 1 else ticks
    y, most = svg.Scale(ticks[0], ticks[-1], _BOTTOM, _TOP), max(series.runs)
    largest = min(6, max(2.5, (x(first + length) - x(first)) / 2))

    def parts() -> Iterator[Markup]:
        for tick in ticks:
            yield svg.line(_LEFT, y(tick), width - 4, y(tick))
            yield svg.text(_LEFT - 6, y(tick), _tick(series.unit, tick), "end", MUTED, font_size=11)
        yield from _dates(x, first, last, width)
        for when, value, runs in zip(trend.dates, series.values, series.runs, strict=True):
            if value is not None:
                at = {"cx": x(_number(when) + length / 2), "cy": y(value)}
                radius = max(1.5, largest * math.sqrt(runs / most))
                period = "Week of " * (length > 1) + day(when)
                tip = f"{period}: {amount(series.unit, value)} in {counted(runs, 'run')}"
                yield svg.tipped(tip, svg.tag("circle", **at, r=radius, fill=ACCENT, opacity=0.6))
        for change in changes:
            yield from _levels(change, x, y, is_labelled=len(changes) <= _MOST_LABELLED)

    return svg.drawing(title(trend, series), width, _HEIGHT, parts())


def _levels(change: Change, x: svg.Scale, y: svg.Scale, is_labelled: bool) -> Iterator[Markup]:
    start, cut, end = (
        x(_number(change.since)),
        x(_number(change.date)),
        x(_number(change.until) + 1),
    )
    yield svg.line(start, y(change.before), cut, y(change.before), WARM, stroke_width=2)
    yield svg.line(cut, y(change.after), end, y(change.after), WARM, stroke_width=2)
    mark = svg.line(cut, _TOP - 8, cut, _BOTTOM, WARM, stroke_dasharray="3 3")
    yield svg.tipped(f"{day(change.date)}: {change.sentence}", mark)
    if is_labelled:
        # The ends of a short episode are labelled outwards, to keep them apart.
        anchor = "end" if end - cut < 50 else "start" if cut - start < 50 else "middle"
        yield svg.text(cut, 8, day(change.date, False, True), anchor, WARM, font_weight=600)


def _dates(x: svg.Scale, first: int, last: int, width: int) -> Iterator[Markup]:
    has_years = last - first > 300
    days = (last - first) / (width / (130 if has_years else 90))
    step = math.ceil(days) if days < 4 else 7 * math.ceil(days / 7)
    for at in range(first, last, step):
        words = day(date.fromordinal(at).isoformat(), has_years, short=True)
        if x(at) + svg.width_of(words) < width:
            yield svg.line(x(at), _BOTTOM, x(at), _BOTTOM + 5, MUTED)
            yield svg.text(x(at) - 2, _BOTTOM + 16, words, None, MUTED, font_size=11)


def _tick(unit: str, value: float) -> str:
    return {"steps": f"{value:,g}", "usd": f"${value:,g}"}.get(unit, f"{value * 100:g}%")


def _number(iso: str) -> int:
    return date.fromisoformat(iso).toordinal()
