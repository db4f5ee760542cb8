"""Executors as engines: the answer, the report and the error are those of a local reading."""

import json
import multiprocessing
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import warnings
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import markov_fast as mf
import reference
from markov_fast import _core
from reference import Run
from test_cli import run
from test_count import EVENTS, EXPECTED, FACTS, WRITERS
from test_traces import SAMPLES, claude, codex, write

SHARD_WRITERS = {
    "parquet": WRITERS["parquet"],
    "arrow": WRITERS["stream-lz4"],
    "csv": lambda table, path, _: pyarrow.csv.write_csv(table, path),
    "jsonl": lambda table, path, _: write(path, *table.to_pylist()),
}


class Recorder(Executor):
    """Runs each task at once, twice, and keeps what goes back to the driver."""

    def __init__(self):
        self.answers = []

    def submit(self, function, /, *arguments):
        function(*arguments)
        self.answers.append(function(*pickle.loads(pickle.dumps(arguments))))
        future = Future()
        future.set_result(self.answers[-1])
        return future


@pytest.fixture(scope="module")
def threads():
    with ThreadPoolExecutor(3) as pool:
        yield pool


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        # Started now, they do not follow a test into another folder.
        list(pool.map(abs, range(4)))
        yield pool


def contents(archive):
    tables = (archive.events(), archive.runs())
    return [(table.schema, table.to_pydict()) for table in tables], archive._reading


def outcome(read):
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            result = read()
        except mf.MarkovError as error:
            result = error.__class__, str(error)
    return result, [str(warning.message) for warning in warned]


def everything(source, **options):
    """The counts, the archive and its analysis, each with its warnings."""

    def loaded(details):
        archive = mf.load(source, details=details, **options)
        return contents(archive), mf.analyze(archive).to_dict()

    return [
        outcome(lambda: mf.count(source, **options).__getstate__()),
        outcome(lambda: loaded(True)),
        outcome(lambda: loaded(False)),
    ]


def write_shards(folder, events, kind, rows=3):
    for start in range(0, len(events), rows):
        SHARD_WRITERS[kind](events.slice(start, rows), folder / f"part-{start}.{kind}", 2)


def long_runs(count, length=50):
    runs = [
        Run([reference.STATES[step * n % 5] for step in range(length)], "UNKNOWN", "ab"[n % 2])
        for n in range(count)
    ]
    events, facts = reference.tables(runs)
    return runs, events.join(facts.select(["run_id", "variant"]), "run_id", use_threads=False)


@pytest.mark.parametrize("kind", SHARD_WRITERS)
@pytest.mark.parametrize("engine", ["threads", "processes"])
def test_runs_split_over_shards(request, tmp_path, monkeypatch, kind, engine):
    engine = request.getfixturevalue(engine)
    (tmp_path / "data").mkdir()
    monkeypatch.chdir(tmp_path)
    write_shards(Path("data"), EVENTS, kind)
    SHARD_WRITERS[kind](FACTS, Path(f"data/runs.{kind}"), 2)
    assert mf.count("data", engine=engine).to_dict() == EXPECTED
    assert everything("data", engine=engine) == everything("data")


@pytest.mark.filterwarnings("ignore::markov_fast.MarkovWarning")
@given(reference.runs_strategy, st.randoms(), st.integers(1, 40), st.booleans(), st.booleans())
def test_any_cut_and_order_gives_the_reference(threads, runs, random, rows, shuffled, labelled):
    events, facts = reference.tables(runs)
    if labelled:
        variants = [run.variant for run in runs for _ in run.states]
        events = events.append_column("variant", pa.array(variants))
    if shuffled:
        events = events.take(random.sample(range(len(events)), len(events)))
    with tempfile.TemporaryDirectory() as folder:
        for start in range(0, len(events), 2 * rows):
            pq.write_table(events.slice(start, 2 * rows), f"{folder}/{start}.parquet", rows)
        assert mf.count(folder, runs=facts, engine=threads).to_dict() == reference.counts(runs)
        spread = mf.load(folder, runs=facts, engine=threads)
        assert contents(spread) == contents(mf.load(folder, runs=facts))


