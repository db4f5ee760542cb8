"""With `--against`: each row on two builds in turn, so that a busy spell slows both alike."""

import pytest

from benches import against
from benches.contender import started_in
from benches.test_speed import MOST_ROUNDS, prepared
from benches.trials import call

pytestmark = pytest.mark.timeout(1800)

ROWS = against.rows()
FEWEST_ROUNDS = 5


@pytest.fixture(scope="module", autouse=True)
def _name_the_builds(pytestconfig):
    """Timing a build against itself by mistake would look like good news."""
    for side, python in (("Other", pytestconfig.getoption("against")), ("This", None)):
        with started_in(python, call("ours:location")) as build:
            build.run()
            pytestconfig.stash.setdefault(against.BUILDS, []).append(f"{side}: {build.answer()}")


@pytest.mark.parametrize("name", ROWS)
def test_row(timed_pairs, pytestconfig, name):
    trial, scale = ROWS[name], pytestconfig.getoption("scale")
    if trial.needs and not trial.needs.exists():
        pytest.skip(f"the real data is not in {trial.needs}")
    path = trial.input and prepared(trial.input, scale).absolute()
    work = trial.call, *([path] if path else [])
    with (
        started_in(pytestconfig.getoption("against"), *work) as other,
        started_in(None, *work) as this,
    ):
        pair = other, this
        heaps = [each.run_watching_heap() for each in pair]
        left = 2 * pytestconfig.getoption("seconds") * min(scale, 1)
        for done in range(MOST_ROUNDS):
            if done >= FEWEST_ROUNDS and left <= 0:
                break
            # Whichever goes second finds the caches warmer, so they take turns at that too.
            for each in pair[:: -1 if done % 2 else 1]:
                each.run()
                left -= each.times[-1][0]
        answer = this.answer()
    if trial.check:
        trial.check(path, answer)
    timed_pairs[name] = tuple(map(against.Side, (each.times[1:] for each in pair), heaps))
