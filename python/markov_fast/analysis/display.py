"""The ways in which every result shows itself."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, overload

from markov_fast._files import write_text

if TYPE_CHECKING:
    from markov_fast.analysis.comparison.result import Comparison
    from markov_fast.analysis.result import Analysis

Path = str | os.PathLike[str]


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


class Displayed:
    @overload
    def to_html(self, path: None = None, *, inputs: bool = True) -> str: ...
    @overload
    def to_html(self, path: Path, *, inputs: bool = True) -> None: ...
    def to_html(self, path: Path | None = None, *, inputs: bool = True) -> str | None:
        """Writes the report as one page that works offline; without a path, returns it.

        Args:
            inputs: False leaves out the text of every call.
        """
        from markov_fast.report.html.page import page
        from markov_fast.report.subject import Subject

        return _delivered(page(Subject(*self._parts(), inputs)), path)

    @overload
    def to_markdown(self, path: None = None, *, inputs: bool = True) -> str: ...
    @overload
    def to_markdown(self, path: Path, *, inputs: bool = True) -> None: ...
    def to_markdown(self, path: Path | None = None, *, inputs: bool = True) -> str | None:
        """Writes a short report for a pull request; without a path, returns it."""
        from markov_fast.report.markdown import markdown
        from markov_fast.report.subject import Subject

        return _delivered(markdown(Subject(*self._parts(), inputs)), path)

    def figure(self, name: str, variant: str | None = None) -> Drawing:
        """One figure of the report. It has `.svg` and `.save(path)`, and displays in a notebook.

        Args:
            name: `variants`, `heatmap`, `diagram`, `flow`, `amplification`, `loops` or `budget`;
                for a comparison also `difference` or `waterfall`.
            variant: The variant or the candidate to draw, if there are several.
        """
        from markov_fast.report.figures import draw
        from markov_fast.report.subject import Subject

        return draw(Subject(*self._parts()), name, variant)

    def _repr_html_(self) -> str:
        from markov_fast.report.html.page import framed
        from markov_fast.report.subject import Subject

        return framed(Subject(*self._parts()))

    def _parts(self) -> tuple[Analysis, tuple[Comparison, ...]]:
        """What a report is made from."""
        raise NotImplementedError


def _delivered(text: str, path: Path | None) -> str | None:
    if path is None:
        return text
    write_text(path, text)
    return None
