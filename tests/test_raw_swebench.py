"""Two agents' complete traces of the same SWE-bench tasks, against counts made from the files."""

import json
from collections import Counter
from datetime import date

import pytest

import markov_fast as mf


def tables(folder):
    archive = mf.load(folder)
    return [table.to_pylist() for table in (archive.runs(), archive.turns(), archive.events())]


@pytest.fixture(scope="module")
def mini(raw_corpus):
    return tables(raw_corpus("swebench_pair") / "mini-swe-agent")


@pytest.fixture(scope="module")
def swe(raw_corpus):
    return tables(raw_corpus("swebench_pair") / "swe-agent")


def total(rows, column):
    known = [row[column] for row in rows if row[column] is not None]
    return sum(known) if known else None


def test_mini_swe_agent_s_runs_and_turns_have_the_same_totals(mini):
    runs, turns, events = mini
    assert (len(runs), len(events), total(runs, "passed")) == (247, 9_370, 186)
    for rows in (runs, turns):
        assert total(rows, "input_tokens") == 26_407_698 + 138_060_345
        assert total(rows, "cache_read_tokens") == 138_060_345
        assert total(rows, "cache_write_tokens") is None
        assert total(rows, "output_tokens") == 2_725_626
        assert round(total(rows, "cost_usd"), 2) == 112.88


def test_mini_swe_agent_s_refused_replies_are_turns_without_calls(mini):
    _, turns, events = mini
    refused = {(turn["run_id"], turn["turn"]) for turn in turns if turn["kind"] == "rejected"}
    assert (len(turns), len(refused), len({run for run, _ in refused})) == (9_703, 333, 136)
    assert not refused & {(event["run_id"], event["turn"]) for event in events}
    assert {turn["rejection"] for turn in turns} == {
        None,
        "Please always provide EXACTLY ONE action in triple backticks, found N actions.",
    }


def test_mini_swe_agent_s_calls_have_times_and_outcomes(mini):
    runs, turns, events = mini
    days = {date(2025, 11, 18), date(2025, 11, 19)}
    for rows, column in [(runs, "started_at"), (turns, "timestamp"), (events, "timestamp")]:
        assert {row[column].date() for row in rows} == days
    outcomes = Counter(event["outcome"] for event in events)
    assert (outcomes["timeout"], outcomes["unanswered"], outcomes[None]) == (15, 0, 0)
    assert {event["prompt"] for event in events} == {0}
    assert {run["agent_version"] for run in runs} == {"1.15.0"}
    # The trace of pylint-7080 saves no submission, but the harness applied one, and it knows best.
    assert Counter(run["has_patch"] for run in runs) == {True: 247}


def test_swe_agent_has_totals_for_whole_runs_and_no_times_or_model(swe):
    runs, turns, events = swe
    assert (len(runs), len(turns), len(events), total(runs, "passed")) == (246, 7_798, 7_798, 86)
    assert (total(runs, "input_tokens"), total(runs, "output_tokens")) == (125_376_484, 1_188_922)
    assert round(total(runs, "cost_usd"), 2) == 393.96
    for column in ("cache_read_tokens", "cache_write_tokens", "started_at", "model"):
        assert {run[column] for run in runs} == {None}
    assert total(turns, "input_tokens") is None
    # The three that results.json lists under no_generation.
    assert Counter(run["has_patch"] for run in runs) == {True: 243, False: 3}


def test_swe_agent_s_own_tools_say_how_they_ended(swe):
    events = swe[2]

    def of(tool, column):
        return Counter(event[column] for event in events if event["tool_name"] == tool)

    assert of("find_file", "outcome") == {"empty": 146, "ok": 133, "failed": 44}
    # The linter rejects 210 edits. Another 47 are malformed, or are made with no file open.
    assert of("edit", "is_error") == {True: 210, False: 2_038}
    assert of("edit", "outcome") == {"failed": 257, "ok": 1_991}
    assert Counter(event["outcome"] for event in events)["timeout"] == 27


def test_the_agents_are_compared_on_the_same_tasks_and_projects(mini, swe):
    passed = [{run["task_id"] for run in runs if run["passed"]} for runs in (mini[0], swe[0])]
    both = passed[0] & passed[1]
    assert (len(both), len(passed[0] - both), len(passed[1] - both)) == (80, 106, 6)
    for run in mini[0] + swe[0]:
        assert run["task_id"].startswith(run["project"].replace("/", "__") + "-")


def test_a_turn_has_the_sizes_of_its_messages(raw_corpus):
    path = min(raw_corpus("swebench_pair").glob("mini-swe-agent/trajs/*/*.traj.json"))
    _, task, reply, result, *_ = json.loads(path.read_text(encoding="utf-8"))["messages"]
    _, [turn, *_], [event, *_] = tables(path)
    reasoning = reply["extra"]["response"]["choices"][0]["message"].get("reasoning") or ""
    assert turn["prompt_chars"] == len(task["content"])
    assert turn["reply_chars"] == len(reply["content"]) + len(reasoning)
    assert event["output_chars"] == len(result["content"])
