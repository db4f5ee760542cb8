"""What a comparison says first, if the experiment is not sound."""

from markov_fast.analysis.audit import flaws
from markov_fast.analysis.audit.flaws import Flaw
from markov_fast.analysis.comparison.against_baseline import ComparisonFacts
from markov_fast.analysis.comparison.soundness import Soundness, WithoutInfrastructure
from markov_fast.analysis.plain_data import Undefined
from markov_fast.report.sentences.audited import FIGURES, shares
from markov_fast.report.units import shown, shown_change, shown_interval
from markov_fast.report.wording import counted

_MOST_REASONS = 2


def caveat(sound: Soundness, found: ComparisonFacts) -> str | None:
    if not sound.flaws:
        return None
    reasons = [_reason(flaw, (found.baseline, found.candidate)) for flaw in sound.flaws]
    if (rest := len(reasons) - _MOST_REASONS) > 0:
        reasons[_MOST_REASONS:] = [f"the audit has {counted(rest, 'more fault')}"]
    return f"This comparison is not sound: {'; '.join(reasons)}."


def with_soundness(
    summary: tuple[str, ...], sound: Soundness, found: ComparisonFacts
) -> tuple[str, ...]:
    """The summary after its caveat. Its own first sentence is about success."""
    first, without = caveat(sound, found), sound.without_infrastructure
    second = _success(without) if without else None
    return tuple(filter(None, (first, summary[0], second, *summary[1:])))


def _reason(flaw: Flaw, pair: tuple[str, str]) -> str:
    runs = shares(flaw.parts_in(pair))
    match flaw:
        case flaws.EmptyRuns():
            return f"{runs} made no call"
        case flaws.BrokenCalls():
            return f"the harness mangled commands in {runs}"
        case flaws.Infrastructure():
            return f"{runs} ended in an infrastructure error"
        case flaws.DuplicateRuns():
            count = flaw.shared_by(pair)
            return f"both sides have the same {counted(count, 'transcript').removeprefix('1 ')}"
        case flaws.MergedCopies():
            return "the same transcript lies in the folders of two variants"
        case flaws.UnmatchedVerdicts():
            return f"some verdicts match no run, and there is none for {runs}"
        case flaws.UnreadableFiles():
            return f"{runs} could not be read{' in full' * (not flaw.is_whole)}"
        case flaws.PartialFigures():
            return f"there is {FIGURES[flaw.figure]} for only {runs}"
        case _:
            return "the two sides look like one variant spelled in two ways"


def _success(without: WithoutInfrastructure) -> str:
    found, left = without.success, without.left_out
    start = (
        f"Without the {counted(left.candidate + left.baseline, 'infrastructure failure')} "
        f"({left.candidate:,} against {left.baseline:,}), success"
    )
    if isinstance(found.delta, Undefined):
        return f"{start} cannot be compared: {found.delta.reason}."
    sides = f"{shown('success', found.candidate)} against {shown('success', found.baseline)}"
    if found.verdict == "too few runs":
        return f"{start} is {sides}, on too few runs to judge."
    interval = shown_interval("success", found.low, found.high)
    return (
        f"{start} is {found.verdict}: {sides}, {shown_change('success', found.delta)} ({interval})."
    )
