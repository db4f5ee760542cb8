"""What was loaded, and what is wrong with it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from textwrap import wrap

from rich.console import Group, RenderableType

from markov_fast._sanitize import masked, shortened
from markov_fast.analysis.audit.flaws import AuditEntry
from markov_fast.analysis.loaded import CommonCall, Loaded
from markov_fast.report.sentences.analysed import NO_OUTPUTS
from markov_fast.report.tabulation import extent
from markov_fast.report.terminal.console import WIDTH, bullets, section, table, text
from markov_fast.report.wording import counted, listed, percent

_MOST_LISTED, _MOST_AUDIT_LINES = 5, 8


def input_screen(loaded: Loaded, most_calls: int = 3, full: bool = False) -> Group:
    """One line, the audit and the first note or, in full, also how the input was read."""
    headline = extent(loaded)
    if loaded.subagent_steps:
        headline += f", and {loaded.subagent_steps:,} more by sub-agents"
    title = text(headline, "bold")
    if not full and (loaded.notes or loaded.skipped or loaded.unknown_files or loaded.columns):
        title.append("  --full says how they were read", "not bold dim")
    parts: list[RenderableType] = [title]
    if loaded.audit:
        lines = [entry.sentence for entry in loaded.audit] if full else _first(loaded.audit)
        parts.append(bullets((text(line, "yellow") for line in lines), "Audit:"))
    if not full:
        # A verdict that was taken from a guessed field comes first, and must not go unseen.
        gists = (shortened(masked(note).split(". ")[0], WIDTH - 1) for note in loaded.assumed[:1])
        return Group(*parts, *(text(f"{gist.rstrip('.')}.", "dim") for gist in gists))
    parts.append(bullets(_facts(loaded)))
    if loaded.unclassified_calls[:most_calls]:
        parts.append(_calls(loaded.unclassified_calls[:most_calls]))
    return Group(*parts)


def states_screen(loaded: Loaded, steps: Mapping[str, int]) -> Group:
    """How a taxonomy divides the calls, and those that no rule matches."""
    states = table(["state", "steps", "share"])
    for state, count in steps.items():
        states.add_row(text(state), f"{count:,}", percent(count / max(loaded.events, 1)))
    parts = [input_screen(loaded, most_calls=0, full=True), section("States", states)]
    if calls := loaded.unclassified_calls:
        parts.append(section("Commonest calls that no rule matches", _calls(calls)))
    return Group(*parts)


def _first(entries: Sequence[AuditEntry]) -> list[str]:
    """As many sentences as fit, and a line for the others."""
    sentences = [entry.sentence for entry in entries]
    heights = [len(wrap(sentence, WIDTH - len("Audit: "))) for sentence in sentences]
    if sum(heights) <= _MOST_AUDIT_LINES:
        return sentences
    fit = max(1, sum(height < _MOST_AUDIT_LINES for height in accumulate(heights)))
    kinds = list(dict.fromkeys(entry.kind.replace("_", " ") for entry in entries[fit:]))
    return sentences[:fit] + [f"--full has more, on {listed(kinds)}."] * bool(kinds)


def _calls(calls: Sequence[CommonCall]) -> RenderableType:
    grid = table(["", "calls", "unclassified"], left=0)
    grid.show_header, grid.box, grid.columns[2].justify = False, None, "left"
    for call in calls:
        words = text(shortened(" ".join(f"{call.tool}: {call.input}".split()), 84), "dim")
        grid.add_row("  ", text(f"{call.count:,} ×", "dim"), words)
    return grid


def _facts(loaded: Loaded) -> Iterator[str]:
    if loaded.files:
        yield "Read: " + ", ".join(f"{kind} ({n:,})" for kind, n in loaded.files.items()) + "."
    if loaded.columns:
        taken = ", ".join(f"{theirs} as {ours}" for ours, theirs in loaded.columns.items())
        yield f"Columns taken: {taken}."
    # What a filter kept is in the headline, and on standard error.
    yield from (note for note in loaded.notes if note in (*loaded.assumed, NO_OUTPUTS))
    for skipped in loaded.skipped[:_MOST_LISTED]:
        yield f"Skipped {skipped}"
    if len(loaded.skipped) > _MOST_LISTED:
        yield f"Skipped {len(loaded.skipped) - _MOST_LISTED:,} more; --json lists them all."
    if unknown := loaded.unknown_files:
        more = f" and {len(unknown) - 3:,} more (--json lists them)" * (len(unknown) > 3)
        yield f"Not traces or tables, so not read: {', '.join(unknown[:3])}{more}."
    yield (
        f"{counted(loaded.empty_runs, 'empty run')}; "
        f"{counted(loaded.missing_verdicts, 'run')} without a verdict."
    )
    origin = f"by the taxonomy `{loaded.taxonomy}`" if loaded.classified else "as given in the data"
    yield f"States {origin}; {percent(loaded.unclassified_share)} of steps unclassified."
