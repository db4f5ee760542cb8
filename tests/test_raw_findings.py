"""Findings on real traces, against counts that were made from the files."""

import json

import pytest

import markov_fast as mf


@pytest.fixture(scope="module")
def pair(raw_corpus):
    return mf.analyze(raw_corpus("swebench_pair"))


def variant(analysis, start):
    (found,) = (it for name, it in analysis.variants.items() if name.startswith(start))
    return found


def test_refused_replies_and_the_missing_test_runner_are_named(pair):
    findings = variant(pair, "mini").findings
    (refused,) = (it for it in findings[:3] if it.name == "refused_reply")
    assert (refused.runs, refused.steps) == (136, 333)
    assert "EXACTLY ONE action" in refused.subject
    assert any("No module named pytest" in (it.subject or "") for it in findings[:5])


def test_rejected_edits_and_routines_are_counted(pair, raw_corpus):
    files = (raw_corpus("swebench_pair") / "swe-agent" / "trajs").iterdir()
    steps = (step for file in files for step in json.loads(file.read_bytes())["trajectory"])
    answers = [step["observation"] for step in steps if step["action"].startswith("edit")]
    rejected = sum(it.startswith(("Your proposed edit", "Usage:", "No file")) for it in answers)
    swe = variant(pair, "swe")
    (edit,) = (it for it in swe.tools if it.program == "edit")
    assert (edit.calls, edit.failed) == (2_248, rejected)
    assert sum(it.calls for it in swe.tools) == 7_798
    assert {"search_file → goto", "create → edit"} <= {it.subject for it in swe.findings}


def test_two_variants_fit_on_a_screen(pair):
    lines = str(pair).splitlines()
    assert len(lines) <= 60
    assert any(line.startswith("5. ") for line in lines)


def test_a_tool_of_an_agent_that_does_not_code(real_data):
    folder = real_data / "archives" / "tau_airline"
    (agent,) = mf.analyze(folder, taxonomy="tools").variants.values()
    (found,) = (it for it in agent.findings if it.subject == "book_reservation")
    assert "30 of 53 calls" in found.sentence
