"""SVG, written so that text can only ever be text."""

import math
import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from markupsafe import Markup, escape

from markov_fast._files import write_text
from markov_fast.report.palette import INK, MUTED, PAPER, RULE
from markov_fast.report.privacy import safe

# Widths: on a phone, beside another figure, and across the page.
NARROW, HALF, FULL = 380, 520, 1080
_FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, 'Helvetica Neue', Arial, sans-serif"
_NOT_IN_XML = {0xFFFE: "\ufffd", 0xFFFF: "\ufffd"}


@dataclass(frozen=True, repr=False)
class Drawing:
    """One figure of a report. It displays itself in a notebook."""

    title: str
    svg: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the figure as SVG."""
        write_text(path, self.svg)

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Drawing {self.title!r}>"


def tag(name: str, *children: str, **attributes: object) -> Markup:
    """Underscores in attributes' names become hyphens. None leaves an attribute out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_value(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{written}>{''.join(map(_value, children))}</{name}>")


def _value(value: object) -> str:
    if isinstance(value, float):
        return f"{round(value, 2):g}"
    return value if isinstance(value, Markup) else escape(str(value).translate(_NOT_IN_XML))


def drawing(title: str, width: float, height: float, parts: Iterable[Markup]) -> Drawing:
    root = tag(
        "svg",
        tag("rect", width="100%", height="100%", fill=PAPER),
        *parts,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width:.0f} {height:.0f}",
        width=round(width),
        height=round(height),
        font_family=_FONT,
        font_size=12,
        role="group",
        aria_label=safe(title),
    )
    return Drawing(safe(title), str(root))


def nothing(title: str, reason: str, width: float) -> Drawing:
    return drawing(title, width, 40, [text(0, 20, reason, fill=MUTED, font_size=13)])


def text(
    x: float, y: float, words: str, anchor: str | None = None, fill: str = INK, **more: object
) -> Markup:
    """Centred on `y`."""
    return tag("text", words, x=x, y=y + 4, text_anchor=anchor, fill=fill, **more)


def line(x1: float, y1: float, x2: float, y2: float, stroke: str = RULE, **more: object) -> Markup:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, **more)


def box(x: float, y: float, width: float, height: float, fill: str, **more: object) -> Markup:
    return tag("rect", x=x, y=y, width=width, height=height, fill=fill, **more)


def tipped(tip: str, *parts: Markup, **attributes: object) -> Markup:
    return tag("g", tag("title", safe(tip, 400)), *parts, **attributes)


def path(*words: str | float) -> str:
    return " ".join(word if isinstance(word, str) else f"{word:.1f}" for word in words)


def width_of(words: str) -> float:
    """At 12 px, erring on the wide side, since the reader's font is not known."""

    def of(character: str) -> float:
        if unicodedata.east_asian_width(character) in "WF" or character in "MWmw@%…":
            return 12
        return 4.4 if character in "iljtfrI.,:;'() -" else 8.4 if character.isupper() else 7.4

    return sum(map(of, words))


def fitted(name: str, room: float) -> str:
    """A user's name for something, cut to this many pixels."""
    whole = words = safe(name, 200)
    most = min(len(whole), int(room / 4))
    while width_of(words) > room and most > 3:
        words, most = safe(whole, most), most - 1
    return words


def room_for(names: Iterable[str], most: float) -> float:
    return min(most, max((width_of(safe(name, 200)) for name in names), default=0))


def ticks(low: float, high: float, about: int = 4) -> list[float]:
    """Round numbers, from at most `low` to at least `high`."""
    rough = (high - low) / about or 1
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * size for size in (1, 2, 5, 10) if power * size >= rough)
    first = math.floor(low / step)
    return [step * at for at in range(first, max(math.ceil(high / step), first + 1) + 1)]


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    start: float
    stop: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return self.start + share * (self.stop - self.start)


def whisker(low: float, middle: float, high: float, y: float, colour: str) -> Markup:
    bar = line(low, y, high, y, colour, stroke_width=5, stroke_linecap="round", opacity=0.3)
    return bar + tag("circle", cx=middle, cy=y, r=4, fill=colour)
