"""What a batch checks before any model is paid, and what it tells the user."""

import shlex
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

from markov_fast._sanitize import printable, shortened
from markov_fast.agent.bash import Policy, Shell
from markov_fast.agent.batch.runner import Job, Runner
from markov_fast.agent.batch.store import Result, Store
from markov_fast.agent.batch.tasks import read_tasks
from markov_fast.agent.coder import check_request
from markov_fast.agent.headless import conclude, exit_code, say
from markov_fast.agent.project_notes import NOTES_CHARS, read_notes
from markov_fast.agent.runtime import Budget, Limits
from markov_fast.agent.user_settings import UserSettings
from markov_fast.errors import InputError
from markov_fast.report.wording import counted, dollars

_MESSAGE_CHARS = 300
_VERDICTS = {
    True: ("passed", "green"),
    False: ("failed", "red"),
    None: ("infrastructure", "yellow"),
}


def read_instructions(file: Path) -> str:
    if len(text := read_notes(file)) > NOTES_CHARS:
        raise InputError(f"{file} has {len(text):,} characters, and the limit is {NOTES_CHARS:,}")
    return text


def plan(file: Path, repeats: int, limits: Limits | None) -> list[Job]:
    """Every task once before any twice, so that a batch that is cut short is still even."""
    tasks = read_tasks(file)
    for number, task in enumerate(tasks, 1):
        try:
            if limits:
                check_request(task.prompt, Budget(limits))
        except InputError as error:
            raise InputError(f"{file}, task {number}: {error}") from None
    return [Job(task, repeat) for repeat in range(1, repeats + 1) for task in tasks]


def confinement(settings: UserSettings, policy: Policy, *, may_lack: bool) -> str:
    """The protection that every run will have, in words."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Shell(Path(folder), settings, policy, lambda _: False)) as shell,
    ):
        if not (shell.is_sandboxed or may_lack):
            raise InputError(
                "there is no sandbox, and a batch has nobody to confirm its commands. Use "
                "bubblewrap, or let them run unconfined with --no-confirm"
            )
        return shell.mode


def say_start(job: Job) -> None:
    say(f"      {_label(job)}: started", dim=True)


def carry_out(runner: Runner, planned: list[Job], at_once: int, mode: str, *, as_json: bool) -> int:
    """Returns the exit code."""
    waiting, store = runner.waiting(planned), runner.store
    done, was_cancelled, has_warned = len(planned) - len(waiting), False, False
    earlier = f", of which {done:,} finished earlier" if done else ""
    say(f"{runner.player} ({mode}): {counted(len(planned), 'run')}{earlier}")
    try:
        with closing(runner.run(waiting, at_once)) as finished:
            for job, result in finished:
                done += 1
                _say_result(f"[{done}/{len(planned)}] {_label(job)}", result)
                if result.cost_usd is None and result.is_resolved is not None and not has_warned:
                    has_warned = True
                    say("This run's cost is unknown, so no cost limit counts it.", fg="yellow")
    except KeyboardInterrupt:
        was_cancelled = True
    verdicts = [store.results[job.name].is_resolved for job in planned if job.name in store.results]
    counts = {word: verdicts.count(verdict) for verdict, (word, _) in _VERDICTS.items()}
    counts["not_run"] = len(planned) - len(verdicts)
    _summarise(store, counts, len(planned), as_json=as_json)
    if not (counts["not_run"] or counts["infrastructure"]):
        say(f"Next: {_next_command(store)}")
        return 0
    if store.spent_usd >= runner.most_usd:
        say(f"Stopped at the total limit of ${runner.most_usd:g}. Raise it to carry on.", fg="red")
    else:
        say("Run the same command again for the runs that have no verdict.", fg="yellow")
    return exit_code("cancelled") if was_cancelled else 1


def _label(job: Job) -> str:
    return f"task {printable(job.task.id)}" + (f" (run {job.repeat})" if job.repeat > 1 else "")


def _say_result(heading: str, result: Result) -> None:
    verdict, colour = _VERDICTS[result.is_resolved]
    status = result.failure_mode
    why = f" ({status})" if status and status != "replied" and not result.is_resolved else ""
    cost = "cost unknown" if result.cost_usd is None else dollars(result.cost_usd)
    figures = f"{counted(result.steps, 'step')}, {cost}, {result.seconds:.0f} s"
    say(f"{heading}: {verdict}{why}; {figures}", fg=colour)
    if result.is_resolved is None and result.message:
        say(f"      {shortened(' '.join(result.message.split()), _MESSAGE_CHARS)}", fg=colour)


def _summarise(store: Store, counts: dict[str, int], runs: int, *, as_json: bool) -> None:
    if as_json:
        facts = {"schema_version": 1, "variant": store.variant, "out": str(store.out), "runs": runs}
        conclude(facts | counts | {"spent_usd": store.spent_usd})
        return
    words = {"infrastructure": "lost to infrastructure", "not_run": "not run"}
    parts = [
        f"{count:,} {words.get(name, name)}"
        for name, count in counts.items()
        if count or name not in words
    ]
    spent = f"{dollars(store.spent_usd)} spent"
    if any(result.cost_usd is None for result in store.results.values()):
        spent = f"at least {spent}" if store.spent_usd else "cost unknown"
    conclude(f"{store.variant}: {', '.join(parts)}; {spent}")


def _next_command(store: Store) -> str:
    others = [path for path in store.out.glob("variant=*") if path != store.folder]
    if not (others := [path for path in others if any(path.glob("*.run*"))]):
        return shlex.join(["markov-fast", "analyze", str(store.out)])
    oldest = min(others, key=lambda path: path.stat().st_mtime)
    baseline = unquote(oldest.name.partition("=")[2])
    return shlex.join(
        ["markov-fast", "compare", str(store.out), "-b", baseline, "-c", store.variant]
    )
