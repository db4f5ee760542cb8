"""The page of a replay of the guard."""

from functools import partial

from markov_fast.report.html.shell import in_both_sizes, sheet
from markov_fast.report.plots.trade_off import savings_against_losses
from markov_fast.report.sentences import replayed


def replay_page(replay: replayed.WordedReplay, inputs: bool) -> str:
    return sheet(
        "replay.html",
        replay.summary,
        inputs=inputs,
        replay=replay,
        replayed=replayed,
        figure=in_both_sizes(partial(savings_against_losses, replay)),
    )
