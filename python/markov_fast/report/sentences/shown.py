"""One run, or two, in sentences."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from markov_fast.analysis.transcript.pairing import Pairing
from markov_fast.analysis.transcript.parts import (
    MANY_TOKENS,
    Call,
    Loop,
    Reply,
    Subagent,
    Summary,
    Transcript,
)
from markov_fast.report.excerpts import one_line
from markov_fast.report.sentences.causes import PHRASES
from markov_fast.report.sentences.prices import SOURCE_NAMES
from markov_fast.report.wording import compact, counted, dollars

_ENDS = {"SUCCESS": "passed", "FAILURE": "failed", "LIMIT": "hit a limit", "UNKNOWN": "no verdict"}
_MOST_SOURCES = 4
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# What a harness puts before or after the user's own words.
_CONTEXT = re.compile(
    r"<(system-reminder|ide_opened_file|ide_selection)>.{0,20000}?</\1>", re.DOTALL
)


def verdict(run: Summary) -> str:
    if run.cause in (None, "limit"):
        return _ENDS["LIMIT" if run.cause else run.end]
    return f"failed: {PHRASES[run.cause or '']}"


def harness_report(tests: dict[str, int]) -> str | None:
    if not tests.keys() >= {"passed", "failed"}:
        return None
    total = counted(tests["passed"] + tests["failed"], "test")
    sentence = f"By the harness's report, it passed {tests['passed']:,} of the task's {total}"
    broken = tests.get("broken")
    return sentence + (f" and broke {counted(broken, 'other')}." if broken else ".")


def extent(run: Summary) -> list[str]:
    steps = counted(run.steps, "step")
    steps += f" and {run.subagent_steps:,} of sub-agents" * bool(run.subagent_steps)
    if run.cost_usd is None:
        return [steps]
    return [steps, dollars(run.cost_usd) + " (estimated)" * run.is_estimate]


def moment(time: int, style: str = "%Y-%m-%d %H:%M UTC") -> str:
    return (_EPOCH + timedelta(microseconds=time // 1000)).strftime(style)


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60:02}m"


def outcome(call: Call) -> str:
    """A check can fail though the command that ran it succeeds."""
    return (
        "check failed" if call.has_failed and call.outcome in (None, "ok") else call.outcome or ""
    )


def call_text(call: Call) -> str:
    # Some recordings name a shell call after its first word.
    return call.input if call.input.startswith(call.tool) else f"{call.tool} {call.input}".strip()


def own_words(prompt: str) -> str:
    return _CONTEXT.sub("", prompt).strip() or prompt


def steps(first: int, last: int) -> str:
    return f"step {first}" if first == last else f"steps {first}-{last}"


def loop_title(loop: Loop) -> str:
    return f"{loop.kind} loop: {steps(loop.first, loop.last)}, {counted(loop.laps, 'cycle')}"


def reply_title(reply: Reply) -> str | None:
    """None for one that its calls stand for."""
    if reply.kind == "rejected":
        return "reply refused" + f": {reply.rejection}" * bool(reply.rejection)
    if reply.is_dear:
        return f"the turn of the next step{_cache_writes(reply)}"
    if reply.kind == "compaction":
        return "summary of the context"
    return None if reply.has_calls else "advisor" if reply.kind == "advisor" else "reply"


def expense(step: int, part: Call | Reply | Subagent, width: int) -> str:
    cost = dollars(part.cost_usd or 0)
    if isinstance(part, Subagent):
        return f"{cost}, the sub-agent of step {step}"
    if isinstance(part, Reply):
        which = f"the turn of step {step}" if part.has_calls else f"a reply after step {step - 1}"
        return f"{cost}, {which}{_cache_writes(part)}"
    carried = part.carried_usd or 0
    why = f" ({dollars(carried)} to carry its result)" * (carried > (part.cost_usd or 0) / 10)
    start = f"{cost}, step {step}{why}: "
    return start + one_line(call_text(part), max(width - len(start), 40))


def _cache_writes(reply: Reply) -> str:
    written = reply.cache_write_tokens or 0
    return f", which wrote {compact(written)} tokens to the cache" * (written > MANY_TOKENS)


def spending(by_source: dict[str, float]) -> str:
    largest = list(by_source.items())[:_MOST_SOURCES]
    return ", ".join(f"{dollars(usd)} {SOURCE_NAMES[name]}" for name, usd in largest)


def source_notes(run: Transcript) -> Iterator[str]:
    for name in run.sources.gone:
        yield f"{name} is gone, so its prompts and outputs cannot be shown."
    for name in run.sources.remote:
        yield f"{name} is in a store. To see its prompts and outputs, give its URL as the source."
    for name in run.sources.changed:
        yield (
            f"{name} has changed since these tables were made, or another version of markov_fast "
            "made them. The calls that differ are marked."
        )


def parting(pairing: Pairing) -> str:
    at, other_call = pairing.parting, pairing.first_other_call
    if at is None:
        return "They never diverge: they take the same steps."
    if not at:
        return "They diverge at step 1."
    is_same = all(row.likeness == "call" for row in pairing.rows[:at])
    shared = f"{counted(at, 'step')} with the same {'calls' if is_same else 'states'}"
    sentence = f"They diverge at step {at + 1}, after {shared}."
    if other_call is not None and other_call < at:
        sentence += f" Their calls differ from step {other_call + 1}."
    return sentence
