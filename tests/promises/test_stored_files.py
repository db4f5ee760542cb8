"""Files that a release stored open whole. They are never written again.

The agent's files are in `tests/agent/test_stored_agent_files.py`.
"""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import markov_fast as mf

STORED = Path(__file__).with_name("0.1.0")
# Run a tests, edits and tests again, while a helper searches. Run b reads, and ships.
EVENTS = {
    "run_id": ["a", "a", "a", "a", "b", "b"],
    "agent_id": [None, None, None, "helper", None, None],
    "state": ["TEST", "EDIT", "TEST", "SEARCH", "DOCS", "DEPLOY"],
    "tool_name": ["Bash", "Edit", "Bash", "Grep", "Read", "Bash"],
    "tool_input": ["pytest -q", "café.py", "pytest -q", "def total", "docs/api.md", "shipit now"],
    "is_error": [True, False, True, False, False, False],
    "exit_code": [1, None, 1, None, None, 0],
    "check_failed": [True, None, True, None, None, False],
    "error_signature": ["KeyError", None, "KeyError", None, None, None],
    "output_hash": [11, 12, 11, 13, 14, 15],
    "cost_usd": [0.25, 0.5, 0.25, 0.125, 0.5, 1.0],
    "duration_ms": [1500, 20, 1400, 5, 3, 9000],
    "source_file": ["a.jsonl"] * 4 + ["b.jsonl"] * 2,
    "source_position": [f"line {n}" for n in (2, 4, 6, 3, 2, 4)],
}
RUNS = {
    "run_id": ["a", "b", "c"],
    "task_id": ["cart", "cart", "login"],
    "passed": [False, True, None],
    "score": [0.25, 1.0, None],
    "exit_status": ["step_limit", "submitted", "crashed"],
    "cost_usd": [1.125, 1.5, None],
    "input_tokens": [3000, 2000, None],
    "output_tokens": [300, 200, None],
    "steps": [3, 2, 0],
    "desk": ["north", "north", "south"],
}


def test_a_converted_folder():
    archive = mf.load(STORED / "converted", strict=True)
    events = archive.events()
    assert events.select(list(EVENTS)).to_pydict() == EVENTS
    assert events["timestamp"][2].as_py() == datetime(2026, 1, 31, 14, 5, 3, 250_000, UTC)
    assert archive.runs().select(list(RUNS)).to_pydict() == RUNS
    for name, table in (("events", events), ("runs", archive.runs())):
        stored = pq.read_table(STORED / "converted" / f"{name}.parquet")
        assert table.select(stored.column_names).to_pydict() == stored.to_pydict()


def test_a_converted_folder_remembers_its_taxonomy_and_grouping(tmp_path):
    analysis = mf.analyze(shutil.copytree(STORED / "converted", tmp_path / "moved"))
    assert (analysis.input.taxonomy, list(analysis.variants)) == ("shop", ["north", "south"])
    north = analysis.variants["north"]
    assert (north.expected_steps, north.p_success) == pytest.approx((2.5, 0.5))
    assert north.clusters["RELEASE"] == pytest.approx(1 / 5)
    assert (north.loops["failure"].runs, north.loops["failure"].cost_usd) == (1, 0.75)


def test_a_converted_folder_takes_more_runs(tmp_path):
    folder = shutil.copytree(STORED / "converted", tmp_path / "saved")
    (tmp_path / "new.csv").write_text(
        "run_id,variant,task_id,tool_name,tool_input\nd,v2,login,Bash,shipit\n"
    )
    mf.convert([folder, tmp_path / "new.csv"], folder, taxonomy=STORED / "taxonomy.toml")
    assert mf.load(folder).events()["state"].to_pylist() == [*EVENTS["state"], "DEPLOY"]


