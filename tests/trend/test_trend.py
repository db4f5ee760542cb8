"""Changes that were planted are found on their days, and others are not."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from trend_support import FIRST, found, history

import markov_fast as mf
from benches import calibration
from markov_fast.cli import main

MISSING = "ModuleNotFoundError: No module named 'yaml'"
KEY = "sk-ant-api03-" + "Zq7x" * 10


def linting(day, _):
    return ["ruff format . && ruff check ."] * (day >= 10)


def test_one_change_is_told_once_with_its_levels():
    trend = mf.trend(history(linting))
    assert {change.date for change in trend.changes} == {"2026-03-12"}
    pair = next(it for it in trend.changes if it.kind == "together")
    assert pair.subject == "ruff format && ruff check"
    assert (pair.before, pair.after, pair.runs_before, pair.runs_after) == (0, 1, 80, 80)
    assert (pair.p_adjusted, pair.earliest, pair.latest) == (0.001, "2026-03-12", "2026-03-12")
    programs = [it for it in trend.changes if it.kind in ("program", "together")]
    assert len(programs) == 3
    assert sum(it.restates is None for it in programs) <= 1
    assert "ruff check" in {it.subject for it in pair.other_series}


def test_an_error_that_comes_and_goes_has_two_dates():
    trend = mf.trend(history(lambda day, _: [("pytest", MISSING if 8 <= day < 11 else None)]))
    errors = [(it.date, it.before, it.after) for it in trend.changes if it.subject == MISSING]
    assert sorted(errors) == [("2026-03-10", 0, 1), ("2026-03-13", 1, 0)]


def test_an_error_that_every_run_meets_is_followed_by_its_rate():
    def failures(day, _):
        return [("make", "")] * (2 if day < 10 else 8) + ["make"] * (8 if day < 10 else 2)

    (change,) = [it for it in mf.trend(history(failures)).changes if it.kind == "failure"]
    assert (change.subject, change.unit, change.date) == ("make", "calls", "2026-03-12")
    assert change.after / change.before == pytest.approx(4, rel=0.15)


def test_a_change_late_in_a_day_has_that_day():
    runs = iter(range(160))
    trend = mf.trend(history(lambda *_: ["mypy ."] * (next(runs) >= 86)))
    assert ("mypy", "2026-03-12") in found(trend)


def test_steps_cost_and_success_are_series():
    def facts(day, _):
        return {"cost_usd": 1.0 if day < 5 else 3.0, "passed": day < 15}

    trend = mf.trend(history(lambda day, _: ["ls"] * 40 * (day >= 10), facts))
    dates = {("cost", "2026-03-07"), ("steps", "2026-03-12"), ("success", "2026-03-17")}
    assert dates | {("ORIENT", "2026-03-12")} <= set(found(trend))
    cost = next(it for it in trend.changes if it.subject == "cost")
    assert cost.sentence == "Cost per run rose from $1.00 to $3.00."


def test_the_small_steps_of_a_slow_drift_add_up():
    trend = mf.trend(history(facts=lambda day, _: {"cost_usd": 1 + day / 50}))
    assert trend.changes
    assert all(it.subject == "cost" and it.after > 1.1 * it.before for it in trend.changes)


def test_one_huge_run_is_no_change():
    runs = iter(range(160))
    archive = history(facts=lambda _, it: {"cost_usd": 1e4 if next(runs) == 158 else it.random()})
    assert mf.trend(archive).changes == ()


def test_series_by_week_start_on_monday():
    archive = history(facts=lambda day, _: {"cost_usd": float(day)}, days=10, a_day=2)
    trend = mf.trend(archive, per="week")
    cost = next(it for it in trend.series if it.kind == "cost")
    assert (trend.dates, cost.values, cost.runs) == (("2026-03-02", "2026-03-09"), (3, 8), (14, 6))
    assert mf.trend(archive).per == "day"
    assert mf.trend(history(days=70, a_day=1)).per == "week"
    with pytest.raises(mf.InputError, match="per must be"):
        mf.trend(archive, per="month")


@pytest.mark.parametrize(
    ("uses", "verdict"),
    [(lambda _, user: user == "bo", "explained"), (lambda day, _: day >= 10, "holds")],
)
def test_a_change_says_whether_the_mix_of_users_explains_it(uses, verdict):
    users = []

    def facts(day, random):
        users.append("bo" if random.random() < (0.15 if day < 10 else 0.85) else "al")
        return {"project": f"/home/{users[-1]}/shop", "model": "m1" if day < 10 else "m2"}

    trend = mf.trend(history(lambda day, _: ["mypy ."] * uses(day, users[-1]), facts))
    change = next(it for it in trend.changes if it.subject == "mypy")
    moved = {it.column: (it.value, it.verdict) for it in change.also_moved}
    assert moved["user"] == ("bo", verdict)
    assert moved["model"][0] == "m2"
    assert "model `m2` from" in change.context[0]


def test_a_model_that_only_the_events_name_is_seen():
    events = [
        {"run_id": f"{day}-{hour}", "timestamp": FIRST.replace(day=day, hour=hour)}
        | {"tool_name": "xy"[day > 5], "model": "ab"[day > 5], "user": str(call), "cost_usd": -1.0}
        for day in range(1, 11)
        for hour in range(4)
        for call in range(2)
    ]
    with pytest.warns(mf.MarkovWarning, match="cost_usd is -1"):
        trend = mf.trend(events, taxonomy="tools")
    assert trend.columns_checked == ("model",)
    assert [(it.value, it.before, it.after) for it in trend.changes[0].also_moved] == [("b", 0, 1)]
    assert "model <code>b</code> from 0% to 100%" in trend.to_html()


def test_many_changes_of_one_date_do_not_crowd_out_another():
    def extra(day, random):
        tools = [f"tool{n}" for n in range(12) if day >= 8 and random.random() < 0.8]
        return tools + ["mypy ."] * (day >= 14 and random.random() < 0.6)

    trend = mf.trend(history(extra))
    assert len(trend.changes) > 12
    assert str(trend).count("p = ") <= 6
    assert "Runs that use `mypy` rose" in str(trend)


def test_many_runs_and_distinct_errors_give_one_answer_on_any_threads():
    def noise(day, random):
        junk = [("make", f"error {random.random()}") for _ in range(40)]
        return [*junk, ("pytest", MISSING if random.random() < 0.1 + 0.2 * (day >= 7) else None)]

    archive = history(noise, days=10, a_day=150)
    one, three = (mf.trend(archive, threads=threads).to_dict() for threads in (1, 3))
    assert one == three
    assert (one["changes"][0]["subject"], one["changes"][0]["date"]) == (MISSING, "2026-03-09")


def test_shuffled_dates_rarely_give_a_change():
    archive = history(linting, days=10, a_day=4)
    # At the true rate of 2%, 6 or more of 50 comes once in 2,000 tries.
    assert calibration.false_changes(archive, 50) <= 0.1


def test_runs_without_times_are_named():
    events = pa.table({"run_id": ["a", "b"], "tool_name": ["Read", "Read"]})
    with pytest.raises(mf.InputError, match="no run has a time"):
        mf.trend(events)
    trend = mf.trend(events, runs=pa.table({"run_id": ["a", "b"], "started_at": [FIRST, None]}))
    assert (trend.runs, trend.undated_runs, trend.changes) == (1, 1, ())
    assert "Left out 1 run with no start time." in str(trend)
    assert trend.headline == "Changes cannot be searched for: all runs are of one day."
    assert "<svg" in trend.to_html()


def test_errors_are_masked_and_left_out_with_the_inputs(tmp_path):
    error = f"denied <img src=x> for {KEY} in secretplace"
    archive = history(lambda day, _: [("pytest", error if day >= 10 else None)])
    pq.write_table(archive.events(), tmp_path / "events.parquet")
    pq.write_table(archive.runs().select(["run_id", "started_at"]), tmp_path / "runs.parquet")

    def outputs(*flags):
        words = ["trend", str(tmp_path), "--html", str(tmp_path / "t.html"), *flags]
        screen, data = (
            CliRunner().invoke(main, [*words, it]).stdout for it in ("--full", "--json")
        )
        assert json.loads(data)["changes"][0]["date"] == "2026-03-12"
        return screen, data, (tmp_path / "t.html").read_text("utf-8")

    for output in outputs():
        assert "secretplace" in output
        assert KEY not in output
    assert "<img" not in output
    for output in outputs("--no-inputs"):
        assert "secretplace" not in output
        assert "error 1" in output


def test_the_team_began_to_format_and_lint_together_on_15_january(raw_corpus):
    trend = mf.trend(raw_corpus("team_history"))
    first = trend.changes[0]
    assert (first.subject, first.date) == ("mise run fmt && mise run lint", "2026-01-15")
    # Counted in the files: none of 39 sessions, and then 56.
    assert (first.before, first.runs_before, round(first.after * first.runs_after)) == (0, 39, 56)
    assert "agent_version" in {it.column for it in first.also_moved}


def test_errors_that_come_in_bursts_leave_their_date_open():
    # Of 32 runs each day. Were they independent, the first day alone would fit clearly best.
    failing, runs = [8, 0, 1, 0, 3, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0], iter(range(480))
    archive = history(
        lambda day, _: [("pytest", MISSING)] * (next(runs) % 32 < failing[day]), days=15, a_day=32
    )
    (change,) = [it for it in mf.trend(archive).changes if it.subject == MISSING]
    assert change.earliest == "2026-03-03"
    assert change.latest >= "2026-03-07"
