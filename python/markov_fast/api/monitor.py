"""Finds loops in a run while it is still going."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from markov_fast import _core
from markov_fast.errors import InputError
from markov_fast.report.sentences.phrases import word_for_the_agent
from markov_fast.taxonomy._taxonomy import CallInput, TaxonomyLike, call_text, resolve


@dataclass(frozen=True)
class Loop:
    """A loop as it stands. Steps count from 1, and both ends are included."""

    type: Literal["failure", "degenerate", "friction"]
    first_step: int
    last_step: int
    laps: int

    @property
    def message(self) -> str:
        """What to tell the agent."""
        return word_for_the_agent(self.type, self.first_step, self.last_step, self.laps)

    def __str__(self) -> str:
        return self.message


class Monitor:
    """Watches one run, a call at a time, for the loops that `analyze` says to step in on.

    A user's prompt ends every loop, so start a new monitor at each.
    """

    def __init__(self, taxonomy: TaxonomyLike = "coding") -> None:
        self._taxonomy = resolve(taxonomy)
        self._finder = _core.Monitor(dict(self._taxonomy.roles))

    def observe(
        self,
        tool: str,
        input: CallInput = None,
        is_error: bool | None = None,
        output: object = None,
    ) -> Loop | None:
        """Takes the next call and its result. Returns a loop if the call completes a lap of one.

        `output` is text, content blocks or JSON data. Without it, calls that look alike are taken
        to have had the same result.
        """
        if not isinstance(tool, str):
            raise InputError(f"observe takes the tool's name as text, not {type(tool).__name__}.")
        text = call_text(input)
        state, traits, *_ = self._taxonomy._classifier.reason(tool, text, False)
        failed = None if is_error is None else bool(is_error)
        found = self._finder.observe(tool, text, state, traits, failed, _printed(output))
        if found is None:
            return None
        kind, first, last, laps = found
        return Loop(kind, first + 1, last + 1, laps)


def _printed(output: Any) -> str | None:
    if isinstance(output, list | tuple):
        blocks = (it.get("text", it) if isinstance(it, Mapping) else it for it in output)
        return "\n".join(map(call_text, blocks))
    return None if output is None else call_text(output)
