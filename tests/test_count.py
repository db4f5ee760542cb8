import json
import multiprocessing
import pickle

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import markov_fast as mf
import reference
from markov_fast.taxonomy._toml import knowledge
from reference import Run

RUNS = [
    Run(["READ", "EDIT", "TEST", "EDIT", "TEST"]),
    Run(["READ", "READ"], "FAILURE"),
    Run([], "LIMIT"),
    Run(["SEARCH"], "UNKNOWN", "b"),
    Run(["EDIT", "BUILD", "EDIT"], "LIMIT", "b"),
]
EVENTS, FACTS = reference.tables(RUNS)
EXPECTED = reference.counts(RUNS)


def write_ipc(table, path, *, stream=False, compression=None, rows=None):
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with (pa.ipc.new_stream if stream else pa.ipc.new_file)(
        path, table.schema, options=options
    ) as writer:
        writer.write_table(table, max_chunksize=rows)


WRITERS = {
    "ipc": lambda table, path, rows: write_ipc(table, path, rows=rows),
    "ipc-zstd": lambda table, path, rows: write_ipc(table, path, rows=rows, compression="zstd"),
    "stream": lambda table, path, rows: write_ipc(table, path, rows=rows, stream=True),
    "stream-lz4": lambda table, path, rows: write_ipc(
        table, path, rows=rows, stream=True, compression="lz4"
    ),
    "parquet": lambda table, path, rows: pq.write_table(table, path, row_group_size=rows),
    "parquet-plain": lambda table, path, rows: pq.write_table(
        table, path, row_group_size=rows, use_dictionary=False, compression="gzip"
    ),
    "parquet-v2": lambda table, path, rows: pq.write_table(
        table, path, row_group_size=rows, data_page_version="2.0", store_schema=False
    ),
}


def with_column(table, name, column):
    return table.set_column(table.schema.get_field_index(name), name, column)


def test_counts_by_hand():
    assert mf.count(EVENTS, runs=FACTS).to_dict()["a"] == {
        "START": {"READ": 2, "LIMIT": 1},
        "READ": {"READ": 1, "EDIT": 1, "FAILURE": 1},
        "EDIT": {"TEST": 2},
        "TEST": {"EDIT": 1, "SUCCESS": 1},
    }


@given(
    runs=reference.runs_strategy,
    order=st.sampled_from(["contiguous", "interleaved", "shuffled"]),
    writer=st.sampled_from(list(WRITERS)),
    files=st.integers(1, 3),
    rows=st.integers(1, 40),
    gap=st.sampled_from([1, 7]),
    threads=st.integers(1, 4),
    seed=st.integers(0, 99),
)
def test_any_split_order_or_thread_count_gives_the_same_counts(
    tmp_path_factory, runs, order, writer, files, rows, gap, threads, seed
):
    events, facts = reference.tables(runs, gap)
    if order == "interleaved":
        events = events.sort_by("seq")
    elif order == "shuffled":
        events = events.take(np.random.default_rng(seed).permutation(len(events)))
    folder = tmp_path_factory.mktemp("archive")
    for part, chosen in enumerate(np.array_split(np.arange(len(events)), files)):
        WRITERS[writer](events.take(chosen), str(folder / f"events-{part}.bin"), rows)
    pq.write_table(facts, folder / "runs.parquet")
    assert mf.count(folder, threads=threads).to_dict() == reference.counts(runs)
    assert mf.load(folder, threads=threads).counts().to_dict() == reference.counts(runs)


@pytest.mark.parametrize("writer", ["ipc", "parquet"])
@pytest.mark.parametrize("order", ["contiguous", "interleaved", "shuffled"])
def test_runs_that_cross_many_batches(tmp_path, writer, order):
    random = np.random.default_rng(0)
    lengths = [20_000, *random.integers(0, 60, 1500), 9_000]
    runs = [
        Run(random.choice(reference.STATES, n).tolist(), reference.ENDS[n % 4], "ab"[n % 2])
        for n in lengths
    ]
    events, facts = reference.tables(runs)
    if order != "contiguous":
        shuffled = events.take(random.permutation(len(events)))
        events = shuffled.sort_by("seq") if order == "interleaved" else shuffled
    WRITERS[writer](events, str(tmp_path / "events"), 13_000)
    assert mf.count(tmp_path / "events", runs=facts).to_dict() == reference.counts(runs)


