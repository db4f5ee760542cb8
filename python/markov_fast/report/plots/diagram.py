"""The state diagram: states on a ring, and arrows that widen with their traffic."""

import cmath
import math
import re
from collections.abc import Iterator

from markupsafe import Markup

from markov_fast.chain.counts import START, Moves
from markov_fast.chain.naming import ENDS
from markov_fast.report.palette import MARKERS, PAPER
from markov_fast.report.plots import svg
from markov_fast.report.subject import Subject
from markov_fast.report.wording import counted, number, percent

MOST_STATES = 10
_LEAST_TRAFFIC = 0.01
_MOST_MOVES = 28
_WIDEST = 10
_UPRIGHT, _LINE = 0.1, 13


def main_moves(table: Moves) -> list[tuple[str, str, int]]:
    """The busiest moves, and for every state its busiest way in and out. The busiest first."""
    moves = [(source, target, n) for source, row in table.items() for target, n in row.items()]
    moves.sort(key=lambda move: -move[2])
    total = sum(count for *_, count in moves)
    kept = {move for move in moves[:_MOST_MOVES] if move[2] >= _LEAST_TRAFFIC * total}
    for side in (0, 1):
        kept.update({move[side]: move for move in reversed(moves) if move[0] != move[1]}.values())
    return [move for move in moves if move in kept]


def diagram(subject: Subject, variant: str, width: int) -> svg.Drawing:
    states, table = subject.grouped(variant, MOST_STATES)
    moves, runs = main_moves(table), subject.variants[variant].runs
    names = [START, *states, *(end for end in ENDS if any(end == move[1] for move in moves))]
    steps = {state: sum(table[state].values()) for state in states}
    # Points are complex numbers. START is at the top, and the ring runs clockwise.
    outward = {
        name: cmath.rect(1, math.tau * at / len(names) - math.pi / 2)
        for at, name in enumerate(names)
    }
    # On a phone the ring is an upright oval, and what is on it is smaller.
    size = 1 if width > svg.NARROW else 0.75
    across, down = (width - 110 - 126 * size) / 2, min(158, 60 + 12 * len(names))
    height = 2 * down + 124
    centre = complex(width / 2, down + 40)
    places = {n: centre + complex(across * way.real, down * way.imag) for n, way in outward.items()}
    most = max(steps.values(), default=1)
    radii = {name: max(6, 22 * size * math.sqrt(steps.get(name, 0) / most)) for name in names}
    weights = {
        (source, target): max(0.8, _WIDEST * size * (count / moves[0][2]) ** 0.7)
        for source, target, count in moves
    }
    repeats = {a: 7 + 0.7 * weight for (a, b), weight in weights.items() if a == b}
    reach = radii | {n: radii[n] + 1.4 * it + weights[n, n] / 2 for n, it in repeats.items()}
    spots = {name: places[name] + outward[name] * (reach[name] + 9) for name in names}
    lines = {name: _lines(name, width / 2 - abs(spots[name].real - centre.real)) for name in names}
    labels = _apart(spots, outward, lines)

    def arrows() -> Iterator[Markup]:
        for source, target, count in reversed(moves):
            weight, colour = weights[source, target], subject.colours[source]
            if source == target:
                middle = places[source] + outward[source] * (radii[source] + 0.4 * repeats[source])
                ring = {"cx": middle.real, "cy": middle.imag, "r": repeats[source]}
                shape = svg.tag("circle", fill="none", stroke=colour, stroke_width=weight, **ring)
            else:
                ends = (places[source], radii[source]), (places[target], radii[target])
                shape = _arrow(*ends, weight, colour)
            share = percent(count / sum(table[source].values()))
            tip = f"{source} → {target}: {counted(count, 'move')}, {share} of those from {source}"
            yield svg.tipped(tip, shape, opacity=0.75, class_="flow")

    def nodes() -> Iterator[Markup]:
        for name in names:
            at, way, colour = places[name], outward[name], subject.colours[name]
            fill, stroke = (PAPER, colour) if name in MARKERS else (colour, PAPER)
            ring = {"cx": at.real, "cy": at.imag, "r": radii[name]}
            dot = svg.tag("circle", fill=fill, stroke=stroke, stroke_width=2, **ring)
            label = labels[name]
            anchor = "middle" if abs(way.real) < _UPRIGHT else "start" if way.real > 0 else "end"
            first = label.imag - _LINE * (len(lines[name]) - 1) / 2
            words = [
                svg.text(label.real, first + _LINE * row, line, anchor, font_size=11)
                for row, line in enumerate(lines[name])
            ]
            tip = f"{name}: {number(steps[name] / runs)} steps per run" if name in steps else name
            yield svg.tipped(tip, dot, *words)

    return svg.drawing(f"State diagram of {variant}", width, height, [*arrows(), *nodes()])


def _lines(name: str, room: float) -> list[str]:
    """A name too long for its room is broken at the separator nearest its middle."""
    room, whole = min(room + 4, 150), svg.fitted(name, 1000)
    breaks = [found.end() for found in re.finditer(r"[_ ./-](?=.)", whole)]
    if svg.width_of(whole) <= room or not breaks:
        return [svg.fitted(whole, room)]
    cut = min(breaks, key=lambda at: abs(at - len(whole) / 2))
    return [svg.fitted(part, room) for part in (whole[:cut], whole[cut:])]


def _apart(
    spots: dict[str, complex], outward: dict[str, complex], lines: dict[str, list[str]]
) -> dict[str, complex]:
    """Moves labels towards the top or the bottom of the ring until none shares a line."""
    placed: dict[str, complex] = {}
    for name in sorted(spots, key=lambda name: abs(outward[name].imag)):
        way = outward[name]
        sign = math.copysign(1, way.imag)
        taken = [
            sign * at.imag + _LINE * (len(lines[name]) + len(lines[other])) / 2
            for other, at in placed.items()
            if outward[other].imag * way.imag > 0
            and (outward[other].real * way.real > 0 or abs(way.real) < _UPRIGHT)
        ]
        placed[name] = complex(spots[name].real, sign * max([sign * spots[name].imag, *taken]))
    return placed


def _arrow(
    source: tuple[complex, float], target: tuple[complex, float], width: float, colour: str
) -> Markup:
    """Each bends to its own side, so that a move and its reverse lie apart."""

    def towards(start: complex, stop: complex) -> complex:
        return (stop - start) / abs(stop - start)

    bend = (source[0] + target[0]) / 2 + (target[0] - source[0]) * 0.14j
    start = source[0] + towards(source[0], bend) * source[1]
    back, head = towards(target[0], bend), 5 + width * 0.8
    tip = target[0] + back * (target[1] + 2)
    neck, wing = tip + back * head, back * 1j * (2.5 + width * 0.7)
    bend = (start + neck) / 2 + (neck - start) * 0.12j
    curve = svg.path("M", start.real, start.imag, "Q", bend.real, bend.imag, neck.real, neck.imag)
    corners = (part for at in (tip, neck + wing, neck - wing) for part in (at.real, at.imag))
    shaft = svg.tag("path", d=curve, fill="none", stroke=colour, stroke_width=width)
    return shaft + svg.tag("path", d=svg.path("M", *corners, "Z"), fill=colour)
