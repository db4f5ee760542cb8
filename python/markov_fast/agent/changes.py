"""What has changed in a folder since a moment, whether or not git knows the folder.

The user's earlier edits are not listed, and the agent's commits hide nothing. `node_modules`,
`__pycache__`, virtual environments and folders tagged as caches are left out. Binary files, files
over 1 MiB and the largest ones past 64 MiB in all get no diff. Past 100,000 files only that many
are watched, and new ones are not found.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import unified_diff
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

from markov_fast.agent.repository import git

MOST_FILES = 100_000
_FILE_BYTES, _KEPT_BYTES = 1 << 20, 64 << 20
_HOUSEKEEPING = {".git", ".hg", ".markov", "__pycache__", "node_modules"}
_MARKS_OF_CACHES = {"CACHEDIR.TAG", "pyvenv.cfg"}


@dataclass(frozen=True)
class Change:
    """`hunks` is a unified diff without its heading, or None for a binary or very large file."""

    path: str
    kind: Literal["added", "modified", "deleted"]
    hunks: list[str] | None

    def count(self, sign: str) -> int | None:
        return None if self.hunks is None else sum(line[0] == sign for line in self.hunks)

    def __str__(self) -> str:
        size = f" (+{self.count('+')} -{self.count('-')})" if self.hunks else ""
        return f"{self.kind:<8} {self.path}{size}"

    def to_dict(self) -> dict[str, Any]:
        lines = {"lines_added": self.count("+"), "lines_removed": self.count("-")}
        return {
            "path": os.fsencode(self.path).decode(errors="replace"),
            "change": self.kind,
            **lines,
        }


class _Stamp(NamedTuple):
    size: int
    mode: int
    modified_ns: int


class Snapshot:
    """The folder as it is now, without caches and what git ignores. It writes nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._ignored = folder, _ignored(folder)
        self._stamps = self._list(self._ignored)
        self.is_partial = len(self._stamps) > MOST_FILES
        """With too many files to list, new ones cannot be told from those left out."""
        self._contents: dict[str, bytes | None] = {}
        room = _KEPT_BYTES
        for path, stamp in sorted(self._stamps.items(), key=lambda entry: entry[1].size):
            if (room := room - stamp.size) < 0:
                break
            self._contents[path] = self._read(path, stamp)

    def changes(self) -> list[Change]:
        now = {} if self.is_partial else self._list(self._ignored | _ignored(self._folder))
        paths = sorted(self._stamps.keys() | now.keys())
        found = (self._change(path, now.get(path) or self._stamp(path)) for path in paths)
        return [change for change in found if change]

    def _change(self, path: str, now: _Stamp | None) -> Change | None:
        if (before := self._stamps.get(path)) == now:
            return None
        old = self._contents.get(path) if before else b""
        new = self._read(path, now) if now else b""
        if before and now and before.mode == now.mode and old is not None and old == new:
            return None
        return Change(
            path, "modified" if before and now else "added" if now else "deleted", _hunks(old, new)
        )

    def _list(self, ignored: set[str]) -> dict[str, _Stamp]:
        stamps = ((path, self._stamp(path)) for path in self._walk(ignored))
        return dict(islice(((path, stamp) for path, stamp in stamps if stamp), MOST_FILES + 1))

    def _walk(self, ignored: set[str]) -> Iterator[str]:
        waiting = [""]
        for prefix in waiting:
            with suppress(OSError):
                entries = list(os.scandir(self._folder / prefix))
                if prefix and any(entry.name in _MARKS_OF_CACHES for entry in entries):
                    continue
                for entry in entries:
                    if entry.name in _HOUSEKEEPING or (path := prefix + entry.name) in ignored:
                        continue
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(f"{path}/")
                    else:
                        yield path

    def _stamp(self, path: str) -> _Stamp | None:
        with suppress(OSError):
            facts = os.lstat(f"{self._folder}/{path}")
            if stat.S_ISREG(facts.st_mode) or stat.S_ISLNK(facts.st_mode):
                return _Stamp(facts.st_size, facts.st_mode, facts.st_mtime_ns)
        return None

    def _read(self, path: str, stamp: _Stamp) -> bytes | None:
        with suppress(OSError):
            if stat.S_ISLNK(stamp.mode):
                return b"link to %s\n" % os.fsencode((self._folder / path).readlink())
            if stamp.size <= _FILE_BYTES:
                return (self._folder / path).read_bytes()
        return None


def _ignored(folder: Path) -> set[str]:
    listed = git(folder, "ls-files", "-z", "-o", "-i", "--exclude-standard", "--directory")
    paths = sorted(filter(None, listed.split("\0")))
    # Git also names a folder whose files are all ignored so far, and then names those too.
    holders = {
        path for path, after in pairwise(paths) if path.endswith("/") and after.startswith(path)
    }
    return {path.rstrip("/") for path in paths if path not in holders}


def _hunks(old: bytes | None, new: bytes | None) -> list[str] | None:
    if old is None or new is None or b"\0" in old or b"\0" in new:
        return None
    before, after = (
        [line.decode(errors="replace") for line in content.splitlines(keepends=True)]
        for content in (old, new)
    )
    return [line.rstrip("\r\n") for line in islice(unified_diff(before, after), 2, None)]
