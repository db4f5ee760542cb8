"""The git repository that a folder belongs to."""

import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_GIT_SECONDS = 20


@dataclass(frozen=True)
class Repository:
    """`private` holds this working tree's HEAD and index, and `common` the objects and branches."""

    top: Path
    private: Path
    common: Path

    @classmethod
    def around(cls, folder: Path) -> "Repository | None":
        """Found without git, whose answer an earlier command could set through `.git/config`."""
        for top in (folder, *folder.parents):
            with suppress(OSError, ValueError, RuntimeError):
                marker = top / ".git"
                private = _target(marker, "gitdir:") if marker.is_file() else marker.resolve()
                if not (private / "HEAD").is_file():
                    continue
                is_linked = (private / "commondir").is_file() and private.parent.name == "worktrees"
                return cls(top, private, private.parent.parent if is_linked else private)
        return None

    @property
    def is_own(self) -> bool:
        """Whether the repository names `top` as its working tree.

        A command can write a `.git` that points anywhere, but not the pointer that leads back.
        """
        with suppress(OSError, ValueError, RuntimeError):
            if self.private.is_relative_to(self.top):
                return self.common.is_relative_to(self.top)
            if self.private != self.common:
                return _target(self.private / "gitdir") == self.top / ".git"
            tree = git(self.private, "config", "--file", "config", "core.worktree").strip()
            return bool(tree) and (self.private / tree).resolve() == self.top
        return False


def git(folder: Path, *arguments: str) -> str:
    """What git prints, or nothing if it fails. Only for commands that run no hook or filter."""
    try:
        return os.fsdecode(
            subprocess.check_output(
                ["git", "-c", "core.fsmonitor=false", *arguments],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_GIT_SECONDS,
            )
        )
    except (OSError, subprocess.SubprocessError):
        return ""


def _target(pointer: Path, prefix: str = "") -> Path:
    text = os.fsdecode(pointer.read_bytes()).removeprefix(prefix).strip()
    return (pointer.parent / text).resolve()
