"""Messages of the model APIs, and logs of requests, on simulated records."""

import json

import pytest

from tabled import rows, write

START = 1_767_225_600
PROMPT = {"role": "user", "content": "Fix it"}


def chat(command, tokens):
    """A reply as the history has it, its result, and the response that it came in."""
    call = {"id": command, "function": {"name": "bash", "arguments": command}}
    message = {"role": "assistant", "content": None, "tool_calls": [call]}
    usage = {"prompt_tokens": tokens, "prompt_tokens_details": {"cached_tokens": 4}}
    response = {"choices": [{"message": message}], "usage": usage, "created": START + tokens}
    return [message], {"role": "tool", "tool_call_id": command, "content": "ok"}, response


def responses(command, tokens):
    call = {"type": "function_call", "call_id": command, "name": "bash", "arguments": command}
    items = [{"type": "reasoning", "summary": []}, call]
    usage = {"input_tokens": tokens, "input_tokens_details": {"cached_tokens": 4}}
    response = {"id": f"resp_{command}", "output": items, "usage": usage}
    return items, {"type": "function_call_output", "call_id": command, "output": "ok"}, response


def anthropic(command, tokens):
    block = {"type": "tool_use", "id": command, "name": "bash", "input": {"command": command}}
    message = {"role": "assistant", "content": [block]}
    result = {"type": "tool_result", "tool_use_id": command, "content": "ok"}
    usage = {"input_tokens": tokens - 4, "cache_read_input_tokens": 4}
    return [message], {"role": "user", "content": [result]}, {**message, "usage": usage}


def bedrock(command, tokens):
    block = {"toolUse": {"toolUseId": command, "name": "bash", "input": {"command": command}}}
    message = {"role": "assistant", "content": [block]}
    result = {"toolResult": {"toolUseId": command, "content": [{"text": "ok"}]}}
    usage = {"inputTokens": tokens - 4, "cacheReadInputTokens": 4}
    response = {"output": {"message": message}, "usage": usage}
    return [message], {"role": "user", "content": [result]}, response


def log(api):
    history, key = [PROMPT], "input" if api is responses else "messages"
    for command, tokens in zip("abc", (10, 20, 30), strict=True):
        reply, result, response = api(command, tokens)
        yield {"request": {"model": "m", key: history}, "response": response, "cost": tokens / 8}
        history = [*history, *reply, result]


def assert_three_replies(path):
    events = [("a", 0, 0, 2), ("b", 1, 0, 2), ("c", 2, 0, None)]
    assert rows(path, "events", "tool_input turn prompt output_chars") == events
    turns = [(10, 4, 1.25, 6), (20, 4, 2.5, None), (30, 4, 3.75, None)]
    assert rows(path, "turns", "input_tokens cache_read_tokens cost_usd prompt_chars") == turns
    assert rows(path, "runs", "input_tokens cost_usd") == [(60, 7.5)]


@pytest.mark.parametrize("api", [chat, responses, anthropic, bedrock])
def test_each_reply_in_a_request_log_is_a_turn_with_its_own_figures(tmp_path, api):
    assert_three_replies(write(tmp_path / "log", *log(api)))


def test_requests_that_name_the_previous_response_are_one_run(tmp_path):
    first, *later = log(responses)
    first["request"]["input"] = PROMPT["content"]
    for record, previous in zip(later, "ab", strict=True):
        request = record["request"]
        request |= {"input": request["input"][-1:], "previous_response_id": f"resp_{previous}"}
    assert_three_replies(write(tmp_path / "log", first, *later))


