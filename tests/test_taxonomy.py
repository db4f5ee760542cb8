"""Taxonomies written in Python: rules, patterns, extension, functions and pickling."""

import copy
import pickle
import re
from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import markov_fast as mf
from markov_fast.errors import TaxonomyError
from markov_fast.taxonomy import resolve


def states_of(calls, taxonomy):
    """Classifies in batches, as an archive is, which shares little code with `classify`."""
    tools, inputs = zip(*calls, strict=True)
    table = pa.table({"run_id": ["r"] * len(calls), "tool_name": tools, "tool_input": inputs})
    stream = pa.Table.from_batches(table.to_batches(max_chunksize=700))
    return mf.load(stream, taxonomy=taxonomy).events()["state"].to_pylist()


def test_the_first_matching_rule_wins_wherever_in_the_text_it_matches():
    rules = [
        mf.Rule("TEST", tool="Bash", input="pytest"),
        mf.Rule("MOVE", tool=["Bash", "sh"], input="^cd "),
        mf.Rule("REMOTE", tool_pattern="^mcp__"),
    ]
    taxonomy = mf.Taxonomy(["TEST", "MOVE", "REMOTE"], rules, fallback="REST")
    assert taxonomy.states == ("TEST", "MOVE", "REMOTE", "REST")
    assert taxonomy.classify("Bash", "cd app && pytest") == "TEST"
    assert taxonomy.classify("sh", "cd app && pytest") == "MOVE"
    assert taxonomy.classify("mcp__db__query") == "REMOTE"
    assert taxonomy.classify("bash", "pytest") == "REST"
    assert taxonomy.classify("BashOutput", "pytest") == "REST"


def test_arguments_may_be_a_mapping_a_list_or_missing():
    coding = mf.Taxonomy.load("coding")
    assert coding.classify("Bash", {"description": "ls", "command": "make"}) == "BUILD"
    assert coding.classify("shell", ["bash", "-lc", "cat 'a b.py'"]) == "READ"
    assert coding.classify("Read", None) == coding.classify("Read", float("nan")) == "READ"
    assert coding.classify("Bash", "cat \ud83d.py") == "READ"


ATOMS = [
    *("a", "b", "é", ".", "^", "[ab]", "[^a]", "(?i:A)", "(?s:.)", "(?m:^)", "(?m:$)"),
    *(r"\d", r"\w", r"\W", r"\s", r"\b", r"\Z", r"\<", r"[a-c\n]"),
]
BODIES = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        st.builds("{}{}".format, inner, inner)
        | st.builds("(?:{}|{})".format, inner, inner)
        | st.builds("(?:{}){}".format, inner, st.sampled_from(["*", "+", "?", "{,2}", "{2}", "+?"]))
    ),
    max_leaves=6,
)
PATTERNS = BODIES | BODIES.map("{}$".format)


@settings(max_examples=80)
@given(
    st.lists(st.tuples(st.sampled_from(["x", "y", None]), PATTERNS), min_size=1, max_size=5),
    st.lists(st.tuples(st.sampled_from("xy"), st.text("abcAé1< \n", max_size=9)), min_size=20),
)
def test_rules_agree_with_a_loop_over_pythons_re(conditions, calls):
    names = [f"S{number}" for number in range(len(conditions))]
    named = list(zip(names, conditions, strict=True))
    taxonomy = mf.Taxonomy(names, [mf.Rule(s, tool=tool, input=re_) for s, (tool, re_) in named])
    expected = [
        next((s for s, (t, re_) in named if t in (tool, None) and re.search(re_, text)), "OTHER")
        for tool, text in calls
    ]
    assert [taxonomy.classify(*call) for call in calls] == expected
    assert states_of(calls, taxonomy) == expected


def test_a_pattern_with_more_states_than_the_automaton_holds_still_matches():
    pattern = "a[ab]{15}$"
    texts = [f"{n * 2654435761 % 2**32:032b}".translate({48: "a", 49: "b"}) for n in range(3000)]
    taxonomy = mf.Taxonomy(["HIT"], [mf.Rule("HIT", input=pattern)])
    expected = ["HIT" if text[-16] == "a" else "OTHER" for text in texts]
    assert states_of([("t", text) for text in texts], taxonomy) == expected


def test_a_compiled_pattern_keeps_its_flags():
    taxonomy = mf.Taxonomy(["HIT"], [mf.Rule("HIT", input=re.compile("^make$", re.I | re.M))])
    assert taxonomy.classify("Bash", "cd a\nMAKE\nls") == "HIT"


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("(pytest", r"rule 2: cannot use the pattern '\(pytest': missing \)"),
        ("*.py", "rule 2: .*nothing to repeat"),
        ("test(?!s)", "rule 2: .*look-ahead .* put a rule for them first"),
        (r"(a)\1", "rule 2: .*backreferences"),
        ("\bmake\b", r"rule 2: input: .*backspace where \\b was probably meant"),
        (r"(\w{1000}){1000}", "rule 2: the pattern is too large"),
        ("(" * 5000 + ")" * 5000, "rule 2: cannot use the pattern"),
        (5, "rule 2: input: expected a regular expression"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_pattern_names_its_rule_and_cause(pattern, message):
    with pytest.raises(TaxonomyError, match=message):
        mf.Taxonomy(["A"], [mf.Rule("A", input="ok"), mf.Rule("A", input=pattern)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"states": "coding"}, r"Taxonomy.load\('coding'\)"),
        ({"states": ["A", "A"]}, "names 'A' twice"),
        ({"states": ["SUCCESS"]}, "SUCCESS.*reserved"),
        ({"states": ["TEST"], "rules": [mf.Rule("TSET")]}, "rule 1: .*Did you mean 'TEST'"),
        ({"states": ["A"], "rules": [("A", "Bash")]}, "rule 1: expected a rule"),
        ({"states": ["A"], "roles": {"checks": ["A"]}}, "unknown role 'checks'.*'check'"),
        ({"states": ["A"], "clusters": {"LOOP": ["B"]}}, "clusters.LOOP: unknown state 'B'"),
        ({"states": ["A"], "programs": {"x": "A"}}, 'Extend "coding"'),
        ({"extends": "coding", "programs": {"x": "NOPE"}}, "programs.x: 'NOPE' is not declared"),
        ({"extends": "coding", "programs": {"x": {"dose": "TEST"}}}, "x.dose: unknown key"),
        ({"extends": "coding", "programs": {"x": {"like": "y"}}}, "a program named earlier"),
        ({"extends": "coding", "actions": {"tset": "TEST"}}, "unknown action 'tset'"),
        ({"extends": len}, "a function cannot be extended"),
    ],
)
def test_a_bad_definition_says_what_to_change(arguments, message):
    with pytest.raises(TaxonomyError, match=message):
        mf.Taxonomy(**arguments)


