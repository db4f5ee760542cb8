"""The opening of a report: the verdict, and the findings that matter most."""

from collections.abc import Callable, Mapping

from markov_fast.analysis.metrics import leader
from markov_fast.analysis.plain_data import Undefined
from markov_fast.analysis.pooling import busiest_states, commonest_change
from markov_fast.report.highlights import LONGEST_NAME, Highlight, highlights, short_name
from markov_fast.report.sentences.analysed import Variant
from markov_fast.report.sentences.compared import WordedComparison
from markov_fast.report.subject import Subject
from markov_fast.report.wording import counted, listed, number, percent

_MOST_NAMED = 3
# For a figure and its verdict: whether that is good, and the words for one candidate and for many.
_WAYS = {
    ("steps", "lower"): (True, "takes fewer steps", "take fewer steps"),
    ("steps", "higher"): (False, "takes more steps", "take more steps"),
    ("success", "higher"): (True, "passes more often", "pass more often"),
    ("success", "lower"): (False, "passes less often", "pass less often"),
}


def points(subject: Subject) -> list[Highlight]:
    return highlights(subject.variants, subject.comparisons)


def verdict(subject: Subject) -> tuple[str, list[str]]:
    """A headline, and the sentences that support it."""
    comparisons, variants = subject.comparisons, subject.variants
    if comparisons:
        result = pair_verdict(comparisons[0]) if len(comparisons) == 1 else _of_candidates(subject)
        caveat = next(filter(None, (each.caveat for each in comparisons)), None)
        return (caveat, [result]) if caveat else (result, [])
    if not variants:
        return "There are no runs.", []
    if len(variants) == 1:
        return _of_one(next(iter(variants.values())))
    return _of_several(variants)


def pair_verdict(comparison: WordedComparison) -> str:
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


def matching(comparison: WordedComparison) -> str:
    runs, unmatched = comparison.runs, comparison.unmatched_tasks
    words = f"{counted(runs.candidate, 'run')} against {runs.baseline:,}"
    if comparison.paired_tasks:
        words += f", on {counted(comparison.paired_tasks, 'paired task')}"
    for side, left in (("baseline", unmatched.baseline), ("candidate", unmatched.candidate)):
        if left.count:
            words += f"; left out: {counted(left.count, 'task')} that only the {side} ran"
    return f"{words}. Intervals are {comparison.level * 100:.4g}%."


def _of_candidates(subject: Subject) -> str:
    """A few candidates are taken one by one. Many are counted."""
    comparisons, said = subject.comparisons, []
    baseline = short_name(comparisons[0].baseline)
    if all(it.too_few_runs for it in comparisons):
        return f"Too few runs to tell any candidate from {baseline}."
    is_few = len(comparisons) <= _MOST_NAMED
    if is_few and sum(len(it.candidate) for it in comparisons) <= LONGEST_NAME:
        for it in comparisons:
            ways = [way for (key, to), way in _WAYS.items() if it.metrics[key].verdict == to]
            link = " and " if len({is_good for is_good, _, _ in ways}) == 1 else " but "
            if ways:
                said.append(f"{short_name(it.candidate)} {link.join(way[1] for way in ways)}")
        if said:
            return f"Compared with {baseline}: {'; '.join(said)}."
    for (key, to), (_, of_one, of_many) in _WAYS.items():
        if count := sum(it.metrics[key].verdict == to for it in comparisons):
            said.append(f"{count} {of_one if count == 1 else of_many}")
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
    sentences = [] if rates else ["No run has a verdict, so success is unknown."]
    if len(set(rates.values())) > 1:
        sentences.append(f"Success ranges from {_range(rates, percent)}.")
    if len(set(steps.values())) > 1:
        sentences.append(f"A run takes from {_range(steps, number, ' steps')}.")
    sentences.append(
        "Each is measured on its own tasks; markov-fast compare tests them on shared ones."
    )
    return f"Of {len(variants):,} variants, {_standing(variants)}.", sentences


def _range(values: Mapping[str, float], show: Callable[[float], str], unit: str = "") -> str:
    least, most = (end(values, key=values.__getitem__) for end in (min, max))
    low, high = show(values[least]), show(values[most])
    return f"{low}{unit} ({short_name(least)}) to {high} ({short_name(most)})"


def _standing(variants: Mapping[str, Variant]) -> str:
    surest, passes_less = leader(variants, "p_success", 1)
    briefest, takes_more = leader(variants, "expected_steps", -1)
    if passes_less == [briefest] and takes_more == [surest]:
        first, other = short_name(surest), short_name(briefest)
        return f"{first} passes more often than {other}, but takes more steps"
    leads: dict[str, list[str]] = {}
    for first, behind, of_all, of_some in (
        (surest, passes_less, "passes most often", "passes more often than"),
        (briefest, takes_more, "takes the fewest steps", "takes fewer steps than"),
    ):
        if behind:
            whom = short_name(behind[0]) if len(behind) == 1 else f"{len(behind)} others"
            is_first = len(behind) == len(variants) - 1
            leads.setdefault(first, []).append(of_all if is_first else f"{of_some} {whom}")
    said = "; ".join(f"{short_name(name)} {listed(ways)}" for name, ways in leads.items())
    return said or "none is clearly ahead"


def opening_variant(subject: Subject) -> str:
    """The one whose figures show first: the baseline, or else the one that most is said about."""
    baselines = [each.baseline for each in subject.comparisons]
    largest = sorted(subject.in_full, key=lambda name: -subject.variants[name].events)
    choices = (*baselines, *(point.variant for point in points(subject)), *largest)
    return next((name for name in choices if name in subject.in_full), "")


def habits(variant: Variant) -> str:
    """What the fingerprint shows, in a sentence or two."""
    visits, busiest = variant.visits, busiest_states(variant.visits, variant.counts)[:_MOST_NAMED]
    if not busiest:
        return "No run made a call."
    spent = listed([f"{number(visits[state])} in {short_name(state)}" for state in busiest])
    words = f"Of {number(variant.expected_steps)} steps per run, it spends {spent}."
    if change := commonest_change(variant.counts):
        source, target, count = change
        move = f"{short_name(source)} → {short_name(target)}"
        words += f" Its commonest change of state is {move}, {counted(count, 'time')}."
    return words


def alarms(variant: Variant) -> str:
    """The signals in a sentence."""
    fired = [it.name.replace("_", " ") for it in variant.signals if it.status == "fired"]
    words = f"{counted(len(fired), 'signal')} fired: {listed(fired)}."
    words = words if fired else "No signal fired."
    if unknown := sum(it.status == "not_assessable" for it in variant.signals):
        words += f" {unknown} of the {len(variant.signals)} could not be assessed."
    return words
