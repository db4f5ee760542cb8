"""`markov-fast classify`."""

import glob
import os
from collections.abc import Sequence
from dataclasses import asdict, replace

import click

from markov_fast.cli.output import print_text, show, show_json, warn_of_input
from markov_fast.cli.reading import Loader, json_option, reading_options


@click.command()
@click.argument("words", metavar="[TOOL] INPUT | PATH...", nargs=-1)
@click.option("--tool", metavar="NAME", help="Explain a call of this tool, whatever INPUT names.")
@click.option(
    "--top",
    type=click.IntRange(1, 10_000),
    default=20,
    metavar="N",
    help="How many calls to list. Default: 20.",
)
@reading_options
@json_option
def classify(
    words: Sequence[str], tool: str | None, top: int, loader: Loader, as_json: bool
) -> None:
    """Explain a call's state, or list the calls with no rule.

    \b
      markov-fast classify Bash 'cd app && pytest -q'
      markov-fast classify 'pytest -q'
      markov-fast classify runs/
    """
    if not words and tool is None:
        raise click.UsageError("give a call to explain, or a PATH to read.")
    if tool is not None:
        _explain(tool, " ".join(words), loader, as_json)
    elif _is_path(words[0]) and (len(words) != 2 or _is_path(words[1]) or "/" in words[0]):
        _survey(words, top, loader, as_json)
    elif len(words) == 1:
        _explain("Bash", words[0], loader, as_json)
    else:
        _explain(words[0], " ".join(words[1:]), loader, as_json)


def _is_path(word: str) -> bool:
    """A single word with a slash that names nothing is a mistyped path, not a command."""
    path = word.partition("=")[2] if " " not in word and "=" in word else word
    if os.path.lexists(word) or os.path.lexists(path):
        return True
    return len(word.split()) == 1 and ("/" in word or glob.has_magic(word))


def _explain(tool: str, input: str, loader: Loader, as_json: bool) -> None:
    from markov_fast._sanitize import masked, printable
    from markov_fast.analysis.plain_data import SCHEMA_VERSION
    from markov_fast.taxonomy import resolve

    if loader.is_filtering:
        raise click.UsageError(f"a filter needs a PATH to read, and {input!r} names no file.")
    tool, input = (word.encode(errors="replace").decode() for word in (tool, input))
    found = resolve(loader.taxonomy or "coding").explain(tool, input)
    found = replace(found, reason=masked(found.reason), part=found.part and masked(found.part))
    if as_json:
        show_json({"schema_version": SCHEMA_VERSION, "tool": tool, **asdict(found)})
    else:
        print_text(printable(str(found)))


def _survey(paths: Sequence[str], top: int, loader: Loader, as_json: bool) -> None:
    from markov_fast.analysis.loaded import census, describe
    from markov_fast.analysis.plain_data import to_dict
    from markov_fast.archive.view import View
    from markov_fast.report.sentences.analysed import word_input

    view = View(loader.load(paths))
    loaded, steps = word_input(describe(view, top)), census(view)
    if as_json:
        show_json(to_dict({"input": loaded, "steps": steps}))
    else:
        from markov_fast.report.terminal.input_screen import states_screen

        show(states_screen(loaded, steps))
    warn_of_input(loaded)
