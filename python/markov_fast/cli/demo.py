"""`markov-fast demo`."""

from pathlib import Path

import click

from markov_fast._urls import require_local
from markov_fast.cli.output import note, show, show_json
from markov_fast.cli.reading import json_option, seed_option
from markov_fast.cli.reports import destination, full_option

_ABOUT = "Simulated data: three variants of an agent that repairs a Java service."


@click.command()
@click.option(
    "--out", "-o", metavar="DIR", help="Where to save the traces. Default: a temporary folder."
)
@click.option(
    "--html",
    metavar="FILE",
    callback=destination(".html", ".htm"),
    help="Where to write the report. Default: beside the traces.",
)
@seed_option
@full_option
@json_option
def demo(out: str | None, html: str | None, seed: int, full: bool, as_json: bool) -> None:
    """Simulate three variants of an agent, and analyse them.

    It saves their traces, so that you can try every other command on them.
    """
    from tempfile import mkdtemp

    from markov_fast._files import write_text
    from markov_fast.api.analyze import analyze
    from markov_fast.api.compare import compare, each_of
    from markov_fast.api.cost import cost
    from markov_fast.api.result import screen_of
    from markov_fast.archive import load
    from markov_fast.archive.view import View
    from markov_fast.demo import KNOWLEDGE
    from markov_fast.demo._sessions import save
    from markov_fast.report.html.page import page
    from markov_fast.report.opening import quoted
    from markov_fast.report.subject import Subject
    from markov_fast.report.terminal.console import text
    from markov_fast.report.terminal.demo_screen import demo_screen

    require_local(out or "", "the demo")
    folder = Path(out or mkdtemp(prefix="markov-fast-")).expanduser()
    save(folder, seed)
    runs = load(folder)
    analysis = analyze(runs, knowledge=KNOWLEDGE, seed=seed)
    if as_json:
        note(_ABOUT)
        show_json(analysis.to_dict())
    else:
        show(text(_ABOUT, "italic"))
        show(screen_of(analysis, full))
        pair = each_of(compare(runs, "baseline", "knowledge", seed=seed))[0]
        show(demo_screen(cost(runs), pair, quoted(str(folder))))
    if html or not as_json:
        pairs = each_of(compare(runs, "baseline", knowledge=KNOWLEDGE, seed=seed))
        path = Path(html or folder / "demo.html").expanduser()
        write_text(path, page(Subject(View(runs), analysis, pairs), _ABOUT))
        note(f"The report is in {path.resolve()}")
