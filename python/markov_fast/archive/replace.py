"""Replaces several files of a folder at one instant, and touches nothing else in it.

A rename replaces only one file. So each name is first made a link that leads, by way of one shared
link, to the file it was. Renaming over the shared link then changes them all, and at last the new
files take the links' places. Every reader, at every step, finds either all old files or all new.
"""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from markov_fast import _progress
from markov_fast._drafts import removed_if_ended

_STAGE = ".markov-convert"


@contextmanager
def replacing(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yields a folder to write the new files into. They count once the block ends without error."""
    stage = folder / _STAGE
    with _locked(folder):
        # An earlier writer may have been killed.
        _settle(folder, names)
        try:
            with removed_if_ended(stage), _progress.stage("Converting"):
                (stage / "new").mkdir(parents=True)
                yield stage / "new"
                for name in names:
                    _sync(stage / "new" / name)
            _sync(stage / "new")
            if _can_link(folder, names):
                _switch(folder, names)
            else:
                for name in names:
                    (stage / "new" / name).replace(folder / name)
        finally:
            _settle(folder, names)


def _can_link(folder: Path, names: Sequence[str]) -> bool:
    """Prepares the links. Windows and some file systems have none."""
    stage = folder / _STAGE
    (stage / "old").mkdir()
    try:
        (stage / "current").symlink_to("old", target_is_directory=True)
    except OSError:
        if shutil.disk_usage(stage).free == 0:
            raise
        return False
    (stage / "next").symlink_to("new", target_is_directory=True)
    for name in names:
        (stage / name).symlink_to(Path(_STAGE, "current", name))
        if (folder / name).exists():
            try:
                (stage / "old" / name).hardlink_to((folder / name).resolve())
            except OSError:
                shutil.copy2(folder / name, stage / "old" / name)
                _sync(stage / "old" / name)
    _sync(stage / "old")
    _sync(stage)
    return sys.platform != "win32"


def _switch(folder: Path, names: Sequence[str]) -> None:
    stage = folder / _STAGE
    for name in names:
        (stage / name).replace(folder / name)
    _sync(folder)
    (stage / "next").replace(stage / "current")
    _sync(stage)


def _settle(folder: Path, names: Sequence[str]) -> None:
    """Puts the files that our links lead to in the links' places, and clears the stage away."""
    stage = folder / _STAGE
    for name in names:
        link, target = folder / name, Path(_STAGE, "current", name)
        if link.is_symlink() and link.readlink() == target:
            if link.exists():
                (folder / target).replace(link)
            else:
                link.unlink()
    _sync(folder)
    if stage.exists():
        shutil.rmtree(stage)


def _sync(path: Path) -> None:
    """Not every system can flush a folder, but a file that fails to flush is lost."""
    is_folder = path.is_dir()
    with suppress(*[OSError] * is_folder):
        descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Makes a second writer wait, where the file system has locks."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
