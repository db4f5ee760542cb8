"""How `coding` reads shell syntax. calls/commands.txt covers its knowledge of programs."""

import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from test_taxonomy import states_of
from test_taxonomy_coding import CODING, listed

COMMANDS = [(state, line) for state, lines in listed("commands.txt").items() for line in lines]
# One command for each state, in the order in which they win.
RANKED = {
    "TERMINAL": "submit",
    "TEST": "pytest -q",
    "BUILD": "make all",
    "EDIT": "sed -i s/a/b/ a.c",
    "JAR_INSPECT": "pip show six",
    "SEARCH": "grep -r a .",
    "READ": "cat a.c",
    "OTHER": "frobnicate",
    "ORIENT": "ls",
    "META": "echo hi",
}


def state(command):
    return CODING.classify("Bash", command)


@pytest.mark.parametrize("separator", [" && ", "||", ";", "\n", "\r\n", " & ", " &&\n  "])
def test_a_compound_command_takes_its_strongest_part(separator):
    ranked = list(RANKED.items())
    for at, (expected, stronger) in enumerate(ranked):
        for _, weaker in ranked[at:]:
            assert state(stronger + separator + weaker) == expected
            assert state(weaker + separator + stronger) == expected


@pytest.mark.parametrize(
    "template",
    [
        "cd /a/b && export A=1 && source env.sh; {}",
        "A=1 B='x y' {}",
        "sudo -u app timeout -k 5 60 env -u A B=2 nice -n 5 {}",
        "bash -lc '{}'",
        'sh -e -c "cd a; {}"',
        "bash <<'EOF'\n{}\nEOF",
        "({})",
        "{{ {}; }}",
        "if true; then {}; fi",
        "for f in a b; do\n  {}\ndone",
        "case $a in x|y) {};; esac",
        "x=$({})",
        'x="$({})"',
        "x=`{}`",
        "{} 2>&1 | sort | uniq -c | grep -v a | head -n 5",
        "{} > /dev/null 2> errors.txt",
        "{} &> run.log",
        "{} # then pytest > a.txt",
        "\t{} \\\n",
    ],
)
def test_set_up_wrappers_and_filters_are_looked_through(template):
    assert {name: state(template.format(it)) for name, it in RANKED.items()} == {
        name: name for name in RANKED
    }


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("grep 'a; pytest > b' a.c", "READ"),
        ('grep "a \\" && pytest" a.c', "READ"),
        ("grep $'a\\' | pytest' a.c", "READ"),
        ("grep a\\;pytest a.c", "READ"),
        ("grep '$(pytest)' a.c", "READ"),
        ("cat a#b; make", "BUILD"),
        ("echo $((1 << 2))\nmake", "BUILD"),
        ("[[ a > b ]]", "ORIENT"),
        ("cat <<< 'pytest'\nmake", "BUILD"),
        ("cat > run.sh <<'EOF'\npytest -q\nEOF", "EDIT"),
        ("cat > a <<EOF\nEOF2\npytest\nEOF\nmake", "BUILD"),
        ("cat > a <<EOF\r\npytest\r\nEOF\r\nmake", "BUILD"),
        ("cat > a <<A; cat > b <<B\npytest\nA\npytest\nB\nmake", "BUILD"),
        ("cat > a <<EOF\nit's\nEOF\npytest", "TEST"),
        ("cat > a <<EOF\nimport os\n    EOF\npytest\nEOF", "EDIT"),
        ("cat a.c | tee b.c", "EDIT"),
        ("cat a.c | tee /dev/null", "READ"),
        ("cat a.c >&2", "READ"),
        ("cat a.c>b.c", "EDIT"),
        ("ls | xargs grep -n a", "SEARCH"),
        ("sed -i 's/a/cut; pytest", "EDIT"),
        ('git commit -m "cut && pytest', "EDIT"),
        ("bash -c 'cd a && pytest -k \"cut", "TEST"),
        ("python - <<'PY'", "TEST"),
    ],
)
def test_quotes_redirects_and_here_documents(command, expected):
    assert state(command) == expected


@pytest.mark.parametrize(
    "wrap",
    [
        lambda command: json.dumps({"description": "make", "command": command}),
        lambda command: json.dumps({"command": ["bash", "-lc", command]}),
        lambda command: repr({"cmd": command}),
        lambda command: f"bash -c {shlex.quote(command)}",
    ],
    ids=["json", "list", "python", "shell"],
)
def test_a_command_keeps_its_state_however_it_is_passed(wrap):
    assert [(state(wrap(command)), command) for _, command in COMMANDS] == COMMANDS


@pytest.mark.parametrize(
    ("command", "housekeeping", "polling"),
    [
        ("rm repro.py && git add -A", True, False),
        ("rm a.py; sed -i s/a/b/ b.py", False, False),
        ("sleep 5; cat build.log", False, True),
        ("cat build.log", False, False),
    ],
)
def test_housekeeping_and_polling_are_marked(command, housekeeping, polling):
    found = CODING.explain("Bash", command)
    assert (found.housekeeping, found.polling) == (housekeeping, polling)


def test_input_cut_at_any_byte_has_the_same_state_alone_and_in_a_batch():
    whole = [it for _, command in COMMANDS for it in (command, json.dumps({"cmd": [command]}))]
    calls = [("Bash", text[:end]) for text in whole for end in range(len(text) + 1)]
    assert states_of(calls, CODING) == [CODING.classify(*call) for call in calls]


PIECES = [*"\"'`\\$(){}[]<>|&;#=:, \n-", "$(", "<<E", "\nE\n", '{"cmd":', "sh -c ", "cat ", "é"]


@settings(max_examples=100)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), min_size=10))
def test_no_later_text_undoes_a_finished_command(tails):
    assert {state("submit\n" + tail) for tail in tails} == {"TERMINAL"}
    assert set(states_of([("Bash", tail) for tail in tails], CODING)) <= set(CODING.states)


# Quadratic work on a megabyte would take hours, and recursion would overflow the stack.
@pytest.mark.parametrize(
    "piece",
    [
        *("$(", "(", "${", '"$(', "<(", "`", "$((", "[[ ", "{ ", "\\", "a=", "'", "a|", ">a "),
        *("sudo ", "sh -c ", "find -exec ", "cd a;", "cat <<E ", "sh <<E\n", "cat a ", " "),
        *('{"a":', '{"cmd":[', '{"cmd":[ "a" '),
    ],
)
def test_deep_or_huge_input_is_read_in_one_pass(piece):
    text = piece * (2**20 // len(piece))
    assert state(text) in CODING.states
    assert state("submit\n" + text) == "TERMINAL"


def test_a_command_nested_too_deeply_to_read_is_unclassified():
    assert state("x=$(" * 4 + "pytest" + ")" * 4) == "TEST"
    assert state("x=$(" * 40 + "pytest" + ")" * 40) == "OTHER"
