"""Gathers all that is known of one run."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from markov_fast import _core
from markov_fast.analysis.cost.bill import SOURCES, by_source, largest_first
from markov_fast.analysis.diagnosis.cohort import Cohort, Need
from markov_fast.analysis.diagnosis.rules import LOOPS
from markov_fast.analysis.failure_causes import cause_names
from markov_fast.analysis.intervals import Resampler
from markov_fast.analysis.naming import Names
from markov_fast.analysis.transcript.order import in_order
from markov_fast.analysis.transcript.parts import (
    MANY_TOKENS,
    Call,
    Loop,
    Prompt,
    Reply,
    Summary,
    Transcript,
)
from markov_fast.analysis.transcript.rereading import read_again
from markov_fast.archive.stated import stated_numbers
from markov_fast.archive.trace_files import TraceFiles
from markov_fast.archive.view import View
from markov_fast.chain.naming import ENDS

_FACTS = ("model", "project", "exit_status", "format", "source_file")
_OF_TESTS = ("passed", "failed", "broken")
_OF_A_REPLY = (
    *("agent_id", "turn", "prompt", "timestamp", "kind", "rejection", "reply_chars"),
    *("cache_write_tokens", "interrupted", "follows_compaction"),
)


def summaries(view: View, rows: Sequence[int]) -> list[Summary]:
    """`view` is of the whole archive."""
    chosen, names = view.narrowed(np.array(rows, dtype=np.uint32)), Names(view)
    runs = chosen.runs
    return [
        Summary(
            name=names.of(row),
            end=ENDS[runs.end[at]],
            cause=cause,
            steps=int(runs.steps[at]),
            subagent_steps=int(runs.subagent_steps[at]),
            cost_usd=None if math.isnan(runs.cost_usd[at]) else float(runs.cost_usd[at]),
            is_estimate=bool(runs.cost_is_estimate[at]),
        )
        for at, (row, cause) in enumerate(zip(rows, cause_names(chosen), strict=True))
    ]


def _share_out(reply: Reply, cost: float, calls: list[Call]) -> None:
    if reply.agent is not None:
        # The ledger prices only the main agent's steps.
        for call in calls:
            call.cost_usd = cost / len(calls)
    elif (reply.cache_write_tokens or 0) > MANY_TOKENS:
        reply.is_dear = cost > 2 * sum(call.cost_usd or 0 for call in calls)


class Transcriber:
    def __init__(self, view: View, files: TraceFiles) -> None:
        self._view, self._files = view, files

    def transcript(self, row: int) -> Transcript:
        (summary,), facts = summaries(self._view, [row]), self._facts(row)
        calls = self._calls(row)
        replies = self._replies(row, calls)
        # A converted table's rows name that table as their file, and it is no trace.
        is_traced = bool(replies) or "format" in facts or any(it.output_hash for it in calls)
        for call in calls:
            call.has_trace &= is_traced
        file = facts.get("source_file") if is_traced else None
        prompts, sources = read_again(summary.name.id, file, calls, replies, self._files)
        timed: list[Call | Reply | Prompt] = [*calls, *replies, *prompts]
        starts = [it.time for it in timed if it.time is not None]
        ends = [it.time + round((it.duration_ms or 0) * 1e6) for it in calls if it.time is not None]
        return Transcript(
            summary=summary,
            facts=facts,
            by_source=self._by_source(row),
            tests=self._tests(row),
            calls=[call for call in calls if call.agent is None],
            parts=list(in_order(calls, replies, prompts)),
            loops=self._loops(row, summary.name.variant),
            span=(min(starts), max(starts + ends)) if starts else None,
            sources=sources,
        )

    def _facts(self, row: int) -> dict[str, str]:
        table = self._view.archive.runs()
        cells = {name: table[name][row].as_py() for name in _FACTS if name in table.column_names}
        return {name: it for name, it in cells.items() if it and isinstance(it, str)}

    def _by_source(self, row: int) -> dict[str, float]:
        if not self._view.has_usage:
            return {}
        (amounts,) = by_source(self._view.narrowed(np.array([row]))).tolist()
        return largest_first(it for it in zip(SOURCES, amounts, strict=True) if it[1] > 0)

    def _tests(self, row: int) -> dict[str, int]:
        columns = {it: stated_numbers(self._view, f"tests_{it}") for it in _OF_TESTS}
        counts = {name: it[row] for name, it in columns.items() if it is not None}
        return {name: int(count) for name, count in counts.items() if math.isfinite(count)}

    def _calls(self, row: int) -> list[Call]:
        core = self._view.core
        calls = [Call(**fields) for fields in _core.calls_of(core, row)]
        for call in calls:
            call.has_failed = call.outcome in ("failed", "timeout")
        for step in core.failed_steps(row):
            calls[step].has_failed = True
        for call, price in zip(calls, _core.step_costs(core, row), strict=False):
            call.cost_usd, call.carried_usd = price
        return calls

    def _replies(self, row: int, calls: list[Call]) -> list[Reply]:
        priced = _core.turns_of(self._view.core, row)
        if not priced:
            return []
        turns = self._turns.take([at for at, _ in priced])
        columns: list[Any] = [turns[name] for name in _OF_A_REPLY]
        columns = [it.cast(pa.int64()) if pa.types.is_timestamp(it.type) else it for it in columns]
        rows = zip(*(it.to_pylist() for it in columns), (it for _, it in priced), strict=True)
        replies, made = [Reply(*it) for it in rows], defaultdict(list)
        for call in calls:
            made[call.agent, call.turn].append(call)
        for reply in replies:
            own = made[reply.agent, reply.turn]
            reply.has_calls = bool(own)
            if own and reply.cost_usd is not None:
                _share_out(reply, reply.cost_usd, own)
        return replies

    @cached_property
    def _turns(self) -> pa.Table:
        return self._view.archive.turns()

    def _loops(self, row: int, variant: str) -> list[Loop]:
        """Only of the types that `analyze` can tell for the run's variant."""
        episodes = self._view.core.episodes(row)
        if not episodes:
            return []
        view = self._view.of_variant(variant)
        tasks = Resampler(view.runs.task, keys=lambda: view.keys, seed=0, threads=view.threads)
        cohort = Cohort(view, view.counts().to_dict()[variant], tasks, [])
        doubts = {kind: cohort.lacks(it.roles) or it.vet(cohort) for kind, it in LOOPS.items()}
        return [
            Loop(kind, first + 1, last + 1, laps)
            for kind, first, last, laps, _ in episodes
            if not isinstance(doubts[kind], Need)
        ]
