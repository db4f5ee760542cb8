"""The ledger and its findings, against sums made by hand."""

import json
from datetime import timedelta

import pyarrow as pa
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import markov_fast as mf
from billed import OPUS, ROUND, START, bash, growing, read, turn, write
from markov_fast.cli import main

MICRO = 1e-6


def priced(source, **options):
    return mf.cost(source, prices={OPUS: ROUND, "other": ROUND}, **options)


def micro(parts):
    return {name: usd / MICRO for name, usd in parts.items() if usd > 1e-12}


def finding(cost, name):
    [found] = [it for it in cost.findings if it.name == name]
    return found


def assert_sums(cost):
    for parts in ("source", "model", "project", "day", "variant", "state"):
        amounts = getattr(cost, f"by_{parts}").values()
        assert sum(amounts) == pytest.approx(cost.total_usd), parts
        assert min(amounts) >= 0
    assert sum(cost.by_program.values()) == pytest.approx(cost.by_source["tool_results"])


def test_a_result_pays_for_every_turn_that_carries_it(tmp_path):
    # The call is 17 characters and its result 2,783. With 100 each for framing, they share the
    # growth of 1,000 tokens as 39 and 961. The prompt is 100 tokens of the first 10,000.
    turns = [
        turn(0, 10_000, 39, calls=bash("ls", 2_783)),
        turn(10_000, 1_000),
        turn(11_000, 500),
    ]
    cost = priced(write(tmp_path / "s.jsonl", turns, prompt="p" * 400))
    assert micro(cost.by_source) == pytest.approx(
        {
            "prefix": 9_900 * (20 + 1 + 1),
            "prompts": 100 * (20 + 1 + 1),
            "tool_results": 961 * (20 + 1),
            "model_text": 39 * (100 + 20 + 1),
            "unexplained": 500 * 20,
        }
    )
    assert micro(cost.by_program) == pytest.approx({"ls": 961 * 21})
    assert micro(cost.per_visit) == pytest.approx({"ORIENT": 10_000 * 20 + 961 * 21 + 39 * 121})
    assert vars(cost.tokens) == {
        "input": 0,
        "cache_read": 21_000,
        "cache_write": 11_500,
        "output": 39,
    }
    assert (cost.recorded_usd, cost.estimated_usd) == (0, cost.total_usd)
    assert "estimated" in cost.summary
    assert_sums(cost)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"after": 301}, "cache_miss_after_pause"),
        ({"after": 299}, "cache_miss"),
        ({"after": -9_000}, "cache_miss"),
        ({"model": "other"}, "cache_miss_after_switch"),
    ],
)
def test_a_miss_costs_its_extra_price_and_has_a_cause(tmp_path, options, name):
    turns = [turn(0, 15_000), turn(15_000, 85_000), turn(15_000, 85_000, **options)]
    cost = priced(write(tmp_path / "s.jsonl", turns))
    assert cost.by_source["cache_misses"] == pytest.approx(85_000 * (20 - 1) * MICRO)
    found = finding(cost, name)
    assert found.cost_usd == pytest.approx(cost.by_source["cache_misses"])
    # A summary of 5,000 tokens would be written, after one more look at the context, and missed.
    saving = (80_000 * 19 - 5_000 * 100 - 100_000) * MICRO
    assert (found.saving_usd or None) == (None if name == "cache_miss" else pytest.approx(saving))


def test_a_cache_for_an_hour_outlasts_a_short_pause(tmp_path):
    turns = [turn(0, 0, hour=15_000), turn(0, 0, hour=15_000, after=600)]
    assert [it.name for it in priced(write(tmp_path / "a.jsonl", turns)).findings] == ["cache_miss"]
    turns = [turn(0, 15_000), *[turn(0, 15_000, after=600)] * 3]
    [found] = priced(write(tmp_path / "b.jsonl", turns)).findings
    assert found.saving_usd == pytest.approx(15_000 * (4 * 20 - (40 + 3 * 1)) * MICRO)


def test_a_few_rewritten_tokens_are_no_miss(tmp_path):
    cost = priced(write(tmp_path / "s.jsonl", [turn(0, 15_000), turn(10_000, 5_000)]))
    assert cost.by_source["cache_misses"] == 0


@pytest.mark.parametrize(("size", "compacted"), [(70_000, True), (14_000, False)])
def test_a_compaction_ends_what_was_carried(tmp_path, size, compacted):
    turns = growing([bash("cat log", 320_000)])
    before = priced(write(tmp_path / "a.jsonl", turns))
    after = priced(write(tmp_path / "b.jsonl", [*turns, turn(0, size, compacted=compacted)]))
    assert after.by_program == pytest.approx(before.by_program)
    assert after.by_source["compaction"] == pytest.approx((size - 10_000) * 20 * MICRO, rel=1e-3)
    assert after.by_source["cache_misses"] == 0