def extended():
    return mf.Taxonomy(
        ["DEPLOY", "INSTALL", "DOCS"],
        [mf.Rule("DEPLOY", tool="Bash", input=r"^ship\b")],
        extends="coding",
        programs={"shipit": "DEPLOY", "git": {"commands": {"push": "DEPLOY"}}, "ls": "read"},
        actions={"install": "INSTALL"},
        paths=[{"state": "DOCS", "when": ["read"], "pattern": "(^|/)docs/"}],
        roles={"check": ["TEST"]},
        clusters={"JAR": []},
    )


@pytest.mark.parametrize(
    ("command", "state"),
    [
        ("ship it", "DEPLOY"),
        ("pytest && sudo shipit", "DEPLOY"),
        ("echo shipit", "META"),
        ("git -C app push", "DEPLOY"),
        ("git diff", "READ"),
        ("ls", "READ"),
        ("pip install x", "INSTALL"),
        ("make", "BUILD"),
        ("cd docs && cat a.md", "DOCS"),
    ],
)
def test_an_extension_adds_to_what_it_extends(command, state):
    assert extended().classify("Bash", command) == state


def test_an_extension_replaces_roles_and_clusters_by_name_and_leaves_its_base_alone():
    taxonomy, coding = extended(), mf.Taxonomy.load("coding")
    assert taxonomy.roles == {**coding.roles, "check": ("TEST",)}
    assert list(taxonomy.clusters) == ["FIX_LOOP", "EXPLORE"]
    assert coding.classify("Bash", "git push") == "OTHER"
    with pytest.raises(AttributeError, match="cannot be changed"):
        coding.fallback = "X"


def test_explain_names_the_rule_and_the_deciding_part():
    found = extended().explain("Bash", "cd app && FOO=1 pytest -q | tail")
    assert (found.state, found.action, found.part) == ("TEST", "test", "FOO=1 pytest -q")
    assert "`FOO=1 pytest -q` runs tests" in found.reason
    own = extended().explain("Bash", "ship it")
    assert str(own) == r"DEPLOY: matched rule 1 of custom (tool Bash, input /^ship\b/)"
    assert str(extended().explain("book_flight")) == "OTHER: no rule matched"


def by_length(tool, text):
    return "LONG" if len(text) > 3 else None


@pytest.mark.parametrize("source", ["coding", "flywheel", "tools", extended(), by_length])
def test_a_pickled_taxonomy_classifies_alike(source):
    taxonomy = resolve(source)
    calls = [("Bash", "git push"), ("Bash", "ls"), ("Read", "docs/a.md"), ("x", "")]
    for twin in (pickle.loads(pickle.dumps(taxonomy)), copy.deepcopy(taxonomy)):
        assert twin == taxonomy
        assert hash(twin) == hash(taxonomy)
        assert [twin.explain(*call) for call in calls] == [taxonomy.explain(*c) for c in calls]


def test_a_function_is_called_once_for_each_distinct_call():
    asked = Counter()

    def function(tool, text):
        asked[tool, text] += 1
        return by_length(tool, text)

    calls = [(f"tool{n % 3}", str(n % 2000)) for n in range(30_000)] + [("ab", "c"), ("a", "bc")]
    assert states_of(calls, function) == [by_length(*call) or "OTHER" for call in calls]
    assert asked == Counter(set(calls))


def test_a_function_may_refer_to_a_name_that_is_bound_later():
    def function(tool, text):
        return "SHELL" if tool == "Bash" else later

    assert states_of([("Bash", "ls")], function) == ["SHELL"]
    later = "TOOL"
    assert states_of([("Read", "a")], function) == ["TOOL"]


def test_a_failing_function_is_reported_with_its_call():
    with pytest.raises(TaxonomyError, match=r'"Bash".*"ls".*ZeroDivisionError') as raised:
        states_of([("Bash", "ls")], lambda tool, text: 1 / 0)
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    with pytest.raises(TaxonomyError, match=r"returned 7\. Return the name of a state"):
        states_of([("Bash", "ls")], lambda tool, text: 7)
    with pytest.raises(mf.MarkovError, match=r"START.*reserved"):
        states_of([("Bash", "ls")], lambda tool, text: "START")


def test_an_interrupt_inside_a_function_stays_an_interrupt():
    def function(tool, text):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        states_of([("Bash", "ls")], function)