def test_counts():
    counts = mf.Counts.load(STORED / "counts.json")
    assert counts.to_dict() == {
        "v1": {"START": {"TEST": 1}, "EDIT": {"TEST": 1}, "TEST": {"EDIT": 1, "LIMIT": 1}},
        "v2": {"START": {"READ": 1, "UNKNOWN": 1}, "READ": {"OTHER": 1}, "OTHER": {"SUCCESS": 1}},
    }
    assert counts.chain("v1").expected_steps == pytest.approx(3)


def test_counts_add_to_new_ones_of_the_same_built_in_taxonomy():
    new = mf.count([{"run_id": "d", "variant": "v1", "tool_name": "Edit"}])
    total = mf.Counts.load(STORED / "counts.json") + new
    assert total.to_dict()["v1"]["START"] == {"EDIT": 1, "TEST": 1}


def test_a_router():
    router = mf.Router.load(STORED / "router.json")
    settings = router.threshold, router.min_support, router.fallback, router.use_history
    assert settings == (0.6, 4, "Desk", True)
    assert router.destinations == ("Coder", "Tester", "Writer")
    # A score is (count + 1) ÷ (support + destinations). Reviews know two, and history one.
    for asked, answer in [
        ({"category": "testing"}, ("Desk", 9 / 16, "reviewed")),
        ({"category": "testing", "previous": "Tester"}, ("Coder", 5 / 6, "reviewed")),
        ({"category": "docs"}, ("Writer", 8 / 8, "history")),
    ]:
        decision = router.route(**asked)
        assert (decision.destination, decision.score, decision.source) == answer
    texts = ("run tests", "fix bugs", "zebras")
    assert [router.route(text).destination for text in texts] == ["Tester", "Coder", "Desk"]


def test_a_router_has_the_features_that_learning_gives_now():
    router = mf.Router.load(STORED / "router.json")
    router.forget("Tester", text="run tests", count=5)
    router.learn("Writer", text="run tests", count=5)
    assert router.route("run tests").destination == "Writer"


def test_a_taxonomy():
    taxonomy = mf.Taxonomy.load(STORED / "taxonomy.toml")
    states = {
        ("mcp__release__tag", "v2"): "DEPLOY",
        ("Bash", "shipit now"): "DEPLOY",
        ("Bash", "pytest && git push"): "DEPLOY",
        ("Bash", "npm install"): "INSTALL",
        ("Read", "docs/api.md"): "DOCS",
        ("Bash", "pytest"): "TEST",
    }
    assert {call: taxonomy.classify(*call) for call in states} == states
    assert (taxonomy.name, set(taxonomy.roles["knowledge"])) == ("shop", {"DOCS"})
    assert set(taxonomy.clusters["RELEASE"]) == {"INSTALL", "DEPLOY"}


def test_a_decision_log_trains_a_router(tmp_path):
    log = STORED / "decisions.jsonl"
    with pytest.warns(mf.MarkovWarning, match="not reviewed"):
        assert mf.Router.fit(log).destinations == ("Coder", "Tester")
    rows = [json.loads(line) | {"reviewed": True} for line in log.read_text().splitlines()]
    (tmp_path / "log.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    decision = mf.Router.fit(tmp_path / "log.jsonl", min_support=3).route("run tests")
    assert (decision.ranked[0].destination, decision.support) == ("Tester", 3)


@pytest.mark.parametrize(
    ("name", "calls", "totals"),
    [
        ("agent_run", [("cat calc.py", 0), ("grep -q + calc.py", 1)], ["step_limit", 2000, 200]),
        ("team_run", [("ls", 0)], ["replied", 5000, 500]),
    ],
)
def test_a_saved_run_is_analysed(name, calls, totals):
    """Each model call took 1,000 tokens, and gave 100."""
    archive = mf.load(STORED / f"{name}.jsonl", strict=True)
    assert [(it["tool_input"], it["exit_code"]) for it in archive.events().to_pylist()] == calls
    (run,) = archive.runs().to_pylist()
    assert [run[key] for key in ("exit_status", "input_tokens", "output_tokens")] == totals
