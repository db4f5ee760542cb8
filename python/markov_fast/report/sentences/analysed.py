"""An analysis in sentences."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeVar

from markov_fast.analysis.diagnosis.behind import Behind
from markov_fast.analysis.diagnosis.cohort import FEWEST_RUNS, Excerpt, Need
from markov_fast.analysis.diagnosis.examiner import DiagnosisFacts
from markov_fast.analysis.diagnosis.findings import NO_COST, LoopFacts, SignalFacts, SignalStatus
from markov_fast.analysis.diagnosis.ranking import FailedFacts, Ranked
from markov_fast.analysis.diagnosis.rule import Remedy
from markov_fast.analysis.diagnosis.rules import LOOPS, SIGNALS
from markov_fast.analysis.diagnosis.subjects import LEFT_OUT, SubjectFacts, ToolUse
from markov_fast.analysis.intervals import Estimate
from markov_fast.analysis.loaded import Loaded
from markov_fast.analysis.metrics import Metrics
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.report.sentences import answers, causes
from markov_fast.report.sentences.audited import word_audit
from markov_fast.report.sentences.named import Words, word_subject
from markov_fast.report.sentences.phrases import DOUBTS, LOOP_PHRASES, NEEDS, SIGNAL_PHRASES
from markov_fast.report.wording import between, counted, listed, whole_percent

F = TypeVar("F")
W = TypeVar("W")

NO_OUTPUTS = "With outputs, findings would also name errors, empty searches and refused replies."


@dataclass(frozen=True)
class Signal:
    name: str
    status: SignalStatus
    sentence: str
    value: Figure
    low: Figure
    high: Figure
    threshold: float
    runs: int | Undefined
    """The runs affected."""
    steps: int | Undefined
    """The affected steps in them."""
    remedy: Remedy
    examples: tuple[Excerpt, ...] = ()
    missing: str | None = None
    usual_laps: int | None = None
    """For `gives_up`, after how many attempts runs most often stop."""


@dataclass(frozen=True)
class Loops:
    """One variant's loops of one type. No step counts towards two types."""

    advice: Literal["leave_alone", "step_in"]
    sentence: str
    runs: int | Undefined
    episodes: int | Undefined
    steps: int | Undefined
    step_share: Figure
    cost_usd: Figure
    remedy: Remedy | None
    cost_is_spread: bool = False
    """Some runs had only a total cost, which was spread evenly over their steps."""
    approximate: bool = False
    examples: tuple[Excerpt, ...] = ()
    missing: str | None = None


@dataclass(frozen=True)
class Finding:
    kind: Literal["signal", "loop", "subject", "failure"]
    name: str
    title: str
    sentence: str
    runs: int
    steps: int
    """Affected. No step counts towards two findings."""
    steps_per_run: float
    """Over all the variant's runs."""
    association: answers.Association
    remedy: Remedy
    examples: tuple[Excerpt, ...]
    subject: str | None
    """The error, path or programs that it is about, in the trace's own words."""
    cost_usd: Figure
    """Of its steps."""
    cost_is_estimate: bool
    is_proven: bool
    """Whether its kind is right often enough to be shown without being asked for."""
    topic: str | None = field(repr=False, compare=False)
    """Tells subjects apart without quoting them."""
    behind: Behind = field(repr=False, compare=False)
    plain_words: Words = field(repr=False)
    """With nothing from a call or its output."""

    def unquoted(self) -> Self:
        examples = tuple(replace(example, call=None) for example in self.examples)
        subject = self.subject and LEFT_OUT
        return replace(self, **self.plain_words._asdict(), examples=examples, subject=subject)


