"""The words that every report uses for the sources of cost, and for estimates."""

from collections.abc import Mapping

from markov_fast.analysis.cost.bill import UNKNOWN
from markov_fast.report.wording import counted, listed, whole_percent

SOURCE_NAMES = {
    "prefix": "the fixed prefix",
    "prompts": "the user's prompts",
    "tool_results": "tool results",
    "model_text": "the model's own text",
    "compaction": "summaries",
    "unexplained": "unexplained",
    "cache_misses": "cache misses",
    "subagents": "sub-agents",
    "not_itemised": "not itemised",
}
SOURCE_MEANINGS = {
    "prefix": "system prompt, tools and instructions, at every turn",
    "prompts": "paid for again in every later turn",
    "tool_results": "paid for again in every later turn",
    "model_text": "as output, and again in every later turn",
    "compaction": "what stays when the context shrinks, as in a compaction",
    "unexplained": "tokens that the trace's text does not account for",
    "cache_misses": "the extra price of old context that the cache lost",
    "subagents": "all their turns",
    "not_itemised": "runs that do not say what each turn used",
}
_MOST_NAMED = 10
_FAR_APART = 0.1


def some_of(names: list[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return listed(names[:_MOST_NAMED] + [f"{rest:,} more"] * (rest > 0))


def estimate_mark(estimated: int, runs: int) -> str:
    """Follows a cost, or its label. `runs` are those that have one."""
    return "" if not estimated else ", estimated" if estimated == runs else ", partly estimated"


def unpriced_sentence(models: Mapping[str, int], outcome: str) -> str:
    """`outcome` says what became of their tokens or runs."""
    named = [
        f"{'an unnamed model' if model == UNKNOWN else f'`{model}`'} ({counted(runs, 'run')})"
        for model, runs in sorted(models.items(), key=lambda entry: -entry[1])
    ]
    advice = " Give prices with `--prices FILE`." if set(models) - {UNKNOWN} else ""
    if UNKNOWN in models:
        advice += " To name a model, give `--runs` a table with `run_id` and `model`."
    return f"No price is known for {some_of(named)}, so {outcome}.{advice}"


def disagreement(estimate_over_record: float | None) -> str:
    """Empty unless estimates are far from the costs that some of the same runs record."""
    if estimate_over_record is None or abs(estimate_over_record - 1) < _FAR_APART:
        return ""
    side = "above" if estimate_over_record > 1 else "below"
    gap = whole_percent(abs(estimate_over_record - 1))
    return f"Where runs have both, the estimate is {gap} {side} the recorded cost."
