"""`python -m benches.find`: how many steps a second `find` searches, in an archive that is loaded.

Each row's matches are checked against Python's `re`, which is also timed, on text made beforehand.
"""

import argparse
import re
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

import markov_fast as mf
from benches.inputs.events import dictionary
from benches.inputs.runs import sample_runs
from benches.spec import STATES

TARGET = 50e6
SIMPLE = "EDIT TEST!"
PATTERNS = (SIMPLE, "TEST! (READ|SEARCH)* EDIT TEST!", "EDIT .* JAR_INSPECT! | EDIT")
FAILING_SHARE = 0.2


def simulated(steps: int) -> tuple[mf.Archive, str]:
    """The archive, and its runs as lines with a letter a step: a capital where the call failed."""
    rng = np.random.default_rng(1)
    runs = sample_runs(rng, steps)
    is_error = rng.random(runs.state.size) < FAILING_SHARE
    run = np.repeat(np.arange(runs.length.size), runs.length)
    events = {"run_id": run, "state": dictionary(runs.state, STATES), "is_error": is_error}
    letters = (runs.state + np.where(is_error, ord("A"), ord("a"))).astype(np.uint8)
    text = np.insert(letters, np.cumsum(runs.length), ord("\n")).tobytes().decode()
    return mf.load(pa.table(events), details=False), text


def over_letters(pattern: str) -> re.Pattern[str]:
    def letters(step: re.Match[str]) -> str:
        letter = chr(ord("A") + STATES.index(step[1]))
        return letter if step[2] else f"[{letter}{letter.lower()}]"

    return re.compile(re.sub(r"([A-Z_]+)(!?)", letters, pattern).replace(" ", ""))


def fastest(work: Callable[[], Any], rounds: int) -> tuple[float, Any]:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return min(times), answer


def measured(archive: mf.Archive, text: str, pattern: str) -> tuple[int, list[float]]:
    """The episodes, and the steps a second: on every thread, on one, and of `re`."""
    steps, regex = len(text) - text.count("\n"), over_letters(pattern)
    every, found = fastest(lambda: mf.find(archive, pattern), 5)
    one, _ = fastest(lambda: mf.find(archive, pattern, threads=1), 5)
    peer, expected = fastest(lambda: [len(it[0]) for it in regex.finditer(text)], 1)
    lengths = found["last_step"].to_numpy() - found["first_step"].to_numpy() + 1
    assert lengths.tolist() == expected, f"{pattern}: the matches differ from those of re"
    return len(found), [steps / seconds for seconds in (every, one, peer)]


def figures(steps: int) -> dict[str, float]:
    _, rates = measured(*simulated(steps), SIMPLE)
    return {"million_steps_a_second": rates[0] / 1e6}


def row(archive: mf.Archive, text: str, pattern: str) -> str:
    episodes, rates = measured(archive, text, pattern)
    target = f"{TARGET / 1e6:.0f}M: {'met' if rates[0] >= TARGET else 'MISSED'}"
    shown = pattern.replace("|", r"\|")
    cells = [f"`{shown}`", f"{episodes:,}", *(f"{rate / 1e6:,.0f}M" for rate in rates)]
    return f"| {' | '.join(cells)} | {target * (pattern == SIMPLE)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000_000)
    archive, text = simulated(parser.parse_args().steps)
    print("| Pattern | Episodes | Steps a second | On one thread | Python's `re` | Target |")
    print("|---|--:|--:|--:|--:|---|")
    for pattern in PATTERNS:
        print(row(archive, text, pattern))


if __name__ == "__main__":
    main()
