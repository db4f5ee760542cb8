"""`compare --split`."""

import json

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from trend_support import history

from markov_fast.cli import main


@pytest.fixture
def split(tmp_path):
    def run(archive, *words):
        pq.write_table(archive.events(), tmp_path / "events.parquet")
        runs = archive.runs().select(["run_id", "started_at", "model", "cost_usd"])
        pq.write_table(runs, tmp_path / "runs.parquet")
        return CliRunner().invoke(main, ["compare", str(tmp_path), "--split", *words])

    return run


def dearer_model(day, random):
    return {"model": "m1" if day < 10 else "m2", "cost_usd": random.random() + 2 * (day >= 10)}


def test_the_date_itself_is_after_and_the_model_is_named(split):
    archive = history(lambda day, _: ["mypy ."] * (day >= 10), dearer_model)
    data = json.loads(split(archive, "2026-03-12", "--json").stdout)
    assert (data["baseline"], data["candidate"]) == ("before", "after")
    assert data["runs"] == {"baseline": 80, "candidate": 80}
    assert data["metrics"]["cost"]["delta"] == pytest.approx(2, abs=0.15)
    drift = data["drift"]
    assert drift["also_moved"] == [{"column": "model", "value": "m2", "before": 0, "after": 1}]
    assert drift["figures"]["cost"]["verdicts"] == {"model": "inseparable"}
    assert drift["figures"]["cost"]["changed_here"]
    assert "runs that use `mypy` (0% → 100%)" in data["summary"][-1]
    assert split(archive, "2026-03-12", "--fail-if", "cost>+10%").exit_code == 1


def test_a_change_of_another_date_is_called_so(split, tmp_path):
    page, note = tmp_path / "out.html", tmp_path / "out.md"
    files = "--html", str(page), "--markdown", str(note)
    screen = split(history(facts=dearer_model), "2026-03-07", *files).stdout
    for output in (screen, page.read_text("utf-8"), note.read_text("utf-8")):
        words = " ".join(output.split())
        assert "puts the change in cost on 12 March 2026, and not here" in words
        assert "between the two halves of the runs after the date" in words


def test_runs_without_a_time_are_on_neither_side(split):
    def facts(day, random):
        return dearer_model(day, random) | ({"started_at": None} if day == 3 else {})

    data = json.loads(split(history(facts=facts), "2026-03-12", "--json").stdout)
    assert (data["runs"]["baseline"], data["drift"]["undated_runs"]) == (72, 8)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["2025-01-01"], "no run started before that. The runs are from 2026-03-02 to 2026-03-03"),
        (["2026-03-04"], "no run started after that"),
        (["someday"], "--split"),
        (["2026-03-03", "-b", "x"], "makes its own baseline"),
    ],
)
def test_a_date_that_cannot_split_is_refused(split, words, message):
    result = split(history(facts=dearer_model, days=2), *words)
    assert result.exit_code == 2
    assert message in result.stderr
