"""What a diagnosis tells besides its rules: links to failure, what-ifs and the chain's fit."""

import math
from dataclasses import dataclass

from markov_fast.analysis.diagnosis.association import (
    AssociationFacts,
    Gap,
    LinkVerdict,
    ThrashingFacts,
)
from markov_fast.analysis.diagnosis.early import EarlyFacts
from markov_fast.analysis.diagnosis.failed_runs import FailureFacts
from markov_fast.analysis.diagnosis.model_fit import FitFacts
from markov_fast.analysis.diagnosis.what_if import WhatIfFacts
from markov_fast.analysis.plain_data import Undefined
from markov_fast.analysis.significance import largest_shifts
from markov_fast.report.wording import between, counted, listed, number, whole_percent

_EARLY_VERDICTS = {
    "useful": "Stopping runs early is worth a trial: their first states predict failure",
    "weak": "Do not stop runs early: their first states predict failure only weakly",
    "unseen": "Do not stop runs early: their first states are not seen to predict failure",
}


@dataclass(frozen=True)
class Association:
    verdict: LinkVerdict
    sentence: str
    success: Gap | Undefined
    score: Gap | Undefined
    steps: Gap | Undefined


@dataclass(frozen=True)
class _Said:
    sentence: str


@dataclass(frozen=True)
class Thrashing(_Said):
    rounds: int
    """A run thrashes if it has more rounds of checks than this."""
    association: Association


@dataclass(frozen=True)
class FailedRuns(FailureFacts, _Said):
    """What separates failures from successes."""


@dataclass(frozen=True)
class EarlyPrediction(EarlyFacts, _Said):
    """Whether a run's first steps tell that it will fail."""


@dataclass(frozen=True)
class ModelFit(FitFacts, _Said):
    """How far a first-order chain can be believed."""


@dataclass(frozen=True)
class WhatIf(WhatIfFacts, _Said):
    """Arithmetic on the fitted chain. It promises nothing about success."""

    def __str__(self) -> str:
        return self.sentence


def word_association(found: AssociationFacts, runs: str) -> Association:
    gap = found.telling
    if isinstance(gap, Undefined):
        sentence = f"Its link to failure is unknown: {gap.reason}."
    else:
        doubt = ": no clear difference" * (found.verdict not in ("better", "worse"))
        sentence = f"{runs} {_figures(found, gap)}{doubt}."
    return Association(found.verdict, sentence, **vars(found))


def _figures(found: AssociationFacts, gap: Gap) -> str:
    if gap is found.score:
        interval = between(gap.low, gap.high, "+.3g")
        return f"score {gap.affected:.3g}, and the others {gap.others:.3g} (a gap of {interval})"
    shares = (
        f"{whole_percent(gap.affected)} of the time, and the others {whole_percent(gap.others)}"
    )
    return f"pass {shares} (a gap of {between(gap.low, gap.high, '+.0f', 100)} points)"


def word_thrashing(found: ThrashingFacts) -> Thrashing:
    link, runs = found.association, f"Runs with {found.rounds + 1} or more rounds of checks"
    if isinstance(gap := link.telling, Undefined):
        sentence = f"Thrashing's link to failure is unknown: {gap.reason}."
    else:
        verdict = {
            "worse": "goes with worse results here",
            "better": "goes with better results here, not with failure",
        }.get(link.verdict, "does not predict failure here")
        sentence = f"Thrashing {verdict}. {runs} {_figures(link, gap)}."
    return Thrashing(sentence, found.rounds, word_association(link, runs))


def word_failures(found: FailureFacts) -> FailedRuns:
    steps, is_paired = found.steps, found.basis == "same_task"
    where = f"On the {counted(found.tasks, 'task')} that it both passes and fails, failures"
    chiefly = ": no clear difference"
    if steps.is_clear:
        shifts = largest_shifts(found.steps_by_state, 3)
        parts = [f"{number(delta, sign=True)} {state}" for delta, state in shifts]
        chiefly = f", chiefly {listed(parts)}" if parts else ""
    sentence = (
        f"{where if is_paired else 'Failures'} take {found.failure.expected_steps:.1f} steps and "
        f"successes {found.success.expected_steps:.1f} "
        f"(a gap of {between(steps.low, steps.high, '+.1f')}){chiefly}."
    )
    for it in found.transitions[:1]:
        sentence += (
            f" {it.from_} leads to {it.to} {whole_percent(it.failure)} of the time in failures and "
            f"{whole_percent(it.success)} in successes."
        )
    if not is_paired and (steps.is_clear or found.transitions):
        sentence += " The tasks differ, so harder tasks may explain this."
    return FailedRuns(sentence, **vars(found))


def word_early(found: EarlyFacts) -> EarlyPrediction:
    best, verdict = found.best, _EARLY_VERDICTS[found.strength]
    sentence = (
        f"{verdict} (held-out AUC {best.auc:.2f}, {best.low:.2f} to {best.high:.2f}, at step "
        f"{best.step}; chance 0.50, final length {best.final_length_auc:.2f})."
    )
    return EarlyPrediction(sentence, **vars(found))


def word_fit(found: FitFacts) -> ModelFit:
    sentence = {
        0: "A step says nothing about the next, so a chain adds nothing to plain counts.",
        1: "First order is enough: no higher order predicts clearly better.",
    }.get(found.order) or (
        f"Order {found.order} predicts best; first order captures "
        f"{whole_percent(found.first_order_share)} of its gain."
    )
    for it in found.drift.transitions[:1]:
        sentence += (
            f" Runs drift: {it.from_} leads to {it.to} {whole_percent(it.early)} of the time in "
            f"the first {counted(found.drift.after_step, 'step')} and "
            f"{whole_percent(it.late)} later."
        )
    if not found.has_true_tails:
        sentence += (
            " The chain's means are right, but its spread is not: run lengths have an SD of "
            f"{found.model_steps_sd:.1f} in the chain, and {found.steps_sd:.1f} in the runs."
        )
    return ModelFit(sentence, **vars(found))


def word_what_if(it: WhatIfFacts) -> WhatIf:
    effect = "some runs would never end"
    if not math.isinf(it.delta):
        effect = f"a run would take {abs(it.delta):.1f} {'more' if it.delta > 0 else 'fewer'} steps"
        effect += f" ({it.new_expected_steps:.1f}, from {it.expected_steps:.1f})"
    rest = f"with {it.instead} making up the difference" if it.instead else ""
    sentence = (
        f"If {it.from_} led to {it.to} {whole_percent(it.new_chance)} of the time instead of "
        f"{whole_percent(it.chance)}, {rest or 'its other moves in proportion'}, {effect}."
    )
    return WhatIf(sentence, **vars(it))