def test_a_recorded_cost_wins_and_is_divided(tmp_path):
    turns = growing([bash("ls", 4_000)] * 3)
    estimated = priced(write(tmp_path / "a/s.jsonl", turns))
    recorded = priced(write(tmp_path / "b/s.jsonl", turns, cost=2 * estimated.total_usd))
    assert recorded.by_program["ls"] == pytest.approx(2 * estimated.by_program["ls"])
    assert (recorded.estimated_usd, recorded.recorded_usd) == (0, pytest.approx(recorded.total_usd))
    both = priced(tmp_path)
    assert both.recorded_usd == pytest.approx(2 * both.estimated_usd)
    assert "the estimate is 50% below the recorded cost" in " ".join(both.notes)
    unknown = mf.cost(write(tmp_path / "c/s.jsonl", turns, cost=3.0, model="mystery"))
    assert (unknown.total_usd, unknown.unpriced_models) == (pytest.approx(3), {})
    assert_sums(unknown)


def test_turns_are_billed_on_their_own_day(tmp_path):
    write(tmp_path / "a.jsonl", [turn(0, 100), turn(100, 0, after=86_400)])
    write(tmp_path / "b.jsonl", [turn(0, 300)], start=START - timedelta(5), cwd="/blog")
    write(tmp_path / "c.jsonl", [turn(0, 50)], start=None)
    cost = priced(tmp_path)
    days = {"2026-01-05": 6_000, "2026-01-10": 2_000, "2026-01-11": 100, "unknown": 1_000}
    assert micro(cost.by_day) == pytest.approx(days)
    assert [*cost.by_day] == [*days]
    assert micro(cost.by_project) == pytest.approx({"/blog": 6_000, "/home/a/shop": 3_100})
    assert any("without times" in note for note in cost.notes)
    assert [run.run_id[-1] for run in cost.dearest_runs] == ["b", "a", "c"]


def test_usage_that_cannot_be_right_is_left_out_and_said(tmp_path):
    path = write(tmp_path / "s.jsonl", [turn(0, 1_000), turn(-500, 100), turn(1_000, 0, -7)])
    cost = priced(path)
    assert cost.total_usd == pytest.approx(20_000 * MICRO)
    assert "usage that cannot be right" in cost.notes[0]
    assert mf.load(path).runs()["estimated_cost_usd"].to_pylist() == [None]


def test_a_running_total_that_goes_backwards_is_reported(tmp_path):
    def count(total, own):
        usage = [{"input_tokens": tokens, "output_tokens": 0} for tokens in (total, own)]
        info = dict(zip(("total_token_usage", "last_token_usage"), usage, strict=True))
        return {"type": "event_msg", "payload": {"type": "token_count", "info": info}}

    records = [
        {"type": "session_meta", "payload": {"id": "s", "cli_version": "1"}},
        {"type": "turn_context", "payload": {"model": "other"}},
        *(count(*pair) for pair in [(1_000, 1_000), (400, 1_100), (3_300, 1_200)]),
    ]
    (tmp_path / "s.jsonl").write_text("".join(json.dumps(it) + "\n" for it in records))
    with pytest.warns(mf.MarkovWarning, match="line 4.*goes backwards"):
        assert priced(tmp_path).total_usd == pytest.approx(3_300 * 10 * MICRO)


def test_a_table_gets_what_it_allows():
    calls = {"run_id": [*"aab"], "state": ["READ", "EDIT", "READ"], "cost_usd": [1.0, 2.0, None]}
    cost = mf.cost(pa.table(calls))
    assert (cost.total_usd, cost.by_state) == (3, {"EDIT": 2, "READ": 1})
    assert (cost.by_source["not_itemised"], cost.findings) == (3, ())
    assert cost.summary == "1 of 2 runs cost $3.00, as recorded."
    assert any("cannot be itemised" in note for note in cost.notes)
    nothing = mf.cost(pa.table(calls).drop_columns("cost_usd"))
    assert nothing.to_dict()["total_usd"] is None
    assert "not known" in str(nothing)
    assert "not known" in nothing.to_html()


def test_a_file_read_in_bulk_by_several_people_is_one_finding(tmp_path):
    for number, folder in enumerate(["/home/a/shop", "/b/shop", "/b/shop/.worktrees/fix"]):
        calls = [read(f"{folder}/big.py", 80_000), bash("pytest", 40_000), bash("ls")]
        write(tmp_path / f"{number}.jsonl", growing(calls), cwd=folder)
    cost = priced(tmp_path)
    reads, output = finding(cost, "repeated_read"), finding(cost, "large_output")
    assert (reads.subject, reads.cases, reads.runs, output.subject) == ("big.py", 3, 3, "pytest")
    assert reads.cost_usd == pytest.approx(3 * 20_000 * (20 + 1 + 1) * MICRO, rel=0.01)
    assert reads.saving_usd == pytest.approx(3 * (18_000 * 22 - 10_000) * MICRO, rel=0.01)
    assert cost.findings[0] == reads
    assert output.examples[0].command.endswith("--steps 2")
    assert "big.py" in cost.to_html()
    assert "big.py" not in cost.to_html(inputs=False)
    for flag in ("--json", "--full"):
        shown = CliRunner().invoke(main, ["cost", str(tmp_path), flag, "--no-inputs"])
        assert shown.exit_code == 0
        assert "read in bulk" in shown.output
        assert "big.py" not in shown.output


