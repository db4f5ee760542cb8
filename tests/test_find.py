"""`find`: patterns against Python's `re`, calls against the table of events, and the command."""

import csv
import json
import random
import re
import shlex

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import markov_fast as mf
from test_cli import run

STATES = {"A": "READ", "B": "EDIT", "C": "SEARCH", "D": "READ_MORE"}


def archive_of(texts):
    """A letter is a step, and a capital one that failed."""
    rows = [
        {"run_id": str(n), "state": STATES[letter.upper()], "is_error": letter.isupper()}
        for n, text in enumerate(texts)
        for letter in text
    ]
    return mf.load(pa.Table.from_pylist(rows))


def spans(table):
    return [(it["run_id"], it["first_step"], it["last_step"]) for it in table.to_pylist()]


def drawn(rng, depth):
    """A pattern, and the same for `re`. What is repeated has a step: engines differ otherwise."""
    kind = rng.choice(["step", "row", "row", "either", "repeat", "repeat"]) if depth else "step"
    if kind == "step":
        letter, failed = rng.choice("AABBCD."), rng.random() < 0.3
        letters = "ABCD" if letter == "." else letter
        return STATES.get(
            letter, "."
        ) + "!" * failed, f"[{letters}{letters.lower() * (not failed)}]"
    (ours, theirs), (more, more_theirs) = drawn(rng, depth - 1), drawn(rng, depth - 1)
    if kind == "row":
        return f"{ours} {more}", theirs + more_theirs
    if kind == "either":
        return f"({ours} | {more})", f"(?:{theirs}|{more_theirs})"
    if re.fullmatch(theirs, ""):
        return ours, theirs
    sign = rng.choice(["*", "+", "?", "{2}", "{1,3}", "{,2}", "{2,}", "*?", "+?", "??"])
    return f"({ours}){sign}", f"(?:{theirs}){sign}"


def by_re(regex, texts):
    found = ((n, it) for n, text in enumerate(texts) for it in re.finditer(regex, text))
    return [(str(n), it.start() + 1, it.end()) for n, it in found if it[0]]


def test_patterns_match_as_in_re():
    rng = random.Random(17)
    texts = ["".join(rng.choices("aaabbcdABCD", k=rng.randint(1, 14))) for _ in range(60)]
    archive, matched = archive_of(texts), 0
    for _ in range(1000):
        ours, theirs = drawn(rng, 3)
        start, end = rng.choice([("", "")] * 6 + [("^", ""), ("", "$"), ("^", "$")])
        expected = by_re(start + theirs + end, texts)
        assert spans(mf.find(archive, f"{start}{ours}{end}")) == expected, ours
        matched += bool(expected)
    assert matched > 800


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("READ .* SEARCH! | READ", "[aA].*C|[aA]"),
        ("(READ .)* SEARCH! | EDIT", "(?:[aA].)*C|[bB]"),
        ("(. . .)* SEARCH! | READ?", "(?:...)*C|[aA]?"),
        ("(READ | EDIT)! .{70} EDIT", "[AB].{70}[bB]"),
    ],
)
def test_long_runs_in_which_a_match_is_decided_late(ours, theirs):
    rng = random.Random(3)
    texts = ["".join(rng.choices("aAbdC", [400, 20, 200, 5, n], k=700)) for n in (0, 1, 1, 2, 9)]
    assert spans(mf.find(archive_of(texts), ours)) == by_re(theirs, texts) != []


def test_patterns_that_would_take_a_backtracker_or_a_restarted_search_for_ever():
    steps = 400_000
    states = pa.array(["EDIT"] + ["READ"] * steps)
    archive = mf.load(pa.table({"run_id": [1] * (steps + 1), "state": states}), details=False)
    assert len(mf.find(archive, "(READ+)+ EDIT")) == 0
    assert len(mf.find(archive, "READ .* EDIT | READ")) == steps


def test_the_same_on_any_number_of_threads_and_under_a_filter():
    rng = random.Random(5)
    texts = ["".join(rng.choices("abcdB", k=rng.randint(1, 5))) for _ in range(5000)]
    archive, expected = archive_of(texts), by_re("[aA]B", texts)
    for threads in (1, 3):
        assert spans(mf.find(archive, "read edit!", threads=threads)) == expected
    kept = [it for it in expected if len(texts[int(it[0])]) == 5]
    assert spans(mf.find(archive, "READ EDIT!", where="steps=5")) == kept


