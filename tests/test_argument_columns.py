"""Arguments that a table nests, or spreads over columns, are read like the same ones as JSON."""

import json
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import markov_fast as mf

CALLS = [
    ("Bash", {"command": 'grep -r "é\\n" .'}, "SEARCH"),
    ("Read", {"file_path": "README.md"}, "ORIENT"),
    ("Bash", {"command": "pytest"}, "TEST"),
    ("Read", {"file_path": "a.py"}, "READ"),
]
TOOLS, ARGUMENTS, STATES = map(list, zip(*CALLS, strict=True))
STRUCT = pa.array(ARGUMENTS)
MAP = pa.array([list(it.items()) for it in ARGUMENTS], pa.map_(pa.string(), pa.string()))


def table(arguments, name="tool_input", tools=TOOLS):
    return pa.table({"run_id": ["r"] * len(tools), "tool_name": tools, name: arguments})


def flat(name="tool_input", sep="."):
    rows = table(STRUCT, name).drop_columns(name).to_pylist()
    return pd.json_normalize(
        [row | {name: it} for row, it in zip(rows, ARGUMENTS, strict=True)], sep=sep
    )


def events(source, **options):
    return mf.load(source, **options).events()


def assert_read(source, **options):
    read = events(source, **options)
    assert read["state"].to_pylist() == STATES
    given = [json.loads(text) for text in read["tool_input"].to_pylist()]
    assert [{key: it for key, it in row.items() if it} for row in given] == ARGUMENTS


def as_parquet(data, folder):
    pq.write_table(data, folder / "calls.parquet", row_group_size=3)
    return folder / "calls.parquet"


def as_arrow(data, folder, name="calls.arrow", new=pa.ipc.new_file, **options):
    with new(folder / name, data.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(data, max_chunksize=3)
    return folder / name


CARRIERS = {
    "parquet": as_parquet,
    "arrow": as_arrow,
    "pyarrow": lambda data, _: pa.concat_tables([data[:1], data[1:]]),
    "polars": lambda data, _: pl.from_arrow(data),
    "duckdb": lambda data, _: duckdb.from_arrow(data),
    "pandas": lambda data, _: data.to_pandas(),
    "pandas-arrow": lambda data, _: data.to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("carrier", CARRIERS)
@pytest.mark.parametrize("shape", ["struct", "map", "flattened"])
def test_objects(shape, carrier, tmp_path):
    data = table(MAP if shape == "map" else STRUCT)
    assert_read(CARRIERS[carrier](data.flatten() if shape == "flattened" else data, tmp_path))


@pytest.mark.parametrize("carrier", CARRIERS)
@pytest.mark.parametrize("key", [None, "command", "action.command"])
def test_lists_of_words(key, carrier, tmp_path):
    cells = [["bash", "-lc", "cat a.py"], None, ["pytest", "-q"]]
    for name in reversed(key.split(".")) if key else ():
        cells = [cell and {name: cell} for cell in cells]
    source = CARRIERS[carrier](table(cells, tools=["shell"] * 3), tmp_path)
    assert events(source)["state"].to_pylist() == ["READ", "META", "TEST"]


def test_values_keep_their_types_and_nulls_are_left_out():
    cell = {
        "n": 3,
        "x": 0.5,
        "nan": float("nan"),
        "on": True,
        "no": None,
        "l": [1, None],
        "o": {"a": ""},
    }
    read = events(table([cell, None], tools=["f", "f"]))["tool_input"].to_pylist()
    assert read == ['{"n":3,"x":0.5,"on":true,"l":[1,null],"o":{"a":""}}', None]


@pytest.mark.parametrize(
    ("name", "sep"), [("tool_input", "."), ("args", "."), ("Tool Input", "."), ("input", "_")]
)
def test_flattened_text_tables(name, sep, tmp_path):
    frame = flat(name, sep)
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_csv(tmp_path / "r.csv", index=False, na_rep="NA")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.to_json(tmp_path / "a.json")
    for source in (frame, *tmp_path.iterdir()):
        assert_read(source)


def test_flattened_lists_and_rows_that_had_no_object(tmp_path):
    inputs = ["cat a.py", {"action": {"command": ["bash", "-lc", "make"]}}, {"cmd": "pytest"}]
    frame = pd.json_normalize([{"run_id": 1, "tool": "shell", "tool_input": it} for it in inputs])
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for source in (frame, *tmp_path.iterdir()):
        assert events(source)["state"].to_pylist() == ["READ", "BUILD", "TEST"]


@pytest.mark.parametrize("flatten", [False, True])
def test_a_chosen_name_count_an_engine_and_convert(flatten, tmp_path):
    data = table(STRUCT, "params")
    path = as_parquet(data.flatten() if flatten else data, tmp_path)
    options = {"columns": {"tool_input": "params"}}
    expected = mf.count(table([*map(json.dumps, ARGUMENTS)]))
    with ThreadPoolExecutor(2) as engine:
        assert_read(path, engine=engine, **options)
        assert mf.count(path, **options) == mf.count(path, engine=engine, **options) == expected
    mf.convert(path, tmp_path / "out", **options)
    assert_read(tmp_path / "out")


def test_other_columns_stay_what_they_were():
    commands = table(["ls", "a.py", "make", "b.py"], "command")
    for header in ("input.tokens", "input.size", "args_hash", "tool_input_length"):
        read = events(commands.append_column(header, pa.array([1, 2, 3, 4])))
        assert read["tool_input"].to_pylist() == commands["command"].to_pylist()
    assert "tool_input.command" in events(flat()).column_names
    assert events(flat(), columns={"tool_input": None})["state"][0].as_py() == "META"
    chosen = events(flat(), columns={"tool_input": "tool_input.command"})
    assert chosen["tool_input"][2].as_py() == "pytest"
    runs = mf.load(commands, runs=[{"run_id": "r", "passed": True, "args.seed": 1}]).runs()
    assert "args" not in runs.column_names


@pytest.mark.parametrize("name", ["calls.arrows", "calls", "calls.csv"])
@pytest.mark.parametrize("version", [pa.ipc.MetadataVersion.V4, pa.ipc.MetadataVersion.V5])
def test_a_legacy_arrow_stream(name, version, tmp_path):
    data = table(STRUCT, tools=pa.array(TOOLS).dictionary_encode())
    options = {"use_legacy_format": True, "metadata_version": version}
    path = as_arrow(data, tmp_path, name, pa.ipc.new_stream, **options)
    assert_read(tmp_path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(mf.InputError, match="truncated or corrupt"):
        mf.load(path)
