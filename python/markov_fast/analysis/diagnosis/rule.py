"""What a rule is made of. Each is the `RULE` of a file in `rules`, and has that file's name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypeAlias

from markov_fast.analysis.diagnosis.cohort import Cohort, Locator, Need
from markov_fast.analysis.intervals import Estimate, Values

# With outputs or signatures for a smaller share of calls than this, a count is approximate.
LEAST_KNOWN = 0.9
# Waste in a smaller share of the steps than this is no finding.
LEAST_SHARE = 0.01

Doubt: TypeAlias = Literal["no_outputs", "unjudged_checks", "no_signatures"]
"""Why a count of loops is approximate."""


@dataclass(frozen=True)
class Remedy:
    lever: Literal[1, 2, 3]
    """1: the prompt. 2: knowledge. 3: a deterministic tool."""
    text: str


@dataclass(frozen=True)
class Measurement:
    """What a signal's rule found. Each array has a value for each run."""

    estimate: Estimate
    assessed: Values
    """Whether the estimate rests on the run."""
    affected: Values
    steps: Values
    """At stake, if the run is affected."""
    locate: Locator
    facts: Mapping[str, Any] = field(default_factory=dict)
    """Whatever else its sentence tells, by name."""
    floor: float = 0.0
    """A second bar that the value must clear."""
    compared: Values | None = None
    """The runs whose results are compared with the others', if not the affected ones."""


class Waste(NamedTuple):
    """The part of what a rule counts that is shown to be waste."""

    steps: Values
    """Of each run."""
    locate: Locator
    facts: Mapping[str, Any] = MappingProxyType({})
    """For the sentence of a signal."""


class SignalRule(NamedTuple):
    """A figure that fires above a threshold."""

    order: int
    """Among the signals, in every output."""
    measure: Callable[[Cohort, float], Measurement | Need]
    remedy: Remedy
    threshold: float
    roles: tuple[str, ...] = ()
    is_share: bool = True
    """Otherwise it is an amplification."""
    is_proven: bool = False
    """Of its cases that were read against their transcripts, 80% or more were real waste."""
    evidence: Callable[[Cohort], Waste] | None = None
    """For a rule that also counts ordinary work. A finding holds only this part. Without enough of
    it, a proven rule gives a doubtful finding, and another rule none."""


class LoopRule(NamedTuple):
    """A type of loop. The core finds its episodes, with the code that also watches live runs."""

    order: int
    remedy: Remedy | None = None
    """None for a loop that is best left alone."""
    roles: tuple[str, ...] = ()
    threshold: float = LEAST_SHARE
    """The share of the steps from which it is a finding."""
    repeats_a_call: bool = False
    vet: Callable[[Cohort], Need | Doubt | None] = lambda _: None
    """Whether the runs show loops of this type truly."""
    is_proven: bool = False
    evidence: Callable[[Cohort], Waste] | None = None
    """These two are as for a signal."""


def wasted_loops(cohort: Cohort, kind: str, quotes: bool = True) -> Waste:
    """The loops of a type that the core's `evidence.rs` shows to be waste."""

    def locate(run: int) -> tuple[int, int, str | None]:
        span, episodes = cohort.where(f"wasted_{kind}")(run), cohort.view.core.episodes(run)
        call = next(it[4] for it in episodes if it[:3] == (kind, *span))
        return span[0], span[1], call if quotes else None

    return Waste(cohort.columns[f"wasted_{kind}_steps"], locate)


def doubt_of_checks(cohort: Cohort) -> Doubt | None:
    """For the loops that are told apart by how their checks fail."""
    if cohort.columns["judged_checks"].sum() < LEAST_KNOWN * cohort.columns["checks"].sum():
        return "unjudged_checks"
    signed, failed = cohort.totals["signed_failed_checks"], cohort.totals["failed_checks"]
    return None if signed >= LEAST_KNOWN * failed else "no_signatures"


def vet_failed_checks(cohort: Cohort) -> Need | Doubt | None:
    """For the loops that begin with a failed check."""
    need = cohort.lacks_verdicts_of_checks if cohort.columns["checks"].any() else None
    return need or doubt_of_checks(cohort)
