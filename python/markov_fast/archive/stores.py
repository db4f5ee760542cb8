"""Object stores, through `pyarrow.fs`. The core asks for listings and ranges, and decodes them."""

from __future__ import annotations

import glob
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import takewhile
from typing import Any, TypeVar

from markov_fast._urls import Url
from markov_fast.errors import InputError, SourceNotFoundError

_T = TypeVar("_T")

# Past this many folders, one listing of their parent is quicker than one of each.
_MOST_LISTINGS = 32
_MOST_OPEN = 256
_PROBE = "markov-fast"
_DENIED = re.compile(
    r"access.?denied|forbidden|permission.?denied|unauthori[sz]ed|unauthenticated|credential"
    r"|signature|invalid.?access.?key|invalid.?token|expired.?token|status 40[13]",
    re.IGNORECASE,
)
_NO_BUCKET = re.compile(r"no.?such.?bucket|(bucket|container) does not exist", re.IGNORECASE)
_UNREACHABLE = re.compile(r"network.?connection|curl|timed? ?out", re.IGNORECASE)


class _DeniedError(InputError):
    pass


class Store:
    """One bucket or host. Its objects are named by their URLs, without credentials or options."""

    def __init__(self, url: Url) -> None:
        self.url = url
        # Where the host goes, in the paths of a file system, differs between them.
        self._files, probe = self._asked(url.shown, lambda: _connected(url.in_full(_PROBE)))
        self._root: str = probe.removesuffix(_PROBE)
        self._start_caches()

    def _start_caches(self) -> None:
        self._sizes: dict[str, int] = {}
        self._listings: dict[str, list[str]] = {}
        # Opening costs a request.
        self._opened = lru_cache(_MOST_OPEN)(self._files.open_input_file)

    def __getstate__(self) -> tuple[Url, Any, str]:
        return self.url, self._files, self._root

    def __setstate__(self, state: tuple[Url, Any, str]) -> None:
        self.url, self._files, self._root = state
        self._start_caches()

    def __repr__(self) -> str:
        return f"Store({self.url.base!r})"

    def size(self, name: str) -> int | None:
        """None where there is no object that may be seen, as for a file that is only looked for."""
        try:
            return self._size(name)
        except _DeniedError:
            return None

    def objects(self, name: str) -> list[tuple[str, int]]:
        """The object of this name, or else all that are below it, with their sizes."""
        size = self._size(name)
        if size is not None:
            return [(name, size)]
        return [(below, self._sizes[below]) for below in self._below(name)]

    def read(self, name: str, start: int, end: int) -> bytes:
        def read() -> bytes:
            file = self._opened(self._path(name))
            return bytes(file.read_at(end - start, start)) if start < file.size() else b""

        return self._asked(name, read)

    def find(self, name: str) -> tuple[list[str], bool]:
        """What a name or a pattern stands for, and whether it was a name."""
        pattern, name = name, name.rstrip("/")
        if not glob.has_magic(name):
            if not self.objects(name):
                raise SourceNotFoundError(f"{name}: no such object or prefix. Check the URL.")
            return [name], True
        # A name may hold brackets. Asking about a star would only cost requests.
        if "*" not in name and self.objects(name):
            return [name], True
        if matches := sorted(set(self._matches(pattern))):
            return matches, False
        raise SourceNotFoundError(f"{pattern}: no object matches this pattern.")

    def _matches(self, pattern: str) -> Iterator[str]:
        parts = pattern.removeprefix(f"{self.url.base}/").split("/")
        fixed = list(takewhile(lambda part: not glob.has_magic(part), parts))
        folder, parts = "/".join([self.url.base, *fixed]), parts[len(fixed) :]
        names: list[str] = []
        folders = [folder]
        if parts[0] != "**":
            level = self._list(folder, recursive=False)
            fitting = [name for name in level if _fits(name.rpartition("/")[2], parts[0])]
            names = [name for name in fitting if name in self._sizes]
            folders = [name for name in fitting if name not in self._sizes]
            if len(folders) > _MOST_LISTINGS:
                self._below(folder)
        for name in (*names, *(name for each in folders for name in self._below(each))):
            path = name[len(folder) + 1 :].split("/")
            yield from ("/".join([folder, *path[:depth]]) for depth in _depths(path, parts))

    def _size(self, name: str) -> int | None:
        is_object = name.startswith(f"{self.url.base}/")
        if name in self._sizes or not is_object or self._listing_with(name) is not None:
            return self._sizes.get(name)
        about = self._asked(name, lambda: self._files.get_file_info(self._path(name)))
        return self._sizes.setdefault(name, about.size) if about.is_file else None

    def _listing_with(self, name: str) -> list[str] | None:
        while name and name not in self._listings:
            name = name.rpartition("/")[0]
        return self._listings.get(name)

    def _below(self, folder: str) -> list[str]:
        """Each object is listed once, so one reading sees one state of the store."""
        listing = self._listing_with(folder)
        if listing is None:
            names = self._list(folder, recursive=True)
            listing = self._listings[folder] = sorted(it for it in names if it in self._sizes)
        # "0" is the character after the slash.
        return listing[bisect_left(listing, f"{folder}/") : bisect_left(listing, f"{folder}0")]

    def _list(self, folder: str, *, recursive: bool) -> list[str]:
        from pyarrow.fs import FileSelector

        path = self._path(folder).rstrip("/") or self._root
        try:
            selector = FileSelector(path, recursive=recursive)
            entries = self._asked(folder, lambda: self._files.get_file_info(selector))
        except SourceNotFoundError:
            if folder == self.url.base or not self._has_bucket():
                raise self._no_bucket() from None
            return []
        names = [f"{self.url.base}/{entry.path.removeprefix(self._root)}" for entry in entries]
        pairs = zip(names, entries, strict=True)
        self._sizes.update((name, entry.size) for name, entry in pairs if entry.is_file)
        return names

    def _has_bucket(self) -> bool:
        from pyarrow.fs import FileType

        root = self._root.rstrip("/") or self._root
        try:
            about = self._asked(self.url.base, lambda: self._files.get_file_info(root))
        except _DeniedError:
            return True
        return bool(about.type != FileType.NotFound)

    def _path(self, name: str) -> str:
        return self._root + name[len(self.url.base) + 1 :]

    def _no_bucket(self) -> InputError:
        return SourceNotFoundError(
            f"{self.url.base}: no such bucket. Check its name, and the endpoint and region."
        )

    def _asked(self, name: str, question: Callable[[], _T]) -> _T:
        try:
            return question()
        except MemoryError:
            raise
        except Exception as error:
            failure = self._explained(name, error)
        # Raised out here, it has no link to the original, which may quote the whole URL.
        raise failure

    def _explained(self, name: str, error: Exception) -> InputError:
        said = " ".join(self.url.scrubbed(str(error)).split()).rstrip(".")
        # The names of a bucket and a key are no evidence.
        cause = re.sub(r"'[^']*'", "", said)
        if _NO_BUCKET.search(cause):
            return self._no_bucket()
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            return SourceNotFoundError(f"{name}: no such object. Was it removed just now?")
        if isinstance(error, PermissionError) or _DENIED.search(cause):
            return _DeniedError(
                f"{name}: access was refused. Check the credentials, and that they may list and "
                f"read this. The store said: {said}."
            )
        if _UNREACHABLE.search(cause):
            return InputError(
                f"{name}: the store cannot be reached. Check the endpoint and the network ({said})."
            )
        if "Unrecognized filesystem" in cause:
            return InputError(
                f"{name}: {self.url.scheme}:// is no kind of store that PyArrow knows. Use "
                "s3://, gs://, abfs://, hdfs:// or file://, or download the files."
            )
        return InputError(f"{name}: cannot be read: {said}.")


def _connected(url: str) -> tuple[Any, str]:
    from pyarrow.fs import FileSystem

    files, path = FileSystem.from_uri(url)
    return files, path


def _fits(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern) and (pattern.startswith(".") or not name.startswith("."))


def _depths(path: Sequence[str], pattern: Sequence[str], depth: int = 0) -> Iterator[int]:
    """How many parts of an object's path match, as `glob` would match it or a folder above it."""
    if not pattern:
        yield depth
    elif not pattern[0]:
        # The pattern ends in a slash, which only a folder matches.
        yield from [depth] * (depth < len(path))
    elif pattern[0] == "**":
        yield from _depths(path, pattern[1:], depth)
        if depth < len(path) and _fits(path[depth], "*"):
            yield from _depths(path, pattern, depth + 1)
    elif depth < len(path) and _fits(path[depth], pattern[0]):
        yield from _depths(path, pattern[1:], depth + 1)
