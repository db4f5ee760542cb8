"""A replay of the guard: its rules, the one to use, and where it would have warned."""

from rich.console import Group, RenderableType
from rich.text import Text

from markov_fast.report.sentences import replayed
from markov_fast.report.sentences.replayed import WordedReplay
from markov_fast.report.terminal.console import bullets, command, section, table, text
from markov_fast.report.wording import filtered

_MOST_RUNS = 3


def replay_screen(
    replay: WordedReplay, notes: list[str], filtered_from: int | None, full: bool
) -> Group:
    grid = table(replayed.headers(replay))
    shown = [it for it in replay.rules if full or it.runs_stopped or it.name == it.kind]
    for rule in shown:
        style = "bold" if rule.name == replay.recommended else ""
        grid.add_row(*(text(cell, style) for cell in replayed.cells(rule)))
    rules = grid if shown else text("No rule would have stopped a run.")
    parts: list[RenderableType] = [
        text(f"{replay.summary.removesuffix('.')}{filtered(filtered_from)}.", "bold"),
        section("Rules for stopping", rules, note=f"on {replayed.extent(replay)}"),
        Text(),
        text(replay.recommendation, "bold"),
    ]
    runs = replay.warned_runs[: None if full else _MOST_RUNS]
    if runs:
        lines = [it for run in runs for it in (text(replayed.warned(run)), command(run.command))]
        parts.append(section("Runs with the most warnings", *lines))
    return Group(*parts, Text(), bullets(notes))
