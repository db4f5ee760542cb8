"""`markov-fast show`.

Two runs are aligned on the longest series of states that they share, preferring identical calls.
They diverge at the first step at which the states differ or only one call fails, or else at the
first at which the calls differ. Two runs of one variant are headed by their ids. After `compare
--split`, the printed command names a run from each side of the date.
"""

from __future__ import annotations

import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import click

from markov_fast.cli.output import page
from markov_fast.cli.path_help import PATH_HELP
from markov_fast.cli.reading import Loader, reading_options, sources
from markov_fast.errors import InputError

if TYPE_CHECKING:
    from markov_fast.archive.view import View

_MOST_CANDIDATES, _WIDTH_IN_A_FILE = 10, 160
_STEPS = re.compile(r"(\d{1,12})?(?:([-–:]|\.\.)(\d{1,12})?)?")


def _span(_: click.Context, __: click.Parameter, typed: str | None) -> tuple[int, int] | None:
    if typed is None:
        return None
    found = _STEPS.fullmatch(typed.strip())
    if not found or not (found[1] or found[3]):
        raise click.BadParameter(f"{typed!r} is not a step or a range, as in 40, 40-55 or 40-.")
    first = int(found[1] or 1)
    last = int(found[3] or sys.maxsize) if found[2] else first
    if not 1 <= first <= last:
        raise click.BadParameter(f"{typed!r}: steps count from 1, and a range goes upwards.")
    return first, last


@click.command(epilog=PATH_HELP)
@click.argument("words", metavar="[PATH | NAME=PATH]... [RUN]", nargs=-1)
@click.option(
    "--steps", metavar="N[-M]", callback=_span, help="Show only these steps, with their outputs."
)
@click.option("--task", metavar="ID", help="Show two runs of this task side by side.")
@click.option(
    "--variant",
    "variants",
    metavar="NAME",
    multiple=True,
    help="Take the run from this variant. With --task, give it twice.",
)
@reading_options
def show(
    words: Sequence[str],
    steps: tuple[int, int] | None,
    task: str | None,
    variants: Sequence[str],
    loader: Loader,
) -> None:
    """Print one run call by call, or two of one task side by side.

    RUN is any part of a run's id or task that fits no other.

    \b
      markov-fast show runs/ 3f9c2a71 --steps 40-55
      markov-fast show runs/ --task django-10999
    """
    from markov_fast.analysis.transcript.choice import share_a_task, telling_pair
    from markov_fast.analysis.transcript.pairing import pair
    from markov_fast.analysis.transcript.reading import Transcriber
    from markov_fast.archive.histories import local_histories
    from markov_fast.archive.trace_files import TraceFiles
    from markov_fast.archive.view import View
    from markov_fast.report.opening import Opener
    from markov_fast.report.terminal.pair_screen import pair_screen
    from markov_fast.report.terminal.run_screen import run_screen

    paths, run = _split(words, task is not None)
    view = View(replace(loader, details=True).load(paths, own_columns=steps is not None))
    rows = _rows(view, run, task, variants)
    is_pair = task is not None and steps is None and len(rows) > 1 and share_a_task(view, rows)
    if len(rows) > 1 and not is_pair:
        raise InputError(_ambiguity(view, rows, run or task))
    files = TraceFiles(sources(paths) or list(local_histories().values()))
    reader, opener = Transcriber(view, files), Opener(view.archive)
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else _WIDTH_IN_A_FILE
    if is_pair:
        left, right = map(reader.transcript, telling_pair(view, rows))
        page(pair_screen(pair(view, left, right), len(rows) - 2, width, opener))
        return
    transcript = reader.transcript(rows[0])
    count = transcript.summary.steps
    if steps and steps[0] > max(count, 1):
        raise InputError(f"--steps starts at {steps[0]}, but this run ends at step {count}.")
    page(run_screen(transcript, steps, width, partial(opener.command, rows[0])))


def _split(words: Sequence[str], has_task: bool) -> tuple[Sequence[str], str | None]:
    """The last word names the run, unless it can only be, or is likely to be, a source."""
    import glob
    import os

    if not words:
        return words, None
    last = words[-1]
    paths = [os.path.expanduser(path) for path in (last, last.partition("=")[2])]  # noqa: PTH111
    is_source = "://" in last or glob.has_magic(last) or any(map(os.path.lexists, paths))
    is_alone = len(words) == 1
    if (is_source and (is_alone or has_task)) or (is_alone and (has_task or os.sep in last)):
        return words, None
    return words[:-1], last


def _rows(view: View, run: str | None, task: str | None, variants: Sequence[str]) -> list[int]:
    from markov_fast.analysis.naming import Handle, Names

    names = Names(view)
    fitting = names.find(Handle(run, None, task))
    if not fitting:
        wanted = [f"{run!r} in its id or task"] * (run is not None)
        wanted += [f"{task!r} in its task"] * (task is not None)
        raise InputError(_ambiguity(view, view.rows.tolist(), None, " and ".join(wanted)))
    rows = []
    for variant in variants:
        if not (found := names.find(Handle(run, variant, task))):
            raise InputError(
                _ambiguity(view, fitting, None, f"that name and the variant {variant!r}")
            )
        rows += found
    by_variant = sorted(fitting, key=lambda row: view.runs.variant[row]) if task else fitting
    return list(dict.fromkeys(rows)) or by_variant


def _ambiguity(view: View, rows: list[int], name: str | None, unmet: str = "") -> str:
    from markov_fast.analysis.transcript.choice import costliest_first, share_a_task
    from markov_fast.analysis.transcript.reading import summaries
    from markov_fast.report.opening import Opener
    from markov_fast.report.terminal.pair_screen import candidate_lines
    from markov_fast.report.wording import counted

    runs, opener = counted(len(rows), "run"), Opener(view.archive)
    problem = f"{name!r} fits {runs}" if name else f"there are {runs}"
    problem = f"no run has {unmet}" if unmet else problem
    listed = summaries(view, costliest_first(view, rows, 3 if unmet else _MOST_CANDIDATES))
    order = " (the costliest are listed)" * (len(listed) < len(rows))
    lines = [f"{problem}. Name one{order}:", *candidate_lines(listed, len(rows), opener)]
    task = listed[0].name.task if listed else None
    if task and len(rows) > 1 and share_a_task(view, rows):
        lines += ["Or set two side by side:", f"    {opener.side_by_side(task)}"]
    return "\n".join(lines)
