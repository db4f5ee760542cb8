"""The hook's private folder, with a file for each session."""

import os
import stat
import sys
import time

_DAY = 86_400
SESSION, RULES = ".session", ".rules"
_LIFETIMES = {SESSION: _DAY, RULES: 30 * _DAY}
_LONGEST_WAIT, _PAUSE = 2.0, 0.002
_LARGEST_STATE = 1 << 20
_FLAGS = os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)


def private_folder() -> str:
    base = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(base):
        base = os.path.expanduser(os.path.join("~", ".local", "state"))
    if not os.path.isabs(base):
        raise FileNotFoundError("there is no home folder")
    folder = os.path.join(base, "markov-fast", "guard")
    os.makedirs(folder, 0o700, exist_ok=True)
    if sys.platform != "win32":
        found = os.lstat(folder)
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
            raise PermissionError(f"{folder} is a link, or another user's")
        if found.st_mode & 0o077:
            os.chmod(folder, 0o700)
    return folder


def sweep(folder: str) -> None:
    """Deletes the hook's own files that have expired."""
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        try:
            if _has_expired(name, os.lstat(path)):
                os.unlink(path)
        except OSError:
            pass  # Another process was first.


def _has_expired(name: str, found: os.stat_result) -> bool:
    lifetime = _LIFETIMES.get(os.path.splitext(name)[1])
    return lifetime is not None and time.time() - found.st_mtime > lifetime


class Session:
    """One session's state, locked while in use. Its checksum shows up a write that was cut off."""

    def __init__(self, folder: str, key: int) -> None:
        self._path = os.path.join(folder, f"{key:016x}{SESSION}")

    def __enter__(self) -> "Session":
        self._file = os.open(self._path, _FLAGS, 0o600)
        deadline = time.monotonic() + _LONGEST_WAIT
        while not _lock(self._file):
            if time.monotonic() > deadline:
                os.close(self._file)
                raise TimeoutError(f"{self._path} stays locked")
            time.sleep(_PAUSE)
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._file)

    def read(self) -> bytes:
        found = os.fstat(self._file)
        if _has_expired(self._path, found):
            return b""
        return os.read(self._file, min(found.st_size, _LARGEST_STATE))

    def write(self, state: bytes) -> None:
        os.lseek(self._file, 0, os.SEEK_SET)
        os.write(self._file, state)
        os.ftruncate(self._file, len(state))


def _lock(file: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
