"""`markov-fast advise`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from markov_fast._sanitize import masked, printable
from markov_fast.cli.output import confirm, note, print_text, show, show_json
from markov_fast.cli.path_help import PATH_HELP
from markov_fast.cli.reading import Loader, json_option, reading_options
from markov_fast.errors import InputError

if TYPE_CHECKING:
    from markov_fast.report.instructions import Instructions


@click.command(epilog=PATH_HELP)
@click.argument("paths", metavar="[PATH | NAME=PATH]...", nargs=-1)
@click.option("--apply", metavar="FILE", help="Put the lines in one marked block of this file.")
@click.option("-y", "--yes", is_flag=True, help="Apply without asking.")
@click.option("--undo", metavar="FILE", help="Take the block out again. It needs no PATH.")
@click.option("--check", metavar="FILE", help="Say whether each line's error has become rarer.")
@reading_options
@json_option
def advise(
    paths: Sequence[str],
    apply: str | None,
    yes: bool,
    undo: str | None,
    check: str | None,
    loader: Loader,
    as_json: bool,
) -> None:
    """Turn recurring errors into lines for AGENTS.md or CLAUDE.md.

    Later, --check says whether they helped.

    Variants are pooled, unless --by is given.

    \b
      markov-fast advise ~/.claude/projects --project shop --apply CLAUDE.md
      markov-fast advise ~/.claude/projects --check CLAUDE.md
    """
    from markov_fast.analysis.plain_data import SCHEMA_VERSION, to_dict

    files = [file for file in (apply, undo, check) if file is not None]
    if len(files) > 1:
        raise click.UsageError("give only one of --apply, --undo and --check.")
    file = _read(files[0], is_written=check is None, may_lack=apply is not None) if files else None
    if file and undo is not None:
        _undo(file, as_json)
        if as_json:
            show_json({"schema_version": SCHEMA_VERSION, "lines": [], "changed": file.has_block})
        return
    if file and check is not None and not file.entries:
        raise InputError(f"{check}: has no lines of advice. --apply puts them there.")

    from markov_fast.api.advise import Adviser
    from markov_fast.report.terminal.advice_screen import advice_screen, check_screen

    is_grouped = click.get_current_context().get_parameter_source("by") != ParameterSource.DEFAULT
    adviser = Adviser(loader.load(paths, own_columns=True), is_grouped)
    if file and check is not None:
        checked = adviser.check(file.entries)
        show_json(to_dict(checked)) if as_json else show(check_screen(checked))
        return
    if file and len(adviser.views) > 1:
        raise click.UsageError("one file takes one group's advice. Pick it with --where, not --by.")
    advised, changed = adviser.advise(), False
    if not as_json:
        show(advice_screen(advised))
    if any(line.projects for line in advised.lines):
        note("These sessions are of several projects. --project NAME gives the lines for one.")
    if file and advised.lines:
        entries = adviser.entries(advised, file.entries, datetime.now(UTC).replace(microsecond=0))
        changed = _apply(file, file.with_block(entries), yes, as_json)
    elif file:
        note(f"{file.name} was left as it is.")
    elif advised.lines and not as_json:
        note("--apply FILE adds the lines to a file.")
    if as_json:
        show_json(to_dict(advised) | ({"changed": changed} if file else {}))


def _read(name: str, *, is_written: bool, may_lack: bool) -> Instructions:
    from markov_fast._urls import require_local
    from markov_fast.report.instructions import Instructions

    require_local(name, "the file of instructions")
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{name}: is not a regular file.")
        data = None if may_lack and not path.exists() else path.read_bytes()
        if data is None and not path.resolve().parent.is_dir():
            raise InputError(f"{name}: cannot be written: its folder does not exist.")
    except InputError:
        raise
    except (OSError, RuntimeError) as error:
        raise InputError(f"{name}: cannot be read: {getattr(error, 'strerror', error)}.") from None
    if is_written and data is not None and not os.access(path, os.W_OK):
        raise InputError(f"{name}: is read-only.")
    return Instructions(name, data)


def _apply(file: Instructions, data: bytes, yes: bool, as_json: bool) -> bool:
    if data == file.data:
        note(f"{file.name} already has these lines.")
        return False
    _show_change(file, data, as_json)
    try:
        is_agreed = yes or confirm(f"Change {printable(file.name)}?")
    except click.Abort as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise InputError(f"no answer came, so {file.name} was not changed. Use --yes.") from None
    if not is_agreed:
        note(f"{file.name} was left as it is.")
        return False
    _write(file, data)
    note(f"Wrote {file.name}. After more sessions, --check says whether the lines helped.")
    return True


def _undo(file: Instructions, as_json: bool) -> None:
    if not file.has_block:
        note(f"{file.name} has no block of advice, and was left as it is.")
        return
    data = file.without_block()
    _write(file, data)
    _show_change(file, data, as_json)
    note(
        f"Took the advice out of {file.name}."
        + " It held nothing else, and is gone." * (data is None)
    )


def _show_change(file: Instructions, data: bytes | None, as_json: bool) -> None:
    change = "\n".join(printable(masked(line)) for line in file.diff(data))
    note(change) if as_json else print_text(f"\n{change}")


def _write(file: Instructions, data: bytes | None) -> None:
    """Through a link, which stays one."""
    from markov_fast._files import replacing

    if _read(file.name, is_written=True, may_lack=True).data != file.data:
        raise InputError(f"{file.name}: changed in the meantime, so it was not written. Try again.")
    if data is not None:
        with replacing(file.name) as stream:
            stream.write(data)
        return
    try:
        Path(file.name).expanduser().resolve().unlink()
    except OSError as error:
        raise InputError(f"{file.name}: cannot be removed: {error.strerror}.") from None
