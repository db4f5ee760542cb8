"""How an archive was asked for, in the words of a command line."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple
from urllib.parse import unquote

from markov_fast._urls import Url, is_url
from markov_fast.archive.sources import Named

_MOST_LISTED = 3


class _Word(NamedTuple):
    text: str
    lacks_credentials: bool = False


@dataclass(frozen=True)
class Origin:
    sources: tuple[str, ...] | None = None
    """None if any was in memory. URLs are without their credentials."""
    options: tuple[tuple[str, str], ...] = ()
    """Those that change what is known of the runs."""
    lacks_credentials: bool = False
    filters: tuple[tuple[str, str], ...] = ()
    """Those that an option can spell."""
    is_filtered: bool = False

    @classmethod
    def of(
        cls, source: object, runs: object, taxonomy: object, columns: object, **filters: object
    ) -> Origin:
        sources, tables = list(_words(source)), list(filter(None, _words(runs)))
        options = [("runs", table.text) for table in tables]
        if isinstance(taxonomy, str | os.PathLike):
            options += [("taxonomy", word.text) for word in _words(taxonomy) if word]
        if isinstance(columns, Mapping):
            options += [("column", f"{ours}={theirs or ''}") for ours, theirs in columns.items()]
        return cls(
            tuple(word.text for word in sources if word) if all(sources) else None,
            tuple(options),
            any(word and word.lacks_credentials for word in (*sources, *tables)),
        ).filtered(**filters)

    def filtered(self, **filters: object) -> Origin:
        given = [
            (name, value)
            for name, values in filters.items()
            for value in (values if isinstance(values, list | tuple) else [values])
            if value is not None
        ]
        spelled = [
            (name, str(it)) for name, it in given if isinstance(it, str) or hasattr(it, "isoformat")
        ]
        is_filtered = self.is_filtered or bool(given)
        return replace(self, filters=(*self.filters, *spelled), is_filtered=is_filtered)

    def shortest_sources(self) -> tuple[str, ...] | None:
        """Many paths as the pattern that a shell made them from, if one matches just those."""
        if self.sources is None or len(self.sources) <= _MOST_LISTED:
            return self.sources
        paths = [source.split("/") for source in self.sources]
        if len(set(map(len, paths))) > 1:
            return self.sources
        pattern = "/".join(_pattern(set(names)) for names in zip(*paths, strict=True))
        matches = glob.glob(pattern)  # noqa: PTH207 (patterns may be absolute)
        return (pattern,) if set(matches) == set(self.sources) else self.sources


def _pattern(names: set[str]) -> str:
    if len(names) == 1:
        return glob.escape(names.pop())
    start = _shared_start(names)
    end = _shared_start({name[len(start) :][::-1] for name in names})[::-1]
    return f"{glob.escape(start)}*{glob.escape(end)}"


def _shared_start(names: set[str]) -> str:
    return os.path.commonprefix(list(names))  # noqa: RUF071 (these are no paths)


def _words(source: object, variant: str | None = None) -> Iterator[_Word | None]:
    """None stands for what is in memory."""
    if isinstance(source, str | bytes | os.PathLike):
        path = os.fsdecode(source)
        word = _without_credentials(Url.of(path)) if is_url(path) else _Word(path)
        yield word if variant is None else word._replace(text=f"{variant}={word.text}")
    elif isinstance(source, Named):
        yield from _words(source.source, source.variant)
    elif isinstance(source, Mapping) and "run_id" not in source:
        for name, part in source.items():
            yield from _words(part, str(name))
    elif isinstance(source, list | tuple) and source and not isinstance(source[0], Mapping):
        for part in source:
            yield from _words(part, variant)
    else:
        yield None


def _without_credentials(url: Url) -> _Word:
    """The endpoint stays, since the same bucket's name elsewhere is another bucket."""
    options = url.public_options
    lacks_any = bool(url.login) or options != unquote(url.options)
    return _Word(url.shown + f"?{options}" * bool(options), lacks_any)
