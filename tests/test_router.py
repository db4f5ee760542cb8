"""Routing by category, permissions, learning, and the two ledgers."""

import copy
import json
import pickle
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

import markov_fast as mf
from markov_fast.router import Candidate


def seeded(**options):
    router = mf.Router(**options)
    for destination, count in [("Tester", 8), ("Reviewer", 1), ("Coder", 1)]:
        router.learn(destination, category="testing", count=count)
    return router


def test_eight_of_ten_scores_nine_thirteenths():
    decision = seeded().route(category="testing")
    assert (decision.destination, decision.direct, decision.reason) == ("Tester", True, "confident")
    assert (decision.count, decision.support, decision.denominator) == (8, 10, 13)
    assert decision.score == 9 / 13
    assert decision.ranked == (
        Candidate("Tester", 9 / 13, 8, 10, 13),
        Candidate("Coder", 2 / 13, 1, 10, 13),
        Candidate("Reviewer", 2 / 13, 1, 10, 13),
    )
    assert decision.explain() == (
        "Routed to Tester: Tester scores 0.692 (9/13), which meets the threshold of 0.65."
    )


def test_a_higher_threshold_falls_back_and_still_ranks():
    decision = seeded(threshold=0.70).route(category="testing")
    assert (decision.destination, decision.reason) == ("Coordinator", "below_threshold")
    assert decision.ranked[0].destination == "Tester"
    assert seeded(threshold=9 / 13).route(category="testing").direct


def test_too_few_outcomes_fall_back_whatever_the_score():
    router = mf.Router()
    router.learn("Tester", category="testing", count=2)
    router.learn("Coder", category="testing", count=0)
    decision = router.route(category="testing")
    assert (decision.destination, decision.reason) == ("Coordinator", "low_support")
    assert decision.score == 3 / 4
    assert "holds 2 reviewed outcome(s), and needs 10" in decision.explain()


@pytest.mark.parametrize("router", [mf.Router(), mf.Router(min_support=0), seeded()])
def test_what_was_never_seen_falls_back(router):
    for decision in (router.route(category="cooking"), router.route("bake a cake")):
        assert (decision.destination, decision.support) == ("Coordinator", 0)


def test_ties_go_alphabetically_whatever_the_case_or_the_order_learned():
    router = mf.Router(threshold=0.3)
    for name in ("Zed", "beta", "Gamma"):
        router.learn(name, category="c", count=5)
    assert [it.destination for it in router.route(category="c").ranked] == ["beta", "Gamma", "Zed"]


def test_a_fixed_catalogue_sets_the_denominator_and_refuses_others():
    router = seeded(destinations=["Tester", "Coder", "Reviewer", "Docs"])
    assert router.route(category="testing").score == 9 / 14
    with pytest.raises(mf.InputError, match="'Tetser' is not one of"):
        router.learn("Tetser", category="testing")


def test_the_previous_cell_is_used_once_it_has_support():
    router = seeded()
    router.learn("Coder", category="testing", previous="Tester", count=9)
    backed_off = router.route(category="testing", previous="Tester")
    assert (backed_off.table, backed_off.support, backed_off.score) == ("category", 19, 11 / 22)
    router.learn("Coder", category="testing", previous="Tester")
    own = router.route(category="testing", previous="Tester")
    assert (own.table, own.destination, own.score) == ("category+previous", "Coder", 11 / 13)


@pytest.mark.parametrize(
    ("allowed", "destination", "reason"),
    [
        (["Tester"], "Tester", "confident"),
        ("Tester", "Tester", "confident"),
        ({"Coder", "Coordinator"}, "Coordinator", "not_allowed"),
        (["Coder"], None, "not_allowed"),
        ([], None, "not_allowed"),
    ],
)
def test_allowed_restricts_the_fallback_too(allowed, destination, reason):
    decision = seeded().route(category="testing", allowed=allowed)
    assert (decision.destination, decision.reason) == (destination, reason)
    assert all(it.destination in allowed and it.denominator == 13 for it in decision.ranked)


def test_a_request_that_belongs_to_the_fallback_is_no_direct_route():
    router = mf.Router()
    router.learn("Coordinator", category="planning", count=20)
    decision = router.route(category="planning")
    assert (decision.destination, decision.direct) == ("Coordinator", False)
    assert decision.reason == "learned_fallback"


def test_history_moves_no_reviewed_score_and_routes_only_when_asked():
    router = seeded()
    before = router.route(category="testing")
    router.learn("Intern", category="testing", count=500, reviewed=False)
    router.learn("Intern", category="docs", count=50, reviewed=False)
    assert router.route(category="docs").reason == "low_support"
    router.use_history = True
    assert router.route(category="testing") == before
    decision = router.route(category="docs")
    assert (decision.destination, decision.source) == ("Intern", "history")


def test_a_few_reviews_stop_history_that_they_contradict():
    router = mf.Router(use_history=True)
    router.learn("Coder", category="testing", count=50, reviewed=False)
    router.learn("Tester", category="testing", count=2)
    assert router.route(category="testing").reason == "disputed"
    [found] = router.disagreements()
    assert (found["category"], found["reviewed"], found["history"]) == (
        "testing",
        "Tester",
        "Coder",
    )
    router.learn("Coder", category="testing", count=3)
    assert router.route(category="testing").destination == "Coder"
    assert router.disagreements() == []


