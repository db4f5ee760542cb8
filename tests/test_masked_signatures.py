"""A key in an error stays masked once the error has become a signature."""

import json

import pytest

import markov_fast as mf
from test_cli import run
from test_show import FAILED, session


@pytest.mark.parametrize(
    "start",
    ["sk-ant-api03-a1B2c3D4e5F6g7H8_", "sk-proj-", "xoxb-123456789012-1234567890123-"],
)
def test_no_part_of_a_key_is_left(tmp_path, start):
    error = f"ValueError: bad key {start}KeptAsLetters_9x8y7z6w5v4u3t2s1r-AlsoLetters"
    path = session(tmp_path / "s.jsonl", ("Bash", "python a.py", FAILED))
    path.write_text(path.read_text().replace(json.dumps(FAILED), json.dumps(error)))
    output = run("find", path, "--error", "bad key").stdout
    assert "ValueError: bad key [masked]\n" in output
    assert "Letters" not in output


@pytest.mark.parametrize(
    "error",
    [
        "ValueError: bad key Bearer ab-1234567abc-KeptAsLetters",
        "ValueError: bad key API_SECRET=/12/345/KeptAsLetters",
        f"ValueError: bad key {'pad ' * 38}postgres://me:KeptAsLettersUpToTheCut@db",
    ],
)
def test_a_secret_without_a_prefix_is_masked_before_it_is_rewritten_or_cut(tmp_path, error):
    path = session(tmp_path / "s.jsonl", ("Bash", "python a.py", FAILED))
    path.write_text(path.read_text().replace(json.dumps(FAILED), json.dumps(error)))
    [signature] = mf.load(path).events()["error_signature"].to_pylist()
    assert "[masked]" in signature
    assert "Kept" not in signature
