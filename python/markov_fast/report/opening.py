"""The command that opens a run, or a stretch of it."""

import os
import re
import shlex
from collections.abc import Iterable
from functools import cached_property

from markov_fast._sanitize import masked, printable
from markov_fast.analysis.naming import Handle, Names
from markov_fast.analysis.transcript.choice import telling_pair
from markov_fast.archive import Archive
from markov_fast.archive.view import View

_PLACEHOLDER = "SOURCE"


class Opener:
    """Writes `markov-fast show` commands for one archive. Making one costs nothing."""

    def __init__(self, archive: Archive) -> None:
        self._view = View(archive)
        self._names, self._origin = Names(self._view), self._view.reading.origin
        prices = self._view.prices.file
        self._options = (*self._origin.options, *([("prices", prices)] if prices else []))

    @property
    def caveat(self) -> str | None:
        """To say once beside the commands, if they cannot be run as they stand."""
        if self._origin.sources is None:
            return f"{_PLACEHOLDER} is your table saved as a file, or a folder from mf.convert()."
        if self._origin.lacks_credentials:
            return "The URL is shown without its credentials."
        return None

    def command(self, row: int, first: int | None = None, last: int | None = None) -> str:
        """For a row of the archive's runs. Steps count from 1, and both ends are included."""
        return f"{self.start} {self.rest(row, first, last)}"

    @cached_property
    def start(self) -> str:
        """What all the commands begin with. A filter such as `--since 7d` would lose the run."""
        return " ".join(["markov-fast show", *self._sources, *_options(self._options)])

    def start_of(self, command: str) -> str:
        """Another command that reads the same runs."""
        options = _options((*self._options, *self._origin.filters))
        return " ".join(["markov-fast", command, *self._sources, *options])

    @cached_property
    def _sources(self) -> list[str]:
        sources = self._origin.shortest_sources() or (_PLACEHOLDER,)
        return [quoted(f"./{path}" if path.startswith("-") else path) for path in sources]

    def side_by_side(self, task: str, *variants: str) -> str:
        """Aligns a task's runs. The variants are named only where there are others."""
        if self._view.reading.is_grouped_by_caller and variants:
            return self._two_by_id(task, variants)
        by = self._view.reading.by or "variant"
        options = [("by", by)] * (by != "variant") + [("task", task)]
        if len(self._view.archive.variants) > 2:
            options += [("variant", name) for name in variants]
        return " ".join([self.start_of("show"), *_options(options)])

    def _two_by_id(self, task: str, variants: Iterable[str]) -> str:
        """`show` cannot make these variants, so it is left no runs but one of each."""
        rows = [row for name in variants for row in self._names.find(Handle(None, name, task))]
        ids = "|".join(re.escape(self._names.of(it).id) for it in telling_pair(self._view, rows))
        return " ".join([self.start, *_options([("task", task), ("where", f"run_id~^({ids})$")])])

    def long_command(self, row: int, first: int | None, last: int | None) -> str:
        """As `command`, without the pass over all names that it takes to shorten one."""
        return f"{self.start} {_words_of(self._names.whole(row), first, last)}"

    def rest(self, row: int, first: int | None = None, last: int | None = None) -> str:
        """What follows `start`."""
        return _words_of(self._names.shortest(row), first, last)


def _words_of(handle: Handle, first: int | None, last: int | None) -> str:
    if first is not None and last is not None and last < first:
        first = None  # A run without a call has no steps to name.
    steps = None if first is None else f"{first}" if last in (None, first) else f"{first}-{last}"
    given = {"variant": handle.variant, "task": handle.task, "steps": steps}
    options = _options((name, it) for name, it in given.items() if it is not None)
    if handle.run is None:
        return " ".join(options)
    is_like_an_option = handle.run.startswith("-")
    run = quoted(masked(handle.run))
    return " ".join([*options, "--", run] if is_like_an_option else [run, *options])


def _options(options: Iterable[tuple[str, str]]) -> list[str]:
    """A name that holds a key is masked, though the command then needs it filled in."""
    return [f"--{name} {quoted(masked(value))}" for name, value in options]


def quoted(word: str) -> str:
    """As one word of a shell's command, with nothing in it that a terminal would act on."""
    if os.name == "nt":
        from subprocess import list2cmdline

        return printable(list2cmdline([word]))
    if printable(word) == word:
        return shlex.quote(word)
    data = word.encode(errors="surrogateescape")
    escaped = (chr(it) if 32 <= it < 127 and it not in b"'\\!" else f"\\x{it:02x}" for it in data)
    return f"$'{''.join(escaped)}'"
