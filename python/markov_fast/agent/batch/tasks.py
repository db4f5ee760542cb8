"""The table of tasks."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from markov_fast._core import read_table
from markov_fast.errors import InputError
from markov_fast.report.wording import listed

_COLUMNS = ("task_id", "prompt", "folder", "check")


@dataclass(frozen=True)
class Task:
    id: str
    prompt: str
    folder: Path
    check: str


def read_tasks(file: Path) -> list[Task]:
    """All of them or an error, since a task that is left out would change the pass rate."""
    table, left_out = read_table(file)
    if left_out:
        raise InputError(left_out[0])
    rows = pa.table(table)
    headers = {_plain(header): header for header in rows.column_names}
    if missing := [name for name in _COLUMNS if _plain(name) not in headers]:
        raise InputError(
            f"{file} lacks {listed(missing)}. Each task needs {listed(list(_COLUMNS))}; "
            f"it has {listed(rows.column_names) or 'no columns'}."
        )
    tasks: dict[str, Task] = {}
    for number, row in enumerate(rows.to_pylist(), 1):
        place = f"{file}, task {number}"
        name, prompt, folder, check = (
            _text(row[headers[_plain(column)]], column, place) for column in _COLUMNS
        )
        task = Task(name.strip(), prompt, (file.parent / folder.strip()).resolve(), check)
        if task.id in tasks:
            raise InputError(f"{place}: the task_id {task.id!r} is used twice.")
        if not task.folder.is_dir():
            raise InputError(f"{place}: {task.folder} is not a folder.")
        tasks[task.id] = task
    if not tasks:
        raise InputError(f"{file} holds no tasks.")
    return list(tasks.values())


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header.lower())


def _text(value: Any, column: str, place: str) -> str:
    if value is None or not str(value).strip():
        raise InputError(f"{place}: {column} is empty.")
    if not isinstance(value, str | int) or "\0" in str(value):
        raise InputError(f"{place}: {column} must be plain text.")
    # A column of the commands `true` and `false` is read as yes and no.
    return str(value).lower() if isinstance(value, bool) else str(value)
