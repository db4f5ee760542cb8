"""Damaged, hostile and changing trace files: the rest is read, and the result says what was not."""

import gzip
import json
import random
import subprocess
import sys
import threading
import warnings
import zipfile
from pathlib import Path

import pyarrow as pa
import pytest

import markov_fast as mf

SAMPLES = Path(__file__).parent / "formats"
CALL = b'{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Read"}]}}\n'
MIB = 1 << 20


@pytest.fixture
def folder(tmp_path):
    """Holds a sound file of one call."""
    (tmp_path / "sound.jsonl").write_bytes(CALL)
    return tmp_path


def read(source):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mf.MarkovWarning)
        archive = mf.load(source)
    return archive.events().num_rows, archive._reading


def faults(source):
    calls, reading = read(source)
    return calls, [(fault.place, fault.reason) for fault in reading.skipped]


@pytest.mark.parametrize(
    ("content", "calls", "place", "reason"),
    [
        (CALL + CALL[:40], 1, "line 2", "cut short"),
        (CALL + CALL[:40] + b"\n" + CALL, 2, "line 2", "not valid JSON"),
        (CALL + b"\0" * 4096 + b"\n" + CALL, 2, "line 2", "not JSON"),
        (b"Warning: no terminal\n" + CALL * 2, 2, "line 1", "not JSON"),
        (b"[INFO] starting\n" + CALL * 2, 2, "line 1", "not valid JSON"),
        (CALL + b'{"a":' + b"[" * 100_000 + b"\n" + CALL, 2, "line 2", "limit of 256 levels"),
        (gzip.compress(CALL * 2)[:-5], 2, "line 3", "cannot be read to its end"),
        ((SAMPLES / "swe_agent.traj").read_bytes()[:-40], 0, "line 1", "cut short"),
    ],
    ids=["cut", "cut then resumed", "zeros", "notice", "log line", "deep", "gzip", "document"],
)
def test_damage_costs_only_the_damaged_record(folder, content, calls, place, reason):
    (folder / "damaged").write_bytes(content)
    found, [fault] = faults(folder)
    assert (found, fault[0]) == (1 + calls, place)
    assert reason in fault[1]


def test_a_cut_line_that_ends_like_an_open_list_does_not_hide_the_next(folder):
    (folder / "damaged").write_bytes(CALL + CALL[: CALL.index(b"[") + 1] + b"\n" + CALL * 3)
    calls, [(place, _)] = faults(folder)
    assert (calls, place) == (5, "line 2")


def test_text_that_strict_parsers_refuse_is_read(tmp_path):
    command = "\u2028".encode() + rb"\ud83d" + b"\xff"
    arguments = b'"Bash","input":{"n":NaN,"command":"' + command + b'"}'
    (tmp_path / "a.jsonl").write_bytes(CALL.replace(b'"Read"', arguments))
    assert mf.load(tmp_path).events()["tool_input"].to_pylist() == ["\u2028\ufffd\ufffd"]


def test_other_files_are_listed_and_not_taken_for_runs(folder):
    others = {"package.json": b'{"name": "x"}', "notes.md": b"# A call\n\nlike\n" + CALL}
    others["picture.png"] = random.Random(0).randbytes(5000)
    for name, content in others.items():
        (folder / name).write_bytes(content)
    calls, reading = read(folder)
    assert (calls, reading.skipped) == (1, ())
    assert {Path(path).name for path in reading.unknown} == set(others)


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ({"type": "result", "subtype": "success", "session_id": "s"}, "stream-json"),
        ({"@type": "header", "schemaVersion": 2}, "only 1.x"),
        ({"trial_name": "t", "verifier_result": None}, "no trace"),
    ],
)
def test_a_run_whose_calls_cannot_be_known_is_reported_and_not_counted(folder, record, reason):
    (folder / "trial").mkdir()
    (folder / "trial" / "result.json").write_text(json.dumps(record))
    with pytest.warns(mf.MarkovWarning):
        assert mf.load(folder).runs().num_rows == 1
    assert reason in faults(folder)[1][0][1]


def test_one_bad_sample_does_not_spoil_an_inspect_archive(tmp_path):
    log = json.loads((SAMPLES / "inspect.json").read_text())
    sample = json.dumps(log.pop("samples")[0])
    with zipfile.ZipFile(tmp_path / "log.eval", "w") as archive:
        archive.writestr("header.json", json.dumps(log))
        archive.writestr("samples/1.json", sample)
        archive.writestr("samples/2.json", sample[:50])
    assert faults(tmp_path) == (2, [("samples/2.json", "the JSON is cut short")])


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_small_file_that_expands_without_end_is_refused_in_bounded_memory(folder):
    start = CALL + b'{"type":"user","message":{"content":"'
    frames = [pa.compress(part, "zstd", asbytes=True) for part in (start, b"a" * 64 * MIB)]
    (folder / "bomb.zst").write_bytes(frames[0] + frames[1] * 1000)
    script = """
import sys, markov_fast as mf
print(*mf.load(sys.argv[1])._reading.skipped)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    said = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True)
    reasons, peak_kib = said.stdout.splitlines()
    assert "limit of 512 MiB" in reasons
    assert "limit of 1024 MiB" in reasons
    assert int(peak_kib) < 800 * 1024


def test_a_file_that_grows_and_shrinks_gives_whole_calls_only(folder):
    done = threading.Event()

    def rewrite():
        with (folder / "live.jsonl").open("ab", buffering=0) as file:
            while not done.is_set():
                file.write(CALL * 3000)
                file.write(CALL[:30])
                file.truncate(0)

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        results = [read(folder) for _ in range(30)]
    finally:
        done.set()
        writer.join()
    for calls, reading in results:
        assert 1 <= calls <= 3001
        assert all(fault.file.endswith("live.jsonl") for fault in reading.skipped)


def test_a_script_cut_before_its_command_is_an_empty_command():
    """Found by fuzzing."""
    classify = mf.Taxonomy.load("coding").classify
    assert classify("exec", "text(await tools.exec_command({cmd: ") == classify("Bash", "")
