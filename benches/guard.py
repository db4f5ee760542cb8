"""`python -m benches.guard`: one call of the hook, against starting a bare Python.

Each is a whole process, started as an agent would start it. The session is simulated.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

from markov_fast.hook.serving import answer

MOST = 4
# What pip writes as `markov-fast`.
SCRIPT = "import re\nimport sys\nfrom markov_fast.__main__ import main\nsys.exit(main())\n"
FAILURE = "Exit code 1\n" + "tests/test_app.py:12: in test_id\n" * 200 + "E   KeyError: 'id'"


def event(session: str, tool: str, arguments: dict[str, str], **result: object) -> bytes:
    name = "PostToolUseFailure" if "error" in result else "PostToolUse"
    call = {"session_id": session, "hook_event_name": name, "tool_name": tool}
    return json.dumps(call | {"tool_input": arguments} | result).encode()


def read(session: str, number: int) -> bytes:
    response = {"file": {"content": "x = 1\n" * 2000}}
    return event(session, "Read", {"file_path": f"src/{number}.py"}, tool_response=response)


def failed(session: str, number: int) -> bytes:
    return event(session, "Bash", {"command": f"pytest tests/test_{number}.py"}, error=FAILURE)


def seconds(command: list[str], text: bytes, speaks: bool) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, input=text, capture_output=True, check=True)
    elapsed = time.perf_counter() - start
    if done.stderr or bool(done.stdout) != speaks:
        raise SystemExit(f"The hook gave {done.stdout!r} and {done.stderr!r}.")
    return elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=40)
    parser.add_argument("--calls", type=int, default=2000, help="Of the long session.")
    options, numbers = parser.parse_args(), count()
    # Each row's event, and how often it is sent beforehand. A third equal call draws a warning.
    rows: dict[str, tuple[Callable[[int], bytes], int]] = {
        "A read, first in its session": (lambda n: read(f"new-{n}", n), 0),
        f"A read, after {options.calls:,} calls": (lambda n: read("long", n), 0),
        "A failed test, in that session": (lambda n: failed("long", n), 0),
        "A failed test that draws a warning": (lambda n: failed(f"stuck-{n}", n), 2),
    }
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        (script := Path(folder) / "script").write_text(SCRIPT)
        hook, bare = [sys.executable, str(script), "guard"], [sys.executable, "-c", "pass"]
        for _ in range(options.calls):
            answer(read("long", next(numbers)))
        print(f"| Call | Hook, ms | Bare Python, ms | Ratio (at most {MOST}) |\n|---|--:|--:|--:|")
        for name, (make, earlier) in rows.items():
            pairs = []
            for _ in range(options.repeats):
                text = make(next(numbers))
                for _ in range(earlier):
                    answer(text)
                pairs.append((seconds(hook, text, bool(earlier)), seconds(bare, b"", False)))
            ours, floor = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
            print(f"| {name} | {ours:.1f} | {floor:.1f} | {ours / floor:.1f} |")


if __name__ == "__main__":
    main()
