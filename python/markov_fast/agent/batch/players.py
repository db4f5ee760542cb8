"""The agents that a batch can run: ours, and any program that prints a trace."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from markov_fast._sanitize import masked
from markov_fast.agent.bash import Shell
from markov_fast.agent.batch.store import digest
from markov_fast.agent.batch.tasks import Task
from markov_fast.agent.client import ModelClient
from markov_fast.agent.coder import CodingAgent
from markov_fast.agent.providers import ModelId
from markov_fast.agent.runtime import Budget, Completion, Limits, Model, Prompt, clip
from markov_fast.agent.trace import Trace
from markov_fast.archive.loading import load
from markov_fast.errors import InputError, MarkovError

_POLL_SECONDS, _GRACE_SECONDS = 0.05, 3.0
_QUOTED_CHARS = 1_000
_PLACEHOLDER = re.compile(r"\{(prompt|instructions|task_id|folder)\}")


@dataclass(frozen=True)
class Attempt:
    """How the agent's part of a run ended."""

    status: str | None
    message: str = ""
    steps: int = 0
    cost_usd: float | None = 0.0


class Meter(Protocol):
    """Its checks raise `Abandoned`."""

    def checkpoint(self) -> None: ...
    def require_funds(self) -> None: ...
    def charge(self, usd: float | None) -> None: ...


class Abandoned(Exception):
    """The batch is stopping. That says nothing of the run, which is left for next time."""


class Player(Protocol):
    @property
    def setup(self) -> dict[str, Any]: ...

    def play(self, task: Task, shell: Shell, traces: Path, meter: Meter) -> Attempt: ...


@dataclass
class _SharedBudget(Budget):
    meter: Meter = field(kw_only=True)

    def checkpoint(self) -> None:
        self.meter.checkpoint()
        super().checkpoint()


@dataclass(frozen=True)
class _Metered:
    model: Model
    meter: Meter

    def __str__(self) -> str:
        return str(self.model)

    def complete(self, prompt: Prompt, /) -> Completion:
        self.meter.require_funds()
        completion = self.model.complete(prompt)
        self.meter.charge(completion.usage.cost_usd)
        return completion


class OwnAgent:
    def __init__(
        self, model: str, instructions: str, limits: Limits, say: Callable[[str], None]
    ) -> None:
        self._client = ModelClient(model, on_retry=say)
        self._instructions, self._limits = instructions, limits

    def __str__(self) -> str:
        return str(self._client)

    @property
    def setup(self) -> dict[str, Any]:
        return {
            "--model": ModelId.parse(str(self)).label,
            "--instructions": self._instructions and digest(self._instructions),
            "--max-steps": self._limits.steps,
            "--max-cost": str(self._limits.cost_usd),
            "--max-time": str(self._limits.seconds),
        }

    def play(self, task: Task, shell: Shell, traces: Path, meter: Meter) -> Attempt:
        model, budget = _Metered(self._client, meter), _SharedBudget(self._limits, meter=meter)
        with closing(Trace(task.folder, folder=traces)) as trace:
            agent = CodingAgent(model, shell, trace, instructions=self._instructions)
            outcome = agent.turn(task.prompt, budget)
        steps = sum(step.command is not None for step in trace.steps)
        return Attempt(outcome.status, outcome.message, steps, outcome.usage.cost_usd)