@pytest.mark.parametrize("by", ["variant", "day", None])
def test_groups_sub_agents_and_tables_in_memory(tmp_path, threads, by):
    _, events = long_runs(20)
    agents = ["helper" if 10 <= seq < 20 else None for seq in events["seq"].to_pylist()]
    events = events.append_column("agent_id", pa.array(agents))
    pq.write_table(events.slice(330), tmp_path / "rest.parquet", row_group_size=64)
    facts = pa.table({"run_id": [f"run-{n}" for n in range(20)], "day": [1, 2, 3, 4] * 5})
    pq.write_table(events.slice(0, 330), tmp_path / "first.parquet")
    for first in (events.slice(0, 330), tmp_path / "first.parquet"):
        source, options = [first, tmp_path / "rest.parquet"], {"runs": facts, "by": by}
        assert everything(source, engine=threads, **options) == everything(source, **options)


def test_a_session_and_its_fork_in_different_shards(tmp_path):
    write(tmp_path / "3.jsonl", *claude("parent", "abc"))
    write(tmp_path / "2.jsonl", *claude("fork", "abde"))
    write(tmp_path / "1.jsonl", *claude("parent", "ab"))
    write(tmp_path / "parent/subagents/a.jsonl", *claude("parent", "x", isSidechain=True))
    parent = list(codex("old", "ab"))
    header, *own = codex("new", "c", inherited=2, forked_from_id="old")
    write(tmp_path / "5.jsonl", *parent)
    write(tmp_path / "4.jsonl", header, *parent, *own)
    engine = Recorder()
    runs = mf.load(tmp_path, details=False, engine=engine).runs().to_pylist()
    assert len(engine.answers) == 6
    steps = {run["run_id"]: (run["steps"], run["subagent_steps"]) for run in runs}
    assert steps == {"parent": (3, 1), "fork": (2, 0), "old": (2, 0), "new": (1, 0)}
    assert everything(tmp_path, engine=engine) == everything(tmp_path)


@pytest.mark.parametrize("taxonomy", [None, "tools", str.__add__])
def test_every_format(processes, monkeypatch, taxonomy):
    monkeypatch.chdir(SAMPLES.parent)
    local = everything("formats", taxonomy=taxonomy)
    assert len(local[0][0]["variants"]) > 5
    assert everything("formats", taxonomy=taxonomy, engine=processes) == local


@pytest.mark.parametrize("folder", ["formats", "cases", "archives/terminal_bench"])
def test_real_recordings(real_data, threads, folder):
    assert everything(real_data / folder, engine=threads) == everything(real_data / folder)


@pytest.mark.parametrize("kind", [*SHARD_WRITERS, "trace"])
def test_the_text_of_calls_stays_on_the_workers_unless_details_are_wanted(tmp_path, kind):
    text = "pytest tests/test_private.py"
    calls = pa.table({"run_id": ["r", "r"], "tool_name": ["Bash"] * 2, "tool_input": [text] * 2})
    if kind == "trace":
        session = (SAMPLES / "claude_code_session.jsonl").read_text()
        (tmp_path / "s.jsonl").write_text(session.replace("pytest -q", text))
    else:
        write_shards(tmp_path, calls, kind)

    def is_sent(read, **options):
        engine = Recorder()
        read(tmp_path, engine=engine, **options)
        return text.encode() in b"".join(engine.answers)

    assert not is_sent(mf.count)
    assert not is_sent(mf.load, details=False)
    assert is_sent(mf.load)


