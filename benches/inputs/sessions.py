"""A folder of Claude Code sessions."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

from benches.inputs.calls import WORDS, tool_calls
from benches.inputs.runs import sample_runs
from benches.spec import INPUT_KEYS, TOOLS, bill_path, truth_path

FAILING_SHARE = 0.1
PREFIX_TOKENS = 30_000
TURNS_BETWEEN_MISSES = 25
MODEL = "claude-opus-4-5-20251101"
# Its published prices, in dollars for a million tokens.
PRICES = {
    "input_tokens": 5,
    "cache_read_input_tokens": 0.5,
    "cache_creation_input_tokens": 6.25,
    "output_tokens": 25,
}


def write_sessions(folder: Path, megabytes: int, seed: int = 1) -> None:
    """Write JSONL sessions, one file per run.

    The truth is a tool-to-tool count matrix, the failed calls of each tool, and the bytes in
    commands and paths. Beside it lies what the sessions cost.
    """
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    corpus = "".join(
        f'{i % 900:>6}\u2192    {a}_{b} = self.{b}.get("{a}", default={i})  # see {b} notes\n'
        for i, (a, b) in enumerate(rng.choice(WORDS, (20_000, 2)))
    )

    def text(mu: float, sigma: float) -> str:
        size = min(int(rng.lognormal(mu, sigma)) + 1, 100_000)
        offset = int(rng.integers(0, len(corpus) - size))
        return corpus[offset : offset + size]

    runs = sample_runs(rng, megabytes * 400)
    calls = tool_calls(rng, runs.state).iter_rows()
    truth = np.zeros((len(TOOLS) + 1, len(TOOLS) + 1), np.int64)
    failures = np.zeros(len(TOOLS), np.int64)
    written, input_bytes, bill = 0, 0, 0.0
    for session, length in zip(runs.ids.to_pylist(), runs.length, strict=True):
        records: list[tuple[str, dict[str, object], dict[str, object]]] = [
            ("user", {"role": "user", "content": text(6, 0.5)}, {})
        ]
        previous, cached, context = len(TOOLS), 0, PREFIX_TOKENS
        for step in range(length):
            tool, value = next(calls)
            truth[previous, TOOLS.index(tool)] += 1
            previous = TOOLS.index(tool)
            arguments = {INPUT_KEYS.get(tool, "query"): value}
            input_bytes += len(value.encode()) if tool in INPUT_KEYS else 0
            if tool in ("Edit", "Write"):
                arguments |= {"old_string": text(5.5, 1), "new_string": text(5.8, 1)}
            call_id = f"toolu_{session[:8]}{step:016d}"
            blocks: list[dict[str, object]] = [
                {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}
            ]
            if rng.random() < 0.5:
                blocks.insert(0, {"type": "text", "text": text(5, 0.8)})
            usage = {
                "input_tokens": 4,
                "cache_read_input_tokens": cached,
                "cache_creation_input_tokens": context - cached,
                "output_tokens": 90,
            }
            bill += sum(PRICES[kind] * count for kind, count in usage.items()) / 1e6
            for block in blocks:
                message = {"id": f"msg_{call_id[6:]}", "type": "message", "role": "assistant"}
                message |= {"model": MODEL}
                records.append(("assistant", {**message, "content": [block], "usage": usage}, {}))
            output = text(7, 1.3)
            cached = 0 if step % TURNS_BETWEEN_MISSES == TURNS_BETWEEN_MISSES - 1 else context
            context += 90 + len(output) // 4
            result: dict[str, object] = {"tool_use_id": call_id, "type": "tool_result"}
            extra: dict[str, object] = {"toolUseResult": {"stdout": output, "interrupted": False}}
            if rng.random() < FAILING_SHARE:
                failures[TOOLS.index(tool)] += 1
                output = f"Exit code 1\n{output}" if tool == "Bash" else output
                result |= {"content": output, "is_error": True}
                extra = {"toolUseResult": f"Error: {output}"}
            else:
                # Claude Code writes the flag of a success only for its shell.
                result |= {"content": output} | ({"is_error": False} if tool == "Bash" else {})
            records.append(("user", {"role": "user", "content": [result]}, extra))
        lines = [
            json.dumps(
                {
                    "parentUuid": f"{session[:24]}{i - 1:012d}" if i else None,
                    "isSidechain": False,
                    "cwd": "/repo",
                    "sessionId": session,
                    "gitBranch": "main",
                    "type": kind,
                    "message": body,
                    "uuid": f"{session[:24]}{i:012d}",
                    "timestamp": f"2026-01-01T{i // 3600:02d}:{i // 60 % 60:02d}:{i % 60:02d}.000Z",
                    **more,
                },
                ensure_ascii=False,
                separators=(",", ":"),
            )
            for i, (kind, body, more) in enumerate(records)
        ]
        written += (folder / f"{session}.jsonl").write_bytes(("\n".join(lines) + "\n").encode())
        if written >= megabytes * 10**6:
            break
    np.save(truth_path(folder), np.concatenate([truth.ravel(), failures, [input_bytes]]))
    np.save(bill_path(folder), bill)
