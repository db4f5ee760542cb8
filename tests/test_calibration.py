"""A short run of benches/calibration.py, with bounds widened for its size."""

import numpy as np
import pytest

from benches import calibration as study

REPEATS = 100


@pytest.fixture(scope="module")
def swebench(real_data):
    return study.read(real_data / "archives" / "swebench_verified", "coding")


def test_false_alarms_are_rare_and_planted_effects_are_found(real_data, swebench):
    (airline,) = study.read(real_data / "archives" / "tau_airline", "tools").values()
    alarms = [
        *study.rejection_rates(swebench[study.MINI][:120], study.split_tasks, REPEATS).values(),
        *study.rejection_rates(airline, study.split_trials, REPEATS).values(),
    ]
    # A true rate of 5% gives 13 or more of 100 once in 680 tries.
    assert max(alarms) <= 0.12
    assert 0.02 < np.mean(alarms) < 0.067
    found = study.rejection_rates(airline, study.split_trials, 20, study.plant_repeats)
    assert min(found.values()) >= 0.7


def test_intervals_from_thirty_tasks_cover(swebench):
    covered = study.coverage(swebench[study.SWE_AGENT], swebench[study.MINI], 30, REPEATS)
    headline = [covered[name] for name in ("success", "steps", "cost", "thrash_score", "EXPLORE")]
    assert min(headline) >= 0.88
    assert np.mean(headline) >= 0.92
