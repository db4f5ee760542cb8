"""The built-in taxonomies, on calls written for the purpose and on real ones."""

from collections import Counter
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import markov_fast as mf

CODING = mf.Taxonomy.load("coding")


def listed(name):
    """The lines of a file in calls/, by the state that heads them."""
    text = (Path(__file__).parent / "calls" / name).read_text(encoding="utf-8")
    sections = (section.strip().split("\n") for section in text.split("\n## ")[1:])
    return {state: [line.replace("⏎", "\n") for line in lines] for state, *lines in sections}


def misses(taxonomy, state, calls):
    explained = {call: taxonomy.explain(*call) for call in calls}
    return {call: str(found) for call, found in explained.items() if found.state != state}


@pytest.mark.parametrize("state", CODING.states)
def test_shell_commands(state):
    commands = listed("commands.txt")[state]
    assert misses(CODING, state, [("Bash", command) for command in commands]) == {}


@pytest.mark.parametrize("state", CODING.states)
def test_the_tools_of_each_agent(state):
    calls = [line.partition(" ")[::2] for line in listed("tools.txt")[state]]
    assert misses(CODING, state, calls) == {}


@pytest.mark.parametrize(
    ("tool", "text", "state"),
    [
        ("Read", "/repo/src/Main.java", "EXPLORE"),
        ("Grep", "TODO", "EXPLORE"),
        ("Bash", "find . -name '*.java' | head", "EXPLORE"),
        ("Bash", "cat pom.xml", "EXPLORE"),
        ("Bash", "mkdir -p src/test/java", "SHELL"),
        ("Bash", "git status", "SHELL"),
        ("Bash", "frobnicate", "SHELL"),
        ("Read", "/repo/knowledge/testing/jpa.md", "READ_KB"),
        ("Bash", "cat knowledge/index.md", "READ_KB"),
        ("Read", '{"file_path": "/repo/CLAUDE.md"}', "READ_KB"),
        ("Read", "/repo/src/knowledge_graph.py", "EXPLORE"),
        ("Skill", "spring-testing", "READ_SKILL"),
        ("Read", "/home/a/.claude/skills/jpa/references/queries.md", "READ_SKILL"),
        ("Bash", "cat skills/jpa/SKILL.md", "READ_SKILL"),
        ("Bash", "jar tf ~/.m2/a.jar | grep Mock", "JAR_INSPECT"),
        ("Write", "/repo/src/test/java/OwnerTest.java", "WRITE"),
        ("Write", "/repo/knowledge/new.md", "WRITE"),
        ("Bash", "cat > A.java <<'EOF'\nclass A {}\nEOF", "WRITE"),
        ("apply_patch", "*** Begin Patch\n*** Add File: a.py\n+x", "WRITE"),
        ("Bash", "./mvnw compile", "BUILD"),
        ("Bash", "./mvnw test 2>&1 | tail -30", "BUILD"),
        ("Bash", "./mvnw clean test jacoco:report", "VERIFY"),
        ("Bash", "pytest --cov=app", "VERIFY"),
        ("Bash", "cat target/site/jacoco/jacoco.csv", "VERIFY"),
        ("Bash", "awk -F, '{m+=$4} END {print m}' target/site/jacoco/jacoco.csv", "VERIFY"),
        ("Read", "/repo/target/surefire-reports/OwnerTest.txt", "VERIFY"),
        ("Edit", "/repo/src/test/java/OwnerTest.java", "FIX"),
        ("Bash", "sed -i 's/a/b/' pom.xml", "FIX"),
        ("apply_patch", "*** Begin Patch\n*** Update File: a.py\n+x", "FIX"),
        ("TodoWrite", "plan", "OTHER"),
    ],
)
def test_flywheel(tool, text, state):
    assert mf.Taxonomy.load("flywheel").classify(tool, text) == state


def test_roles_and_clusters():
    assert CODING.roles == {
        "explore": ("ORIENT", "READ"),
        "search": ("SEARCH", "JAR_INSPECT"),
        "change": ("EDIT",),
        "check": ("BUILD", "TEST"),
        "dependency": ("JAR_INSPECT",),
    }
    assert CODING.clusters == {
        "JAR": ("JAR_INSPECT",),
        "FIX_LOOP": ("BUILD", "TEST", "EDIT"),
        "EXPLORE": ("ORIENT", "READ", "SEARCH"),
    }
    assert mf.Taxonomy.load("flywheel").roles["knowledge"] == ("READ_KB", "READ_SKILL")


def test_tools_names_a_state_after_each_tool():
    tools = mf.Taxonomy.load("tools")
    assert tools.classify("book_reservation", "{}") == "book_reservation"
    assert tools.classify("Bash", "pytest") == "Bash"
    assert tools.classify("SUCCESS") == "tool:SUCCESS"
    assert tools.classify(" ") == "OTHER"


def test_agreement_with_labelled_calls(real_data):
    rows = pq.read_table(real_data / "labels" / "states.parquet").to_pylist()

    def agreement(rows):
        agrees = [CODING.classify(r["tool_name"], r["tool_input"]) == r["state"] for r in rows]
        return sum(agrees) / len(agrees)

    clear = [row for row in rows if row["clear"]]
    assert agreement(clear) >= 0.97
    assert agreement([row for row in rows if row["archive"] == "written"]) >= 0.9
    for state, count in Counter(row["state"] for row in clear).items():
        if count >= 10:
            assert agreement([row for row in clear if row["state"] == state]) >= 0.9, state


@pytest.mark.parametrize(("name", "most"), [("swebench_verified", 0.01), ("terminal_bench", 0.05)])
def test_few_real_calls_are_left_unclassified(real_data, name, most):
    events = pq.read_table(real_data / "archives" / name / "events.parquet")
    calls = zip(events["tool_name"].to_pylist(), events["tool_input"].to_pylist(), strict=True)
    states = Counter(CODING.classify(*call) for call in calls)
    assert states["OTHER"] / states.total() < most


def test_a_call_may_come_from_a_frame_or_a_pipe():
    assert CODING.classify(float("nan"), pd.NA) == "OTHER"
    assert CODING.classify("Bash", b"pytest -q") == "TEST"
