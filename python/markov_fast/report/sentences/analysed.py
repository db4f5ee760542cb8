"""An analysis in sentences."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from markov_fast.analysis.diagnosis.cohort import FEWEST_RUNS, Need
from markov_fast.analysis.diagnosis.examiner import DiagnosisFacts
from markov_fast.analysis.intervals import Estimate
from markov_fast.analysis.loaded import Loaded
from markov_fast.analysis.metrics import Metrics
from markov_fast.analysis.plain import Undefined
from markov_fast.report.sentences import answers, rulings
from markov_fast.report.wording import counted, listed

F = TypeVar("F")
W = TypeVar("W")


@dataclass(frozen=True)
class Variant(Metrics):
    """One variant's metrics and diagnosis. Each part of that says what it found in a `sentence`."""

    summary: str
    findings: tuple[rulings.Finding, ...]
    signals: tuple[rulings.Signal, ...]
    loops: dict[str, rulings.Loops]
    wasted_repair_share: Estimate
    thrashing: answers.Thrashing | Undefined
    outcomes: answers.FailedRuns | Undefined
    what_ifs: tuple[answers.WhatIf, ...]
    early_prediction: answers.EarlyPrediction | Undefined
    model_fit: answers.ModelFit | Undefined


@dataclass(frozen=True)
class WordedAnalysis:
    seed: int
    input: Loaded
    variants: dict[str, Variant]


def word_input(loaded: Loaded) -> Loaded:
    if not loaded.is_misclassified:
        return loaded
    warning = (
        f"{loaded.unclassified_share:.0%} of calls match no rule of the taxonomy "
        f"`{loaded.taxonomy}`. For an agent that does not code, `--taxonomy tools` gives each tool "
        "its own state."
    )
    return replace(loaded, warnings=(*loaded.warnings, warning))


def word_variant(metrics: Metrics, found: DiagnosisFacts) -> Variant:
    findings, wasted = tuple(map(rulings.word_finding, found.findings)), found.wasted_repair_share
    if isinstance(wasted, Need):
        wasted = Estimate.undefined(rulings.word_need(wasted)[1])
    return Variant(
        **vars(metrics),
        summary=_summary(found, [finding.title.lower() for finding in findings]),
        findings=findings,
        signals=tuple(
            rulings.word_signal(name, it, found.thresholds[name])
            for name, it in found.signals.items()
        ),
        loops={name: rulings.word_loops(name, it) for name, it in found.loops.items()},
        wasted_repair_share=wasted,
        thrashing=_if_known(answers.word_thrashing, found.thrashing),
        outcomes=_if_known(answers.word_failures, found.outcomes),
        what_ifs=tuple(map(answers.word_what_if, found.what_ifs)),
        early_prediction=_if_known(answers.word_early, found.early_prediction),
        model_fit=_if_known(answers.word_fit, found.model_fit),
    )


def _if_known(word: Callable[[F], W], found: F | Undefined) -> W | Undefined:
    return found if isinstance(found, Undefined) else word(found)


def _summary(found: DiagnosisFacts, titles: list[str]) -> str:
    runs, blind = found.runs_with_calls, sum(isinstance(it, Need) for it in found.signals.values())
    if not runs:
        return "No run made a call."
    summary = "Nothing to step in on was found."
    if titles:
        link = "; most steps are at stake in" if len(titles) > 3 else ":"
        summary = f"{counted(len(titles), 'finding')}{link} {listed(titles[:3])}."
    if runs < FEWEST_RUNS:
        summary += f" Too few runs for signals: {runs}, and they need {FEWEST_RUNS}."
    elif 2 * blind > len(found.signals):
        summary += f" {blind} of the {len(found.signals)} signals could not be assessed."
    return summary
