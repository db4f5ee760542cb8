"""Routing by text, by word counts or by the user's own classifier."""

import math
import re
from collections import Counter, defaultdict

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import markov_fast as mf

PHRASES = {
    "Tester": ["run the tests", "write a unit test for the parser", "why is this test failing"],
    "Coder": ["implement the login page", "refactor this function", "fix the bug in the cache"],
    "Writer": ["update the readme", "document this module", "write the release notes"],
}
CONVERSATION = [
    ("book a hotel in Rome", None, "Hotels"),
    ("yes please", "Hotels", "Hotels"),
    ("two nights", "Hotels", "Hotels"),
    ("now find a train to Milan", "Hotels", "Trains"),
    ("yes please", "Trains", "Trains"),
    ("the morning one", "Trains", "Trains"),
    ("and a hotel there", "Trains", "Hotels"),
]


def travel_agent():
    router = mf.Router()
    for text, previous, destination in CONVERSATION:
        router.learn(destination, text=text, previous=previous, count=5)
    return router


@pytest.mark.parametrize(
    ("text", "destination", "word"),
    [
        ("please run all tests", "Tester", "tests"),
        ("REFACTOR the login function!", "Coder", "refactor"),
        ("update the release notes", "Writer", "release"),
    ],
)
def test_a_few_phrases_are_enough_to_start(text, destination, word):
    decision = mf.Router.from_phrases(PHRASES).route(text)
    assert decision.destination == destination
    assert word in decision.words
    assert sum(it.score for it in decision.ranked) <= 1


@pytest.mark.parametrize("text", ["", " ?! ", "qzx wvk", "book me a flight to Lisbon", "\ud800"])
def test_unfamiliar_requests_fall_back(text):
    decision = mf.Router.from_phrases(PHRASES).route(text)
    assert (decision.destination, decision.reason) == ("Coordinator", "out_of_scope")
    assert len(decision.ranked) == 3


@pytest.mark.parametrize(
    ("weather", "music", "asked"),
    [
        ("今天天气怎么样", "播放一首音乐", "明天的天气"),
        ("今日の天気を教えて", "音楽を再生して", "明日の天気は"),
        ("오늘 날씨가 어때요", "음악을 틀어 주세요", "내일 날씨는"),
        ("วันนี้อากาศเป็นอย่างไร", "เปิดเพลงให้หน่อย", "อากาศพรุ่งนี้"),
        ("Какая сегодня погода", "Включи музыку", "ПОГОДУ на завтра"),
        ("كيف الطقس اليوم", "شغل الموسيقى", "الطقس غدا"),
        ("आज मौसम कैसा है", "संगीत चलाओ", "कल का मौसम"),
    ],
)
def test_any_script_is_read(weather, music, asked):
    router = mf.Router.from_phrases({"Weather": weather, "Music": music})
    best, other = router.route(asked).ranked
    assert best.destination == "Weather"
    assert best.score > 2 * other.score


def test_a_follow_up_stays_and_a_new_topic_switches():
    router = travel_agent()
    for previous in ("Hotels", "Trains"):
        assert router.route("yes please", previous=previous).destination == previous
    switch = router.route("find a train", previous="Hotels")
    assert (switch.destination, switch.table) == ("Trains", "text+previous")
    assert (switch.count, switch.support, switch.denominator) == (5, 15, 17)
    assert router.route("find a train", previous="Stranger").table == "text"


def features(text):
    words = re.findall(r"\w+", text.lower())
    found = {("word", word): 1 for word in words}
    found |= {("pair", pair): 1 for pair in zip(["^", *words], [*words, "$"], strict=True)}
    return found | {("part", f" {w} "[i : i + 4]): 0.3 for w in words for i in range(len(w) - 1)}


