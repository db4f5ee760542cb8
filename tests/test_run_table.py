"""The row for each run, its file, and the view of each run's states."""

import csv
import gc
import json
import math
import runpy
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from markov_fast.cli import main
from planted import analysis, tables


def test_each_run_has_its_own_figures():
    rows = analysis(["r e t!A e t!A e", "r r", ""]).runs().to_pydict()
    assert rows["steps"] == [6, 2, 0]
    assert rows["rounds"] == [2, 0, 0]
    assert rows["errors"] == [2, 0, 0]
    assert rows["first_change_step"] == [2, None, None]
    assert rows["verified"] == [False, None, None]
    assert (rows["failure_loops"], rows["failure_steps"]) == ([1, 0, 0], [2, 0, 0])
    assert rows["wasted_repair_share"] == [2 / 6, 0, None]
    assert rows["EXPLORE_share"] == [1 / 6, 1, None]
    # START → READ is 2 of 3, READ → READ and READ → FAILURE 1 of 3, and START → SUCCESS 1 of 3.
    assert rows["surprise"][1:] == pytest.approx([math.log2(1.5 * 3 * 3) / 3, math.log2(3)])


def test_the_odd_run_is_the_most_surprising():
    table = analysis(["r e t"] * 20 + ["t e r"], [True] * 21).runs()
    assert table.sort_by([("surprise", "descending")])["run_id"][0].as_py() == "run20"


def test_what_cannot_be_known_is_null_and_the_users_columns_are_kept():
    table = analysis(["e t e t"], drop=["is_error"], runs={"errors": ["mine"]}).runs()
    row = table.to_pylist()[0]
    assert (row["failure_loops"], row["errors"], row["source_errors"]) == (None, None, "mine")


def test_state_codes_are_a_read_only_view_that_outlives_the_analysis():
    found = analysis(["r e", "", "t"])
    codes, starts, stops, states = found.state_codes()
    assert np.shares_memory(codes, found.state_codes().codes)
    with pytest.raises(ValueError, match="WRITEABLE"):
        codes.setflags(write=True)
    del found
    gc.collect()
    paths = [[states[code] for code in codes[a:b]] for a, b in zip(starts, stops, strict=True)]
    assert paths == [["READ", "EDIT"], [], ["TEST"]]


def test_the_numba_example(capsys):
    pytest.importorskip("numba")
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "numba_metric.py"))
    assert example["untested_edits"](analysis(["e r e t e", "r", "e t"])).tolist() == [2, 0, 1]
    example["main"]([])
    assert "baseline" in capsys.readouterr().out


@pytest.fixture
def analyze(tmp_path, monkeypatch):
    notes = ["=1+1", "+cmd", " @x", '-a,"b"\nc', "plain"] * 4
    columns = {"note": notes, "=head": [-1.5] * 20, "tags": [["=a"]] * 20}
    events, runs = tables(["r e t e"] * 20, **columns)
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    pq.write_table(events, "data/events.parquet")
    pq.write_table(runs, "data/runs.parquet")
    return lambda *options: CliRunner().invoke(main, ["analyze", "data", *options])


def test_the_command_takes_thresholds_and_knowledge(analyze):
    options = ["--threshold", "never_verified=100%", "--knowledge", "kb/*", "--json"]
    signals = json.loads(analyze(*options).stdout)["variants"]["default"]["signals"]
    status = {signal["name"]: signal["status"] for signal in signals}
    assert (status["never_verified"], status["knowledge_unread"]) == ("clear", "fired")


def test_runs_are_written_and_text_stays_text_in_a_spreadsheet(analyze):
    assert [analyze("--runs-out", name).exit_code for name in ("a.parquet", "a.csv")] == [0, 0]
    assert pq.read_table("a.parquet")["note"][0].as_py() == "=1+1"
    with Path("a.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["note"] for row in rows[:5]] == ["'=1+1", "'+cmd", "' @x", '\'-a,"b"\nc', "plain"]
    assert (rows[0]["'=head"], rows[0]["tags"], len(rows)) == ("-1.5", '["=a"]', 20)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--runs-out", "a.xlsx"], "must end in .parquet or .csv"),
        (["--runs-out", "nowhere/a.csv"], "folder does not exist"),
        (["--runs-out", "data/runs.parquet"], "the input"),
        (["--threshold", "fix_loop"], "NAME=VALUE"),
        (["--threshold", "loop=2"], "no signal is called"),
    ],
)
def test_bad_options_exit_with_2_and_write_nothing(analyze, options, message):
    before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
    result = analyze(*options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert {path: path.stat().st_mtime_ns for path in Path().rglob("*")} == before