def test_what_comes_back_from_counting_grows_with_runs_and_not_events(tmp_path):
    runs, events = long_runs(20, length=2000)
    pq.write_table(events, tmp_path / "events.parquet", row_group_size=15_000)
    engine = Recorder()
    assert mf.count(tmp_path, engine=engine, threads=1).to_dict() == reference.counts(runs)
    assert sum(map(len, engine.answers)) < len(events) / 5


def damage(path):
    stored = bytearray(path.read_bytes())
    stored[4:40] = b"\xff" * 36
    path.write_bytes(stored)


def table(**columns):
    return pa.table({"run_id": ["r", "r"], "seq": [0, 1], "state": ["A", "B"], **columns})


FAULTS = {
    "is repeated in run": [table(), table(seq=[1, 2])],
    "seq 0 is repeated": [table(seq=[0, 5]), table(seq=[0, 1])],
    "conflicting verdicts": [table(passed=[True] * 2), table(seq=[2, 3], passed=[False] * 2)],
    "belongs to no run": [table(), table(run_id=["s", None]), table(run_id=[None, "t"])],
    "cannot be a state": [table(), table(seq=[2, 3], state=["A", "START"])],
    "no place in its run": [table(), table(seq=[2, None])],
}


@pytest.mark.parametrize("kind", ["parquet", "csv"])
@pytest.mark.parametrize("cause", FAULTS)
def test_the_first_error_is_the_same(processes, tmp_path, monkeypatch, kind, cause):
    monkeypatch.chdir(tmp_path)
    for number, shard in enumerate(FAULTS[cause]):
        SHARD_WRITERS[kind](shard, Path(f"{number}.{kind}"), 2)
    with pytest.raises(mf.InputError, match=rf"^\./1\.{kind}, (row|line) \d: .*{cause}"):
        mf.count(".", engine=processes)
    assert everything(".", engine=processes) == everything(".")


