"""One variant's runs on disk, as trials: the layout of Terminal-Bench, which `load` reads."""

import fcntl
import hashlib
import os
import re
import shutil
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel

from markov_fast._files import write_text
from markov_fast.agent.batch.tasks import Task
from markov_fast.agent.runtime import explain
from markov_fast.errors import InputError

VERSION = 1
_RESULT = "result.json"
# `load` passes over names that begin so.
_UNFINISHED, _SPENDING = "._unfinished", "._spending"
_SCRATCH_PREFIX = "markov-batch-"


class Result(BaseModel):
    """`load` reads the four fields after `version`. A fault of infrastructure has no verdict."""

    version: int = VERSION
    trial_name: str
    task_name: str
    is_resolved: bool | None
    failure_mode: str | None
    """The run's exit status, however it ended."""
    message: str
    steps: int
    cost_usd: float | None
    seconds: float
    check_output: str
    files_changed: list[dict[str, Any]]
    diff: str
    setup: dict[str, Any]
    """What must stay the same within a variant, and within a task."""


def run_name(task: Task, repeat: int) -> str:
    """Safe as a folder's name, and unique even where case makes no difference."""
    name = re.sub(r"[^a-z0-9_-]+", "-", task.id.lower())[:80]
    return f"{name if name == task.id else f'{name}-{digest(task.id)}'}.run{repeat}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


class Store(ExitStack):
    """Holds the variant's lock. A run appears whole or not at all."""

    def __init__(self, out: Path, variant: str) -> None:
        super().__init__()
        self.out, self.variant = out, variant
        self.folder = out / f"variant={quote(variant, safe='+')}"
        self._unfinished, self._lock = self.folder / _UNFINISHED, threading.Lock()
        with ExitStack() as opened:
            self.folder.mkdir(parents=True, exist_ok=True)
            opened.callback(os.close, descriptor := os.open(self.folder, os.O_RDONLY))
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"{self.folder} is in use by another markov batch") from None
            files = sorted(self.folder.glob(f"*.run*/{_RESULT}"))
            self.results = {file.parent.name: _read(file) for file in files}
            kept = sum(result.cost_usd or 0 for result in self.results.values())
            self.spent_usd = max(self._read_spending(), kept)
            """By every attempt at this variant, finished or not."""
            self._tidy()
            opened.callback(self._tidy)
            self._unfinished.mkdir(exist_ok=True)
            scratch = tempfile.TemporaryDirectory(
                prefix=_SCRATCH_PREFIX, ignore_cleanup_errors=True
            )
            self.scratch = Path(opened.enter_context(scratch)).resolve()
            write_text(self._unfinished / "scratch", str(self.scratch))
            self.push(opened.pop_all())

    def begin(self) -> Path:
        """An empty folder for a run's trace."""
        traces = Path(tempfile.mkdtemp(dir=self._unfinished), "run", "agent")
        traces.mkdir(parents=True)
        return traces

    def finish(self, name: str, traces: Path, result: Result) -> None:
        write_text(traces.parent / _RESULT, result.model_dump_json(indent=2) + "\n")
        with suppress(FileNotFoundError):
            (self.folder / name).rename(traces.parent.with_name("replaced"))
        traces.parent.rename(self.folder / name)
        self.results[name] = result

    def charge(self, usd: float | None) -> None:
        if usd:
            with self._lock, (self.folder / _SPENDING).open("a") as ledger:
                ledger.write(f"{usd:.9f}\n")
                self.spent_usd += usd

    def _read_spending(self) -> float:
        with suppress(FileNotFoundError, ValueError):
            return sum(map(float, (self.folder / _SPENDING).read_text().split()))
        return 0.0

    def _tidy(self) -> None:
        """Remove unfinished runs, and the copies that a killed batch left behind."""
        with suppress(OSError, ValueError):
            scratch = Path((self._unfinished / "scratch").read_text())
            is_temporary = scratch.parent == Path(tempfile.gettempdir()).resolve()
            if is_temporary and scratch.name.startswith(_SCRATCH_PREFIX):
                shutil.rmtree(scratch, ignore_errors=True)
        shutil.rmtree(self._unfinished, ignore_errors=True)


def _read(file: Path) -> Result:
    try:
        result = Result.model_validate_json(file.read_bytes())
    except ValueError as error:
        raise InputError(
            f"{file} is damaged ({explain(error)}). Remove its folder to have it run again."
        ) from None
    if result.version > VERSION:
        raise InputError(f"{file} is version {result.version}: upgrade markov_fast")
    return result