@dataclass(frozen=True)
class Variant(Metrics):
    """One variant's metrics and diagnosis. Each part of that says what it found in a `sentence`."""

    summary: str
    findings: tuple[Finding, ...]
    signals: tuple[Signal, ...]
    loops: dict[str, Loops]
    wasted_repair_share: Estimate
    thrashing: answers.Thrashing | Undefined
    outcomes: answers.FailedRuns | Undefined
    what_ifs: tuple[answers.WhatIf, ...]
    early_prediction: answers.EarlyPrediction | Undefined
    model_fit: answers.ModelFit | Undefined
    tools: tuple[ToolUse, ...]
    failure_causes: dict[str, int]
    why_failed: str = field(repr=False)
    """Those in a sentence; empty if no run failed."""


@dataclass(frozen=True)
class WordedAnalysis:
    seed: int
    input: Loaded
    variants: dict[str, Variant]


def word_input(loaded: Loaded) -> Loaded:
    loaded = word_audit(loaded)
    if not loaded.is_misclassified:
        return loaded
    warning = (
        f"{loaded.unclassified_share:.0%} of calls match no rule of the taxonomy "
        f"`{loaded.taxonomy}`. For an agent that does not code, `--taxonomy tools` gives each tool "
        "its own state."
    )
    return replace(loaded, warnings=(*loaded.warnings, warning))


def with_limits(loaded: Loaded, has_outputs: bool) -> Loaded:
    return (
        loaded
        if has_outputs or not loaded.events
        else replace(loaded, notes=(*loaded.notes, NO_OUTPUTS))
    )


def word_variant(metrics: Metrics, found: DiagnosisFacts) -> Variant:
    findings = tuple(map(word_finding, found.findings))
    wasted = found.wasted_repair_share
    if isinstance(wasted, Need):
        wasted = Estimate.undefined(_need(wasted)[1])
    return Variant(
        **vars(metrics),
        summary=_summary(found, [it.plain_words.title.lower() for it in findings if it.is_proven]),
        findings=findings,
        signals=tuple(
            _signal(name, it, found.thresholds[name]) for name, it in found.signals.items()
        ),
        loops={name: _loops(name, it) for name, it in found.loops.items()},
        wasted_repair_share=wasted,
        thrashing=_if_known(answers.word_thrashing, found.thrashing),
        outcomes=_if_known(answers.word_failures, found.outcomes),
        what_ifs=tuple(map(answers.word_what_if, found.what_ifs)),
        early_prediction=_if_known(answers.word_early, found.early_prediction),
        model_fit=_if_known(answers.word_fit, found.model_fit),
        tools=found.tools,
        failure_causes={cause: facts.runs for cause, facts in found.causes.items()},
        why_failed=causes.causes_line(found.causes) if found.causes else "",
    )


def _if_known(word: Callable[[F], W], found: F | Undefined) -> W | Undefined:
    return found if isinstance(found, Undefined) else word(found)


def _summary(found: DiagnosisFacts, titles: list[str]) -> str:
    runs, blind = found.runs_with_calls, sum(isinstance(it, Need) for it in found.signals.values())
    if not runs:
        return "No run made a call."
    summary = (
        "Only doubtful signs of waste were found." if found.findings else "No waste was found."
    )
    if titles:
        kinds = list(dict.fromkeys(titles))
        link = "; the largest are" if len(kinds) > 3 else ":"
        summary = f"{counted(len(titles), 'finding')}{link} {listed(kinds[:3])}."
    if runs < FEWEST_RUNS:
        summary += f" Too few runs for signals: {runs}, and they need {FEWEST_RUNS}."
    elif 2 * blind > len(found.signals):
        summary += f" {blind} of the {len(found.signals)} signals could not be assessed."
    return summary


def _need(need: Need) -> tuple[str, Undefined]:
    """What is missing, and what stands for a figure without it."""
    words = NEEDS[need.what]
    missing = words if isinstance(words, str) else words(*need.facts)
    return missing, Undefined(f"it needs {missing}")


