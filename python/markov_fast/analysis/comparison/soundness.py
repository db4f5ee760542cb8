"""Whether the flaws of an experiment undermine one of its comparisons."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from markov_fast.analysis.audit.flaws import Flaw, Infrastructure
from markov_fast.analysis.audit.statuses import ended_by_infrastructure
from markov_fast.analysis.comparison.against_baseline import ComparisonFacts
from markov_fast.analysis.comparison.design import design_for
from markov_fast.analysis.comparison.difference import Difference, difference
from markov_fast.analysis.comparison.matchup import Both
from markov_fast.analysis.plain_data import Undefined
from markov_fast.analysis.significance import ALPHA
from markov_fast.archive.view import View


@dataclass(frozen=True)
class WithoutInfrastructure:
    left_out: Both[int]
    """The failed runs that the infrastructure ended."""
    success: Difference


@dataclass(frozen=True)
class Soundness:
    flaws: tuple[Flaw, ...]
    """Those that undermine the comparison."""
    without_infrastructure: WithoutInfrastructure | None


def soundness(view: View, flaws: Iterable[Flaw], found: ComparisonFacts) -> Soundness:
    pair = found.baseline, found.candidate
    without = _without_infrastructure(view, found)
    before = found.metrics["success"]
    turns = without is not None and _verdict(without.success) != _verdict(before)
    undermining = (
        flaw for flaw in flaws if flaw.undermines(pair) or (turns and type(flaw) is Infrastructure)
    )
    return Soundness(tuple(undermining), without)


def _verdict(found: Difference) -> str | None:
    return found.verdict if found.is_decided else None


def _without_infrastructure(view: View, found: ComparisonFacts) -> WithoutInfrastructure | None:
    runs = view.runs
    is_lost = ended_by_infrastructure(view) & runs.judged
    sides = view.members[found.baseline], view.members[found.candidate]
    left_out = Both(*(int(is_lost[side].sum()) for side in sides))
    if not (left_out.baseline or left_out.candidate):
        return None
    first, second = (side[(runs.judged & ~is_lost)[side]] for side in sides)
    missing = Undefined("at least one side has no other run with a verdict")
    if not (first.size and second.size):
        return WithoutInfrastructure(left_out, Difference.unavailable(missing))
    design = design_for(view, (first, second), found.seed)
    success = difference(design, runs.passed, np.ones(is_lost.size), found.level, missing, 1)
    if not isinstance(success.p_value, Undefined):
        # The level tells the number of candidates, for which this corrects as the intervals do.
        success = success.judged(min(1.0, success.p_value * round(ALPHA / (1 - found.level))))
    return WithoutInfrastructure(left_out, success)
