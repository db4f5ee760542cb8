"""Files that are still being written, and what becomes of them when their writer is killed.

A writer holds a lock on its draft. So a draft that can be locked has no writer any more.
"""

import os
import re
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_DRAFT = re.compile(r"\.(.*)\.(markov-)?[0-9a-f]{8}\.tmp", re.DOTALL)
_LONGEST_NAME_BYTES = 200
_ABANDONED_SECONDS = 86_400
# Many writes into a large folder must not each read all of it.
_LARGE_FOLDER, _REST_SECONDS_PER_FILE = 1000, 50e-6
_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_next_sweeps: dict[Path, float] = {}
_unfinished: set[tuple[int, Path]] = set()


@contextmanager
def draft_of(target: Path) -> Iterator[BinaryIO]:
    """A new file beside the target. It takes the target's place if the block ends well."""
    name = os.fsencode(target.name)[:_LONGEST_NAME_BYTES].decode(errors="ignore")
    _sweep(target.parent, name)
    while True:
        draft = target.with_name(f".{name}.markov-{os.urandom(4).hex()}.tmp")
        with ExitStack() as stack:
            stack.enter_context(removed_if_ended(draft))
            stack.callback(draft.unlink, missing_ok=True)
            file = stack.enter_context(draft.open("xb"))
            with suppress(OSError):
                _lock(file.fileno(), is_writer=True)
            if not draft.exists():
                continue  # Another writer swept it away before it was locked.
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":
                file.close()
            draft.replace(target)
            return


@contextmanager
def removed_if_ended(path: Path) -> Iterator[None]:
    """Within this, a signal that would end the process first removes the file or folder."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [it for it in _ENDINGS if is_main and signal.getsignal(it) == signal.SIG_DFL]
    entry = os.getpid(), path
    try:
        _unfinished.add(entry)
        for number in taken:
            signal.signal(number, _end)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        _unfinished.discard(entry)


def remove_unfinished() -> None:
    """For a process that ends without unwinding. A forked child leaves its parent's alone."""
    for process, path in list(_unfinished):
        if process == os.getpid():
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def _end(number: int, _: object) -> None:
    remove_unfinished()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _sweep(folder: Path, target: str) -> None:
    """Removes the drafts of dead writers. Version 0.1 marked its own by the target's name alone."""
    if time.monotonic() < _next_sweeps.get(folder, 0):
        return
    with suppress(OSError):
        names = os.listdir(folder)  # noqa: PTH208 (several times faster)
        for name in names:
            found = name.endswith(".tmp") and _DRAFT.fullmatch(name)
            if found and (found[2] or found[1] == target):
                with suppress(OSError):
                    _remove_if_abandoned(folder / name)
        if len(names) > _LARGE_FOLDER:
            _next_sweeps[folder] = time.monotonic() + len(names) * _REST_SECONDS_PER_FILE


def _remove_if_abandoned(draft: Path) -> None:
    if draft.is_symlink() or not draft.is_file():
        return
    with draft.open("rb") as file:
        try:
            _lock(file.fileno(), is_writer=False)
        except BlockingIOError:
            return
        except OSError:
            # Without locks, only its age can tell.
            if time.time() - draft.stat().st_mtime < _ABANDONED_SECONDS:
                return
            file.close()
        draft.unlink()


def _lock(descriptor: int, *, is_writer: bool) -> None:
    try:
        import fcntl
    except ImportError:
        raise OSError("this system has no such locks") from None

    fcntl.flock(descriptor, fcntl.LOCK_EX if is_writer else fcntl.LOCK_SH | fcntl.LOCK_NB)