@pytest.fixture(scope="module")
def log():
    """Runs that start one after another and overlap, with their events in order of time."""
    random = np.random.default_rng(1)
    runs = [
        Run(random.choice(reference.STATES, n).tolist(), reference.ENDS[n % 4], "ab"[n % 2])
        for n in random.integers(1, 30, 1200)
    ]
    events, facts = reference.tables(runs)
    starts = np.repeat(np.arange(len(runs)), [len(run.states) for run in runs])
    times = pa.array(starts + 20 * events["seq"].to_numpy() + 2**40)
    return events.append_column("timestamp", times).sort_by("timestamp"), facts, runs


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("dropped", [[], ["seq"], ["seq", "timestamp"]])
def test_a_log_of_overlapping_runs_in_any_kind_of_order(tmp_path, log, dropped, threads):
    events, facts, runs = log
    write_ipc(events.drop_columns(dropped), str(tmp_path / "log"), rows=1500)
    options = {"runs": facts, "threads": threads}
    assert mf.count(tmp_path / "log", **options).to_dict() == reference.counts(runs)
    assert mf.load(tmp_path / "log", **options).counts().to_dict() == reference.counts(runs)


@pytest.mark.parametrize("read", [mf.count, mf.load])
@pytest.mark.parametrize("copied", [8999, 8000])
def test_a_copied_row_deep_in_a_log_is_named(tmp_path, log, read, copied):
    events = log[0]
    rows = [*range(9000), copied, *range(9000, len(events))]
    write_ipc(events.take(rows), str(tmp_path / "log"), rows=1500)
    run, seq = events["run_id"][copied], events["seq"][copied]
    with pytest.raises(mf.InputError, match=f"row 9001: seq {seq} is repeated in run .{run}."):
        read(tmp_path / "log")


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("kind", ["large", "view", "dictionary", "int64", "uint16"])
def test_every_type_of_id(tmp_path, writer, kind):
    def convert(ids):
        if kind == "dictionary":
            return ids.dictionary_encode()
        if "int" in kind:
            return pa.array([int(text[4:]) for text in ids.to_pylist()], kind)
        return ids.cast(pa.large_string() if kind == "large" else pa.string_view())

    for name, table in (("events", EVENTS), ("runs", FACTS)):
        table = with_column(table, "run_id", convert(table["run_id"]))
        WRITERS[writer](table, str(tmp_path / f"{name}.bin"), 3)
    assert mf.count(tmp_path).to_dict() == EXPECTED


@pytest.mark.parametrize(
    "convert",
    [
        pa.Table.to_pandas,
        lambda table: table.to_pandas().astype({"run_id": "category"}).set_index("run_id"),
        lambda table: table.to_pandas().assign(junk=lambda f: ([1, "x", {}] * 9)[: len(f)]),
        pl.from_arrow,
        lambda table: pl.from_arrow(table).lazy(),
        lambda table: duckdb.connect().from_arrow(table),
        pa.Table.to_reader,
    ],
)
def test_tables_in_memory(convert):
    assert mf.count(convert(EVENTS), runs=convert(FACTS)).to_dict() == EXPECTED


def test_globs_lists_and_partition_folders(tmp_path):
    joined = EVENTS.join(FACTS, "run_id")
    pq.write_to_dataset(joined, tmp_path, partition_cols=["variant"])
    expected = reference.counts([run for run in RUNS if run.states])
    for source in (tmp_path, f"{tmp_path}/*/*.parquet", sorted(tmp_path.glob("*/*.parquet"))):
        assert mf.count(source).to_dict() == expected


@pytest.mark.parametrize(
    "passed", [[1, 0, 0, None, 0], [1.0, 0.0, 0.0, np.nan, 0.0], ["PASS", "no", "Failed", "", "0"]]
)
def test_verdicts_as_numbers_and_words(passed):
    facts = with_column(FACTS, "passed", pa.array(passed))
    assert mf.count(EVENTS, runs=facts).to_dict() == EXPECTED


def test_one_id_under_two_variants_is_two_runs():
    events = pd.DataFrame(
        {"trace_id": "t", "variant": ["a", "b", "a"], "state": ["READ", "EDIT", "TEST"]}
    )
    assert mf.count(events).to_dict() == reference.counts(
        [Run(["READ", "TEST"], "UNKNOWN"), Run(["EDIT"], "UNKNOWN", "b")]
    )


def test_order_is_seq_then_time_then_rows():
    events = pd.DataFrame(
        {"run_id": 1, "state": list("ABC"), "timestamp": [2, 1, 1], "seq": [1, 2, 0]}
    )

    def order(frame):
        return "".join(mf.load(frame).events()["state"].to_pylist())

    assert order(events) == "CAB"
    assert order(events.drop(columns="seq")) == "BCA"
    assert order(events.drop(columns=["seq", "timestamp"])) == "ABC"


