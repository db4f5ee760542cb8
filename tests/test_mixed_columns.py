"""Columns whose types, units or signs differ from file to file, or from row to row."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import markov_fast as mf

NEW_YEAR, SECONDS = datetime(2026, 1, 1, tzinfo=UTC), 1_767_225_600
TIMES = [
    pa.array([NEW_YEAR], pa.timestamp("us", "UTC")),
    pa.array([NEW_YEAR], pa.timestamp("ms", "Europe/Berlin")),
    pa.array([NEW_YEAR], pa.timestamp("s", "+02:00")),
    pa.array([NEW_YEAR], pa.timestamp("ns")),
    pa.array([date(2026, 1, 1)]),
    pa.array([SECONDS * 1000]),
    pa.array([float(SECONDS)]),
]
OTHERS = [
    *TIMES,
    pa.array(["2026-01-01T00:00:00Z"]),
    pa.array(["text"]).dictionary_encode(),
    pa.array([b"\xff"]),
    pa.array([True]),
    pa.array([2**64 - 1], pa.uint64()),
    pa.array([Decimal("1.5")]),
    pa.array([timedelta(seconds=1)]),
    pa.array([[1, 2]]),
    pa.array([{"at": NEW_YEAR}]),
    pa.array([[NEW_YEAR]]),
]


def call(run, **columns):
    return pa.table({"run_id": [run], "state": ["A"], **columns})


def test_times_of_any_two_types_are_one_column_of_times():
    for first, second in itertools.combinations(TIMES[:-1], 2):
        archive = mf.load([call("a", timestamp=first), call("b", timestamp=second)])
        assert archive.events()["timestamp"].to_pylist() == [NEW_YEAR] * 2
        assert archive.runs()["started_at"].to_pylist() == [NEW_YEAR] * 2


def test_no_two_types_break_a_table_or_lose_a_value(tmp_path):
    pairs = list(itertools.permutations(OTHERS, 2))
    sides = [{f"c{n}": pair[side] for n, pair in enumerate(pairs)} for side in (0, 1)]
    events = [call(run, **side) for run, side in zip("ab", sides, strict=True)]
    archive = mf.load(events, runs=[table.drop(["state"]) for table in events])
    for table in (archive.events(), archive.runs()):
        assert [table[name].null_count for name in sides[0]] == [0] * len(pairs)
    assert mf.load(mf.convert(archive, tmp_path)).events().num_rows == 2


def test_a_time_beside_text_is_written_in_utc():
    archive = mf.load([call("a", due=TIMES[1]), call("b", due=["soon"])])
    assert archive.events()["due"].to_pylist() == ["2026-01-01T00:00:00Z", "soon"]


def order(source, **options):
    return "".join(mf.load(source, **options).events()["state"].to_pylist())


@pytest.mark.parametrize(
    "times",
    [
        [SECONDS, (SECONDS + 1) * 1000, SECONDS + 2],
        [SECONDS * 1e9, SECONDS * 1e6 + 1, SECONDS + 0.5],
        [0, SECONDS * 10**9 + 1, SECONDS * 10**9 + 2],
        # Clocks that began with the run, and pass through the sizes of dates.
        [5, 2 * 10**9, 2 * 10**11],
        [9 * 10**10, 10**11, 10**14],
    ],
)
def test_numbers_are_ordered_as_the_times_that_they_are(tmp_path, times):
    rows = [{"run_id": "r", "state": "ABC"[n], "timestamp": times[n]} for n in (2, 0, 1)]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    with ThreadPoolExecutor(2) as engine:
        assert order(tmp_path / "a.jsonl", engine=engine) == "ABC"
    for source in (rows, tmp_path / "a.jsonl", tmp_path / "a.parquet"):
        assert order(source) == "ABC"
        assert mf.count(source) == mf.load(source).counts()


def test_a_run_is_ordered_across_files_with_other_units(tmp_path):
    times = {"A": SECONDS * 1000, "C": SECONDS + 2, "B": "2026-01-01T00:00:01Z"}
    for number, (state, time) in enumerate(times.items()):
        (tmp_path / f"{number}.csv").write_text(f"run_id,state,timestamp\nr,{state},{time}\n")
    assert order(tmp_path) == "ABC"


def test_a_number_among_dates_that_is_none_is_refused():
    times = [*range(SECONDS, SECONDS + 5000), SECONDS * 10]
    with pytest.raises(mf.InputError, match=f"row 5001: .* holds '{SECONDS}0', which is no date"):
        mf.load({"run_id": ["r"] * 5001, "state": ["A"] * 5001, "timestamp": times})


@pytest.mark.parametrize("column", ["cost_usd", "input_tokens", "output_tokens", "duration_ms"])
def test_a_negative_amount_is_named_and_left_out(tmp_path, column):
    (tmp_path / "a.csv").write_text(f"run_id,state,score,{column}\nr,A,-1,2\nr,A,-1,-1\nr,A,-1,3\n")
    with pytest.warns(mf.MarkovWarning, match=f"a.csv, line 3: {column} is -1, .* 1 negative"):
        [run] = mf.load(tmp_path).runs().to_pylist()
    assert (run.get(column, 5), run["score"]) == (5, -1)


def test_a_negative_total_gives_way_to_the_events():
    with pytest.warns(mf.MarkovWarning, match="cost_usd is -0.5"):
        archive = mf.load(call("r", cost_usd=[2.0]), runs=[{"run_id": "r", "cost_usd": -0.5}])
    assert archive.runs()["cost_usd"].to_pylist() == [2]


def test_negative_amounts_in_a_trace_are_said_and_left_out(tmp_path):
    content = [{"type": "tool_use", "name": "Read"}]
    replies = [
        {"id": str(n), "content": content, "usage": {"input_tokens": n, "output_tokens": 1}}
        for n in (9, -4)
    ]
    lines = [
        json.dumps({"type": "assistant", "message": reply, "costUSD": int(reply["id"])})
        for reply in replies
    ]
    (tmp_path / "s.jsonl").write_text("\n".join(lines))
    archive = mf.load(tmp_path)
    assert "1 turn(s) of the traces state a negative input_tokens" in " ".join(archive.notes)
    [run] = archive.runs().to_pylist()
    assert (run["input_tokens"], run["output_tokens"], run["cost_usd"]) == (9, 2, 9)
