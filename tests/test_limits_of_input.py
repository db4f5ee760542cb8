"""Each stated limit on files, on both sides. The large inputs are compressed or sparse."""

import json
import warnings

import pyarrow as pa
import pytest

import markov_fast as mf

MIB = 1 << 20
CALL = b'{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Read"}]}}\n'
ROW = b'{"run_id": "r", "state": "A"}\n'
SIDES = pytest.mark.parametrize("past", [0, 1], ids=["at the limit", "past it"])


def read(folder, name, *parts):
    """The calls in a file of these parts, and the reasons for what was skipped."""
    if name:
        (folder / name).write_bytes(b"".join(parts))
    (folder / "sound.csv").write_text("run_id,state\nsound,A\n")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mf.MarkovWarning)
        archive = mf.load(folder, details=False)
    reasons = " ".join(fault.reason for fault in archive._reading.skipped)
    return archive.events().num_rows - 1, reasons


def packed(start, piece, times, end):
    """In zstd, whose frames may repeat."""
    many, few = divmod(times, MIB)
    frames = [
        pa.compress(it, "zstd", asbytes=True) for it in (start, piece * MIB, piece * few + end)
    ]
    return frames[0], frames[1] * many, frames[2]


@SIDES
@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_row_of_delimited_text(tmp_path, past, is_compressed):
    start, end, size = b"run_id,state,note\nr,A,\nr,A,", b"\nr,A,\n", 128 * MIB - 4 + past
    if is_compressed:
        calls, reasons = read(tmp_path, "a.csv.zst", *packed(start, b"x", size, end))
    else:
        with (tmp_path / "a.csv").open("wb") as file:
            file.write(start + b"x" * 64)
            file.seek(len(start) + size - 1)
            file.write(b"x" + end)
        calls, reasons = read(tmp_path, None)
    assert (calls, "limit of 128 MiB" in reasons) == ((1, True) if past else (3, False))


@SIDES
@pytest.mark.parametrize("name", ["a.csv", "titled.csv", "a.jsonl"])
def test_columns_with_long_names(tmp_path, past, name):
    names = [*(f"a_column_with_a_long_name_{n}" for n in range(16_382 + past)), "run_id", "state"]
    text = f"{','.join(names)}\n{','.join('A' * len(names))}\n"
    texts = {"titled.csv": f"Export\n\n{text}", "a.jsonl": json.dumps(dict.fromkeys(names, "A"))}
    found = read(tmp_path, name, texts.get(name, text).encode())
    assert found == ((0, "past the limit of 16384 columns") if past else (1, ""))


def test_a_million_columns_are_refused_without_a_look_at_each(tmp_path):
    parts = packed(b"run_id,state", b",x", MIB, b"\nr,A\n")
    assert read(tmp_path, "a.csv.zst", *parts) == (0, "past the limit of 16384 columns")


@SIDES
def test_a_header(tmp_path, past):
    parts = packed(b"run_id,state,", b"x", 16 * MIB - 13 + past, b"\nr,A,\n")
    found = read(tmp_path, "a.csv.zst", *parts)
    assert found == ((0, "no header ends within the limit of 16 MiB") if past else (1, ""))


@SIDES
@pytest.mark.parametrize("record", [ROW, CALL], ids=["table", "trace"])
@pytest.mark.parametrize("in_list", [False, True])
def test_levels_of_json_cost_only_their_record(tmp_path, past, record, in_list):
    levels = 255 + past
    deep = b'{"x":' + b"[" * levels + b'"]\\"]"' + b"]" * levels + b"," + record[1:]
    parts = [b"[", b",".join([record, deep, record]), b"]"] if in_list else [record, deep, record]
    found = read(tmp_path, "a.json", *parts)
    assert found == ((2, "JSON nested past the limit of 256 levels") if past else (3, ""))


@SIDES
def test_the_bytes_of_a_json_record(tmp_path, past):
    start, end = b'{"x":"', b'",' + CALL[1:-1]
    size = 512 * MIB - len(start + end) + past
    found = read(tmp_path, "a.zst", *packed(b"[" + CALL + b"," + start, b"x", size, end + b"]"))
    assert found == ((1, "one JSON record is over the limit of 512 MiB") if past else (2, ""))


@SIDES
def test_the_values_of_a_json_record(tmp_path, past):
    # Two keys, a text and a list come before the numbers.
    parts = packed(CALL + b'{"type":"system","x":[', b"0,", 32_000_000 - 5 + past, b"0]}\n" + CALL)
    reason = "one JSON record is over the limit of 32000000 values"
    assert read(tmp_path, "a.zst", *parts) == (2, reason * past)


@SIDES
@pytest.mark.parametrize("record", [ROW, CALL], ids=["table", "trace"])
def test_damaged_lines_in_a_row(tmp_path, past, record):
    calls, reasons = read(tmp_path, "a.jsonl", record, b"{x\n" * (100_000 + past), record)
    assert (calls, "the rest is unread" in reasons) == (2 - past, past)


def test_the_loss_of_a_files_rest_is_said_after_any_number_of_bad_rows(tmp_path):
    calls, reasons = read(tmp_path, "a.csv", b"run_id,state\nr,A\n", b"r,A,x\n" * 150, b'r,"A')
    assert calls == 1
    assert reasons.endswith(
        "50 more rows a quote opens here and is never closed; the rest is unread"
    )


@SIDES
@pytest.mark.parametrize(("line", "most"), [(b'{"a": 1}\n', 200), (b"starting\n", 20)])
def test_lines_before_the_first_known_record(tmp_path, past, line, most):
    assert read(tmp_path, "a.log", line * (most + past), CALL * 30)[0] == (0 if past else 30)


@SIDES
def test_a_verdict_beside_a_trace(tmp_path, past):
    (tmp_path / "a.jsonl").write_bytes(CALL)
    (tmp_path / "a.grade.json").write_bytes(b'{"passed": true}'.ljust(256 * 1024 + past))
    assert mf.load(tmp_path).runs()["passed"].to_pylist() == [None if past else True]


@pytest.mark.parametrize("options", [{}, {"taxonomy": "tools"}])
def test_distinct_states(options):
    def counted(states):
        names = [f"s{n}" for n in range(states)]
        column = "tool_name" if options else "state"
        return mf.count(pa.table({"run_id": [0] * states, column: names}), **options)

    [moves] = counted(50_000).to_dict().values()
    assert len(moves.keys() - {"START"}) == 50_000
    with pytest.raises(mf.InputError, match="more than 50000 distinct states"):
        counted(50_001)


def test_columns_of_events_in_a_filter():
    names = [f"c{n}" for n in range(17)]
    rows = [{"run_id": "r", "state": "A"} | dict.fromkeys(names, 1)]
    assert mf.load(rows, where=[f"{name}=1" for name in names[:16]]).runs().num_rows == 1
    with pytest.raises(mf.InputError, match="at most 16 columns"):
        mf.load(rows, where=[f"{name}=1" for name in names])


def test_keys_of_folders(tmp_path):
    def loaded(keys):
        for value in "01":
            folder = tmp_path.joinpath(str(keys), *(f"k{n}={value}" for n in range(keys)))
            folder.mkdir(parents=True)
            (folder / "a.csv").write_text("run_id,seq,state\nr,0,A\n")
        return mf.load({"named": tmp_path / str(keys)})

    assert loaded(15).runs().num_rows == 2
    with pytest.raises(mf.InputError, match="more than 15 keys"):
        loaded(16)
