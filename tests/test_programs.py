"""Analysis knows calls by the programs that `events()` shows, however they were classified."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import markov_fast as mf
from test_shell import COMMANDS


def table(calls):
    """A run for each call, named by its number."""
    tools, inputs = zip(*calls, strict=True)
    return pa.table({"run_id": range(len(calls)), "tool_name": tools, "tool_input": inputs})


def runs_of(archive, program):
    return sorted(mf.find(archive, program=program)["run_id"].to_pylist())


@pytest.mark.parametrize("taxonomy", ["coding", "flywheel", "tools"])
def test_each_call_is_found_by_its_program(tmp_path, taxonomy):
    commands = [("Bash", command) for _, command in COMMANDS[::7]]
    pq.write_table(table([*commands, ("Read", "a.py"), ("Bash", ""), *commands]), tmp_path / "a.pq")
    with ThreadPoolExecutor(2) as engine:
        archive = mf.load(tmp_path / "a.pq", taxonomy=taxonomy, engine=engine)
    archive, expected = pickle.loads(pickle.dumps(archive)), {}
    for event in archive.events().sort_by("run_id").to_pylist():
        expected.setdefault(event["program"], []).append(event["run_id"])
    assert {program: runs_of(archive, program) for program in expected} == expected


@pytest.mark.parametrize("taxonomy", ["coding", "flywheel"])
def test_among_very_many_programs_the_common_ones_keep_their_names(taxonomy):
    # 140,005 calls, so a program needs 3 to be more than one in 65,536.
    calls = [("Bash", f"tool_{n}_x") for n in range(140_000)]
    calls[500:500], calls[90_000:90_000] = [("Bash", "pytest"), ("Bash", "ls")], [("Bash", "ls")]
    archive = mf.load(table([*calls, ("Bash", "pytest"), ("Bash", "pytest")]), taxonomy=taxonomy)
    assert runs_of(archive, "pytest") == ["140003", "140004", "500"]
    assert len(runs_of(archive, "(rare)")) == 140_002
