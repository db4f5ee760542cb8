"""Estimates of cost: whose prices they use, and what happens without any."""

import json
import pickle
import subprocess
import sys
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from click.testing import CliRunner
from genai_prices import Usage, calc_price

import markov_fast as mf
from billed import OPUS, ROUND, bash, turn, write
from markov_fast.cli import main

MILLION = 1_000_000


def estimates(source, **options):
    return mf.load(source, **options).runs()["estimated_cost_usd"].to_pylist()


def test_each_kind_of_token_has_its_published_price(tmp_path):
    path = write(tmp_path / "s.jsonl", [turn(100_000, 20_000, 1_000, fresh=300, hour=4_000)])
    expected = (300 * 5 + 100_000 * 0.5 + 20_000 * 6.25 + 4_000 * 10 + 1_000 * 25) / MILLION
    archive = mf.load(path)
    [run] = archive.runs().to_pylist()
    assert (run["cost_usd"], run["estimated_cost_usd"]) == (None, pytest.approx(expected))
    assert pickle.loads(pickle.dumps(archive)).runs() == archive.runs()


@pytest.mark.parametrize(
    ("model", "day", "size"),
    [
        ("claude-sonnet-4-5", "2026-01-10", 200_000),
        ("claude-sonnet-4-5", "2026-01-10", 200_001),
        ("o3", "2025-06-09", 50_000),
        ("o3", "2025-06-10", 50_000),
        ("gemini-2.5-pro", "2025-12-01", 300_000),
    ],
)
def test_tiers_and_dates_agree_with_the_library(tmp_path, model, day, size):
    start = datetime.fromisoformat(day).replace(hour=12, tzinfo=UTC)
    turns = [turn(40_000, 0, 700, fresh=size - 40_000)]
    usage = Usage(input_tokens=size, cache_read_tokens=40_000, output_tokens=700)
    expected = calc_price(usage, model, genai_request_timestamp=start).total_price
    path = write(tmp_path / "s.jsonl", turns, model=model, start=start)
    assert estimates(path) == [pytest.approx(float(expected))]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("anthropic/claude-opus-4-5", 5),
        ("litellm_proxy/claude-opus-4-5-20251101", 5),
        ("claude-opus-4-5[1m]", 5),
        ("ollama/gpt-4o", None),
        ("our-own-model", None),
    ],
)
def test_a_model_is_known_behind_its_gateway(tmp_path, model, expected):
    path = write(tmp_path / "s.jsonl", [turn(0, 0, fresh=100_000)], model=model)
    assert estimates(path) == [expected and pytest.approx(expected / 10)]


def test_an_unknown_model_is_named_and_never_free(tmp_path):
    write(tmp_path / "a.jsonl", [turn(0, 0, fresh=100_000)])
    write(tmp_path / "b.jsonl", [turn(0, 0, fresh=100_000)], model="mystery")
    write(tmp_path / "c.jsonl", [turn(0, 0, fresh=100_000), turn(0, 0, 9, model="mystery")])
    assert estimates(tmp_path) == [pytest.approx(0.5), None, None]
    cost = mf.cost(tmp_path)
    assert (cost.total_usd, cost.unpriced_models) == (pytest.approx(1), {"mystery": 2})
    assert [*cost.by_model] == [OPUS]
    assert "No price is known for `mystery` (2 runs)" in cost.notes[0]
    alone = mf.cost(tmp_path / "b.jsonl")
    assert alone.to_dict()["total_usd"] is None
    assert "$0" not in str(alone)


def test_own_prices_add_and_override(tmp_path):
    turns = [turn(1_000, 100, 1, fresh=10, hour=10_000)]
    write(tmp_path / "runs/a.jsonl", turns)
    write(tmp_path / "runs/b.jsonl", turns, model="lab/Mystery")
    both = {"claude-opus-4-5": ROUND, "mystery": ROUND}
    (tmp_path / "p.json").write_text(json.dumps(both))
    lines = "".join(f"{kind} = {price}\n" for kind, price in ROUND.items())
    (tmp_path / "p.toml").write_text("".join(f"[{name}]\n{lines}" for name in both))
    each = (1_000 * 1 + 100 * 20 + 1 * 100 + 10 * 10 + 10_000 * 40) / MILLION
    for prices in (both, tmp_path / "p.json", str(tmp_path / "p.toml")):
        assert estimates(tmp_path / "runs", prices=prices) == pytest.approx([each, each])
    archive = mf.load(tmp_path / "runs")
    converted = mf.convert(archive, tmp_path / "converted")
    assert estimates(converted, prices=both) == pytest.approx([each, each])
    assert mf.cost(archive, prices=both, where="model~lab").total_usd == pytest.approx(each)
    assert mf.cost(archive).unpriced_models == {"lab/Mystery": 1}


