"""Which project each run is of. Traces name a folder, and one project has many of those."""

import re
import zlib
from collections.abc import Collection

import numpy as np

from markov_fast.analysis.advice.spans import whole_span
from markov_fast.analysis.intervals import Values
from markov_fast.archive.stated import stated_labels
from markov_fast.archive.view import View

SEVERAL = 3
"""The runs in which a text must be seen, before it is quoted."""
OTHERS = ""
"""Stands for the projects with too few tasks to be named, and for runs that name none."""
_WORKTREE = re.compile(r"/(\.\w+/|\.)worktrees/.*")


def fingerprint(name: str) -> str:
    return f"{zlib.crc32(name.encode(errors='replace')):08x}"


class Projects:
    def __init__(self, view: View) -> None:
        size = view.rows.size
        self._folders, self._folder_of_run = stated_labels(view, "project") or (
            [""],
            np.zeros(size, np.uint32),
        )
        names, codes = np.unique([_name(it) for it in self._folders], return_inverse=True)
        self._name_of_run = codes[self._folder_of_run].astype(np.int64)
        self._fingerprints = np.array([fingerprint(name) for name in names.tolist()])
        # A folder that one task has to itself is no project, however often the task is run.
        tasks = np.bincount(np.unique(self._name_of_run << 32 | view.runs.task) >> 32)
        self._named = {
            code: name
            for code in np.flatnonzero(tasks >= SEVERAL).tolist()
            if whole_span(name := str(names[code])) == name
        }
        self.all = {self._named.get(code, OTHERS) for code in np.flatnonzero(tasks).tolist()}

    def of(self, run: int) -> str:
        return self._named.get(int(self._name_of_run[run]), OTHERS)

    def inside(self, run: int, path: str) -> str:
        """The same for everyone who has the project, wherever they keep it."""
        folder = self._folders[self._folder_of_run[run]].rstrip("/\\")
        if folder and path.startswith((f"{folder}/", f"{folder}\\")):
            path = path[len(folder) + 1 :]
        return path.removeprefix("./")

    def runs_of(self, fingerprints: Collection[str]) -> Values:
        """For each run, whether it is of one of these projects. With none, every run is."""
        is_chosen = np.isin(self._fingerprints, [*fingerprints]) | (not fingerprints)
        chosen: Values = is_chosen[self._name_of_run]
        return chosen


def _name(folder: str) -> str:
    return _WORKTREE.sub("", folder.replace("\\", "/")).rstrip("/").rpartition("/")[2]
