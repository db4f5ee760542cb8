"""Costs and tokens of the complete corpora, against figures that their producers published or that
were counted without this package."""

import pyarrow as pa
import pytest

import markov_fast as mf

pytestmark = pytest.mark.filterwarnings("ignore::markov_fast.MarkovWarning")

ARMS = {
    "axi": 4.26,
    "cli": 4.58,
    "mcp-no-toolsearch": 12.59,
    "mcp-with-code-mode": 8.54,
    "mcp-with-toolsearch": 12.45,
}


def five_minutes_only(prices):
    """Claude Code bills every cache write at the five-minute rate."""
    return {
        model: {"input": it, "cache_read": it / 10, "output": it * 5}
        | dict.fromkeys(("cache_write", "cache_write_1h"), it * 1.25)
        for model, it in prices.items()
    }


@pytest.fixture(scope="module")
def ablation(raw_corpus):
    return mf.load({arm: raw_corpus("tool_ablation") / arm for arm in ARMS})


def test_the_team_history(raw_corpus):
    archive = mf.load(raw_corpus("team_history"))
    cost = mf.cost(archive)
    assert [*vars(cost.tokens).values()] == [360_286, 843_171_281, 43_237_299, 1_115_703]
    assert sum(cost.by_source.values()) == pytest.approx(cost.total_usd)
    assert cost.by_source["unexplained"] < 0.01 * cost.total_usd
    assert (min(cost.by_day), max(cost.by_day)) == ("2026-01-05", "2026-02-03")
    names = {"swollen_prefix", "cache_miss_after_pause", "repeated_read", "large_output"}
    assert {it.name for it in cost.findings} >= {*names, "list_keeping"}
    prices = five_minutes_only(
        {"claude-opus-4-5": 5, "claude-sonnet-4-5": 3, "claude-haiku-4-5": 1}
    )
    assert mf.cost(archive, prices=prices).total_usd == pytest.approx(675, abs=1)
    assert cost.total_usd > 700


def test_the_ablation_costs_what_it_recorded(ablation):
    cost = mf.cost(ablation)
    assert cost.by_variant == pytest.approx(ARMS, abs=0.005)
    assert [*vars(cost.tokens).values()] == [70_476, 44_480_172, 5_425_969, 568_355]
    prices = five_minutes_only({"claude-sonnet-4-6": 3, "claude-haiku-4-5": 1})
    runs = mf.load(ablation, prices=prices).runs()
    estimated, recorded = (runs[name].to_numpy() for name in ("estimated_cost_usd", "cost_usd"))
    assert estimated.sum() == pytest.approx(42.43, abs=0.005)
    assert estimated == pytest.approx(recorded)


def test_why_the_mcp_arms_cost_three_times_as_much(ablation):
    upfront, on_demand = mf.compare(
        ablation, "cli", ["mcp-no-toolsearch", "mcp-with-toolsearch"]
    ).comparisons
    for found in (upfront, on_demand):
        parts = [part.delta for part in found.cost_gap.by_source.values()]
        assert sum(parts) == pytest.approx(found.metrics["cost"].delta)
        assert "mcp__github__" in " ".join(found.summary)
    assert upfront.cost_gap.candidate.prefix_tokens > 2.5 * upfront.cost_gap.baseline.prefix_tokens
    assert "the fixed prefix (41.4k tokens against 15.9k" in " ".join(upfront.summary)
    assert "the fixed prefix" not in " ".join(on_demand.summary)


def test_the_benchmark_runs(raw_corpus):
    archive = mf.load(raw_corpus("swebench_pair"))
    cost = mf.cost(archive)
    assert sorted(cost.by_variant.values()) == pytest.approx([112.88, 393.96], abs=0.005)
    assert [*vars(cost.tokens).values()] == [151_784_182, 138_060_345, 0, 3_914_548]
    assert cost.by_source["not_itemised"] == pytest.approx(393.96, abs=0.005)
    estimates = archive.runs()["estimated_cost_usd"].drop_null().to_numpy()
    assert (estimates.size, estimates.sum()) == (247, pytest.approx(112.88, rel=0.005))


def test_totals_are_estimated_once_a_table_names_their_model(raw_corpus):
    folder = raw_corpus("swebench_pair") / "swe-agent"
    names = [path.stem for path in folder.glob("trajs/*.traj")]
    models = pa.table({"run_id": names, "model": ["claude-3-5-sonnet-20240620"] * len(names)})
    runs = mf.load(folder, runs=models).runs()
    assert runs["estimated_cost_usd"].to_pylist() == pytest.approx(runs["cost_usd"].to_pylist())
