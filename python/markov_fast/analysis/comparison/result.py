"""What `compare` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from markov_fast.analysis.comparison.advice import Advice
from markov_fast.analysis.comparison.behaviour import Fingerprint, Transition, TransitionSteps
from markov_fast.analysis.comparison.difference import Change, Difference
from markov_fast.analysis.comparison.gate import GateResult
from markov_fast.analysis.display import Displayed
from markov_fast.analysis.loaded import Loaded
from markov_fast.analysis.plain import to_dict
from markov_fast.analysis.reliability import Tries
from markov_fast.archive import Archive

if TYPE_CHECKING:
    from markov_fast.analysis.diagnosis.settings import Globs
    from markov_fast.analysis.result import Analysis

T = TypeVar("T")


@dataclass(frozen=True)
class Both(Generic[T]):
    baseline: T
    candidate: T


@dataclass(frozen=True)
class BudgetPair:
    """The share of judged runs that passed within this many steps."""

    steps: int
    baseline: float
    candidate: float


@dataclass(frozen=True)
class Unmatched:
    """Tasks that only one side ran, which are left out."""

    count: int
    examples: tuple[str, ...]


@dataclass(frozen=True)
class CostParts:
    """The change in cost, as the part from taking more steps and the part from dearer steps."""

    from_steps: float
    from_price: float


@dataclass(frozen=True)
class Example:
    """A run that shows where the steps went, with the other side's run of the same task."""

    variant: str
    run_id: str
    task_id: str | None
    state: str
    steps_in_state: int
    steps: int
    other_run_id: str | None
    other_steps_in_state: int | None
    _runs: tuple[int, ...]


class _Result(Displayed):
    def to_dict(self) -> dict[str, Any]:
        """Plain data, fit for JSON. An undefined figure is None, and `undefined` says why."""
        return to_dict(self)


@dataclass(frozen=True, repr=False)
class Comparison(_Result):
    """A candidate against a baseline. Fields are named as in `to_dict()`."""

    baseline: str
    candidate: str
    summary: tuple[str, ...]
    """The result in sentences."""
    design: str
    """One of `paired`, `within tasks` and `unpaired`."""
    too_few_runs: bool
    paired_tasks: int
    unmatched_tasks: Both[Unmatched]
    runs: Both[int]
    seed: int
    level: float
    """Of every interval: 95%, or more where there are several candidates."""
    metrics: dict[str, Difference]
    clusters: dict[str, Difference]
    cost_parts: CostParts | None
    tries: Both[tuple[Tries, ...]]
    success_by_budget: tuple[BudgetPair, ...]
    fingerprint: Fingerprint
    transitions: tuple[Transition, ...]
    steps_by_state: dict[str, Change]
    steps_by_transition: tuple[TransitionSteps, ...]
    examples: tuple[Example, ...]
    advice: tuple[Advice, ...]
    gates: tuple[GateResult, ...]
    input: Loaded
    _archive: Archive = field(compare=False)
    _knowledge: Globs | None = field(default=None, compare=False)

    @property
    def failed(self) -> bool:
        """Whether a gate set by `fail_if` failed."""
        return any(gate.status == "failed" for gate in self.gates)

    @cached_property
    def _analysis(self) -> Analysis:
        """A report also shows each side by itself."""
        from markov_fast.analysis.analyze import analyze

        return analyze(self._archive, knowledge=self._knowledge, seed=self.seed)

    def _parts(self) -> tuple[Analysis, tuple[Comparison, ...]]:
        return self._analysis, (self,)

    def __str__(self) -> str:
        from markov_fast.report.terminal.comparison import comparisons_view
        from markov_fast.report.terminal.console import as_text

        return as_text(comparisons_view([self]))

    def __repr__(self) -> str:
        return f"<Comparison of {self.candidate!r} against {self.baseline!r}>"


@dataclass(frozen=True, repr=False)
class Comparisons(_Result):
    """Several candidates against one baseline, corrected for their number."""

    comparisons: tuple[Comparison, ...]

    @property
    def failed(self) -> bool:
        """Whether a gate set by `fail_if` failed for any candidate."""
        return any(comparison.failed for comparison in self.comparisons)

    def _parts(self) -> tuple[Analysis, tuple[Comparison, ...]]:
        return self.comparisons[0]._analysis, self.comparisons

    def __str__(self) -> str:
        from markov_fast.report.terminal.comparison import comparisons_view
        from markov_fast.report.terminal.console import as_text

        return as_text(comparisons_view(self.comparisons))

    def __repr__(self) -> str:
        count, baseline = len(self.comparisons), self.comparisons[0].baseline
        return f"<Comparisons of {count} candidates against {baseline!r}>"
