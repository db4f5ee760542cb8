"""The settings, runs and teams that a release stored still work, and its JSON keeps its keys."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from scripted import act, reply

from markov_fast.agent.command import main as markov
from markov_fast.agent.user_settings import UserSettings
from markov_fast.cli import main

STORED = Path(__file__).parents[1] / "promises" / "0.1.0"
OUTCOME = {"status", "message", "steps", "usage"}
USAGE = {"input_tokens", "output_tokens", "cost_usd"}


@pytest.fixture
def restore(server, home):
    """Puts a stored file into ~/.markov, with its models on the scripted server."""

    def copy(name):
        text = (STORED / name).read_text().replace(":8080/", f":{server.server_port}/")
        (path := home / ".markov" / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    return copy


@pytest.fixture
def invoke(project):
    def run(command, *arguments):
        usual = ["--working-dir", project, "--no-sandbox", "--no-confirm", "--json"]
        result = CliRunner().invoke(command, list(map(str, [*arguments, *usual])))
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return run


def test_settings(restore, invoke, server):
    restore("config.json")
    server.script = [reply("I ran nothing.")]
    outcome = invoke(markov, "-p", "Hello")
    (seen,) = server.seen
    assert seen.body["model"] == "gpt-4o"
    assert seen.headers["authorization"] == "Bearer not-a-real-key-0000"
    assert UserSettings().theme == "nord"
    assert outcome.keys() >= {"schema_version", "trace", *OUTCOME}
    assert outcome["usage"].keys() >= USAGE


def test_a_run_is_resumed_with_its_state_and_last_result(restore, invoke, server):
    restore("config.json")
    run = restore("agent_run.jsonl")
    before = run.read_text()
    server.script = [reply("Done.")]
    assert invoke(markov, "--resume", run, "-p")["status"] == "replied"
    for words in ("Fix add", "Make add add", "it subtracts", "grep -q + calc.py", "exit code 1"):
        assert words in server.seen[0].text
    assert run.read_text().startswith(before)


def test_a_team_decides_as_its_log_says_that_it_did(restore, invoke, server):
    team, log, _ = map(restore, ("team.toml", "decisions.jsonl", "router.json"))
    idle = reply("I ran nothing.")
    choice = json.dumps({"specialist": "Coder"})
    server.script = [choice, act("ls"), reply("Looked.", hand_over="check it"), idle, idle]
    report = invoke(main, "team", team, "zebras", "run tests", "--log", log)

    models = [seen.body["model"] for seen in server.seen]
    assert models == ["chooser", "worker", "worker", "tester", "tester"]
    assert all(words in server.seen[0].text for words in ("the cheapest", "Changes code."))
    assert "Keep changes small." in server.seen[1].text
    rows = [json.loads(line) for line in log.read_text().splitlines()]
    assert [row["decided_by"] for row in rows] == ["coordinator", "sole_choice", "router"] * 2
    for old, new, reported in zip(rows[:3], rows[3:], report["hand_overs"], strict=True):
        assert new.keys() >= old.keys()
        for key in old.keys() - {"version", "time", "dialogue_id", "reviewed"}:
            assert new[key] == reported[key] == pytest.approx(old[key])
    figures = {"coordinator_calls": 1, "coordinator_requests": 1, "calls_avoided": 1}
    assert report.items() >= figures.items()
    assert report.keys() >= {"schema_version", "usage", "trace", "log"}
    assert report["outcomes"][0].keys() >= OUTCOME
