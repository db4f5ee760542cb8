"""The runs that a page holds: the examples first, then others at random while there is room."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, starmap, zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from markov_fast import _core
from markov_fast._sanitize import masked, printable, shortened
from markov_fast.analysis.comparison.matchup import TellingRun
from markov_fast.analysis.diagnosis.cohort import Excerpt
from markov_fast.archive.view import View
from markov_fast.chain.naming import ENDS
from markov_fast.report.opening import Opener
from markov_fast.report.plots.heatmaps import MOST_STATES
from markov_fast.report.privacy import safe
from markov_fast.report.subject import Subject

if TYPE_CHECKING:
    from markov_fast.analysis.comparison.against_baseline import ComparisonFacts
    from markov_fast.report.sentences.analysed import Finding
    from markov_fast.report.sentences.flipped import Flip

MOST_RUNS, MOST_STEPS = 2000, 5000
_MOST_EPISODES, _LONGEST_ERROR = 40, 300
_SEARCHED_STEPS = 2_000_000
_LONGEST_INPUT, _INPUT_A_RUN = 400, 100_000
# Read past the cut, so that a key which the cut splits is still masked.
_MARGIN, _UNSURE = 300, 60
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def script_json(data: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return _ENCODER.encode(data).replace("<", "\\u003c")


class RunSample:
    """Pages ask for links to examples while they are written, and for the data afterwards."""

    def __init__(self, subject: Subject) -> None:
        # Examples know their runs by their rows in the whole archive.
        self._subject, self._every = subject, View(subject.view.archive)
        self._links: list[dict[str, Any]] = []
        self._texts: dict[str, int] = {}
        # Masking is slow, and most tools, files and errors come again and again.
        self._safe, self._excerpt = cache(safe), cache(_excerpt)
        self._size, self._opener = 0, Opener(subject.view.archive)

    def link(
        self, title: str, examples: Sequence[Excerpt], finding: "Finding | None" = None
    ) -> int:
        """To stretches of runs, and from those to the other episodes of their finding."""
        places = [(it.row, it.first_step, it.last_step) for it in examples]
        more: list[tuple[int, int, int]] = []
        if finding is not None:
            columns = (it.tolist() for it in finding.behind(self._every, _MOST_EPISODES + 1))
            more = [it for it in zip(*columns, strict=True) if it not in places]
        shown = more[: _MOST_EPISODES - len(places)]
        # Shortening a name takes a pass over all of them, which only the findings are worth.
        write = self._opener.command if finding else self._opener.long_command
        commands = [*starmap(write, places), *starmap(self._opener.long_command, shown)]
        facts = {"more": shown, "isCut": len(shown) < len(more), "commands": self._ends(commands)}
        return self._link(title, places, None, kind="episodes", **facts)

    def link_flip(self, pair: "ComparisonFacts", flip: "Flip", way: str, cause: str) -> int:
        """To a run of each side."""
        loser = pair.candidate if way == "lost" else pair.baseline
        title = f"Task {flip.task} was {way}, as {loser} {cause}"
        command = self._opener.side_by_side(flip.task, pair.baseline, pair.candidate)
        places = [(row, 1, MOST_STEPS) for row in flip.rows]
        return self._link(title, places, None, kind="flip", commands=self._ends([command] * 2))

    def link_pairs(self, examples: Sequence[TellingRun]) -> int:
        """To the steps of whole runs in one state."""
        state = examples[0].state
        title = f"Steps in {state}, beside the other variant's where it ran the task"
        places = [(row, 1, MOST_STEPS) for it in examples for row in it.rows]
        return self._link(title, places, self._subject.codes.get(state))

    def _ends(self, commands: list[str]) -> list[str]:
        """The page holds their common start once."""
        return [masked(command.removeprefix(self._opener.start)) for command in commands]

    def _link(
        self, title: str, places: list[tuple[int, int, int]], state: int | None, **facts: object
    ) -> int:
        self._links.append({"title": safe(title), "places": places, "state": state, **facts})
        return len(self._links) - 1

    def data(self, room: int) -> dict[str, Any]:
        """`room` is in bytes."""
        subject = self._subject
        shuffled = {name: subject.view.of_variant(name).shuffled() for name in subject.variants}

        def with_each_move(name: str) -> list[int]:
            drawn = subject.view.codes(subject.grouped(name, MOST_STATES)[0])
            most = _SEARCHED_STEPS // len(subject.in_full)
            return shuffled[name].core.first_with_each_move(drawn, most)

        wanted = chain(
            (row for link in self._links for row, _, _ in link["places"]),
            _in_turn([row for row, _, _ in link.get("more", ())] for link in self._links),
            _in_turn(map(with_each_move, subject.in_full)),
            _in_turn(queue.rows[:MOST_RUNS].tolist() for queue in shuffled.values()),
        )
        runs = self._runs(list(dict.fromkeys(wanted))[:MOST_RUNS], room)
        # Shuffled, so that the list does not open with the worst cases.
        keys = self._every.narrowed(np.array([run["row"] for run in runs])).keys
        return {
            "variants": [safe(name, 200) for name in subject.variants],
            "total": sum(variant.runs for variant in subject.variants.values()),
            "runs": [runs[at] for at in np.argsort(keys, kind="stable")],
            "texts": list(self._texts),
            "links": self._links,
            "command": masked(self._opener.start),
            "caveat": self._opener.caveat,
            "noCalls": "Call text was left out of this report."
            if subject.view.has_details
            else "Call text was not kept when the runs were loaded.",
        }

    def _runs(self, rows: list[int], room: int) -> list[dict[str, Any]]:
        every, runs = self._every, []
        codes, starts, stops, _ = every.state_codes()
        for row in rows:
            known = len(self._texts)
            run = self._run(row, codes[starts[row] : stops[row]][:MOST_STEPS].tolist())
            self._size += len(script_json(run).encode())
            if self._size > room:
                self._texts = {text: at for text, at in self._texts.items() if at < known}
                break
            runs.append(run)
        return runs

    def _run(self, row: int, states: list[int]) -> dict[str, Any]:
        every, variants = self._every, self._subject.variants
        name = every.archive.variants[every.runs.variant[row]]
        run_id, task = every.core.names_of(row)
        return {
            "row": row,
            "id": safe(run_id, 200),
            "task": task and safe(task, 200),
            "variant": list(variants).index(name),
            "end": ENDS[every.runs.end[row]],
            "steps": int(every.runs.steps[row]),
            "states": states,
            "failed": [step for step in every.core.failed_steps(row) if step < MOST_STEPS],
            "loops": [
                (kind, first + 1, last + 1)
                for kind, first, last, *_ in every.core.episodes(row)
                if first < MOST_STEPS and not variants[name].loops[kind].missing
            ],
            "calls": self._calls(row, len(states)),
            "mishaps": {
                step: (outcome, self._error(error))
                for step, outcome, error in _core.mishaps(every.core, row, MOST_STEPS)
            },
        }

    def _error(self, text: str) -> int | None:
        """An error quotes paths and code, so it goes where the text of calls goes."""
        is_shown = text and self._subject.inputs
        return self._place(self._safe(text, _LONGEST_ERROR)) if is_shown else None

    def _calls(self, row: int, steps: int) -> list[tuple[int | None, int | None, int, str]] | None:
        """Tool, input and file, as places in the texts, and then the position in the file."""
        width = min(_LONGEST_INPUT, _INPUT_A_RUN // max(steps, 1))
        calls = self._every.core.calls(row, MOST_STEPS, width + _MARGIN)
        if calls is None:
            return None
        shown = self._subject.inputs
        return [
            (
                self._place(self._safe(tool, 300)) if shown else None,
                self._place(self._excerpt(words, width)) if shown else None,
                self._place(self._safe(file, 300)),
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
