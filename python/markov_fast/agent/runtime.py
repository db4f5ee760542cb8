"""The SKILL.state runtime (Badhe, Tiwari and Chung, arXiv:2608.26263).

A model sees a state instead of a history, so its prompt does not grow. This file needs only
pydantic, and can be copied into another project as it is.
"""

import json
import re
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

State = TypeVar("State", bound=BaseModel)
Parsed = TypeVar("Parsed")

_PROTOCOL = """\
You have no memory but the state. You see the request, the state, and your last action with its \
observation. That observation is shown once: save what you will need from it now.

Answer with one JSON object, either
{"reasoning": "...", "state_patch": {...}, "action": "..."} to act, or
{"reasoning": "...", "state_patch": {...}, "reply": "..."} to stop and answer the user.
The reasoning is discarded. The patch merges into the state before the action runs: omitted keys \
stay, objects merge key by key, null deletes, and a list is replaced whole."""

_ANSWER_START = re.compile(r'\{\s*"(?:reasoning|state_patch|action|reply)"')
_ACTION_CHARS = 2_000
_ERROR_CHARS = 600


@dataclass(frozen=True)
class Usage:
    """Tokens and their price. `cost_usd` is None where a price is unknown."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        mine, theirs = self.cost_usd, other.cost_usd
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if mine is None or theirs is None else mine + theirs,
        )


@dataclass(frozen=True)
class Prompt:
    """One question to a model. `system` and `schema` are the same at every step of a run."""

    system: str
    user: str
    schema: dict[str, Any]
    checkpoint: Callable[[], None] = lambda: None
    """Raises when the run is cancelled or out of time. Call it while waiting."""


@dataclass(frozen=True)
class Completion:
    text: str
    usage: Usage = Usage()


class Model(Protocol):
    def complete(self, prompt: Prompt, /) -> Completion: ...


class Stopped(Exception):
    """A run ended without a reply. `reason` is a short name, such as `step_limit`."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Bounds on a run. Sizes are in characters; `retries` is for each step."""

    steps: int = 100
    cost_usd: float = 3.0
    seconds: float = 3600.0
    retries: int = 3
    request_chars: int = 20_000
    state_chars: int = 12_000
    observation_chars: int = 10_000

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (value >= 0 if name == "retries" else value > 0):
                raise ValueError(f"the limit on {name} must be above zero, not {value}")


@dataclass
class Budget:
    """What has been spent against `limits`. Runs that share a budget share its limits."""

    limits: Limits = Limits()
    steps: int = field(default=0, init=False)
    usage: Usage = field(default=Usage(), init=False)
    _priced_usd: float = field(default=0.0, init=False)
    _started: float = field(default_factory=time.monotonic, init=False)
    _cancelled: threading.Event = field(default_factory=threading.Event, init=False)

    def cancel(self) -> None:
        """Stop at the next checkpoint. Any thread may call this."""
        self._cancelled.set()

    def checkpoint(self) -> None:
        if self._cancelled.is_set():
            raise Stopped("cancelled", "Cancelled.")
        if time.monotonic() - self._started >= self.limits.seconds:
            raise Stopped("time_limit", f"Stopped at the limit of {self.limits.seconds:g} s.")

    def call(self, model: Model, prompt: Prompt) -> Completion:
        """Call the model if the limits allow it, and count the cost."""
        self.checkpoint()
        if self.steps >= self.limits.steps:
            raise Stopped("step_limit", f"Stopped at the limit of {self.limits.steps} steps.")
        if self._priced_usd >= self.limits.cost_usd:
            raise Stopped("cost_limit", f"Stopped at the limit of ${self.limits.cost_usd:g}.")
        completion = model.complete(replace(prompt, checkpoint=self.checkpoint))
        self.usage += completion.usage
        self._priced_usd += completion.usage.cost_usd or 0.0
        self.checkpoint()
        return completion


@dataclass(frozen=True)
class StepEvent(Generic[State]):
    """One step: the state after its patch, and an action with its observation or else a reply."""

    state: State
    patch: dict[str, Any]
    action: str | None
    reply: str | None
    observation: str | None = None
    step: int = 0
    usage: Usage = Usage()
    rejected: tuple[str, ...] = ()
    """Why each earlier answer at this step was refused."""


def run(
    model: Model,
    state: State,
    *,
    instructions: str,
    request: str,
    act: Callable[[str], str],
    budget: Budget | None = None,
    last_action: str = "",
    observation: str = "",
    review: Callable[[StepEvent[State]], None] | None = None,
) -> Iterator[StepEvent[State]]:
    """Yield each step until the model replies; raise `Stopped` if it cannot.

    `act` carries out an action and returns what was observed. `review` sees each valid step
    before its action runs, and may raise ValueError to have the model answer again.
    """
    budget = budget or Budget()
    limits = budget.limits
    for name, size, most in [
        ("request", len(request), limits.request_chars),
        ("state", len(_as_json(state)), limits.state_chars),
    ]:
        if size > most:
            raise ValueError(f"the {name} has {size:,} characters; the limit is {most:,}")
    state_schema = type(state).model_json_schema()
    system = (
        f"{instructions.strip()}\n\n{_PROTOCOL}\n\nThe state holds at most {limits.state_chars} "
        f"characters, and has this schema:\n{_compact(state_schema)}"
    )
    schema = _answer_schema(state_schema)

    def accept(text: str) -> StepEvent[State]:
        event = replace(_decide(text, state, limits.state_chars), step=budget.steps + 1)
        if review:
            review(event)
        return event

    while True:
        sections = {
            "request": request,
            "state": _as_json(state),
            "last_action": clip(last_action, _ACTION_CHARS),
            "observation": clip(observation, limits.observation_chars),
        }
        user = "\n".join(f"<{name}>\n{text}\n</{name}>" for name, text in sections.items() if text)
        event, usage, rejected = ask(model, Prompt(system, user, schema), accept, budget)
        budget.steps += 1
        event = replace(event, usage=usage, rejected=rejected)
        if event.action is None:
            yield event
            return
        state, last_action = event.state, event.action
        observation = clip(act(last_action), limits.observation_chars)
        yield replace(event, observation=observation)


