"""Folders of traces and tables, faults among them, dicts, and local histories."""

import gzip
import json
import os
import sys
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import markov_fast as mf
from markov_fast.archive.histories import local_histories


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def write_trace(path, *commands):
    """A SWE-agent trajectory, whose task is the file's name."""
    steps = [{"action": command, "observation": "", "thought": ""} for command in commands]
    return write(path, json.dumps({"trajectory": steps, "info": {"exit_status": "submitted"}}))


def rows(archive, *columns):
    return sorted(tuple(row.values()) for row in archive.runs().select(columns).to_pylist())


def skipped(archive):
    listed = mf.analyze(archive).to_dict()["input"]["skipped"]
    return {Path(entry["file"]).name: entry for entry in listed}


@pytest.fixture
def traces(tmp_path):
    write_trace(tmp_path / "runs" / "old" / "x__y-1.traj", "ls", "pytest")
    write_trace(tmp_path / "runs" / "old" / "x__y-2.traj", "ls")
    write_trace(tmp_path / "runs" / "new" / "x__y-1.traj", "pytest", "ls", "pytest")
    return tmp_path / "runs"


def test_variants_come_from_names_or_folders(traces):
    expected = [("new", "x__y-1", 3), ("old", "x__y-1", 2), ("old", "x__y-2", 1)]
    named = mf.load({"old": traces / "old", "new": traces / "new"})
    assert rows(named, "variant", "task_id", "steps") == expected
    write(traces.parent / "README.md", "Not in any variant's folder.")
    by_folder = mf.load(traces.parent, by="folder")
    assert rows(by_folder, "folder", "task_id", "steps") == expected
    assert mf.count(traces, by="folder").to_dict() == named.counts().to_dict()


def test_key_value_folders_describe_traces_and_tables(tmp_path):
    write_trace(tmp_path / "variant=a" / "seed=1" / "t.traj", "ls")
    write(tmp_path / "variant=b%20c" / "seed=2" / "calls.csv", "run_id,tool_name\nr,Read\n")
    assert mf.load(tmp_path).variants == ("a", "b c")
    assert mf.load(tmp_path, by="seed").variants == ("1", "2")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("by_run.csv", "run_id,passed\nx__y-1,yes\nx__y-2,no\n"),
        ("by_task.tsv", "instance_id\tresolved\nx__y-2\tFALSE\nx__y-1\tTRUE\n"),
        ("lines.jsonl", '{"task":"x__y-1","success":1}\n{"task":"x__y-2","success":0}\n'),
        ("report.json", '{"resolved_ids": ["x__y-1"], "unresolved_ids": ["x__y-2"]}'),
        ("passes.json", '{"resolved": ["x__y-1"], "no_logs": []}'),
        ("keyed.json", '{"x__y-1": {"resolved": true}, "x__y-2": {"resolved": false}}'),
        ("flat.json", '{"x__y-1": true, "x__y-2": false}'),
    ],
)
def test_a_runs_file_judges_traces(traces, tmp_path, name, text):
    runs = write(tmp_path / "elsewhere" / name, text)
    expected = [("x__y-1", True, "submitted"), ("x__y-2", False, "submitted")]
    assert rows(mf.load(traces / "old", runs=runs), "task_id", "passed", "exit_status") == expected
    out = mf.convert(traces / "old", tmp_path / "out")
    assert rows(mf.load(out, runs=runs), "task_id", "passed", "exit_status") == expected


def test_a_runs_file_overrules_the_verdicts_of_traces(traces, tmp_path):
    write(traces / "old" / "results.json", '{"resolved_ids": ["x__y-1", "x__y-2"]}')
    runs = write(tmp_path / "regraded.csv", "task_id,passed\nx__y-1,false\n")
    with pytest.warns(mf.MarkovWarning, match="no row in the runs table"):
        archive = mf.load(traces / "old", runs=runs)
    assert rows(archive, "task_id", "passed") == [("x__y-1", False), ("x__y-2", True)]


def test_verdicts_join_on_variant_and_task(traces, tmp_path):
    text = "variant,task_id,passed\nold,x__y-1,0\nold,x__y-2,0\nnew,x__y-1,1\n"
    source = {"old": traces / "old", "new": traces / "new"}
    archive = mf.load(source, runs=write(tmp_path / "v.csv", text))
    assert rows(archive, "variant", "passed") == [("new", True), ("old", False), ("old", False)]
    with pytest.raises(mf.InputError, match="ambiguous"):
        mf.load(source, runs=write(tmp_path / "t.csv", "task_id,passed\nx__y-1,1\n"))


def test_other_files_among_traces_change_nothing(traces):
    expected = mf.count(traces).to_dict()
    strangers = {
        "README.md": "| run_id | tool_name |\n|---|---|\n| r | Read |\n",
        "config.json": '{"tool": "black", "step": 3}',
        "status.json": '{"session_id": "s", "state": "idle"}',
        "metrics.csv": "run_id,score\nother,0.5\n",
        "prices.csv": "fruit,price\nplum,2\n",
    }
    for name, text in strangers.items():
        write(traces / name, text)
    archive = mf.load(traces.parent, strict=True)
    assert archive.counts().to_dict() == expected
    unknown = mf.analyze(archive).to_dict()["input"]["unknown_files"]
    assert sorted(map(os.path.basename, unknown)) == sorted(strangers)


