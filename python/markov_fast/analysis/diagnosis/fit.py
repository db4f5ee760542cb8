"""How far a first-order chain can be believed: its order, its drift and its spread."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from markov_fast.analysis.diagnosis.cohort import FEWEST_RUNS, Cohort
from markov_fast.analysis.diagnosis.sides import Sides
from markov_fast.analysis.diagnosis.wording import percent
from markov_fast.analysis.intervals import LEVEL, Values, renumbered
from markov_fast.analysis.plain import Figure, Undefined
from markov_fast.analysis.student import t_quantile
from markov_fast.analysis.wording import counted
from markov_fast.chain import Chain

# The fit is judged on a sample of about this many steps, but on no fewer runs than this.
_SAMPLE_STEPS, _SAMPLE_RUNS = 100_000, 50


@dataclass(frozen=True)
class Phase:
    from_: str
    to: str
    early: float
    late: float
    p_adjusted: float


@dataclass(frozen=True)
class Drift:
    """The first `after_step` steps of each run against the rest."""

    after_step: int
    distance: float
    transitions: tuple[Phase, ...]


@dataclass(frozen=True)
class ModelFit:
    sentence: str
    order: int
    held_out_bits: tuple[float, ...]
    """The log loss of a transition, by order from 0."""
    first_order_share: Figure
    runs_scored: int
    drift: Drift
    steps_sd: float
    model_steps_sd: float


def assess_fit(cohort: Cohort, chain: Chain) -> ModelFit | Undefined:
    if np.count_nonzero(cohort.steps) < FEWEST_RUNS:
        return Undefined(f"it takes {FEWEST_RUNS} runs with calls")
    most = max(_SAMPLE_RUNS, _SAMPLE_STEPS * cohort.runs.size // cohort.total_steps)
    rows = cohort.sample(np.arange(cohort.runs.size), most)
    order, bits = _choose_order(cohort, rows)
    share: Figure = Undefined("no order predicts better than the states' frequencies")
    sentence = "A step says nothing about the next, so a chain adds nothing to plain counts."
    if order:
        share = max(0.0, (bits[0] - bits[1]) / (bits[0] - bits[order]))
        sentence = "First order is enough: no higher order predicts clearly better."
        if order > 1:
            sentence = (
                f"Order {order} predicts best; first order captures {percent(share)} of its gain."
            )

    drift = _drift(cohort, rows)
    for it in drift.transitions[:1]:
        sentence += (
            f" Runs drift: {it.from_} leads to {it.to} {percent(it.early)} of the time in the "
            f"first {counted(drift.after_step, 'step')} and {percent(it.late)} later."
        )
    mean, runs = chain.expected_steps, cohort.runs.size
    spread = (runs * int((cohort.steps**2).sum()) - cohort.total_steps**2) ** 0.5 / runs
    square = 2 * float((chain.visits * chain.steps_to_end).sum()) - mean
    model_spread = max(square - mean * mean, 0.0) ** 0.5
    if model_spread > 1.25 * spread + 0.1 or model_spread < 0.8 * spread - 0.1:
        sentence += (
            f" Trust its means, not its tails: it gives lengths an SD of {model_spread:.1f}, and "
            f"the runs {spread:.1f}."
        )
    return ModelFit(sentence, order, bits, share, rows.size, drift, spread, model_spread)


def _choose_order(cohort: Cohort, rows: Values) -> tuple[int, tuple[float, ...]]:
    """The lowest order that is not clearly worse than the best, and each order's loss."""
    units, count = renumbered(cohort.resampler.units[rows])
    if count < 2:
        units, count = np.arange(rows.size), rows.size
    of_runs = cohort.examiner.held_out_losses(cohort.runs[rows], units.astype(np.uint32))
    losses = np.array([np.bincount(units, of_order) for of_order in of_runs])
    excess = losses - losses[losses.sum(axis=1).argmin()]
    noise = t_quantile(LEVEL, count - 1) * excess.std(axis=1, ddof=1) / np.sqrt(count)
    transitions = int(cohort.steps[rows].sum()) + rows.size
    # On runs that are all alike there is no noise, and smoothing alone favours higher orders.
    order = int(np.argmax(excess.mean(axis=1) <= np.maximum(noise, 0.002 * transitions / count)))
    return order, tuple((losses.sum(axis=1) / transitions).tolist())


def _drift(cohort: Cohort, rows: Values) -> Drift:
    # A share of each run's own length would look ahead, and find drift in a true chain.
    cut = max(1, round(cohort.total_steps / int(np.count_nonzero(cohort.steps)) / 2))
    sides = Sides.of_steps(cohort, rows, cut)
    phases = (
        Phase(it.source, it.target, it.first, it.second, it.p_adjusted) for it in sides.shifts()
    )
    return Drift(cut, sides.distance(), tuple(phases))
