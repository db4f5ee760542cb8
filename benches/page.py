"""How long the HTML page of an analysis takes, for many simulated runs of two variants."""

import time

import numpy as np

import markov_fast as mf
from benches.trend import ERROR, simulated


def analysed(runs: int) -> mf.Analysis:
    number = np.arange(runs)
    passed = np.random.default_rng(2).random(runs) < 0.6
    variant = np.array(["before", "after"])[number % 2]
    return mf.analyze(simulated(runs, task_id=number // 2, variant=variant, passed=passed))


def figures(runs: int) -> dict[str, float]:
    analysis, start = analysed(runs), time.perf_counter()
    page = analysis.to_html()
    seconds = time.perf_counter() - start
    assert f'"total":{runs},' in page
    assert ERROR in page
    return {"seconds": seconds}
