"""What a comparison of cost rests on, and why the sides differ, in sentences."""

from collections.abc import Iterable, Iterator

from markov_fast.analysis.comparison.against_baseline import ComparisonFacts
from markov_fast.analysis.comparison.cost_gap import CostGap, CostSide
from markov_fast.report.sentences.prices import SOURCE_NAMES, disagreement, estimate_mark
from markov_fast.report.units import shown_interval
from markov_fast.report.wording import compact, counted, dollars, listed, number

_MOST_SOURCES = 4
# Of the change in cost. A smaller part is not named in the sentence.
_LEAST_SHARE = 0.1
_NOTABLE_RATIO, _LARGE_RATIO = 1.15, 1.25


def basis(gap: CostGap | None) -> str:
    """Empty if every cost is recorded."""
    if gap is None or not gap.has_estimates:
        return ""
    if not gap.is_mixed:
        return "Costs are estimated from tokens, at API prices."
    sentence = (
        f"This sets recorded costs against estimated ones: the baseline's are {_kind(gap.baseline)}"
        f", and the candidate's {_kind(gap.candidate)}."
    )
    return f"{sentence} {disagreement(gap.estimate_over_record)}".rstrip()


def cost_mark(comparisons: Iterable[ComparisonFacts]) -> str:
    gaps = [it.cost_gap for it in comparisons if it.cost_gap]
    sides = [side for gap in gaps for side in (gap.baseline, gap.candidate)]
    estimated = sum(side.estimated_runs for side in sides)
    return estimate_mark(estimated, estimated + sum(side.recorded_runs for side in sides))


def _kind(side: CostSide) -> str:
    if side.recorded_runs and side.estimated_runs:
        runs = counted(side.recorded_runs + side.estimated_runs, "run")
        return f"estimated for {side.estimated_runs:,} of {runs}"
    return "estimated" if side.estimated_runs else "recorded"


def is_worth_splitting(comparison: ComparisonFacts) -> bool:
    """A few dear tasks can leave even a threefold cost undecided. It was paid all the same."""
    gap, cost = comparison.cost_gap, comparison.metrics["cost"]
    if not gap or not gap.by_source:
        return False
    less, more = sorted([cost.baseline or 0, cost.candidate or 0])
    return cost.is_decided or more > _LARGE_RATIO * less


def cost_sentences(comparison: ComparisonFacts) -> Iterator[str]:
    """They follow the sentence that gives the change in cost."""
    gap, cost = comparison.cost_gap, comparison.metrics["cost"]
    if gap is None:
        return
    if sentence := basis(gap):
        yield sentence
    if is_worth_splitting(comparison):
        yield _why(gap, cost.delta or 0.0)


def _why(gap: CostGap, delta: float) -> str:
    parts = {name: found.delta or 0.0 for name, found in gap.by_source.items()}
    ranked = sorted(parts, key=lambda name: -abs(parts[name]))[:_MOST_SOURCES]
    named = [
        f"{dollars(parts[name], sign=True)} {_on(name)}{_detail(gap, name, parts[name])}"
        for name in ranked
        if abs(parts[name]) >= _LEAST_SHARE * abs(delta)
    ]
    return f"In these runs, the difference in cost is mostly {listed(named)}."


def _on(source: str) -> str:
    is_thing = source not in ("unexplained", "not_itemised")
    return "on " * is_thing + SOURCE_NAMES[source]


def _detail(gap: CostGap, source: str, delta: float) -> str:
    if source == "tool_results":
        more, less = (gap.candidate, gap.baseline)[:: 1 if delta > 0 else -1]
        extra = {name: usd - less.by_program.get(name, 0) for name, usd in more.by_program.items()}
        return f" (most of all `{max(extra, key=lambda name: extra[name])}`)" if extra else ""
    if source != "prefix":
        return ""
    sizes = gap.candidate.prefix_tokens or 0, gap.baseline.prefix_tokens or 0
    turns = gap.candidate.turns or 0, gap.baseline.turns or 0
    reasons = [
        f"{show(pair[0])} {unit} against {show(pair[1])}"
        for pair, show, unit in ((sizes, compact, "tokens"), (turns, number, "turns"))
        if max(pair) > _NOTABLE_RATIO * min(pair)
    ]
    return f" ({', '.join(reasons)})" if reasons else ""


def source_rows(comparison: ComparisonFacts) -> list[tuple[str, ...]]:
    """Name, both sides, change and interval: the largest change first, and the total last."""
    if not comparison.cost_gap or not (parts := comparison.cost_gap.by_source):
        return []
    ranked = sorted(parts, key=lambda name: -abs(parts[name].delta or 0))
    rows = [(SOURCE_NAMES[name], parts[name]) for name in ranked]
    return [
        (
            name,
            dollars(found.baseline),
            dollars(found.candidate),
            dollars(found.delta, sign=True),
            shown_interval("cost", found.low, found.high),
        )
        for name, found in [*rows, ("total", comparison.metrics["cost"])]
    ]
