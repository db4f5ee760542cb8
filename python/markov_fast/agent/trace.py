"""A run's record: JSON Lines, appended as things happen, from which the run can be resumed.

Its first line is `{"type": "markov_agent", "version": 1}`.
"""

import fcntl
import json
import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal

from pydantic import BaseModel, Field, TypeAdapter

from markov_fast.agent.bash import Execution
from markov_fast.agent.runtime import Usage, explain
from markov_fast.agent.user_settings import private_folder
from markov_fast.errors import InputError

VERSION = 1
_INTERRUPTED = Execution(note="interrupted: this command may have run wholly, partly or not at all")


class _Stamped(BaseModel):
    type: str
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Begun(_Stamped):
    type: Literal["markov_agent"] = "markov_agent"
    version: int = VERSION
    id: str
    working_dir: str
    team: str | None = None


class Asked(_Stamped):
    type: Literal["request"] = "request"
    text: str
    model: str
    specialist: str | None = None


class ModelCall(_Stamped):
    type: Literal["model_call"] = "model_call"
    usage: Usage


class Decided(_Stamped):
    """Written before the command starts, so that a killed run knows what it was doing."""

    type: Literal["step"] = "step"
    state: dict[str, Any]
    command: str | None
    reply: str | None


class Observed(_Stamped):
    type: Literal["result"] = "result"
    result: Execution
    warning: str = ""


class Ended(_Stamped):
    type: Literal["end"] = "end"
    status: str


TraceRecord = Begun | Asked | ModelCall | Decided | Observed | Ended
_RECORD: TypeAdapter[TraceRecord] = TypeAdapter(Annotated[TraceRecord, Field(discriminator="type")])


@dataclass(frozen=True)
class Step:
    """One step of a run. `result` is None for a reply, and while the command runs."""

    number: int
    request: Asked
    state: dict[str, Any]
    command: str | None
    reply: str | None
    usage: Usage
    result: Execution | None = None
    warning: str = ""

    @property
    def observation(self) -> str:
        seen = self.result.observation if self.result else ""
        return f"{seen}\n[monitor] {self.warning}" if self.warning else seen


class Trace:
    """The steps of one run, and the file that keeps them. It is made at the first record."""

    def __init__(
        self, working_dir: Path, *, team: str | None = None, folder: Path | None = None
    ) -> None:
        name = f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        self.path = (folder or private_folder("runs")) / f"{name}.jsonl"
        self.working_dir, self._team = working_dir, team
        self.steps: list[Step] = []
        self.request: Asked | None = None
        self.unanswered: list[Step] | None = None
        """The steps taken so far for a request that has no reply yet."""
        self.usage = Usage()
        self.redact: Callable[[str], str] = str
        self._since_step = Usage()
        self._file: BinaryIO | None = None

    @classmethod
    def resume(cls, name: str, working_dir: Path) -> "Trace":
        """Reopen a run by its id or path; with no name, the latest in `working_dir`."""
        trace = cls(working_dir)
        trace.path = _find(name, working_dir)
        file = trace._open()
        try:
            trace._replay(file)
        except BaseException:
            trace.close()
            raise
        return trace

    def add(self, record: TraceRecord) -> None:
        file = self._file
        if file is None:
            file = self._open()
            self.add(Begun(id=self.path.stem, working_dir=str(self.working_dir), team=self._team))
        line = self.redact(json.dumps(record.model_dump(mode="json")))
        file.write(line.encode() + b"\n")
        file.flush()
        self._apply(_RECORD.validate_python(json.loads(line)))

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _open(self) -> BinaryIO:
        descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise InputError(f"{self.path} is still in use by another markov") from None
        self._file = os.fdopen(descriptor, "r+b")
        return self._file

    def _replay(self, file: BinaryIO) -> None:
        header = _header(self.path)
        if header is None:
            raise InputError(f"{self.path} is not a run saved by markov")
        if header.version > VERSION:
            raise InputError(f"{self.path} is version {header.version}: upgrade markov_fast")
        if header.team is not None:
            # One agent would carry on without its specialist's restrictions.
            raise InputError(f"{self.path} is a team's run, which cannot be resumed")
        self.working_dir = Path(header.working_dir)
        whole = 0
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n"):
                # The process died in the middle of this record.
                file.truncate(whole)
                break
            whole += len(line)
            try:
                self._apply(_RECORD.validate_python(json.loads(line)))
            except ValueError as error:
                raise InputError(f"{self.path}, line {number}: {explain(error)}") from None
        self.settle()

    def settle(self) -> None:
        """Give a command that was cut off a result that says so."""
        if self.steps and self.steps[-1].command and not self.steps[-1].result:
            self.add(Observed(result=_INTERRUPTED))

    def _apply(self, record: TraceRecord) -> None:
        if isinstance(record, Asked):
            self.request, self.unanswered = record, []
        elif isinstance(record, ModelCall):
            self.usage += record.usage
            self._since_step += record.usage
        elif isinstance(record, Decided):
            if self.request is None or self.unanswered is None:
                raise ValueError("a step without a request")
            said = record.state, record.command, record.reply
            self.steps.append(Step(len(self.steps) + 1, self.request, *said, self._since_step))
            self._since_step = Usage()
            self.unanswered = [*self.unanswered, self.steps[-1]] if record.command else None
        elif isinstance(record, Observed):
            if not self.unanswered:
                raise ValueError("a result without a command")
            step = replace(self.steps[-1], result=record.result, warning=record.warning)
            self.steps[-1] = self.unanswered[-1] = step


def _header(path: Path) -> Begun | None:
    with path.open("rb") as file:
        line = file.readline(1 << 16)
    try:
        return Begun.model_validate_json(line) if line.endswith(b"\n") else None
    except ValueError:
        return None


def _find(name: str, working_dir: Path) -> Path:
    runs = private_folder("runs")
    if name:
        for path in (runs / f"{name}.jsonl", Path(name)):
            if path.is_file():
                return path
        raise InputError(f"no run named {name} in {runs}")
    for path in sorted(runs.glob("*.jsonl"), key=lambda path: -path.stat().st_mtime):
        if (header := _header(path)) and (header.working_dir, header.team) == (
            str(working_dir),
            None,
        ):
            return path
    raise InputError(f"no run to resume for {working_dir}")
