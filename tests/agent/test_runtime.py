import ast
import json
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel, Field
from scripted import Scripted, act, reply

from markov_fast.agent import Budget, Limits, Stopped, Usage, run, runtime


class Address(BaseModel):
    city: str = ""


class Notes(BaseModel):
    goal: str
    count: int = Field(default=0, description="how many were seen")
    shelves: dict[str, str] = {}
    address: Address = Address()


def start(model, act=str.upper, **limits):
    budget = Budget(Limits(**limits))
    return run(model, Notes(goal="g"), instructions="Be", request="Go", act=act, budget=budget)


@pytest.mark.parametrize(
    ("target", "patch", "merged"),
    [  # From appendix A of RFC 7386.
        ({"a": "b"}, {"b": "c"}, {"a": "b", "b": "c"}),
        ({"a": "b", "b": "c"}, {"a": None}, {"b": "c"}),
        ({"a": {"b": "c"}}, {"a": {"b": "d", "c": None}}, {"a": {"b": "d"}}),
        ({"a": [{"b": "c"}]}, {"a": [1]}, {"a": [1]}),
        ({"e": None}, {"a": 1}, {"e": None, "a": 1}),
        ([1, 2], {"a": "b", "c": None}, {"a": "b"}),
        ({}, {"a": {"bb": {"ccc": None}}}, {"a": {"bb": {}}}),
    ],
)
def test_merge_follows_the_standard(target, patch, merged):
    before = json.dumps(target)
    assert runtime.merge(target, patch) == merged
    assert json.dumps(target) == before


def test_a_prompt_holds_the_state_and_only_the_last_exchange():
    model = Scripted(
        act("first", shelves={"1": "tea", "2": "jam"}, count=2),
        act("second", shelves={"1": None}, count=None),
        reply("done"),
    )
    events = list(start(model))
    assert [(e.step, e.action, e.observation, e.reply) for e in events] == [
        (1, "first", "FIRST", None),
        (2, "second", "SECOND", None),
        (3, None, None, "done"),
    ]
    assert events[0].state.shelves == {"1": "tea", "2": "jam"}
    assert model.prompts[2].user == (
        "<request>\nGo\n</request>\n"
        '<state>\n{"goal":"g","count":0,"shelves":{"2":"jam"},"address":{"city":""}}\n</state>\n'
        "<last_action>\nsecond\n</last_action>\n<observation>\nSECOND\n</observation>"
    )
    assert len({prompt.system for prompt in model.prompts}) == 1
    assert "how many were seen" in model.prompts[0].system


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        ("I shall list the files.", "no JSON object"),
        ('{"state_patch": {}, "action": "rm', "not valid"),
        (act("draft") + ' No: {"state_patch": {}, "action": "rm', "not valid"),
        (act("rm", count="many", goal="changed"), "count: Input should be a valid integer"),
        (act("rm", goal=None), "goal: Field required"),
        (act("rm", colour="red"), "colour: Extra inputs"),
        (act("rm", address={"street": "x"}), "address.street: Extra inputs"),
        (act("rm", goal="x" * 500), "over 200"),
        (act("rm \ud800"), "Invalid JSON"),
        (act("rm", count=float("nan")), "Out of range"),
        (act(" "), "exactly one"),
        ('{"state_patch": {}, "action": "rm", "reply": "done"}', "exactly one"),
        ('{"state_patch": [], "action": "rm"}', "state_patch"),
        pytest.param('{"state_patch": ' + "[" * 100_000, "too deeply", id="deep"),
    ],
)
def test_a_bad_answer_changes_nothing_and_is_retried_with_its_error(answer, complaint):
    model, done = Scripted(answer, act("ls"), reply("done")), []
    first, _ = start(model, lambda action: done.append(action) or "", state_chars=200)
    assert done == ["ls"]
    assert first.state == Notes(goal="g")
    assert complaint in first.rejected[0]
    assert first.usage == Usage(200, 20, 0.02)
    assert [complaint in prompt.user for prompt in model.prompts] == [False, True, False]


def test_json_is_found_among_prose_and_fences():
    answer = reply('use {"action": 1}', shelves={"reply": "x"})
    (event,) = start(Scripted(f"Think {{a}} first.\n```json\n{answer}\n```\nDone."))
    assert event.reply == 'use {"action": 1}'


def test_retries_are_bounded():
    model = Scripted(*["?"] * 9)
    with pytest.raises(Stopped) as stop:
        list(start(model, retries=2))
    assert (stop.value.reason, len(model.prompts)) == ("invalid_answers", 3)


@pytest.mark.parametrize(
    ("limit", "reason", "steps"),
    [
        ({"steps": 2}, "step_limit", 2),
        ({"cost_usd": 0.025}, "cost_limit", 3),
        ({"seconds": 1e-9}, "time_limit", 0),
    ],
)
def test_limits_stop_a_run_without_losing_its_last_observation(limit, reason, steps):
    events = []
    with pytest.raises(Stopped) as stop:
        events.extend(start(Scripted(*[act("a")] * 9), **limit))
    assert stop.value.reason == reason
    assert [event.observation for event in events] == ["A"] * steps


def test_the_prompt_is_bounded_whatever_is_done_or_seen():
    model = Scripted(act("a" * 10**6), reply("done"))
    list(start(model, lambda _: "start" + "." * 10**6 + "end", observation_chars=100))
    assert len(model.prompts[1].user) < 2_400
    assert "start." in model.prompts[1].user
    assert ".end" in model.prompts[1].user
    with pytest.raises(ValueError, match="the request has 2 characters"):
        next(start(model, request_chars=1))


def test_clip_never_exceeds_its_size():
    assert all(len(runtime.clip("x" * 70, most)) <= most for most in range(1, 80))


def test_the_runtime_can_be_copied_out():
    nodes = list(ast.walk(ast.parse(Path(runtime.__file__).read_text())))
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    assert {name.split(".")[0] for name in names} - sys.stdlib_module_names == {"pydantic"}
