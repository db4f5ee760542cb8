"""Finds loops in a run while it is still going."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from markov_fast import _core
from markov_fast.errors import InputError
from markov_fast.taxonomy._taxonomy import Arguments, TaxonomyLike, _text, resolve

_MESSAGES = {
    "failure": "A check still fails in the same way after {laps} {attempts} to fix it ({steps}). "
    "Find the cause before you change anything else.",
    "degenerate": "The same call has been made {laps} times with nothing new to show ({steps}). "
    "Do something different.",
    "friction": "You have searched and read {laps} times over without trying anything ({steps}). "
    "Act on what you have found, or say what is missing.",
}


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
        return _MESSAGES[self.type].format(
            laps=self.laps,
            attempts="attempt" if self.laps == 1 else "attempts",
            steps=f"steps {self.first_step} to {self.last_step}",
        )

    def __str__(self) -> str:
        return self.message


class Monitor:
    """Watches one run, a call at a time, for the loops that `analyze` says to step in on."""

    def __init__(self, taxonomy: TaxonomyLike = "coding") -> None:
        self._taxonomy = resolve(taxonomy)
        self._finder = _core.Monitor(dict(self._taxonomy.roles))

    def observe(
        self,
        tool: str,
        input: Arguments = None,
        is_error: bool | None = None,
        output: object = None,
    ) -> Loop | None:
        """Takes the next call and its result. Returns a loop if the call completes a lap of one.

        `output` is text, content blocks or JSON data. Without it, calls that look alike are taken
        to have had the same result.
        """
        if not isinstance(tool, str):
            raise InputError(f"observe takes the tool's name as text, not {type(tool).__name__}.")
        text = _text(input)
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
        return "\n".join(map(_text, blocks))
    return None if output is None else _text(output)
