"""A run's prompts, replies and calls, a line each, with its loops in brackets."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from markov_fast.analysis.diagnosis.rules import LOOPS
from markov_fast.analysis.transcript.parts import Call, Loop, Part, Prompt, Reply, Transcript
from markov_fast.report.excerpts import lines_of, one_line
from markov_fast.report.sentences import shown
from markov_fast.report.terminal.lines import Line, cell
from markov_fast.report.wording import counted, dollars

_WIDEST_STATE, _LEAST_WIDTH = 20, 30
_OUTCOME_STYLES = {"ok": "dim", "empty": "yellow", "unanswered": "dim", "": ""}
_CHANGES = {
    "missing": "This call is no longer at its place in the file, which has changed.",
    "different": "The file has changed: this is not the output that was counted.",
}


class _Room(NamedTuple):
    lines: int
    characters: int
    with_end: bool = True


_PROMPT, _ASIDE, _OF_MANY_STEPS = _Room(8, 800, False), _Room(10, 1000), _Room(40, 4000)
_OF_ONE_STEP = _Room(400, 40_000)


class Listing:
    def __init__(self, run: Transcript, span: tuple[int, int] | None, width: int) -> None:
        self._run, self._span, self._width = run, span, width
        first, last = span or (1, len(run.calls))
        # What follows the last step belongs to it.
        self._first, self._last = first, last + (last >= len(run.calls))
        self._room = _OF_ONE_STEP if first == last else _OF_MANY_STEPS
        self._lanes = _lanes([it for it in run.loops if it.first <= last and first <= it.last])
        self._open: list[Loop | None] = [None] * len(self._lanes)
        lanes = (getattr(part, "parts", [part]) for _, part in run.parts)
        every = [part for lane in lanes for part in lane]
        cells = [_cells(part) for part in every if isinstance(part, Call | Reply)]
        widths = {name: max((len(it[name]) for it in cells), default=0) for name in _HEADERS}
        self._widths = {name: max(it, len(name)) for name, it in widths.items() if it}

    def lines(self) -> Iterator[Line]:
        if not self._run.calls:
            yield [("This run made no call.", "")]
        elif self._widths:
            yield [*self._brackets(), (self._columns({it: it for it in _HEADERS}) + "call", "dim")]
        earlier = [it for at, it in self._run.parts if at < self._first and isinstance(it, Prompt)]
        for prompt in earlier[-1:]:
            yield from self._prompt(prompt, _PROMPT)
        for step, part in self._run.parts:
            if self._first <= step <= self._last:
                yield from self._part(step, part)

    def _part(self, step: int, part: Part) -> Iterator[Line]:
        if isinstance(part, Prompt):
            yield from self._prompt(part, self._room if self._span else _PROMPT)
        elif isinstance(part, Reply):
            if part.has_calls:
                yield from self._opening(step)
            yield from self._reply(part, "")
        elif isinstance(part, Call):
            yield from self._opening(step)
            yield from self._call(part, "")
            yield from self._closing(step)
        else:
            calls = counted(sum(isinstance(it, Call) for it in part.parts), "step")
            cost = part.cost_usd or 0
            title = f"sub-agent {one_line(part.name, 60)}: {calls}" + f", {dollars(cost)}" * bool(
                cost
            )
            yield [*self._brackets(), (f"    {title}", "magenta")]
            for it in part.parts:
                yield from (
                    self._call(it, "    ") if isinstance(it, Call) else self._reply(it, "    ")
                )

    def _brackets(self) -> Line:
        return [("│ ", _loop_style(loop)) if loop else ("  ", "") for loop in self._open]

    def _opening(self, step: int) -> Iterator[Line]:
        for at, lane in enumerate(self._lanes):
            if lane and lane[0].first <= step and self._open[at] is None:
                loop = lane.popleft()
                yield self._corner(at, "┌", loop, shown.loop_title(loop))
                self._open[at] = loop

    def _closing(self, step: int) -> Iterator[Line]:
        for at, loop in reversed(list(enumerate(self._open))):
            if loop and loop.last == step:
                self._open[at] = None
                yield self._corner(at, "└", loop, "")

    def _corner(self, lane: int, corner: str, loop: Loop, title: str) -> Line:
        brackets, style = self._brackets(), _loop_style(loop)
        brackets[lane] = (f"{corner} ", style)
        return [*brackets, (title, style)]

    def _prompt(self, prompt: Prompt, room: _Room) -> Iterator[Line]:
        when = "" if prompt.time is None else f", {shown.moment(prompt.time)}"
        lack = "" if prompt.text else " (its text is not available)"
        yield [*self._brackets(), (f"▶ prompt {prompt.number + 1}{when}{lack}", "bold blue")]
        yield from self._block(shown.own_words(prompt.text or ""), "  ", "blue", room)

    def _reply(self, reply: Reply, indent: str) -> Iterator[Line]:
        if reply.follows_compaction:
            yield [*self._brackets(), (f"{indent}· the context was compacted", "dim")]
        is_refused, room = reply.kind == "rejected", _ASIDE if indent else self._room
        is_all_it_did = not (is_refused or reply.has_calls)
        if title := shown.reply_title(reply):
            title += f": {reply.text}" * (is_all_it_did and not self._span and bool(reply.text))
            yield self._row(indent, _cells(reply), title, "red" if is_refused else "italic")
        if self._span:
            yield from self._block(reply.text, f"{indent}    # ", "italic", room)
            yield from self._block(reply.complaint, f"{indent}    > ", "red", room)
        if reply.interrupted:
            yield [*self._brackets(), (f"{indent}· the user interrupted this turn", "yellow")]

    def _call(self, call: Call, indent: str) -> Iterator[Line]:
        words, room = shown.call_text(call), _ASIDE if indent else self._room
        row = self._row(indent, _cells(call), words, "bold" if self._span else "")
        yield row
        inside = f"{indent}    "
        if self._span and ("\n" in words or row[-1][0].endswith("…")):
            yield from self._block(words, f"{inside}$ ", "", room)
        if call.change and self._span:
            yield [*self._brackets(), (inside + _CHANGES[call.change], "yellow")]
        if self._span and call.output and call.output.strip():
            yield from self._block(call.output, f"{inside}> ", "dim", room)
        elif call.error and (call.has_failed or call.outcome in ("refused", "cancelled")):
            margin = " " * sum(len(piece) for piece, _ in row[len(self._open) : -1])
            yield [
                *self._brackets(),
                (f"{margin}↳ {one_line(call.error, self._left(margin))}", "red"),
            ]
        elif self._span and call.has_trace and not call.change and not any(self._run.sources):
            lack = "(no output)" if call.output is not None else "(no output is recorded)"
            yield [*self._brackets(), (inside + lack, "dim")]

    def _row(self, indent: str, cells: dict[str, str], words: str, style: str) -> Line:
        styles = {"outcome": _OUTCOME_STYLES.get(cells["outcome"], "red"), "at": "dim"}
        pieces = [(self._columns({it: cells[it]}), styles.get(it, "")) for it in self._widths]
        width = self._left(indent + "".join(piece for piece, _ in pieces))
        return [*self._brackets(), (indent, ""), *pieces, (one_line(words, width), style)]

    def _columns(self, cells: dict[str, str]) -> str:
        widths = {name: width for name, width in self._widths.items() if name in cells}
        return "".join(
            f"{cells[name]:>{width}}  " if _HEADERS[name] else f"{cell(cells[name], width)}  "
            for name, width in widths.items()
        )

    def _left(self, taken: str) -> int:
        return max(self._width - len(taken) - 2 * len(self._open) - 2, _LEAST_WIDTH)

    def _block(self, words: str, margin: str, style: str, room: _Room) -> Iterator[Line]:
        start, note, end = lines_of(words, *room)
        lines = [*((it, style) for it in start), *[(note, "yellow")] * bool(note)]
        for line in (*lines, *((it, style) for it in end)):
            yield [*self._brackets(), (margin, "dim"), line]


_HEADERS = {"step": True, "state": False, "outcome": False, "at": False, "took": True, "cost": True}
"""Whether each is set to the right."""


def _cells(part: Call | Reply) -> dict[str, str]:
    cells = dict.fromkeys(_HEADERS, "")
    cells["at"] = "" if part.time is None else shown.moment(part.time, "%H:%M:%S")
    cells["cost"] = "" if part.cost_usd is None else dollars(part.cost_usd)
    if isinstance(part, Call):
        cells |= {"step": str(part.step), "state": one_line(part.state, _WIDEST_STATE)}
        cells["outcome"] = shown.outcome(part)
        cells["took"] = "" if part.duration_ms is None else shown.duration(part.duration_ms / 1e3)
    return cells


def _loop_style(loop: Loop) -> str:
    return "red" if LOOPS[loop.kind].remedy else "green"


def _lanes(loops: list[Loop]) -> list[deque[Loop]]:
    """Loops that overlap get brackets side by side, the longer outside."""
    lanes: list[deque[Loop]] = []
    for loop in sorted(loops, key=lambda it: (it.first, -it.last)):
        free = next((lane for lane in lanes if lane[-1].last < loop.first), None)
        if free is None:
            lanes.append(free := deque())
        free.append(loop)
    return lanes
