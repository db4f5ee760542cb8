"""A run's own copy of its task's folder."""

import os
import shutil
from pathlib import Path

from markov_fast.agent.repository import Repository, git


def copy_folder(source: Path, copy: Path, *, without: list[Path]) -> None:
    """Nothing that is done in the copy reaches `source`, through a link or through git."""

    def left_out(folder: str, names: list[str]) -> list[str]:
        paths = (Path(folder, name) for name in names)
        return [path.name for path in paths if path in without or _is_special(path)]

    shutil.copytree(source, copy, symlinks=True, ignore=left_out)
    for folder, folders, files in os.walk(copy):
        for name in (*folders, *files):
            if (link := Path(folder, name)).is_symlink():
                _repoint(link, source, copy)
    marker = source / ".git"
    is_pointer = marker.is_file() or marker.is_symlink()
    if is_pointer and (repository := Repository.around(source)) and repository.top == source:
        _give_own_repository(copy / ".git", repository)


def _is_special(path: Path) -> bool:
    return not (path.is_symlink() or path.is_dir() or path.is_file())


def _repoint(link: Path, source: Path, copy: Path) -> None:
    """A link into the folder leads into the copy, and one out of it to the same place as before."""
    written = link.readlink()
    target = Path(os.path.normpath(source / link.parent.relative_to(copy) / written))
    is_inside = target.is_relative_to(source)
    if is_inside == written.is_absolute():
        link.unlink()
        link.symlink_to(copy / target.relative_to(source) if is_inside else target)


def _give_own_repository(place: Path, repository: Repository) -> None:
    """A worktree or a submodule keeps its repository elsewhere."""
    place.unlink()
    links = shutil.ignore_patterns("worktrees", "commondir", "gitdir", "locked", "*.ipc")
    for part in dict.fromkeys([repository.common, repository.private]):
        shutil.copytree(part, place, ignore=links, dirs_exist_ok=True)
    for change in (["--unset", "core.worktree"], ["core.bare", "false"]):
        git(place.parent.parent, "config", "--file", str(place / "config"), *change)
