"""`load` splits runs by hash, and numbers them when the shares are merged. Its tables, warnings and
first error do not depend on how many shares there are."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import markov_fast as mf
from markov_fast import _core
from test_engines import outcome
from test_shares import DESCRIBING, FLAWS, archive

ORDERS = ["contiguous", "interleaved", "shuffled"]


@settings(max_examples=20, deadline=None)
@given(
    st.integers(0, 999),
    st.sampled_from(ORDERS),
    st.sets(st.sampled_from([*DESCRIBING, "seq", "timestamp", "task_id", "agent_id"]), min_size=3),
    st.sets(st.sampled_from(DESCRIBING)),
    st.sampled_from(FLAWS),
)
def test_any_number_of_shares_gives_one_archive(seed, order, of_events, of_runs, flaw):
    random = np.random.default_rng(seed)
    events, runs = archive(random, order, (of_events, of_runs), flaw)
    events = events.append_column("cost_usd", [random.random(len(events)) - 0.002])
    source = pa.Table.from_batches(events.to_batches(700))

    def read(threads):
        loaded = mf.load(source, runs=runs if of_runs else None, threads=threads)
        return loaded.runs(), loaded.events(), loaded._core.exit_statuses

    assert outcome(lambda: read(1)) == outcome(lambda: read(3)) == outcome(lambda: read(16))


@pytest.mark.parametrize("order", ORDERS)
def test_runs_are_numbered_as_they_first_appear(tmp_path, order):
    run, seq = np.repeat(np.arange(30_000), 5), np.tile(np.arange(5), 30_000)
    rows = {
        "contiguous": np.arange(run.size),
        "interleaved": np.argsort(run + 700 * seq, kind="stable"),
        "shuffled": np.random.default_rng(0).permutation(run.size),
    }[order]
    states = np.array(["A", "B", "C"])[(run + seq) % 3]
    table = pa.table({"run_id": run, "seq": seq.astype(np.int32), "state": states})
    pq.write_table(table.take(rows), tmp_path / "events.parquet", row_group_size=40_000)
    listed = [29_999, 30_001, 7]
    with pytest.warns(mf.MarkovWarning):
        loaded = mf.load(tmp_path, runs=pa.table({"run_id": listed}), threads=3)
    expected = list(dict.fromkeys([*listed, *run[rows].tolist()]))
    assert loaded.runs()["run_id"].to_pylist() == list(map(str, expected))
    expected.remove(30_001)
    assert loaded.events()["state"].to_pylist() == states.reshape(-1, 5)[expected].ravel().tolist()


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_the_first_of_many_faults_is_named(tmp_path, threads):
    seq = np.tile(np.arange(10), 2000)
    seq[12_345::10] = 4
    ids = [f"r{n // 10}" if n != 19_000 else None for n in range(seq.size)]
    table = pa.table({"run_id": ids, "seq": seq, "state": ["A"] * seq.size})
    pq.write_table(table, tmp_path / "events.parquet", row_group_size=1000)
    for read in (mf.load, mf.count):
        with pytest.raises(mf.InputError, match=r"row 12346: seq 4 is repeated in run 'r1234'"):
            read(tmp_path, threads=threads)


def test_the_gauge_counts_only_threaded_work_as_shared():
    events = pa.table({"run_id": np.arange(400_000) // 40, "state": ["A"] * 400_000})
    assert _core.shared_seconds(lambda: sum(range(100_000))) == 0
    assert _core.shared_seconds(lambda: mf.load(events, threads=4)) > 0


@pytest.mark.parametrize("digits", [3, 5, 8, 12])
def test_runs_whose_id_is_their_task_stay_apart(digits):
    ids = np.char.zfill(np.arange(min(10**digits, 40_000)).astype(str), digits)
    events = pa.table({"run_id": ids, "task_id": ids, "state": ["A"] * ids.size})
    assert mf.count(events).to_dict()["default"]["START"] == {"A": ids.size}
