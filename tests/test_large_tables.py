"""Tables that are read in pieces, or converted in windows, give what they give when held whole."""

import csv
import gzip
import io
import random
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from pyarrow.csv import write_csv

import markov_fast as mf
from markov_fast import _core
from markov_fast.analysis.converted import describe_conversion
from markov_fast.archive import row_sorter
from markov_fast.archive.convert import write_conversion
from markov_fast.cli import main
from test_count import write_ipc
from test_engines import outcome

HEADER = ["run_id", "seq", "tool_input", "tool_name"]
INPUTS = [
    "ls",
    " a, b ",
    'say "hi"',
    "",
    '" x',
    "é" * 40,
    "a\nb",
    "x\nr,1,ls,Bash\n" * 9,
    "y" * 900,
]


def rows(count=24_000, inputs=INPUTS):
    pick = random.Random(1).choice
    return [[f"run-{n // 40}", n % 40, pick(inputs), "Bash"] for n in range(count)]


def text(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def saved(tmp_path, content, name="calls.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert (tmp_path / name).stat().st_size > 2 << 20, "a smaller file is held in memory"
    return tmp_path / name


def read(path):
    table, skipped = _core.read_table(path)
    return pa.table(table).to_pydict(), [str(note).removeprefix(f"{path}, ") for note in skipped]


@pytest.mark.parametrize(
    "dialect",
    [
        {},
        {"lineterminator": "\r\n", "quoting": csv.QUOTE_ALL},
        {"lineterminator": "\r\n", "delimiter": "\t"},
        {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_ALL},
    ],
)
def test_cells_and_lines_are_those_that_were_written(tmp_path, dialect):
    written = rows()
    written[9000][2] = "a cell of many pieces\nr,1,ls,Bash\n" * 30_000
    path = saved(tmp_path, "Calls of May\n\n" + text([HEADER, *written], **dialect))
    events = mf.load(path, strict=True, threads=3).events()
    assert events["tool_input"].to_pylist() == [row[2] or None for row in written]
    assert events["run_id"].to_pylist() == [row[0] for row in written]
    lines = 4 + np.cumsum([0] + [1 + row[2].count("\n") for row in written[:-1]])
    assert events["source_position"].to_pylist() == [f"line {line}" for line in lines]


@pytest.mark.parametrize(
    ("line", "kept", "reason"),
    [
        (b"", None, None),
        (b",,,", None, None),
        (b"---,---,---,---", None, None),
        (b"run_id,seq,tool_input,tool_name", None, None),
        (b"# a note,,,", None, "is not a row"),
        (b"Exported on Monday,,,", None, "is not a row"),
        (b"r,1,a,b,c\nr,1,a", ("r", "a", None), "5 cells under 4 headers"),
        (b'="007",1,5" disk, Bash ', ("007", '5" disk', "Bash"), None),
        (b"=1, 1 , x ,\tBash", ("=1", " x ", "Bash"), None),
        (b'r,1, "a,b" ,Bash', ("r", "a,b", "Bash"), None),
        (b'r,1,"a" -l,Bash', ("r", '"a" -l', "Bash"), None),
        (b'r,1,"open,Bash', ("r", '"open', "Bash"), None),
        (b"r,1,caf\xe9,Bash", ("r", "café", "Bash"), None),
    ],
)
def test_an_odd_line_deep_in_a_file(tmp_path, line, kept, reason):
    half = (b"run,1," + b"y" * 200 + b",Bash\n") * 5200
    content = text([HEADER]).encode() + half + line + b"\n" + half
    table, skipped = read(saved(tmp_path, content))
    found = zip(table["run_id"], table["tool_input"], table["tool_name"], strict=True)
    assert [row for row in found if row[0] != "run"] == [kept] * (kept is not None)
    assert table["run_id"].count("run") == 10_400
    assert [note.startswith("line 5202: ") and reason in note for note in skipped] == [True] * (
        reason is not None
    )
    (tmp_path / "held.csv.gz").write_bytes(gzip.compress(content, 1))
    assert read(tmp_path / "held.csv.gz") == (table, skipped)


@pytest.mark.parametrize(
    ("ending", "reason"),
    [("Total,9,,\n", "totals"), ("r,1", "cut short"), ('r,1,"a\nb', "never closed")],
)
def test_an_odd_ending(tmp_path, ending, reason):
    table, [skipped] = read(saved(tmp_path, text([HEADER, *rows(9000, ["y" * 250])]) + ending))
    assert len(table["seq"]) == 9000
    assert skipped.startswith("line 9002: ")
    assert reason in skipped


def test_one_late_cell_decides_for_its_column(tmp_path):
    def file(last, header="run_id;tool_name;tool_input;cost_usd;note", run="17.0"):
        line = f"{run};Bash;{'y' * 250};1,234;\n"
        return saved(tmp_path, f"{header}\n{line * 5000}{last}\n{line * 5000}")

    table = read(file("18.0;Bash;ls;0.5;late"))[0]
    assert (table["run_id"][0], table["cost_usd"][0], table["note"][5000]) == (17, 1234, "late")
    table = read(file("x;Bash;ls;0,5;"))[0]
    assert (table["run_id"][0], table["cost_usd"][0]) == ("17.0", 1.234)
    with pytest.raises(mf.InputError, match=r"line 5002.*'free', not a number"):
        mf.load(file("x;Bash;ls;free;"))
    with pytest.raises(mf.InputError, match=r"line 5002.*rounded"):
        mf.count(file("1.23457E+11;Bash;ls;1;", run="abc"))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_dictionary_pages_of_any_width_with_and_without_gaps(tmp_path, version):
    rng, count, columns = np.random.default_rng(1), 20_001, {}
    for distinct in (1, 2, 9, 300, 19_000):
        keys = np.repeat(rng.integers(distinct, size=count), rng.choice([1, 1, 1, 30], count))
        keys = keys[:count] if distinct < 1000 else rng.integers(distinct, size=count)
        for share in (0, 0.001, 0.5, 1):
            values = pa.array(keys - 3, mask=rng.random(count) < share)
            for kind in (pa.int32(), pa.int64(), pa.large_string()):
                columns[f"{distinct} {share} {kind}"] = values.cast(kind)
    table = pa.table(columns | {"other": rng.random(count)})
    table = table.append_column(pa.field("always", pa.int64(), False), [np.arange(count) % 77])
    table = table.append_column("seq", [((np.arange(count) + 50) % 700).astype(np.int32)])
    options = {"data_page_size": 999, "write_batch_size": 333, "row_group_size": 17_000}
    pq.write_table(table, tmp_path / "t.parquet", data_page_version=version, **options)
    assert pa.table(_core.read_table(tmp_path / "t.parquet")[0]).equals(table)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Two files of whole runs, with sub-agents and with rows out of order within each run."""
    folder, number = tmp_path_factory.mktemp("large"), np.arange(35_000)
    for part in range(2):
        columns = {
            "run_id": [f"{part}-{n // 70}" for n in number],
            "seq": number % 70 ^ 1,
            "agent_id": np.where(number % 70 > 60, "helper", ""),
            "tool_name": np.array(["Bash", "Read"])[number % 2],
            "tool_input": [f"cat {n}.py" + "\nls" * (n % 3) for n in number],
            "timestamp": pa.array(number * 1001 + 1_767_225_600 * 10**9, pa.timestamp("ns")),
            f"own{part}": ["z" * 450] * number.size,
        }
        write_csv(pa.table(columns), folder / f"calls-{part}.csv")
    return folder


def assert_converted_alike(source, folder, **options):
    """In windows, and from an archive that is held whole."""
    streamed = outcome(lambda: mf.convert(source, folder / "streamed", **options).parent)
    whole = outcome(lambda: mf.convert(mf.load(source, **options), folder / "whole").parent)
    assert streamed == whole
    for path in (folder / "whole").glob("*"):
        written = pq.read_table(folder / "streamed" / path.name)
        assert written.equals(pq.read_table(path), check_metadata=True)
    assert len(list(folder.glob("streamed/*"))) == len(list(folder.glob("whole/*")))
    return whole


@pytest.mark.parametrize("step", [1, -1])
def test_converting_in_windows_writes_the_archives_tables(large, tmp_path, step):
    runs = [{"run_id": f"{n // 500}-{n % 500}", "passed": n % 3 == 0} for n in range(1000)][::step]
    assert assert_converted_alike(large, tmp_path, runs=runs) == (tmp_path, [])
    assert pq.read_metadata(tmp_path / "streamed/events.parquet").num_row_groups > 1


def short_runs(path, count=40_000, **changes):
    """Large enough for windows, of which it fills several, by a gap before its footer."""
    number = np.arange(2 * count)
    columns = {
        "run_id": number // 2,
        "task_id": number // 2 % 9000 if count < 10**5 else number // 6,
        "state": np.where(number < 2 * count - 1, "READ", "LATE"),
        "cost_usd": np.where(number % 30_001 == 30_000, -1.0, number // 2),
        # Only the last run tells that these are no totals.
        "input_tokens": np.where(number < 2 * count - 1, 5, 6),
    }
    write_ipc(pa.table(columns | changes), path)
    with path.open("r+b") as file:
        content = file.read()
        footer = len(content) - 10 - int.from_bytes(content[-10:-6], "little")
        file.seek(footer + (32 << 20))
        file.write(content[footer:])
    return path


@pytest.mark.parametrize("listed", ["none", "shuffled", "by task", "in conflict"])
def test_windows_agree_on_what_only_the_whole_input_tells(tmp_path, listed):
    ids = np.r_[np.random.default_rng(0).permutation(np.arange(100, 41_000)), 39_000]
    started = pa.array(ids + 1_767_225_600, pa.timestamp("s"))
    runs = {
        "none": None,
        "shuffled": pa.table({"run_id": ids, "passed": ids % 2 == 0, "started_at": started}),
        "by task": pa.table({"task_id": np.arange(41_000)[::-1], "variant": ["v"] * 41_000}),
        "in conflict": pa.table({"run_id": ids, "score": np.arange(ids.size)}),
    }[listed]
    tasks = {"task_id": np.arange(80_000) // 2} if listed == "by task" else {}
    source = short_runs(tmp_path / "events.arrow", **tasks)
    result, warnings = assert_converted_alike(source, tmp_path, runs=runs)
    if listed == "in conflict":
        assert "row 40901: run '39000' has conflicting values" in result[1]
    else:
        assert any("row 30001: cost_usd is -1" in it and "2 negative" in it for it in warnings)
        assert pq.read_table(tmp_path / "streamed/runs.parquet")["input_tokens"][2000].as_py() == 10


def test_a_run_that_comes_again_much_later_is_one_run(tmp_path):
    ids = np.r_[np.arange(79_999), 0]
    assert_converted_alike(short_runs(tmp_path / "events.arrow", run_id=ids, task_id=ids), tmp_path)
    assert pq.read_metadata(tmp_path / "streamed/runs.parquet").num_rows == 79_999


def test_too_many_runs_to_hold_are_described_by_their_totals(tmp_path):
    source = short_runs(tmp_path / "events.arrow", 250_002)
    with pytest.warns(mf.MarkovWarning) as warned:
        loaded = describe_conversion(write_conversion(tmp_path / "out", source))
    assert (loaded.runs, loaded.events, loaded.tasks) == (250_002, 500_004, 83_334)
    assert (loaded.missing_verdicts, loaded.states) == (250_002, ("READ", "LATE"))
    assert "without the audit" in loaded.warnings[-1] == str(warned[-1].message)


def test_rows_are_sorted_on_disk_in_several_levels(tmp_path, monkeypatch):
    monkeypatch.setattr(row_sorter, "_SORTED_ROWS", 50)
    monkeypatch.setattr(row_sorter, "_MOST_STRETCHES", 4)
    rows = np.random.default_rng(0).permutation(1001).astype(np.uint32)
    table = pa.table({"text": rows.astype(str), "row": rows})
    with ExitStack() as stack:
        sorter = row_sorter.RowSorter(tmp_path / "rows", range(1001), table, stack)
        for first in range(0, 1001, 300):
            sorter.add(table.slice(first, 300))
        written = pa.concat_tables(sorter.sorted())
    assert written.to_pydict() == {"text": list(map(str, range(1001)))}
    assert not list(tmp_path.iterdir())


def test_a_failure_after_the_windows_leaves_the_old_tables(large, tmp_path):
    out = mf.convert([{"run_id": "r", "tool_name": "Read"}], tmp_path / "out")
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    (tmp_path / "odd.csv").write_text("run_id,seq,tool_name\nx,1,Read\nx,2,Read,more\n")
    arguments = ["convert", str(large), str(tmp_path / "odd.csv"), "-o", str(out)]
    assert "4 cells" in CliRunner().invoke(main, [*arguments, "--strict"]).output
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert pq.read_metadata(out / "events.parquet").num_rows == 70_001
