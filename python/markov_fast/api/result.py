"""The ways in which every result shows itself. Each is imported only when it is asked for."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Any, overload

from markov_fast._files import write_text
from markov_fast._sanitize import masked_data
from markov_fast.analysis.plain_data import to_dict
from markov_fast.report.subject import Subject

if TYPE_CHECKING:
    from rich.console import RenderableType

    from markov_fast.report.plots.svg import Drawing

Path = str | PathLike[str]


class Paged:
    """A result that prints, and gives plain data and a page."""

    def to_dict(self) -> dict[str, Any]:
        """Plain data, fit for JSON. An undefined figure is None, and `undefined` says why."""
        data: dict[str, Any] = masked_data(to_dict(self))
        return data

    @overload
    def to_html(self, path: None = None, *, inputs: bool = True) -> str: ...
    @overload
    def to_html(self, path: Path, *, inputs: bool = True) -> None: ...
    def to_html(self, path: Path | None = None, *, inputs: bool = True) -> str | None:
        """Writes the report as one page that works offline; without a path, returns it.

        Args:
            inputs: False leaves out the text of every call.
        """
        return _delivered(self._page(inputs), path)

    def _repr_html_(self) -> str:
        from markov_fast.report.html.shell import in_frame

        return in_frame(self._page(True))

    def __str__(self) -> str:
        from markov_fast.report.terminal.console import as_text

        return as_text(self._screen())

    def __rich__(self) -> RenderableType:
        from markov_fast.report.terminal.console import Screened

        return Screened(self._screen())

    def _screen(self, full: bool = False) -> RenderableType:
        """`full` asks for all that a short screen leaves out."""
        raise NotImplementedError

    def _page(self, inputs: bool) -> str:
        raise NotImplementedError


class Displayed(Paged):
    """One that also gives Markdown and single figures."""

    @overload
    def to_markdown(self, path: None = None, *, inputs: bool = True) -> str: ...
    @overload
    def to_markdown(self, path: Path, *, inputs: bool = True) -> None: ...
    def to_markdown(self, path: Path | None = None, *, inputs: bool = True) -> str | None:
        """Writes a short report for a pull request; without a path, returns it."""
        from markov_fast.report.markdown import markdown

        return _delivered(markdown(self._subject(inputs)), path)

    def figure(self, name: str, variant: str | None = None) -> Drawing:
        """One figure of the report. It has `.svg` and `.save(path)`, and displays in a notebook.

        Args:
            name: `variants`, `heatmap`, `diagram`, `flow`, `amplification`, `loops` or `budget`;
                for a comparison also `difference` or `waterfall`.
            variant: The variant or the candidate to draw, if there are several.
        """
        from markov_fast.report.plots.gallery import draw

        return draw(self._subject(), name, variant)

    def _repr_html_(self) -> str:
        from markov_fast.report.html.page import framed

        return framed(self._subject())

    def _page(self, inputs: bool) -> str:
        from markov_fast.report.html.page import page

        return page(self._subject(inputs))

    def _subject(self, inputs: bool = True) -> Subject:
        raise NotImplementedError


def screen_of(result: Paged, full: bool) -> RenderableType:
    return result._screen(full)  # noqa: SLF001


def _delivered(text: str, path: Path | None) -> str | None:
    if path is None:
        return text
    write_text(path, text)
    return None
