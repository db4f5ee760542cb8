import json
from contextlib import closing

import pytest
from scripted import HANG, Raw, Scripted, act, reply

import markov_fast as mf
from markov_fast.agent import Budget, Limits, ModelClient
from markov_fast.agent.coder import CodingAgent
from markov_fast.agent.trace import Trace
from markov_fast.errors import InputError


@pytest.mark.filterwarnings("ignore::pydantic_ai.exceptions.DeprecatedModelWarning")
@pytest.mark.parametrize("name", ["openai:gpt-4o", "anthropic:claude-sonnet-4-5"])
def test_a_failing_test_is_fixed_through_every_kind_of_fault(server, make_shell, trace, name):
    server.script = [
        act("python -B test_calc.py", task="fix add", facts={"test": "test_calc.py"}),
        *(Raw(429), Raw(503), HANG, Raw(200, b"<html>")),
        '{"state_patch": {"task": "lost"}, "action": "rm calc',
        act("rm calc.py", task="lost", facts=["wrong type"]),
        act("sed -i 's/-/+/' calc.py", edits={"calc.py": "plus"}, facts={"bug": "a - b"}),
        act("python -B test_calc.py"),
        reply("Fixed.", verification="passes"),
    ]
    client = ModelClient(server.model(name), timeout=1.5, backoff=0)
    outcome = CodingAgent(client, make_shell(sandbox=True), trace).turn("Fix the test", Budget())
    assert (outcome.status, outcome.message, outcome.steps) == ("replied", "Fixed.", 4)
    assert [step.result.exit_code for step in trace.steps[:3]] == [1, 0, 0]
    assert trace.steps[-1].state == {
        "task": "fix add",
        "plan": [],
        "facts": {"test": "test_calc.py", "bug": "a - b"},
        "failed_approaches": {},
        "edits": {"calc.py": "plus"},
        "verification": "passes",
    }
    assert (client.calls, len(server.seen), trace.usage.input_tokens) == (6, 10, 6000)
    assert all("AssertionError" in seen.text for seen in server.seen[1:8])
    assert "AssertionError" not in server.seen[8].text
    assert not any("private musing" in seen.text for seen in server.seen)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([reply("I ran nothing. Which file?")], "I ran nothing. Which file?"),
        ([reply("Fixed."), act("true"), reply("Fixed.")], "Fixed."),
        ([reply("Fixed.")] * 2, "I ran nothing, so none of this is checked. Fixed."),
        (
            [act("declined"), reply("Fixed."), reply("Fixed.")],
            "I ran nothing, so none of this is checked. Fixed.",
        ),
    ],
)
def test_success_is_not_claimed_without_running_anything(make_shell, trace, answers, message):
    model, shell = Scripted(*answers), make_shell(confirm=True, approve=lambda c: c == "true")
    assert CodingAgent(model, shell, trace).turn("Fix it", Budget()).message == message
    assert not model.answers


def test_a_new_turn_sees_the_question_it_answers(make_shell, trace):
    model = Scripted(reply("I ran nothing. Tabs or spaces?", task="format"), reply("I ran nothing"))
    agent = CodingAgent(model, make_shell(), trace)
    agent.turn("Format it", Budget())
    agent.turn("The former", Budget())
    assert all(text in model.prompts[1].user for text in ("Tabs or", "former", '"task":"format"'))


def test_a_run_cut_off_anywhere_resumes(make_shell, trace, project):
    shell = make_shell()
    model = Scripted(act("echo one", task="count"), act("echo two"))
    assert CodingAgent(model, shell, trace).turn("Count", Budget(Limits(steps=2))).steps == 2
    trace.close()
    saved = trace.path.read_bytes()
    for length in range(saved.index(b'{"type": "model_call"'), len(saved), 37):
        trace.path.write_bytes(saved[:length])
        whole = [json.loads(line) for line in saved[:length].split(b"\n")[:-1]]
        kinds = [record["type"] for record in whole]
        with closing(Trace.resume("", project)) as resumed:
            model = Scripted(act(":"), reply("Done."))
            assert CodingAgent(model, shell, resumed).turn("", Budget()).replied
            assert len(resumed.steps) == kinds.count("step") + 2
        prompt = model.prompts[0].user
        assert ('"task":"count"' in prompt) == ("step" in kinds)
        assert ("interrupted" in prompt) == (kinds[-1] == "step")
        assert all(map(json.loads, trace.path.read_text().splitlines()))


