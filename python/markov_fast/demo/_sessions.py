"""The simulated runs as files, in the form of Claude Code's sessions."""

import gzip
import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from markov_fast._files import write_text
from markov_fast.demo._agent import VARIANTS, Call
from markov_fast.demo._runs import LINE_CHARS, Run, simulate
from markov_fast.errors import InputError

_MODEL, _PROJECT = "claude-sonnet-4-5", "/simulated/acme"
_ARGUMENTS = {"Bash": "command", "Grep": "pattern", "Glob": "pattern", "TodoWrite": "todos"}
_ABOUT = "These sessions are simulated. `markov-fast demo` wrote them, and may replace them.\n"
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def save(folder: Path, seed: int) -> None:
    """A folder for each variant, with its sessions and a table of their verdicts."""
    try:
        _claim(folder)
        _write(folder, seed)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror or error}.") from error


def _write(folder: Path, seed: int) -> None:
    rows = {name: ["run_id,variant,task_id,passed,exit_status"] for name in VARIANTS}
    for run in simulate(seed):
        lines = "".join(f"{json.dumps(record)}\n" for record in _records(run))
        # Hundreds of small files: waiting for the disk after each would take most of the time.
        path = folder / run.variant / f"{run.run_id}.jsonl.gz"
        path.write_bytes(gzip.compress(lines.encode(), compresslevel=1, mtime=0))
        cells = run.run_id, run.variant, run.task_id, str(run.passed).lower(), run.exit_status
        rows[run.variant].append(",".join(cells))
    for name, table in rows.items():
        write_text(folder / name / "runs.csv", "\n".join(table) + "\n")


def _claim(folder: Path) -> None:
    """Simulated runs must never end up among real ones."""
    mark = folder / "SIMULATED.md"
    if folder.exists() and not mark.is_file() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Give the demo a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    write_text(mark, _ABOUT)
    for name in VARIANTS:
        (folder / name).mkdir(exist_ok=True)


def _records(run: Run) -> Iterator[dict[str, Any]]:
    def record(kind: str, name: str, time: datetime, **message: Any) -> dict[str, Any]:
        return {
            "type": kind,
            "sessionId": run.run_id,
            "uuid": f"{run.run_id}-{name}",
            "cwd": _PROJECT,
            "timestamp": time.isoformat(timespec="milliseconds"),
            "message": {"role": kind, **message},
        }

    yield record("user", "prompt", run.started_at, content=run.prompt)
    for at, turn in enumerate(run.turns):
        call, name = turn.call, f"{run.run_id}-{at}"
        arguments = {_ARGUMENTS.get(call.tool, "file_path"): call.input}
        if call.tool == "Edit":
            arguments |= {"old_string": "before", "new_string": _word(call)}
        use = {"type": "tool_use", "id": name, "name": call.tool, "input": arguments}
        usage = {
            "input_tokens": 0,
            "cache_read_input_tokens": turn.cache_read_tokens,
            "cache_creation_input_tokens": turn.cache_write_tokens,
            "output_tokens": turn.output_tokens,
        }
        reply = {"id": f"msg-{name}", "model": _MODEL, "stop_reason": "tool_use", "usage": usage}
        yield record("assistant", f"call-{at}", turn.time, content=[use], **reply)
        result = {"type": "tool_result", "tool_use_id": name, "content": _output(call)}
        end = turn.time + timedelta(seconds=call.seconds)
        yield record("user", f"result-{at}", end, content=[result | {"is_error": bool(call.error)}])


def _output(call: Call) -> str:
    filler = f"simulated output {_word(call)} ".ljust(LINE_CHARS - 1, ".") + "\n"
    if call.tool == "Edit" and call.error:
        return f"<tool_use_error>{call.error}</tool_use_error>"
    status = f"Exit code {127 if 'command not found' in call.error else 1}\n" if call.error else ""
    return status + filler * call.lines + (call.error or "")


def _word(call: Call) -> str:
    """Without digits, which readers mask."""
    return str(call.content).translate(_AS_LETTERS)
