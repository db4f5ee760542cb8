"""How far a first-order chain can be believed: its order, its drift and its spread."""

from dataclasses import dataclass

import numpy as np

from markov_fast.analysis.diagnosis.cohort import FEWEST_RUNS, Cohort
from markov_fast.analysis.diagnosis.two_chains import TwoChains
from markov_fast.analysis.intervals import Values, renumbered
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.analysis.significance import LEVEL, t_quantile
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
class FitFacts:
    order: int
    held_out_bits: tuple[float, ...]
    """The log loss of a transition, by order from 0."""
    first_order_share: Figure
    runs_scored: int
    drift: Drift
    steps_sd: float
    model_steps_sd: float

    @property
    def has_true_tails(self) -> bool:
        return 0.8 * self.steps_sd - 0.1 <= self.model_steps_sd <= 1.25 * self.steps_sd + 0.1


def assess_fit(cohort: Cohort, chain: Chain) -> FitFacts | Undefined:
    if np.count_nonzero(cohort.steps) < FEWEST_RUNS:
        return Undefined(f"it takes {FEWEST_RUNS} runs with calls")
    most = max(_SAMPLE_RUNS, _SAMPLE_STEPS * cohort.size // cohort.total_steps)
    rows = cohort.sample(np.arange(cohort.size), most)
    order, bits = _choose_order(cohort, rows)
    share: Figure = Undefined("no order predicts better than the states' frequencies")
    if order:
        share = max(0.0, (bits[0] - bits[1]) / (bits[0] - bits[order]))
    mean, runs = chain.expected_steps, cohort.size
    spread = (runs * int((cohort.steps**2).sum()) - cohort.total_steps**2) ** 0.5 / runs
    square = 2 * float((chain.visits * chain.steps_to_end).sum()) - mean
    model_spread = max(square - mean * mean, 0.0) ** 0.5
    return FitFacts(order, bits, share, rows.size, _drift(cohort, rows), spread, model_spread)


def _choose_order(cohort: Cohort, rows: Values) -> tuple[int, tuple[float, ...]]:
    """The lowest order that is not clearly worse than the best, and each order's loss."""
    units, count = renumbered(cohort.resampler.units[rows])
    if count < 2:
        units, count = np.arange(rows.size), rows.size
    of_runs = cohort.view.narrowed(rows).core.held_out_losses(units.astype(np.uint32))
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
    sides = TwoChains.of_steps(cohort, rows, cut)
    return Drift(cut, sides.distance(), sides.shifts(Phase))
