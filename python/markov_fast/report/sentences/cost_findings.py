"""Avoidable spending in sentences, each with what to do about it.

The docstring of each of `COST_RULES` is its entry in docs/rules.md.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from markov_fast.analysis.cost.savings import Waste
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.report.wording import compact, counted, dollars, listed

_A_FILE = "one file"
_NARROWER = "The saving is for results of 2,000 tokens, and one more turn each."


@dataclass(frozen=True)
class CostExample:
    run_id: str
    step: int | None
    tokens: int
    cost_usd: float
    command: str
    """Opens it."""


@dataclass(frozen=True)
class CostFinding:
    name: str
    subject: str
    title: str
    sentence: str
    cost_usd: float
    """What it cost."""
    saving_usd: Figure
    """What the remedy would save of that. Two findings can claim the same dollar."""
    cases: int
    runs: int
    remedy: str
    assumption: str
    """What the saving takes for granted."""
    examples: tuple[CostExample, ...]
    waste: Waste = field(repr=False, compare=False)

    @property
    def stake(self) -> str:
        if isinstance(self.saving_usd, Undefined) or not self.saving_usd:
            return f"cost {dollars(self.cost_usd)}"
        return f"could save {dollars(self.saving_usd)} of {dollars(self.cost_usd)}"

    def unquoted(self) -> Self:
        if self.name != "repeated_read":
            return self
        waste = replace(self.waste, subject="")
        return replace(self, waste=waste, **COST_RULES[self.name](waste)._asdict())


class _Words(NamedTuple):
    subject: str
    title: str
    sentence: str
    remedy: str
    assumption: str


def word_waste(waste: Waste, command: Callable[[int, int | None], str]) -> CostFinding:
    """`command(row, step)` opens a run."""
    return CostFinding(
        name=waste.name,
        **COST_RULES[waste.name](waste)._asdict(),
        cost_usd=waste.usd,
        saving_usd=waste.saving_usd,
        cases=waste.cases,
        runs=waste.runs,
        examples=tuple(
            CostExample(it.run_id, it.step, round(it.tokens), it.usd, command(it.row, it.step))
            for it in waste.examples
        ),
        waste=waste,
    )


def _extent(waste: Waste, noun: str) -> str:
    return f"{counted(waste.cases, noun)} in {counted(waste.runs, 'run')}"


def _size(waste: Waste) -> str:
    return f"{compact(waste.tokens)} tokens{' each' * (waste.cases > 1)}"


def _repeated_read(waste: Waste) -> _Words:
    """Three reads of one file each return 4,000 tokens or more.

    Traces do not keep a read's range, so size stands for a whole file.
    Fix: split the file, or have the agent read a range of lines.
    Saving: assumes results of 2,000 tokens, and one more turn for each.
    """
    name = f"`{waste.subject}`" if waste.subject else "A file"
    return _Words(
        waste.subject or _A_FILE,
        f"{name} is read in bulk again and again",
        f"{_extent(waste, 'read')} put {_size(waste)} into the context.",
        "Split the file, or say in the project's instructions what is where in it, so that the "
        "agent reads a range of lines.",
        _NARROWER,
    )


def _large_reads(waste: Waste) -> _Words:
    """A program's other reads return 4,000 tokens or more.

    Fix: have the agent search a long file first, and then read a range of lines.
    Saving: as for `repeated_read`.
    """
    return _Words(
        waste.subject,
        f"`{waste.subject}` reads large files in one go",
        f"{_extent(waste, 'read')} put {_size(waste)} into the context, not counting files "
        "that have a finding of their own.",
        "Tell the agent to search a long file first, and then to read a range of lines.",
        _NARROWER,
    )


def _large_output(waste: Waste) -> _Words:
    """Calls that are not reads return 4,000 tokens or more.

    Fix: a filter, a limit or a quiet mode.
    Saving: as for `repeated_read`.
    """
    remedy = (
        "Have it return less: a filter, a limit or a quiet mode. Or send its output to a file, "
        "for the agent to search."
    )
    if waste.subject.startswith("mcp__"):
        remedy = "Ask it for fewer items or fields, or wrap it in a tool that trims the response."
    elif waste.subject.lower() in ("grep", "rg", "git grep"):
        remedy = "Tell the agent to list matching files first, and to ask for few lines of context."
    elif waste.subject in ("Task", "Agent", "TaskOutput"):
        remedy = "Ask sub-agents for a short report, and for a file with the details."
    return _Words(
        waste.subject,
        f"`{waste.subject}` returns huge output",
        f"{_extent(waste, 'call')} returned {_size(waste)}, which later turns paid to carry.",
        remedy,
        _NARROWER,
    )


def _list_keeping(waste: Waste) -> _Words:
    """A turn calls nothing but a to-do tool, and pays for the whole context.

    Fix: have the agent update the list in the same turn as its next call.
    Saving: assumes the same updates, made in other turns.
    """
    return _Words(
        waste.subject,
        f"Turns that only update a list with `{waste.subject}`",
        f"{_extent(waste, 'turn')} did nothing else, and paid for a context of {_size(waste)}.",
        "Tell the agent to update the list in the same turn as its next call, and to keep none "
        "for short tasks.",
        "The saving is for the same updates, made in turns that do other work.",
    )


def _missed(waste: Waste, when: str) -> str:
    return f"{_extent(waste, 'turn')} {when} paid in full again for {_size(waste)}."


_FRESH_START = (
    "The saving is for going on from a summary of 5,000 tokens, less the cost of writing it."
)


def _after_pause(waste: Waste) -> _Words:
    """A cache miss follows a gap of over five minutes, or of an hour with a one-hour cache.

    Fix: compact before a break, or keep the cache for an hour.
    Saving: the better of going on from a summary of 5,000 tokens, and a one-hour cache less its
        higher write price in all runs.
    """
    remedy = "Compact a long session before a break, or start a new one after it."
    assumption = _FRESH_START
    if waste.hour_cache_saving_usd:
        remedy += (
            " Or keep the cache for an hour, if the agent lets you: that would save "
            f"{dollars(waste.hour_cache_saving_usd)} net of its higher write price."
        )
    if waste.hour_cache_saving_usd and waste.hour_cache_saving_usd == waste.saving_usd:
        assumption = "The saving is for a cache that is kept for an hour."
    sentence = _missed(waste, "came after the cache had expired, and")
    return _Words(
        "cache misses after pauses", "Pauses let the cache expire", sentence, remedy, assumption
    )


def _after_switch(waste: Waste) -> _Words:
    """A cache miss follows a change of model.

    Fix: change the model at the start of a session, or straight after compacting it.
    Saving: assumes going on from a summary of 5,000 tokens.
    """
    return _Words(
        "cache misses after a change of model",
        "Changing the model loses the cache",
        _missed(waste, "went to another model than the turn before, and"),
        "Change the model at the start of a session, or straight after compacting it.",
        _FRESH_START,
    )


def _other_miss(waste: Waste) -> _Words:
    """Any other cache miss.

    Fix: see whether the system prompt, the tools or earlier messages change at those steps.
    Saving: none is claimed. The finding ranks at a quarter of its cost.
    """
    return _Words(
        "other cache misses",
        "The cache misses for no reason that the trace shows",
        _missed(waste, "with no known pause or change of model"),
        "See whether the system prompt, the tools or earlier messages change at those steps, as "
        "when a mode is switched. If nothing does, the provider dropped the entry.",
        "",
    )


def _no_cache(waste: Waste) -> _Words:
    """A run states that it read nothing from a cache, though its model has one.

    Fix: turn on prompt caching.
    Saving: assumes a cache that never misses.
    """
    return _Words(
        "prompt caching",
        "No prompt cache is used",
        f"{counted(waste.runs, 'run')} read nothing from a cache, and sent {_size(waste)} again at "
        "the full price.",
        "Turn on prompt caching, and keep the start of the prompt the same from turn to turn.",
        "The saving is for a cache that never misses, less the cost of writing to it.",
    )


def _swollen_prefix(waste: Waste) -> _Words:
    """A prefix is 20,000 tokens or more, and 8,000 over that of the agent's smallest tenth.

    Three runs, and 3% of all, must share its size, which rules out resumed sessions.
    Fix: turn off unused tools and MCP servers, and shorten the instruction files.
    Saving: assumes a prefix like that tenth's or, where all runs are alike, of 20,000 tokens.
    """
    found = waste.swelling
    assert found is not None
    lean = f"{compact(found.lean_tokens)} tokens"
    where = f" of {listed([*found.variants])}" if 0 < len(found.variants) <= 3 else ""
    servers = listed([f"`{server}`" for server in found.servers[:5]])
    return _Words(
        f"prefix of {waste.subject}" if waste.subject else "prefix",
        "Every turn carries a large prefix",
        f"{counted(waste.runs, 'run')}{where} had {compact(waste.tokens)} tokens of system prompt, "
        "tool definitions and instructions before any work"
        + (f"; a tenth of this agent's runs had {lean} or less." if found.is_seen else "."),
        "Turn off the tools and MCP servers that are not needed, or have them loaded on demand"
        + (f" (these runs call {servers})" if servers else "")
        + ", and shorten the instruction files.",
        f"The saving is for a prefix of {lean}"
        + ("." if found.is_seen else ", about what a coding agent needs by itself."),
    )


COST_RULES: dict[str, Callable[[Waste], _Words]] = {
    "repeated_read": _repeated_read,
    "large_reads": _large_reads,
    "large_output": _large_output,
    "list_keeping": _list_keeping,
    "cache_miss_after_pause": _after_pause,
    "cache_miss_after_switch": _after_switch,
    "cache_miss": _other_miss,
    "no_cache": _no_cache,
    "swollen_prefix": _swollen_prefix,
}
