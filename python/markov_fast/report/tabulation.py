"""The words and figures that the page and the Markdown both set out."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

from markov_fast.analysis.comparison.difference import Difference
from markov_fast.analysis.loaded import Loaded
from markov_fast.analysis.metrics import Metrics
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.report.sentences.analysed import Variant
from markov_fast.report.sentences.compared import ChangedFinding, WordedComparison
from markov_fast.report.sentences.cost_gap import cost_mark, is_worth_splitting, source_rows
from markov_fast.report.sentences.prices import estimate_mark
from markov_fast.report.units import shown, shown_change, shown_interval, shown_p
from markov_fast.report.wording import UNKNOWN, counted, dollars, number, percent

CHANGE_HEADINGS = ("Baseline", "Candidate", "Change", "Interval", "p", "Result")
# A group of states with less than this share of the steps, on both sides, says nothing.
_LEAST_SHARE = 0.001
_MOST_TELLING, _MOST_CHANGED = 4, 8
LABELS = {
    "success": "Success",
    "steps": "Steps per run",
    "cost": "Cost per run",
    "score": "Score",
    "thrash_score": "Thrash score",
    "limit_share": "Stopped by a limit",
}


class Readout(NamedTuple):
    value: Figure
    low: Figure
    high: Figure
    show: Callable[[Figure], str]

    @classmethod
    def of(cls, metrics: Metrics, key: str, value: Figure, show: Callable[[Figure], str]) -> Self:
        return cls(value, metrics.intervals[key].low, metrics.intervals[key].high, show)

    @property
    def text(self) -> str:
        return self.show(self.value)

    @property
    def interval(self) -> str:
        if isinstance(self.low, Undefined):
            return ""
        return f"{self.show(self.low).rstrip('%')}–{self.show(self.high)}"

    @property
    def bracketed(self) -> str:
        return self.interval and f" ({self.interval})"


def precise(value: Figure) -> str:
    return number(value, 2)


def readouts(variants: dict[str, Variant]) -> dict[str, list[Readout]]:
    """By label, each figure that some variant has; the most telling first."""
    columns: dict[str, list[Readout]] = {}
    estimated = sum(it.estimated_cost_runs for it in variants.values())
    cost = LABELS["cost"] + estimate_mark(
        estimated, sum(it.cost_usd.runs for it in variants.values())
    )
    for it in variants.values():
        figures: list[tuple[str, str, Figure, Callable[[Figure], str]]] = [
            (LABELS["success"], "p_success", it.p_success, percent),
            (LABELS["steps"], "expected_steps", it.expected_steps, number),
            (cost, "cost_usd", it.cost_usd.mean, dollars),
            (LABELS["thrash_score"], "thrash_score", it.thrash_score, precise),
            (LABELS["score"], "score", it.score.mean, precise),
            (LABELS["limit_share"], "limit_share", it.limit_share, percent),
        ]
        figures += [(f"{k} steps", f"clusters.{k}", v, percent) for k, v in it.clusters.items()]
        for label, key, value, show in figures:
            columns.setdefault(label, []).append(Readout.of(it, key, value, show))
    return {
        label: column
        for label, column in columns.items()
        if any(readout.value or _counts_at_zero(label, readout) for readout in column)
    }


def _counts_at_zero(label: str, readout: Readout) -> bool:
    is_main = label in (LABELS["success"], LABELS["steps"], LABELS["score"])
    return is_main and not isinstance(readout.value, Undefined)


def most_telling(variants: dict[str, Variant]) -> dict[str, list[Readout]]:
    """Success, steps, and the next figures that are not about zero for every variant."""
    columns = [
        (label, column)
        for label, column in readouts(variants).items()
        if label in (LABELS["success"], LABELS["steps"])
        or any(abs(it.value or 0) > (0.01 if it.show is percent else 0) for it in column)
    ]
    return dict(columns[:_MOST_TELLING])


def changes(
    comparison: WordedComparison, label_of: Callable[[str], str] = LABELS.__getitem__
) -> Iterator[tuple[str, Difference, tuple[str, ...]]]:
    """Each compared figure: its label, itself, and its cells under `CHANGE_HEADINGS`."""
    figures = [(key, label_of(key), found) for key, found in comparison.metrics.items()]
    figures += [
        ("share", f"{name} steps", found)
        for name, found in comparison.clusters.items()
        if max(found.baseline or 0, found.candidate or 0) >= _LEAST_SHARE
    ]
    for key, label, found in figures:
        is_blank = key not in ("success", "steps") and found.baseline == found.candidate == 0
        if found.verdict != "not available" and not is_blank:
            sides = shown(key, found.baseline), shown(key, found.candidate)
            change = shown_change(key, found.delta, " pp")
            interval = shown_interval(key, found.low, found.high)
            label += cost_mark([comparison]) * (key == "cost")
            yield label, found, (*sides, change, interval, shown_p(found.p_adjusted), found.verdict)


def cost_sources(comparison: WordedComparison) -> list[tuple[str, ...]]:
    """With its headings first. Empty unless the cost differs, and can be itemised."""
    rows = source_rows(comparison) if is_worth_splitting(comparison) else []
    heading = f"Cost per run by source{cost_mark([comparison])}"
    return [(heading, *CHANGE_HEADINGS[:4]), *rows] if rows else []


def changed_findings(comparison: WordedComparison) -> list[ChangedFinding]:
    """The clearest of those that changed beyond noise."""
    clear = (it for it in comparison.findings if it.status != "undecided" and it.finding.is_proven)
    return list(clear)[:_MOST_CHANGED]


class Score(NamedTuple):
    """One of a comparison's main figures, in few words."""

    change: str
    sides: str
    interval: str
    judgement: str
    """`better`, `worse`, or why neither can be said."""


def scores(comparisons: Sequence[WordedComparison]) -> dict[str, list[Score]]:
    """By label, success, steps and cost for every candidate, if any has them."""

    def score(key: str, found: Difference) -> Score:
        if found.verdict == "not available":
            return Score(UNKNOWN, "", "", found.verdict)
        good, bad = ("higher", "lower") if key == "success" else ("lower", "higher")
        words = {good: "better", bad: "worse"}
        interval = shown_interval(key, found.low, found.high)
        return Score(
            shown_change(key, found.delta),
            f"{shown(key, found.baseline)} → {shown(key, found.candidate)}",
            "" if interval == UNKNOWN else interval,
            words.get(found.verdict, found.verdict),
        )

    return {
        LABELS[key] + cost_mark(comparisons) * (key == "cost"): [
            score(key, it.metrics[key]) for it in comparisons
        ]
        for key in ("success", "steps", "cost")
        if any(it.metrics[key].verdict != "not available" for it in comparisons)
    }


def extent(loaded: Loaded) -> str:
    words = f"{counted(loaded.runs, 'run')} of {counted(loaded.tasks, 'task')}"
    filtered = f" (filtered from {loaded.filtered_from:,} runs)" if loaded.filtered_from else ""
    return f"{words}, {counted(loaded.events, 'step')}{filtered}"


def answers(variant: Variant, labels: dict[str, str]) -> Iterator[tuple[str, str, bool]]:
    """For these fields: the label, the sentence, and whether it only says why there is none."""
    for field, label in labels.items():
        found = getattr(variant, field)
        if isinstance(found, Undefined):
            yield label, f"Unknown: {found.reason}.", True
        elif found:
            yield label, (found[0] if isinstance(found, tuple) else found).sentence, False
