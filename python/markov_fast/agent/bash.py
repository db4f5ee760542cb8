"""Running one bash command at a time, within bounds."""

import os
import select
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from markov_fast.agent.providers import is_secret, redact
from markov_fast.agent.runtime import Stopped, clip
from markov_fast.agent.sandbox import confinement, find_bubblewrap, git_paths
from markov_fast.agent.user_settings import UserSettings
from markov_fast.errors import InputError

_KEPT_BYTES = 1 << 16
_OUTPUT_CHARS = 9_000
_POLL_SECONDS = 0.02
_SHOW_SECONDS = 0.1
_SANDBOX_FAILED = "not run: the sandbox failed"
_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "NO_COLOR": "1",
    "TERM": "dumb",
    "PYTHONUNBUFFERED": "1",
}


@dataclass(frozen=True, kw_only=True)
class Policy:
    """What commands may do. With `confirm` None, they are confirmed unless sandboxed."""

    sandbox: bool = True
    confirm: bool | None = None
    write: bool = True
    network: bool = False
    timeout: float = 120.0


@dataclass(frozen=True)
class Execution:
    """`exit_code` is None for a command that was killed or never started; `note` says why."""

    output: str = ""
    exit_code: int | None = None
    note: str = ""
    ran: bool = True
    seconds: float = 0.0

    @property
    def observation(self) -> str:
        heading = self.note or f"exit code {self.exit_code}"
        return f"[{heading}]\n{self.output}".rstrip()

    def require_sandbox(self) -> None:
        """Raises if it was the sandbox that failed, and not the command."""
        if self.note == _SANDBOX_FAILED:
            raise Stopped("sandbox_error", f"The sandbox failed: {self.output.strip()}")