def ask(
    model: Model, prompt: Prompt, parse: Callable[[str], Parsed], budget: Budget
) -> tuple[Parsed, Usage, tuple[str, ...]]:
    """Ask until `parse` raises no ValueError. Returns its result, the usage and the errors."""
    usage, errors, attempt = Usage(), list[str](), prompt
    for _ in range(budget.limits.retries + 1):
        completion = budget.call(model, attempt)
        usage += completion.usage
        try:
            return parse(completion.text), usage, tuple(errors)
        except ValueError as error:
            errors.append(clip(explain(error), _ERROR_CHARS))
        complaint = f"Your answer was refused, and nothing was changed or run: {errors[-1]}"
        attempt = replace(prompt, user=f"{prompt.user}\n<error>\n{complaint}\n</error>")
    raise Stopped(
        "invalid_answers", f"The model gave {len(errors)} unusable answers. The last: {errors[-1]}"
    )


def merge(target: Any, patch: Any) -> Any:
    """Apply a JSON merge patch (RFC 7386), changing neither argument."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge(merged.get(key), value)
    return merged


def clip(text: str, most: int) -> str:
    """At most `most` characters, taken from both ends: errors tend to come last."""
    if len(text) <= most:
        return text
    gap = "\n[... middle left out ...]\n"
    half = (most - len(gap)) // 2
    return text[:half] + gap + text[-half:] if half > 0 else text[:most]


def explain(error: ValueError) -> str:
    """The error on one line, without the values that pydantic would quote."""
    if not isinstance(error, ValidationError):
        return str(error)
    faults = ((".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors())
    return "; ".join(f"{place}: {message}" if place else message for place, message in faults)


class _Answer(BaseModel, extra="forbid"):
    reasoning: Any = None
    state_patch: dict[str, Any] | None
    action: str | None = None
    reply: str | None = None


def _decide(text: str, state: State, most: int) -> StepEvent[State]:
    answer = _Answer.model_validate_json(_last_answer(text))
    action, reply = (
        said if said and said.strip() else None for said in (answer.action, answer.reply)
    )
    if (action is None) == (reply is None):
        raise ValueError('give exactly one of "action" and "reply"')
    patch = answer.state_patch or {}
    merged = _compact(merge(json.loads(_as_json(state)), patch))
    patched = type(state).model_validate_json(merged, extra="forbid")
    if (size := len(_as_json(patched))) > most:
        raise ValueError(f"the state would have {size} characters, over {most}: delete or shorten")
    return StepEvent(patched, patch, action, reply)


def _last_answer(text: str) -> str:
    """The answer's JSON, from among any prose and code fences."""
    decoder, end = json.JSONDecoder(strict=False), 0
    answer, fault = None, 'no JSON object with "state_patch" was found'
    for start in _ANSWER_START.finditer(text):
        if start.start() < end:
            continue
        try:
            value, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            # An earlier object was a draft, and must not run in place of the broken one.
            answer, fault, end = None, f"the JSON is not valid: {error}", error.pos
        except RecursionError:
            raise ValueError("the JSON is nested too deeply") from None
        else:
            answer = value if "state_patch" in value else answer
    if answer is None:
        raise ValueError(fault)
    return json.dumps(answer, allow_nan=False)


def _answer_schema(state_schema: dict[str, Any]) -> dict[str, Any]:
    """For servers that constrain their output. The runtime validates whatever they do."""

    def patch_of(schema: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in schema or "anyOf" in schema or "oneOf" in schema:
            return {}
        if schema.get("type") != "object":
            return {"type": schema["type"]} if "type" in schema else {}
        fields, values = schema.get("properties", {}), schema.get("additionalProperties", False)
        return {
            "type": "object",
            "properties": {name: or_null(part) for name, part in fields.items()},
            "additionalProperties": or_null(values) if isinstance(values, dict) else values,
        }

    def or_null(schema: dict[str, Any]) -> dict[str, Any]:
        return {"anyOf": [patch, {"type": "null"}]} if (patch := patch_of(schema)) else {}

    text = {"type": "string"}
    patch = patch_of(state_schema) or {"type": "object"}
    return {
        "type": "object",
        "anyOf": [
            {
                "type": "object",
                "properties": {"reasoning": text, "state_patch": patch, last: text},
                "required": ["reasoning", "state_patch", last],
                "additionalProperties": False,
            }
            for last in ("action", "reply")
        ],
    }


def _as_json(state: BaseModel) -> str:
    return state.model_dump_json(by_alias=True, round_trip=True)


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
