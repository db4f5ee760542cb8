"""A metric of your own at native speed: the most edits that a run makes without a test.

pip install '.[numba]'    # in your clone
python examples/numba_metric.py [PATH]...     # with no path, the simulated demo
"""

import sys

import numpy as np
from numba import njit
from numpy.typing import NDArray

import markov_fast as mf
from markov_fast import demo


@njit
def longest_streaks(
    codes: NDArray[np.uint16],
    starts: NDArray[np.int64],
    stops: NDArray[np.int64],
    edit: int,
    test: int,
) -> NDArray[np.int64]:
    longest = np.zeros(len(starts), np.int64)
    for run in range(len(starts)):
        streak = 0
        for code in codes[starts[run] : stops[run]]:
            streak = 0 if code == test else streak + (code == edit)
            longest[run] = max(longest[run], streak)
    return longest


def untested_edits(analysis: mf.Analysis) -> NDArray[np.int64]:
    """A value for each row of `analysis.runs()`."""
    codes, starts, stops, states = analysis.state_codes()
    return longest_streaks(codes, starts, stops, states.index("EDIT"), states.index("TEST"))


def main(paths: list[str]) -> None:
    analysis = mf.analyze(paths or demo.archive())
    runs = analysis.runs().append_column("untested_edits", [untested_edits(analysis)])
    for row in runs.group_by("variant").aggregate([("untested_edits", "mean")]).to_pylist():
        print(f"{row['variant']}: {row['untested_edits_mean']:.2f} edits without a test")


if __name__ == "__main__":
    main(sys.argv[1:])
