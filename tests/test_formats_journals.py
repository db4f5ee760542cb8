"""Agent Journal's two kinds of file, and the runs that `markov` saves. All are simulated."""

from datetime import UTC, datetime

from simulated import load

TOKENS = "input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"
START = datetime(2026, 1, 1, tzinfo=UTC)


def test_a_journal_lists_the_replies_of_a_model_call(tmp_path):
    def prompt(text):
        return {"@type": "custom", "name": "prompt", "attributes": {"text": text}}

    def call(key, **more):
        return {"@type": "tool_call", "id": key, "toolName": "Read", "success": True, **more}

    first = {"inputTokens": 10, "cacheCreationInputTokens": 90, "outputTokens": 5}
    second = {"inputTokens": 20, "cacheReadInputTokens": 90, "outputTokens": 7}
    replies = [first | {"messageId": "m1", "toolUseIds": ["a"]}, second | {"messageId": "m2"}]
    both = {"inputTokens": 30, "cacheCreationTokens": 90, "cacheReadTokens": 90, "outputTokens": 12}
    last = {"tokenUsage": {"inputTokens": 8, "outputTokens": 1}, "cost": {"inputCostUsd": 0.5}}
    events = [
        prompt("Fix it."),
        {"@type": "llm_call", "tokenUsage": both, "metadata": {"numTurns": 2, "turns": replies}},
        call("a", durationMs=-1),
        prompt("More."),
        {"@type": "llm_call", **last, "metadata": {"isError": True}},
        call("b", success=False, errorMessage="gone", durationMs=4),
    ]
    run = {"id": "r", "status": "FINISHED", "startTime": START.isoformat()}
    found = load(tmp_path, {"r/events.jsonl": events, "r/run.json": [run]})
    assert found.events("turn", "prompt", "outcome", "output_chars", "duration_ms") == [
        (0, 0, "ok", None, None),
        (2, 1, "failed", 4, 4),
    ]
    assert found.turns(*TOKENS, "cost_usd", "prompt_chars") == [
        (100, None, 90, 5, None, 7),
        (110, 90, None, 7, None, None),
        (8, None, None, 1, 0.5, 5),
    ]
    assert found.runs(*TOKENS, "started_at", "exit_status") == [(218, 90, 90, 13, START, "error")]


def test_a_journal_trace_closes_with_the_tokens_of_its_turns(tmp_path):
    def step(key, turn, tokens):
        costs = {"inputTokens": tokens, "outputTokens": 1, "attributedCostUsd": 0.25}
        return {"type": "step_cost", "stepId": key, "turnId": turn, **costs}

    totals = {"inputTokens": 30, "cacheReadInputTokens": 5, "outputTokens": 2, "costUsd": 0.75}
    lines = [
        {"type": "header", "ts": START.isoformat(), "contentMode": "LENGTHS"},
        {"type": "tool_use", "name": "Read", "id": "a", "turnId": "m2"},
        {"type": "tool_use", "name": "Read", "id": "b", "turnId": "m2"},
        {"type": "tool_result", "id": "a", "isError": True, "contentLength": 40, "durationMs": 3},
        {"type": "result", **totals, "subtype": "success", "isError": True},
        *[step("m1", "m1", 10), step("a", "m2", 20), step("b", "m2", 20)],
    ]
    found = load(tmp_path, {"trace.jsonl": lines})
    assert found.events("turn", "outcome", "output_chars", "duration_ms", "cost_usd") == [
        (1, "failed", 40, 3, 0.25),
        (1, "unanswered", None, None, 0.25),
    ]
    assert found.turns("input_tokens") == [10, 20]
    assert found.runs(*TOKENS, "started_at", "exit_status") == [(35, 5, None, 2, START, "error")]


def markov(*records, **header):
    first = {"type": "markov_agent", "version": 1, "id": "r", "time": START.isoformat()}
    return {"run.jsonl": [first | {"working_dir": "/app"} | header, *records]}


def request(text):
    return {"type": "request", "text": text, "model": "m@http://localhost"}


def model_call(tokens):
    usage = {"input_tokens": tokens, "output_tokens": 1, "cost_usd": 0.25}
    return {"type": "model_call", "usage": usage}


def step(command, note):
    result = {"output": "", "exit_code": None, "note": note}
    return [
        model_call(10),
        {"type": "step", "command": command},
        {"type": "result", "result": result},
    ]


def test_a_markov_run_fills_every_column(tmp_path):
    files = markov(
        request("Fix it."),
        model_call(7),
        *step("rm a", "not run: the user declined this command"),
        *step("make", "killed: timed out after 9 s"),
        *step("ls", "not run: embedded null byte"),
        *step("sleep 9", "killed: Cancelled."),
        {"type": "end", "status": "cancelled"},
        request("Again."),
        model_call(8),
        {"type": "end", "status": "invalid_answers"},
    )
    found = load(tmp_path, files)
    outcomes = ["refused", "timeout", "failed", "cancelled"]
    assert found.events("turn", "outcome") == list(enumerate(outcomes, 1))
    assert found.turns("kind", "prompt", "prompt_chars", "reply_chars", "interrupted") == [
        ("rejected", 0, 7, None, False),
        ("reply", 0, None, 4, False),
        ("reply", 0, None, 4, False),
        ("reply", 0, None, 2, False),
        ("reply", 0, None, 7, True),
        ("rejected", 1, 6, None, False),
    ]
    assert set(found.turns("model", "cost_usd")) == {("m", 0.25)}
    columns = "input_tokens", "cost_usd", "started_at", "project", "interruptions"
    assert found.runs(*columns) == [(55, 1.5, START, "/app", 1)]


def test_a_teams_coordinator_and_hand_overs_serve_the_users_prompt(tmp_path):
    replied = [
        model_call(10),
        {"type": "step", "reply": "Done."},
        {"type": "end", "status": "replied"},
    ]
    handed_over = request("Test it.\n\n(From coder. The user asked: Fix it.)")
    files = markov(model_call(5), request("Fix it."), *replied, handed_over, *replied, team="t")
    kinds = load(tmp_path, files).turns("kind", "prompt")
    assert kinds == [("advisor", 0), ("reply", 0), ("reply", 0)]
