"""Each stated limit on what is shown, on both sides, and names far larger than any screen."""

import json

import pytest

import markov_fast as mf
from markov_fast.report import markdown
from report.report_support import data_of
from test_advise import FINE, absent, archive, report
from test_cli import run
from test_true_loops import sessions

both_sides = pytest.mark.parametrize("past", [0, 1], ids=["at the limit", "past it"])


def page_data(run_ids):
    return data_of(mf.analyze({"run_id": run_ids, "state": ["A"] * len(run_ids)}).to_html())


@both_sides
def test_runs_of_a_page(past):
    data = page_data(list(range(2000 + past)))
    assert (len(data["runs"]), data["total"]) == (2000, 2000 + past)


@both_sides
def test_steps_of_a_strip(past):
    [shown] = page_data([1] * (5000 + past))["runs"]
    assert (len(shown["states"]), shown["steps"]) == (5000, 5000 + past)


@both_sides
def test_episodes_of_a_finding_in_a_page(past, tmp_path):
    runs = [absent(at) for at in range(40 + past)] + [FINE] * 9
    links = data_of(mf.analyze(archive(tmp_path, runs)).to_html())["links"]
    [link] = [it for it in links if "nose" in it["title"]]
    assert (len(link["places"]) + len(link["more"]), link["isCut"]) == (40, past)


@pytest.mark.parametrize("size", range(59_860, 60_001, 20))
def test_characters_of_a_comment(size, monkeypatch):
    monkeypatch.setattr(markdown, "_input", lambda _: ["end"])
    monkeypatch.setattr(markdown, "_blocks", lambda _: ["a" * size, "b" * 50])
    comment = markdown.markdown(None)
    assert len(comment) <= 60_000
    assert ("does not fit" in comment) == (size > 59_880)


@both_sides
@pytest.mark.parametrize(("steps", "times"), [("1-2", 1), ("1", 10)])
@pytest.mark.parametrize(("piece", "most"), [("ab.,", 1000), ("\nx", 40)])
def test_an_output_that_is_shown(past, steps, times, piece, most, tmp_path):
    calls = [("Bash", {"command": "ls"}, False, piece * most * times + piece[-2:] * past)] * 2
    assert ("… cut:" in run("show", sessions(tmp_path, calls), "--steps", steps).stdout) == past


@both_sides
def test_lines_of_advice(past, tmp_path):
    errors = [f"ModuleNotFoundError: No module named '{it * 4}'" for it in "abcdefghi"[: 8 + past]]
    runs = [absent(at, error=error) for error in errors for at in range(6)]
    advice = report(archive(tmp_path, runs))
    assert (len(advice["lines"]), json.dumps(advice).count("8 other lines")) == (8, past)


def test_a_huge_name_does_not_stall_the_search(tmp_path):
    # Work that is quadratic would run into the limit on every test's time.
    rows = {"run_id": "r", "variant": "a model " * 100_000, "state": "A"}
    (tmp_path / "a.jsonl").write_text(json.dumps(rows))
    assert len(run("find", tmp_path, "A").stdout) < 300_000


def test_a_crossing_of_very_many_columns_is_refused_at_once():
    with pytest.raises(mf.InputError, match="no column '0'"):
        mf.load({"run_id": ["r"], "state": ["A"]}, by=",".join(map(str, range(3000))))
