"""Runs that share an id stay apart, and the parts of one run still join."""

import gzip
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import markov_fast as mf

NOON = 1_767_268_800


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        content = text.replace(" ", "\n").encode() + b"\n"
        if name.endswith(".zst"):
            content = pa.compress(content, "zstd", asbytes=True)
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return folder


def runs(source, columns="run_id steps", **options):
    """Checks that counting and an engine see the same runs."""
    archive = mf.load(source, **options)
    with warnings.catch_warnings(), ThreadPoolExecutor(2) as engine:
        warnings.simplefilter("ignore", mf.MarkovWarning)
        assert mf.count(source, **options) == archive.counts()
        assert mf.count(source, engine=engine, **options) == archive.counts()
        assert mf.load(source, engine=engine, **options).runs() == archive.runs()
    return sorted(zip(*archive.runs().select(columns.split()).to_pydict().values(), strict=True))


def two_folders(folder, key, column=None, first=(), second=()):
    header, cells = (
        ("run_id,state", "r,A") if column is None else (f"run_id,state,{column}", "r,A,")
    )
    texts = [
        " ".join(f"{cells}{value}" for value in it) for it in (first or ["", ""], second or [""])
    ]
    return write(
        folder, {f"{key}={n}/a.csv": f"{header} {text}" for n, text in enumerate(texts, 1)}
    )


@pytest.mark.parametrize(
    ("key", "order"),
    [
        ("seed", ()),
        ("trial_id", ("seq", (0, 1), (0,))),
        ("chunk_size", ("seq", (0, 1), (0,))),
        ("temperature", ("seq", (0, 1), (1,))),
        ("seed", ("timestamp", (NOON, NOON + 9), (NOON + 5,))),
        ("seed", ("timestamp", (NOON, NOON + 9), (NOON + 3600,))),
    ],
)
def test_an_id_that_starts_again_is_another_run(tmp_path, key, order):
    assert runs(two_folders(tmp_path, key, *order)) == [(f"{key}=1/r", 2), (f"{key}=2/r", 1)]


@pytest.mark.parametrize(
    ("key", "order"),
    [
        ("part", ()),
        ("event_date", ()),
        ("seed", ("seq", (0, 1), (2,))),
        ("kind", ("seq", (0, 2), (1,))),
        ("seed", ("timestamp", (NOON, NOON + 9), (NOON + 20,))),
        ("node", ("timestamp", (NOON, NOON + 9), (NOON + 3600,))),
        ("shard", ("timestamp", (NOON, NOON + 9), (NOON + 5,))),
    ],
)
def test_the_parts_of_one_run_join(tmp_path, key, order):
    assert runs(two_folders(tmp_path, key, *order)) == [("r", 3)]


def test_a_guess_is_said(tmp_path):
    with pytest.warns(mf.MarkovWarning, match="The id 'r' is in several of the folders node=…"):
        assert len(runs(two_folders(tmp_path / "a", "node"))) == 2
    joined = mf.load(two_folders(tmp_path / "b", "seed", "seq", (0, 1), (2,)))
    assert "is one run, since its events carry on" in joined.notes[0]


def padded(folder, key, rows, heads, tails):
    """Two folders with a long run each, and other (id, second) before and after it."""
    for n, head, tail in zip((1, 2), heads, tails, strict=True):
        ids, seconds = zip(*head, *((f"long{n}", at) for at in range(rows)), *tail, strict=True)
        table = {"run_id": ids, "timestamp": np.add(seconds, NOON), "state": ["A"] * len(ids)}
        (folder / f"{key}={n}").mkdir()
        parquet.write_table(pa.table(table), folder / f"{key}={n}" / "a.parquet")
    return folder


@pytest.mark.parametrize("key", ["node", "seed"])
def test_a_run_that_carries_on_from_far_down_joins(tmp_path, key):
    padded(tmp_path, key, 40_000, [[], [("r", 2)]], [[("r", 1)], []])
    assert runs(tmp_path)[2:] == [("r", 2)]


def test_reuse_that_shows_only_far_down_is_found(tmp_path):
    padded(tmp_path, "seed", 40_000, [[("q", 1)], [("q", 2)]], [[("r", 1)], [("r", 1)]])
    assert runs(tmp_path)[-1] == ("seed=2/r", 1)


@pytest.mark.parametrize(
    ("heads", "said"),
    [
        ([[], []], "Beyond the first rows"),
        ([[("q", 1)], [("q", 2)]], "Only the times of the first"),
    ],
)
def test_what_is_too_large_to_search_is_said(tmp_path, heads, said):
    padded(tmp_path, "node", 2**18, heads, [[("r", 1)], [("r", 1)]])
    for read in (mf.load, mf.count):
        with pytest.warns(mf.MarkovWarning, match=said):
            read(tmp_path)


