"""Outcome chains, what-ifs, model fit and early prediction, on runs from known processes."""

import math
import random

import numpy as np
import pytest

import markov_fast as mf
from planted import of_paths, walks

ROWS = {
    "READ": {"READ": 5, "EDIT": 4, "TEST": 1},
    "EDIT": {"READ": 2, "EDIT": 2, "TEST": 6},
    "TEST": {"READ": 2, "EDIT": 5, "TEST": 1, None: 2},
}


def first_order(path):
    return ROWS[path[-1]] if path else {"READ": 1}


def stuck_editing(path):
    return {"READ": 2, "EDIT": 12, "TEST": 6} if path[-1:] == ["EDIT"] else first_order(path)


def only(analysis):
    return analysis.variants["default"]


def test_failures_differ_from_successes_where_they_were_made_to():
    good, bad = walks(first_order, 150, 1), walks(stuck_editing, 100, 2)
    outcomes = only(of_paths(good + bad, [True] * 150 + [False] * 100)).outcomes
    assert outcomes.basis == "across_tasks"
    assert outcomes.success.expected_steps == pytest.approx(np.mean([len(p) for p in good]))
    assert outcomes.failure.expected_steps == pytest.approx(np.mean([len(p) for p in bad]))
    parts = {state: part.delta for state, part in outcomes.steps_by_state.items()}
    assert sum(parts.values()) == pytest.approx(outcomes.steps.delta)
    assert max(parts, key=parts.get) == "EDIT"
    assert {it.from_ for it in outcomes.transitions} == {"EDIT"}
    first = outcomes.transitions[0]
    assert (first.to, first.success, first.failure) == (
        "EDIT",
        pytest.approx(0.2, abs=0.04),
        pytest.approx(0.6, abs=0.04),
    )


def test_the_same_task_removes_what_difficulty_explains():
    # Hard tasks are long and mostly fail; on any one task a failure takes one step more.
    paths, passed, tasks = [], [], []
    for task in range(20):
        for verdict in [True, False, False, False] if task % 2 else [True, True, True, False]:
            paths.append(["READ"] * (30 if task % 2 else 5) + ["EDIT"] * (not verdict))
            passed.append(verdict)
            tasks.append(task)
    paired, unpaired = (only(of_paths(paths, passed, it)).outcomes for it in (tasks, None))
    assert (paired.basis, paired.tasks, paired.steps.delta) == ("same_task", 20, pytest.approx(1))
    assert 0 < paired.steps.low < 1 < paired.steps.high
    assert unpaired.steps.delta == pytest.approx(13.5)


def test_noise_is_seldom_taken_for_a_difference():
    alarms = np.zeros(5)
    for seed in range(60):
        chance = random.Random(seed).random
        found = only(of_paths(walks(first_order, 80, seed), [chance() < 0.3 for _ in range(80)]))
        alarms += [
            bool(found.outcomes.transitions),
            found.outcomes.steps.is_clear,
            bool(found.model_fit.drift.transitions),
            found.model_fit.order != 1,
            any(it.low > 0.5 for it in found.early_prediction.checkpoints),
        ]
    # A rate of 5% gives more than 7 of 60 once in a hundred times.
    assert alarms.max() <= 7, alarms


def test_held_out_loss_is_the_entropy_of_a_known_chain():
    found = only(of_paths(walks(first_order, 2000, 0)))
    entropy = sum(
        found.visits[state] * -sum(n / 10 * math.log2(n / 10) for n in row.values())
        for state, row in ROWS.items()
    ) / (found.expected_steps + 1)
    fit = found.model_fit
    assert (fit.order, fit.first_order_share) == (1, 1)
    assert fit.held_out_bits[1] == pytest.approx(entropy, abs=0.01)
    assert fit.model_steps_sd == pytest.approx(fit.steps_sd, rel=0.1)


def test_a_second_order_process_is_known_for_one():
    def goes_round(path):
        if len(path) < 2:
            return {"READ": 1, "EDIT": 1, "TEST": 1}
        return {state: 1 if state in path[-2:] else 9 for state in ROWS} | {None: 0.5}

    fit = only(of_paths(walks(goes_round, 400, 0))).model_fit
    assert fit.order == 2
    assert 0.05 < fit.first_order_share < 0.8


