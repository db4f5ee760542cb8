"""Running the tasks, several at a time, and judging each by its check."""

import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from markov_fast.agent.bash import Execution, Policy, Shell
from markov_fast.agent.batch.players import Abandoned, Attempt, Player, stand_in
from markov_fast.agent.batch.store import Result, Store, digest, run_name
from markov_fast.agent.batch.tasks import Task
from markov_fast.agent.batch.workspace import copy_folder
from markov_fast.agent.changes import Change, Snapshot
from markov_fast.agent.providers import redact
from markov_fast.agent.runtime import Stopped, clip
from markov_fast.agent.user_settings import UserSettings
from markov_fast.analysis.audit.statuses import is_infrastructure
from markov_fast.errors import InputError, MarkovError, MarkovWarning

_DIFF_CHARS = 50_000
_OF_THE_TASK = ("prompt", "check")


@dataclass(frozen=True)
class Job:
    task: Task
    repeat: int

    @property
    def name(self) -> str:
        return run_name(self.task, self.repeat)


@dataclass
class _Progress:
    """What is known of a run so far. A fault leaves the rest as it is."""

    attempt: Attempt = field(default_factory=lambda: Attempt(None))
    changes: list[Change] = field(default_factory=list)
    check: Execution | None = None


@dataclass
class Runner:
    player: Player
    store: Store
    settings: UserSettings
    policy: Policy
    most_usd: float
    on_start: Callable[[Job], None]
    _stopping: threading.Event = field(default_factory=threading.Event, init=False)

    def waiting(self, jobs: list[Job]) -> list[Job]:
        """Those without a verdict. The others must have been run as these would be."""
        tasks = {job.task.id: job.task for job in jobs}
        results = self.store.results.items()
        judged = {name: result for name, result in results if result.is_resolved is not None}
        for name, result in judged.items():
            task = tasks.get(result.task_name)
            for what, value in self._setup(task).items():
                if result.setup.get(what) != value:
                    raise InputError(
                        f"{self.store.folder / name} was run with another {what}, and one variant "
                        "must not mix the two. Give another --variant, or remove the earlier runs."
                    )
        return [job for job in jobs if job.name not in judged]

    def run(self, jobs: list[Job], at_once: int) -> Generator[tuple[Job, Result], None, None]:
        """Yields each run as it is saved. At the cost limit, the rest are left out."""
        with warnings.catch_warnings(), ThreadPoolExecutor(at_once) as pool:
            # Of damage in a trace, `analyze` will tell.
            warnings.simplefilter("ignore", MarkovWarning)
            try:
                started = {pool.submit(self._try, job): job for job in jobs}
                for future in as_completed(started):
                    if result := future.result():
                        yield started[future], result
            finally:
                self._stopping.set()

    def checkpoint(self) -> None:
        if self._stopping.is_set():
            raise Abandoned

    def require_funds(self) -> None:
        if self.store.spent_usd >= self.most_usd:
            raise Abandoned

    def charge(self, usd: float | None) -> None:
        self.store.charge(usd)

    def _setup(self, task: Task | None) -> dict[str, Any]:
        confinement = {
            "--network": self.policy.network,
            "--command-timeout": str(self.policy.timeout),
        }
        of_task = {what: digest(getattr(task, what)) for what in _OF_THE_TASK if task}
        return self.player.setup | confinement | of_task

    def _try(self, job: Job) -> Result | None:
        try:
            self.checkpoint()
            self.require_funds()
            self.on_start(job)
            return self._run(job)
        except Abandoned:
            return None

    def _run(self, job: Job) -> Result:
        traces, started, progress = self.store.begin(), time.monotonic(), _Progress()
        try:
            self._play_and_check(job.task, traces, progress)
        except (Stopped, MarkovError, OSError) as fault:
            status = fault.reason if isinstance(fault, Stopped) else "setup_error"
            progress.attempt = replace(progress.attempt, status=status, message=str(fault))
        if not any(traces.iterdir()):
            stand_in(job.task, traces)
        attempt, check = progress.attempt, progress.check
        diff = "\n".join(
            line for each in progress.changes for line in (f"=== {each}", *(each.hunks or []))
        )
        result = Result(
            trial_name=f"{self.store.variant}/{job.name}",
            task_name=job.task.id,
            is_resolved=check.exit_code == 0 if check else None,
            failure_mode=attempt.status,
            message=self._storable(attempt.message),
            steps=attempt.steps,
            cost_usd=attempt.cost_usd,
            seconds=round(time.monotonic() - started, 3),
            check_output=check.observation if check else "",
            files_changed=[each.to_dict() for each in progress.changes],
            diff=clip(self._storable(diff), _DIFF_CHARS),
            setup=self._setup(job.task),
        )
        self.store.finish(job.name, traces, result)
        return result

    def _storable(self, text: str) -> str:
        return redact(text, self.settings.secrets()).encode(errors="replace").decode()

    def _play_and_check(self, task: Task, traces: Path, progress: _Progress) -> None:
        store = self.store
        with tempfile.TemporaryDirectory(dir=store.scratch, ignore_cleanup_errors=True) as place:
            copy = Path(place, task.folder.name)
            private = [store.out, store.folder, store.scratch, self.settings.path.parent]
            copy_folder(task.folder, copy, without=[path.resolve() for path in private])
            with closing(Shell(copy, self.settings, self.policy, lambda _: False)) as shell:
                shell.try_out().require_sandbox()
                before = Snapshot(copy)
                progress.attempt = self.player.play(task, shell, traces, self)
                progress.changes = before.changes()
                if is_infrastructure(progress.attempt.status or ""):
                    return
                check = shell.run(task.check, self.checkpoint)
                check.require_sandbox()
                progress.check = check
