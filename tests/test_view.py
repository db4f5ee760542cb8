"""A view that is narrowed to some runs acts as an archive of only those."""

import numpy as np
import pyarrow.compute as pc
import pytest

import markov_fast as mf
from markov_fast import demo
from markov_fast.analysis.comparison.against_baseline import compare_candidates
from markov_fast.analysis.diagnosis.examiner import Examiner
from markov_fast.analysis.diagnosis.tuning import Tuning
from markov_fast.analysis.loaded import describe
from markov_fast.analysis.run_table import run_table
from markov_fast.archive.view import View
from markov_fast.report.sentences.analysed import word_variant


@pytest.fixture(scope="module")
def views():
    """The long runs of two variants: narrowed from all runs in two steps, and loaded alone."""
    archive = demo.archive()
    events, runs, whole = archive.events(), archive.runs(), View(archive)
    long = whole.narrowed(np.flatnonzero(whole.runs.steps > 15))
    narrowed = long.narrowed(np.flatnonzero(long.runs.variant != 0))
    kept = runs.take(narrowed.rows)
    events = events.filter(pc.is_in(events["run_id"], kept["run_id"].combine_chunks()))
    return narrowed, View(mf.load(events, runs=kept, taxonomy="coding"))


def test_it_has_the_same_metrics_and_diagnoses(views):
    tuning = Tuning(None, demo.KNOWLEDGE)
    narrowed, alone = (
        {name: word_variant(*facts) for name, *facts in Examiner(view, tuning, 0).every_variant()}
        for view in views
    )
    assert list(narrowed) == ["knowledge", "terse"]
    assert narrowed == alone
    assert len({(it.runs, it.events, it.unclassified_calls) for it in map(describe, views)}) == 1


def test_it_has_the_same_comparison(views):
    narrowed, alone = (
        compare_candidates(view, view.counts().to_dict(), "knowledge", ["terse"], 0)
        for view in views
    )
    assert narrowed == alone


def test_it_has_the_same_row_for_each_run(views):
    columns = ["run_id", "surprise", "rounds", "failure_steps"]
    narrowed, alone = (run_table(view, {"terse": set()}).select(columns) for view in views)
    assert narrowed.to_pydict() == alone.to_pydict()


def test_it_copies_no_event(views):
    narrowed = views[0]
    assert np.shares_memory(
        narrowed.state_codes().codes, View(narrowed.archive).state_codes().codes
    )


def test_it_cannot_be_widened(views):
    with pytest.raises(IndexError, match="no such run"):
        views[0].narrowed(np.array([views[0].rows.size]))
