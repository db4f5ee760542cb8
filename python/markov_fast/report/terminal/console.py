"""The console, and the pieces that every view is made of. Strings are never read as markup."""

import io
import shutil
from collections.abc import Iterable, Iterator
from typing import Any

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.segment import Segment, Segments
from rich.style import Style
from rich.table import Table
from rich.text import Text

from markov_fast._sanitize import printable, safe_lines, shortened

WIDTH = 100
# More than any view means to show. Wrapping a name of a megabyte would take many seconds.
_LONGEST_TEXT = 50_000


def console(**options: Any) -> Console:
    options.setdefault("width", min(shutil.get_terminal_size((WIDTH, 0)).columns, WIDTH))
    return Console(**{"markup": False, "emoji": False, "highlight": False, **options})


class Screened:
    """A view with each of its pieces masked and escaped, in case its author did not."""

    def __init__(self, view: RenderableType) -> None:
        self._view = view

    def __rich_console__(self, screen: Console, options: ConsoleOptions) -> Iterator[Segment]:
        for piece in screen.render(self._view, options):
            if piece.text.strip(" \n"):
                piece = Segment(safe_lines(piece.text, keeps_ids=True), piece.style)
            yield piece


def as_text(view: RenderableType) -> str:
    file = io.StringIO()
    screen = console(file=file, width=WIDTH, color_system=None, force_jupyter=False)
    screen.print(Screened(view), crop=False)
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def text(words: str, style: str = "") -> Text:
    return Text(printable(shortened(words, _LONGEST_TEXT)), style=style, overflow="fold")


def command(words: str, indent: int = 2) -> Segments:
    """On one line however long, so that it can be copied. A table around it would cut it."""
    return Segments([Segment(" " * indent + printable(words), Style(dim=True)), Segment.line()])


def section(title: str, *parts: RenderableType, note: str = "") -> Group:
    heading = text(title, "bold cyan")
    if note:
        heading.append_text(text(f"  {note}", "not bold default dim"))
    return Group(Text(), heading, *parts)


def table(headers: Iterable[str], *, left: int = 1) -> Table:
    """The first `left` columns hold words, and the others numbers."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for position, header in enumerate(headers):
        grid.add_column(text(header), justify="left" if position < left else "right")
        grid.columns[-1].overflow = "fold"
    return grid


def bullets(items: Iterable[str | Text], mark: str = "•") -> Table:
    grid = Table.grid(padding=(0, 1))
    for item in items:
        grid.add_row(mark, text(item) if isinstance(item, str) else item)
    return grid
