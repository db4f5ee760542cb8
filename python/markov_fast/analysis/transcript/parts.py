"""What a transcript is made of. Times are nanoseconds since 1970, and steps count from 1."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from markov_fast.analysis.naming import RunName

MANY_TOKENS = 20_000
"""A turn that writes more to the cache is worth a remark."""


@dataclass
class Call:
    agent: str | None
    """None for the main agent."""
    step: int
    state: str
    outcome: str | None
    arrival: int
    tool: str
    input: str
    file: str
    place: str
    has_trace: bool
    """Whether `file` is a trace, and not the table that holds the call."""
    error: str | None
    exit_code: str | None
    time: int | None
    duration_ms: float | None
    turn: int | None
    prompt: int | None
    output_chars: int | None
    output_hash: str | None
    output: str | None
    has_failed: bool = False
    """It is an error, or a check whose output shows a failure."""
    cost_usd: float | None = None
    carried_usd: float | None = None
    """The part of the cost that later turns paid to read its result again."""
    change: Literal["missing", "different"] | None = None
    """What has become of it in its file."""


@dataclass
class Reply:
    agent: str | None
    turn: int
    prompt: int | None
    time: int | None
    kind: str | None
    rejection: str | None
    reply_chars: int | None
    cache_write_tokens: int | None
    interrupted: bool | None
    follows_compaction: bool | None
    cost_usd: float | None
    has_calls: bool = False
    is_dear: bool = False
    """It cost far more than its calls account for, as when the cache was lost."""
    text: str = ""
    complaint: str = ""
    """All that the harness said in refusing it."""


@dataclass(frozen=True)
class Prompt:
    number: int
    time: int | None = None
    text: str | None = None


@dataclass(frozen=True)
class Subagent:
    name: str
    parts: list[Call | Reply]

    @property
    def cost_usd(self) -> float | None:
        return sum(it.cost_usd or 0 for it in self.parts if isinstance(it, Reply)) or None


Part: TypeAlias = Call | Reply | Prompt | Subagent


class Loop(NamedTuple):
    kind: str
    first: int
    last: int
    laps: int


class Sources(NamedTuple):
    """The run's files of which something is amiss."""

    gone: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    remote: tuple[str, ...] = ()
    """In a store that was not among the sources given."""


@dataclass(frozen=True)
class Summary:
    name: RunName
    end: str
    cause: str | None
    steps: int
    subagent_steps: int
    cost_usd: float | None
    is_estimate: bool


@dataclass(frozen=True)
class Transcript:
    summary: Summary
    facts: dict[str, str]
    """Those that the run has of `model`, `project`, `exit_status`, `format` and `source_file`."""
    tests: dict[str, int]
    """How many the harness found `passed`, `failed` and `broken`, where it says."""
    by_source: dict[str, float]
    """What its money bought, the largest first."""
    calls: list[Call]
    """The main agent's."""
    parts: list[tuple[int, Part]]
    """In order, each with the main agent's step that it leads to or, for a sub-agent, follows."""
    loops: list[Loop]
    span: tuple[int, int] | None
    """Its first and last time."""
    sources: Sources

    def costliest(self, most: int) -> list[tuple[int, Call | Reply | Subagent]]:
        """Of its steps, its sub-agents and what replies cost besides. A step is among them."""
        priced = [
            (step, part)
            for step, part in self.parts
            if not isinstance(part, Prompt) and part.cost_usd
            if not (isinstance(part, Reply) and part.has_calls and not part.is_dear)
        ]
        ranked = sorted(priced, key=lambda it: -(it[1].cost_usd or 0))
        first_call = next((at for at, it in enumerate(ranked) if isinstance(it[1], Call)), 0)
        return [it for at, it in enumerate(ranked) if at < most or at == first_call]