def test_routing_teaches_nothing_and_decisions_cannot_be_learned():
    router = seeded()
    before = router.summary()
    decision = router.route(category="testing")
    with pytest.raises(mf.InputError, match="own decisions"):
        router.learn(decision, category="testing")
    assert router.summary() == before


TEXTS = ["run the tests", "fix the bug", "tests fail", "写测试", "?"]
NAMES = st.sampled_from(["A", "B", "C"])
OUTCOMES = st.lists(
    st.fixed_dictionaries(
        {
            "destination": NAMES,
            "category": st.sampled_from(["x", "y"]),
            "previous": st.none() | NAMES,
            "text": st.none() | st.sampled_from(TEXTS),
            "count": st.integers(1, 9),
            "reviewed": st.booleans(),
        }
    ),
    max_size=10,
)


def taught(outcomes):
    router = mf.Router(min_support=3, use_history=True)
    for outcome in outcomes:
        router.learn(**outcome)
    return router


def behaviour(router):
    asked = [{"text": text} for text in TEXTS] + [{"category": "x"}, {"category": "y"}]
    decisions = [router.route(**it, previous=previous) for it in asked for previous in (None, "A")]
    figures = [[(c.destination, round(c.score, 7), c.count) for c in d.ranked] for d in decisions]
    return router.summary(), figures


@given(OUTCOMES, OUTCOMES)
def test_adding_forgetting_and_pickling_are_exact(first, second):
    a, b = taught(first), taught(second)
    both = b + a
    assert behaviour(both) == behaviour(sum([a, b])) == behaviour(taught(first + second))
    for outcome in second:
        both.forget(**outcome)
    assert behaviour(both) == behaviour(a) == behaviour(taught(first))
    assert behaviour(pickle.loads(pickle.dumps(both))) == behaviour(a)


@given(OUTCOMES.filter(len))
def test_fitting_a_table_is_learning_each_row(outcomes):
    fitted = mf.Router.fit(outcomes, min_support=3, use_history=True)
    assert behaviour(fitted) == behaviour(taught(outcomes))


def test_what_is_learned_counts_in_the_very_next_decision():
    first = {"destination": "A", "text": "run the tests"}
    second = {"destination": "B", "text": "fix the bug"}
    router = taught([first, second])
    before = router.route("the tests")
    router.learn("B", text="tests fail", count=3)
    expected = taught([first, second, {"destination": "B", "text": "tests fail", "count": 3}])
    assert before != router.route("the tests") == expected.route("the tests")


@pytest.mark.parametrize(
    "outcome",
    [
        {"destination": "Tester", "category": "testing", "count": 9},
        {"destination": "Tester", "category": "testing", "text": "never learned"},
        {"destination": "Tester", "category": "testing", "previous": "Coder"},
        {"destination": "Tester", "category": "testing", "reviewed": False},
        {"destination": "Nobody", "category": "testing"},
    ],
)
def test_forgetting_what_was_not_learned_changes_nothing(outcome):
    router = seeded()
    with pytest.raises(mf.InputError, match="cannot forget"):
        router.forget(**outcome)
    assert router.summary() == seeded().summary()


def test_copies_are_independent_and_a_router_can_be_added_to_itself():
    router = seeded()
    twins = [copy.copy(router), copy.deepcopy(router)]
    router += router
    assert router.route(category="testing").support == 20
    assert [twin.route(category="testing").support for twin in twins] == [10, 10]


def test_threads_lose_no_outcome_and_see_whole_ones(tmp_path):
    router, seen = mf.Router(), []

    def learn(name):
        for _ in range(300):
            router.learn(name, category="c", text=f"ask {name}", count=2)

    def read():
        for _ in range(30):
            router.save(tmp_path / "r.json")
            loaded = mf.Router.load(tmp_path / "r.json")
            seen.append((loaded.route(category="c").support, loaded.route("ask").support))

    threads = [threading.Thread(target=read)]
    threads += [threading.Thread(target=learn, args=[name]) for name in "ABC"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert router.route(category="c").support == 1800
    assert len(seen) == 30
    assert all(by_category == by_text for by_category, by_text in seen)


def test_a_decision_is_frozen_plain_data():
    decision = seeded().route(category="testing")
    assert json.loads(json.dumps(decision.to_dict())) == decision.to_dict()
    restored = pickle.loads(pickle.dumps(decision))
    assert (restored, restored.destination, restored.score) == (decision, "Tester", 9 / 13)
    with pytest.raises(AttributeError):
        decision.destination = "Coder"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mf.Router(threshold=65), "threshold"),
        (lambda: mf.Router(threshold=float("nan")), "threshold"),
        (lambda: mf.Router(min_support=-1), "min_support"),
        (lambda: mf.Router(fallback=" "), "fallback"),
        (lambda: mf.Router.from_phrases(["run the tests"]), "each destination"),
        (lambda: seeded().route(), "a text or a category"),
        (lambda: seeded().route(b"bytes"), "text must be a string"),
        (lambda: seeded().route("x", allowed=[1]), "allowed"),
        (lambda: seeded().learn("Tester"), "text, its category"),
        (lambda: seeded().learn("", category="c"), "blank"),
        (lambda: seeded().learn("A", category="c", count=-1), "count"),
        (lambda: seeded().learn("A", category="c", count=1.5), "count"),
        (lambda: seeded().learn("A", category="c", count=2**32 - 1), "at most"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(mf.InputError, match=message):
        call()