def test_drift_is_found():
    def tires(path):
        return (first_order if len(path) < 12 else stuck_editing)(path)

    phase = only(of_paths(walks(tires, 300, 0))).model_fit.drift.transitions[0]
    assert (phase.from_, phase.to) == ("EDIT", "EDIT")
    assert phase.early < 0.35 < 0.5 < phase.late


def test_early_prediction_sees_a_planted_sign_and_not_length():
    passed = [True] * 200 + [False] * 200
    good = walks(first_order, 200, 1)
    signed = only(of_paths(good + walks(stuck_editing, 200, 2), passed)).early_prediction
    assert signed.checkpoints[-1].low > 0.75
    assert "worth a trial" in signed.sentence

    states = random.Random(0).choices
    longer = [states(list(ROWS), k=30 if verdict else 60) for verdict in passed]
    for checkpoint in only(of_paths(longer, passed)).early_prediction.checkpoints:
        assert checkpoint.low < 0.5
        assert checkpoint.final_length_auc == 1


@pytest.fixture(scope="module")
def walked():
    return of_paths(walks(first_order, 50, 3))


@pytest.mark.parametrize(
    ("source", "target", "factor", "instead"),
    [
        ("READ", "READ", 0.5, None),
        ("TEST", "EDIT", 0.0, None),
        ("TEST", "EDIT", 1.5, None),
        ("TEST", "UNKNOWN", 2.0, None),
        ("EDIT", "READ", 0.25, "TEST"),
        ("EDIT", "EDIT", 0.5, "SUCCESS"),
        ("EDIT", "EDIT", 1.0, None),
    ],
)
def test_a_what_if_equals_solving_the_changed_chain(walked, source, target, factor, instead):
    rows = {state: dict(row) for state, row in only(walked).transitions.items()}
    row, freed = rows[source], rows[source][target] * (1 - factor)
    others = {instead: 1} if instead else {s: p for s, p in row.items() if s != target}
    for state, weight in others.items():
        row[state] = row.get(state, 0) + freed * weight / sum(others.values())
    row[target] -= freed
    q = np.array([[rows[a].get(b, 0) for b in ROWS] for a in ROWS])
    expected = np.linalg.solve(np.eye(3) - q, np.ones(3))[0]
    result = walked.what_if(source, target, factor, instead=instead)
    assert result.new_expected_steps == pytest.approx(expected, rel=1e-10)
    assert result.delta == pytest.approx(expected - only(walked).expected_steps, abs=1e-9)


def test_closing_the_only_exit_is_endless(walked):
    assert walked.what_if("TEST", "UNKNOWN", 0).delta == math.inf


def test_suggestions_are_loops_ranked_by_saving(walked):
    moves = [(it.from_, it.to) for it in only(walked).what_ifs]
    assert moves[:2] == [("TEST", "EDIT"), ("READ", "READ")]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("BUILD", "EDIT"), {}, "no run is ever in 'BUILD'. Choose from READ, EDIT, TEST"),
        (("READ", "META"), {}, "never leads to 'META'"),
        (("READ", "READ", -1), {}, "from 0 up"),
        (("READ", "READ", 9), {}, "more than the other moves can give"),
        (("READ", "READ"), {"instead": "READ"}, "instead cannot be"),
        (("READ", "READ"), {"variant": "b"}, "no variant 'b'"),
    ],
)
def test_a_senseless_what_if_is_refused(walked, arguments, options, message):
    with pytest.raises(mf.InputError, match=message):
        walked.what_if(*arguments, **options)


def test_unclassified_calls_are_not_suggested_as_a_loop():
    def suggested(state):
        rows = [{"run_id": run, "state": it} for run in range(9) for it in ["READ", *[state] * 5]]
        return [it.from_ for it in mf.analyze(rows).variants["default"].what_ifs]

    assert (suggested("SEARCH"), suggested("OTHER")) == (["SEARCH"], [])