def test_prices_that_are_partial_or_unused_are_mentioned(tmp_path):
    path = write(tmp_path / "s.jsonl", [turn(100_000, 0)])
    prices = {OPUS: {"input": 20, "output": 1}, "typo": {"input": 1, "output": 1}}
    cost = mf.cost(path, prices=prices)
    assert cost.total_usd == pytest.approx(0.2)
    assert "No run uses `typo`" in cost.notes[-2]
    assert "leave out cached tokens" in cost.notes[-1]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (None, "no such price file"),
        ("", "no models"),
        ('{"m": {"input": 1,', "not valid JSON: .*line 1"),
        ("[m\ninput = 1", "not valid TOML: .*line 1"),
        ('{"m": 3}', "model 'm' needs a price for each kind"),
        ('{"m": {"input": 1}}', "model 'm' has no price for output"),
        ('{"m": {"input": -1, "output": 1}}', "input is -1, not a price"),
        ('{"m": {"input": NaN, "output": 1}}', "input is nan, not a price"),
        ('{"m": {"input": "3", "output": 1}}', "input is '3', not a price"),
        ('{"m": {"input": true, "output": 1}}', "input is True, not a price"),
        ('{"m": {"input": 1, "ouput": 1}}', "'ouput' is no kind of token"),
        ('{"m": {"input": 3e-6, "output": 15e-6}}', "prices for one token"),
        ('{"m": {"input": 3e-6, "output": 15}}', "prices for one token"),
        ('{"m": {"input": 3, "cache_read": 3, "cache_write": 0.3, "output": 9}}', "swapped"),
        ('{"m": {"input": 1, "Input": 2, "output": 1}}', "input is given twice"),
        ('{"m": {"input": 1, "cache_read": 9, "output": 1}}', "swapped"),
        ('{"m": {"input": 1, "input": 2, "output": 1}}', "'input' is given twice"),
        ("[gpt-4.1]\ninput = 1\noutput = 1", "in quotes"),
    ],
)
def test_a_wrong_price_file_is_refused(tmp_path, text, complaint):
    path, prices = write(tmp_path / "s.jsonl", [turn(0, 9)]), tmp_path / "prices"
    if text is not None:
        prices.write_text(text)
    with pytest.raises(mf.MarkovError, match=complaint):
        mf.cost(path, prices=prices)
    result = CliRunner().invoke(main, ["cost", str(path), "--prices", str(prices)])
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith(f"Error: {prices}: ")


@pytest.mark.parametrize(("model", "output"), [(OPUS, 0.025), ("my-model", 0.015)])
def test_prices_for_a_thousand_tokens_get_a_warning(tmp_path, model, output):
    path = write(tmp_path / "s.jsonl", [turn(0, 9)])
    with pytest.warns(mf.MarkovWarning, match="thousand tokens"):
        mf.load(path, prices={model: {"Input": 0.005, "Output": output}})


def test_a_spreadsheet_of_prices_is_told_the_format(tmp_path):
    (prices := tmp_path / "prices.csv").write_text("model,input,output\nm,3,15\n")
    with pytest.raises(mf.InputError, match="TOML or JSON, as in"):
        mf.load(write(tmp_path / "s.jsonl", [turn(0, 9)]), prices=prices)


def test_a_filter_on_recorded_cost_points_to_the_estimates(tmp_path):
    with pytest.raises(mf.InputError, match="estimates are in estimated_cost_usd"):
        mf.load(write(tmp_path / "s.jsonl", [turn(0, 9)]), where="cost_usd>0")


def test_a_table_of_runs_is_estimated_from_its_totals():
    events = pa.table({"run_id": ["a", "b", "c", "d"], "state": ["READ"] * 4})
    runs = {
        "run_id": ["a", "b", "c", "d"],
        "model": [OPUS, OPUS, None, OPUS],
        "input_tokens": [MILLION, MILLION, MILLION, 10],
        "cache_read_tokens": [MILLION // 2, None, 0, 500],
        "output_tokens": [1_000, None, 1_000, 1],
    }
    assert estimates(events, runs=pa.table(runs)) == [pytest.approx(2.775), None, None, None]
    cost = mf.cost(events, runs=pa.table(runs))
    assert cost.by_source["not_itemised"] == pytest.approx(2.75)
    assert cost.by_source["model_text"] == pytest.approx(0.025)
    for words in (
        "an unnamed model",
        "totals is rough",
        "Run b has tokens for input or output only",
        "Run d has usage",
    ):
        assert any(words in note for note in cost.notes)


def test_a_users_own_estimates_stay():
    events = pa.table({"run_id": ["a"], "state": ["READ"]})
    runs = pa.table({"run_id": ["a"], "estimated_cost_usd": ["about 3"]})
    assert estimates(events, runs=runs) == ["about 3"]


def test_prices_are_not_imported_without_tokens_and_never_fetched(tmp_path):
    path = write(tmp_path / "s.jsonl", [turn(0, 9, calls=bash("ls"))])
    script = f"""
import sys, markov_fast as mf
sys.addaudithook(lambda event, _: event.startswith("socket.") and sys.exit(event))
calls = [{{"run_id": "a", "state": "READ", "cost_usd": 1.0}}]
mf.load(calls).runs(), mf.analyze(calls), mf.cost(calls), mf.load({str(path)!r})
assert "genai_prices" not in sys.modules
assert mf.cost({str(path)!r}).total_usd > 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)
