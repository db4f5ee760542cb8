"""What each rule found: signals, loops and the findings among them."""

from dataclasses import dataclass
from typing import Literal

from markov_fast.analysis.diagnosis.cohort import FEWEST_RUNS, Excerpt, Need
from markov_fast.analysis.diagnosis.findings import LoopFacts, SignalFacts, SignalStatus
from markov_fast.analysis.diagnosis.rule import Remedy
from markov_fast.analysis.diagnosis.rules import LOOPS, SIGNALS
from markov_fast.analysis.plain import Figure, Undefined
from markov_fast.report.sentences.answers import Association, word_association
from markov_fast.report.sentences.phrases import DOUBTS, LOOP_PHRASES, NEEDS, SIGNAL_PHRASES
from markov_fast.report.wording import between, counted, whole_percent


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
    """The steps at stake in them."""
    remedy: Remedy
    examples: tuple[Excerpt, ...] = ()
    missing: str | None = None
    usual_laps: int | None = None
    """For `gives_up`, after how many laps runs most often stop."""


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
    kind: Literal["signal", "loop"]
    name: str
    title: str
    sentence: str
    runs: int
    steps: int
    """At stake. Findings can share steps."""
    steps_per_run: float
    """Over all the variant's runs."""
    association: Association
    remedy: Remedy
    examples: tuple[Excerpt, ...]


def word_need(need: Need) -> tuple[str, Undefined]:
    """What is missing, and what stands for a figure without it."""
    words = NEEDS[need.what]
    missing = words if isinstance(words, str) else words(*need.facts)
    return missing, Undefined(f"it needs {missing}")


def word_signal(name: str, found: SignalFacts | Need, threshold: float) -> Signal:
    rule, phrase = SIGNALS[name], SIGNAL_PHRASES[name]
    if isinstance(found, Need):
        missing, none = word_need(found)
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


def word_loops(name: str, found: LoopFacts | Need) -> Loops:
    remedy = LOOPS[name].remedy
    advice: Literal["leave_alone", "step_in"] = "step_in" if remedy else "leave_alone"
    if isinstance(found, Need):
        missing, none = word_need(found)
        unknown = none, none, none, none, none
        return Loops(advice, f"It needs {missing}.", *unknown, remedy, missing=missing)
    sentence, cost, is_spread = f"No run has a {name} loop.", found.cost_usd, found.cost_is_spread
    if found.runs:
        price = f" and {'about ' * is_spread}${cost:,.2f}" if cost and cost >= 0.005 else ""
        sentence = (
            f"{LOOP_PHRASES[name]}: {whole_percent(found.step_share)} of the steps{price}, in "
            f"{found.runs:,} of {counted(found.all_runs, 'run')}."
        ) + (f" Approximate: {DOUBTS[found.doubt]}." if found.doubt else "")
    figures = found.runs, found.episodes, found.steps, found.step_share, cost
    return Loops(advice, sentence, *figures, remedy, is_spread, bool(found.doubt), found.examples)


def word_finding(found: SignalFacts | LoopFacts) -> Finding:
    name, title = found.name, found.name.replace("_", " ").capitalize()
    source: Signal | Loops
    if isinstance(found, LoopFacts):
        source, runs, title = word_loops(name, found), "These runs", f"{title} loops"
    else:
        source, runs = word_signal(name, found, found.threshold), SIGNAL_PHRASES[name].compared
    assert found.association
    assert source.remedy
    return Finding(
        "loop" if isinstance(found, LoopFacts) else "signal",
        *(name, title, source.sentence, found.runs, found.steps, found.steps_per_run),
        word_association(found.association, runs),
        source.remedy,
        found.examples,
    )
