"""One benchmark for each implementation of each workload. A wrong answer fails; a slow one is
only reported, since timings depend on the machine."""

import os
import tempfile
import time
from pathlib import Path

import pytest

from benches.contender import started
from benches.workloads import FLOOR, OURS, WORKLOADS

pytestmark = pytest.mark.timeout(1800)

SECONDS_EACH = 4
FEWEST_ROUNDS, MOST_ROUNDS = 2, 100


def prepared(given, scale):
    """The input's path, generated if it is missing."""
    folder = Path(os.environ.get("MARKOV_BENCH_DATA") or Path(__file__).parent / "data")
    path = (folder if scale == 1 else folder / f"scale-{scale:g}") / given.file
    if path.exists():
        return path
    if given.made_from and not given.made_from.exists():
        pytest.skip(f"{given.file} is made from real runs, which are not in {given.made_from}")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        size = max(2, round(given.size * scale))
        with started(given.writer, Path(scratch, given.file), size) as writer:
            writer.run()
        # The input itself moves last, so that an interrupted run leaves nothing that looks whole.
        for made in sorted(Path(scratch).iterdir(), key=lambda made: made.name == given.file):
            made.replace(path.parent / made.name)
    return path


@pytest.mark.parametrize(
    ("workload", "name"),
    [
        pytest.param(workload, name, id=f"{workload.name}-{name}")
        for workload in WORKLOADS
        for name in workload.calls()
    ],
)
def test_speed(benchmark, measurements, pytestconfig, workload, name):
    scale = pytestconfig.getoption("scale")
    path = prepared(workload.input, scale)
    with started(workload.calls()[name], path) as contender:
        began = time.perf_counter()
        # The first call also warms the page cache and compiles Numba's kernels.
        heap = contender.run_watching_heap()
        rounds = round(SECONDS_EACH * min(scale, 1) / (time.perf_counter() - began))
        benchmark.group = workload.name
        benchmark.pedantic(contender.run, rounds=min(max(rounds, FEWEST_ROUNDS), MOST_ROUNDS))
        answer = contender.answer()
    if name != FLOOR:
        check = workload.our_check if name == OURS and workload.our_check else workload.check
        check(path, answer)
    if benchmark.stats:
        benchmark.extra_info["peak_heap_mb"] = heap
        figures = {"seconds": benchmark.stats["min"], "peak_heap_mb": heap}
        measurements.setdefault(workload.name, {})[name] = figures
