"""Where a request goes, and why."""

from __future__ import annotations

import json
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Literal, TypeAlias, cast

from markov_fast import _core
from markov_fast.analysis.plain import SCHEMA_VERSION

Reason: TypeAlias = Literal[
    "confident",
    "low_support",
    "below_threshold",
    "out_of_scope",
    "not_allowed",
    "disputed",
    "learned_fallback",
]


@dataclass(frozen=True, slots=True)
class Candidate:
    """A destination, with the counts behind its score."""

    destination: str
    score: float
    count: int
    support: int
    denominator: int


class Decision:
    """Made by `Router.route`, and never changed. The evidence is unpacked on first use."""

    __slots__ = ("_answer", "_data")
    _data: dict[str, Any]

    def __init__(self, answer: _core.Decision) -> None:
        self._answer = answer

    @property
    def destination(self) -> str | None:
        """Who gets the request. None if it falls back and no fallback is set, or allowed."""
        return self._answer.destination

    @property
    def direct(self) -> bool:
        """True if the counts chose the destination, and False on a fallback."""
        return self._answer.direct

    @property
    def reason(self) -> Reason:
        """Why the request was routed or fell back. `explain` says it in a sentence."""
        return cast("Reason", self._answer.reason)

    @property
    def score(self) -> float:
        """The score of the best allowed destination, on a fallback too."""
        return self._answer.score

    @property
    def count(self) -> int:
        """How many outcomes in the table used went to the best allowed destination."""
        return int(self._evidence["count"])

    @property
    def support(self) -> int:
        """How many outcomes the table used holds."""
        return int(self._evidence["support"])

    @property
    def denominator(self) -> int:
        """The support plus the number of destinations."""
        return int(self._evidence["denominator"])

    @property
    def table(self) -> str:
        """`category`, `category+previous`, `text`, `text+previous` or `classifier`."""
        return str(self._evidence["table"])

    @property
    def source(self) -> str:
        """Whose counts were used: `reviewed` or `history`."""
        return str(self._evidence["source"])

    @property
    def ranked(self) -> tuple[Candidate, ...]:
        """Every allowed destination, best first."""
        return tuple(Candidate(**fields) for fields in self._evidence["ranked"])

    @property
    def words(self) -> dict[str, float]:
        """The words that most favour the best destination over its rival, each with its share."""
        return dict(self._evidence["words"])

    def explain(self) -> str:
        """The decision and its reason, in a sentence or two."""
        from markov_fast.report.terminal.routing import explanation

        return explanation(self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        """As plain JSON data. `decided_by` keeps a log of these from being learned unreviewed."""
        return {
            "schema_version": SCHEMA_VERSION,
            "decided_by": "router",
            **self._evidence,
            "words": self.words,
            "ranked": [dict(fields) for fields in self._evidence["ranked"]],
        }

    @property
    def _evidence(self) -> dict[str, Any]:
        if not hasattr(self, "_data"):
            self._data = json.loads(self._answer.describe())
        return self._data

    def __eq__(self, other: object) -> bool:
        return self._evidence == other._evidence if isinstance(other, Decision) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.destination, self.score))

    def __getstate__(self) -> dict[str, Any]:
        return self._evidence

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._answer, self._data = cast("_core.Decision", SimpleNamespace(**state)), state

    def __repr__(self) -> str:
        return (
            f"Decision(destination={self.destination!r}, reason={self.reason!r}, "
            f"score={self.score:.3f}, support={self.support}, table={self.table!r})"
        )
