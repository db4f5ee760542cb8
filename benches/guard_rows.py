"""The row on the hook: a failed test late in a long session, against starting a bare Python."""

import os
import statistics
import sys
import tempfile
from pathlib import Path

from benches.limits import Limit, reported, study

REPEATS = 40


def figures(calls: int) -> dict[str, float]:
    from benches.guard import SCRIPT, failed, read, seconds
    from markov_fast.hook.serving import answer

    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        (script := Path(folder) / "script").write_text(SCRIPT)
        for number in range(calls):
            answer(read("long", number))
        hook, bare = [sys.executable, str(script), "guard"], [sys.executable, "-c", "pass"]
        pairs = [
            (seconds(hook, failed("long", number), False), seconds(bare, b"", False))
            for number in range(REPEATS)
        ]
    ours, floor = map(statistics.median, zip(*pairs, strict=True))
    return {"times_bare": ours / floor}


LIMITS = [
    Limit(
        "guard",
        "A call of `guard` after 2,000 others, against a bare Python",
        (study("guard_rows:figures", 2000),),
        reported("times_bare", 4),
        "×",
    )
]
