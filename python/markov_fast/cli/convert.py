"""`markov-fast convert`."""

from collections.abc import Sequence
from functools import partial

import click

from markov_fast.cli.output import note, show, show_json
from markov_fast.cli.path_help import PATH_HELP
from markov_fast.cli.reading import Loader, json_option, reading_options


@click.command(epilog=PATH_HELP)
@click.argument("paths", metavar="[PATH | NAME=PATH]...", nargs=-1)
@click.option("-o", "--out", metavar="DIR", required=True, help="The folder to write into.")
@reading_options
@json_option
def convert(paths: Sequence[str], out: str, loader: Loader, as_json: bool) -> None:
    """Save runs as Parquet tables of events, runs and turns.

    The tables open in pandas or DuckDB, and load faster than traces. They replace those of an
    earlier conversion at one instant. Other files in DIR are left alone.
    """
    from markov_fast.analysis.converted import describe_conversion
    from markov_fast.analysis.plain_data import SCHEMA_VERSION, to_dict
    from markov_fast.archive.conversion import EVENTS, RUNS, TABLES, TURNS
    from markov_fast.archive.convert import checked_folder, write_conversion
    from markov_fast.report.sentences.analysed import word_input

    if not loader.details:
        raise click.UsageError("convert writes the text of calls, so leave out --no-details.")
    folder = checked_folder(out)
    archive = loader.load(paths, read=partial(write_conversion, folder))
    loaded = word_input(describe_conversion(archive))
    if as_json:
        written = {name.removesuffix(".parquet"): str(folder / name) for name in TABLES}
        show_json({"schema_version": SCHEMA_VERSION, "input": to_dict(loaded), "output": written})
    else:
        from markov_fast.report.terminal.input_screen import input_screen

        show(input_screen(loaded, full=True))
        note(f"Wrote {folder / EVENTS}, {folder / RUNS} and {folder / TURNS}.")
