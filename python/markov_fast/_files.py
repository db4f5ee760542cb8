"""Writing a file whole or not at all, and reading text as editors save it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from markov_fast import _core
from markov_fast._drafts import draft_of
from markov_fast._urls import require_local
from markov_fast.errors import InputError


def expanded(path: str | os.PathLike[str]) -> Path:
    """With `~` spelled out. For an unknown user it stays, where `Path.expanduser` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def resolved(path: str | os.PathLike[str]) -> Path:
    """Where it leads. Links that form a circle stay, where `Path.resolve` would raise."""
    return Path(os.path.realpath(expanded(path)))


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete and on disk."""
    require_local(path, "the output")
    given = expanded(path)
    try:
        if given.exists() and not given.is_file() and not given.is_dir():
            # A pipe or a device must be written to, not replaced.
            with given.open("wb") as stream:
                yield stream
            return
        with draft_of(resolved(given)) as file:
            yield file
    except InputError:
        raise
    except OSError as error:
        is_missing = not os.path.isdir(given.parent)  # noqa: PTH112 (never raises)
        cause = "its folder does not exist" if is_missing else error.strerror
        raise InputError(f"{path}: cannot be written: {cause or error}.") from error


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def decoded(data: bytes) -> str:
    """In any usual encoding, and with any line ends made plain."""
    return _core.decode(data).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
