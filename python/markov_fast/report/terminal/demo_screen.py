"""What the demo adds to an analysis: the gist of `cost` and of `compare`."""

from rich.console import Group
from rich.text import Text

from markov_fast.report.memo import pair_verdict
from markov_fast.report.sentences.compared import WordedComparison
from markov_fast.report.sentences.costed import WordedCost
from markov_fast.report.terminal.console import bullets, command, section, text

_MOST_SENTENCES = 3


def demo_screen(cost: WordedCost, comparison: WordedComparison, folder: str) -> Group:
    """`folder` holds the traces, and is quoted for a shell."""
    savings = [f"{it.title}: {it.stake}. {it.remedy}" for it in cost.best_findings(1)]
    sides = f"{comparison.baseline} {comparison.candidate}"
    return Group(
        section("Cost", bullets([cost.summary, *savings]), command(f"markov-fast cost {folder}")),
        section(
            "Comparison",
            text(pair_verdict(comparison)),
            bullets(comparison.summary[:_MOST_SENTENCES]),
            command(f"markov-fast compare {folder} {sides}"),
        ),
        Text(),
    )
