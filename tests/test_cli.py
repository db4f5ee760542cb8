import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from markov_fast.cli import main
from test_count import EVENTS, EXPECTED, FACTS


def run(*arguments):
    return CliRunner().invoke(main, [str(word) for word in arguments], catch_exceptions=False)


@pytest.fixture
def folder(tmp_path):
    pq.write_table(EVENTS, tmp_path / "events.parquet")
    pq.write_table(FACTS, tmp_path / "runs.parquet")
    return tmp_path


def calls(path, tools, inputs="", variant="v"):
    size = len(tools)
    columns = {"run_id": ["r"] * size, "tool_name": tools, "tool_input": [inputs] * size}
    pq.write_table(pa.table({**columns, "variant": [variant] * size}), path)
    return path


def test_json_is_alone_on_standard_output(folder):
    pq.write_table(FACTS.take([0, 1, 3]), folder / "runs.parquet")
    result = run("analyze", folder, "--json")
    found = json.loads(result.stdout)
    assert found["variants"]["a"]["counts"]["READ"] == EXPECTED["a"]["READ"]
    assert result.stderr == f"Warning: {found['input']['warnings'][0]}\n"


def test_arguments_name_variants(folder):
    events = folder / "events.parquet"
    found = json.loads(run("analyze", f"old={events}", f"new={events}", "--json").stdout)
    assert {name: variant["runs"] for name, variant in found["variants"].items()} == {
        "new": 4,
        "old": 4,
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--by", "colour"], "colour"),
        (["--column", "run_id"], "OURS=YOURS"),
        (["--taxonomy", "nothing.toml"], "nothing.toml"),
        (["missing.parquet"], "missing.parquet"),
    ],
)
def test_bad_input_exits_with_2(folder, arguments, message):
    result = run("analyze", folder, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_demo_says_it_is_simulated_and_fits_100_columns():
    output = run("demo").stdout
    assert output.startswith("Simulated data")
    assert max(map(len, output.splitlines())) <= 100


def test_many_long_states_fit_100_columns(tmp_path):
    tools = [f"a_tool_with_a_rather_long_name_{number}" for number in range(200)]
    output = run("analyze", calls(tmp_path / "e.parquet", tools), "--taxonomy", "tools", "--full")
    output = output.stdout
    assert "rarer states" in output
    assert max(map(len, output.splitlines())) <= 100


def test_tools_is_suggested_when_much_is_unclassified(tmp_path):
    result = run("analyze", calls(tmp_path / "e.parquet", ["book_flight", "Read"]))
    assert "50% of calls match no rule" in result.stderr
    assert "--taxonomy tools" in result.stderr


def test_text_from_traces_stays_text_and_keys_are_masked(tmp_path):
    key = "sk-ant-api03-" + "x1" * 20
    path = calls(tmp_path / "e.parquet", ["[/bold]\x1b[2J"], f"--key {key}", "[red]\x1b]0;v\x07")
    output = run("analyze", path, "--full").stdout
    assert r"[/bold]\x1b[2J: --key [masked]" in output
    assert r"[red]\x1b]0;v\x07" in output
    assert key not in run("analyze", path, "--json").stdout


def test_classify_explains_a_call():
    assert run("classify", "Bash", "cd app && pytest -q").stdout.startswith("TEST: ")
    assert json.loads(run("classify", "ls -la", "--json").stdout)["state"] == "ORIENT"


def test_classify_lists_the_commonest_unmatched_calls(tmp_path):
    path = calls(tmp_path / "e.parquet", ["frob", "Read", "zork", "frob"], "x")
    found = json.loads(run("classify", path, "--json").stdout)
    assert found["input"]["unclassified_calls"] == [
        {"tool": "frob", "input": "x", "count": 2},
        {"tool": "zork", "input": "x", "count": 1},
    ]
    assert "2 × frob: x" in run("classify", path).stdout


def test_help_imports_nothing_heavy():
    program = (
        "import sys, markov_fast.cli; markov_fast.cli.main(['--help'], standalone_mode=False);"
        "print(sorted({'numpy', 'pyarrow', 'scipy', 'rich', 'plotly'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "[]"
