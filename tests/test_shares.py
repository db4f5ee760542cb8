"""`count` splits runs by hash. Its counts, warnings and first error are those of `load`, on
any number of threads or workers."""

import sys
import tempfile
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import markov_fast as mf
import reference
from test_count import write_ipc
from test_engines import long_runs, outcome


class RayInProcess:
    """As much of Ray as we use. A reference is a box, and tasks run at once."""

    def __init__(self, slots):
        self.slots, self.fetched = slots, 0

    def is_initialized(self):
        return True

    def cluster_resources(self):
        return {"CPU": self.slots}

    def put(self, value):
        return SimpleNamespace(value=value)

    def get(self, box):
        self.fetched += len(box.value) if isinstance(box.value, bytes) else 0
        return box.value

    def wait(self, boxes, timeout):
        return boxes, []

    def cancel(self, box):
        pass

    def remote(self, function, num_returns=1):
        def call(task, *boxes, **options):
            result = function(task, *(box.value for box in boxes), **options)
            return self.put(result) if num_returns == 1 else list(map(self.put, result))

        return SimpleNamespace(remote=call, options=lambda **how: self.remote(function, **how))


def count_on(ray, source, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "ray", ray)
        return mf.count(source, engine="ray", **options)


FLAWS = [None] * 6 + ["copied row", "two verdicts", "two tasks", "no id", "two rows"]


