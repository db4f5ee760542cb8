"""Words shared by the app and the plain terminal."""

from typing import TYPE_CHECKING

from markov_fast._sanitize import printable

if TYPE_CHECKING:
    from markov_fast.agent.runtime import Usage

UNPRICED = "This model's price is unknown, so the cost limit cannot stop it."


def inert(text: str) -> str:
    """`text` with whatever a terminal would obey spelled out instead."""
    return "\n".join(printable(line.expandtabs(4)) for line in text.split("\n"))


def changed_files(count: int, *, is_partial: bool) -> str:
    files = f"{count:,} file{'s' * (count != 1)} changed" if count else "No files changed"
    return f"{files}, of those watched (the folder has too many for all)" if is_partial else files


def cost(usage: "Usage") -> str:
    return "cost unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"


def spending(usage: "Usage") -> str:
    return f"{usage.input_tokens:,} in, {usage.output_tokens:,} out, {cost(usage)}"
