"""A program written against a release keeps working. A release's `surface.txt` is never edited."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest
import surface

import markov_fast as mf

RELEASES = sorted(Path(__file__).parent.glob("*/surface.txt"))
ROWS = [
    {"trace": run, "tool_name": tool, "tool_input": "app.py"}
    for run in "ab"
    for tool in ("Read", "Edit")
]
OPTIONS = {
    "runs": [{"run_id": "a", "team": "x"}, {"run_id": "b", "team": "y"}],
    "taxonomy": "tools",
    "columns": {"run_id": "trace"},
    "by": "team",
    "threads": 1,
    "strict": True,
    "engine": None,
}


def parsed(text):
    """Each place's names, or each call's parameters."""
    names, calls = {}, {}
    for line in text.splitlines():
        if line.endswith(")"):
            place, _, listed = line[:-1].rpartition("(")
            calls[place] = inspect.signature(eval(f"lambda {listed}: None")).parameters
        else:
            place, _, listed = line.partition(": ")
            names[place] = set(listed.split())
    return names, calls


def changes(old, new):
    """The ways in which a call that suited `old` could fail or mean something else."""
    for position, it in enumerate(old.values()):
        if it.kind in (it.VAR_POSITIONAL, it.VAR_KEYWORD):
            continue
        now = new.get(it.name)
        if now is None:
            yield f"{it.name} is gone"
        elif now.kind not in (it.kind, it.POSITIONAL_OR_KEYWORD):
            yield f"{it.name} is now {now.kind.description}"
        elif it.kind is not it.KEYWORD_ONLY and list(new).index(it.name) != position:
            yield f"{it.name} has moved"
        elif it.default is not it.empty and now.default != it.default:
            yield f"{it.name} has another default"
    for it in new.values():
        is_optional = it.default is not it.empty or it.kind in (it.VAR_POSITIONAL, it.VAR_KEYWORD)
        if it.name not in old and not is_optional:
            yield f"{it.name} is new, and required"


def broken(released, offered):
    (old_names, old_calls), (names, calls) = parsed(released), parsed(offered)
    for place, old in old_names.items():
        yield from (f"{place}: {it} is gone" for it in sorted(old - names.get(place, set())))
    for place, old in old_calls.items():
        found = changes(old, calls[place]) if place in calls else ["the call is gone"]
        yield from (f"{place}: {it}" for it in found)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.parent.name)
def test_what_a_release_offered_is_still_there(release):
    assert list(broken(release.read_text(), surface.current())) == []


@pytest.mark.parametrize(
    ("offered", "fault"),
    [
        ("m: f g h\nm.f(a, b=1, d=2, *, c=None, e=3)", None),
        ("m: f\nm.f(a, b=1, *, c=None)", "m: g is gone"),
        ("m: f g\nm.f(a, b=1)", "m.f: c is gone"),
        ("m: f g\nm.f(a, d=2, b=1, *, c=None)", "m.f: b has moved"),
        ("m: f g\nm.f(a, *, b=1, c=None)", "m.f: b is now keyword-only"),
        ("m: f g\nm.f(a, b=2, *, c=None)", "m.f: b has another default"),
        ("m: f g\nm.f(a, b=1, *, c=None, d)", "m.f: d is new, and required"),
    ],
)
def test_additions_pass_and_other_changes_do_not(offered, fault):
    assert list(broken("m: f g\nm.f(a, b=1, *, c=None)", offered)) == [fault] * bool(fault)


def test_whatever_takes_a_source_takes_the_options_of_load(tmp_path):
    """No signature lists them, so they are tried."""
    options = OPTIONS | {"details": True}
    for result in (mf.load(ROWS, **options), mf.count(ROWS, **OPTIONS)):
        assert result.variants == ("x", "y")
    assert list(mf.analyze(ROWS, **options).variants) == ["x", "y"]
    assert mf.compare(ROWS, "x", **options).candidate == "y"
    assert mf.load(mf.convert(ROWS, tmp_path, **options)).variants == ("x", "y")
    chain = mf.build_absorbing_chain_from_traces(ROWS, variant="x", **options)
    assert set(chain.states) == {"Read", "Edit"}
    assert set(mf.state_intervals(ROWS, variant="x", **options).states) >= {"Read", "Edit"}


@pytest.mark.filterwarnings("ignore:the classifier reads every text")
def test_a_router_takes_its_options_however_it_is_made():
    options = {"threshold": 0.5, "min_support": 3, "fallback": "Desk", "use_history": True}
    more = {"destinations": ["Coder", "Tester"], "classifier": lambda text: "Tester"}
    for router in (
        mf.Router(**options, **more),
        mf.Router.fit(surface.REQUESTS, **options, **more),
        mf.Router.from_phrases({"Coder": ["fix the bug"]}, **options, **more),
    ):
        assert {name: getattr(router, name) for name in options} == options
        assert router.route("fix the bug").destination == "Tester"
    trial = {"held_out": False, "folds": 2, "seed": 1, "by": "category", "columns": {"turn": None}}
    assert mf.Router().evaluate(surface.REQUESTS, **trial).accuracy.value > 0.9


@pytest.mark.parametrize("program", ["markov-fast", "markov", "markov_fast", "markov_fast.agent"])
def test_the_programs_start(program):
    python = Path(sys.executable)
    command = [python, "-m", program] if "_" in program else [python.with_name(program)]
    done = subprocess.run([*command, "--version"], capture_output=True, text=True)
    assert done.stdout.split()[1:] == [mf.__version__]
