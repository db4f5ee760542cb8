"""A bill as one page."""

from collections.abc import Sequence
from functools import partial

from markov_fast.analysis.cost.bill import NO_STEP
from markov_fast.analysis.cost.dearest import HELD, Context
from markov_fast.report.html.shell import in_both_sizes, sheet
from markov_fast.report.plots import money
from markov_fast.report.privacy import without_inputs
from markov_fast.report.sentences.costed import DearRun, WordedCost
from markov_fast.report.sentences.prices import SOURCE_MEANINGS, SOURCE_NAMES
from markov_fast.report.wording import dollars


def cost_page(cost: WordedCost, contexts: Sequence[tuple[DearRun, Context]], inputs: bool) -> str:
    if not inputs:
        cost, contexts = without_inputs(cost), without_inputs(tuple(contexts))
    sessions = [
        (run, context, in_both_sizes(partial(money.context_size, context)))
        for run, context in contexts
    ]
    return sheet(
        "cost.html",
        cost.summary,
        inputs=inputs,
        cost=cost,
        time=cost.time,
        days=in_both_sizes(partial(money.by_day, cost.by_day_and_source)),
        sessions=sessions,
        labels=[f"{rank}. {dollars(it[0].cost_usd)}" for rank, it in enumerate(sessions, 1)],
        colours=money.COLOURS,
        names=SOURCE_NAMES,
        meanings=SOURCE_MEANINGS,
        HELD=HELD,
        NO_STEP=NO_STEP,
    )