@pytest.mark.parametrize("read", [mf.load, mf.count])
def test_broken_files_are_listed_and_the_rest_is_read(tmp_path, read):
    table = pa.table({"run_id": [f"r{n}" for n in range(500)], "state": ["A"] * 500})
    pq.write_table(table, tmp_path / "pages.parquet", write_page_checksum=True)
    whole = (tmp_path / "pages.parquet").read_bytes()
    (tmp_path / "pages.parquet").write_bytes(whole[:100] + bytes(200) + whole[300:])
    (tmp_path / "cut.parquet").write_bytes(whole[:-20])
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(b"run_id,state\nz,A\n")[:12])
    write(tmp_path / "empty.csv", "")
    write(tmp_path / "no_id.csv", "tool_name,seq\nRead,1\n")
    write(tmp_path / "good.jsonl", '{"run_id":"g","state":"A"}\n{"run_id":"g","state":"B"}\n{"ru')

    with pytest.warns(mf.MarkovWarning, match="5 more were skipped"):
        found = read(tmp_path)
    counts = found if read is mf.count else found.counts()
    assert counts.to_dict() == {"default": {"START": {"A": 1}, "A": {"B": 1}, "B": {"UNKNOWN": 1}}}
    if read is mf.load:
        listed = skipped(found)
        assert listed["good.jsonl"]["place"] == "line 3"
        assert "corrupt" in listed["pages.parquet"]["reason"]
        assert "run_id" in listed["no_id.csv"]["reason"]
    with pytest.raises(mf.InputError, match=r"good\.jsonl, line 3: the JSON is cut short"):
        read(tmp_path, strict=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and named pipes")
def test_links_and_pipes_neither_hang_nor_repeat(traces):
    (traces / "old" / "up").symlink_to("..")
    (traces / "again").symlink_to("old")
    (traces / "self").symlink_to("self")
    os.mkfifo(traces / "events.parquet")
    with pytest.warns(mf.MarkovWarning):
        archive = mf.load(traces)
    assert len(archive.runs()) == 3
    assert skipped(archive).keys() == {"self", "events.parquet"}
    for options in (
        {"source": traces / "events.parquet"},
        {"source": traces, "runs": traces / "events.parquet"},
    ):
        with pytest.raises(mf.InputError, match="pipe"):
            mf.load(**options)


def test_no_traces_is_an_error_that_says_what_was_looked_for(tmp_path):
    with pytest.raises(mf.InputError, match=r"There are no files.*Claude Code.*OTLP.*CSV"):
        mf.load(tmp_path)
    write(tmp_path / "notes.md", "hello")
    with pytest.raises(mf.InputError, match=r"notes\.md is none of those"):
        mf.load(tmp_path)
    write(tmp_path / "calls.csv", "id,what\n1,Read\n")
    with pytest.raises(mf.InputError, match="no run_id column, only 'id', 'what'"):
        mf.load(tmp_path)
    assert len(mf.load(tmp_path, columns={"run_id": "id", "tool_name": "what"}).events()) == 1


def test_dicts_are_rows():
    def generate():
        yield {"run_id": 1, "tool_name": "Read", "timestamp": datetime(2026, 1, 2)}
        yield {"run_id": "1", "tool_name": "Bash", "timestamp": "2026-01-01T00:00:00"} | late

    late = {"tool_input": {"command": "pytest -q"}, "is_error": True, "extra": object()}
    archive = mf.load(generate(), runs=[{"run_id": 1, "passed": True}])
    assert archive.events().select(["state", "is_error"]).to_pydict() == {
        "state": ["TEST", "READ"],
        "is_error": [True, None],
    }
    assert rows(archive, "run_id", "passed") == [("1", True)]


def test_keys_and_types_may_change_late_in_a_long_iterable():
    early = [{"run_id": number, "state": "A"} for number in range(40_000)]
    archive = mf.load({"v": [*early, {"run_id": "last", "state": "B", "passed": "yes"}]})
    assert archive.counts().to_dict() == {
        "v": {"START": {"A": 40_000, "B": 1}, "A": {"UNKNOWN": 40_000}, "B": {"SUCCESS": 1}}
    }
    with pytest.raises(mf.InputError, match=r"source\[40000\] is of type str"):
        mf.load([*early, "oops"])


def test_a_dict_of_columns_is_a_table():
    assert rows(mf.load({"run_id": ["a", "a"], "state": ["A", "B"]}), "steps") == [(2,)]
    with pytest.raises(mf.InputError, match="run_id has 1, state has 2"):
        mf.load({"run_id": ["a"], "state": ["A", "B"]})


def test_local_histories(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(variable, raising=False)
    (tmp_path / ".gemini" / "tmp" / "empty").mkdir(parents=True)
    assert local_histories() == {}

    for folder in (
        ".claude/projects",
        ".codex/sessions",
        "c/projects",
        "x/archived_sessions",
        "g/.gemini/tmp",
    ):
        write(tmp_path / folder / "deep" / "session.jsonl", "{}")
    assert local_histories() == {
        "Claude Code": tmp_path / ".claude/projects",
        "Codex": tmp_path / ".codex/sessions",
    }
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "~/c")
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "x"))
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path / "g"))
    assert local_histories() == {
        "Claude Code": tmp_path / "c/projects",
        "Codex (archived)": tmp_path / "x/archived_sessions",
        "Gemini CLI": tmp_path / "g/.gemini/tmp",
    }
