"""What a `source` argument stands for: files, folders, URLs and tables in memory."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from markov_fast._urls import Url, is_url
from markov_fast.archive.python_values import from_columns, from_pandas, from_records
from markov_fast.archive.stores import Store
from markov_fast.errors import InputError, SourceNotFoundError


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Source: TypeAlias = "str | os.PathLike[str] | ArrowStream | Mapping[str, Any] | Iterable[Any]"


@dataclass(frozen=True)
class Place:
    """A path, or the capsule of an Arrow stream with a name for messages."""

    name: str
    stream: object = None
    is_named: bool = True
    """False for a match of a pattern, which need not be something that we read."""
    variant: str | None = None
    store: Store | None = None
    """With one, `name` is a URL that only this store can read."""

    @property
    def is_on_disk(self) -> bool:
        return self.stream is None and self.store is None

    def is_file(self) -> bool:
        if self.store:
            return self.store.size(self.name) is not None
        return self.stream is None and Path(self.name).is_file()

    def is_folder(self) -> bool:
        if self.store:
            return not self.is_file()
        return self.stream is None and Path(self.name).is_dir()


@dataclass(frozen=True)
class Named:
    """A source whose runs all belong to one variant."""

    variant: str
    source: Source


def places(source: Source | Named, option: str = "source") -> list[Place]:
    found = list(_places(source, option, None))
    if not found:
        raise InputError(f"{option} is empty. Give at least one file, folder or table.")
    endpoints: dict[str, str | None] = {}
    for url in (place.store.url for place in found if place.store):
        if endpoints.setdefault(url.base, url.endpoint) != url.endpoint:
            raise InputError(
                f"{url.base} is given with two endpoints, so its objects cannot be told apart. "
                "Convert what is at one of them first."
            )
    return found


def _places(source: object, option: str, variant: str | None) -> Iterator[Place]:
    if isinstance(source, Place):
        yield source
    elif isinstance(source, Named):
        yield from _places(source.source, option, source.variant)
    elif isinstance(source, str | bytes | os.PathLike):
        text = os.fsdecode(source)
        yield from _urls(Url.of(text), variant) if is_url(text) else _paths(text, variant)
    elif (stream := _stream(source)) is not None:
        yield Place(f"the {type(source).__name__} given as {option}", stream, variant=variant)
    elif isinstance(source, Mapping) and _holds_columns(source):
        yield Place(
            f"the dict given as {option}", _stream(from_columns(source, option)), variant=variant
        )
    elif isinstance(source, Mapping):
        for name, part in source.items():
            yield from _places(part, f"{option}[{name!r}]", str(name))
    elif isinstance(source, Iterable):
        yield from _items(iter(source), option, variant)
    else:
        raise InputError(
            f"{option} must be a path, a glob, a folder, a table with the Arrow stream interface "
            f"or a list of those, or an iterable of dicts, not {type(source).__name__}."
        )


def _holds_columns(source: Mapping[Any, Any]) -> bool:
    """Tells `{"run_id": [...]}` from `{variant: [path]}`."""
    return "run_id" in source and all(
        hasattr(values, "__len__") and not isinstance(values, str) for values in source.values()
    )


def _items(items: Iterator[object], option: str, variant: str | None) -> Iterator[Place]:
    for position, item in enumerate(items):
        if position == 0 and isinstance(item, Mapping):
            table = from_records(chain([item], items), option)
            yield Place(f"the dicts given as {option}", _stream(table), variant=variant)
            return
        yield from _places(item, f"{option}[{position}]", variant)


def _urls(url: Url, variant: str | None) -> Iterator[Place]:
    if url.scheme == "file":
        from urllib.request import url2pathname

        host = "" if url.host in ("", "localhost") else f"//{url.host}"
        if host and os.name != "nt":
            raise SourceNotFoundError(f"{url.shown}: write the whole path, as file:///PATH.")
        # A question mark that is left is part of a pattern.
        yield from _paths(url2pathname(f"{host}/{url.path.replace('?', '%3F')}"), variant)
        return
    store = Store(url)
    names, is_named = store.find(url.shown)
    yield from (Place(name, is_named=is_named, variant=variant, store=store) for name in names)


def _paths(text: str, variant: str | None) -> Iterator[Place]:
    if not text or "\0" in text:
        raise SourceNotFoundError(f"{text!r} is not a path.")
    path = os.path.expanduser(text)  # noqa: PTH111 (Path would drop a pattern's last slash)
    if os.path.lexists(path) or not glob.has_magic(path):
        yield Place(str(Path(path)), variant=variant)
        return
    matches = sorted(glob.glob(path, recursive=True))  # noqa: PTH207 (patterns may be absolute)
    if not matches:
        raise SourceNotFoundError(f"{text}: no file matches this pattern.")
    yield from (Place(match, is_named=False, variant=variant) for match in matches)


def _stream(table: Any) -> object:
    library = type(table).__module__.partition(".")[0]
    if library == "pandas" and hasattr(table, "columns"):
        table = from_pandas(table)
    elif library == "polars" and hasattr(table, "collect"):
        table = table.collect()
    elif library == "pyarrow" and hasattr(table, "scanner"):
        table = table.scanner().to_reader()
    export = getattr(table, "__arrow_c_stream__", None)
    try:
        return export and export()
    except Exception as error:
        raise InputError(f"the {type(table).__name__} cannot be read as Arrow: {error}") from error
