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


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete and on disk."""
    require_local(path, "the output")
    given = Path(path).expanduser()
    try:
        if given.exists() and not given.is_file() and not given.is_dir():
            # A pipe or a device must be written to, not replaced.
            with given.open("wb") as stream:
                yield stream
            return
        with draft_of(given.resolve()) as file:
            yield file
    except InputError:
        raise
    except OSError as error:
        cause = "its folder does not exist" if not given.parent.is_dir() else error.strerror
        raise InputError(f"{path}: cannot be written: {cause or error}.") from error


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def decoded(data: bytes) -> str:
    """In any usual encoding, and with any line ends made plain."""
    return _core.decode(data).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
