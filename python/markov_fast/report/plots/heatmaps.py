"""Transition matrices: one variant's, and the difference of two."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from markov_fast.chain.counts import START
from markov_fast.chain.naming import ENDS
from markov_fast.report.palette import ACCENT, INK, MUTED, PAPER, RARE, WARM, WASH
from markov_fast.report.plots import svg
from markov_fast.report.sentences.compared import WordedComparison
from markov_fast.report.subject import Subject
from markov_fast.report.units import shown_change, shown_p
from markov_fast.report.wording import counted, number, percent

MOST_STATES = 14


class _Cell(NamedTuple):
    label: str
    tip: str
    colour: str
    strength: float
    variant: str
    """Whose runs a click shows."""
    is_marked: bool = False


def heatmap(subject: Subject, variant: str, width: int) -> svg.Drawing:
    states, table = subject.grouped(variant, MOST_STATES)
    cells = {}
    for source, row in table.items():
        total = sum(row.values())
        for target, count in row.items():
            share = count / total
            tip = f"{count:,} of {counted(total, 'move')}, {percent(share)}"
            label = percent(share, 0).rstrip("%")
            cells[source, target] = _Cell(label, tip, ACCENT, share**0.7, variant)
    return _grid(f"Transitions of {variant}", subject, states, cells, "", width)


def difference(subject: Subject, comparison: WordedComparison, width: int) -> svg.Drawing:
    """Only changes beyond noise get a colour and a number."""
    ranked = sorted(comparison.transitions, key=lambda it: not it.changed)
    named = Counter(name for it in ranked for name in (it.from_, it.to))
    states = [name for name in named if name not in (START, *ENDS)]
    kept = sorted(states[:MOST_STATES], key=lambda it: subject.codes.get(it, len(subject.codes)))
    largest = max((abs(it.delta) for it in ranked if it.changed), default=0) or 1
    cells = {}
    for it in ranked:
        tip = (
            f"{percent(it.baseline)} to {percent(it.candidate)}, {shown_change('share', it.delta)}"
            f" (p {shown_p(it.p_adjusted)}){'' if it.changed else '; could be noise'}"
        )
        variant = comparison.candidate if it.delta > 0 else comparison.baseline
        cell = _Cell("·", tip, WASH, 0, variant)
        if it.changed:
            label, colour = number(it.delta * 100, 0, sign=True), WARM if it.delta > 0 else ACCENT
            cell = _Cell(label, tip, colour, 0.15 + 0.85 * abs(it.delta) / largest, variant, True)
        cells[it.from_, it.to] = cell
    note = ""
    if not any(it.changed for it in ranked):
        note = "No transition changed beyond noise."
    elif len(kept) < len(states):
        note = f"{len(kept)} of {len(states)} states, those with changes first."
    title = f"Transitions of {comparison.candidate} against {comparison.baseline}"
    return _grid(title, subject, kept, cells, note, width)


def _grid(
    title: str,
    subject: Subject,
    states: Sequence[str],
    cells: Mapping[tuple[str, str], _Cell],
    note: str,
    width: int,
) -> svg.Drawing:
    reached = {target for _, target in cells}
    rows, columns = [START, *states], [*states, *(end for end in ENDS if end in reached)]
    if not columns:
        return svg.nothing(title, "The variants have no state in common.", width)
    room = svg.room_for([*rows, *columns], width / 4)
    left = room + 20
    wide = min(72.0, (width - left - width / 16) / len(columns))
    is_level = svg.room_for(columns, width) <= wide
    top = 30 if is_level else room * 0.87 + 22
    tall = max(18.0, min(wide, 52.0, max(28.0, 310 / len(rows))))
    size = 11 if wide >= 26 else 9 if wide >= 17 else 7.5

    def labels() -> Iterator[Markup]:
        for at, name in enumerate(rows):
            y = top + (at + 0.5) * tall
            words = svg.text(left - 16, y, svg.fitted(name, room), "end", font_size=11)
            chip = svg.box(
                left - 10, y - tall / 2 + 1, 6, tall - 2, subject.colours.get(name, RARE)
            )
            yield svg.tipped(name, words, chip)
        for at, name in enumerate(columns):
            x = left + (at + 0.5) * wide
            turn = f"rotate(-60 {x:.1f} {top - 17:.1f})"
            shown = svg.fitted(name, min(room, (width - x) * 2))
            words = svg.text(x, top - 17, shown, transform=turn, font_size=11)
            if is_level:
                words = svg.text(x, top - 21, svg.fitted(name, wide), "middle", font_size=11)
            chip = svg.box(x - wide / 2 + 1, top - 10, wide - 2, 6, subject.colours.get(name, RARE))
            yield svg.tipped(name, words, chip)

    def squares() -> Iterator[Markup]:
        for row, source in enumerate(rows):
            for column, target in enumerate(columns):
                x, y = left + column * wide, top + row * tall
                place = x + 1, y + 1, wide - 2, tall - 2
                if (cell := cells.get((source, target))) is None:
                    yield svg.box(*place, WASH, rx=2)
                    continue
                # Neither light nor dark text reads well on a middle tone, so those are skipped.
                is_deep = cell.strength > 0.62
                depth = 0.55 + 0.45 * cell.strength if is_deep else 0.05 + 0.75 * cell.strength
                ink = PAPER if is_deep else INK if cell.strength else MUTED
                weight = 600 if cell.is_marked else None
                codes = subject.codes.get(source), subject.codes.get(target)
                yield svg.tipped(
                    f"{source} → {target}: {cell.tip}",
                    svg.box(*place, cell.colour, rx=2, fill_opacity=depth if cell.strength else 1),
                    svg.text(
                        *(x + wide / 2, y + tall / 2, cell.label, "middle", ink),
                        font_size=size,
                        font_weight=weight,
                    ),
                    class_="cell changed" if cell.is_marked else "cell",
                    data_at=f"{row} {column}",
                    data_move=None if None in codes else "{} {}".format(*codes),
                    data_of=list(subject.variants).index(cell.variant),
                )

    bottom = top + len(rows) * tall + 4
    parts = [*labels(), *squares(), *([svg.text(0, bottom + 12, note, fill=MUTED)] * bool(note))]
    return svg.drawing(title, width, bottom + 24 * bool(note), parts)
