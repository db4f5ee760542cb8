"""Specialists who share one state, and take turns as a router or a coordinator decides."""

import json
import os
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from markov_fast.agent.bash import Policy, Shell
from markov_fast.agent.client import ModelClient
from markov_fast.agent.coder import CodingAgent, CodingState, Recorded, TurnOutcome, check_request
from markov_fast.agent.runtime import Budget, Limits, Prompt, Stopped, Usage, ask, clip
from markov_fast.agent.team_file import TeamFile
from markov_fast.agent.trace import Ended, Step, Trace
from markov_fast.agent.user_settings import UserSettings
from markov_fast.errors import InputError

_LOG_VERSION = 1
_QUOTED_CHARS = 8_000


class TeamState(CodingState):
    hand_over: str = Field(
        default="",
        max_length=1_000,
        description="Set with your reply if work remains for a colleague: what to do, as a request",
    )


@dataclass(frozen=True)
class HandOver:
    """Who was given a request, and on what evidence. `suggested` is the router's first choice."""

    text: str
    previous_destination: str | None
    destination: str
    decided_by: Literal["router", "coordinator", "sole_choice"]
    suggested: str | None
    reason: str
    score: float
    support: int


@dataclass(frozen=True)
class TeamReport:
    outcomes: list[TurnOutcome]
    hand_overs: list[HandOver]
    coordinator_calls: int
    coordinator_requests: int
    usage: Usage

    @property
    def calls_avoided(self) -> int:
        return sum(each.decided_by == "router" for each in self.hand_overs)

    def to_dict(self) -> dict[str, Any]:
        return {"schema_version": 1, **asdict(self), "calls_avoided": self.calls_avoided}


