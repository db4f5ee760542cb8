"""One benchmark for each trial. A wrong answer fails; a slow one is only reported, since timings
depend on the machine."""

import math
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest

from benches.contender import started
from benches.rows import LIMITS, WORKLOADS
from benches.trials import Figures, Measured

pytestmark = pytest.mark.timeout(1800)

FEWEST_ROUNDS, MOST_ROUNDS = 2, 100


def pytest_generate_tests(metafunc):
    """A trial that several rows share runs once, and has all their names for `-k` to find."""
    peers = slice(1 if metafunc.config.getoption("one_peer") else None)
    rows = [(row.name, (row.ours, *row.peers[peers], row.floor)) for row in WORKLOADS]
    names = defaultdict(list)
    for name, trials in rows + [(limit.name, limit.trials) for limit in LIMITS]:
        for trial in trials:
            names[trial].append(name)
    ids = [f"{'+'.join(rows)}:{trial.name}" for trial, rows in names.items()]
    metafunc.parametrize("trial", list(names), ids=ids)


def prepared(given, scale):
    """The input's path, generated if it is missing."""
    path = given.path(scale)
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        with started(given.writer, Path(scratch, given.file), given.scaled_size(scale)) as writer:
            writer.run()
        # The input itself moves last, so that an interrupted run leaves nothing that looks whole.
        for made in sorted(Path(scratch).iterdir(), key=lambda made: made.name == given.file):
            made.replace(path.parent / made.name)
    return path


def test_trial(request, measurements, pytestconfig, trial):
    if trial.needs and not trial.needs.exists():
        pytest.skip(f"the real runs are not in {trial.needs}")
    scale = pytestconfig.getoption("scale")
    if trial.size:
        with started(trial.call, round(trial.size * scale)) as contender:
            contender.run()
            measurements[trial] = Measured(*contender.times[0], math.nan, None, contender.answer())
        return
    path = trial.input and prepared(trial.input, scale)
    with started(trial.call, *([path] if path else [])) as contender:
        # The first call also warms the page cache and compiles Numba's kernels.
        heap = contender.run_watching_heap()
        contender.run()
        # Asked for late, since it adds an error of its own to a trial that fails before using it.
        benchmark = request.getfixturevalue("benchmark")
        benchmark.group = path.name if path else "start-up"
        allowed = pytestconfig.getoption("seconds") * min(scale, 1)
        rounds = round(allowed / contender.times[-1][0])
        benchmark.pedantic(contender.run, rounds=min(max(rounds, FEWEST_ROUNDS), MOST_ROUNDS) - 1)
        answer = contender.answer()
    if trial.check:
        trial.check(path, answer)
    seconds, cpu_seconds = map(min, zip(*contender.times[1:], strict=True))
    figures = answer if isinstance(answer, Figures) else {}
    measurements[trial] = Measured(seconds, cpu_seconds, heap, path, figures)
