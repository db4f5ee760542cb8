"""`markov-fast compare`."""

from __future__ import annotations

import glob
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from markov_fast._urls import is_url
from markov_fast.cli.output import note, warn, warn_of_input
from markov_fast.cli.path_help import PATH_HELP
from markov_fast.cli.reading import Loader, knowledge_option, reading_options, seed_option, sources
from markov_fast.cli.reports import Reporter, report_options

if TYPE_CHECKING:
    from markov_fast.api.compare import Comparison, Comparisons


@click.command(epilog=PATH_HELP)
@click.argument("words", metavar="[PATH | NAME=PATH]... [BASELINE [CANDIDATE]...]", nargs=-1)
@click.option(
    "--baseline", "-b", metavar="NAME", help="The variant to compare against. Default: the first."
)
@click.option(
    "--candidate",
    "-c",
    "candidates",
    metavar="NAME",
    multiple=True,
    help="A variant to test. Default: all the others.",
)
@click.option(
    "--split",
    metavar="DATE",
    help="Compare the runs from this date or time on with those before. 7d is a week ago.",
)
@click.option(
    "--fail-if",
    metavar="RULE",
    multiple=True,
    help="Exit with 1 if the candidate is clearly past a bound: 'steps>+10%', 'success<-5pp', "
    "'cost>+0.25'.",
)
@reading_options
@knowledge_option
@seed_option
@report_options
def compare(
    words: Sequence[str],
    baseline: str | None,
    candidates: Sequence[str],
    split: str | None,
    fail_if: Sequence[str],
    loader: Loader,
    knowledge: Sequence[str],
    seed: int,
    reporter: Reporter,
) -> None:
    """Say how variants differ from a baseline, and how sure that is.

    \b
      markov-fast compare runs/ --baseline v1 --candidate v2
      markov-fast compare old=runs/monday new=runs/tuesday --fail-if 'steps>+10%'
      markov-fast compare ~/.claude/projects --split 2026-01-15
    """
    from markov_fast.api.compare import each_of

    if split is None:
        result = _of_variants(words, baseline, candidates, fail_if, loader, knowledge, seed)
    elif baseline is not None or candidates:
        raise click.UsageError(
            "--split makes its own baseline and candidate. To look at one variant, add "
            "--where variant=NAME."
        )
    else:
        from markov_fast.api.split import compare_at
        from markov_fast.archive.moments import moment

        time = moment(split, "--split").first
        result = compare_at(loader.load(words, own_columns=True), time, seed, fail_if, knowledge)
    reporter.report(result)
    warn_of_input(each_of(result)[0].input)
    for comparison in each_of(result):
        for gate in comparison.gates:
            if gate.status == "too few runs":
                warn(f"{gate.rule} was not applied to {comparison.candidate}: too few runs.")
    if result.failed:
        sys.exit(1)


def _of_variants(
    words: Sequence[str],
    baseline: str | None,
    candidates: Sequence[str],
    fail_if: Sequence[str],
    loader: Loader,
    knowledge: Sequence[str],
    seed: int,
) -> Comparison | Comparisons:
    from markov_fast.api.compare import compare

    paths, names = (words, []) if baseline is not None else _split(words)
    archive = loader.load(paths)
    if baseline is None and not names:
        given = [getattr(source, "variant", None) for source in sources(paths)]
        others = [name for name in (*given, *archive.variants) if name not in candidates]
        names = [name for name in others if name in archive.variants][:1] or [*archive.variants][:1]
        if len(archive.variants) > 1 and not any(given):
            note(f"The baseline is {names[0]}. Choose another with --baseline.")
    chosen = [*names[1:], *candidates] or None
    return compare(
        archive,
        "".join(names[:1]) if baseline is None else baseline,
        chosen,
        seed=seed,
        fail_if=fail_if,
        knowledge=knowledge,
    )


def _split(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Variants' names are the words from the first, after a path, that names no file."""

    def is_path(word: str) -> bool:
        paths = word, word.partition("=")[2]
        is_there = any(os.path.lexists(path) or glob.has_magic(path) for path in paths)
        return is_there or is_url(word) or ("=" in word and "/" in word)

    count = next((at for at, word in enumerate(words) if at and not is_path(word)), len(words))
    return list(words[:count]), list(words[count:])
