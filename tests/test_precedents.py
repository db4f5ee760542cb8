"""A batch reuses verdicts between commands of one outline. They must be those of the parser."""

import random

import pyarrow.parquet as pq
import pytest

import markov_fast as mf
from test_programs import runs_of, table
from test_shell import COMMANDS
from test_taxonomy_coding import CODING

# Each would be a blank, and most mean something to one program or another.
WORDS = [
    *("a.py", "src/a1.py", "README.md", "docs/notes.txt", "out.log", "fix.patch", "/dev/null"),
    *(".", "..", "*.jar", "node_modules/x", "/repo/vendor", "~/.m2", "tests/fixtures", "5", "60"),
    *("test_a.py", "scripts/lint.py", "run_tests.sh", "./gradlew", "manage.py", "python3", "A=1"),
    *("test:unit", "build_all", "lint_1", "task_123", "localhost:80", "C:/Program", "x" * 70 + "/"),
    *("'a b'", '"README.md"', "'test'", '"rm a.py"', "'open(p, \"w\")'", '"*** Add File: a.md"'),
    *("''", '"-"', "'-i'", '"a\\"b"', '"cut', "'cut", "-Dtest=A1Test", "--target=test_1"),
    *("-Dmaven.test.skip=true", "--in-place=.bak", "-ni.backup_of_it", "--cov-report=xml", "-A5"),
]
SYNTAX = [
    *"\"'`\\$()[<>|&;#\n\t\r",
    *("$(", "[[ ", " ]]", "\\\n", "2>&1", "<<<", "\n# a\n", "cd a && ", "cd /a/b; ", "sh -c "),
    *(" <<'E'\n", " <<-E\n", "\nE\n", "\n\tE", "\nopen(p, 'w')\n", "\npytest\n", " --version"),
]


def family(command, rng):
    """Commands that differ in a few words, so that many share an outline."""
    for _ in range(rng.choice([0, 0, 1, 2])):
        at = rng.choice([rng.randint(0, len(command)), len(command)])
        command = command[:at] + rng.choice(SYNTAX) + command[at:]
    words = [*command.split(" "), *[""] * rng.randrange(3)]
    places = rng.sample(range(len(words)), min(len(words), rng.randint(1, 3)))
    for _ in range(12):
        words[rng.choice(places)] = rng.choice(WORDS)
        yield " ".join(words)


def assert_judged_as_alone(calls):
    archive = mf.load(table(calls), taxonomy=CODING, threads=1)
    events, programs = archive.events().sort_by("run_id").to_pylist(), {}
    for event in events:
        call = calls[int(event["run_id"])]
        assert event["state"] == CODING.classify(*call), call
        if event["program"]:
            programs.setdefault(event["program"], []).append(event["run_id"])
    assert {program: runs_of(archive, program) for program in programs} == programs


@pytest.mark.parametrize("seed", range(2))
def test_commands_that_share_outlines_keep_their_own_states_and_programs(seed):
    rng = random.Random(seed)
    assert_judged_as_alone([("Bash", it) for _, whole in COMMANDS for it in family(whole, rng)])


@pytest.mark.parametrize("name", ["swebench_multilingual_codex", "terminal_bench"])
def test_real_calls_keep_their_own_states_and_programs(real_data, name):
    events = pq.read_table(real_data / "archives" / name / "events.parquet").to_pydict()
    assert_judged_as_alone(list(zip(events["tool_name"], events["tool_input"], strict=True)))
