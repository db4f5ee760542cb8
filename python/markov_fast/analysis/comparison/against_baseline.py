"""Each candidate against the baseline, corrected for their number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from markov_fast._progress import tracked
from markov_fast.analysis.comparison import behaviour, matchup
from markov_fast.analysis.comparison.cost_gap import CostGap
from markov_fast.analysis.comparison.difference import Change, Difference
from markov_fast.analysis.comparison.flips import Flips, flips
from markov_fast.analysis.comparison.matchup import Both
from markov_fast.analysis.plain_data import Undefined
from markov_fast.analysis.pooling import StateGroups
from markov_fast.analysis.reliability import Tries
from markov_fast.analysis.significance import ALPHA, holm
from markov_fast.archive.view import View
from markov_fast.chain.counts import Moves, choose_variant
from markov_fast.errors import InputError

# Past this, no corrected p-value of the permutation tests could reach 0.05 with room to spare.
MOST_CANDIDATES = 50


@dataclass(frozen=True)
class ComparisonFacts:
    baseline: str
    candidate: str
    design: str
    """One of `paired`, `within tasks` and `unpaired`."""
    too_few_runs: bool
    paired_tasks: int
    unmatched_tasks: Both[matchup.Unmatched]
    runs: Both[int]
    seed: int
    level: float
    """Of every interval: 95%, or more where there are several candidates."""
    metrics: dict[str, Difference]
    clusters: dict[str, Difference]
    cost_parts: matchup.CostParts | None
    cost_gap: CostGap | None
    tries: Both[tuple[Tries, ...]]
    success_by_budget: tuple[matchup.BudgetPair, ...]
    fingerprint: behaviour.FingerprintGap
    transitions: tuple[behaviour.TransitionChange, ...]
    steps_by_state: dict[str, Change]
    steps_by_transition: tuple[behaviour.TransitionSteps, ...]
    examples: tuple[matchup.TellingRun, ...]
    flipped: Flips


def compare_candidates(
    view: View, tables: Mapping[str, Moves], baseline: str, candidates: list[str], seed: int
) -> list[ComparisonFacts]:
    level = 1 - ALPHA / len(candidates)

    def compared(candidate: str) -> ComparisonFacts:
        pair = matchup.Matchup(view, (baseline, candidate), seed, level)
        groups = StateGroups(view.states, tables[baseline], tables[candidate])
        design, moves = pair.design, behaviour.Behaviour(view, groups, pair.design, level)
        by_state = moves.steps_by_state()
        return ComparisonFacts(
            baseline=baseline,
            candidate=candidate,
            design=design.name,
            too_few_runs=not design.is_enough,
            paired_tasks=0 if design.name == "unpaired" else design.tasks,
            unmatched_tasks=pair.unmatched_tasks(),
            runs=Both(*(side.runs.size for side in design.poolings)),
            seed=seed,
            level=round(level, 12),
            metrics=pair.metrics(),
            clusters=pair.clusters(),
            cost_parts=pair.cost_parts(),
            cost_gap=pair.cost_gap(),
            tries=pair.tries(),
            success_by_budget=pair.success_by_budget(),
            fingerprint=moves.fingerprint(),
            transitions=moves.transitions(len(candidates)),
            steps_by_state=by_state,
            steps_by_transition=moves.steps_by_transition(),
            examples=pair.examples(by_state),
            flipped=flips(view, baseline, candidate),
        )

    return _corrected(list(map(compared, tracked(candidates))))


def choose_candidates(
    variants: Sequence[str], baseline: str, given: str | Sequence[str] | None
) -> list[str]:
    if given is None:
        given = [name for name in variants if name != baseline]
    names = given if isinstance(given, list | tuple) else [str(given)]
    chosen = list(dict.fromkeys(choose_variant(name, variants) for name in names))
    if not chosen:
        raise InputError(
            f"there is nothing to compare {baseline!r} with. Tell variants apart with NAME=PATH "
            "or --by (in Python, {name: path} or by=)."
        )
    if baseline in chosen:
        raise InputError(f"{baseline!r} is both the baseline and a candidate.")
    if len(chosen) > MOST_CANDIDATES:
        raise InputError(f"{len(chosen):,} candidates is past the limit of {MOST_CANDIDATES}.")
    return chosen


def _corrected(found: list[ComparisonFacts]) -> list[ComparisonFacts]:
    """Each figure's tests are one family, over the candidates."""
    for figures in ([it.metrics for it in found], [it.clusters for it in found]):
        for key in figures[0]:
            for each, p in zip(figures, holm([each[key].p_value for each in figures]), strict=True):
                if not isinstance(p, Undefined):
                    each[key] = each[key].judged(p)
    adjusted = zip(found, holm([it.fingerprint.p_value for it in found]), strict=True)
    return [replace(it, fingerprint=replace(it.fingerprint, p_adjusted=p)) for it, p in adjusted]
