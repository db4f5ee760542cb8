"""Two runs of one task, step against step."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, NamedTuple

from markov_fast import _core
from markov_fast.analysis.transcript.parts import Call, Transcript
from markov_fast.archive.view import View


class Row(NamedTuple):
    left: Call | None
    right: Call | None

    @property
    def likeness(self) -> Literal["call", "state", "result", "none"]:
        """The same `call`, only the same `state`, that state with another `result`, or `none`."""
        left, right = self
        if left is None or right is None or left.state != right.state:
            return "none"
        if left.has_failed != right.has_failed:
            return "result"
        is_same = (left.tool, left.input) == (right.tool, right.input)
        return "call" if is_same and (left.tool or left.input) else "state"


@dataclass(frozen=True)
class Pairing:
    left: Transcript
    right: Transcript
    rows: list[Row]

    @property
    def parting(self) -> int | None:
        """The first row in which the states or results differ or, without one, the calls do."""
        apart = (at for at, row in enumerate(self.rows) if row.likeness in ("result", "none"))
        return next(apart, self.first_other_call)

    @property
    def first_other_call(self) -> int | None:
        texts = ([(it.tool, it.input) if it else None for it in row] for row in self.rows)
        return next((at for at, (left, right) in enumerate(texts) if left != right), None)


def pair(view: View, left: Transcript, right: Transcript) -> Pairing:
    ours, theirs = left.calls, right.calls
    matches = _core.aligned(view.core, (left.summary.name.row, right.summary.name.row))
    rows, i, j = [], 0, 0
    for a, b in [*matches, (len(ours), len(theirs))]:
        rows += [Row(*calls) for calls in zip_longest(ours[i:a], theirs[j:b])]
        rows += [Row(*calls) for calls in zip(ours[a : a + 1], theirs[b : b + 1], strict=True)]
        i, j = a + 1, b + 1
    return Pairing(left, right, rows)
