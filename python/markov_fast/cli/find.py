"""`markov-fast find`."""

import glob
import os
from collections.abc import Sequence
from dataclasses import replace

import click

from markov_fast._urls import is_url
from markov_fast.cli.output import note, page, show_json
from markov_fast.cli.path_help import PATH_HELP
from markov_fast.cli.reading import Loader, json_option, knowledge_option, reading_options
from markov_fast.cli.reports import no_inputs_option

_ENDINGS = (".parquet", ".csv", ".jsonl")


@click.command(epilog=PATH_HELP)
@click.argument("words", metavar="[PATH | NAME=PATH]... [PATTERN]", nargs=-1)
@click.option("--pattern", metavar="PATTERN", help="The pattern, if it could be taken for a PATH.")
@click.option("--program", metavar="NAME", help="Calls that run exactly this, as in 'git diff'.")
@click.option("--input", metavar="REGEX", help="Calls whose input matches.")
@click.option("--error", metavar="REGEX", help="Calls whose error signature matches.")
@click.option(
    "--loop",
    metavar="TYPE",
    help="Loops of this type: productive, diagnostic, friction, degenerate or failure.",
)
@click.option(
    "--finding",
    metavar="TEXT",
    help="The episodes of a finding. Give its name, or part of its title.",
)
@click.option(
    "--top",
    type=click.IntRange(0),
    default=20,
    metavar="N",
    help="How many episodes to print. Default: 20.",
)
@click.option("-o", "--out", metavar="FILE", help="Write every episode: .parquet, .csv or .jsonl.")
@no_inputs_option
@reading_options
@knowledge_option
@json_option
def find(
    words: Sequence[str],
    finding: str | None,
    top: int,
    out: str | None,
    no_inputs: bool,
    loader: Loader,
    knowledge: Sequence[str],
    as_json: bool,
    **asked: str | None,
) -> None:
    """List the episodes that match a pattern, call, loop or finding.

    PATTERN is a regular expression over the names of states. A dot is any state, and ! marks a
    call that failed. With a filter alone, the runs that it keeps are listed.

    \b
      markov-fast find runs/ 'TEST! (READ|SEARCH)* EDIT TEST!'
      markov-fast find runs/ --program pytest --error 'No module named'
      markov-fast find runs/ --loop failure --where passed=false --out stuck.parquet
    """
    from markov_fast.analysis.find import Query, match_table, search
    from markov_fast.archive.view import View
    from markov_fast.report.sentences.found import Found, named_findings

    paths, pattern = _split(words, asked["pattern"])
    query = Query(**{**asked, "pattern": pattern})
    if not (query or finding or loader.is_filtering):
        raise click.UsageError(
            "say what to find: a PATTERN, --program, --input, --error, --loop or --finding."
        )
    if out is not None:
        from markov_fast.cli.runs_file import check_destination, write_runs

        check_destination(out, [*paths, *loader.runs], _ENDINGS)
    view = View(loader.load(paths))
    named = None
    if finding:
        from markov_fast.api.analyze import analyze

        named = named_findings(view, analyze(view.archive, knowledge=knowledge).variants, finding)
        # A title may quote an error.
        named = replace(named, titles=(finding,)) if no_inputs else named
    found = Found(view, query, search(view, query, named.matches if named else None), named)
    # The file comes first, so that a reader who closes the pipe early still gets it.
    if out is not None:
        write_runs(match_table(view, found.matches), out)
    if as_json:
        show_json(found.to_dict(inputs=not no_inputs))
    else:
        from markov_fast.report.terminal.find_screen import find_screen

        page(find_screen(found, top, inputs=not no_inputs))
    if out is not None:
        note(f"Wrote {out}")


def _split(words: Sequence[str], pattern: str | None) -> tuple[list[str], str | None]:
    """The pattern is the last word or else the first, if that names no file."""
    paths = list(words)
    for position in (-1, 0) if paths and pattern is None else ():
        if not _is_path(paths[position]):
            pattern = paths.pop(position)
            break
    return paths, pattern


def _is_path(word: str) -> bool:
    """A word that names nothing but has a slash or a file's ending is a mistyped path."""
    paths = [os.path.expanduser(it) for it in (word, word.partition("=")[2]) if it]  # noqa: PTH111
    if is_url(word) or any(map(os.path.lexists, paths)):
        return True
    if not word.strip(".*+?!"):
        return False
    stem, _, ending = word.rpartition(".")
    is_like_one = (
        "/" in word or os.sep in word or (bool(stem) and ending.isalpha() and ending.islower())
    )
    is_matched = any(next(glob.iglob(path), None) for path in paths)  # noqa: PTH207
    return is_matched or (is_like_one and " " not in word)
