"""What was converted, also where that is too much to hold."""

from dataclasses import replace

from markov_fast.analysis.loaded import Loaded, describe
from markov_fast.analysis.plain_data import Undefined
from markov_fast.archive.archive import Archive
from markov_fast.archive.convert import Outline
from markov_fast.archive.view import View


def describe_conversion(archive: Archive) -> Loaded:
    view = View(archive)
    loaded = describe(view)
    if not isinstance(archive, Outline):
        return loaded
    totals = archive.totals
    events = sum(totals["steps_by_state"].values())
    unclassified = totals["steps_by_state"].get(view.fallback, 0)
    return replace(
        loaded,
        runs=totals["runs"],
        tasks=totals["tasks"],
        events=events,
        subagent_steps=totals["subagent_steps"],
        empty_runs=totals["empty_runs"],
        missing_verdicts=totals["missing_verdicts"],
        unclassified_share=unclassified / events if events else Undefined("there are no steps"),
        flaws=(),
    )
