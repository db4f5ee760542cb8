"""A comparison in sentences."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from markov_fast.analysis.comparison.advice import AdviceFacts
from markov_fast.analysis.comparison.against_baseline import ComparisonFacts
from markov_fast.analysis.comparison.changed_findings import FindingChange, Status
from markov_fast.analysis.comparison.difference import Difference
from markov_fast.analysis.comparison.gate import Gate, GateStatus
from markov_fast.analysis.comparison.soundness import WithoutInfrastructure
from markov_fast.analysis.diagnosis.rule import Remedy
from markov_fast.analysis.loaded import Loaded
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.analysis.significance import is_significant, largest_shifts
from markov_fast.report.sentences.analysed import Finding, word_finding
from markov_fast.report.sentences.cost_gap import basis, cost_sentences
from markov_fast.report.units import shown, shown_change, shown_interval, shown_p
from markov_fast.report.wording import counted, dollars, listed, number, percent

_NOUNS = {
    "success": "Success",
    "steps": "The number of steps",
    "cost": "Cost per run",
    "score": "The score",
    "thrash_score": "The thrash score (rounds of checks per run)",
    "limit_share": "The share of runs stopped by a limit",
}


@dataclass(frozen=True)
class Advice:
    """The affected steps per run, over all of a variant's runs."""

    variant: str
    name: str
    title: str
    sentence: str
    steps: float
    other_steps: float
    remedy: Remedy
    subject: str | None
    finding: Finding = field(repr=False)

    @classmethod
    def of(cls, variant: str, it: Finding, steps: float, other_steps: float) -> Self:
        words = it.name, it.title, it.sentence
        return cls(variant, *words, steps, other_steps, it.remedy, it.subject, it)

    def unquoted(self) -> Self:
        return self.of(self.variant, self.finding.unquoted(), self.steps, self.other_steps)


@dataclass(frozen=True)
class ChangedFinding:
    """A finding with a subject, or a cause of failure, on both sides."""

    name: str
    subject: str | None
    title: str
    status: Status
    runs: Difference
    """In the share of runs that meet it. Its p and its interval allow for all that were tested."""
    finding: Finding = field(repr=False)

    def unquoted(self) -> Self:
        plain = self.finding.unquoted()
        return replace(self, subject=plain.subject, title=plain.title, finding=plain)


@dataclass(frozen=True)
class GateResult:
    rule: str
    status: GateStatus
    reason: str


@dataclass(frozen=True)
class _Opening:
    """These fields come first."""

    baseline: str
    candidate: str
    summary: tuple[str, ...]
    """The result in sentences."""


@dataclass(frozen=True)
class WordedComparison(ComparisonFacts, _Opening):
    caveat: str | None
    """If a flaw of the experiment undermines the comparison, the first sentence of `summary`."""
    without_infrastructure: WithoutInfrastructure | None
    findings: tuple[ChangedFinding, ...]
    advice: tuple[Advice, ...]
    gates: tuple[GateResult, ...]
    input: Loaded


def word_advice(found: AdviceFacts) -> Advice:
    return Advice.of(found.variant, word_finding(found.finding), found.steps, found.other_steps)


def word_change(change: FindingChange) -> ChangedFinding:
    it = word_finding(change.finding)
    return ChangedFinding(it.name, it.subject, it.title, change.status, change.runs, it)


def word_gate(gate: Gate, comparison: ComparisonFacts) -> GateResult:
    found = gate.check(comparison)
    if found.status == "too few runs":
        return GateResult(gate.rule, found.status, "not applied, for too few runs")
    span = f"{shown_change(gate.figure, found.low, '')} to {shown_change(gate.figure, found.high)}"
    if gate.is_relative:
        span = " to ".join(shown_change("share", end, "%") for end in (found.low, found.high))
    is_past = "wholly" if found.status == "failed" else "not wholly"
    reason = f"{found.status}, since the interval ({span}) is {is_past} past the bound"
    if gate.figure == "cost" and (rests_on := basis(comparison.cost_gap)):
        reason += f". {rests_on.removesuffix('.')}"
    return GateResult(gate.rule, found.status, reason)


def summary(comparison: ComparisonFacts) -> tuple[str, ...]:
    if comparison.too_few_runs:
        return (*_too_few(comparison), *cost_sentences(comparison), *_scope(comparison))
    metrics = comparison.metrics
    sentences = [_figure("success", comparison), _steps(comparison)]
    if metrics["cost"].verdict != "not available":
        sentences.append(_figure("cost", comparison) + _cost_parts(comparison))
        sentences.extend(cost_sentences(comparison))
    for key in ("score", "limit_share", "thrash_score"):
        if metrics[key].is_decided:
            sentences.append(_figure(key, comparison))
    return (*sentences, _behaviour(comparison), *_scope(comparison))


def cautions(comparison: WordedComparison) -> list[str]:
    """The sentences of the summary that limit what its figures mean."""
    said = comparison.caveat, basis(comparison.cost_gap), *_scope(comparison)
    return [sentence for sentence in said if sentence]


