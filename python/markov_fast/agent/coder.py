"""The coding agent: the runtime, a shell, a monitor and a trace.

A reply that follows no command must begin "I ran nothing". The model is sent back once, and then
the words are added for it.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import BaseModel, Field

from markov_fast.agent.bash import Shell
from markov_fast.agent.project_notes import project_notes
from markov_fast.agent.repetition import Repetition
from markov_fast.agent.runtime import (
    Budget,
    Completion,
    Model,
    Prompt,
    StepEvent,
    Stopped,
    Usage,
    explain,
    run,
)
from markov_fast.agent.trace import Asked, Decided, Ended, ModelCall, Observed, Step, Trace
from markov_fast.errors import InputError

_ADMISSION = "I ran nothing"

_INSTRUCTIONS = f"""\
You are a software engineer, working in the user's project folder. Each action is one bash \
command, run there in a new shell with no input: `cd`, variables and background jobs do not last. \
Long output loses its middle, so read files in parts.

Look before you edit, make the smallest change that does the job, and check it by running \
something. Report only what you observed. Reply when the work is done, or to ask what only the \
user can tell you. If you reply without having run a command for this request, begin with \
"{_ADMISSION}."."""


class CodingState(BaseModel):
    task: str = Field(default="", description="What the user wants, with every constraint")
    plan: list[str] = Field(default=[], description="The steps that remain, next one first")
    facts: dict[str, str] = Field(default={}, description="Topic: what you found out")
    failed_approaches: dict[str, str] = Field(default={}, description="Attempt: why it failed")
    edits: dict[str, str] = Field(default={}, description="Path: what you changed there")
    verification: str = Field(default="", description="The last check you ran, and its result")


@dataclass(frozen=True)
class TurnOutcome:
    """How a turn ended. `status` is `replied`, or the reason for a stop."""

    status: str
    message: str
    steps: int
    usage: Usage

    @property
    def replied(self) -> bool:
        return self.status == "replied"

    def to_dict(self) -> dict[str, Any]:
        return {"schema_version": 1, **asdict(self)}


@dataclass(frozen=True)
class Recorded:
    """A model whose every call is in the trace, even one whose answer is then refused."""

    model: Model
    trace: Trace

    def complete(self, prompt: Prompt, /) -> Completion:
        completion = self.model.complete(prompt)
        self.trace.add(ModelCall(usage=completion.usage))
        return completion


@dataclass
class CodingAgent:
    """Carries on from the last step of `trace`.

    `on_step` is called when a step is decided, and again when its command has finished.
    """

    model: Model
    shell: Shell
    trace: Trace
    on_step: Callable[[Step], None] = lambda _: None
    instructions: str = ""
    specialist: str | None = None

    def turn(self, request: str, budget: Budget, state: CodingState | None = None) -> TurnOutcome:
        """Work on `request` until a reply or a stop. An empty one resumes the last."""
        trace = self.trace
        trace.redact = self.shell.redact
        if request.strip():
            check_request(request, budget)
            trace.add(Asked(text=request, model=str(self.model), specialist=self.specialist))
        elif trace.unanswered is None:
            raise InputError("there is no unfinished task to carry on; give a new one")
        status, message = "error", ""
        try:
            status, message = "replied", _TurnLoop(self, budget).work(state)
        except Stopped as stop:
            status, message = stop.reason, str(stop)
        except KeyboardInterrupt:
            status, message = "cancelled", "Cancelled."
        finally:
            trace.settle()
            trace.add(Ended(status=status))
        return TurnOutcome(status, message, budget.steps, budget.usage)


def check_request(request: str, budget: Budget) -> None:
    if len(request) > (most := budget.limits.request_chars):
        raise InputError(
            f"the task has {len(request):,} characters, and the limit is {most:,}; "
            "put the long part in a file and name that"
        )
    if any("\ud800" <= character <= "\udfff" for character in request):
        raise InputError("the task is not valid UTF-8 text")


class _TurnLoop:
    def __init__(self, agent: CodingAgent, budget: Budget) -> None:
        self._agent, self._trace, self._budget = agent, agent.trace, budget
        self._was_challenged = False
        earlier = self._trace.unanswered or []
        self._repetition = Repetition(len(self._trace.steps) - len(earlier))
        for step in earlier:
            if step.command and step.result:
                self._repetition.observe(step.command, step.result)
        self._repetition.forgive()

    def work(self, state: CodingState | None) -> str:
        agent, trace = self._agent, self._trace
        assert trace.request
        last = trace.steps[-1] if trace.steps else None
        try:
            state = state or CodingState.model_validate(last.state if last else {})
        except ValueError as error:
            raise InputError(f"{trace.path} holds an unusable state: {explain(error)}") from None
        notes = agent.shell.redact(project_notes(agent.shell.folder))
        instructions = [_INSTRUCTIONS, f"Shell: {agent.shell.mode}.", notes, agent.instructions]
        for _ in run(
            Recorded(agent.model, trace),
            state,
            instructions="\n\n".join(filter(None, instructions)),
            request=trace.request.text,
            act=self._act,
            budget=self._budget,
            last_action=(last.command or f"(replied) {last.reply}") if last else "",
            observation=last.observation if last else "",
            review=self._review,
        ):
            pass
        return trace.steps[-1].reply or ""

    def _review(self, event: StepEvent[CodingState]) -> None:
        reply, steps = event.reply, self._trace.unanswered or []
        has_run = any(step.result and step.result.ran for step in steps)
        if reply and not has_run and not reply.lstrip().lower().startswith(_ADMISSION.lower()):
            if not self._was_challenged:
                self._was_challenged = True
                raise ValueError(
                    f'you have run no command. Act, or begin the reply with "{_ADMISSION}."'
                )
            reply = f"{_ADMISSION}, so none of this is checked. {reply}"
        state = event.state.model_dump(mode="json")
        self._trace.add(Decided(state=state, command=event.action, reply=reply))
        self._agent.on_step(self._trace.steps[-1])

    def _act(self, command: str) -> str:
        result = self._agent.shell.run(command, self._budget.checkpoint)
        self._trace.add(Observed(result=result, warning=self._repetition.observe(command, result)))
        self._agent.on_step(step := self._trace.steps[-1])
        result.require_sandbox()
        self._repetition.stop_if_stuck()
        return step.observation
