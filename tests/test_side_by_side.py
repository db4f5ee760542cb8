"""The variants of a large archive are examined two at a time."""

import random

import pyarrow as pa
import pytest

import markov_fast as mf
from markov_fast.analysis.diagnosis import examiner

CALLS = [("Read", "a.py"), ("Edit", "a.py"), ("Bash", "pytest"), ("Bash", "grep -r a .")]


@pytest.fixture
def events(monkeypatch):
    monkeypatch.setattr(examiner, "_FEWEST_RUNS_SIDE_BY_SIDE", 1)
    rng = random.Random(0)
    rows = [
        {"run_id": run, "variant": "abc"[run % 3], "passed": run % 5 < 2}
        | {"tool_name": tool, "tool_input": text, "is_error": rng.random() < 0.3}
        for run in range(150)
        for tool, text in rng.choices(CALLS, k=rng.randint(1, 20))
    ]
    return pa.Table.from_pylist(rows)


@pytest.mark.parametrize("taxonomy", ["coding", "tools"])
def test_the_analysis_is_that_of_one_thread(events, taxonomy):
    together, alone = (mf.analyze(events, taxonomy=taxonomy, threads=n) for n in (None, 1))
    assert list(together.variants) == ["a", "b", "c"]
    assert together.to_dict() == alone.to_dict()


def test_an_error_in_one_variant_reaches_the_caller(events, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(examiner, "measure", fail)
    with pytest.raises(MemoryError):
        mf.analyze(events)
