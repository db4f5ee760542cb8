"""Confining commands with bubblewrap.

In a worktree, a submodule or a subfolder, commands can write to the repository's `.git`, as they
could at its top, so `git add` and `git commit` work. Other files outside the working folder stay
read-only, so a checkout or stash that must change them fails. A repository that ignores the folder,
or does not name it as a working tree, can only be read.
"""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

from markov_fast.agent.repository import Repository, git

_ISOLATED = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
)
_TMP, _RUN = Path("/tmp"), Path("/run")


@cache
def find_bubblewrap() -> str | None:
    """Its path, if it works here: containers and some kernels forbid its namespaces."""
    if not (program := shutil.which("bwrap")):
        return None
    try:
        trial = [program, *_ISOLATED, "--unshare-net", "true"]
        subprocess.run(trial, capture_output=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return program


def confinement(
    folder: Path,
    *,
    scratch: Path,
    hidden: list[Path],
    write: bool,
    network: bool,
    shared: list[tuple[Path, bool]],
) -> list[str]:
    """Bubblewrap's arguments. Later mounts cover earlier ones. `shared` is from `git_paths`."""
    # A socket in /run, such as Docker's, would write on a command's behalf.
    arguments: list[str | Path] = [*_ISOLATED, "--bind", scratch, _TMP, "--tmpfs", _RUN]
    for path in _still_needed():
        arguments += ["--ro-bind-try", path, path]
    for path, is_writable in shared:
        arguments += ["--bind-try" if write and is_writable else "--ro-bind-try", path, path]
    arguments += ["--bind" if write else "--ro-bind", folder, folder]
    for path in hidden:
        for parent in reversed(path.parents):
            if write and folder in parent.parents:
                # Renaming it would uncover the path next time, and a mount point cannot be renamed.
                arguments += ["--bind", parent, parent]
    for path in hidden:
        if path.is_dir():
            arguments += ["--tmpfs", path, "--remount-ro", path]
        elif path.exists() and not any(other in path.parents for other in hidden):
            arguments += ["--ro-bind", os.devnull, path]
    arguments += ["--chdir", folder, "--setenv", "TMPDIR", _TMP]
    return [*map(str, arguments), *([] if network else ["--unshare-net"])]


def git_paths(folder: Path) -> list[tuple[Path, bool]]:
    """What git needs outside `folder`, and whether it writes there."""
    repository = Repository.around(folder)
    if repository is None:
        return []
    # A folder that the repository ignores is no part of it.
    writes = repository.is_own and (
        folder == repository.top or not git(folder, "check-ignore", ".")
    )
    paths = [
        (repository.top, False),
        (repository.common, writes),
        # Other working trees may be out of sight, and git would prune their records.
        (repository.common / "worktrees", False),
        (repository.private, writes),
    ]
    if repository.private == repository.common:
        paths.pop()
    return [
        (path, is_writable)
        for path, is_writable in paths
        if not path.is_relative_to(folder) and path not in (_TMP, _RUN, _TMP.parent)
    ]


def _still_needed() -> list[Path]:
    """Name servers and installed programs that lie in the folders which are replaced."""
    on_path = map(Path, os.get_exec_path())
    installed = [path.parent if path.name == "bin" else path for path in on_path]
    paths = [Path("/etc/resolv.conf").resolve(), *installed]
    return [path for path in paths if {_TMP, _RUN} & set(path.parents)]
