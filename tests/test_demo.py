"""The demo's saved traces and its tables are one simulated experiment."""

import pytest
from click.testing import CliRunner

import markov_fast as mf
from markov_fast import demo
from markov_fast.cli import main


def test_the_traces_hold_the_runs_of_the_tables(tmp_path):
    assert CliRunner().invoke(main, ["demo", "-o", str(tmp_path), "--json"]).exit_code == 0
    traces, tables = mf.load(tmp_path, strict=True), demo.archive()
    assert traces.variants == tables.variants == ("baseline", "knowledge", "terse")
    assert traces.counts().to_dict() == tables.counts().to_dict()
    # The tables are priced by the simulation, and the traces by the price list.
    recorded = sum(tables.runs()["cost_usd"].to_pylist())
    assert mf.cost(traces).total_usd == pytest.approx(recorded, rel=1e-3)
    for archive in (traces, tables):
        best = mf.analyze(archive).variants["baseline"].findings[:2]
        assert [it.subject for it in best] == ["mvn: command not found", "javap"]


def test_it_never_writes_among_other_files(tmp_path):
    (tmp_path / "session.jsonl").write_text("{}")
    for target in (tmp_path, tmp_path / "session.jsonl", tmp_path / "session.jsonl" / "below"):
        result = CliRunner().invoke(main, ["demo", "-o", str(target)])
        assert (result.exit_code, str(target) in result.stderr) == (2, True)
    assert [it.name for it in tmp_path.iterdir()] == ["session.jsonl"]


def test_compare_and_analyze_give_a_finding_the_same_steps():
    archive = demo.archive()
    variants = mf.analyze(archive).variants
    steps = {
        (name, it.title): it.steps_per_run for name in variants for it in variants[name].findings
    }
    advice = {it.title: it for it in mf.compare(archive, "baseline", "terse").advice}
    assert advice["Never verified"].steps == steps["terse", "Never verified"]
    missing = advice["Missing path or command: mvn: command not found"]
    assert missing.steps == steps["baseline", missing.title]
    assert missing.other_steps == steps["terse", missing.title]