class OtherAgent:
    """It runs unconfined, since it needs its keys, its settings and the network."""

    def __init__(self, template: str, instructions: str, seconds: float) -> None:
        try:
            words = shlex.split(template)
        except ValueError as error:
            raise InputError(f"--command cannot be split into words: {error}") from None
        first = os.path.expanduser(words[0]) if words else ""  # noqa: PTH111 (Path would drop ./)
        if not (program := shutil.which(first)):
            raise InputError(f"--command names no program that can be run: {first!r}")
        if operators := {"|", "||", "&&", ";", "<", ">", ">>", "2>&1"}.intersection(words):
            raise InputError(
                f"--command is not run by a shell, so {min(operators)} does nothing. "
                "Put those steps in a script."
            )
        self._used = {name for word in words for name in _PLACEHOLDER.findall(word)}
        last = [] if "prompt" in self._used else ["{prompt}"]
        self._program, self._words = Path(program).absolute(), [*words[1:], *last]
        self._template, self._instructions, self._seconds = template, instructions, seconds

    def __str__(self) -> str:
        return self._program.name

    @property
    def setup(self) -> dict[str, Any]:
        return {
            "--command": masked(self._template),
            "--instructions": self._instructions and digest(self._instructions),
            "--max-time": str(self._seconds),
        }

    def play(self, task: Task, shell: Shell, traces: Path, meter: Meter) -> Attempt:
        with tempfile.TemporaryFile() as printed, tempfile.TemporaryFile() as complaints:
            process = subprocess.Popen(
                self._arguments(task, shell.folder),
                cwd=shell.folder,
                env=os.environ | {"PWD": str(shell.folder)},
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=complaints,
                start_new_session=True,
            )
            code = self._wait(process, meter)
            for stream in (printed, complaints):
                stream.seek(0)
            output, errors = (
                shell.redact(stream.read().decode(errors="surrogateescape"))
                for stream in (printed, complaints)
            )
        (file := traces / "trace.jsonl").write_bytes(output.encode(errors="surrogateescape"))
        told = _read_back(file)
        meter.charge(told.cost_usd if told else None)
        said = (errors if told else errors + output).strip().encode(errors="replace").decode()
        said = clip(masked(said), _QUOTED_CHARS)
        ending = f"{self} ran out of time" if code is None else f"{self} exited with {code}"
        if told is None:
            file.unlink()
            fault = f"{ending}, and printed no trace that markov-fast reads. {said}"
            return Attempt("time_limit" if code is None else "harness_error", fault, cost_usd=None)
        # An agent may exit with an error at its own limit, but then its trace says so.
        status = "time_limit" if code is None else told.status or ("crashed" if code else None)
        return Attempt(status, "" if code == 0 else f"{ending}. {said}", told.steps, told.cost_usd)

    def _arguments(self, task: Task, folder: Path) -> list[str]:
        before = "" if "instructions" in self._used else self._instructions
        values = {
            "prompt": f"{before}\n\n{task.prompt}" if before else task.prompt,
            "instructions": self._instructions,
            "task_id": task.id,
            "folder": str(folder),
        }
        words = (_located(word, folder) for word in self._words)
        filled = (_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in words)
        return [str(self._program), *filled]

    def _wait(self, process: "subprocess.Popen[bytes]", meter: Meter) -> int | None:
        """Its exit code, or None at the time limit."""
        deadline = time.monotonic() + self._seconds
        try:
            while time.monotonic() < deadline:
                meter.checkpoint()
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(_POLL_SECONDS)
            return None
        finally:
            # Asked first, so that it can end the commands that it started in other groups.
            for ending in (signal.SIGTERM, signal.SIGKILL):
                with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, ending)
                    process.wait(_GRACE_SECONDS)


def _located(word: str, folder: Path) -> str:
    """A file that is only where the user stands, such as the agent's script, by its whole path."""
    with suppress(OSError):
        if {".", "/"} & set(word) and Path(word).is_file() and not (folder / word).exists():
            return str(Path(word).absolute())
    return word


def _read_back(file: Path) -> Attempt | None:
    """What a trace says of its run, if it is a trace."""
    try:
        runs = load(file, threads=1).runs().to_pylist()
    except MarkovError:
        return None
    if not runs or not runs[0].get("format"):
        return None
    costs = [
        run["cost_usd"] if run.get("cost_usd") is not None else run.get("estimated_cost_usd")
        for run in runs
    ]
    cost = None if None in costs else sum(costs)
    return Attempt(runs[-1]["exit_status"], "", sum(run["steps"] for run in runs), cost)


def stand_in(task: Task, traces: Path) -> None:
    """A run that left no trace must still be counted, so it gets one that holds its prompt."""
    messages = [{"role": "user", "content": task.prompt}, {"role": "assistant", "content": ""}]
    (traces / "no-trace.json").write_text(json.dumps({"messages": messages}) + "\n")
