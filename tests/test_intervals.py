import numpy as np
import pytest
import scipy.stats

import markov_fast as mf
from markov_fast.analysis.intervals import Resampler
from markov_fast.analysis.significance import t_quantile
from reference import Run
from test_metrics import load


@pytest.mark.parametrize("df", [1, 2, 3, 4, 9, 30, 39, 40, 5000])
@pytest.mark.parametrize("level", [0.95, 0.9995])
def test_t_quantiles_match_scipy(df, level):
    assert t_quantile(level, df) == pytest.approx(scipy.stats.t.ppf(0.5 + level / 2, df), rel=1e-4)


@pytest.mark.parametrize(("hits", "runs"), [(0, 10), (3, 10), (44, 44), (371, 500)])
def test_with_one_run_a_task_a_share_gets_wilsons_interval(hits, runs):
    found = Resampler(np.arange(runs)).share(np.arange(runs) < hits)
    expected = scipy.stats.binomtest(hits, runs).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected)


@pytest.mark.parametrize("tasks", [300, 30_000])
def test_a_mean_gets_about_the_t_interval(tasks):
    values = np.random.default_rng(0).gamma(3, 10, tasks)
    found = Resampler(np.arange(tasks)).mean(values)
    low, high = scipy.stats.ttest_1samp(values, 0).confidence_interval()
    assert found.high - found.low == pytest.approx(high - low, rel=0.08)


def test_copies_of_a_run_add_no_certainty():
    values = np.random.default_rng(0).gamma(3, 10, 40)
    once, often = Resampler(np.arange(40)), Resampler(np.arange(40).repeat(25))
    assert often.mean(values.repeat(25)).low == pytest.approx(once.mean(values).low)
    assert often.share(values.repeat(25) > 30).low == pytest.approx(once.share(values > 30).low)


def test_no_interval_has_zero_width():
    runs = [Run(["READ", "EDIT", "TEST"], task=str(task)) for task in range(4)]
    intervals = mf.analyze(load(runs, cost_usd=[0.5] * 4)).to_dict()["variants"]["a"]["intervals"]
    given = {key: ends for key, ends in intervals.items() if ends["low"] is not None}
    assert {"expected_steps", "p_success", "thrash_score", "clusters.JAR", "cost_usd"} <= set(given)
    assert all(ends["high"] - ends["low"] > 0.1 for ends in given.values())


def test_with_one_task_runs_are_resampled_and_it_says_so():
    analysis = mf.analyze(load([Run(["READ"] * steps, task="t") for steps in (3, 5, 9)]))
    interval = analysis.variants["a"].intervals["expected_steps"]
    assert interval.low < 17 / 3 < interval.high
    assert "for that task only" in " ".join(str(analysis).split())