class Shell:
    """Bash in one folder. `approve` is asked about each command if the policy says so.

    `on_output` is given a running command's output so far, whenever that has grown.
    """

    def __init__(
        self, folder: Path, settings: UserSettings, policy: Policy, approve: Callable[[str], bool]
    ) -> None:
        self.folder = folder.resolve()
        if not self.folder.is_dir():
            raise InputError(f"the working folder {folder} does not exist")
        if self.folder.is_relative_to(settings.path.parent.resolve()):
            raise InputError(f"{folder} holds the agent's settings; work in another folder")
        if not (bash := shutil.which("bash")):
            raise InputError("the agent needs bash, which is not on the PATH")
        self._bash, self._settings, self._policy = bash, settings, policy
        self._bubblewrap = find_bubblewrap() if policy.sandbox else None
        if self._bubblewrap and self.folder == self.folder.parent:
            raise InputError("a sandbox around / would confine nothing; work in a project's folder")
        self.is_sandboxed = self._bubblewrap is not None
        self.confirms = not self.is_sandboxed if policy.confirm is None else policy.confirm
        self.approve = approve
        self.on_output: Callable[[str], None] | None = None
        # Settled now, so that no command can widen what later ones may write.
        self._git_paths = git_paths(self.folder) if self.is_sandboxed else []
        self._scratch = tempfile.TemporaryDirectory(prefix="markov-", ignore_cleanup_errors=True)

    def close(self) -> None:
        self._scratch.cleanup()

    @property
    def mode(self) -> str:
        """The protection in force, in words."""
        if not self.is_sandboxed:
            return "no sandbox: you confirm each command" if self.confirms else "UNCONFINED"
        git = " and .git" if any(is_writable for _, is_writable in self._git_paths) else ""
        parts = [
            f"writes in folder{git} only" if self._policy.write else "read-only",
            "network on" if self._policy.network else "no network",
            *(["you confirm"] if self.confirms else []),
        ]
        return f"sandbox: {', '.join(parts)}"

    def redact(self, text: str) -> str:
        return redact(text, self._settings.secrets())

    def keep(self, name: str, text: str) -> Path:
        """Put `text` in a temporary file, and return the path at which commands find it."""
        file = Path(self._scratch.name, name)
        file.write_text(self.redact(text), encoding="utf-8")
        return Path("/tmp", name) if self.is_sandboxed else file

    def run(self, command: str, checkpoint: Callable[[], None] = lambda: None) -> Execution:
        if self.confirms and not self.approve(command):
            return Execution(note="not run: the user declined this command", ran=False)
        result = self._execute(command, checkpoint)
        # Bubblewrap's own faults exit as a command's do, so one that cannot fail is tried.
        is_suspect = result.output.startswith("bwrap:") if result.ran else "bwrap" in result.note
        if self.is_sandboxed and result.exit_code != 0 and is_suspect:
            trial = self.try_out()
            return result if trial.exit_code == 0 else trial
        return result

    def try_out(self) -> Execution:
        """Run a command that fails only if the sandbox does."""
        trial = self._execute("true", lambda: None)
        if trial.exit_code == 0:
            return trial
        return Execution(trial.output or trial.observation, note=_SANDBOX_FAILED, ran=False)

    def _execute(self, command: str, checkpoint: Callable[[], None]) -> Execution:
        started = shown_at = time.monotonic()
        try:
            checkpoint()
            process = self._start(command)
        except (OSError, ValueError, Stopped) as error:
            return Execution(note=f"not run: {error}", ran=False)
        output, note, shown = _Ends(), "", 0
        with process:
            assert process.stdout
            pipe = process.stdout.fileno()
            try:
                while process.poll() is None:
                    checkpoint()
                    if time.monotonic() - started > self._policy.timeout:
                        raise Stopped("timeout", f"timed out after {self._policy.timeout:g} s")
                    if output.read(pipe, _POLL_SECONDS) == b"":
                        with suppress(subprocess.TimeoutExpired):
                            process.wait(_POLL_SECONDS)
                    is_due = output.size > shown and time.monotonic() - shown_at > _SHOW_SECONDS
                    if self.on_output and is_due:
                        shown, shown_at = output.size, time.monotonic()
                        self.on_output(self._presentable(output))
            except Stopped as stop:
                note = f"killed: {stop}"
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            # Bounded, since a process that left the group may write for ever.
            for _ in range(32):
                if not output.read(pipe, 0):
                    break
        text, code = self._presentable(output), None if note else process.returncode
        return Execution(text, code, note, seconds=round(time.monotonic() - started, 3))

    def _presentable(self, output: "_Ends") -> str:
        return clip(self.redact(output.text()), _OUTPUT_CHARS)

    def _start(self, command: str) -> "subprocess.Popen[bytes]":
        arguments = [self._bash, "-c", command]
        if self._bubblewrap:
            file = self._settings.path
            limits = confinement(
                self.folder,
                scratch=Path(self._scratch.name),
                hidden=[file.parent.resolve(), file.resolve()],
                write=self._policy.write,
                network=self._policy.network,
                shared=self._git_paths,
            )
            arguments = [self._bubblewrap, *limits, *arguments]
        saved = self._settings.keys
        environment = {
            name: value
            for name, value in os.environ.items()
            if not is_secret(name) and name not in saved
        }
        return subprocess.Popen(
            arguments,
            cwd=self.folder,
            env=environment | _UNATTENDED,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )


class _Ends:
    """Both ends of a stream of any length. The seam lies in the part that `clip` leaves out."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self.size = 0

    def read(self, pipe: int, seconds: float) -> bytes | None:
        """The bytes read: empty at the end of the stream, None if there are none yet."""
        if not select.select([pipe], [], [], seconds)[0]:
            return None
        chunk = os.read(pipe, _KEPT_BYTES)
        self._kept += chunk
        self.size += len(chunk)
        del self._kept[_KEPT_BYTES:-_KEPT_BYTES]
        return chunk

    def text(self) -> str:
        return self._kept.decode(errors="replace").replace("\0", "\ufffd")
