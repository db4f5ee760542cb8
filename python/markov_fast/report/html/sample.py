"""The runs that a page holds: the examples first, then others at random while there is room."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from markov_fast import _core
from markov_fast._sanitize import masked, printable, shortened
from markov_fast.analysis.comparison.result import Example as PairExample
from markov_fast.analysis.diagnosis.cohort import Example, examiner_of
from markov_fast.analysis.intervals import Values
from markov_fast.analysis.run_table import Episode, episodes, state_codes
from markov_fast.chain.counts import START
from markov_fast.chain.labels import ENDS
from markov_fast.report.figures.heatmaps import MOST_STATES
from markov_fast.report.privacy import safe
from markov_fast.report.subject import Subject

MOST_RUNS, MOST_STEPS = 2000, 5000
_SEARCHED_STEPS = 2_000_000
_LONGEST_INPUT, _INPUT_A_RUN = 400, 100_000
# Read past the cut, so that a key which the cut splits is still masked.
_MARGIN, _UNSURE = 300, 60


def script_json(data: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


@dataclass(frozen=True)
class _Link:
    """Leads to stretches of one variant's runs, or to the steps of whole runs in one state."""

    title: str
    variant: str = ""
    examples: Sequence[Example] = ()
    rows: Sequence[int] = ()
    state: int | None = None


