"""The options that ask for a report, and what they write."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from markov_fast._urls import require_local
from markov_fast.cli.output import _write, note, show, show_json
from markov_fast.cli.reading import Command, json_option

if TYPE_CHECKING:
    from rich.console import RenderableType

    from markov_fast.analysis.comparison.result import Comparison, Comparisons
    from markov_fast.analysis.result import Analysis

_STANDARD_OUTPUT = "-"


def destination(*endings: str) -> Callable[[click.Context, click.Parameter, str | None], Any]:
    """Checks a report's name before a long load. The ending keeps it from replacing an input."""

    def check(_: click.Context, option: click.Parameter, path: str | None) -> str | None:
        if path is None or (path == _STANDARD_OUTPUT and option.name == "markdown"):
            return path
        require_local(path, "a report")
        if Path(path).suffix.lower() not in endings:
            raise click.BadParameter(
                f"{path!r} does not end in {endings[0]}. If it is a PATH to read, put it first."
            )
        if not Path(path).expanduser().parent.is_dir():
            raise click.BadParameter(f"{path}: its folder does not exist.")
        return path

    return check


_OPTIONS = (
    click.option(
        "--html",
        metavar="[FILE]",
        is_flag=False,
        flag_value="report.html",
        callback=destination(".html", ".htm"),
        help="Write a page that works offline. Default: report.html.",
    ),
    click.option(
        "--markdown",
        metavar="[FILE]",
        is_flag=False,
        flag_value=_STANDARD_OUTPUT,
        callback=destination(".md", ".markdown"),
        help="Write a comment for a pull request. Default: print it.",
    ),
    click.option("--no-inputs", is_flag=True, help="Leave the text of calls out of every output."),
    json_option,
)


@dataclass(frozen=True)
class Reporter:
    """What the options say about output."""

    html: str | None
    markdown: str | None
    no_inputs: bool
    as_json: bool

    def __post_init__(self) -> None:
        if self.as_json and self.markdown == _STANDARD_OUTPUT:
            raise click.UsageError("--json and --markdown cannot both print. Give --markdown FILE.")

    def report(self, result: Analysis | Comparison | Comparisons) -> None:
        from markov_fast.report.privacy import without_inputs

        inputs = not self.no_inputs
        # Files come first, so that a reader who closes the pipe early still gets them.
        if self.html:
            result.to_html(self.html, inputs=inputs)
        if self.markdown and self.markdown != _STANDARD_OUTPUT:
            result.to_markdown(self.markdown, inputs=inputs)
        shown = result if inputs else without_inputs(result)
        if self.as_json:
            show_json(shown.to_dict())
        elif self.markdown == _STANDARD_OUTPUT:
            _write(result.to_markdown(inputs=inputs).rstrip())
        else:
            show(_view(shown))
        for path in (self.html, self.markdown):
            if path and path != _STANDARD_OUTPUT:
                note(f"Wrote {path}")


def _view(result: Analysis | Comparison | Comparisons) -> RenderableType:
    from markov_fast.analysis.comparison.result import Comparisons
    from markov_fast.analysis.result import Analysis
    from markov_fast.report.terminal.analysis import analysis_view
    from markov_fast.report.terminal.comparison import comparisons_view

    if isinstance(result, Analysis):
        return analysis_view(result)
    return comparisons_view(result.comparisons if isinstance(result, Comparisons) else [result])


def report_options(command: Command) -> Command:
    """Adds the options, and hands them to the command as `reporter`."""

    @wraps(command)
    def with_reporter(**values: Any) -> Any:
        reporter = Reporter(**{field.name: values.pop(field.name) for field in fields(Reporter)})
        return command(reporter=reporter, **values)

    decorated: Command = with_reporter
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
