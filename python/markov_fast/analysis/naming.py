"""Runs by any part of their names, and the shortest part that names one."""

import re
from typing import NamedTuple

from markov_fast import _core
from markov_fast._sanitize import MASK, masked
from markov_fast.archive.view import View

# A shorter part would say little to a reader, and would soon fit a new run too.
_FEWEST_CHARACTERS, _FEWEST_OF_A_VARIANT = 8, 3
# Each part that is tried costs a pass over the names.
_MOST_RUNS_TO_SHORTEN, _MOST_TRIED = 5000, 6
# A name has as many parts as words, so only the start of a huge one is searched.
_SEARCHED_CHARACTERS = 500
_WORD = re.compile(r"[^\W_]+")
_RANDOM_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")


class RunName(NamedTuple):
    row: int
    id: str
    task: str | None
    variant: str


class Handle(NamedTuple):
    """Any part of a run's id or task, of its variant, and of its task."""

    run: str | None
    variant: str | None = None
    task: str | None = None


class Names:
    def __init__(self, view: View) -> None:
        """`view` is of the whole archive."""
        self._view = view

    def of(self, row: int) -> RunName:
        view = self._view
        return RunName(row, *view.core.names_of(row), view.archive.variants[view.runs.variant[row]])

    def find(self, handle: Handle, *, with_groups: bool = True) -> list[int]:
        """The rows that fit. A whole name wins over a part of a longer one."""
        typed = (it and it.encode(errors="replace").decode() for it in handle)
        rows: list[int] = _core.runs_named(self._view.core, Handle(*typed), with_groups).tolist()
        return rows

    def whole(self, row: int) -> Handle:
        """Names this run and no other, whichever others there are."""
        run_id, task = self._view.core.names_of(row)
        variant = _core.own_variant(self._view.core, row)
        return Handle(run_id, variant, None if task == run_id else task)

    def shortest(self, row: int) -> Handle:
        """A short way to name this run and no other, without a filter and under any grouping."""
        view, whole = self._view, self.whole(row)
        run_id = whole.run or ""
        if view.reading.origin.is_filtered:
            return self._among_unseen(row, whole)
        is_small = view.rows.size <= _MOST_RUNS_TO_SHORTEN
        parts = _parts(run_id, _FEWEST_CHARACTERS)
        parts = parts[:_MOST_TRIED] if is_small else [] if _is_plain(run_id) else parts[-1:]
        handles = []
        for part in (*parts, run_id):
            handles.append(self._least(row, whole._replace(run=part)))
            # The later parts are longer, so none can do better than one that needs no option.
            if handles[-1] == Handle(part):
                break
        return min(filter(None, handles), key=_cost, default=whole)

    def _among_unseen(self, row: int, whole: Handle) -> Handle:
        """The runs that a filter left out cannot be checked, so only what is sure is dropped."""
        run_id = whole.run or ""
        short = Handle(run_id[:_FEWEST_CHARACTERS])
        if _RANDOM_ID.fullmatch(run_id) and self._is_only(row, short):
            return short
        # The traces of one source have an id each.
        is_traced = bool(_core.turns_of(self._view.core, row))
        is_one_source = len(self._view.reading.origin.sources or ()) == 1
        return Handle(run_id) if is_traced and is_one_source else whole

    def _least(self, row: int, whole: Handle) -> Handle | None:
        """The first that names only this run: with neither, with its variant, or its task too."""
        run, variant, task = whole
        variants = (
            [*_parts(variant, _FEWEST_OF_A_VARIANT)[:_MOST_TRIED], variant] if variant else []
        )
        if not self._is_only(row, whole):
            return None
        tried = [Handle(run), *(Handle(run, it) for it in variants), Handle(run, None, task)]
        return next((handle for handle in tried if self._is_only(row, handle)), whole)

    def _is_only(self, row: int, handle: Handle) -> bool:
        return self.find(handle, with_groups=False) == [row]


def _parts(name: str, fewest: int) -> list[str]:
    """The beginnings and endings that are made of whole words, the shortest first."""
    # No piece of a key may show, though a piece alone would pass for harmless.
    words = list(_WORD.finditer(masked(name).partition(MASK)[0], 0, _SEARCHED_CHARACTERS))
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