def archive(random, order, columns, flaw):
    """About 3,000 events, and a runs table that lacks some runs and has others twice."""
    lengths = random.integers(0, 40, 150)
    run = np.repeat(np.arange(150), lengths)
    seq = np.arange(run.size) - np.repeat(np.cumsum(lengths) - lengths, lengths)

    def labels(names, by, blank=0.0):
        blanks = random.random(by.size) < blank
        return pa.array(np.array(names)[by % len(names)], mask=blanks)

    events = {
        "run_id": [f"run-{n}" for n in run],
        "state": labels(reference.STATES, random.integers(0, 99, run.size)),
        "seq": seq * random.choice([1, 3]) + random.choice([0, -5, 2**40]),
        "timestamp": seq // 2,
        "variant": labels(["a", "b"], run),
        "task_id": labels(["t", "u", "v"], run).to_pylist(),
        "passed": labels(["yes", "FAIL", "0"], run, blank=0.5).to_pylist(),
        "exit_status": labels(["timeout", "done"], run),
        "model": labels(["x", "y", "z"], run // 2, blank=random.choice([0, 0.5])),
        "agent_id": labels(["one", "two"], seq, blank=0.8),
    }
    spoiled = {
        "two verdicts": ("passed", "1"),
        "two tasks": ("task_id", "w"),
        "no id": ("run_id", ""),
    }
    for row in random.integers(0, run.size, 3) if flaw in spoiled else ():
        events[spoiled[flaw][0]][row] = spoiled[flaw][1]
    rows = {
        "contiguous": np.arange(run.size),
        "interleaved": np.argsort(seq, kind="stable"),
        "shuffled": random.permutation(run.size),
        "rotated": np.roll(np.arange(run.size), 1000),
    }[order]
    if flaw == "copied row":
        rows = np.insert(rows, random.integers(0, run.size, 2), rows[[5, 1500]])
    listed = np.r_[np.arange(random.choice([0, 30]), 160), 40, 41]
    runs = {
        "run_id": [f"run-{n}" for n in listed],
        "variant": labels(["a", "b"], listed),
        "passed": labels(["true", "false", "false"], listed, blank=0.3),
        "exit_status": labels(["done", "max_steps", "done"], listed, blank=0.3),
        "model": labels(["x", "w"], np.arange(listed.size) // 2 if flaw == "two rows" else listed),
    }
    of_events, of_runs = (sorted({"run_id", *names}) for names in columns)
    return pa.table(events).select(["state", *of_events]).take(rows), pa.table(runs).select(of_runs)


DESCRIBING = ["variant", "passed", "exit_status", "model"]


@settings(max_examples=40, deadline=None)
@given(
    st.integers(0, 999),
    st.sampled_from(["contiguous", "interleaved", "shuffled", "rotated"]),
    st.tuples(
        st.sets(
            st.sampled_from([*DESCRIBING, "seq", "timestamp", "task_id", "agent_id"]), min_size=3
        ),
        st.sets(st.sampled_from(DESCRIBING)),
    ),
    st.sampled_from(FLAWS),
    st.sampled_from(["variant", "model", "passed", None]),
)
def test_counting_agrees_with_reading_in_order(seed, order, columns, flaw, by):
    events, runs = archive(np.random.default_rng(seed), order, columns, flaw)
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(events.slice(0, 1300), f"{folder}/1.parquet", 1100)
        write_ipc(events.slice(1300), f"{folder}/2.arrow", rows=1100)
        options = {"by": by, "runs": runs if columns[1] and seed % 2 else None}
        if columns[1] and not seed % 2:
            pq.write_table(runs, f"{folder}/runs.parquet", 50)
        expected = outcome(lambda: mf.load(folder, **options).counts().to_dict())
        for count in (
            lambda: mf.count(folder, threads=1, **options).to_dict(),
            lambda: mf.count(folder, threads=5, **options).to_dict(),
            lambda: count_on(RayInProcess(3), folder, **options).to_dict(),
        ):
            assert outcome(count) == expected


@pytest.mark.parametrize("order", ["contiguous", "interleaved", "shuffled"])
def test_what_a_driver_fetches_grows_with_neither_runs_nor_events(tmp_path, order):
    runs, events = long_runs(2000, length=20)
    if order != "contiguous":
        events = events.take(np.random.default_rng(0).permutation(len(events)))
    events = events.sort_by("seq") if order == "interleaved" else events
    pq.write_table(events, tmp_path / "events.parquet", row_group_size=15_000)
    ray = RayInProcess(2)
    assert count_on(ray, tmp_path).to_dict() == reference.counts(runs)
    assert 0 < ray.fetched < 4000


@pytest.mark.parametrize("order", ["interleaved", "shuffled"])
def test_parts_that_are_sent_on_in_several_lots(tmp_path, order):
    run, seq = np.tile(np.arange(1000), 300), np.repeat(np.arange(300), 1000)
    events = pa.table({"run_id": run, "seq": seq, "state": np.array(["A", "B", "C"])[seq % 3]})
    if order == "shuffled":
        events = events.take(np.random.default_rng(0).permutation(len(events)))
    pq.write_table(events, tmp_path / "events.parquet", row_group_size=100_000)
    assert mf.count(tmp_path, threads=3).to_dict()["default"] == {
        "START": {"A": 1000},
        "A": {"B": 100_000},
        "B": {"C": 100_000},
        "C": {"A": 99_000, "UNKNOWN": 1000},
    }


@pytest.mark.parametrize("order", ["contiguous", "interleaved", "shuffled"])
@pytest.mark.parametrize(("states", "variants", "first"), [(9, 3, 0), (300, 300, 70_000)])
def test_uuids_with_few_or_many_states_and_variants(tmp_path, order, states, variants, first):
    random = np.random.default_rng(0)
    lengths = random.integers(1, 30, 6000)
    run = np.repeat(np.arange(lengths.size), lengths)
    seq = np.arange(run.size) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    state, variant = random.integers(states, size=run.size), run % variants
    before = np.where(seq == 0, -1, np.roll(state, 1))
    expected = Counter(zip(variant.tolist(), before.tolist(), state.tolist(), strict=True))
    columns = {
        # Each id is used in every variant.
        "run_id": np.char.zfill((run // variants).astype(str), 36),
        "variant": variant,
        "seq": (seq + first).astype(np.int32),
        "state": pa.array(state.astype(str)).dictionary_encode(),
    }
    rows = {"interleaved": np.argsort(run + 99 * seq), "shuffled": random.permutation(run.size)}
    events = pa.table(columns).take(rows.get(order, np.arange(run.size)))
    write_ipc(events, tmp_path / "events.arrow", rows=9000)
    counted = {
        (int(variant), -1 if source == "START" else int(source), int(target)): count
        for variant, rows in mf.count(tmp_path, threads=3).to_dict().items()
        for source, row in rows.items()
        for target, count in row.items()
        if target != "UNKNOWN"
    }
    assert counted == expected
