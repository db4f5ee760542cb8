"""A key in an error stays masked once the error has become a signature."""

import json

import pytest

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
