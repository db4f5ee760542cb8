"""`convert`: the same analysis afterwards, and nothing lost whatever happens meanwhile."""

import errno
import json
import os
import re
import shutil
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import markov_fast as mf
from markov_fast.cli import main

LOOPING = [("Bash", "pytest -q", True)] * 4 + [("Bash", "sleep 30", False)] * 4
TIDY = [("Edit", "a.py", False), ("Bash", "pytest -q", False), ("Bash", "rm repro.py", False)]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and links")


def write_session(path, calls):
    path.parent.mkdir(parents=True, exist_ok=True)
    messages = []
    for number, (tool, text, failed) in enumerate(calls):
        key = "command" if tool == "Bash" else "file_path"
        use = {"type": "tool_use", "id": f"c{number}", "name": tool, "input": {key: text}}
        result = {"type": "tool_result", "tool_use_id": f"c{number}", "is_error": failed}
        output = "AssertionError: no\n1 failed" if failed else "ok"
        messages.append({"role": "assistant", "content": [use]})
        messages.append({"role": "user", "content": [result | {"content": output}]})
    path.write_text(json.dumps({"messages": messages}))


@pytest.fixture
def traces(tmp_path):
    write_session(tmp_path / "traces" / "a" / "one.json", LOOPING)
    write_session(tmp_path / "traces" / "b" / "two.json", TIDY)
    write_session(tmp_path / "traces" / "b" / "three.json", TIDY + LOOPING)
    return tmp_path / "traces"


def result(source, **options):
    """All of an analysis but the list of files."""
    found = mf.analyze(source, **options).to_dict()
    for key in ("files", "columns", "unknown_files", "skipped", "warnings"):
        del found["input"][key]
    return found


def calls(count):
    return [{"run_id": f"r{number}", "tool_name": "Read"} for number in range(count)]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def sizes(folder):
    paths = [folder / "events.parquet", folder / "runs.parquet"]
    return [pq.read_metadata(path).num_rows if path.exists() else None for path in paths]


def test_output_analyses_as_its_sources_do(traces, tmp_path):
    out, expected = mf.convert(traces, tmp_path / "out"), result(traces)
    assert result(out) == expected
    [variant] = expected["variants"].values()
    assert any(loop["runs"] for loop in variant["loops"].values())
    assert result(out, taxonomy="tools") == result(traces, taxonomy="tools") != expected
    assert mf.count(out).to_dict() == mf.count(traces).to_dict()


@pytest.mark.filterwarnings("ignore::markov_fast.MarkovWarning")
@pytest.mark.parametrize("name", ["formats", "cases", "archives/prompt_ab", "archives/tau_airline"])
def test_real_data_analyses_the_same(real_data, tmp_path, name):
    out = mf.convert(real_data / name, tmp_path)
    assert result(out, by=None) == result(real_data / name, by=None)
    assert mf.load(out).events().equals(mf.load(real_data / name).events())
    assert mf.load(out).runs().equals(mf.load(real_data / name).runs())


OWN = mf.Taxonomy(
    ["CHECK", "REST"],
    [
        mf.Rule("CHECK", input=re.compile("PYTEST", re.IGNORECASE)),
        mf.Rule("REST", tool=["Bash"], input="sleep", polling=True),
    ],
    roles={"check": ["CHECK"]},
    extends="coding",
    programs={"frob": "test"},
)


@pytest.mark.parametrize("options", [{"taxonomy": "flywheel"}, {"taxonomy": OWN}, {"by": "folder"}])
def test_options_of_the_conversion_are_remembered(traces, tmp_path, options):
    out = mf.convert(traces, tmp_path / "out", **options)
    assert result(out) == result(traces, **options) != result(traces)
    assert result(out, taxonomy="coding", by=None) == result(traces, by=None)


def test_ready_states_stay_as_given(tmp_path):
    rows = [{"run_id": "r", "tool_name": "Read", "state": state} for state in ("PLAN", "ACT")]
    assert result(mf.convert(rows, tmp_path)) == result(rows)
    assert mf.load(tmp_path).states == ("ACT", "PLAN")


def test_states_that_a_user_edited_are_kept(traces, tmp_path):
    events = pq.read_table(mf.convert(traces, tmp_path / "out") / "events.parquet")
    edited = events.drop_columns("state").append_column("state", pa.repeat("MINE", len(events)))
    pq.write_table(edited, tmp_path / "edited.parquet")
    assert mf.load(tmp_path / "edited.parquet").states == ("MINE",)


@pytest.mark.parametrize("library", ["pandas", "duckdb"])
def test_other_tools_open_the_tables(traces, tmp_path, library):
    module, out = pytest.importorskip(library), mf.convert(traces, tmp_path / "out")
    assert len(module.read_parquet(str(out / "events.parquet"))) == 22
    assert len(module.read_parquet(str(out / "runs.parquet"))) == 3