def test_the_same_files_and_rows_are_skipped(processes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_shards(Path(), EVENTS, "parquet")
    damage(Path("part-3.parquet"))
    Path("torn.csv").write_text("run_id,state\nt,READ\nt,READ,surplus\nt,EDIT\n")
    Path("book.csv").write_bytes(b"PK\3\4")
    Path("notes.txt").write_text("nothing here")
    Path("cut.jsonl").write_bytes((SAMPLES / "claude_code_session.jsonl").read_bytes()[:-30])
    spread = everything(".", engine=processes)
    skipped = {Path(entry.file).name for entry in spread[1][0][0][1].skipped}
    assert skipped == {"part-3.parquet", "torn.csv", "book.csv", "cut.jsonl"}
    assert spread == everything(".")


def refuse(tool, input):
    raise KeyError(tool)


def test_faults_of_a_taxonomy_function(processes):
    source = SAMPLES / "claude_code_session.jsonl"
    with pytest.raises(mf.TaxonomyError, match=r'given tool "Bash" .* raised KeyError'):
        mf.count(source, taxonomy=refuse, engine=processes)
    with pytest.raises(mf.MarkovError, match=r"could not finish a task .* taxonomy that pickles"):
        mf.count(source, taxonomy=lambda tool, input: tool, engine=processes)


@pytest.mark.parametrize("name", ["s.jsonl", "events.parquet"])
def test_a_file_that_a_worker_cannot_see_is_not_just_skipped(tmp_path, name):
    class Elsewhere(Recorder):
        def submit(self, *arguments):
            (tmp_path / name).unlink(missing_ok=True)
            return super().submit(*arguments)

    write(tmp_path / "s.jsonl", *claude("s", "ab"))
    pq.write_table(EVENTS, tmp_path / "events.parquet")
    with pytest.raises(mf.InputError, match=f"{name}: a worker does not find this file"):
        mf.count(tmp_path, engine=Elsewhere())


def test_an_error_cancels_the_tasks_that_wait(tmp_path):
    class Slow(Recorder):
        def submit(self, *arguments):
            waiting.append(Future() if waiting else super().submit(*arguments))
            return waiting[-1]

    waiting = []
    write_shards(tmp_path, table(state=["START", "B"]), "parquet", rows=1)
    with pytest.raises(mf.InputError, match="cannot be a state"):
        mf.count(tmp_path, engine=Slow())
    assert [future.cancelled() for future in waiting] == [False, True]


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_ends_the_wait_for_a_worker():
    from _thread import interrupt_main

    class Stuck(Executor):
        def submit(self, *_):
            threading.Timer(0.05, interrupt_main).start()
            return future

    future = Future()
    with pytest.raises(KeyboardInterrupt):
        mf.count(SAMPLES / "swe_agent.traj", engine=Stuck())
    assert future.cancelled()


def test_another_version_on_a_worker_is_refused():
    with pytest.raises(mf.InputError, match=r"a worker has markov_fast .*, and the driver 0\.0\."):
        _core.work(b"\x080.0 rows", mf.Taxonomy.load("tools")._classifier, None)


def test_analyze_compare_and_convert_take_an_engine(tmp_path):
    events = long_runs(12)[1]
    tasks = [int(name[4:]) // 2 for name in events["run_id"].to_pylist()]
    pq.write_table(events.append_column("task_id", pa.array(tasks)), tmp_path / "e.parquet", 70)
    for call in (
        lambda **engine: mf.analyze(tmp_path / "e.parquet", **engine).to_dict(),
        lambda **engine: mf.compare(tmp_path / "e.parquet", "a", "b", **engine).to_dict(),
        lambda **engine: contents(
            mf.load(mf.convert(tmp_path / "e.parquet", tmp_path / "out", **engine))
        ),
    ):
        engine = Recorder()
        assert call(engine=engine) == call()
        assert engine.answers


def test_unknown_and_missing_engines(monkeypatch):
    with pytest.raises(mf.InputError, match=r"engine must be 'ray', .* not 'dask'"):
        mf.count(EVENTS, engine="dask")
    monkeypatch.setitem(sys.modules, "ray", None)
    result = run("analyze", SAMPLES, "--engine", "ray")
    assert result.exit_code == 2
    assert "pip install '.[ray]'" in " ".join(result.stderr.split())


def test_ray_is_imported_only_when_it_is_asked_for():
    code = "import sys, markov_fast as mf; mf.count(sys.argv[1]); print('ray' in sys.modules)"
    command = [sys.executable, "-c", code, os.fspath(SAMPLES / "swe_agent.traj")]
    assert subprocess.check_output(command, text=True) == "False\n"


def test_the_command_can_leave_the_details_out():
    source = SAMPLES / "swe_agent.traj"
    printed = json.loads(run("analyze", source, "--no-details", "--json").stdout)
    assert printed == json.loads(json.dumps(mf.analyze(source, details=False).to_dict()))


@pytest.mark.filterwarnings("ignore::markov_fast.MarkovWarning")
@pytest.mark.parametrize("details", [True, False])
def test_an_archive_pickles(details):
    facts = FACTS.append_column("tags", pa.array([["x"], None, [], ["y", "z"], None]))
    for archive in (
        mf.load(SAMPLES, details=details),
        mf.load(EVENTS.take([3, 1, 0, 2, 4, 5]), runs=facts, details=details, by="exit_status"),
    ):
        twin = pickle.loads(pickle.dumps(archive))
        assert contents(twin) == contents(archive)
        assert twin.taxonomy == archive.taxonomy
        assert mf.analyze(twin).to_dict() == mf.analyze(archive).to_dict()


def test_a_damaged_or_newer_pickle_of_an_archive_is_refused():
    stored = pickle.dumps(mf.load(EVENTS))
    for old, new in [(b"run-1", b"run-7"), (b"archive 3", b"archive 4")]:
        with pytest.raises(mf.InputError, match="damaged, or from another version"):
            pickle.loads(stored.replace(old, new))