def test_scores_match_a_direct_reading_of_the_model():
    tables = defaultdict(Counter)
    for text, previous, destination in CONVERSATION:
        tables[destination, destination == previous].update(dict.fromkeys(features(text), 5))
    known = {feature for table in tables.values() for feature in table}
    asked, totals = features("yes, a morning hotel near there"), Counter()
    for feature in known & asked.keys():
        rates = {
            k: (t[feature] + 0.07) / (t.total() + 0.07 * len(known)) for k, t in tables.items()
        }
        shares = [rate / sum(rates.values()) for rate in rates.values()]
        entropy = -sum(share * math.log(share) for share in shares) / math.log(4)
        for key, rate in rates.items():
            totals[key] += asked[feature] * (1.1 - entropy) * math.log(rate)
    log_odds = 0.3 * (totals["Trains", True] - totals["Hotels", False]) + math.log(11 / 6)

    decision = travel_agent().route("yes, a morning hotel near there", previous="Trains")
    scores = {it.destination: it.score for it in decision.ranked}
    expected = math.exp(log_odds * 7 / math.sqrt(sum(asked.values())))
    assert scores["Trains"] / scores["Hotels"] == pytest.approx(expected, rel=1e-5)


def test_a_huge_text_is_read_only_in_part():
    router = mf.Router.from_phrases(PHRASES)
    start = "run the tests " * 1500
    assert router.route(start + "refactor this function " * 10**5) == router.route(start)


def test_a_category_that_routes_comes_before_the_text():
    router = mf.Router.from_phrases(PHRASES)
    router.learn("Writer", category="docs", count=30)
    assert router.route("run the tests", category="docs").destination == "Writer"
    assert router.route("run the tests", category="unheard of").destination == "Tester"


def classified(answer):
    router = mf.Router(classifier=lambda text: answer)
    router.learn("Tester", category="testing", count=18)
    router.learn("Coder", category="coding", count=18)
    return router.route("anything")


@pytest.mark.parametrize(
    ("answer", "destination", "score"),
    [
        ("testing", "Tester", 0.95),
        (("testing", 0.8), "Tester", 0.8 * 0.95),
        ({"testing": 0.6, "coding": 0.4}, "Coordinator", 0.6 * 0.95 + 0.4 * 0.05),
        ({"Coder": 0.7, "Tester": 0.1}, "Coder", 0.7),
        ("Administrator", "Coordinator", 0),
        (None, "Coordinator", 0),
    ],
)
def test_a_classifiers_doubt_reaches_the_decision(answer, destination, score):
    decision = classified(answer)
    assert (decision.destination, decision.score) == (destination, pytest.approx(score))


def test_a_classifier_may_name_a_destination_known_only_from_history():
    router = mf.Router(use_history=True, classifier=lambda text: "Intern")
    router.learn("Tester", category="testing")
    router.learn("Intern", category="docs", reviewed=False)
    assert router.route("anything").destination == "Intern"


@pytest.mark.parametrize(
    "answer", [{"a": 0.9, "b": 0.9}, {"a": -1}, {"a": math.nan}, 3, {"a": "b"}]
)
def test_a_classifier_must_give_probabilities(answer):
    with pytest.raises(mf.InputError, match="classifier"):
        classified(answer)


def splits(real_data, name):
    table = pq.read_table(real_data / "routing" / f"{name}.parquet")
    table = table.drop_columns([it for it in ("category", "intent") if it in table.column_names])
    return [table.filter(pc.field("split") == split) for split in ("train", "val")]


@pytest.mark.parametrize(("name", "least"), [("sgd", 0.975), ("multiwoz", 0.965)])
def test_real_conversations(real_data, name, least):
    train, val = splits(real_data, name)
    result = mf.Router.fit(train).evaluate(val)
    assert result.accuracy.value >= least
    assert result.calibration_error < 0.05
    assert result.context.gain.low > 0.03


def test_real_requests_and_those_out_of_scope(real_data):
    train, val = splits(real_data, "clinc150")
    router = mf.Router.fit(train)
    assert len(router.destinations) == 10
    router.calibrate(val, coverage=0.9)
    inside, outside = [], []
    for row in val.to_pylist():
        answers = outside if row["destination"] == "out_of_scope" else inside
        answers.append((router.route(row["text"]), row["destination"]))
    assert sum(it.ranked[0].destination == right for it, right in inside) >= 0.95 * len(inside)
    assert sum(it.direct for it, _ in inside) == 0.9 * len(inside)
    assert sum(not it.direct for it, _ in outside) >= 0.8 * len(outside)
