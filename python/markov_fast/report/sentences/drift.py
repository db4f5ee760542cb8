"""What drift may explain of a difference between before and after, in sentences."""

from collections.abc import Collection, Iterator

from markov_fast.analysis.plain_data import Undefined
from markov_fast.analysis.trend.drift import DriftFacts, FigureDrift
from markov_fast.report.sentences.trended import day, in_brief, shifted, weighed
from markov_fast.report.units import shown_change
from markov_fast.report.wording import counted, listed


def drift_sentences(found: DriftFacts, decided: Collection[str]) -> tuple[str, ...]:
    """`decided` are the figures that the comparison found to differ."""
    opening = "Before against after is not an experiment: people, models and work drift."
    sentences = [f"{opening} {shifted(found.also_moved, found.columns_checked)}"]
    sentences += (" ".join(_of(name, it)) for name, it in found.figures.items() if name in decided)
    if moves := "; ".join(in_brief(it, is_estimate=False) for it in found.other_series):
        sentences.append(f"A search of all dates finds that these changed about then: {moves}.")
    if found.undated_runs:
        sentences.append(f"Left out {counted(found.undated_runs, 'run')} with no start time.")
    return tuple(sentences)


def _of(name: str, found: FigureDrift) -> Iterator[str]:
    if found.changed_here:
        yield f"A search of all dates also puts a change in {name} here."
    elif found.changed_on:
        dates = listed([*map(day, found.changed_on)])
        yield f"A search of all dates puts the change in {name} on {dates}, and not here."
    else:
        yield f"A search of all dates finds no change in {name}, so drift may explain this one."
    for side, within in (("before", found.within_before), ("after", found.within_after)):
        if not isinstance(within, Undefined) and abs(within) >= abs(found.change) / 2:
            yield (
                f"It moved by {shown_change(name, within)} between the two halves of the runs "
                f"{side} the date, against {shown_change(name, found.change)} across it."
            )
    yield from weighed(found.verdicts)
