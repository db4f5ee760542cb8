"""The options that ask for a report, and what they write."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from markov_fast import _core, _progress
from markov_fast._files import expanded
from markov_fast._urls import require_local
from markov_fast.cli.output import note, print_text, show, show_json
from markov_fast.cli.reading import Command, gathered, json_option

if TYPE_CHECKING:
    from markov_fast.api.result import Displayed, Paged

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
        if not expanded(path).parent.is_dir():
            raise click.BadParameter(f"{path}: its folder does not exist.")
        return path

    return check


def _html_option(default: str) -> Command:
    return click.option(
        "--html",
        metavar="[FILE]",
        is_flag=False,
        flag_value=default,
        callback=destination(".html", ".htm"),
        help=f"Write a page that works offline. Default: {default}.",
    )


full_option = click.option("--full", is_flag=True, help="Print every table and finding.")


def _stop_quoting(_: click.Context, __: click.Parameter, no_inputs: bool) -> bool:
    """Reading warns and fails before there is a result to take the quotes out of."""
    _core.set_quoting(not no_inputs)
    return no_inputs


no_inputs_option = click.option(
    "--no-inputs",
    is_flag=True,
    callback=_stop_quoting,
    help="Leave the text of calls, errors and bad rows out of every output.",
)
_OPTIONS = (
    _html_option("report.html"),
    click.option(
        "--markdown",
        metavar="[FILE]",
        is_flag=False,
        flag_value=_STANDARD_OUTPUT,
        callback=destination(".md", ".markdown"),
        help="Write a comment for a pull request. Default: print it.",
    ),
    full_option,
    no_inputs_option,
    json_option,
)


@dataclass(frozen=True)
class Reporter:
    """What the options say about output."""

    html: str | None
    markdown: str | None
    full: bool
    no_inputs: bool
    as_json: bool

    def __post_init__(self) -> None:
        if self.as_json and self.markdown == _STANDARD_OUTPUT:
            raise click.UsageError("--json and --markdown cannot both print. Give --markdown FILE.")

    def report(self, result: Displayed) -> None:
        from markov_fast.api.result import screen_of
        from markov_fast.report.privacy import without_inputs

        inputs = not self.no_inputs
        _progress.begin("Writing the report")
        # Files come first, so that a reader who closes the pipe early still gets them.
        if self.html:
            result.to_html(self.html, inputs=inputs)
        if self.markdown and self.markdown != _STANDARD_OUTPUT:
            result.to_markdown(self.markdown, inputs=inputs)
        shown = result if inputs else without_inputs(result)
        if self.as_json:
            show_json(shown.to_dict())
        elif self.markdown == _STANDARD_OUTPUT:
            print_text(result.to_markdown(inputs=inputs).rstrip())
        else:
            show(screen_of(shown, self.full))
        for path in (self.html, self.markdown):
            if path and path != _STANDARD_OUTPUT:
                note(f"Wrote {path}")


report_options = gathered(Reporter, "reporter", _OPTIONS)


@dataclass(frozen=True)
class PageReporter:
    """As `Reporter`, for a result that has no Markdown."""

    html: str | None
    full: bool
    no_inputs: bool
    as_json: bool

    def report(self, result: Paged) -> None:
        reporter = Reporter(self.html, None, self.full, self.no_inputs, self.as_json)
        reporter.report(cast("Displayed", result))


def page_options(default: str) -> Callable[[Command], Command]:
    """`default` is the page's name if `--html` gives none."""
    options = (_html_option(default), full_option, no_inputs_option, json_option)
    return gathered(PageReporter, "reporter", options)
