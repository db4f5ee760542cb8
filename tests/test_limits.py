"""Each stated limit of the analysis, the chains and the router, on both sides."""

import os
from contextlib import nullcontext

import numpy as np
import pytest

import markov_fast as mf
from markov_fast.analysis.comparison.against_baseline import choose_candidates
from markov_fast.analysis.diagnosis import examiner
from markov_fast.chain import matrices
from test_true_loops import sessions

pytestmark = pytest.mark.parametrize("past", [0, 1], ids=["at the limit", "past it"])


class Begun(Exception):
    """Raised in place of long work that a limit has let through."""


def begin(*_, **__):
    raise Begun


def refused_if(past, message, otherwise=None):
    allowed = pytest.raises(otherwise) if otherwise else nullcontext()
    return pytest.raises(mf.MarkovError, match=message) if past else allowed


def test_threads(past):
    with refused_if(past, "from 1 to 1024"):
        assert mf.count({"run_id": [1], "state": ["A"]}, threads=1024 + past).states == ("A",)


def variants(count):
    names = [f"v{number}" for number in range(count)]
    return {"run_id": names, "variant": names, "state": ["A"] * count}


def test_variants_of_an_analysis(past, monkeypatch):
    monkeypatch.setattr(examiner.Examiner, "__init__", begin)
    with refused_if(past, "1,001 variants, and the limit is 1,000", Begun):
        mf.analyze(variants(1000 + past))


def test_candidates_of_a_comparison(past):
    names = variants(51 + past)["variant"]
    with refused_if(past, "51 candidates is past the limit of 50"):
        assert len(choose_candidates(names, "v0", None)) == 50


def test_states_of_a_dense_result(past):
    with refused_if(past, "the limit is 2 GiB"):
        assert matrices.check_dense_size("N", 16_384 + past, 16_384 + past, "") is None


def test_states_of_a_bootstrap(past):
    with refused_if(past, "at most 512 states, not 513"):
        found = mf.bootstrap_chain(np.ones((1, 513 + past, 513 + past)), replicates=1)
        assert found.p_success[0, 0] == pytest.approx(1)


def test_states_that_a_pattern_names(past):
    names = [f"S{number}" for number in range(121 + past)]
    with refused_if(past, "121"):
        found = mf.find({"run_id": ["r"] * len(names), "state": names}, " ".join(names))
        assert found["last_step"].to_pylist() == [121]


def test_commands_within_commands(past):
    command = "echo $(" * (5 + past) + "pytest" + ")" * (5 + past)
    events = mf.load([{"run_id": "r", "tool_name": "Bash", "tool_input": command}]).events()
    assert (events["state"][0].as_py() == "TEST") != past


def test_destinations_of_a_router(past):
    names = [f"d{number}" for number in range(10_000 + past)]
    with refused_if(past, "10,?000"):
        router = mf.Router.fit([{"destination": name, "category": "c"} for name in names])
        assert len(router.destinations) == 10_000


@pytest.mark.parametrize("reviewed", [True, False])
def test_outcomes_of_a_router(past, reviewed):
    router = mf.Router()
    router.learn("A", category="c", count=2**32 - 1, reviewed=not reviewed)
    router.learn("A", category="c", count=2**32 - 2, reviewed=reviewed)
    with refused_if(past, "at most"):
        assert router.learn("A", category="c", count=1 + past, reviewed=reviewed) is None


def test_characters_of_a_request(past):
    router = mf.Router.from_phrases({"A": ["x"] * 9, "B": ["y"] * 9})
    decision = router.route("x".rjust(20_000 + past, "."))
    assert (decision.destination == "A") != past


def test_requests_that_are_scored(past):
    if not (past or os.environ.get("MARKOV_SLOW_TESTS")):
        pytest.skip("takes ten seconds; set MARKOV_SLOW_TESTS")
    router = mf.Router()
    router.learn("A", category="c", count=9)
    rows = [{"destination": "A", "category": "c", "count": 5_000_000 + past}]
    with refused_if(past, "5,?000,?000"):
        assert router.evaluate(rows).to_dict()["requests"] == 5_000_000


def test_characters_of_a_signature(past, tmp_path):
    error = "ValueError: ".ljust(199 + past, "z") + "y"
    events = mf.load(sessions(tmp_path, [("Bash", {"command": "check"}, True, error)])).events()
    [signature] = events["error_signature"].to_pylist()
    assert len(signature) <= 200
    assert (signature == error) != past


def test_programs_that_keep_their_names(past):
    names = [f"tool_{number}" for number in range(65_536 + past)]
    archive = mf.load({"run_id": ["r"] * len(names), "tool_name": names})
    [variant] = mf.analyze(archive).to_dict()["variants"].values()
    assert ("(rare)" in [tool["program"] for tool in variant["tools"]]) == past


def test_characters_of_a_call_in_a_page(past):
    text = ("word " * 80)[: 397 + past] + "end"
    page = mf.analyze([{"run_id": "r", "tool_name": "Read", "tool_input": text}]).to_html()
    assert (text in page) != past