def test_only_a_turn_that_does_nothing_else_is_list_keeping(tmp_path):
    todo = [("TodoWrite", {"todos": []}, 0)]
    cost = priced(write(tmp_path / "s.jsonl", growing([bash("ls"), todo, todo + bash("ls")])))
    [found] = cost.findings
    assert (found.name, found.subject, found.cases) == ("list_keeping", "TodoWrite", 1)
    assert found.saving_usd == pytest.approx(10_050 * MICRO)


def test_a_shared_large_prefix_is_a_finding_and_a_resumed_session_is_none(tmp_path):
    call = [("mcp__jira__search", {}, 400)]
    for number in range(4):
        write(tmp_path / f"lean/{number}.jsonl", growing([bash("ls")], prefix=15_000))
        write(tmp_path / f"lean/old{number}.jsonl", growing([bash("ls")], 90_000 + 9_000 * number))
        write(tmp_path / f"mcp/{number}.jsonl", growing([call], prefix=45_000))
    assert priced(tmp_path / "lean").findings == ()
    [found] = priced({name: tmp_path / name for name in ("lean", "mcp")}).findings
    assert (found.name, found.runs) == ("swollen_prefix", 4)
    assert found.saving_usd == pytest.approx(4 * 30_000 * (20 + 1) * MICRO, rel=1e-3)
    assert "runs of mcp" in found.sentence
    assert "`jira`" in found.remedy


def test_no_cache_at_all(tmp_path):
    cost = priced(write(tmp_path / "s.jsonl", [turn(0, 0, fresh=10_000)] * 5))
    assert cost.by_source["cache_misses"] == 0
    saving = 10_000 * (5 * 10 - (20 + 4 * 1)) * MICRO
    assert finding(cost, "no_cache").saving_usd == pytest.approx(saving)


def test_output_that_was_saved_too_early_is_called_a_lower_bound(tmp_path):
    cost = priced(write(tmp_path / "s.jsonl", [turn(0, 100, 2, text="word " * 8_000)]))
    assert any("lower bound" in note and "$1.00" in note for note in cost.notes)


USAGE = st.tuples(
    *[st.sampled_from([0, 1, 700, 6_000, 90_000])] * 5, st.integers(0, 2), st.booleans()
)


@given(st.lists(USAGE, min_size=1, max_size=12), st.sampled_from([None, 0.5]))
def test_the_parts_sum_to_the_bill_whatever_the_usage(tmp_path_factory, usage, recorded):
    turns = [
        turn(
            cached, written, output, fresh=1 + fresh, calls=bash("ls", chars) * calls, compacted=cut
        )
        for cached, written, output, fresh, chars, calls, cut in usage
    ]
    cost = priced(write(tmp_path_factory.mktemp("s") / "s.jsonl", turns, cost=recorded))
    bill = sum(it[0] + 20 * it[1] + 100 * it[2] + 10 * (1 + it[3]) for it in usage) * MICRO
    assert cost.total_usd == pytest.approx(recorded or bill)
    assert_sums(cost)
    assert all((it.saving_usd or 0) <= it.cost_usd * (1 + 1e-9) for it in cost.findings)


def test_the_answer_is_the_same_on_any_threads_and_after_converting(tmp_path):
    for number in range(150):
        calls = [read("/home/a/shop/a.py", 17_000 + number), bash("ls", number)]
        write(tmp_path / f"runs/{number}.jsonl", growing(calls))
    one, four = (mf.cost(tmp_path / "runs", threads=threads) for threads in (1, 4))
    assert one == four
    mf.convert(tmp_path / "runs", tmp_path / "converted")
    assert mf.cost(tmp_path / "converted").by_source == pytest.approx(one.by_source)
    assert mf.cost(tmp_path / "runs", details=False).total_usd == pytest.approx(one.total_usd)


def test_the_page_draws_days_and_contexts_and_keeps_text_as_text(tmp_path):
    path = "/home/a/shop/<b>x.py"
    write(tmp_path / "s.jsonl", growing([read(path, 30_000)] * 3), cwd="/<img src=x>")
    page = mf.cost(tmp_path).to_html()
    assert "2026-01-10: tool results" in page
    assert "Step 1: Read" in page
    assert "&lt;img src=x&gt;" in page
    assert "<img" not in page
    assert "<b>x" not in page
