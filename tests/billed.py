"""Claude Code sessions whose usage is given turn by turn."""

import json
from datetime import UTC, datetime, timedelta

OPUS = "claude-opus-4-5-20251101"
START = datetime(2026, 1, 10, 12, tzinfo=UTC)
#: Dollars a million, chosen so that each kind of token can be told apart in a sum.
ROUND = {"input": 10, "cache_read": 1, "cache_write": 20, "cache_write_1h": 40, "output": 100}


def turn(read, written, output=0, *, fresh=0, hour=0, calls=(), after=5, model=None, **more):
    """A call is (tool, arguments, characters of output). `after` is in seconds."""
    usage = {
        "input_tokens": fresh,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written + hour,
        "cache_creation": {"ephemeral_1h_input_tokens": hour},
        "output_tokens": output,
    }
    return {"usage": usage, "calls": calls, "after": after, "model": model} | more


def bash(command, chars=0):
    return [("Bash", {"command": command}, chars)]


def read(path, chars):
    return [("Read", {"file_path": path}, chars)]


def write(path, turns, *, model=OPUS, start=START, cwd="/home/a/shop", cost=None, prompt=""):
    """With a `cost`, it is a stream that records one. Without a `start`, it has no times."""
    name, records, now = f"{path.parent.name}-{path.stem}", [], start

    def add(kind, message=None, **more):
        time = {"timestamp": now.isoformat()} if now else {}
        session = {"sessionId" if cost is None else "session_id": name, "cwd": cwd}
        body = {"message": message} if message else {}
        records.append(
            {"type": kind, "uuid": f"{name}-{len(records)}"} | session | time | body | more
        )

    if cost is not None:
        add("system", subtype="init", model=model)
    add("user", {"role": "user", "content": prompt or "go"})
    for number, it in enumerate(turns):
        now = now and now + timedelta(seconds=it["after"])
        if it.get("compacted"):
            add("system", subtype="compact_boundary")
        ids = [f"{name}-{number}-{at}" for at in range(len(it["calls"]))]
        uses = [
            {"type": "tool_use", "id": key, "name": tool, "input": arguments}
            for key, (tool, arguments, _) in zip(ids, it["calls"], strict=True)
        ]
        reply = {"id": f"{name}-{number}", "role": "assistant", "model": it["model"] or model}
        content = uses or [{"type": "text", "text": it.get("text", "")}]
        add("assistant", reply | {"content": content, "usage": it["usage"]})
        for key, (_, _, chars) in zip(ids, it["calls"], strict=True):
            result = {"type": "tool_result", "tool_use_id": key, "content": "x" * chars}
            add("user", {"role": "user", "content": [result]})
    if cost is not None:
        add("result", subtype="success", total_cost_usd=cost)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def growing(calls, prefix=10_000):
    """A turn for each list of calls and one to end, all cached, at four characters a token."""
    turns, cached, new = [], 0, prefix
    for own in [*calls, ()]:
        turns.append(turn(cached, new, 20, calls=own))
        cached, new = cached + new, 50 + sum(chars for *_, chars in own) // 4
    return turns
