"""One Claude Code session in two forms: the events that a hook gets, and the saved transcript."""

import json
from functools import cache
from typing import NamedTuple

from markov_fast.hook import rules, serving

PROMPT = None


class Call(NamedTuple):
    tool: str
    arguments: dict
    shown: str
    response: dict | None = None
    """None for a call that failed."""


def bash(command, output):
    response = {"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
    return Call("Bash", {"command": command}, output, response)


def failing(command="pytest -q", error="KeyError: 'id'"):
    return Call("Bash", {"command": command}, f"Exit code 1\nE   {error}\n1 failed in 0.2s")


def edit(number, path="src/app.py"):
    arguments = {
        "file_path": path,
        "old_string": f"x = {number}",
        "new_string": f"x = {number + 1}",
    }
    response = {"filePath": path, "originalFile": f"x = {number}", "structuredPatch": []}
    return Call("Edit", arguments, f"The file {path} has been updated.", response)


def read(path):
    response = {"type": "text", "file": {"filePath": path, "content": "x = 1"}}
    return Call("Read", {"file_path": path}, "     1→x = 1", response)


def glob(pattern, milliseconds=1):
    response = {"filenames": [], "durationMs": milliseconds, "numFiles": 0}
    return Call("Glob", {"pattern": pattern}, "No files found", response)


def stuck(laps, check=None):
    check = check or failing()
    return [check, *(call for lap in range(laps) for call in (edit(lap), check))]


def event(call, session="s", **more):
    if call is PROMPT:
        members = {"hook_event_name": "UserPromptSubmit", "prompt": "Go on."}
    else:
        members = {"tool_name": call.tool, "tool_input": call.arguments}
        if call.response is None:
            members |= {"hook_event_name": "PostToolUseFailure", "error": call.shown}
        else:
            members |= {"hook_event_name": "PostToolUse", "tool_response": call.response}
    return json.dumps({"session_id": session} | members | more).encode()


def compile_once(monkeypatch):
    """For long sessions. A real call compiles the taxonomy anew."""
    monkeypatch.setattr(serving, "coding_rules", cache(rules.coding_rules))


def write_transcript(path, calls):
    messages = []
    for number, call in enumerate([PROMPT, *calls]):
        if call is PROMPT:
            messages.append({"role": "user", "content": "Go on."})
            continue
        use = {"type": "tool_use", "id": f"t{number}", "name": call.tool, "input": call.arguments}
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": call.shown}
        messages.append({"role": "assistant", "id": f"m{number}", "content": [use]})
        messages.append({"role": "user", "content": [result | {"is_error": call.response is None}]})
    lines = (
        {"type": it["role"], "uuid": f"{path.stem}-{at}", "sessionId": path.stem, "message": it}
        for at, it in enumerate(messages)
    )
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path
