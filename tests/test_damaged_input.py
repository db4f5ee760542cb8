"""Files that are corrupt or change as they are read give no wrong row, and cost little."""

import gzip
import json
import os
import re
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import markov_fast as mf

CALL = b'{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Read"}]}}\n'
ROW = b'{"run_id": "r", "state": "A"}\n'
TEXTS = {
    "a.csv": lambda rows: b"run_id,state\n" + b"r,A\n" * rows,
    "a.jsonl": lambda rows: ROW * rows,
    "trace.jsonl": lambda rows: CALL * rows,
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sound.csv").write_text("run_id,state\nsound,A\n")
    return tmp_path


def read(source, **options):
    """The calls besides the sound file's, and what was skipped."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mf.MarkovWarning)
        archive = mf.load(source, **options)
    return archive.events().num_rows - 1, [str(it) for it in archive._reading.skipped]


def with_wrong_checksum(text, ending):
    if ending == "gz":
        packed = gzip.compress(text)
        return packed[:-8] + bytes(4) + packed[-4:]
    # Arrow writes no checksum. This sets the frame's flag for one, and adds it.
    packed = bytearray(pa.compress(text, "zstd", asbytes=True))
    packed[4] |= 4
    return packed + bytes(4)


@pytest.mark.parametrize("rows", [3, 2000])
@pytest.mark.parametrize("ending", ["gz", "zst"])
@pytest.mark.parametrize("name", TEXTS)
def test_nothing_under_a_wrong_checksum_is_used(folder, name, ending, rows):
    (folder / f"{name}.{ending}").write_bytes(
        with_wrong_checksum(TEXTS[name](rows) + b"\n" * 150 * rows, ending)
    )
    calls, [skipped] = read(folder)
    assert calls == 0
    assert re.search(f"{name}.{ending}.*corrupt.*checksum", skipped)


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("damage", ["no trailer", "padded gzip", "padded zstd"])
def test_rows_before_a_break_are_kept(folder, name, damage):
    text = TEXTS[name](5)
    packed = {
        "no trailer": gzip.compress(text)[:-8],
        "padded gzip": gzip.compress(text) + bytes(512),
        "padded zstd": pa.compress(text, "zstd", asbytes=True) + bytes(512),
    }
    (folder / f"{name}.gz").write_bytes(packed[damage])
    calls, skipped = read(folder)
    assert (calls, len(skipped)) == (5, 1)


def test_a_corrupt_copy_does_not_displace_its_table(folder):
    (folder / "a.csv").write_bytes(TEXTS["a.csv"](2))
    (folder / "a.csv.gz").write_bytes(with_wrong_checksum(TEXTS["a.csv"](9000), "gz"))
    calls, [skipped] = read(folder)
    assert calls == 2
    assert "a.csv.gz" in skipped


def test_a_parquet_page_with_a_wrong_checksum_costs_its_whole_file(folder):
    table = pa.table({"run_id": ["r"] * 3, "state": ["FIRST", "SECOND", "THIRD"]})
    options = {"compression": None, "row_group_size": 1, "write_statistics": False}
    pq.write_table(table, folder / "a.parquet", write_page_checksum=True, **options)
    (folder / "a.parquet").write_bytes((folder / "a.parquet").read_bytes().replace(b"IRD", b"IRT"))
    calls, [skipped] = read(folder)
    assert calls == 0
    assert "checksum" in skipped


@pytest.mark.skipif(sys.platform != "linux", reason="counts reads in /proc")
def test_the_work_for_damaged_parquet_files_is_linear(tmp_path):
    def reads():
        return int(re.search(r"syscr: (\d+)", Path("/proc/self/io").read_text())[1])

    def cost(damaged):
        for number in range(200):
            sink = pa.BufferOutputStream()
            pq.write_table(pa.table({"run_id": [number], "state": ["A"], "note": ["unread"]}), sink)
            content = bytearray(sink.getvalue().to_pybytes())
            note = pq.read_metadata(pa.py_buffer(content)).row_group(0).column(2)
            start = 4 if number in damaged else note.dictionary_page_offset
            content[start : start + 8] = b"\xff" * 8
            (tmp_path / f"{number:03}.parquet").write_bytes(content)
        before = reads()
        calls, skipped = read(tmp_path, details=False)
        assert calls + 1 == 200 - len(damaged)
        assert [int(re.search(r"(\d+)\.parquet", it)[1]) for it in skipped] == list(damaged)
        return reads() - before

    cost(())  # The first load also imports.
    assert cost(range(4, 200, 5)) < 3 * cost(())


@pytest.mark.parametrize("name", [*TEXTS, "a.csv.gz"])
def test_a_file_that_shrinks_between_two_reads_is_an_error_under_strict(name, monkeypatch):
    fsspec = pytest.importorskip("fsspec")
    from markov_fast.archive.stores import Store

    text, memory = TEXTS[name.removesuffix(".gz")](10), fsspec.filesystem("memory")
    memory.pipe(f"/shrinking/{name}", gzip.compress(text) if name.endswith(".gz") else text)
    whole = Store.read
    monkeypatch.setattr(Store, "read", lambda *arguments: whole(*arguments)[:-4])
    with pytest.raises(mf.InputError, match="shrank"):
        mf.load(f"fsspec+memory://shrinking/{name}", strict=True)
    memory.rm("/shrinking", recursive=True)


@pytest.mark.skipif(sys.platform != "linux", reason="looks for the open file in /proc")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_csv_that_is_cut_while_it_is_open_never_passes_for_whole(tmp_path, encoding):
    path, rows = tmp_path / "a.csv", 1_000_000
    path.write_text("run_id,state\n" + "r,A\n" * rows, encoding)
    kept = len(("run_id,state\n" + "r,A\n" * (rows - 1000)).encode(encoding))
    before = int(Path("/proc/self/io").read_text().split()[1])
    with ThreadPoolExecutor(1) as pool:
        counted = pool.submit(mf.count, path, strict=True)
        while not counted.done():
            if int(Path("/proc/self/io").read_text().split()[1]) > before + kept // 2:
                os.truncate(path, kept)
                break
    # If the cut came too late, all was read.
    if error := counted.exception():
        assert re.search("shrank|truncated", str(error))
    else:
        assert [it["A"]["A"] for it in counted.result().to_dict().values()] == [rows - 1]


def test_saved_counts_with_any_digit_changed_are_refused(tmp_path):
    path, counts = tmp_path / "c.json", mf.count({"run_id": [1] * 4, "state": ["S1"] * 4})
    counts.save(path)
    text = path.read_text()
    for digit in re.finditer(r"\d", text):
        path.write_text(f"{text[: digit.start()]}{int(digit[0]) % 9 + 1}{text[digit.end() :]}")
        with pytest.raises(mf.InputError):
            mf.Counts.load(path)
    stored = json.loads(text)
    path.write_text(json.dumps(stored, indent=2, sort_keys=True))
    assert mf.Counts.load(path) == counts
    del stored["checksum"]
    path.write_text(json.dumps(stored))
    assert mf.Counts.load(path) == counts
