"""Lines that are set by hand and never wrapped: a long run has too many for tables."""

from collections.abc import Iterable
from typing import TypeAlias

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment, Segments
from rich.style import Style

from markov_fast.report.excerpts import one_line

Line: TypeAlias = list[tuple[str, str]]
"""Pieces of safe text, each with its style."""


def rendered(lines: Iterable[Line]) -> Segments:
    segments = []
    for line in lines:
        segments += [Segment(words, Style.parse(style or "none")) for words, style in line]
        segments.append(Segment.line())
    return Segments(segments)


def cell(text: str, width: int) -> str:
    """Users' text in exactly so many columns."""
    text = one_line(text, width)
    return (
        set_cell_size(text, width - 1) + "…"
        if cell_len(text) > width
        else set_cell_size(text, width)
    )
