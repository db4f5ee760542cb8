"""Where a request goes, and why."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from types import SimpleNamespace
from typing import Any, Literal, TypeAlias, cast

from markov_fast import _core
from markov_fast._sanitize import masked, printable, shortened
from markov_fast.analysis.plain_data import SCHEMA_VERSION

Reason: TypeAlias = Literal[
    "confident",
    "low_support",
    "below_threshold",
    "out_of_scope",
    "not_allowed",
    "disputed",
    "learned_fallback",
]
_QUOTED_CHARACTERS = 80


@dataclass(frozen=True, slots=True)
class Candidate:
    """A destination, with the counts behind its score."""

    destination: str
    score: float
    count: int
    support: int
    denominator: int


@dataclass(frozen=True, slots=True)
class Example:
    """A learned text, with secrets masked, and the cosine of its vector with the request's."""

    text: str
    destination: str
    similarity: float


class Decision:
    """Made by `Router.route`, and never changed. The evidence is unpacked on first use."""

    __slots__ = ("_answer", "_data")
    _data: "_core._Grounds"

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
        return self._evidence["count"]

    @property
    def support(self) -> int:
        """How many outcomes the table used holds."""
        return self._evidence["support"]

    @property
    def denominator(self) -> int:
        """The support plus the number of destinations."""
        return self._evidence["denominator"]

    @property
    def table(self) -> str:
        """`category`, `category+previous`, `text`, `text+previous` or `classifier`."""
        return self._evidence["table"]

    @property
    def basis(self) -> str:
        """What decided: `category`, `words`, `encoder+words` or `classifier`."""
        return self._evidence["basis"]

    @property
    def nearest(self) -> tuple[Example, ...]:
        """With an encoder, the three examples of allowed destinations most like the request."""
        return tuple(
            Example(masked(it["text"]), it["destination"], it["similarity"])
            for it in self._evidence["nearest"]
        )

    @property
    def source(self) -> str:
        """Whose counts were used: `reviewed` or `history`."""
        return self._evidence["source"]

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
        return explanation(self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        """As plain JSON data. `decided_by` keeps a log of these from being learned unreviewed."""
        return {
            "schema_version": SCHEMA_VERSION,
            "decided_by": "router",
            **self._evidence,
            "words": self.words,
            "nearest": [asdict(example) for example in self.nearest],
            "ranked": [dict(fields) for fields in self._evidence["ranked"]],
        }

    @property
    def _evidence(self) -> "_core._Grounds":
        if not hasattr(self, "_data"):
            self._data = self._answer.describe()
        return self._data

    def __eq__(self, other: object) -> bool:
        return self._evidence == other._evidence if isinstance(other, Decision) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.destination, self.score))

    def __getstate__(self) -> "_core._Grounds":
        return self._evidence

    def __setstate__(self, state: "_core._Grounds") -> None:
        # Version 0.1.0 pickled neither, and its tables are all that tells the basis.
        kind = state["table"].partition("+")[0]
        state.setdefault("basis", "words" if kind == "text" else kind)
        state.setdefault("nearest", [])
        self._answer, self._data = cast("_core.Decision", SimpleNamespace(**state)), state

    def __repr__(self) -> str:
        return (
            f"Decision(destination={self.destination!r}, reason={self.reason!r}, "
            f"score={self.score:.3f}, support={self.support}, table={self.table!r})"
        )


def _why(decision: Mapping[str, Any]) -> str:
    best = decision["ranked"][0]["destination"] if decision["ranked"] else None
    score, threshold = decision["score"], decision["threshold"]
    # Enough digits that a near miss never reads as a tie.
    digits = next((n for n in range(3, 12) if round(score, n) != round(threshold, n)), 3)
    scores = f"{best} scores {score:.{digits}f}"
    if best is not None and score == (decision["count"] + 1) / decision["denominator"]:
        scores += f" ({decision['count'] + 1}/{decision['denominator']})"
    limit = f"the threshold of {round(threshold, digits):g}"
    match decision["reason"]:
        case "confident":
            return f"{scores}, which meets {limit}"
        case "low_support":
            kind = "reviewed outcome(s)" if decision["source"] == "reviewed" else "past choice(s)"
            return (
                f"the {decision['table']} table holds {decision['support']:,} {kind}, and needs "
                f"{max(decision['min_support'], 1):,}"
            )
        case "out_of_scope":
            return "the request is unlike those that the router has learned"
        case "not_allowed":
            return "the best destination is not allowed" + f", and {scores}" * (best is not None)
        case "disputed":
            return "the few reviewed outcomes disagree with the coordinator's history"
        case "learned_fallback":
            return "such requests have belonged to the fallback"
    return f"{scores}, below {limit}"


def _reader(decision: Mapping[str, Any]) -> str:
    if decision["basis"] == "classifier":
        kind = f", which took it for “{decision['category']}”" if decision["category"] else ""
        return f" The text was read by the classifier alone{kind}."
    if not decision["nearest"]:
        return ""
    text, destination, similarity = (
        decision["nearest"][0][key] for key in ("text", "destination", "similarity")
    )
    quoted = shortened(" ".join(text.split()), _QUOTED_CHARACTERS)
    return f" Nearest example: “{quoted}” ({destination}, {similarity:.2f})."


def explanation(decision: Mapping[str, Any]) -> str:
    """Of `Decision.to_dict`."""
    if decision["direct"]:
        verdict = f"Routed to {decision['destination']}"
    elif decision["destination"] is None:
        verdict = "Not routed, and no fallback is allowed"
    else:
        verdict = f"Falls back to {decision['destination']}"
    is_worded = decision["words"] and decision["reason"] not in ("out_of_scope", "low_support")
    kind = "Deciding words" if decision["basis"] == "words" else "Words in its favour"
    words = f" {kind}: {', '.join(decision['words'])}." if is_worded else ""
    history = " This rests on the coordinator's history, not on reviews."
    history *= decision["source"] == "history"
    return printable(f"{verdict}: {_why(decision)}.{history}{_reader(decision)}{words}")
