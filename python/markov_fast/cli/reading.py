"""The arguments and options of every command that reads runs."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import reduce, wraps
from typing import TYPE_CHECKING, Any

import click

from markov_fast import _progress
from markov_fast._urls import is_url
from markov_fast.cli.output import note, warn

if TYPE_CHECKING:
    from markov_fast.archive import Archive

Command = Callable[..., Any]

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**64 - 1),
    default=0,
    metavar="N",
    help="Seeds the resampling. Default: 0.",
)
knowledge_option = click.option(
    "--knowledge",
    metavar="GLOB",
    multiple=True,
    help="Files that the agent should read, to check that it does.",
)


def _last_by(_: click.Context, __: click.Parameter, given: Sequence[str]) -> str:
    if len(columns := list(dict.fromkeys(given))) > 1:
        warn(
            f"--by {given[-1]} replaces the --by before it. To group on "
            f"{'both' if len(columns) == 2 else 'all'}, write --by {','.join(columns)}"
        )
    return given[-1] if given else "variant"


_OPTIONS = (
    click.option("--runs", metavar="FILE", multiple=True, help="A table of runs, with verdicts."),
    click.option(
        "--taxonomy",
        metavar="NAME|FILE",
        help="What gives calls their states: coding, tools, flywheel or a TOML file. "
        "Default: a state column, or else coding.",
    ),
    click.option(
        "--by",
        metavar="COLUMN[,COLUMN]",
        multiple=True,
        callback=_last_by,
        help="Make the variants from a column, from `folder`, or from a combination of those.",
    ),
    click.option(
        "--where",
        metavar="CONDITION",
        multiple=True,
        help="Keep the runs that meet it, as in passed=false, 'steps>50' or model~opus.",
    ),
    click.option(
        "--since",
        metavar="WHEN",
        help="Keep the runs that started since a date, a time, or a span such as 7d.",
    ),
    click.option(
        "--until",
        metavar="WHEN",
        help="Keep the runs that started until then. A date includes its whole day, in UTC.",
    ),
    click.option(
        "--project",
        "projects",
        metavar="NAME",
        multiple=True,
        help="Keep the runs of this project: its path, or its folder's name.",
    ),
    click.option(
        "--column",
        "columns",
        metavar="OURS=YOURS",
        multiple=True,
        help="Your name for a column, as in run_id=trace. OURS= leaves it unread.",
    ),
    click.option(
        "--prices", metavar="FILE", help="Models' prices as TOML or JSON, for estimates of cost."
    ),
    click.option(
        "--threads",
        type=click.IntRange(1),
        metavar="N",
        help="How many threads to use. Default: every core.",
    ),
    click.option("--strict", is_flag=True, help="Stop if any file or row has to be skipped."),
    click.option(
        "--details/--no-details",
        default=True,
        help="Without the text of calls, far less memory is needed, but no error is named.",
    ),
    click.option("--engine", type=click.Choice(["ray"]), help="Read the files on a cluster."),
    click.option("--address", metavar="HOST:PORT", help="The Ray cluster. Implies --engine ray."),
)


@dataclass(frozen=True)
class Loader:
    """What the options say about reading."""

    runs: Sequence[str]
    taxonomy: str | None
    by: str
    where: Sequence[str]
    since: str | None
    until: str | None
    projects: Sequence[str]
    columns: Sequence[str]
    prices: str | None
    threads: int | None
    strict: bool
    details: bool
    engine: str | None
    address: str | None

    @property
    def conditions(self) -> list[str]:
        """A run has one project, so several mean any of them."""
        if len(self.projects) < 2:
            return [*self.where, *(f"project={name}" for name in self.projects)]
        names = "|".join(re.escape(name.rstrip("/\\")) for name in self.projects)
        return [*self.where, rf"project~(^|[/\\])({names})$"]

    @property
    def is_filtering(self) -> bool:
        return bool(self.conditions) or self.since is not None or self.until is not None

    def load(
        self,
        paths: Sequence[str],
        *,
        own_columns: bool = False,
        read: Callable[..., Archive] | None = None,
    ) -> Archive:
        from markov_fast.archive.engines import connect_ray
        from markov_fast.archive.loading import as_archive, kept_note, load

        chosen = sources(paths) or histories()
        if self.address:
            connect_ray(self.address)
        if malformed := [pair for pair in self.columns if "=" not in pair]:
            raise click.BadParameter(f"{malformed[0]!r} is not OURS=YOURS.", param_hint="--column")
        _progress.begin("Reading")
        archive = (read or (load if own_columns else as_archive))(
            chosen,
            runs=self.runs or None,
            taxonomy=self.taxonomy,
            columns=dict(pair.split("=", 1) for pair in self.columns),
            by=self.by,
            where=self.conditions,
            since=self.since,
            until=self.until,
            prices=self.prices,
            details=self.details,
            threads=self.threads,
            strict=self.strict,
            engine="ray" if self.engine or self.address else None,
        )
        _progress.begin("Analysing")
        if kept := kept_note(archive):
            note(kept)
        return archive


def gathered(kind: type, name: str, options: Sequence[Command]) -> Callable[[Command], Command]:
    """Adds options to a command, and hands it their values in one dataclass, as `name`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_values(**values: Any) -> Any:
            held = kind(**{field.name: values.pop(field.name) for field in fields(kind)})
            return command(**{name: held}, **values)

        return reduce(lambda inner, option: option(inner), reversed(options), with_values)

    return decorate


reading_options = gathered(Loader, "loader", _OPTIONS)


def sources(paths: Sequence[str]) -> list[object]:
    """`NAME=PATH` names a variant, unless there is a file of that whole name."""
    from markov_fast.archive.sources import Named

    def source(argument: str) -> object:
        if is_url(argument):
            return argument
        name, equals, path = argument.partition("=")
        is_path = os.path.lexists(argument) or next(glob.iglob(argument), None)  # noqa: PTH207
        is_named = equals and name and path and not is_path and not name.startswith(("/", "~", "."))
        return Named(name, path) if is_named else argument

    return [source(argument) for argument in paths]


def histories() -> list[object]:
    from markov_fast.archive.histories import local_histories

    found = local_histories()
    if not found:
        raise click.UsageError(
            "no history of Claude Code, Codex or another agent was found. Give a PATH to read."
        )
    for agent, folder in found.items():
        note(f"Reading the history of {agent} in {folder}")
    return list(found.values())
