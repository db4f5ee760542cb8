"""The figures of an evaluation."""

from dataclasses import dataclass

from markov_fast.analysis.intervals import Estimate
from markov_fast.router.trial import Point


@dataclass(frozen=True)
class Context:
    """What knowing the previous destination is worth, on the same requests."""

    without_previous: Estimate
    """First-ranked accuracy of a router that learns and routes with no previous destination."""
    gain: Estimate
    """The accuracy with it, less that."""
    switches: int
    on_switches: Estimate
    """Accuracy on the turns that leave the previous destination."""
    fed_own_answers: Estimate
    """Accuracy when the previous destination is the router's own last first choice."""


@dataclass(frozen=True)
class Group:
    """The in-scope requests that share a category, a previous destination or a destination."""

    name: str | None
    requests: int
    errors: int


@dataclass(frozen=True)
class SparseCell:
    """A category and previous destination with too little support, where the router backs off."""

    category: str | None
    previous: str | None
    support: int
    requests: int
    errors: int


@dataclass(frozen=True)
class Confusion:
    destination: str
    first_ranked: str | None
    requests: int


@dataclass(frozen=True)
class Scorecard:
    by: str
    folds: int | None
    """None where the router was scored as it is."""
    truth: str
    """`reviewed`, or `history` where accuracy is only agreement with the coordinator."""
    requests: int
    conversations: int
    out_of_scope: int
    accuracy: Estimate
    """The share of in-scope requests whose destination is ranked first."""
    calibration_error: float
    """The mean gap between score and accuracy, over ten bins of the in-scope requests."""
    routing: Point
    """At the router's own threshold."""
    curve: tuple[Point, ...]
    context: Context | None
    """None where no request has a previous destination."""
    by_destination: tuple[Group, ...]
    by_category: tuple[Group, ...]
    by_previous: tuple[Group, ...]
    confusions: tuple[Confusion, ...]
    sparse_cells: tuple[SparseCell, ...]
