"""A file that is recognised and holds calls, but gives none, is named."""

import json
from pathlib import Path

import pytest

import markov_fast as mf
from markov_fast.errors import InputError

OTHER = Path(__file__).parent / "formats" / "codex_exec.jsonl"
CALL = {"name": "bash", "arguments": {"command": "ls"}}
TAGGED = '<invoke name="bash">\n<parameter name="command">ls</parameter>\n</invoke>'


def chat(reply, asked="Go", **more):
    messages = [{"role": "user", "content": asked}, {"role": "assistant", "content": "", **reply}]
    return {"messages": messages, **more}


def claude(**message):
    return {"type": "assistant", "sessionId": "s", "message": message}


def span(id, trace="t", **attributes):
    return {"trace_id": trace, "span_id": id, "attributes": attributes}


def model_span(side):
    name = f"llm.{side}_messages.0.message.tool_calls.0.tool_call.function.name"
    return span("1", **{"openinference.span.kind": "LLM", name: "bash"})


def load(folder, *records):
    for number, record in enumerate(records):
        (folder / f"{number}.jsonl").write_text(json.dumps(record))
    return mf.load([folder, OTHER], strict=True)


@pytest.mark.parametrize(
    "record",
    [
        chat({"toolInvocations": [CALL]}),
        chat({"content": [{"type": "toolCall", **CALL}]}),
        chat({"content": "[TOOL_CALLS]" + json.dumps([CALL])}),
        claude(content=[], steps=[{"functionCall": CALL}]),
        claude(role="assistant", content=[{"type": "text", "text": TAGGED}]),
        model_span("output"),
    ],
)
def test_calls_in_an_unknown_form_are_reported(tmp_path, record):
    with pytest.raises(InputError, match=r"0\.jsonl, line 1: there is a tool call here"):
        load(tmp_path, record)
    with pytest.warns(UserWarning, match=r"0\.jsonl"):
        mf.load([tmp_path, OTHER])


@pytest.mark.parametrize(
    "record",
    [
        chat({"content": "Done", "tool_calls": [], "function_call": None}),
        chat({}, tools=[{"type": "function", "function": {"name": "ls", "parameters": {}}}]),
        chat({}, function_call={"name": "ls"}, tool_choice={"type": "tool_use", "name": "ls"}),
        chat({}, expected={"tool_calls": [CALL]}),
        chat({}, asked=TAGGED),
        claude(role="assistant", content=[{"type": "text", "text": f"Write {TAGGED} to call it."}]),
        model_span("input"),
    ],
)
def test_a_chat_without_calls_is_no_fault(tmp_path, record):
    assert load(tmp_path, record).runs().num_rows == 2


def test_a_trace_may_have_its_calls_in_another_file(tmp_path):
    call = span("2", **{"openinference.span.kind": "TOOL", "tool.name": "lookup"})
    names = load(tmp_path, model_span("output"), call).events()["tool_name"].to_pylist()
    assert names.count("lookup") == 1
