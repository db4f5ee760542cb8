"""`markov-fast analyze`."""

from collections.abc import Sequence

import click

from markov_fast.cli.output import show, show_json, warn
from markov_fast.cli.reading import Reader, json_option, reading_options, seed_option


@click.command()
@click.argument("paths", metavar="[PATH | NAME=PATH]...", nargs=-1)
@reading_options
@seed_option
@json_option
def analyze(paths: Sequence[str], reader: Reader, seed: int, as_json: bool) -> None:
    """Measure each variant, and find where it wastes steps.

    PATH is a file, a folder or a pattern. NAME=PATH makes its runs the variant NAME.
    """
    from markov_fast.analysis.analyze import analyze

    archive = reader.load(paths)
    analysis = analyze(archive, seed=seed)
    if as_json:
        show_json(analysis.to_dict())
    else:
        from markov_fast.report.terminal.analysis import analysis_view

        show(analysis_view(analysis))
    for message in analysis.input.warnings[len(archive._reading.warnings) :]:
        warn(message)
