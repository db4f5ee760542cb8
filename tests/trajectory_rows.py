"""Simulated rows of data sets, in the shapes that their producers write, and files of them."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

FAILURE = "FAILED t.py::test_x - assert 1 == 2\n1 failed in 0.12s"
EXAMPLE = "Call a tool so:\n<function=example>\n<parameter=key>value</parameter>\n</function>"


def said(role, content=None, **more):
    return {"role": role, "content": content, **more}


def tagged(tool, **given):
    inside = "".join(f"<parameter={key}>{value}</parameter>\n" for key, value in given.items())
    return f"<function={tool}>\n{inside}</function>"


def listed(tool, call_id="call_0", **given):
    function = {"name": tool, "arguments": json.dumps(given)}
    return {"id": call_id, "type": "function", "function": function}


def exchanges(*pairs, roles=("system", "user", "assistant", "user"), keys=("role", "content")):
    """A system prompt with an example, the task, and then each reply with its answer."""
    texts = [(roles[0], EXAMPLE), (roles[1], "Fix it")]
    texts += [it for pair in pairs for it in zip(roles[2:], pair, strict=False)]
    return [dict(zip(keys, it, strict=True)) for it in texts]


def hermes(command):
    call = {"name": "bash", "arguments": {"command": command}}
    return f"<tool_call>\n{json.dumps(call)}\n</tool_call>"


def typed(command):
    plan = {"analysis": "", "plan": "", "commands": [{"keystrokes": f"{command}\n"}]}
    return f"<think>{{hm}}</think>\n{json.dumps(plan)}"


def story(call, answer, **how):
    """A file is read, and then a test fails."""
    steps = [("cat a.py", "x = 1", 0), ("pytest -q", FAILURE, 1)]
    return exchanges(*((call(step[0]), answer.format(*step)) for step in steps), **how)


def native(answer="{1}\n[Command finished with exit code {2}]"):
    messages = [said("system", EXAMPLE), said("user", "Fix it")]
    for step in [("cat a.py", "x = 1", 0), ("pytest -q", FAILURE, 1)]:
        messages.append(said("assistant", tool_calls=[listed("execute_bash", command=step[0])]))
        messages.append(said("tool", answer.format(*step), tool_call_id="call_0"))
    return messages


def blocks(role, **block):
    return said(role, [block])


SHAREGPT = {"keys": ("from", "value"), "roles": ("system", "human", "gpt", "tool")}
#: The key, the messages, and whether they say that the test's command failed.
STORIES = {
    "swe_smith": (
        "messages",
        story(lambda it: tagged("bash", command=it), "OBSERVATION:\n{1}"),
        None,
    ),
    "unclosed": (
        "messages",
        story(
            lambda it: f"<function=execute_bash>\n<parameter=command>\n{it}\n</parameter>\n",
            "EXECUTION RESULT of [execute_bash]:\n{1}\n[Command finished with exit code {2}]",
        ),
        True,
    ),
    "r2e_gym": (
        "messages",
        story(
            lambda it: tagged("execute_bash", cmd=it),
            "Exit code: {2}\nExecution output of [execute_bash]:\n{1}",
        ),
        True,
    ),
    "qwen_coder": (
        "messages",
        story(
            lambda it: f"<tool_call>\n{tagged('bash', command=it)}\n</tool_call>",
            "<tool_response>\n{1}\n</tool_response>",
        ),
        None,
    ),
    "invoke": (
        "messages",
        story(
            lambda it: f'<invoke name="bash">\n<parameter name="command">{it}</parameter></invoke>',
            "{1}",
        ),
        None,
    ),
    "glm": (
        "messages",
        story(
            lambda it: f"<tool_call>bash\n<arg_key>command</arg_key><arg_value>{it}</arg_value>",
            "{1}",
        ),
        None,
    ),
    "codeact": (
        "messages",
        story(lambda it: f"<execute_bash>\n{it}\n</execute_bash>", "OBSERVATION:\n{1}"),
        None,
    ),
    "hermes": (
        "conversations",
        story(hermes, "<tool_response>\n{1}\n</tool_response>", **SHAREGPT),
        None,
    ),
    "llama_factory": (
        "conversations",
        story(
            lambda it: str({"name": "bash", "arguments": json.dumps({"command": it})}),
            "{1}",
            keys=("from", "value"),
            roles=("system", "human", "function_call", "observation"),
        ),
        None,
    ),
    "nebius": (
        "trajectory",
        story(
            lambda it: f"As in\n```python\nx = 2\n```\nso:\n```\n{it}\n```",
            "{1}\n(Open file: n/a)\n(Current directory: /a)\nbash-$",
            keys=("role", "text"),
            roles=("system", "user", "ai", "user"),
        ),
        None,
    ),
    "mini": (
        "messages",
        story(
            lambda it: f"THOUGHT: so\n\n```bash\n{it}\n```",
            "<returncode>{2}</returncode>\n<output>\n{1}\n</output>",
        ),
        True,
    ),
    "terminus": ("conversations", story(typed, "New Terminal Output:\nroot@a:/# {0}\n{1}"), None),
    "swe_gym": ("messages", native(), True),
    "anthropic": (
        "messages",
        [
            blocks("user", type="text", text="Fix it"),
            blocks(
                "assistant", type="tool_use", id="1", name="bash", input={"command": "cat a.py"}
            ),
            blocks("user", type="tool_result", tool_use_id="1", content="x = 1"),
            blocks(
                "assistant", type="tool_use", id="1", name="bash", input={"command": "pytest -q"}
            ),
            blocks("user", type="tool_result", tool_use_id="1", content=FAILURE, is_error=True),
        ],
        True,
    ),
}


def write(path, rows, **options):
    """By the ending. An Arrow stream is what the `datasets` library keeps."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".jsonl":
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows, indent=1))
    elif path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path, **options)
    else:
        table, compression = (
            pa.Table.from_pylist(rows),
            "lz4" if path.suffix == ".feather" else None,
        )
        opened = pa.ipc.new_file if compression else pa.ipc.new_stream
        how = pa.ipc.IpcWriteOptions(compression=compression)
        with opened(str(path), table.schema, options=how) as writer:
            writer.write_table(table, **options)
    return path
