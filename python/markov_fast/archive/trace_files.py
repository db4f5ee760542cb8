"""Where the files that an archive's calls came from are now."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path, PurePath

from markov_fast import _core
from markov_fast._urls import is_url
from markov_fast.archive.conversion import EVENTS
from markov_fast.archive.sources import Place, Source, places
from markov_fast.archive.stores import Store


class TraceFiles:
    def __init__(self, source: Source) -> None:
        given = places(source)
        # A table can name any URL, so only the stores that the user gave are asked.
        self._stores = {place.store.url.base: place.store for place in given if place.store}
        self._roots = [root for place in given if place.is_on_disk for root in _converted(place)]

    def is_out_of_reach(self, name: str) -> bool:
        return is_url(name) and self._store(name) is None

    def find(self, name: str) -> tuple[str, Store | None] | None:
        """The path or URL to read, and its store. None if there is no such file."""
        if is_url(name):
            store = self._store(name)
            return (name, store) if store and store.size(name) is not None else None
        paths = [name, *self._below_roots(name)]
        # A relative name held in the folder that `convert` ran in.
        paths = paths if PurePath(name).is_absolute() else [*paths[1:], name]
        return next(((path, None) for path in paths if os.path.isfile(path)), None)  # noqa: PTH113

    def _store(self, name: str) -> Store | None:
        return next((it for base, it in self._stores.items() if name.startswith(f"{base}/")), None)

    def _below_roots(self, name: str) -> Iterator[str]:
        parts = PurePath(name).parts
        for root in self._roots:
            cuts = [at + 1 for at, part in enumerate(parts) if part == root.name]
            yield from (str(root.joinpath(*parts[cut:])) for cut in (*cuts, 0))


def _converted(place: Place) -> list[Path]:
    """The sources that a converted folder was made from."""
    path = Path(place.name).resolve()
    folder = path.parent if path.name == EVENTS else path
    is_converted = os.path.isfile(folder / EVENTS)  # noqa: PTH113 (Path raises where it may not look)
    note = _core.conversion_note(folder / EVENTS) if is_converted else None
    return (
        [Path(os.path.normpath(folder / it)) for it in json.loads(note)["sources"]] if note else []
    )
