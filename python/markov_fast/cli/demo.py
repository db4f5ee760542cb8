"""`markov-fast demo`."""

from pathlib import Path

import click

from markov_fast.cli.output import note, show, show_json
from markov_fast.cli.reading import json_option, seed_option
from markov_fast.cli.reports import destination, full_option

_ABOUT = "Simulated data: three variants of an agent that repairs a Java service."


@click.command()
@click.option(
    "--html",
    metavar="FILE",
    callback=destination(".html", ".htm"),
    help="Where to write the report. Default: a temporary folder.",
)
@seed_option
@full_option
@json_option
def demo(html: str | None, seed: int, full: bool, as_json: bool) -> None:
    """Analyse a simulated archive of three variants, and write its report."""
    from tempfile import mkdtemp

    from markov_fast._files import write_text
    from markov_fast.api.analyze import analyze
    from markov_fast.api.compare import compare, each_of
    from markov_fast.api.result import screen_of
    from markov_fast.archive.view import View
    from markov_fast.demo import KNOWLEDGE, archive
    from markov_fast.report.html.page import page
    from markov_fast.report.subject import Subject
    from markov_fast.report.terminal.console import text

    runs = archive(seed)
    analysis = analyze(runs, knowledge=KNOWLEDGE, seed=seed)
    if as_json:
        note(_ABOUT)
        show_json(analysis.to_dict())
    else:
        show(text(_ABOUT, "italic"))
        show(screen_of(analysis, full))
    if html or not as_json:
        pairs = each_of(compare(runs, "baseline", knowledge=KNOWLEDGE, seed=seed))
        path = Path(html or Path(mkdtemp(prefix="markov-fast-"), "demo.html")).expanduser()
        write_text(path, page(Subject(View(runs), analysis, pairs), _ABOUT))
        note(f"\nThe report is in {path.resolve()}")
