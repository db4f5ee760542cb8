"""The runs that a page holds: the examples first, then others at random while there is room."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from markov_fast import _core
from markov_fast._text import masked, printable, shortened
from markov_fast.analysis.diagnosis.cohort import Example, examiner_of
from markov_fast.analysis.run_table import Episode, episodes, state_codes
from markov_fast.chain.labels import ENDS
from markov_fast.report.privacy import safe
from markov_fast.report.subject import Subject

MOST_RUNS, MOST_STEPS = 2000, 5000
_LONGEST_INPUT, _INPUT_A_RUN = 400, 100_000
# Read past the cut, so that a key which the cut splits is still masked.
_MARGIN, _UNSURE = 300, 60


def script_json(data: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


class Sample:
    """Pages ask for links to examples while they are written, and for the data afterwards."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._archive = subject, subject.archive
        self._examiner = examiner_of(subject.archive)
        self._links: list[tuple[str, str, Sequence[Example]]] = []
        self._texts: dict[str, int] = {}
        self._size = 0

    def link(self, title: str, variant: str, examples: Sequence[Example]) -> int:
        self._links.append((title, variant, examples))
        return len(self._links) - 1

    def data(self, room: int) -> dict[str, Any]:
        """`room` is in bytes."""
        subject, rows = self._subject, self._rows_of_examples()
        links = [
            (title, [(rows[name, it.run_id, it.task_id], it.first_step, it.last_step) for it in of])
            for title, name, of in self._links
        ]
        wanted = dict.fromkeys(chain((it[0] for _, of in links for it in of), self._at_random()))
        runs = self._runs(list(wanted)[:MOST_RUNS], room)
        # Shuffled, so that the list does not open with the worst cases.
        keys = self._examiner.keys(np.array([run["row"] for run in runs], np.uint32))
        return {
            "variants": [safe(name, 200) for name in subject.variants],
            "total": sum(variant.runs for variant in subject.variants.values()),
            "runs": [runs[at] for at in np.argsort(keys, kind="stable")],
            "texts": list(self._texts),
            "links": [{"title": safe(title), "places": places} for title, places in links],
            "noCalls": "Call text was left out of this report."
            if self._archive._core.has_details
            else "Call text was not kept when the runs were loaded.",
        }

    def _rows_of_examples(self) -> dict[tuple[str, str, str | None], int]:
        wanted: dict[str, set[tuple[str, str | None]]] = {}
        for _, variant, examples in self._links:
            wanted.setdefault(variant, set()).update((it.run_id, it.task_id) for it in examples)
        rows, names_of = {}, self._archive._core.names_of
        for variant, names in wanted.items():
            for row in self._archive._members[variant].tolist():
                if not names:
                    break
                if (found := names_of(row)) in names:
                    names.remove(found)
                    rows[variant, *found] = row
        return rows

    def _at_random(self) -> Iterable[int]:
        """From each variant in turn, and alike in any row order."""
        queues = []
        for name in self._subject.variants:
            members = self._archive._members[name]
            keys = self._examiner.keys(members.astype(np.uint32))
            queues.append(members[np.argsort(keys)[:MOST_RUNS]].tolist())
        return (row for turn in zip_longest(*queues) for row in turn if row is not None)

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