def test_a_run_that_cannot_be_resumed_says_why(make_shell, trace, project):
    with pytest.raises(InputError, match="no run to resume"):
        Trace.resume("", project)
    CodingAgent(Scripted(reply("I ran nothing.")), make_shell(), trace).turn("Hi", Budget())
    with pytest.raises(InputError, match="still in use"):
        Trace.resume(trace.path.stem, project)
    trace.close()
    saved = trace.path.read_text()
    for content, cause in [
        (saved.replace('"version": 1', '"version": 2'), "version 2"),
        (saved.replace('"usage"', '"usage'), "line 3"),
        ("some other file", "not a run"),
    ]:
        trace.path.write_text(content)
        with pytest.raises(InputError, match=cause):
            Trace.resume(str(trace.path), project)
        assert trace.path.read_text() == content


def test_a_stuck_agent_is_told_and_then_stopped(make_shell, trace):
    model = Scripted(*[act("cat calc.py")] * 20)
    outcome = CodingAgent(model, make_shell(), trace).turn("Read", Budget())
    assert (outcome.status, outcome.steps) == ("stuck", 6)
    assert ["[monitor]" in prompt.user for prompt in model.prompts] == [False] * 3 + [True] * 3


def test_edits_that_never_mend_a_test_are_a_loop_too(make_shell, trace):
    edits = [act(f"echo '# {attempt}' >> calc.py") for attempt in range(9)]
    model = Scripted(*(step for edit in edits for step in (act("python test_calc.py"), edit)))
    outcome = CodingAgent(model, make_shell(), trace).turn("Fix", Budget())
    assert (outcome.status, outcome.steps) == ("stuck", 11)
    assert "failure loop" in outcome.message


def test_an_agent_that_takes_the_hint_goes_on(make_shell, trace):
    model = Scripted(*[act("cat calc.py")] * 5, act("ls"), reply("Done."))
    assert CodingAgent(model, make_shell(), trace).turn("Read", Budget()).replied


@pytest.mark.parametrize(
    "lap",
    [
        ["grep -n word{0} file{0}", "cat file{0}"],
        ["grep -r absent{0} .", "cat calc.py"],
        ["ls", "cat file{0}"],
    ],
)
def test_a_long_audit_is_not_stuck(make_shell, trace, project, lap):
    for number in range(20):
        (project / f"file{number}").write_text(f"word{number}\n")
    commands = [command.format(number) for number in range(20) for command in lap]
    model = Scripted(*map(act, commands), reply("Audited."))
    assert CodingAgent(model, make_shell(), trace).turn("Audit", Budget()).replied
    assert not any("without trying anything" in prompt.user for prompt in model.prompts)


def test_a_long_round_that_brings_nothing_new_is_stuck(make_shell, trace):
    model = Scripted(*[act(f"echo {number}") for number in range(20)] * 3)
    outcome = CodingAgent(model, make_shell(), trace).turn("Read", Budget())
    assert (outcome.status, outcome.steps) == ("stuck", 20 + 24)
    assert ["[monitor]" in prompt.user for prompt in model.prompts].index(True) == 20 + 12


def test_the_projects_instructions_are_followed_within_a_bound(make_shell, trace, repository):
    def system():
        model = Scripted(reply("I ran nothing."))
        CodingAgent(model, make_shell(repository / "part"), trace).turn("Hi", Budget())
        return model.prompts[0].system

    bare = system()
    (repository.parent / "AGENTS.md").write_text("Not of this project.")
    (repository / "part" / "AGENTS.md").symlink_to(repository.parent / "AGENTS.md")
    assert system() == bare
    (repository / "part" / "AGENTS.md").unlink()
    (repository / "AGENTS.md").write_text(f"Use tabs. {'x' * 100_000} Run make.")
    (repository / "part" / "AGENTS.md").write_text("Here, spaces.")
    full = system()
    assert full.index("Use tabs.") < full.index("Run make.") < full.index("Here, spaces.")
    assert 7_900 < len(full) - len(bare) < 8_200


def test_saved_runs_are_analysed(make_shell, trace):
    commands = ["cat calc.py", "python test_calc.py", "sed -i 's/-/+/' calc.py"]
    model = Scripted("not JSON", *map(act, commands))
    CodingAgent(model, make_shell(), trace).turn("Fix", Budget(Limits(steps=3)))
    archive = mf.load(trace.path.parent)
    events, (run,) = archive.events().to_pydict(), archive.runs().to_pylist()
    assert (events["tool_input"], events["state"]) == (commands, ["READ", "TEST", "EDIT"])
    assert (events["is_error"], events["cost_usd"]) == ([False, True, False], [0.02, 0.01, 0.01])
    assert (run["run_id"], run["exit_status"]) == (trace.path.stem, "step_limit")
    assert (run["input_tokens"], run["cost_usd"]) == (400, pytest.approx(0.04))

    newer = trace.path.read_text().replace('"version": 1', '"version": 2')
    trace.path.with_name("newer.jsonl").write_text(newer)
    with pytest.warns(mf.MarkovWarning, match="not version 1"):
        assert mf.load(trace.path.parent).runs().num_rows == 1
