"""A real Ray cluster of two nodes, on loopback."""

import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import markov_fast as mf
import reference
from benches.loopback_ray import confined_environment
from test_cli import run
from test_engines import contents, long_runs
from test_traces import SAMPLES, claude, write

pytestmark = [
    pytest.mark.skipif(not find_spec("ray"), reason="needs the extra `ray`"),
    pytest.mark.skipif(sys.platform != "linux", reason="Ray has clusters on Linux only"),
]

RUNS, EVENTS = long_runs(40)


def python(*arguments):
    # Ray's sockets need a shorter path than pytest's folders have.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        environment = os.environ | confined_environment(Path(home))
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=110)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ray")
    (folder / "shards").mkdir()
    inputs = ["halfway" if row == 1000 else "" for row in range(len(EVENTS))]
    calls = EVENTS.rename_columns(["run_id", "seq", "tool_name", "variant"])
    calls = calls.append_column("tool_input", pa.array(inputs))
    # Runs of 50 steps straddle these.
    for start in range(0, len(calls), 130):
        pq.write_table(calls.slice(start, 130), folder / "shards" / f"{start}.parquet")
    write(folder / "traces" / "z.jsonl", *claude("parent", "abc"))
    write(folder / "traces" / "a.jsonl", *claude("fork", "abde"))
    for name in ("codex_rollout.jsonl", "otlp.jsonl", "swe_agent.traj"):
        shutil.copy(SAMPLES / name, folder / "traces")
    return folder


@pytest.fixture(scope="module")
def results(folder):
    done = python(Path(__file__).with_name("ray_cluster.py"), folder)
    assert done.returncode == 0, done.stderr
    return pickle.loads((folder / "results").read_bytes())


def test_the_cluster_has_two_nodes_on_loopback(results):
    assert results["hosts"] == ["127.0.0.1"] * 2


def test_nothing_is_lost_or_counted_twice_when_a_worker_is_killed(results, folder):
    assert (folder / "worker-killed").exists()
    assert results["worker dies"] == reference.counts(RUNS)


def test_nothing_is_lost_or_counted_twice_when_a_node_is_killed(results, folder):
    assert (folder / "node-busy").exists()
    assert results["node dies"] == reference.counts(RUNS)


def test_a_filter_keeps_the_same_runs(results):
    assert results["filtered"] == reference.counts(RUNS[::5])


def test_traces_load_as_they_do_here(results, folder):
    steps = {run["run_id"]: run["steps"] for run in results["archive"].runs().to_pylist()}
    assert (steps["parent"], steps["fork"]) == (3, 2)
    assert contents(results["archive"]) == contents(mf.load(folder / "traces"))


def test_the_command_prints_what_it_does_here(results, folder):
    here = run("analyze", folder / "traces", "--json").stdout
    assert json.loads(results["command"]) == json.loads(here)


def test_an_error_arrives_unwrapped(results):
    assert type(results["error"]) is mf.TaxonomyError
    assert str(results["error"]).startswith('the taxonomy function, given tool "READ"')


def test_no_task_is_cancelled_after_an_error_since_that_can_abort_the_driver(results):
    assert results["cancelled"] == []


def test_an_address_where_nothing_listens():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        done = python("-m", "markov_fast", "analyze", SAMPLES, "--address", address)
    assert done.returncode == 2
    assert f"cannot use Ray at {address}" in done.stderr
