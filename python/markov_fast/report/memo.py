"""The opening of a report: the verdict, and the findings that matter most."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from markov_fast.analysis.comparison.result import Comparison
from markov_fast.analysis.diagnosis.findings import Finding
from markov_fast.analysis.plain import Undefined
from markov_fast.analysis.result import Variant
from markov_fast.analysis.wording import counted, listed, number, percent
from markov_fast.report.privacy import safe
from markov_fast.report.subject import Subject

_MOST_FINDINGS, _MOST_NAMED = 3, 3
_LONGEST_NAME = 80
_LEVERS = {1: "Change the prompt.", 2: "Add knowledge.", 3: "Change the tools."}


@dataclass(frozen=True)
class _Way:
    key: str
    verdict: str
    is_good: bool
    of_one: str
    of_many: str


_WAYS = (
    _Way("steps", "lower", True, "takes fewer steps", "take fewer steps"),
    _Way("steps", "higher", False, "takes more steps", "take more steps"),
    _Way("success", "higher", True, "passes more often", "pass more often"),
    _Way("success", "lower", False, "passes less often", "pass less often"),
)


@dataclass(frozen=True)
class Point:
    variant: str
    finding: Finding
    other: tuple[str, float] | None = None
    """The variant that it was compared with, and the steps a run at stake there."""

    @property
    def stake(self) -> str:
        stake = f"{number(self.finding.steps_per_run)} steps a run at stake"
        if self.other:
            stake += f", against {number(self.other[1])} in {short_name(self.other[0])}"
        return stake

    @property
    def lever(self) -> str:
        return _LEVERS[self.finding.remedy.lever]


def points(subject: Subject) -> list[Point]:
    """First what sets compared variants apart, then what costs most steps. No kind comes twice."""
    apart = [
        Point(advice.variant, finding, (other, advice.other_steps))
        for each in subject.comparisons
        for advice in each.advice
        for other in {each.baseline, each.candidate} - {advice.variant}
        for finding in subject.variants[advice.variant].findings
        if finding.name == advice.name
    ]
    apart.sort(key=lambda it: (it.other[1] if it.other else 0) - it.finding.steps_per_run)
    others = [Point(name, found) for name, it in subject.variants.items() for found in it.findings]
    chosen: dict[str, Point] = {}
    for point in (*apart, *sorted(others, key=lambda it: -it.finding.steps)):
        chosen.setdefault(point.finding.name, point)
    return list(chosen.values())[:_MOST_FINDINGS]


def verdict(subject: Subject) -> tuple[str, list[str]]:
    """A headline, and the sentences that support it."""
    comparisons, variants = subject.comparisons, subject.variants
    if len(comparisons) == 1:
        return pair_verdict(comparisons[0]), []
    if comparisons:
        return _of_candidates(subject), []
    if not variants:
        return "There are no runs.", []
    if len(variants) == 1:
        return _of_one(next(iter(variants.values())))
    return _of_several(variants)


def pair_verdict(comparison: Comparison) -> str:
    baseline, candidate = short_name(comparison.baseline), short_name(comparison.candidate)
    if comparison.too_few_runs:
        return f"Too few runs to tell {candidate} from {baseline}."
    steps = number(abs(comparison.metrics["steps"].delta or 0))
    phrases = {
        "success": {"higher": "passes more often", "lower": "passes less often"},
        "steps": {"higher": f"takes {steps} more steps", "lower": f"takes {steps} fewer steps"},
        "cost": {"higher": "costs more", "lower": "costs less"},
    }
    verdicts = {key: comparison.metrics[key].verdict for key in phrases}
    if said := [phrases[key][found] for key, found in verdicts.items() if found in phrases[key]]:
        return f"Against {baseline}, {candidate} {listed(said)}."
    tested = [key for key, found in verdicts.items() if found == "undecided"] or ["steps"]
    return f"No clear difference in {' or '.join(tested)} between {candidate} and {baseline}."


def matching(comparison: Comparison) -> str:
    runs, unmatched = comparison.runs, comparison.unmatched_tasks
    words = f"{counted(runs.candidate, 'run')} against {runs.baseline:,}"
    if comparison.paired_tasks:
        words += f", on {counted(comparison.paired_tasks, 'paired task')}"
    for side, left in (("baseline", unmatched.baseline), ("candidate", unmatched.candidate)):
        if left.count:
            words += f"; left out: {counted(left.count, 'task')} that only the {side} ran"
    return f"{words}. Intervals are {comparison.level * 100:.4g}%."


def short_name(variant: str) -> str:
    return safe(variant, _LONGEST_NAME)


def _of_candidates(subject: Subject) -> str:
    """A few candidates are taken one by one. Many are counted."""
    comparisons, said = subject.comparisons, []
    baseline = short_name(comparisons[0].baseline)
    if all(it.too_few_runs for it in comparisons):
        return f"Too few runs to tell any candidate from {baseline}."
    is_few = len(comparisons) <= _MOST_NAMED
    if is_few and sum(len(it.candidate) for it in comparisons) <= _LONGEST_NAME:
        for it in comparisons:
            ways = [way for way in _WAYS if it.metrics[way.key].verdict == way.verdict]
            link = " and " if len({way.is_good for way in ways}) == 1 else " but "
            if ways:
                said.append(f"{short_name(it.candidate)} {link.join(way.of_one for way in ways)}")
        if said:
            return f"Compared with {baseline}: {'; '.join(said)}."
    for way in _WAYS:
        if count := sum(it.metrics[way.key].verdict == way.verdict for it in comparisons):
            said.append(f"{count} {way.of_one if count == 1 else way.of_many}")
    if not said:
        return f"No candidate clearly differs from {baseline} in success or steps."
    return f"Of {len(comparisons)} candidates against {baseline}, {listed(said)}."


def _of_one(variant: Variant) -> tuple[str, list[str]]:
    headline = f"A run takes {number(variant.expected_steps)} steps on average"
    if isinstance(variant.p_success, Undefined):
        return f"{headline}.", [variant.summary, "No run has a verdict, so success is unknown."]
    judged = " of those with a verdict" * bool(variant.missing_verdicts)
    return f"{headline}, and {percent(variant.p_success, 0)}{judged} pass.", [variant.summary]


def _of_several(variants: Mapping[str, Variant]) -> tuple[str, list[str]]:
    steps = {name: it.expected_steps for name, it in variants.items()}
    rates = {
        n: it.p_success for n, it in variants.items() if not isinstance(it.p_success, Undefined)
    }
    shortest, longest = min(steps, key=steps.__getitem__), max(steps, key=steps.__getitem__)
    best = max(rates, key=rates.__getitem__, default=None)
    headline = f"Of {len(variants):,} variants, {_standing(variants)}."

    def sentences() -> Iterator[str]:
        if best is None:
            yield "No run has a verdict, so success is unknown."
        elif len(set(rates.values())) > 1:
            worst = min(rates, key=rates.__getitem__)
            yield (
                f"Success ranges from {percent(rates[worst])} ({short_name(worst)}) to "
                f"{percent(rates[best])} ({short_name(best)})."
            )
        if steps[shortest] < steps[longest]:
            yield (
                f"A run takes from {number(steps[shortest])} steps ({short_name(shortest)}) to "
                f"{number(steps[longest])} ({short_name(longest)})."
            )
        yield "Each is measured on its own tasks; markov-fast compare tests them on shared ones."

    return headline, list(sentences())


def _standing(variants: Mapping[str, Variant]) -> str:
    surest, passes_less = _lead(variants, "p_success", 1)
    briefest, takes_more = _lead(variants, "expected_steps", -1)
    if passes_less == [briefest] and takes_more == [surest]:
        leader, other = short_name(surest), short_name(briefest)
        return f"{leader} passes more often than {other}, but takes more steps"
    leads: dict[str, list[str]] = {}
    for leader, behind, of_all, of_some in (
        (surest, passes_less, "passes most often", "passes more often than"),
        (briefest, takes_more, "takes the fewest steps", "takes fewer steps than"),
    ):
        if behind:
            whom = short_name(behind[0]) if len(behind) == 1 else f"{len(behind)} others"
            is_first = len(behind) == len(variants) - 1
            leads.setdefault(leader, []).append(of_all if is_first else f"{of_some} {whom}")
    said = "; ".join(f"{short_name(name)} {listed(ways)}" for name, ways in leads.items())
    return said or "none is clearly ahead"


def _lead(variants: Mapping[str, Variant], key: str, sign: int) -> tuple[str, list[str]]:
    """The variant that is most surely ahead, and of whom: those whose intervals it clears."""
    spans = {}
    for name, variant in variants.items():
        low, high = variant.intervals[key].low, variant.intervals[key].high
        if not isinstance(low, Undefined) and not isinstance(high, Undefined):
            spans[name] = sorted((sign * low, sign * high))
    leader = max(spans, key=lambda name: spans[name][0], default="")
    return leader, [name for name in spans if spans[name][1] < spans[leader][0]]


def opening_variant(subject: Subject) -> str:
    """The one whose figures show first: the baseline, or else the one that most is said about."""
    baselines = [each.baseline for each in subject.comparisons]
    largest = sorted(subject.in_full, key=lambda name: -subject.variants[name].events)
    choices = (*baselines, *(point.variant for point in points(subject)), *largest)
    return next((name for name in choices if name in subject.in_full), "")


def habits(variant: Variant) -> str:
    """What the fingerprint shows, in a sentence or two."""
    visits = {state: steps for state, steps in variant.visits.items() if steps}
    if not visits:
        return "No run made a call."
    busiest = sorted(visits, key=lambda state: -visits[state])[:_MOST_NAMED]
    spent = listed([f"{number(visits[state])} in {short_name(state)}" for state in busiest])
    words = f"Of {number(variant.expected_steps)} steps a run, it spends {spent}."
    moves = [
        (count, source, target)
        for source in visits
        for target, count in variant.counts[source].items()
        if count and target != source and target in visits
    ]
    if moves:
        count, source, target = max(moves, key=lambda move: move[0])
        move = f"{short_name(source)} → {short_name(target)}"
        words += f" Its commonest change of state is {move}, {counted(count, 'time')}."
    return words


def alarms(variant: Variant) -> str:
    """The nine signals in a sentence."""
    fired = [it.name.replace("_", " ") for it in variant.signals if it.status == "fired"]
    words = (
        f"{counted(len(fired), 'signal')} fired: {listed(fired)}." if fired else "No signal fired."
    )
    if unknown := sum(it.status == "not_assessable" for it in variant.signals):
        words += f" {unknown} of the {len(variant.signals)} could not be assessed."
    return words