def test_a_newer_format_is_refused(tmp_path):
    path = mf.convert(calls(2), tmp_path) / "events.parquet"
    table = pq.read_table(path)
    assert table.schema.metadata[b"markov_fast.format_version"] == b"2"
    pq.write_table(table.replace_schema_metadata({"markov_fast.format_version": "3"}), path)
    with pytest.raises(mf.InputError, match=r"format version 3.*Upgrade"):
        mf.load(tmp_path)


def test_tables_of_two_conversions_are_refused(tmp_path):
    one, two = mf.convert(calls(2), tmp_path / "one"), mf.convert(calls(3), tmp_path / "two")
    shutil.copy(one / "runs.parquet", two)
    with pytest.raises(mf.InputError, match="different conversions"):
        mf.load(two)


@pytest.mark.parametrize("inside", [".", "out"])
def test_output_among_its_own_sources_counts_once(traces, inside):
    out = mf.convert(traces, traces / inside)
    with pytest.warns(mf.MarkovWarning, match="left out"):
        mf.convert(traces, out)
    assert sizes(out) == [22, 3]


def test_new_runs_can_be_added_to_a_conversion(traces, tmp_path):
    out = mf.convert(traces / "a", tmp_path / "out")
    assert sizes(mf.convert([out, traces / "b"], out)) == [22, 3]
    assert result(out) == result(traces)
    with pytest.raises(mf.InputError, match="would count twice"):
        mf.convert([out, traces / "b"], out)


def test_conversions_with_the_same_run_ids_are_read_together(traces, tmp_path):
    both = mf.convert({"x": traces / "a", "y": traces / "a"}, tmp_path / "both")
    runs = mf.load([both, traces / "b"]).runs()
    assert runs["steps"].to_pylist() == [8, 8, 11, 3]


def test_the_users_own_files_are_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    mf.convert(calls(2), tmp_path)
    mf.convert(calls(3), tmp_path)
    assert names_in(tmp_path) == ["events.parquet", "notes.txt", "runs.parquet", "turns.parquet"]
    assert not (tmp_path / "events.parquet").is_symlink()
    pq.write_table(pa.table({"mine": [1]}), tmp_path / "runs.parquet")
    with pytest.raises(mf.InputError, match="left alone"):
        mf.convert(calls(4), tmp_path)
    with pytest.raises(mf.InputError, match="not a folder"):
        mf.convert(calls(4), tmp_path / "notes.txt" / "out")
    assert sizes(tmp_path) == [3, 1]


def fail_at_call(patch, number, fail):
    """Makes the `number`th call that changes the disk fail instead."""
    made = iter(range(10**6))

    def guarded(real):
        return lambda *args, **kwargs: fail() if next(made) == number else real(*args, **kwargs)

    for name in ("replace", "symlink", "link", "unlink", "mkdir", "rmdir"):
        patch.setattr(os, name, guarded(getattr(os, name)))


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("before", [2, None])
def test_killed_at_any_step_both_tables_are_old_or_new(tmp_path, monkeypatch, before):
    archive, seen = mf.load(calls(3)), set()
    monkeypatch.setattr(os, "fsync", lambda _: None)
    for step in range(100):
        out = tmp_path / str(step)
        if before:
            mf.convert(calls(before), out)
        if (child := os.fork()) == 0:
            try:
                fail_at_call(monkeypatch, step, lambda: os._exit(9))
                mf.convert(archive, out)
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert sizes(out) in ([before, before], [3, 3])
        if status == 0:
            break
        seen.add((status, sizes(out)[0]))
        if sizes(out)[0]:
            assert len(mf.load(out, strict=True).runs()) == sizes(out)[0]
        assert sizes(mf.convert(calls(4), out)) == [4, 4]
        assert names_in(out) == ["events.parquet", "runs.parquet", "turns.parquet"]
    assert (status, seen) == (0, {(9, before), (9, 3)})


@posix_only
def test_a_disk_that_fills_leaves_the_old_tables(tmp_path):
    import resource

    mf.convert(calls(2), tmp_path)
    archive, limits = mf.load(calls(5000)), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        for out in (tmp_path, tmp_path / "new" / "deep"):
            with pytest.raises(mf.InputError, match="cannot be written: File too large"):
                mf.convert(archive, out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert sizes(tmp_path) == [2, 2]
    assert names_in(tmp_path) == ["events.parquet", "runs.parquet", "turns.parquet"]


def test_a_file_system_without_links_still_works(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, "no links")

    monkeypatch.setattr(os, "symlink", refuse)
    mf.convert(calls(2), tmp_path)
    assert sizes(mf.convert(calls(3), tmp_path)) == [3, 3]


def test_the_command(traces, tmp_path):
    arguments = ["convert", f"old={traces / 'a'}", f"new={traces / 'b'}", "-o", str(tmp_path / "o")]
    done = CliRunner().invoke(main, [*arguments, "--json"])
    assert json.loads(done.stdout)["input"]["runs"] == 3
    assert mf.load(tmp_path / "o").variants == ("new", "old")
    (traces / "a" / "cut.json").write_text('{"messages": [{"role": "user", "con')
    assert CliRunner().invoke(main, [*arguments, "--strict"]).exit_code == 2
    assert "cut.json" in CliRunner().invoke(main, arguments).stdout
