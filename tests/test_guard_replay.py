import json
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import billed
from hooked import (
    PROMPT,
    bash,
    compile_once,
    edit,
    event,
    failing,
    glob,
    read,
    stuck,
    write_transcript,
)
from markov_fast.analysis.intervals import dealt
from markov_fast.cli import main
from markov_fast.hook.serving import answer


def run(*arguments):
    return CliRunner().invoke(main, ["guard", *map(str, arguments)], catch_exceptions=False)


def replayed(*arguments):
    result = run("--replay", *arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def rule(replay, name):
    (found,) = (it for it in replay["rules"] if it["name"] == name)
    return tuple(
        found[key] for key in ("runs_stopped", "steps_saved", "cost_saved_usd", "passes_lost")
    )


def table(path, runs):
    """A run is (files read, whether it passed), and a step costs 10 cents."""
    rows = [
        {"run_id": f"r{n}", "task_id": f"t{n:03}", "tool_name": "Read", "tool_input": file}
        | {"output_hash": file, "cost_usd": 0.1, "passed": passed}
        for n, (files, passed) in enumerate(runs)
        for file in files
    ]
    pq.write_table(pa.Table.from_pylist(rows), path / "events.parquet")
    return path / "events.parquet"


def test_hook_and_replay_speak_at_the_same_steps(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    compile_once(monkeypatch)
    chance, calls = random.Random(1), []
    while len(calls) < 700:
        calls += chance.choice(
            [
                stuck(chance.randrange(7)),
                stuck(chance.randrange(7), bash("python repro.py", "None")),
                [glob("*.x", len(calls)), read(f"{chance.randrange(3)}.py")] * chance.randrange(5),
                [edit(len(calls)), bash("pytest -q", "3 passed in 0.1s")],
                [failing("make", "ValueError: no")] * chance.randrange(5),
            ]
        )
    # The stretch between the prompts is longer than the hook remembers.
    calls = [*calls[:40], PROMPT, *calls[40:640], PROMPT, *calls[640:]]
    replies = [(call, answer(event(call))) for call in calls]
    of_steps = [reply for call, reply in replies if call is not PROMPT]
    live = [step for step, reply in enumerate(of_steps, 1) if reply]
    replay = replayed(write_transcript(tmp_path / "s.jsonl", calls))
    warnings = replay["warned_runs"][0]["warnings"]
    assert [it["step"] for it in warnings] == live
    assert replay["warnings"] == len(live) > 50
    assert {it["type"] for it in warnings} == {"failure", "degenerate"}


def test_what_is_saved_is_what_follows_the_stop(tmp_path):
    runs = [("aaaabcde", True), ("aaab", False), ("aaa", True), ("abcde", True), ("abcdef", None)]
    replay = replayed(table(tmp_path, runs), "--max-steps", 5, "--max-cost", 0.3)
    assert (replay["warnings"], replay["runs_warned"]) == (4, 3)
    assert [len(it["warnings"]) for it in replay["warned_runs"]] == [2, 1, 1]
    assert rule(replay, "degenerate_1") == (2, 5 + 1, pytest.approx(0.6), 1)
    assert rule(replay, "degenerate_2") == (1, 4, pytest.approx(0.4), 1)
    assert rule(replay, "failure_1") == (0, 0, 0, 0)
    assert rule(replay, "max_steps") == (2, 3 + 1, pytest.approx(0.4), 1)
    assert rule(replay, "max_cost") == (4, 5 + 1 + 2 + 3, pytest.approx(1.1), 2)
    assert (replay["recommended"], replay["trial"]["outcome"]) == (None, "few_passes")


def test_dollars_are_those_of_the_later_turns_and_are_called_estimates(tmp_path):
    both = billed.read("a.py", 10) + billed.read("b.py", 10)
    turns = [
        billed.turn(0, 1000, 100, calls=both),
        billed.turn(1000, 500, 100, calls=billed.read("c.py", 10)),
        billed.turn(1500, 200, 50, text="Done."),
    ]
    billed.write(tmp_path / "s.jsonl", turns)
    (tmp_path / "prices.json").write_text(json.dumps({billed.OPUS: billed.ROUND}))
    arguments = tmp_path / "s.jsonl", "--prices", tmp_path / "prices.json", "--max-steps", 1
    replay = replayed(*arguments)
    later = (1000 + 500 * 20 + 100 * 100) + (1500 + 200 * 20 + 50 * 100)
    assert rule(replay, "max_steps") == (1, 2, pytest.approx(later / 1e6), None)
    assert (replay["recommended"], replay["trial"]["outcome"]) == (None, "no_verdicts")
    assert "estimated cost saved" in run("--replay", *arguments).stdout


def test_a_total_alone_is_spread_evenly_and_said_to_be(tmp_path):
    (tmp_path / "events.csv").write_text("run_id,tool_name\n" + "a,Read\n" * 4 + "b,Read\n" * 4)
    (tmp_path / "runs.csv").write_text("run_id,cost_usd,passed\na,2,true\nb,,false\n")
    replay = replayed(tmp_path / "events.csv", "--runs", tmp_path / "runs.csv", "--max-steps", 1)
    assert rule(replay, "max_steps") == (2, 6, 1.5, 1)
    notes = " ".join(replay["notes"])
    assert "Of 1 run only the total" in notes
    assert "leave out 1 run without a cost" in notes


@pytest.mark.parametrize(
    ("loopers_pass", "outcome"),
    [((False, False), "holds"), ((False, True), "fails"), ((True, False), "none_chosen")],
)
def test_a_rule_is_chosen_on_some_tasks_and_judged_on_the_others(tmp_path, loopers_pass, outcome):
    halves = dealt(120, 2, 0)
    loops = np.arange(120) % 4 == 0
    runs = [
        ("aaaaaaaa", loopers_pass[half]) if is_loop else ("abcdefgh", True)
        for half, is_loop in zip(halves, loops, strict=True)
    ]
    replay = replayed(table(tmp_path, runs), "--html", tmp_path / "guard.html")
    assert replay["trial"]["outcome"] == outcome
    assert replay["recommended"] == ("degenerate_1" if outcome == "holds" else None)
    if outcome != "none_chosen":
        assert replay["trial"]["held_out"]["steps_saved"] == 5 * loops[halves == 1].sum()
    page = (tmp_path / "guard.html").read_text()
    assert replay["recommendation"] in page
    assert "Stop a run at its first degenerate warning: runs stopped 30" in page


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["runs/"], "a PATH needs --replay"),
        (["--max-steps", "5"], "--max-steps needs --replay"),
        (["--replay", "x", "--max-cost", "nan"], "--max-cost"),
        (["--replay", "--print-config"], "either"),
    ],
)
def test_misuse_is_explained(arguments, cause):
    result = run(*arguments)
    assert result.exit_code == 2
    assert cause in result.stderr
