"""The command that opens a run, or a stretch of it."""

import os
import shlex
from collections.abc import Iterable
from functools import cached_property

from markov_fast._sanitize import printable
from markov_fast.analysis.naming import Handle, Names
from markov_fast.archive import Archive
from markov_fast.archive.view import View

_PLACEHOLDER = "SOURCE"


class Opener:
    """Writes `markov-fast show` commands for one archive. Making one costs nothing."""

    def __init__(self, archive: Archive) -> None:
        self._names, self._origin = Names(archive), View(archive).reading.origin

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
        return " ".join(["markov-fast show", *self._sources, *_options(self._origin.options)])

    def start_of(self, command: str) -> str:
        """Another command that reads the same runs."""
        options = _options((*self._origin.options, *self._origin.filters))
        return " ".join(["markov-fast", command, *self._sources, *options])

    @cached_property
    def _sources(self) -> list[str]:
        sources = self._origin.shortest_sources() or (_PLACEHOLDER,)
        return [quoted(f"./{path}" if path.startswith("-") else path) for path in sources]

    def rest(self, row: int, first: int | None = None, last: int | None = None) -> str:
        """What follows `start`."""
        steps = (
            None if first is None else f"{first}" if last in (None, first) else f"{first}-{last}"
        )
        return words_of(self._names.shortest(row), steps)


def words_of(handle: Handle, steps: str | None = None) -> str:
    run = handle.run
    # As a bare word, such a name would be taken for an option or for one more source.
    is_bare = bool(run) and not (run or "").startswith("-") and not is_source(run or "")
    options = {"run": None if is_bare else run, "variant": handle.variant, "task": handle.task}
    given = [(name, it) for name, it in (options | {"steps": steps}).items() if it is not None]
    return " ".join([quoted(run or "")] * is_bare + _options(given))


def is_source(word: str) -> bool:
    paths = word, word.partition("=")[2]
    is_there = any(os.path.lexists(os.path.expanduser(path)) for path in paths)  # noqa: PTH111
    return is_there or "://" in word or any(mark in word for mark in "*?")


def _options(options: Iterable[tuple[str, str]]) -> list[str]:
    return [f"--{name} {quoted(value)}" for name, value in options]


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
