"""`markov-fast demo`."""

import click

from markov_fast.cli.output import note, show, show_json
from markov_fast.cli.reading import json_option, seed_option


@click.command()
@seed_option
@json_option
def demo(seed: int, as_json: bool) -> None:
    """Analyse a simulated archive of three variants."""
    from markov_fast.analysis.analyze import analyze
    from markov_fast.demo import KNOWLEDGE, archive
    from markov_fast.report.terminal.analysis import analysis_view
    from markov_fast.report.terminal.console import text

    analysis = analyze(archive(seed), knowledge=KNOWLEDGE, seed=seed)
    about = "Simulated data: three variants of an agent that repairs a Java service."
    if as_json:
        note(about)
        show_json(analysis.to_dict())
    else:
        show(text(about, "italic"))
        show(analysis_view(analysis))
