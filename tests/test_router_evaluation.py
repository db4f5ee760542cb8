"""Evaluation, calibration and the `route` command."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

import markov_fast as mf
from markov_fast.cli import main
from markov_fast.router.evaluation import Confusion, Group, SparseCell


def dialogues(*turns, copies, first=0):
    return [
        {"dialogue_id": first + copy, "category": category, "destination": destination}
        for copy in range(copies)
        for category, destination in turns
    ]


TRAIN = dialogues(("hotel", "H"), ("yes", "H"), copies=20)
TRAIN += dialogues(("train", "T"), ("yes", "T"), copies=12, first=20)
# "hotel" misleads here, so a router fed its own answers stays wrong on the "yes" after it.
TEST = dialogues(("train", "T"), ("yes", "T"), ("hotel", "H"), copies=3)
TEST += dialogues(("hotel", "T"), ("yes", "T"), ("?", "out_of_scope"), copies=1, first=3)


def test_every_figure_matches_a_count_by_hand():
    result = mf.Router.fit(TRAIN).evaluate(TEST)
    assert (result.requests, result.conversations, result.out_of_scope) == (12, 4, 1)
    assert (result.by, result.folds, result.accuracy.value) == ("category", None, 10 / 11)
    context = result.context
    assert context.without_previous.value == 6 / 11
    assert context.gain.value == pytest.approx(4 / 11)
    assert context.gain.low < context.gain.value < context.gain.high
    assert (context.switches, context.on_switches.value) == (3, 1)
    assert context.fed_own_answers.value == 9 / 11
    assert result.by_category[0] == Group("hotel", 4, 1)
    assert result.by_previous == (Group(None, 4, 1), Group("T", 7, 0))
    assert result.confusions == (Confusion("T", "H", 1),)
    assert result.sparse_cells == (SparseCell("hotel", "T", 0, 3, 0),)
    assert (result.routing.coverage, result.routing.out_of_scope_refused) == (1, 1)
    assert [(it.threshold, it.coverage) for it in result.curve] == [(0, 1), (13 / 14, 1)]
    assert result.calibration_error == pytest.approx((4 * 21 / 22 + 7 * 13 / 14 - 10) / 11)
    assert result.rows().num_rows == 12
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["requests"] == 12


def test_no_conversation_is_on_both_sides_of_a_split():
    # Only a leak could tell where a conversation's private word goes.
    rows = [
        {"dialogue_id": n, "category": f"private {n}", "destination": "AB"[n % 2]}
        for n in range(20)
        for _ in range(15)
    ]
    for router in (mf.Router(), mf.Router.fit(rows)):
        result = router.evaluate(rows)
        assert (result.folds, result.accuracy.value, result.routing.coverage) == (5, 0.5, 0)
    assert mf.Router.fit(rows).evaluate(rows, held_out=True).accuracy.value == 1


def test_held_out_rows_as_many_as_were_learned_are_still_held_out():
    def rows(a, b):
        return [{"category": "c", "destination": name} for name in "A" * a + "B" * b]

    result = mf.Router.fit(rows(8, 2)).evaluate(rows(3, 7))
    assert (result.folds, result.accuracy.value) == (None, 0.3)


def test_scoring_on_training_texts_is_warned_of():
    rows = [{"text": f"word{n}", "destination": "AB"[n % 2]} for n in range(20)]
    with pytest.warns(mf.MarkovWarning, match="learned 10 of these 10"):
        mf.Router.fit(rows).evaluate(rows[:10])


def test_without_previous_is_a_router_that_never_had_it(real_data):
    frame = pd.read_parquet(real_data / "routing" / "multiwoz.parquet").head(1200)
    train, val = frame[frame.split == "train"], frame[frame.split == "val"]
    plain = mf.Router.fit(train[["text", "destination"]])
    expected = [plain.route(text).ranked[0].destination for text in val.text]
    assert mf.Router.fit(train).evaluate(val).rows()["without_previous"].to_pylist() == expected


def graded():
    """Categories that score 0.95, 0.80 and 0.60, and are right 10, 8 and 3 times of 10."""
    router, rows = mf.Router(), []
    for category, learned, right in [("a", 18, 10), ("b", 15, 8), ("c", 11, 3)]:
        router.learn("X", category=category, count=learned)
        router.learn("Y", category=category, count=18 - learned)
        rows += [{"category": category, "destination": "X", "count": right}]
        rows += [{"category": category, "destination": "Y", "count": 10 - right}]
    return router, rows


@pytest.mark.parametrize(
    ("target", "threshold", "coverage", "accuracy"),
    [
        ({"target_accuracy": 0.95}, 0.95, 1 / 3, 1),
        ({"target_accuracy": 0.9}, 0.8, 2 / 3, 0.9),
        ({"coverage": 0.5}, 0.8, 2 / 3, 0.9),
        ({"coverage": 1}, 0.6, 1, 0.7),
    ],
)
def test_calibration_sets_the_threshold(target, threshold, coverage, accuracy):
    router, rows = graded()
    found = router.calibrate(rows, **target)
    assert (router.threshold, found.coverage, found.accuracy.value) == (
        threshold,
        coverage,
        accuracy,
    )


def test_an_unreachable_target_says_what_can_be_had_and_changes_nothing():
    router, rows = graded()
    with pytest.raises(mf.InputError, match=r"The best is 80\.0%"):
        router.calibrate(rows[2:], target_accuracy=0.9)
    with pytest.raises(mf.InputError, match=r"The most is 75\.0%"):
        router.calibrate(
            [*rows, {"category": "new", "destination": "X", "count": 10}], coverage=0.9
        )
    with pytest.raises(mf.InputError, match="either"):
        router.calibrate(rows)
    assert router.threshold == 0.65


def test_a_classifier_is_what_gets_evaluated():
    router = mf.Router(destinations=["A", "B"], classifier=lambda text: (text.upper(), 0.9))
    rows = [{"text": text, "destination": "A"} for text in "aaaab"]
    assert router.evaluate(rows).accuracy.value == 0.8


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(TRAIN).to_csv("train.csv", index=False)
    pd.DataFrame(TEST).to_csv("test.csv", index=False)

    def invoke(line, code=0):
        result = CliRunner().invoke(main, ["route", *line.split()], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    invoke("fit train.csv -o r.json")
    return invoke


def test_fit_ask_eval_and_show(run):
    assert "Routed to T: T scores 0.929 (13/14)" in run("ask r.json --category train").stdout
    asked = json.loads(run("ask r.json --category yes --previous T --allow H --json").stdout)
    assert asked == mf.Router.fit(TRAIN).route(category="yes", previous="T", allowed="H").to_dict()
    assert json.loads(run("eval test.csv --router r.json --json").stdout)["accuracy"]["value"] > 0.9
    assert "Fed its own answers" in run("eval train.csv").stdout
    assert "Gate failed" in run("eval test.csv --router r.json --min-accuracy 0.95", 1).stderr
    run("fit train.csv -o r.json --coverage 0.9 --held-out test.csv --history test.csv")
    assert json.loads(run("show r.json --json").stdout)["threshold"] == 13 / 14
    assert "Disagreements" in run("show r.json").stdout


@pytest.mark.parametrize(
    "line",
    [
        "ask r.json",
        "ask train.csv hello",
        "show missing.json",
        "fit r.json -o other.json",
        "fit train.csv -o train.csv",
        "fit train.csv -o no/folder.json",
        "eval train.csv --by text",
        "eval test.csv --folds 9",
    ],
)
def test_bad_usage_exits_with_2(run, line):
    assert "Error: " in run(line, 2).stderr


def test_names_stay_text_in_the_terminal(run):
    mf.Router.from_phrases({"[red]\x1b[2J": "hello"}).save("r.json")
    for line in ("show r.json", "ask r.json hello"):
        assert "[red]\\x1b[2J" in run(line).stdout