def test_a_request_sent_again_is_paid_again_and_a_failed_one_is_no_turn(tmp_path):
    first, second, third = log(chat)
    dropped = {**second, "response": chat("x", 15)[2]}
    failed = {"request": third["request"], "response": {"error": {"code": 503}}}
    path = write(tmp_path / "log", first, dropped, second, failed, third)
    assert rows(path, "events", "tool_input timestamp") == [("a", 10), ("b", 20), ("c", 30)]
    assert rows(path, "runs", "input_tokens exit_status started_at") == [(75, None, 10)]
    path = write(tmp_path / "log", first, second, failed)
    assert rows(path, "runs", "input_tokens exit_status") == [(30, "api_error")]
    assert rows(path, "turns", "turn") == [0, 1]


def test_a_reply_saved_in_the_messages_and_in_the_response_counts_once(tmp_path):
    reply, _, response = chat("a", 10)
    path = write(tmp_path / "run", {"messages": [PROMPT, *reply], "response": response})
    assert rows(path, "events", "tool_input") == ["a"]
    assert rows(path, "runs", "input_tokens") == [10]


def commands(*outcomes):
    call = {"type": "shell_call", "call_id": "c", "action": {"commands": ["make", "pytest"]}}
    results = [{"stdout": "x", "stderr": "", "outcome": outcome} for outcome in outcomes]
    return [call, {"type": "shell_call_output", "call_id": "c", "output": results}]


def patch(status):
    operation = {"type": "update_file", "path": "a.py", "diff": "-1\n+2"}
    call = {"type": "apply_patch_call", "call_id": "c", "status": "completed"}
    output = {"type": "apply_patch_call_output", "call_id": "c", "status": status}
    return [{**call, "operation": operation}, output]


LOCAL = {"type": "local_shell_call", "call_id": "c", "action": {"command": ["sh", "-c", "ls"]}}
EXITED = json.dumps({"output": "no", "metadata": {"exit_code": 2}})
MCP = {"id": "m", "name": "ask", "arguments": '{"path": "a"}'}
DENIAL = {"type": "mcp_approval_response", "approval_request_id": "m", "approve": False}


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        (commands({"exit_code": 2}, {"exit_code": 0}), ("shell", "make\npytest", "failed", 2)),
        (
            commands({"exit_code": 0}, {"type": "timeout"}),
            ("shell", "make\npytest", "timeout", None),
        ),
        (
            [LOCAL, {"type": "local_shell_call_output", "id": "c", "output": EXITED}],
            ("local_shell", "ls", "failed", 2),
        ),
        (patch("completed"), ("apply_patch", "a.py", "ok", None)),
        (patch("failed"), ("apply_patch", "a.py", "failed", None)),
        ([{"type": "mcp_call", **MCP, "output": "yes"}], ("ask", "a", "ok", None)),
        ([{"type": "mcp_call", **MCP, "error": "down"}], ("ask", "a", "failed", None)),
        ([{"type": "mcp_approval_request", **MCP}, DENIAL], ("ask", "a", "refused", None)),
        (
            [{"type": "mcp_list_tools"}, {"type": "file_search_call", "status": "searching"}],
            ("file_search", "", "unanswered", None),
        ),
    ],
)
def test_built_in_tools_are_calls(tmp_path, items, expected):
    path = write(tmp_path / "items", PROMPT, *items)
    assert rows(path, "events", "tool_name tool_input outcome exit_code") == [expected]


def test_the_ai_sdk_has_usage_and_refusals_of_its_own(tmp_path):
    call = {"type": "tool-call", "toolCallId": "1", "toolName": "bash", "input": {"command": "rm"}}
    usage = {"inputTokens": 9, "cachedInputTokens": 4, "outputTokens": 2}
    result = {"type": "tool-result", "toolCallId": "1", "output": {"type": "execution-denied"}}
    reply = {"role": "assistant", "content": [call], "usage": usage}
    user = {**PROMPT, "usage": {"inputTokens": 500}}
    path = write(tmp_path / "run", [user, reply, {"role": "tool", "content": [result]}])
    assert rows(path, "events", "outcome") == ["refused"]
    assert rows(path, "runs", "input_tokens cache_read_tokens output_tokens") == [(9, 4, 2)]