def _too_few(comparison: ComparisonFacts) -> Iterator[str]:
    runs, steps = comparison.runs, comparison.metrics["steps"]
    yield (
        f"Too few runs to decide: with {runs.baseline:,} against {runs.candidate:,}, even the "
        "most one-sided result could be chance. It takes six shared tasks, or four runs of each "
        "variant on one task."
    )
    yield (
        f"In these runs {comparison.candidate} took {shown('steps', steps.candidate)} steps on "
        f"average, and {comparison.baseline} {shown('steps', steps.baseline)}."
    )


def _figure(key: str, comparison: ComparisonFacts) -> str:
    found = comparison.metrics[key]
    if isinstance(found.delta, Undefined):
        return f"{_NOUNS[key]} cannot be compared: {found.delta.reason}."
    sides = f"{shown(key, found.candidate)} against {shown(key, found.baseline)}"
    if found.verdict == "too few runs":
        return f"{_NOUNS[key]} is known for too few runs to judge ({sides})."
    change = f"{shown_change(key, found.delta)} ({shown_interval(key, found.low, found.high)})"
    sentence = f"{_NOUNS[key]} is {found.verdict}: {sides}, {change}."
    if found.design == "unpaired" != comparison.design:
        sentence += " No task has it on both sides, so this is unpaired."
    if has_only_direction(found):
        sentence += (
            f" The test finds a difference ({_p(found.p_adjusted)}), but its size varies so much "
            f"between {'runs' if found.design == 'within tasks' else 'tasks'} that the interval "
            "includes zero."
        )
    if found.more_needed is None:
        return sentence
    unit = "task" if found.design == "paired" or found.tasks > 5 else "run"
    more = counted(found.more_needed, f"more {unit}") + " of each variant" * (unit == "run")
    return f"{sentence} If the difference is this size, about {more} would settle it."


def has_only_direction(found: Difference) -> bool:
    """Whether a figure is undecided although its p is small."""
    return found.verdict == "undecided" and is_significant(found.p_adjusted)


def _p(value: Figure) -> str:
    words = shown_p(value)
    return f"p {'= ' * ('<' not in words)}{words}"


def _steps(comparison: ComparisonFacts) -> str:
    steps = comparison.metrics["steps"]
    delta, low, high = (figure or 0.0 for figure in (steps.delta, steps.low, steps.high))
    if steps.is_decided:
        sentence = (
            f"{comparison.candidate} takes {number(abs(delta))} ± {number((high - low) / 2)} "
            f"{'more' if delta > 0 else 'fewer'} steps: {shown('steps', steps.candidate)} against "
            f"{shown('steps', steps.baseline)}."
        )
    else:
        sentence = _figure("steps", comparison)
    clear = [part for part in largest_shifts(comparison.steps_by_state, 4) if abs(part[0]) >= 0.05]
    if not clear or not (steps.is_decided or is_significant(comparison.fingerprint.p_adjusted)):
        return sentence
    largest = sorted(clear, reverse=delta > 0)
    parts = [f"{number(part, sign=True)} in {state}" for part, state in largest]
    return f"{sentence} The largest shifts are {listed(parts)}."


def _cost_parts(comparison: ComparisonFacts) -> str:
    parts = comparison.cost_parts
    if parts is None or not comparison.metrics["cost"].is_decided:
        return ""
    return (
        f" Of that, {dollars(parts.from_steps, sign=True)} comes from the number of steps and "
        f"{dollars(parts.from_price, sign=True)} from what a step costs."
    )


def _behaviour(comparison: ComparisonFacts) -> str:
    fingerprint = comparison.fingerprint
    evidence = f"fingerprint distance {fingerprint.distance:.2f}, {_p(fingerprint.p_adjusted)}"
    finding = "differs" if is_significant(fingerprint.p_adjusted) else "does not clearly differ"
    sentence = f"The order of steps {finding} ({evidence})."
    changed = [transition for transition in comparison.transitions if transition.changed]
    if not changed:
        return sentence
    top = changed[0]
    return (
        f"{sentence} {counted(len(changed), 'transition')} clearly changed"
        f"{', most of all' if len(changed) > 1 else ':'} {top.from_} → {top.to}, from "
        f"{percent(top.baseline, 0)} to {percent(top.candidate, 0)}."
    )


def _scope(comparison: ComparisonFacts) -> Iterator[str]:
    if comparison.design == "unpaired":
        yield (
            "The variants share no task, so the comparison is unpaired: harder tasks on one side "
            "would look like a worse variant."
        )
        if comparison.metrics["steps"].tasks == 1:
            yield "One side has one task, so its runs were resampled; it holds for that task only."
    elif comparison.design == "within tasks":
        count = comparison.paired_tasks
        these = "that task" if count == 1 else f"those {count} tasks"
        yield (
            f"With {counted(count, 'shared task')}, runs were resampled in place of tasks, so the "
            f"result holds for {these} only."
        )