def test_a_state_of_the_taxonomy_may_be_named_though_no_run_is_in_it():
    assert spans(mf.find(archive_of(["aab"]), "(READ|SEARCH)+ EDIT")) == [("0", 1, 3)]


def test_names_of_states_may_hold_signs():
    states = ["run tests", "mcp.fetch", "run", "(odd)", "c++"]
    archive = mf.load(pa.table({"run_id": ["r"] * 5, "state": states}))
    assert spans(mf.find(archive, 'run tests mcp.fetch run "(odd)" c+++')) == [("r", 1, 5)]


@pytest.mark.parametrize(
    ("pattern", "marks", "cause"),
    [
        ("READ EDT", "     ^^^", "there is no state 'EDT'. The states are: READ, EDIT, "),
        ("READ (EDIT | READ", "     ^", "unclosed group"),
        ("READ EDIT)", "         ^", "unopened group"),
        ("* READ", "^", "repetition operator missing expression"),
        ("READ{3,1}", "    ^^^^^", "invalid repetition count range"),
        ("READ{3", "    ^", "never closed"),
        ("READ+!", "     ^", "must follow a state"),
        ("[READ]", "^", "write (A|B)"),
        ("é READ", "^", "no state 'é'"),
        (".{999}{999}", "^" * 11, "too large"),
        ("", "^", "empty"),
    ],
)
def test_a_bad_pattern_is_shown_with_its_place(pattern, marks, cause):
    with pytest.raises(mf.InputError) as caught:
        mf.find(archive_of(["ab"]), pattern)
    said, *shown = str(caught.value).split("\n")
    assert cause in said
    assert shown == [f"  {pattern}", f"  {marks}"]


MISSING = "ModuleNotFoundError: No module named 'yaml'"
TEST, EDIT, READ = ("Bash", "pytest -q"), ("Edit", "app.py"), ("Read", "app.py")
CALLS = {
    ("=1+1", "a", False): [(*TEST, MISSING), (*TEST, MISSING), (*TEST, MISSING), (*READ, None)],
    ("two", "a", True): [(*READ, None), (*EDIT, None), (*TEST, "AssertionError"), (*EDIT, None)],
    ("three", "a", True): [("Bash", "cd src && git diff", None), (*EDIT, None), (*TEST, None)],
    ("four", "b", None): [("Bash", "python \x1b[2Jx.py --token=abc123456789", MISSING)],
}
EVENTS = pa.Table.from_pylist(
    [
        {"run_id": name, "variant": variant, "passed": passed, "tool_name": tool}
        | {"tool_input": input, "is_error": bool(error), "error_signature": error}
        for (name, variant, passed), calls in CALLS.items()
        for tool, input, error in calls
    ]
)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"program": "git diff"}, [("three", 1, 1)]),
        ({"program": "git"}, []),
        ({"input": r"x\.py|^cd"}, [("three", 1, 1), ("four", 1, 1)]),
        ({"error": "(?i)assert"}, [("two", 3, 3)]),
        ({"error": "yaml", "program": "pytest"}, [("=1+1", n, n) for n in (1, 2, 3)]),
        ({"pattern": "EDIT TEST"}, [("two", 2, 3), ("three", 2, 3)]),
        ({"pattern": "EDIT TEST", "error": ""}, [("two", 2, 3)]),
        ({"pattern": "TEST READ", "error": "Assert"}, []),
        ({"loop": "degenerate"}, [("=1+1", 1, 3)]),
        ({"loop": "degenerate", "pattern": ". READ"}, [("=1+1", 3, 4)]),
        ({"where": "passed=true"}, [("two", 1, 4), ("three", 1, 3)]),
    ],
)
def test_calls_loops_and_both(query, expected):
    found = mf.find(EVENTS, **query)
    assert found.column_names == ["run_id", "variant", "task_id", "first_step", "last_step"]
    assert spans(found) == expected


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({}, "say what to find"),
        ({"loop": "spin"}, "no type of loop 'spin'. The types are: productive"),
        ({"input": "a(b"}, r"input, character 2: unclosed group.\n  a\(b\n   \^$"),
        ({"program": "ls", "details": False}, "needs the text of the calls"),
        ({"error": "x", "columns": {"error_signature": None}}, "no error_signature column"),
        ({"pattern": 3}, "pattern must be text"),
    ],
)
def test_a_search_that_cannot_be_made(query, cause):
    with pytest.raises(mf.InputError, match=cause):
        mf.find(EVENTS, **query)


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    pq.write_table(EVENTS, "data/calls.parquet")
    return "data"


