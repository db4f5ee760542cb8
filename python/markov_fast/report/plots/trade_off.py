"""What each rule for stopping saves, against the passes that it loses."""

from collections.abc import Iterator
from itertools import groupby

from markupsafe import Markup

from markov_fast.analysis.plain_data import Undefined
from markov_fast.analysis.stopping import Effect, is_estimate, saved_share
from markov_fast.report.palette import INK, MUTED
from markov_fast.report.plots import svg
from markov_fast.report.plots.svg import Drawing, Scale
from markov_fast.report.sentences import replayed
from markov_fast.report.sentences.replayed import WordedReplay

_COLOURS = {
    "failure": "#cc6677",
    "degenerate": "#aa4499",
    "friction": "#ddcc77",
    "max_steps": "#44aa99",
    "max_cost": "#88ccee",
}
_LEFT, _TOP, _BOTTOM, _HEIGHT = 44, 32, 330, 416


def savings_against_losses(replay: WordedReplay, is_narrow: bool) -> Drawing:
    """Without verdicts, the runs stopped stand in for the passes lost."""
    title, width = "Savings against passes lost", svg.NARROW if is_narrow else svg.FULL
    rules = [rule for rule in replay.rules if rule.runs_stopped]
    if not rules:
        return svg.nothing(title, "No rule would have stopped a run.", width)
    is_judged = not isinstance(replay.passes, Undefined)

    def lost(rule: Effect) -> int:
        return (rule.passes_lost or 0) if is_judged else rule.runs_stopped

    across = svg.ticks(0, max(6, *map(lost, rules)), 6)
    up = svg.ticks(0, max(saved_share(rule, replay.measure) for rule in rules), 6)
    x, y = Scale(0, across[-1], _LEFT + 10, width - 16), Scale(0, up[-1], _BOTTOM, _TOP)
    estimated = "estimated " * (replay.measure == "cost" and is_estimate(replay))
    below = "Passes lost" if is_judged else "Runs stopped (none has a verdict)"
    parts = [
        svg.text(0, 8, f"{estimated}{replay.measure} saved".capitalize(), fill=MUTED),
        svg.text((_LEFT + width) / 2, _BOTTOM + 34, below, "middle", MUTED),
        *(svg.line(_LEFT, y(mark), width, y(mark)) for mark in up),
        *(svg.text(_LEFT - 6, y(mark), f"{mark * 100:.3g}%", "end", MUTED) for mark in up),
        *(svg.text(x(mark), _BOTTOM + 16, f"{mark:,.0f}", "middle", MUTED) for mark in across),
        *_legend(list(dict.fromkeys(rule.kind for rule in rules)), width),
    ]
    placed: dict[Effect, tuple[float, float]] = {}
    for kind, family in groupby(rules, lambda rule: rule.kind):
        spots = {rule: (x(lost(rule)), y(saved_share(rule, replay.measure))) for rule in family}
        trail = svg.path("M", *(number for spot in spots.values() for number in spot))
        parts.append(svg.tag("path", d=trail, fill="none", stroke=_COLOURS[kind], stroke_width=1.5))
        placed |= spots
    parts += _names(placed, width)
    # The recommended rule lies on top.
    order = sorted(placed, key=lambda rule: rule.name == replay.recommended)
    parts += (_dot(replay, rule, *placed[rule]) for rule in order)
    return svg.drawing(title, width, _HEIGHT, parts)


def _names(placed: dict[Effect, tuple[float, float]], width: float) -> Iterator[Markup]:
    """Above each dot that has room."""
    taken = [(x - 6, x + 6, y) for x, y in placed.values()]
    for rule, (x, y) in placed.items():
        room = svg.width_of(rule.name)
        left, top = min(max(x - room / 2, _LEFT), width - room), y - 15
        if not any(a < left + room and left < b and abs(top - c) < 13 for a, b, c in taken):
            taken.append((left, left + room, top))
            yield svg.text(left + room / 2, top, rule.name, "middle", MUTED)


def _dot(replay: WordedReplay, rule: Effect, x: float, y: float) -> Markup:
    _, *facts = zip(replayed.headers(replay), replayed.cells(rule), strict=True)
    tip = f"Stop a run {replayed.when(rule)}: " + ", ".join(" ".join(fact) for fact in facts)
    marks = [svg.tag("circle", cx=x, cy=y, r=5, fill=_COLOURS[rule.kind])]
    if rule.name == replay.recommended:
        marks.append(svg.tag("circle", cx=x, cy=y, r=9, fill="none", stroke=INK, stroke_width=1.5))
    return svg.tipped(tip, *marks)


def _legend(kinds: list[str], width: float) -> Iterator[Markup]:
    x, y = 6.0, _BOTTOM + 58
    for kind in kinds:
        if x + 12 + svg.width_of(kind) > width:
            x, y = 6.0, y + 18
        yield svg.tag("circle", cx=x, cy=y, r=5, fill=_COLOURS[kind]) + svg.text(x + 10, y, kind)
        x += svg.width_of(kind) + 28
