"""Two runs of one task side by side, and a list of runs to choose from."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType

from markov_fast.analysis.diagnosis.rules import LOOPS
from markov_fast.analysis.transcript.pairing import Pairing
from markov_fast.analysis.transcript.parts import Call, Summary, Transcript
from markov_fast.report.excerpts import one_line
from markov_fast.report.opening import Opener
from markov_fast.report.privacy import safe
from markov_fast.report.sentences import shown
from markov_fast.report.terminal.console import command, text
from markov_fast.report.terminal.lines import Line, cell, rendered
from markov_fast.report.wording import counted

_MARKS = {"call": "=", "state": "~", "result": "!", "none": "|"}
_KEY = "= same call  ~ same state  ! only one fails  | other state  < > one side  ✗ failed  ↻ loop"
_WIDEST_STATE, _LEAST_WIDTH, _STEPS_OPENED = 12, 36, 5


def pair_screen(pairing: Pairing, others: int, width: int, opener: Opener) -> Group:
    """`others` counts the task's runs that are not shown."""
    runs = pairing.left, pairing.right
    parts: list[RenderableType] = [text(f"Task {pairing.left.summary.name.task}", "bold cyan")]
    are_reruns = _are_reruns(pairing)
    for side, run in zip(("left", "right"), runs, strict=True):
        facts = [run.summary.name.id] * are_reruns
        facts += [run.summary.name.variant, shown.verdict(run.summary), *shown.extent(run.summary)]
        if are_reruns and run.span:
            facts.append(shown.moment(run.span[0]))
        parts.append(text(f"{side:6} {' · '.join(facts)}"))
    if others:
        more = counted(others, "more run")
        parts.append(text(f"The task has {more}. Choose with --variant or --where.", "dim"))
    parts += [text(shown.parting(pairing), "bold"), text(""), text(_KEY, "dim")]
    parts += [
        rendered(_rows(pairing, width)),
        text(""),
        text("To see the rest:", "dim"),
    ]
    for run in runs:
        count = len(run.calls)
        first = min((pairing.parting or 0) + 1, count)
        steps = (first, min(first + _STEPS_OPENED - 1, count)) if count else ()
        parts.append(command(opener.command(run.summary.name.row, *steps)))
    return Group(*parts)


def _are_reruns(pairing: Pairing) -> bool:
    """Their variant then does not tell them apart."""
    return pairing.left.summary.name.variant == pairing.right.summary.name.variant


def _rows(pairing: Pairing, width: int) -> Iterator[Line]:
    half, parting = max((width - 3) // 2, _LEAST_WIDTH), pairing.parting
    left, right = _Side(pairing.left, half), _Side(pairing.right, half)
    names = pairing.left.summary.name, pairing.right.summary.name
    one, other = (name.id if _are_reruns(pairing) else name.variant for name in names)
    yield [(f"{cell(one, half)}   {one_line(other, half)}", "bold")]
    for at, row in enumerate(pairing.rows):
        if at == parting:
            yield [(" they diverge here ".center(2 * half + 3, "─"), "bold yellow")]
        mark = ">" if row.left is None else "<" if row.right is None else _MARKS[row.likeness]
        yield [
            left.cell(row.left),
            (f" {mark} ", "dim" if mark in "=~" else "yellow"),
            right.cell(row.right),
        ]


class _Side:
    def __init__(self, run: Transcript, width: int) -> None:
        self._width = width
        self._digits = len(str(len(run.calls)))
        self._state = min(max((len(call.state) for call in run.calls), default=1), _WIDEST_STATE)
        loops = (loop for loop in run.loops if LOOPS[loop.kind].remedy)
        self._looping = {step for loop in loops for step in range(loop.first, loop.last + 1)}

    def cell(self, call: Call | None) -> tuple[str, str]:
        if call is None:
            return " " * self._width, ""
        marks = ("↻" if call.step in self._looping else " ") + ("✗" if call.has_failed else " ")
        start = f"{call.step:>{self._digits}} {cell(call.state, self._state)} {marks} "
        words = cell(shown.call_text(call), self._width - self._digits - self._state - 5)
        return start + words, "red" if call.has_failed else ""


def candidate_lines(runs: Sequence[Summary], total: int, opener: Opener) -> Iterator[str]:
    for run in runs:
        name = run.name
        task = f"task {name.task}" if name.task and name.task not in name.id else None
        facts = filter(None, [name.id, name.variant, task, shown.verdict(run), *shown.extent(run)])
        yield f"  {' · '.join(safe(fact, 120) for fact in facts)}"
        yield f"    {opener.command(name.row)}"
    if total > len(runs):
        yield f"  and {total - len(runs):,} more"
