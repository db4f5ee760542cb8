import contextlib
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import markov_fast as mf
from test_count import EVENTS, FACTS, WRITERS, with_column

pytestmark = pytest.mark.parametrize("read", [mf.load, mf.count])


def events(**columns):
    return pa.table({"run_id": ["r", "r"], "state": ["A", "B"], **columns})


def test_a_missing_file(read, tmp_path):
    for name in ("nothing.parquet", "*.parquet"):
        with pytest.raises(FileNotFoundError, match=r"\.parquet") as raised:
            read(tmp_path / name)
        assert isinstance(raised.value, mf.MarkovError)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pa.table({"who": ["r"], "state": ["A"]}), r"run_id.*who.*column"),
        (pa.table({"run_id": ["r"], "seq": [1]}), r"tool_name.*state"),
        (events(run_id=["r", None]), r"row 2.*run_id"),
        (events(run_id=[[1], [2]]), r"run_id"),
        (events(seq=[3, 3]), r"seq.*3"),
        (events(seq=["first", "second"]), r"row 1.*first"),
        (events(passed=[True, False]), r"passed"),
        (events(passed=["perhaps", "perhaps"]), r"perhaps"),
        (events(state=["A", "SUCCESS"]), r"SUCCESS.*reserved"),
    ],
)
def test_the_error_names_file_and_cause(read, tmp_path, table, message):
    pq.write_table(table, tmp_path / "given.parquet")
    with pytest.raises(mf.InputError, match=f"(?s)given.parquet.*{message}"):
        read(tmp_path / "given.parquet")


def test_a_run_with_two_verdicts(read):
    facts = pa.table({"run_id": ["r", "r"], "passed": [True, False]})
    with pytest.raises(mf.InputError, match="passed"):
        read(events(), runs=facts)


def test_an_ambiguous_join(read):
    facts = pa.table({"run_id": ["r", "r"], "variant": ["a", "b"]})
    with pytest.raises(mf.InputError, match="variant"):
        read(events(), runs=facts)


def test_events_without_a_row_in_the_runs_table_are_kept(read):
    with pytest.warns(mf.MarkovWarning, match="run-0") as caught:
        result = read(EVENTS, runs=FACTS.take([1, 3, 4]))
    assert caught[0].filename == __file__
    counts = result.counts() if read is mf.load else result
    assert counts.to_dict()["default"]["TEST"] == {"EDIT": 1, "UNKNOWN": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threads": 0}, "threads"),
        ({"by": "colour"}, "colour"),
        ({"columns": {"run": "x"}}, "run_id"),
        ({"columns": {"run_id": "x"}}, "'x'"),
        ({"columns": ["run_id"]}, "columns must map"),
        ({"runs": 3}, "runs must be"),
    ],
)
def test_bad_options(read, options, message):
    with pytest.raises(mf.InputError, match=message):
        read(EVENTS, **options)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_truncated_file(read, tmp_path, writer):
    path = tmp_path / "cut.bin"
    WRITERS[writer](EVENTS, str(path), 4)
    whole = path.read_bytes()
    path.write_bytes(whole[:-30])
    with pytest.raises(mf.InputError, match=r"cut\.bin"):
        read(path)


@pytest.mark.parametrize("writer", WRITERS)
def test_corrupt_bytes_give_a_result_or_an_error_but_no_panic(read, tmp_path, writer, capfd):
    path, random, refused = tmp_path / "events.bin", np.random.default_rng(0), 0
    table = with_column(EVENTS, "state", EVENTS["state"].dictionary_encode())
    WRITERS[writer](table, str(path), 6)
    whole = np.frombuffer(path.read_bytes(), np.uint8)
    for _ in range(150):
        damaged = whole.copy()
        damaged[random.integers(8, len(whole), 2)] = random.integers(0, 256, 2)
        path.write_bytes(damaged.tobytes())
        refused += 1
        with contextlib.suppress(mf.MarkovError), warnings.catch_warnings(action="ignore"):
            read(path)
            refused -= 1
    assert refused
    assert capfd.readouterr().err == ""