def _signal(name: str, found: SignalFacts | Need, threshold: float) -> Signal:
    rule, phrase = SIGNALS[name], SIGNAL_PHRASES[name]
    if isinstance(found, Need):
        missing, none = _need(found)
        unknown = f"It needs {missing}.", none, none, none, threshold, none, none
        return Signal(name, "not_assessable", *unknown, rule.remedy, missing=missing)
    value, low, high = found.estimate.value, found.estimate.low, found.estimate.high
    if isinstance(value, Undefined):
        value = low = high = Undefined(phrase.idle)
        sentence = f"{phrase.idle.capitalize()}."
    else:
        interval = between(low, high, ".0%" if rule.is_share else ".1f")
        bar = whole_percent(threshold) if rule.is_share else f"{threshold:g}"
        sentence = f"{phrase.says(value, **found.facts)} ({interval}; threshold {bar})."
        if found.status == "undecided" and found.assessed < FEWEST_RUNS:
            sentence += f" That rests on {counted(found.assessed, 'run')}, too few to judge."
    figures = value, low, high, threshold, found.runs, found.steps
    laps = found.facts.get("usual_laps")
    return Signal(name, found.status, sentence, *figures, rule.remedy, found.examples, None, laps)


def _loops(name: str, found: LoopFacts | Need) -> Loops:
    remedy = LOOPS[name].remedy
    advice: Literal["leave_alone", "step_in"] = "step_in" if remedy else "leave_alone"
    if isinstance(found, Need):
        missing, none = _need(found)
        unknown = none, none, none, none, none
        return Loops(advice, f"It needs {missing}.", *unknown, remedy, missing=missing)
    sentence, cost, is_spread = f"No run has a {name} loop.", found.cost_usd, found.cost_is_spread
    if found.runs:
        how = "an estimated " if found.cost_is_estimate else "about " * is_spread
        price = f" and {how}${cost:,.2f}" if cost and cost >= 0.005 else ""
        sentence = (
            f"{LOOP_PHRASES[name]}: {whole_percent(found.step_share)} of the steps{price}, in "
            f"{found.runs:,} of {counted(found.all_runs, 'run')}."
        ) + (f" Approximate: {DOUBTS[found.doubt]}." if found.doubt else "")
    figures = found.runs, found.episodes, found.steps, found.step_share, cost
    return Loops(advice, sentence, *figures, remedy, is_spread, bool(found.doubt), found.examples)


def word_finding(ranked: Ranked) -> Finding:
    found, runs = ranked.facts, "These runs"
    kind: Literal["signal", "loop", "subject", "failure"]
    if isinstance(found, SubjectFacts):
        kind, words, plain = "subject", word_subject(found), word_subject(found, quotes=False)
    elif isinstance(found, FailedFacts):
        kind, cause = "failure", found.cause
        words = plain = Words(
            causes.TITLES[cause.cause], causes.cause_sentence(cause), causes.cause_remedy(cause)
        )
    else:
        kind, words = _of_rule(found)
        plain = words
        runs = SIGNAL_PHRASES[found.name].compared if kind == "signal" else runs
    assert found.association
    return Finding(
        *(kind, found.name, words.title, words.sentence, found.runs),
        steps=ranked.steps,
        steps_per_run=ranked.steps / found.all_runs,
        association=answers.word_association(found.association, runs),
        remedy=words.remedy,
        examples=found.examples,
        subject=found.subject if isinstance(found, SubjectFacts) else None,
        cost_usd=ranked.cost_usd,
        cost_is_estimate=ranked.cost_is_estimate,
        is_proven=ranked.is_proven,
        topic=str(found.topic) if isinstance(found, SubjectFacts) else None,
        behind=ranked.behind,
        plain_words=plain,
    )


def _of_rule(found: SignalFacts | LoopFacts) -> tuple[Literal["signal", "loop"], Words]:
    name, title = found.name, found.name.replace("_", " ").capitalize()
    if isinstance(found, SignalFacts):
        signal = _signal(name, found, found.threshold)
        return "signal", Words(title, signal.sentence, signal.remedy)
    # A finding has its own cost, which leaves out the steps that other findings take.
    loops = _loops(name, replace(found, cost_usd=NO_COST))
    assert loops.remedy
    return "loop", Words(f"{title} loops", loops.sentence, loops.remedy)
