import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from scripted import act, reply

import markov_fast as mf
from markov_fast.agent.command import main as markov
from markov_fast.cli import main

EXAMPLE = Path(__file__).parents[2] / "examples" / "team.toml"
UNSURE = "zebras, perhaps"


def choose(name):
    return json.dumps({"specialist": name})


def finish(**patch):
    return reply("I ran nothing.", **patch)


@pytest.fixture
def team(server, project, tmp_path):
    """Runs the example team. The server tells the coordinator's requests by their model."""

    def invoke(*arguments, changes=()):
        text = f'model = "{server.model("local:worker")}"\n{EXAMPLE.read_text()}'
        own = f'[coordinator]\nmodel = "{server.model("local:coordinator")}"'
        for old, new in [("[coordinator]", own), *changes]:
            text = text.replace(old, new)
        (tmp_path / "team.toml").write_text(text)
        usual = ["team", str(tmp_path / "team.toml"), "--working-dir", str(project), "--json"]
        result = CliRunner().invoke(main, [*usual, *arguments], catch_exceptions=False)
        result.report = json.loads(result.stdout or "null")
        result.models = [seen.body["model"] for seen in server.seen]
        return result

    return invoke


def routes(result):
    return [(each["destination"], each["decided_by"]) for each in result.report["hand_overs"]]


def test_direct_routes_never_reach_the_coordinator(team, server, sandbox):
    server.script = [
        act("sed -i 's/-/+/' calc.py", edits={"calc.py": "plus"}),
        reply("Changed.", hand_over="run the tests"),
        act("python test_calc.py"),
        reply("They pass."),
    ]
    result = team("fix the bug in the parser")
    assert (result.exit_code, result.models) == (0, ["worker"] * 4)
    assert routes(result) == [("Coder", "router"), ("Tester", "router")]
    assert (result.report["coordinator_calls"], result.report["calls_avoided"]) == (0, 2)
    assert all(text in server.seen[3].text for text in ("You are Tester", "plus", "exit code 0"))
    assert mf.load(result.report["trace"]).events()["state"].to_pylist() == ["EDIT", "TEST"]
    resumed = CliRunner().invoke(markov, ["--resume", result.report["trace"], "-p", "Go"])
    assert "a team's run" in resumed.stderr


@pytest.mark.parametrize("is_direct", [True, False])
def test_permissions_hold_however_a_specialist_is_chosen(team, server, project, sandbox, is_direct):
    server.script = [choose("Reviewer")] * (not is_direct) + [act("rm calc.py"), reply("Done.")]
    result = team("review the diff" if is_direct else UNSURE)
    assert result.models.count("coordinator") == result.report["coordinator_calls"] == 1 - is_direct
    assert "Read-only" in server.seen[-1].text
    assert (project / "calc.py").exists()


def test_neither_router_nor_coordinator_can_pick_who_is_not_allowed(team, server):
    server.script = [choose("Coder"), choose("Tester"), finish()]
    result = team("fix the bug in the parser", "--allow", "Tester", "--allow", "Reviewer")
    assert routes(result) == [("Tester", "coordinator")]
    assert result.models.count("coordinator") == result.report["coordinator_calls"] == 2


@pytest.mark.parametrize(
    ("first", "changes", "status", "calls"),
    [
        ("rename the function", [("hand_overs = 6", "hand_overs = 3")], "hand_over_limit", 3),
        ("rename the function", [("steps = 60", "steps = 2")], "step_limit", 2),
        ("review the diff", [], "not_allowed", 1),
    ],
)
def test_hand_overs_are_bounded(team, server, first, changes, status, calls):
    server.script = [finish(hand_over="run the tests"), finish(hand_over="rename the function")] * 5
    result = team(first, changes=changes)
    assert (result.exit_code, result.report["outcomes"][0]["status"]) == (1, status)
    assert len(server.seen) == calls


def test_the_log_trains_a_router_that_the_team_can_use(team, server, tmp_path):
    server.script = [choose("Reviewer"), finish(), finish()]
    log = Path(team(UNSURE, "run the tests").report["log"])
    rows = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(row["previous_destination"], row["decided_by"]) for row in rows] == [
        (None, "coordinator"),
        ("Reviewer", "router"),
    ]
    with pytest.warns(mf.MarkovWarning, match="not reviewed"):
        assert mf.Router.fit(log).destinations == ("Reviewer",)
    log.write_text(log.read_text().replace('"reviewed": false', '"reviewed": true') * 10)
    mf.Router.fit(log).save(tmp_path / "router.json")
    server.script = [finish()]
    result = team(UNSURE, changes=[("[limits]", '[router]\nfile = "router.json"\n[limits]')])
    assert routes(result) == [("Reviewer", "router")]


@pytest.mark.parametrize(
    ("arguments", "change", "advice"),
    [
        ([], ("version = 1", "version = 2"), "team.toml: it is version 2"),
        ([], ("version = 1", "version ="), "line 3"),
        ([], ('["read"]', '["root"]'), "specialists.Reviewer.permissions.0"),
        ([], ("hands_to = []", 'hands_to = ["Nobody"]'), "'Nobody', who is not a specialist"),
        ([], ("steps = 60", "step = 60"), "limits.step: Extra"),
        ([], ("[limits]", '[router]\nfile = "absent.json"\n[limits]'), "absent.json"),
        (["--allow", "Nobody"], ("", ""), "no specialist 'Nobody'"),
        (["--no-sandbox", "--no-confirm"], ("", ""), "cannot be enforced"),
    ],
)
def test_a_bad_team_is_refused_before_any_call(team, arguments, change, advice):
    result = team("run the tests", *arguments, changes=[change])
    assert (result.exit_code, result.models) == (2, [])
    assert advice in result.stderr
