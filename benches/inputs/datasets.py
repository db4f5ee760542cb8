"""A data set as Hugging Face has them: a simulated trajectory a row."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benches.inputs.calls import WORDS, tool_calls
from benches.inputs.runs import sample_runs

# As the `datasets` library cuts them.
GROUP_ROWS = 1000
MODELS = ("model-a", "model-b")
EDITOR_VERBS = {"Read": "view", "LS": "view", "Edit": "str_replace", "Write": "create"}
LINES = (
    "    {a} = self.{b}.get({c}, default=None)",
    "    def {a}_{b}(self, {c}):",
    "        if {a} is not None and {b} in {c}:",
    '            raise ValueError("{a} must be {b}")',
    "        return {a}({b}, {c})",
    "    # {a} the {b} of each {c}",
    "",
)
Row = dict[str, Any]


def names_path(path: Path) -> Path:
    """The true number of calls of each tool."""
    return Path(f"{path}.names.json")


class Texts:
    """Pieces of made-up code. Snappy shrinks the rows to a quarter, as it does SWE-smith's."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        names = [f"{a[:4]}{b[-4:]}{n or ''}" for n in range(4) for a in WORDS for b in WORDS]
        drawn = np.array(names)[rng.zipf(1.5, (200_000, 3)) % len(names)]
        shapes = rng.choice(LINES, len(drawn))
        self.corpus = "".join(
            f"{number % 900:>6}\t{shape.format(a=a, b=b, c=c)}\n"
            for number, (shape, (a, b, c)) in enumerate(zip(shapes, drawn, strict=True))
        )

    def __call__(self, mu: float, sigma: float) -> str:
        size = min(int(self.rng.lognormal(mu, sigma)) + 1, 16_000)
        start = int(self.rng.integers(0, len(self.corpus) - size))
        return self.corpus[start : start + size]


def a_call(tool: str, value: str, text: Texts) -> tuple[str, dict[str, str]]:
    if tool in EDITOR_VERBS:
        edit = {"old_str": text(5, 1), "new_str": text(5.5, 1)} if tool == "Edit" else {}
        body = {"file_text": text(7, 0.7)} if tool == "Write" else edit
        return "str_replace_editor", {"command": EDITOR_VERBS[tool], "path": value, **body}
    if tool in ("TodoWrite", "Task", "WebSearch"):
        return "think", {"thought": value}
    return "execute_bash", {"command": value if tool == "Bash" else f"grep -rn '{value}' ."}


def message(role: str, content: str, in_text: bool, **more: Any) -> Row:
    absent = {} if in_text else {"tool_call_id": None, "tool_calls": None}
    return {"role": role, "content": content, **absent, **more}


def step(number: int, name: str, given: dict[str, str], text: Texts, in_text: bool) -> list[Row]:
    """The reply with its call, and the result."""
    thought, output = text(5, 0.7), text(6.6, 1.3)
    if in_text:
        tags = "".join(f"<parameter={key}>{value}</parameter>\n" for key, value in given.items())
        reply = f"{thought}\n\n<function={name}>\n{tags}</function>"
        return [message("assistant", reply, True), message("user", f"OBSERVATION:\n{output}", True)]
    function = {"name": name, "arguments": json.dumps(given)}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    return [
        message("assistant", thought, False, tool_calls=[call]),
        message("tool", output, False, tool_call_id=call["id"]),
    ]


def rows(megabytes: int, in_text: bool, truth: Counter[str], seed: int = 1) -> Iterator[Row]:
    """Until they come to that size as JSON."""
    rng = np.random.default_rng(seed)
    text, runs = Texts(rng), sample_runs(rng, megabytes * 1000)
    calls, written = tool_calls(rng, runs.state).iter_rows(), 0
    example = "<function=example>\n<parameter=key>value</parameter>\n</function>\n" * in_text
    system = text(8.5, 0) + example
    for number, length in enumerate(runs.length):
        messages = [message("system", system, in_text), message("user", text(8, 0.5), in_text)]
        made = [a_call(tool, value, text) for tool, value in islice(calls, length)]
        for position, (name, given) in enumerate([*made, ("finish", {})]):
            truth[name] += 1
            messages += step(position, name, given, text, in_text)
        row = {
            "instance_id": f"acme__{WORDS[number % len(WORDS)]}-{number // 64}",
            "messages": messages[:-1],
            "resolved": bool(rng.random() < 0.4),
            "model": MODELS[number % len(MODELS)],
            "patch": text(7.5, 1),
        }
        yield row
        written += len(json.dumps(row))
        if written >= megabytes * 10**6:
            return


def write_rows(path: Path, megabytes: int, in_text: bool) -> None:
    """Parquet, an Arrow stream or JSON Lines, by the ending. Calls are tags in the text, as
    SWE-smith has them, or else `tool_calls`, as SWE-Gym does."""
    truth: Counter[str] = Counter()
    remaining, writer = rows(megabytes, in_text, truth), None
    with ExitStack() as files:
        if path.suffix == ".jsonl":
            files.enter_context(path.open("w")).writelines(f"{json.dumps(r)}\n" for r in remaining)
        while group := list(islice(remaining, GROUP_ROWS)):
            table = pa.Table.from_pylist(group)
            opened = pq.ParquetWriter if path.suffix == ".parquet" else pa.ipc.new_stream
            writer = writer or files.enter_context(opened(str(path), table.schema))
            writer.write_table(table)
    names_path(path).write_text(json.dumps(truth))