def test_rows_that_are_in_two_parts_are_still_refused(tmp_path):
    with pytest.raises(mf.InputError, match="seq 1 is repeated"):
        mf.load(two_folders(tmp_path, "day", "seq", (0, 1), (1,)))


@pytest.mark.parametrize("by", ["day", "folder"])
def test_compared_folders_never_share_a_run(tmp_path, by):
    two_folders(tmp_path, "day", "seq", (0, 1), (2,))
    assert runs(tmp_path, by=by) == [("day=1/r", 2), ("day=2/r", 1)]


def test_a_folder_is_named_once_in_an_id(tmp_path):
    assert runs(two_folders(tmp_path, "seed"), by="folder") == [("seed=1/r", 2), ("seed=2/r", 1)]


def test_shards_join_within_each_repeat_and_other_ids_stay_as_they_are(tmp_path):
    files = {f"seed={s}/part={p}/a.csv": "run_id,state r,A" for s in (1, 2) for p in (1, 2)}
    write(tmp_path, files | {"seed=1/part=1/b.csv": "run_id,state q,A seed=2/r,A"})
    assert runs(tmp_path) == [("q", 1), ("seed=1/r", 2), ("seed=2/r", 1), ("seed=2/r#2", 2)]


@pytest.mark.parametrize(
    "verdicts",
    [
        {"seed=1/runs.csv": "run_id,passed r,1", "seed=2/runs.csv": "run_id,passed r,0"},
        {"runs.csv": "run_id,seed,passed r,2,0 r,1,1"},
    ],
)
def test_each_repeat_gets_its_own_verdict(tmp_path, verdicts):
    write(two_folders(tmp_path, "seed"), verdicts)
    assert runs(tmp_path, "steps passed") == [(1, False), (2, True)]


def test_a_verdict_that_fits_two_repeats_is_refused(tmp_path):
    write(two_folders(tmp_path, "seed"), {"runs.csv": "run_id,passed r,1"})
    with pytest.raises(mf.InputError, match="the join is ambiguous"):
        mf.load(tmp_path)


def test_distinct_ids_need_no_folder_to_find_their_verdicts(tmp_path):
    files = {"seed=01/a.csv": "run_id,state a,A", "seed=02/a.csv": "run_id,state b,A"}
    write(tmp_path, files | {"runs.csv": "run_id,seed,passed a,1,1 b,2,0"})
    assert runs(tmp_path, "run_id passed") == [("a", True), ("b", False)]


def test_repeats_that_were_converted_one_by_one_stay_apart(tmp_path):
    for seed in two_folders(tmp_path / "raw", "seed").iterdir():
        mf.convert(seed, tmp_path / "saved" / seed.name)
    assert runs(tmp_path / "saved") == [("seed=1/r", 2), ("seed=2/r", 1)]


def test_naming_a_source_changes_none_of_its_runs(tmp_path):
    files = {
        "own/a.csv": "run_id,arm,seq,state r,x,0,A r,x,1,A r,y,0,A",
        "own/runs.csv": "run_id,arm,passed r,y,0 r,x,1",
        "path/variant=x/a.csv": "run_id,seq,state,passed r,0,A,1 r,1,A,1",
        "path/variant=y/a.csv": "run_id,seq,state,passed r,0,A,0",
    }
    write(tmp_path, files)
    mf.convert(tmp_path / "own", tmp_path / "converted")
    right = [("x/r", "old", 2, True), ("y/r", "old", 1, False)]
    for name in ("own", "path", "converted"):
        assert runs({"old": tmp_path / name}, "run_id variant steps passed") == right
    frame = pa.table({"run_id": ["r", "r"], "variant": ["x", "y"], "state": ["A", "A"]})
    assert runs({"old": frame}) == [("x/r", 1), ("y/r", 1)]


@pytest.mark.parametrize(
    ("files", "steps"),
    [
        ({"a.csv": "r,A r,B", "a.csv.gz": "r,A r,B", "a.csv.zst": "r,A r,B"}, 2),
        ({"a.csv.gz": "r,A r,B", "a.csv.zst": "r,A r,B"}, 2),
        ({"a.csv": "r,A r,B r,C", "a.csv.gz": "r,A r,B"}, 3),
        ({"a.csv": "r,A", "a.csv.gz": "r,A r,B"}, 2),
        ({"a.csv": "r,C", "a.csv.gz": "r,A r,B"}, 3),
        ({"a.csv": "r,A", "b.csv.gz": "r,A"}, 2),
    ],
    ids=["copies", "no plain one", "grown", "cut", "rotated", "another name"],
)
def test_a_compressed_table_is_a_copy_only_if_its_text_is(tmp_path, files, steps):
    write(tmp_path, {name: f"run_id,state {text}" for name, text in files.items()})
    assert runs(tmp_path) == [("r", steps)]