def test_subagents_are_kept_out_of_the_transitions():
    events = pd.DataFrame(
        {
            "run_id": 1,
            "agent_id": [None, "x", "x", None],
            "seq": [0, 0, 1, 1],
            "state": list("ABBC"),
        }
    )
    archive = mf.load(events)
    expected = reference.counts([Run(["A", "C"], "UNKNOWN", "default")])
    assert archive.counts().to_dict() == mf.count(events).to_dict() == expected
    assert archive.runs()["subagent_steps"].to_pylist() == [2]
    assert len(archive.events()) == 4


def test_grouping_on_another_column():
    facts = FACTS.append_column("day", pa.array([1, 2, 1, 2, 1]))
    days = [Run(run.states, run.end, day) for run, day in zip(RUNS, "12121", strict=True)]
    assert mf.count(EVENTS, runs=facts, by="day").to_dict() == reference.counts(days)
    assert mf.count(mf.load(EVENTS, runs=facts), by="day").to_dict() == reference.counts(days)


def test_counts_add_and_are_stored(tmp_path):
    parts = [reference.tables(part) for part in (RUNS[:3], RUNS[3:], RUNS[:1])]
    total = sum(mf.count(events, runs=facts) for events, facts in parts)
    assert total.to_dict() == reference.counts(RUNS + RUNS[:1])
    total.save(tmp_path / "counts.json")
    assert mf.Counts.load(tmp_path / "counts.json") == total == pickle.loads(pickle.dumps(total))


def test_counts_of_different_taxonomies_do_not_add():
    events = pa.table({"run_id": ["r"], "tool_name": ["Read"]})
    with pytest.raises(mf.InputError, match=r"taxonomy coding .* taxonomy tools"):
        mf.count(events) + mf.count(events, taxonomy="tools")


def team(name="team", **programs):
    return mf.Taxonomy(["DEPLOY"], name=name, extends="coding", programs=programs)


def test_counts_outlast_changes_to_the_built_in_knowledge(monkeypatch):
    events = pa.table({"run_id": ["r"], "tool_name": ["Read"]})

    def counts():
        taxonomies = (mf.Taxonomy(extends="flywheel"), team(shipit="DEPLOY"))
        return [mf.count(events, taxonomy=taxonomy) for taxonomy in taxonomies]

    before = counts()
    monkeypatch.setitem(knowledge()["programs"], "frobnicate", "build")
    assert [old + new for old, new in zip(before, counts(), strict=True)]
    with pytest.raises(mf.InputError, match="Count both with one taxonomy"):
        before[1] + mf.count(events, taxonomy=team(launch="DEPLOY"))


def test_counts_that_hashed_the_built_in_knowledge_are_known_by_name(tmp_path):
    stored = {
        "format": "markov_fast.counts",
        "version": 1,
        "taxonomy": {"name": "team", "digest": "73fc0eb76e08c849"},
        "states": ["DEPLOY"],
        "variants": {"default": {"START": {"DEPLOY": 1}, "DEPLOY": {"UNKNOWN": 1}}},
    }
    (tmp_path / "counts.json").write_text(json.dumps(stored))
    old = mf.Counts.load(tmp_path / "counts.json")
    events = pa.table({"run_id": ["r"], "tool_name": ["Bash"], "tool_input": ["shipit"]})
    total = old + mf.count(events, taxonomy=team(shipit="DEPLOY"))
    assert total.to_dict()["default"]["START"] == {"DEPLOY": 2}
    for counts, other in ((old, team("crew", shipit="DEPLOY")), (total, team(launch="DEPLOY"))):
        with pytest.raises(mf.InputError, match="Count both with one taxonomy"):
            counts + mf.count(events, taxonomy=other)


def test_a_version_1_file_of_counts_opens(tmp_path):
    stored = {
        "format": "markov_fast.counts",
        "version": 1,
        "taxonomy": {"name": "custom", "digest": None},
        "states": ["A"],
        "variants": {"v": {"START": {"A": 2}, "A": {"A": 4, "SUCCESS": 2}}},
    }
    path = tmp_path / "counts.json"
    path.write_text(json.dumps(stored))
    assert mf.Counts.load(path).chain().expected_steps == pytest.approx(3)
    for text, cause in [
        (json.dumps({**stored, "version": 2}), "Upgrade"),
        (json.dumps(stored).replace('"SUCCESS": 2', '"SUCCESS": 3'), "do not add up at 'A'"),
        (json.dumps(stored).replace("4", "-4"), "positive whole numbers"),
        (json.dumps(stored)[:-9], "damaged"),
        ("[]", "not a file written by Counts.save"),
    ]:
        path.write_text(text)
        with pytest.raises(mf.InputError, match=f"counts.json: .*{cause}"):
            mf.Counts.load(path)


def count_fixture(_):
    return mf.count(EVENTS, runs=FACTS, threads=2).to_dict()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_works_in_a_forked_child():
    count_fixture(None)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(count_fixture, range(2)).get(30) == [EXPECTED] * 2
