"""Simulated traces and verdict files, laid out as harnesses leave them."""

import json
import uuid
import warnings
from pathlib import Path

import markov_fast as mf


def save(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def stream(path, *commands, model="m", session=None, **result):
    """A run of `claude -p`, with 100 input tokens a call. A call is known by its command."""
    session = session or str(uuid.uuid5(uuid.NAMESPACE_URL, str(path)))
    records = [{"type": "system", "subtype": "init", "session_id": session, "model": model}]
    for command in commands or ["ls"]:
        key = uuid.uuid5(uuid.NAMESPACE_URL, session + command).hex
        call = {"type": "tool_use", "id": key, "name": "Bash", "input": {"command": command}}
        usage = {"input_tokens": 100, "output_tokens": 1}
        message = {"id": key, "model": model, "content": [call], "usage": usage}
        records.append({"type": "assistant", "session_id": session, "message": message})
    ending = {"type": "result", "subtype": "success", "session_id": session, **result}
    return save(path, *records, ending)


def mini(path, model="m"):
    """A run of mini-swe-agent, whose task is the file's name."""
    messages = [
        {"role": "user", "content": "Fix it"},
        {"role": "assistant", "content": "```bash\nls\n```"},
        {"role": "user", "content": "<returncode>0</returncode>\n<output>\n</output>"},
    ]
    info = {"exit_status": "Submitted", "config": {"model": {"model_name": model}}}
    return save(path, {"info": info, "messages": messages, "trajectory_format": "mini-swe-agent-1"})


def load(source, **options):
    """The archive, and all its warnings and skipped files as one text."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mf.MarkovWarning)
        archive = mf.load(source, **options)
    return archive, "\n".join(map(str, archive._reading.warnings + archive._reading.skipped))


def by_file(archive, root, *columns):
    """These columns of each run, under the path of its trace."""
    found = {}
    for run in archive.runs().to_pylist():
        values = tuple(run.get(column) for column in columns)
        path = Path(run["source_file"]).relative_to(root).as_posix()
        found[path] = values if len(values) > 1 else values[0]
    return found


def column(archive, name):
    """In the order of the traces' paths."""
    runs = sorted(archive.runs().to_pylist(), key=lambda run: run["source_file"])
    return [run.get(name) for run in runs]