class Sample:
    """Pages ask for links to examples while they are written, and for the data afterwards."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._archive = subject, subject.archive
        self._examiner = examiner_of(subject.archive)
        self._links: list[_Link] = []
        self._texts: dict[str, int] = {}
        self._size = 0

    def link(self, title: str, variant: str, examples: Sequence[Example]) -> int:
        self._links.append(_Link(title, variant, examples))
        return len(self._links) - 1

    def link_pairs(self, examples: Sequence[PairExample]) -> int:
        state, rows = examples[0].state, [row for it in examples for row in it._runs]
        title = f"Steps in {state}, beside the other variant's where it ran the task"
        self._links.append(_Link(title, rows=rows, state=self._subject.codes.get(state)))
        return len(self._links) - 1

    def data(self, room: int) -> dict[str, Any]:
        """`room` is in bytes."""
        subject, rows = self._subject, self._rows_of_examples()
        places = [
            [(row, 1, MOST_STEPS) for row in link.rows]
            + [
                (rows[link.variant, it.run_id, it.task_id], it.first_step, it.last_step)
                for it in link.examples
            ]
            for link in self._links
        ]
        shuffled = {name: self._shuffled(name) for name in subject.variants}
        wanted = chain(
            (row for of_link in places for row, _, _ in of_link),
            _in_turn(self._with_each_move(name, shuffled[name]) for name in subject.in_full),
            _in_turn(queue[:MOST_RUNS].tolist() for queue in shuffled.values()),
        )
        runs = self._runs(list(dict.fromkeys(wanted))[:MOST_RUNS], room)
        # Shuffled, so that the list does not open with the worst cases.
        keys = self._examiner.keys(np.array([run["row"] for run in runs], np.uint32))
        return {
            "variants": [safe(name, 200) for name in subject.variants],
            "total": sum(variant.runs for variant in subject.variants.values()),
            "runs": [runs[at] for at in np.argsort(keys, kind="stable")],
            "texts": list(self._texts),
            "links": [
                {"title": safe(link.title), "places": of_link, "state": link.state}
                for link, of_link in zip(self._links, places, strict=True)
            ],
            "noCalls": "Call text was left out of this report."
            if self._archive._core.has_details
            else "Call text was not kept when the runs were loaded.",
        }

    def _rows_of_examples(self) -> dict[tuple[str, str, str | None], int]:
        wanted: dict[str, set[tuple[str, str | None]]] = {}
        for link in self._links:
            for example in link.examples:
                wanted.setdefault(link.variant, set()).add((example.run_id, example.task_id))
        rows, names_of = {}, self._archive._core.names_of
        for variant, names in wanted.items():
            for row in self._archive._members[variant].tolist():
                if not names:
                    break
                if (found := names_of(row)) in names:
                    names.remove(found)
                    rows[variant, *found] = row
        return rows

    def _shuffled(self, variant: str) -> Values:
        """Alike in any row order."""
        members = self._archive._members[variant]
        return members[np.argsort(self._examiner.keys(members.astype(np.uint32)))]

    def _with_each_move(self, variant: str, rows: Values) -> list[int]:
        """For each cell of the heatmap, the first of these runs that makes that move."""
        archive, known = self._archive, self._subject.codes
        codes, starts, _, _ = state_codes(archive)
        lengths = archive._runs.steps[rows]
        count = np.searchsorted(lengths.cumsum(), _SEARCHED_STEPS // len(self._subject.in_full))
        rows, lengths = rows[:count], lengths[:count]
        # The runs' paths end to end, each from START to its end.
        stops = (lengths + 2).cumsum()
        owners = np.arange(rows.size).repeat(lengths + 2)
        path, is_step = np.full(owners.size, known[START]), np.ones(owners.size, bool)
        is_step[stops - 1] = is_step[stops - lengths - 2] = False
        path[stops - 1] = archive._runs.end[rows].astype(np.int64) + len(archive.states)
        offsets = starts[rows] - (stops - lengths - 1)
        path[is_step] = codes[(np.arange(owners.size) + offsets[owners])[is_step]]
        states = self._subject.grouped(variant, MOST_STATES)[0]
        is_drawn = np.isin(path, [known[it] for it in (START, *states, *ENDS) if it in known])
        moves = np.flatnonzero(is_drawn[:-1] & is_drawn[1:] & (owners[:-1] == owners[1:]))
        _, firsts = np.unique(path[moves] * len(known) + path[moves + 1], return_index=True)
        found: list[int] = rows[np.unique(owners[moves[firsts]])].tolist()
        return found

    def _runs(self, rows: list[int], room: int) -> list[dict[str, Any]]:
        archive, runs = self._archive, []
        lengths = np.minimum(archive._runs.steps[rows], MOST_STEPS)
        # A step takes two bytes at the least.
        rows = rows[: int(np.searchsorted(2 * lengths.cumsum(), room)) + 1]
        loops, (codes, starts, stops, _) = episodes(archive, rows), state_codes(archive)
        for row in rows:
            known = len(self._texts)
            run = self._run(row, codes[starts[row] : stops[row]][:MOST_STEPS].tolist(), loops[row])
            self._size += len(script_json(run).encode())
            if self._size > room:
                self._texts = {text: at for text, at in self._texts.items() if at < known}
                break
            runs.append(run)
        return runs

    def _run(self, row: int, states: list[int], loops: list[Episode]) -> dict[str, Any]:
        archive, variants = self._archive, self._subject.variants
        name, (run_id, task) = (
            archive.variants[archive._runs.variant[row]],
            archive._core.names_of(row),
        )
        failed = _core.failed_steps(archive._core, row, archive._role("check"))
        return {
            "row": row,
            "id": safe(run_id, 200),
            "task": task and safe(task, 200),
            "variant": list(variants).index(name),
            "end": ENDS[archive._runs.end[row]],
            "steps": int(archive._runs.steps[row]),
            "states": states,
            "failed": [step for step in failed if step < MOST_STEPS],
            "loops": [
                (it.type, it.first_step, it.last_step)
                for it in loops
                if it.first_step <= MOST_STEPS and not variants[name].loops[it.type].missing
            ],
            "calls": self._calls(row, len(states)),
        }

    def _calls(self, row: int, steps: int) -> list[tuple[int | None, int | None, int, str]] | None:
        """Tool, input and file, as places in the texts, and then the position in the file."""
        width = min(_LONGEST_INPUT, _INPUT_A_RUN // max(steps, 1))
        calls = _core.run_calls(self._archive._core, row, MOST_STEPS, width + _MARGIN)
        if calls is None:
            return None
        shown = self._subject.inputs
        names = {text: safe(text, 300) for text in {it for call in calls for it in call[::2]}}
        return [
            (
                self._place(names[tool]) if shown else None,
                self._place(_excerpt(words, width)) if shown else None,
                self._place(names[file]),
                safe(position, 80),
            )
            for tool, words, file, position in calls
        ]

    def _place(self, text: str) -> int:
        if text not in self._texts:
            self._texts[text] = len(self._texts)
            self._size += len(script_json(text).encode()) + 1
        return self._texts[text]


def _excerpt(words: str, width: int) -> str:
    shown = masked(words)
    if len(words) >= width + _MARGIN:
        # The text was cut before it was masked, so its end may be the start of a key.
        shown = shown[:-_UNSURE] + "…"
    return "\n".join(map(printable, shortened(shown, width).expandtabs(4).split("\n")))


def _in_turn(queues: Iterable[list[int]]) -> Iterable[int]:
    return (row for turn in zip_longest(*queues) for row in turn if row is not None)
