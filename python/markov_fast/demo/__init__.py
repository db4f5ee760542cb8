"""A simulated archive: three variants of an agent that repairs a Java service.

The differences are planted. `baseline` calls a `mvn` that is not installed, digs through JARs for
an API that the knowledge files explain, and repairs by trial and error. `knowledge` reads those
files first. `terse` was told to be brief: it often stops without testing its last change, and
repeats searches. A few of its runs end in an error of the provider.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from markov_fast.demo._runs import simulate

if TYPE_CHECKING:
    import pyarrow as pa

    from markov_fast.archive import Archive

__all__ = ["KNOWLEDGE", "archive", "tables"]

KNOWLEDGE = ("knowledge/*.md",)
"""The files that the simulated agent was given to read."""


def tables(seed: int = 0) -> tuple[pa.Table, pa.Table]:
    """The simulated events and runs."""
    import pyarrow as pa

    events, runs = [], []
    for run in simulate(seed):
        events += [
            {
                "run_id": run.run_id,
                "seq": seq,
                "tool_name": turn.call.tool,
                "tool_input": turn.call.input,
                "is_error": turn.call.error is not None,
                "error_signature": turn.call.error and turn.call.error.removeprefix("bash: "),
                "output_hash": turn.call.content,
                "timestamp": turn.time,
            }
            for seq, turn in enumerate(run.turns)
        ]
        inputs = (it.cache_read_tokens + it.cache_write_tokens for it in run.turns)
        runs.append(
            {
                "run_id": run.run_id,
                "variant": run.variant,
                "task_id": run.task_id,
                "passed": run.passed,
                "exit_status": run.exit_status,
                "cost_usd": round(sum(it.cost_usd for it in run.turns), 4),
                "input_tokens": sum(inputs),
                "output_tokens": sum(it.output_tokens for it in run.turns),
            }
        )
    return pa.Table.from_pylist(events), pa.Table.from_pylist(runs)


def archive(seed: int = 0) -> Archive:
    """The simulated archive, loaded."""
    from markov_fast.archive import load

    events, runs = tables(seed)
    return load(events, runs=runs)