class Team(ExitStack):
    """Everything is checked on construction, before any model is paid."""

    def __init__(
        self,
        roster: TeamFile,
        trace: Trace,
        *,
        settings: UserSettings,
        policy: Policy,
        log: Path,
        model: str | None = None,
        approve: Callable[[str], bool],
        on_step: Callable[[Step], None],
        say: Callable[[str], None],
    ) -> None:
        super().__init__()

        def connect(own: str | None) -> ModelClient:
            return ModelClient(model or own or roster.model or settings.model, on_retry=say)

        self._roster, self._trace, self._say = roster, trace, say
        self._router = roster.make_router()
        self._coordinator = connect(roster.coordinator.model)
        self._hand_overs: list[HandOver] = []
        self._agents: dict[str, CodingAgent] = {}
        with ExitStack() as opened:
            for name, one in roster.specialists.items():
                rights = replace(
                    policy, write="write" in one.permissions, network="network" in one.permissions
                )
                shell = Shell(trace.working_dir, settings, rights, approve)
                opened.enter_context(closing(shell))
                is_restricted = not (rights.write and rights.network)
                if is_restricted and not (shell.is_sandboxed or shell.confirms):
                    raise InputError(
                        f"{name}'s permissions cannot be enforced with neither a sandbox nor "
                        "confirmation. Use bubblewrap, drop --no-confirm, or grant them all"
                    )
                trace.redact = shell.redact
                self._agents[name] = CodingAgent(
                    connect(one.model), shell, trace, on_step, specialist=name
                )
            descriptor = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            self._log = opened.enter_context(os.fdopen(descriptor, "a", encoding="utf-8"))
            self.push(opened.pop_all())

    def run(self, requests: Sequence[str], allowed: Sequence[str] = ()) -> TeamReport:
        """Take the requests in turn, until one is stopped. Limits apply to each."""
        allowed = list(dict.fromkeys(allowed or self._agents))
        if unknown := set(allowed) - set(self._agents):
            raise InputError(f"no specialist {min(unknown)!r}; there are {', '.join(self._agents)}")
        limits = Limits(**self._roster.limits.model_dump(exclude={"hand_overs"}))
        for request in requests:
            if not request.strip():
                raise InputError("a request is empty")
            check_request(request, Budget(limits))
        outcomes = []
        for request in requests:
            budget = Budget(limits)
            try:
                outcomes.append(self._serve(request, allowed, budget))
            except Stopped as stop:
                self._trace.add(Ended(status=stop.reason))
                outcomes.append(TurnOutcome(stop.reason, str(stop), budget.steps, budget.usage))
            if not outcomes[-1].replied:
                break
        client = self._coordinator
        return TeamReport(
            outcomes, self._hand_overs, client.calls, client.requests, self._trace.usage
        )

    def _serve(self, request: str, allowed: list[str], budget: Budget) -> TurnOutcome:
        text, brief, candidates = request, request, allowed
        for _ in range(most := self._roster.limits.hand_overs):
            name = self._choose(text, brief, candidates, budget)
            specialist = self._roster.specialists[name]
            hands_to = allowed if specialist.hands_to is None else specialist.hands_to
            candidates = [other for other in allowed if other in hands_to and other != name]
            instructions = (
                f"You are {name}, one of a team that shares the state. {specialist.instructions}\n"
                f"Colleagues who can take over:\n{self._introduce(candidates) or 'none'}"
            )
            last = self._trace.steps[-1].state if self._trace.steps else {}
            state = TeamState.model_validate(last | {"hand_over": ""})
            agent = replace(self._agents[name], instructions=instructions)
            outcome = agent.turn(brief, budget, state)
            if not outcome.replied or not (
                text := self._trace.steps[-1].state["hand_over"].strip()
            ):
                return outcome
            self._say(f"{name}: {outcome.message}")
            if not candidates:
                raise Stopped("not_allowed", f"{name} may hand over to nobody. Left to do: {text}")
            brief = f"{text}\n\n(From {name}. The user asked: {clip(request, _QUOTED_CHARS)})"
        raise Stopped(
            "hand_over_limit", f"Stopped at the limit of {most} hand-overs. Left to do: {text}"
        )

    def _choose(self, text: str, brief: str, candidates: list[str], budget: Budget) -> str:
        previous = self._hand_overs[-1].destination if self._hand_overs else None
        route = self._router.route(text, previous=previous, allowed=candidates)
        by: Literal["router", "coordinator", "sole_choice"]
        if len(candidates) == 1:
            name, by, why = candidates[0], "sole_choice", "the only choice"
        elif route.direct and route.destination:
            name, by, why = route.destination, "router", f"routed directly at {route.score:.2f}"
        else:
            name, by = self._coordinate(brief, candidates, budget), "coordinator"
            why = f"chosen by the coordinator ({route.reason.replace('_', ' ')})"
        suggested = route.ranked[0].destination if route.ranked else None
        self._record(
            HandOver(
                self._trace.redact(text),
                *(previous, name, by, suggested),
                *(route.reason, route.score, route.support),
            )
        )
        self._say(f"→ {name}, {why}; {self._agents[name].shell.mode}")
        return name

    def _coordinate(self, brief: str, candidates: list[str], budget: Budget) -> str:
        """The coordinator has no shell: it can only name one of those the router could have."""

        def parse(answer: str) -> str:
            named = re.findall(r'"specialist"\s*:\s*("(?:[^"\\]|\\.)*")', answer)
            if not named or (name := json.loads(named[-1])) not in candidates:
                raise ValueError(f'"specialist" must be one of {", ".join(candidates)}')
            return str(name)

        system = (
            f"Choose who should handle the request. {self._roster.coordinator.instructions}\n"
            f'{self._introduce(candidates)}\nAnswer with JSON: {{"specialist": "NAME"}}'
        )
        if self._trace.steps and (last := self._trace.steps[-1]).reply:
            brief += f"\n\n({last.request.specialist} last said: {clip(last.reply, _QUOTED_CHARS)})"
        choice = {"specialist": {"type": "string", "enum": candidates}}
        schema = {"type": "object", "properties": choice, "required": ["specialist"]}
        model = Recorded(self._coordinator, self._trace)
        return ask(model, Prompt(system, brief, schema), parse, budget)[0]

    def _introduce(self, names: list[str]) -> str:
        team = self._roster.specialists
        return "\n".join(
            f"- {name}: {team[name].description or team[name].instructions}" for name in names
        )

    def _record(self, hand_over: HandOver) -> None:
        self._hand_overs.append(hand_over)
        context = {
            "version": _LOG_VERSION,
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
            "dialogue_id": self._trace.path.stem,
        }
        row = context | asdict(hand_over) | {"reviewed": False}
        print(json.dumps(row, ensure_ascii=False), file=self._log, flush=True)
