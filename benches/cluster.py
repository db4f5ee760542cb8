"""The same `count` on a local Ray of one worker and of two, with the driver's part of the work.

    python -m benches.cluster [--events 4e8] [--folder DIR]

Prints the table of docs/scaling.md as Markdown. Every answer is checked. Linux only.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from benches.scale import STATES_A_CALL, Sample, trial, write_sample


def row(sample: Sample) -> str:
    one, two = (trial(sample, engine="ray", workers=workers) for workers in (1, 2))
    assert one.answer == two.answer
    total = two.processor_seconds + two.others_seconds
    return (
        f"| {sample.events / 1e6:,.0f}M {sample.title} | {one.seconds:.2f} s | {two.seconds:.2f} s "
        f"| {one.seconds / two.seconds:.2f}× | {two.processor_seconds:.2f} s of {total:.1f} s "
        f"({two.processor_seconds / total:.1%}) |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--events", type=float, default=4e8, help="how many (default: 4e8)")
    parser.add_argument("--folder", type=Path, help="keep the files here, and use them again")
    arguments = parser.parse_args()
    print("| `count` of | One worker | Two workers | Gain | Driver's processor time |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary:
        folder, events = arguments.folder or Path(temporary), int(arguments.events)
        folder.mkdir(parents=True, exist_ok=True)
        print(row(write_sample(folder, events, raw=False)), flush=True)
        print(row(write_sample(folder, events // STATES_A_CALL, raw=True)))


if __name__ == "__main__":
    main()
