"""Runs by any part of their names, and the shortest part that names one."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from markov_fast._sanitize import masked
from markov_fast.archive import Archive
from markov_fast.archive.view import View

# A shorter part would say little to a reader, and would soon fit a new run too.
_FEWEST_CHARACTERS, _FEWEST_OF_A_VARIANT = 8, 3
# Each part that is tried costs a pass over the names.
_MOST_RUNS_TO_SHORTEN, _MOST_TRIED = 20_000, 6
_WORD = re.compile(r"[^\W_]+")
_T = TypeVar("_T")


class RunName(NamedTuple):
    row: int
    id: str
    task: str | None
    variant: str


class Handle(NamedTuple):
    """What `Names.find` takes."""

    run: str | None
    variant: str | None = None
    task: str | None = None


class Names:
    def __init__(self, archive: Archive) -> None:
        self._view = View(archive)

    @cached_property
    def _all(self) -> list[RunName]:
        view, variants = self._view, self._view.archive.variants
        codes = enumerate(view.runs.variant.tolist())
        return [RunName(row, *view.core.names_of(row), variants[code]) for row, code in codes]

    def of(self, row: int) -> RunName:
        return self._all[row]

    def find(self, handle: Handle) -> list[RunName]:
        """The runs that fit. A whole name wins over a part of a longer one."""
        runs = self._all
        if handle.run is not None:
            runs = _fitting(handle.run, runs, lambda run: run.id, lambda run: run.task)
        if handle.task is not None:
            runs = _fitting(handle.task, runs, lambda run: run.task)
        if handle.variant is not None:
            runs = _of_variant(handle.variant, runs)
        return runs

    def shortest(self, row: int) -> Handle:
        """A short way to name this run and no other."""
        run = self.of(row)
        if self._view.reading.origin.is_filtered:
            return Handle(run.id, run.variant)
        is_small = self._view.rows.size <= _MOST_RUNS_TO_SHORTEN
        parts = _parts(run.id, _FEWEST_CHARACTERS)[:_MOST_TRIED] if is_small else []
        if not _is_plain(run.id) and not is_small:
            parts = _parts(run.id, _FEWEST_CHARACTERS)[-1:]
        handles = (it for part in (*parts, run.id) for it in self._handles(run, part))
        return min(handles, key=_cost, default=Handle(run.id, run.variant, run.task))

    def _handles(self, run: RunName, part: str) -> Iterator[Handle]:
        rivals = self.find(Handle(part))
        if rivals == [run]:
            yield Handle(part)
            return
        if run.task is not None and _fitting(run.task, rivals, lambda it: it.task) == [run]:
            yield Handle(part, None, run.task)
        for variant in (*_parts(run.variant, _FEWEST_OF_A_VARIANT), run.variant):
            if _of_variant(variant, rivals) == [run]:
                yield Handle(part, variant)
                return


def _fitting(part: str, among: Sequence[_T], *names: Callable[[_T], str | None]) -> list[_T]:
    for name in names:
        if whole := [it for it in among if name(it) == part]:
            return whole
    folded = part.lower()
    return [it for it in among if any(folded in (name(it) or "").lower() for name in names)]


def _of_variant(part: str, runs: Sequence[RunName]) -> list[RunName]:
    """`swe` means `swe-agent`, though `mini-swe-agent` holds it too."""
    fitting = _fitting(part, runs, lambda run: run.variant)
    return [run for run in fitting if run.variant.startswith(part)] or fitting


def _parts(name: str, fewest: int) -> list[str]:
    """The beginnings and endings that are made of whole words, the shortest first."""
    words = list(_WORD.finditer(name))
    beginnings = [name[words[0].start() : word.end()] for word in words]
    endings = [name[word.start() : words[-1].end()] for word in reversed(words)]
    if words and len(words[0][0]) > 2 * fewest:
        beginnings.insert(0, words[0][0][:fewest])
    parts = (part for part in (*beginnings, *endings) if len(part) >= fewest and part != name)
    return sorted(dict.fromkeys(filter(_is_plain, parts)), key=len)


def _is_plain(part: str) -> bool:
    """Whether it comes through being shown: nothing in it is escaped or masked."""
    return part.isprintable() and masked(part) == part


def _cost(handle: Handle) -> tuple[bool, int]:
    words = [word for word in handle if word is not None]
    return not all(map(_is_plain, words)), sum(len(word) + len(" --task ") for word in words)
