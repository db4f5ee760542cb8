"""`markov -p`: one task, without the app."""

import json

import click

from markov_fast.agent import headless
from markov_fast.agent.bash import Shell
from markov_fast.agent.changes import Snapshot
from markov_fast.agent.client import ModelClient
from markov_fast.agent.coder import CodingAgent, check_request
from markov_fast.agent.project_notes import describe_notes
from markov_fast.agent.readout import inert, spending
from markov_fast.agent.runtime import Budget, Limits, clip
from markov_fast.agent.standard_input import Piped, StandardInput
from markov_fast.agent.trace import Trace
from markov_fast.errors import InputError
from markov_fast.report.wording import counted


def do_task(
    task: str, model: str, shell: Shell, trace: Trace, limits: Limits, *, as_json: bool
) -> int:
    """Returns the exit code."""
    client, source = ModelClient(model, on_retry=headless.say), StandardInput()
    headless.say(f"{client} in {shell.folder} ({shell.mode})")
    if notes := describe_notes(shell.folder):
        headless.say(notes, dim=True)
    if task.strip():
        check_request(task, Budget(limits))
        task = _with_input(task, source.material(confirms=shell.confirms), shell, limits)
    before, budget = Snapshot(shell.folder), Budget(limits)
    shell.approve = headless.approver(source, budget.checkpoint)
    outcome = CodingAgent(client, shell, trace, headless.StepPrinter()).turn(task, budget)
    changes = before.changes()
    if as_json:
        more = {"trace": str(trace.path), "files_changed": [each.to_dict() for each in changes]}
        click.echo(json.dumps(outcome.to_dict() | more, indent=2))
    elif outcome.replied:
        click.echo(inert(outcome.message))
    if not outcome.replied:
        headless.say(outcome.message, fg="red")
        headless.say(f"To carry on: markov --resume {trace.path.stem} -p")
    headless.say(f"{counted(outcome.steps, 'step')}; tokens {spending(outcome.usage)}", dim=True)
    headless.say_changes(changes, is_partial=before.is_partial)
    return headless.exit_code(outcome.status)


def _with_input(task: str, piped: Piped, shell: Shell, limits: Limits) -> str:
    if piped.shortfall:
        taken = "with what came" if piped.text else "without it"
        headless.say(
            f"Standard input {piped.shortfall}; going on {taken}. "
            "Redirect it from a file, or from /dev/null if there is none.",
            fg="yellow",
        )
    if not (text := shell.redact(piped.text)):
        return task

    def joined(heading: str, body: str) -> str:
        return f"{task}\n\n{heading}:\n<input>\n{body}\n</input>"

    heading = "The user piped this in" + (", and it may be incomplete" if piped.shortfall else "")
    if len(whole := joined(heading, text)) <= limits.request_chars:
        headless.say(f"Read {counted(len(text), 'character')} from standard input.", dim=True)
        return whole
    path = shell.keep("piped-input.txt", text)
    heading += f". Its middle is left out here; read that in {path}"
    if (room := limits.request_chars - len(joined(heading, ""))) < 0:
        raise InputError("the task leaves no room for the piped input; shorten it")
    headless.say(
        f"Standard input has {len(text):,} characters, and the limit is {limits.request_chars:,} "
        f"with the task. The model sees both ends, and can read the rest in {path}.",
        fg="yellow",
    )
    return joined(heading, clip(text, room))