def test_counts_and_pass_rates(source):
    found = json.loads(run("find", source, "TEST!", "--json", "--top", 1).stdout)
    assert found["variants"]["a"] == {
        "episodes": 4,
        "runs": 3,
        "with": {"runs": 2, "judged": 2, "passed": 1, "pass_rate": 0.5},
        "without": {"runs": 1, "judged": 1, "passed": 1, "pass_rate": 1.0},
    }
    assert found["variants"]["b"]["with"]["pass_rate"] is None
    assert len(found["episodes"]) == 5
    assert "AssertionError" in run(*shlex.split(found["episodes"][3]["command"])[1:]).stdout
    printed = run("find", "TEST!", source, "--top", 3).stdout
    assert re.search(r"a +4 +2 of 3 +50% \(1/2\) +100% \(1/1\)", printed)
    opened = re.findall(r"show data (\S+) --steps (\d)", printed)
    assert opened == [("=1+1", "1"), ("two", "3"), ("four", "1")]


def test_users_text_is_harmless_and_can_be_left_out(source):
    printed = run("find", source, "--input", "token").stdout
    assert r"python \x1b[2Jx.py --token=[masked]" in printed
    assert "yaml" in printed
    printed = run("find", source, "--input", "token", "--no-inputs").stdout
    assert "1 episode in 1 of 4 runs" in printed
    assert "python" not in printed
    assert "yaml" not in printed


def test_nothing_found_is_no_error_and_suggests_a_program(source):
    result = run("find", source, "--program", "git")
    assert result.exit_code == 0
    assert "Some run “git diff”" in result.stdout
    assert "known to have failed" in run("find", source, ".!", "--where", "run_id=three").stdout
    assert "known to have failed" not in run("find", source, "READ!").stdout


def test_out_writes_them_all(source, tmp_path):
    expected = mf.find(source, "TEST!").to_pylist()
    for name in ("data/all.parquet", "all.csv", "all.jsonl"):
        for _ in range(2):
            assert run("find", source, "TEST!", "--top", 0, "--out", name).exit_code == 0
    assert pq.read_table("data/all.parquet").to_pylist() == expected
    assert list(map(json.loads, (tmp_path / "all.jsonl").read_text().splitlines())) == expected
    rows = csv.DictReader((tmp_path / "all.csv").read_text().splitlines())
    assert [row["run_id"] for row in rows] == ["'=1+1"] * 3 + ["two", "four"]


@pytest.mark.parametrize(
    "words", [["find", "--pattern", "READ", "--out"], ["analyze", "--runs-out"]]
)
def test_an_input_is_never_overwritten(source, tmp_path, words):
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/in").symlink_to(tmp_path / "data")
    (tmp_path / "alias.parquet").symlink_to(tmp_path / "data/calls.parquet")
    before = (tmp_path / "data/calls.parquet").read_bytes()
    for given in (source, ".", "v=data", "**/c*.parquet", "linked", (tmp_path / "data").as_uri()):
        for target in ("data/calls.parquet", "alias.parquet"):
            result = run(*words, target, given)
            assert (result.exit_code, "the input" in result.stderr) == (2, True), (given, target)
    assert (tmp_path / "data/calls.parquet").read_bytes() == before


def test_a_mistyped_path_is_not_taken_for_a_pattern(source):
    assert "cals.parquet" in run("find", "cals.parquet", "--program", "ls").stderr
    assert run("find", source).exit_code == 2


def test_all_the_episodes_behind_a_finding(tmp_path):
    """Eight runs of one variant meet the error, each at its own step. The other has it once."""
    rows = [
        {"run_id": f"{variant}{n}", "variant": variant, "task_id": f"t{n}", "tool_name": "Bash"}
        | {"tool_input": "pytest" if fails else f"cat {step}.py", "is_error": fails}
        | {"error_signature": MISSING if fails else None}
        for variant, failing in (("a", 8), ("b", 1))
        for n in range(12)
        for step in range(n + 1)
        for fails in [step == n < failing]
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "calls.parquet")
    found = json.loads(run("find", tmp_path, "--finding", "named 'yaml", "--json").stdout)
    episodes = [(it["run_id"], it["first_step"]) for it in found["episodes"]]
    assert episodes == [(f"a{n}", n + 1) for n in range(8)]
    assert list(found["variants"]) == ["a"]
    printed = run("find", tmp_path, "--finding", "recurring_error").stdout
    assert "8 episodes in 8 of 12 runs" in printed
    assert "they lack this finding: “b”" in printed
    assert "yaml" in run("find", tmp_path, "--finding", "nothing like it").stderr
