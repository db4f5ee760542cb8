"""Estimates in `analyze` and `compare`, and the split of a difference in cost."""

import pyarrow as pa
import pytest

import markov_fast as mf
from billed import OPUS, ROUND, bash, growing, write

PRICES = {OPUS: ROUND}
MICRO = 1e-6


def arm(folder, prefix, **options):
    for number in range(8):
        turns = growing([bash("ls", 400 * number)], prefix + number)
        write(folder / f"{number}.jsonl", turns, **options)
    return folder


def test_a_difference_is_split_by_source_and_called_an_estimate(tmp_path):
    arms = {"lean": arm(tmp_path / "lean", 10_000), "fat": arm(tmp_path / "fat", 40_000)}
    found = mf.compare(arms, "lean", "fat", prices=PRICES, fail_if="cost>+50%")
    parts = {name: part.delta for name, part in found.cost_gap.by_source.items()}
    assert parts["prefix"] == pytest.approx(30_000 * (20 + 1) * MICRO)
    assert sum(parts.values()) == pytest.approx(found.metrics["cost"].delta)
    assert found.failed
    assert "estimated" in found.gates[0].reason
    assert "+$0.63 on the fixed prefix (40k tokens against 10k)" in " ".join(found.summary)
    for text in (str(found), found.to_markdown(), found.to_html()):
        assert "estimated" in text
        assert "the fixed prefix" in text


def test_a_record_is_never_set_against_an_estimate_in_silence(tmp_path):
    arms = {"old": arm(tmp_path / "old", 10_000, cost=0.1), "new": arm(tmp_path / "new", 10_000)}
    found = mf.compare(arms, "old", "new", prices=PRICES, fail_if="cost>+10%")
    assert found.metrics["cost"].baseline == pytest.approx(0.1)
    for text in (" ".join(found.summary), found.gates[0].reason):
        assert "the baseline's are recorded, and the candidate's estimated" in text
        assert "above the recorded cost" in text


def test_an_unknown_model_is_named_in_a_comparison_and_an_analysis(tmp_path):
    arms = {"a": arm(tmp_path / "a", 10_000), "b": arm(tmp_path / "b", 10_000, model="mystery")}
    found = mf.compare(arms, "a", "b")
    assert found.metrics["cost"].verdict == "not available"
    assert "`mystery` (8 runs)" in found.input.audit[0].sentence
    assert "mystery" in str(mf.analyze(arms))


def test_a_loop_costs_what_the_run_would_have_saved_without_it(tmp_path):
    loop = [bash("cat a.log", 8_000)] * 12
    whole = write(tmp_path / "a.jsonl", growing([bash("ls"), *loop]))
    [variant] = mf.analyze(whole, prices=PRICES).variants.values()
    stuck = variant.loops["degenerate"]
    shorter = write(tmp_path / "b.jsonl", growing([bash("ls"), *loop[stuck.steps :]]))
    totals = [mf.cost(path, prices=PRICES).total_usd for path in (whole, shorter)]
    assert variant.cost_usd.total == pytest.approx(totals[0])
    assert variant.estimated_cost_runs == 1
    assert stuck.cost_usd == pytest.approx(totals[0] - totals[1], rel=1e-4)


def test_a_cost_that_is_always_zero_has_no_interval():
    calls = [
        {"run_id": f"{variant}{task}", "variant": variant, "task_id": task, "state": "READ"}
        | {"cost_usd": 0.0}
        for variant in "ab"
        for task in range(8)
    ]
    table = pa.Table.from_pylist(calls)
    interval = mf.analyze(table).to_dict()["variants"]["a"]["intervals"]["cost_usd"]
    assert interval == {"low": None, "high": None}
    found = mf.compare(table, "a", "b", fail_if=["cost>+0.01", "cost>+5%"])
    assert found.to_dict()["metrics"]["cost"]["high"] is None
    assert [gate.status for gate in found.gates] == ["passed", "passed"]
