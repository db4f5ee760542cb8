"""Signatures of errors, as a trace's reader gives them."""

import json

import pytest

import markov_fast as mf
from test_true_loops import sessions

LISTED = 'BadInputError: [\n  {\n    "code": 7,\n    "message": "No name"\n  }\n]'


@pytest.mark.parametrize(
    ("tool", "output", "signature"),
    [
        (
            "Bash",
            "Exit code 1\nBadInputError: it lacks:\n`name`",
            "BadInputError: it lacks: `name`",
        ),
        ("Bash", LISTED, 'BadInputError: "No name"'),
        ("Bash", "Exit code 2\nb\nc\nd\ne\nTotal errors: 3, Skipped: 0", None),
        ("Bash", "Exit code 1", None),
        (
            "Edit",
            "<tool_use_error>It lacks this:\n`name`</tool_use_error>",
            "It lacks this: `name`",
        ),
        ("Edit", "Nothing was replaced, old_str `x = 1` is absent", "Nothing was replaced"),
    ],
)
def test_a_failed_call_is_signed_by_its_message(tmp_path, tool, output, signature):
    arguments = {"command": "check"} if tool == "Bash" else {"file_path": "a.py"}
    events = mf.load(sessions(tmp_path, [(tool, arguments, True, output)])).events()
    assert events["error_signature"].to_pylist() == [signature]


def test_a_tool_without_an_error_flag_is_signed_too(tmp_path):
    answers = {"open a.py": "File a.py not found", "find_file b": 'No matches found for "b" in /r'}
    steps = [{"action": action, "observation": shown} for action, shown in answers.items()]
    (path := tmp_path / "task.traj").write_text(json.dumps({"trajectory": steps}))
    assert mf.load(path).events()["error_signature"].to_pylist() == ["File a.py not found", None]
