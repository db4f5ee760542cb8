"""Comparisons that a flaw of the experiment undermines."""

import pytest

import markov_fast as mf
from test_audit import LONG, experiment, in_b

pytestmark = pytest.mark.filterwarnings("ignore::markov_fast.MarkovWarning")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (in_b(11, calls=[], passed=False), "11 of 20 runs of b made no call"),
        (
            in_b(20, calls=["sh\nls", "sh\npwd"]),
            "the harness mangled commands in 20 of 20 runs of b",
        ),
        (
            lambda v, task: {"calls": LONG} if v < "c" and not task else {},
            "both sides have the same",
        ),
        (in_b(12, passed=None), "there is a verdict for only 8 of 20 runs of b"),
    ],
)
def test_the_first_sentence_says_so(change, reason):
    flawed, sound = mf.compare(experiment(change, "abc"), "a").comparisons
    assert flawed.summary[0].startswith(f"This comparison is not sound: {reason}")
    assert flawed.summary[0] == flawed.caveat
    assert sound.summary[0].startswith("Success is")
    assert sound.caveat is sound.without_infrastructure is None


def test_success_with_and_without_infrastructure_failures(tmp_path):
    archive = experiment(in_b(30, passed=False, exit_status="RateLimitError"), tasks=60)
    found = mf.compare(archive, "a", "b")
    assert found.summary[0].endswith("30 of 60 runs of b ended in an infrastructure error.")
    assert found.summary[1].startswith("Success is lower: 33.3% against 66.7%")
    assert found.summary[2].startswith(
        "Without the 30 infrastructure failures (30 against 0), success is undecided: 66.7% "
        "against 66.7%"
    )
    without = found.to_dict()["without_infrastructure"]
    assert without["left_out"] == {"baseline": 0, "candidate": 30}
    assert without["success"]["delta"] == 0
    assert found.to_markdown().startswith("## This comparison is not sound")
    found.to_html(tmp_path / "page.html")
    assert 'data-kind="infrastructure"' in (tmp_path / "page.html").read_text()


def test_one_accident_among_many_runs_is_only_noted():
    found = mf.compare(experiment(in_b(1, exit_status="api_error"), tasks=60), "a", "b")
    assert found.caveat is None
    assert found.summary[1].startswith("Without the 1 infrastructure failure")


def test_a_side_that_the_infrastructure_ended_altogether():
    found = mf.compare(experiment(in_b(20, passed=False, exit_status="api_error")), "a", "b")
    assert "success cannot be compared" in found.summary[2]
