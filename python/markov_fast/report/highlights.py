"""The few findings that every short report opens with."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from markov_fast.report.privacy import safe
from markov_fast.report.sentences.analysed import Finding, Variant
from markov_fast.report.sentences.compared import WordedComparison
from markov_fast.report.wording import counted, dollars, number

MOST_FINDINGS, LONGEST_NAME = 5, 80
FIX_KINDS = {1: "prompt", 2: "knowledge", 3: "tool"}


def short_name(variant: str) -> str:
    return safe(variant, LONGEST_NAME)


class Highlight(NamedTuple):
    variant: str
    finding: Finding
    other: tuple[str, float, float] | None = None
    """The variant that it was compared with, and the affected steps per run here and there."""
    also: tuple[str, ...] = ()
    """The other variants that have this finding."""

    @property
    def extent(self) -> str:
        """Follows "affects"."""
        found = self.finding
        if not (found.steps or found.subject or self.other):
            return counted(found.runs, "run")
        unit = "replies" if found.name == "refused_reply" else "steps"
        steps = self.other[1] if self.other else found.steps_per_run
        rate = f"{number(steps, 1 if steps >= 0.095 else 2)} {unit} per run"
        if self.other:
            return f"{rate}, against {number(self.other[2])} in {short_name(self.other[0])}"
        if not found.cost_usd:
            return rate
        return (
            f"{rate} ({'an estimated ' * found.cost_is_estimate}{dollars(found.cost_usd)} in all)"
        )

    @property
    def fix_label(self) -> str:
        return f"Fix ({FIX_KINDS[self.finding.remedy.lever]}):"


def _kind(finding: Finding) -> tuple[str, object]:
    """What makes two variants' findings the same, also where subjects are left out."""
    return finding.name, finding.topic


def _is_shown(finding: Finding) -> bool:
    """A loop or signal whose steps all belong to other findings would only repeat those."""
    return finding.is_proven and (finding.steps > 0 or finding.kind in ("subject", "failure"))


def _turn(finding: Finding, place: int) -> tuple[bool, int, int]:
    return (False, place, -finding.steps) if finding.subject else (True, 0, -finding.steps)


def highlights(
    variants: Mapping[str, Variant], comparisons: Sequence[WordedComparison] = ()
) -> list[Highlight]:
    """First what sets compared variants apart. Then the variants take turns with their findings
    that have a subject, and the others follow. Nothing comes twice."""
    apart = [
        Highlight(advice.variant, finding, (other, advice.steps, advice.other_steps))
        for each in comparisons
        for advice in each.advice
        for other in {each.baseline, each.candidate} - {advice.variant}
        for finding in variants[advice.variant].findings
        if _kind(finding) == _kind(advice.finding)
    ]
    apart.sort(
        key=lambda it: (not it.finding.subject, it.other[2] - it.other[1] if it.other else 0)
    )
    # A variant with few of the steps waits longer for its turn.
    most_steps = max((it.events for it in variants.values()), default=0)
    turns = [
        (_turn(found, place + (4 * it.events < most_steps)), name, found)
        for name, it in variants.items()
        for place, found in enumerate(filter(_is_shown, it.findings))
    ]
    turns.sort(key=lambda turn: turn[0])
    chosen: dict[object, Highlight] = {}
    for point in (*apart, *(Highlight(name, found) for _, name, found in turns)):
        first = chosen.setdefault(_kind(point.finding), point)
        if point.variant not in (first.variant, *first.also):
            chosen[_kind(point.finding)] = first._replace(also=(*first.also, point.variant))
    return list(chosen.values())[:MOST_FINDINGS]
