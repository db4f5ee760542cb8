"""Routing by meaning, in batches and on many threads."""

import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner

import markov_fast as mf
from markov_fast.agent.team_file import TeamFile
from markov_fast.cli import main
from markov_fast.errors import MissingExtraError
from markov_fast.router.model_files import DEFAULT_MODEL, folder_of

MEANINGS = [
    {"refund", "invoice", "charge", "money", "bill"},
    {"crash", "bug", "error", "broken", "glitch"},
    {"parcel", "delivery", "courier", "package"},
    {"weather", "rain"},
]
PHRASES = {
    "Billing": ["refund please", "wrong invoice", "double charge"],
    "Support": ["app crash", "found a bug", "login error"],
    "Shipping": ["lost parcel", "late delivery", "rude courier"],
}
ROWS = [{"text": text, "destination": name} for name, texts in PHRASES.items() for text in texts]
ASKED = ["money", "glitch", "package", "rain", "refund please", "bug bill", "", "unheard of"]


def embed_one(text):
    return [sum(word in meaning for word in text.lower().split()) for meaning in MEANINGS]


def embed(texts):
    return np.array([embed_one(text) for text in texts])


def reversed_axes(texts):
    return embed(texts)[:, ::-1]


def fitted(rows=ROWS, encoder=embed):
    return mf.Router.fit(rows, encoder=encoder, min_support=1)


@pytest.mark.parametrize("encoder", [embed, embed_one, lambda it: embed(it) * 1e6 + 2e6])
def test_meaning_routes_what_shares_no_word(encoder):
    """The last encoder finds all texts alike, as some models do."""
    counts, router = fitted(encoder=None), fitted(encoder=encoder)
    assert not any(counts.route(text).direct for text in ASKED[:3])
    routes = [router.route(text).destination for text in ASKED[:3]]
    assert routes == ["Billing", "Support", "Shipping"]
    assert not router.route("rain").direct


def test_a_decision_shows_its_support_and_nearest_examples():
    router = fitted()
    router.learn("Support", text="bug in the bill")
    decision = router.route("money")
    assert (decision.basis, decision.count, decision.support) == ("encoder+words", 3, 10)
    assert "Nearest example: “double charge” (Billing, 1.00)" in decision.explain()
    [nearest, *_] = router.route("money", allowed=["Support"]).to_dict()["nearest"]
    assert nearest == {"text": "bug in the bill", "destination": "Support", "similarity": 0.707}
    assert router.route("unheard of").basis == "words"


def test_a_secret_in_an_example_is_masked():
    router = fitted()
    router.learn("Weather", text="rain key sk-ant-api03-" + "aB3x" * 10)
    assert "aB3x" not in json.dumps(router.route("rain").to_dict()) + router.route("rain").explain()


def test_the_previous_destination_keeps_a_follow_up_from_the_first_few_turns():
    follow_ups = [
        {"text": f"more {word}", "destination": name, "previous": name}
        for name in PHRASES
        for word in ("weather", "rain")
    ]
    router = mf.Router.fit(ROWS + follow_ups, encoder=embed)
    for name in PHRASES:
        assert router.route("rain", previous=name).ranked[0].destination == name
    assert router.route("glitch", previous="Billing").destination == "Support"
    after = {it: router.route("bug rain", previous=it).score for it in ("Coordinator", "Stranger")}
    assert after["Stranger"] < after["Coordinator"]


def test_learning_forgetting_and_adding_are_exact():
    learned = fitted(ROWS[:1])
    learned.learn("Weather", text="Rain!  rain", count=2)
    for row in reversed(ROWS[1:]):
        learned.learn(**row)
    assert learned.route("weather").destination == "Weather"
    learned.forget("Weather", text="Rain!  rain")
    assert learned.route("weather").nearest[0].destination == "Weather"
    learned.forget("Weather", text="rain rain")
    expected = fitted().route_many(ASKED)
    assert learned.route_many(ASKED) == expected
    assert (fitted(ROWS[4:]) + fitted(ROWS[:4])).route_many(ASKED) == expected


def test_routers_of_different_encoders_do_not_add():
    router = fitted()
    with pytest.raises(mf.InputError, match="another encoder"):
        router += fitted(encoder=reversed_axes)
    assert router.route_many(ASKED) == fitted().route_many(ASKED)


def test_what_was_learned_without_an_encoder_still_routes_by_its_words():
    plain = fitted([{"text": "weather forecast", "destination": "Weather", "count": 3}], None)
    for first, second in [(fitted(), plain), (plain, fitted())]:
        with pytest.warns(mf.MarkovWarning, match="3 text.* without an encoder"):
            router = first + second
        assert router.encoder is embed
        assert router.route("weather forecast").destination == "Weather"
        assert router.route("money").destination == "Billing"


def test_history_has_examples_of_its_own():
    router = fitted()
    router.learn("Weather", text="rain", reviewed=False)
    assert router.route("weather") == fitted().route("weather")


def test_a_large_table_keeps_an_equal_share_of_each_destination():
    rows = [{"text": f"bill {n}", "destination": "Billing"} for n in range(20_100)] + ROWS[3:]
    encoded = []
    router = fitted(rows, lambda texts: encoded.extend(texts) or embed(texts))
    assert len(encoded) == router.summary()["encoder"]["examples"] == 20_000
    assert {row["text"] for row in ROWS[3:]} <= set(encoded)


def test_saving_and_loading(tmp_path):
    path, router = tmp_path / "router.json", fitted()
    router.save(path)
    assert json.loads(path.read_text())["version"] == 2
    for twin in (mf.Router.load(path, encoder=embed), pickle.loads(pickle.dumps(router))):
        assert twin.route_many(ASKED) == router.route_many(ASKED)
    with pytest.raises(mf.InputError, match="fitted with a function"):
        mf.Router.load(path)
    with pytest.raises(mf.InputError, match="another encoder"):
        mf.Router.load(path, encoder=reversed_axes)

    mf.Router.load(path, encoder=False).save(tmp_path / "stripped.json")
    fitted(encoder=None).save(tmp_path / "plain.json")
    assert (tmp_path / "stripped.json").read_text() == (tmp_path / "plain.json").read_text()
    with pytest.warns(mf.MarkovWarning, match="without an encoder"):
        mf.Router.load(tmp_path / "plain.json", encoder=embed)

    saved = path.read_text()
    for old, new, cause in [("7f", "7e", "checksum"), ('"version":2', '"version":3', "Upgrade")]:
        path.write_text(saved.replace(old, new))
        with pytest.raises(mf.InputError, match=cause):
            mf.Router.load(path, encoder=embed)


def test_evaluating_and_calibrating_use_the_encoder():
    unseen = {"text": ASKED[:4], "destination": [*PHRASES, "out_of_scope"]}
    router = fitted()
    assert router.evaluate(unseen).accuracy.value == 1
    assert router.calibrate(unseen, coverage=1).out_of_scope_refused == 1
    assert router.threshold == min(router.route(text).score for text in ASKED[:3])
    assert router.evaluate(ROWS, folds=9).accuracy.value == 1
    assert fitted(encoder=None).evaluate(ROWS, folds=9).accuracy.value < 0.5


def test_a_fold_never_sees_its_own_examples():
    rows = [{"text": str(n), "destination": "AB"[n % 2]} for n in range(40)]
    router = fitted(rows, lambda texts: np.eye(40)[[int(text) for text in texts]])
    assert router.evaluate(rows).accuracy.value < 0.75


@pytest.mark.parametrize(
    ("encoder", "cause"),
    [
        (3, "must be True"),
        (lambda it: "words", "returned 'words'"),
        (lambda it: 1.0, "one vector for each"),
        (lambda it: [[1.0, 2.0]], "one vector for each"),
        (lambda it: embed(it) * np.nan, "NaN"),
        ("./no/such/folder", "no such folder"),
        (__file__, "no such folder"),
        (Path(__file__).parent, "needs tokenizer.json"),
    ],
)
def test_a_bad_encoder_is_a_clear_error(encoder, cause):
    with pytest.raises(mf.InputError, match=cause):
        fitted(encoder=encoder)


def test_vectors_must_keep_their_length():
    router = fitted(encoder=lambda texts: embed(texts)[:, : 3 + (len(texts) > 1)])
    for use in (router.route, lambda text: router.learn("Billing", text=text)):
        with pytest.raises(mf.InputError, match=r"3 numbers.* have 4"):
            use("money")


def test_a_model_that_cannot_be_had_is_a_clear_error(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(mf.InputError, match="'nobody/nothing' cannot be had"):
        fitted(encoder="nobody/nothing")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(MissingExtraError, match=r"\.\[embed\]"):
        fitted(encoder=True)
    assert fitted().route("money").direct


@pytest.mark.parametrize("encoder", [None, embed])
def test_a_batch_is_routed_as_its_requests_are(encoder):
    router = fitted(encoder=encoder)
    router.learn("Support", category="fault", count=20)
    texts, kinds, before = ASKED * 21, [None, "fault", "new"] * 56, ["Billing", None] * 84
    allowed = ["Billing", "Support"]
    assert router.route_many(pa.array(texts), category=kinds, previous=before, allowed=allowed) == [
        router.route(text, category=kind, previous=last, allowed=allowed)
        for text, kind, last in zip(texts, kinds, before, strict=True)
    ]
    assert router.route_many(category=pd.Series(["fault"]), previous="Billing")[0].direct
    assert router.route_many([]) == []


def test_a_batch_is_encoded_in_one_call_without_what_its_category_routes():
    calls = []
    router = fitted(encoder=lambda texts: calls.append(texts) or embed(texts))
    router.learn("Support", category="fault", count=20)
    router.route_many(["money", "glitch", "money", "rain"], category=[None, "fault", None, None])
    assert calls[1:] == [["money", "rain"]]


@pytest.mark.parametrize(
    ("texts", "options", "cause"),
    [
        ("one text", {}, "use route"),
        (["a", "b"], {"previous": ["A"]}, "texts has 2, previous has 1"),
        (["a", None], {}, "index 1: give a text"),
        ([1], {}, "index 0: text must be a string"),
    ],
)
def test_a_bad_batch_is_a_clear_error(texts, options, cause):
    with pytest.raises(mf.InputError, match=cause):
        fitted().route_many(texts, **options)


def test_threads_see_an_outcome_whole_or_not_at_all():
    router, extra = fitted(), {"text": "rain money", "destination": "Weather"}
    states = [it.route_many(ASKED) for it in (fitted(), fitted([*ROWS, extra]))]

    def teach():
        for _ in range(300):
            router.learn(**extra)
            router.forget(**extra)

    with ThreadPoolExecutor(4) as pool:
        teaching = pool.submit(teach)
        assert all(it in states for it in pool.map(router.route_many, [ASKED] * 300))
        teaching.result()
    assert router.route_many(ASKED) == states[0]


def test_a_decision_says_when_the_classifier_decided():
    router = mf.Router(classifier=lambda text: "fault")
    router.learn("Support", category="fault", count=20)
    decision = router.route("anything")
    assert (decision.table, decision.basis) == ("category", "classifier")
    assert "read by the classifier alone, which took it for “fault”" in decision.explain()
    assert router.route("anything", category="fault").basis == "category"


def test_text_that_a_classifier_overrides_is_warned_of(tmp_path):
    options = {"classifier": lambda text: "Support"}
    fitted(encoder=None).save(tmp_path / "router.json")
    for make in (
        lambda: mf.Router.fit(ROWS, **options),
        lambda: mf.Router.from_phrases(PHRASES, **options),
        lambda: mf.Router.load(tmp_path / "router.json", **options),
        lambda: mf.Router(**options).learn(**ROWS[0]),
        lambda: mf.Router(**options) + fitted(),
        lambda: setattr(fitted(), "classifier", options["classifier"]),
    ):
        with pytest.warns(mf.MarkovWarning, match="learns from texts is never used"):
            make()


@pytest.fixture(scope="module")
def model():
    try:
        return folder_of(DEFAULT_MODEL)
    except OSError as error:
        pytest.skip(f"Hugging Face cannot be reached: {error}")


def test_the_default_model(model):
    router = mf.Router.from_phrases(PHRASES, encoder=True)
    texts = ["I want my money back", "where is my package", "who won the world cup", "x " * 9000]
    decisions = router.route_many(texts)
    assert [it.destination for it in decisions] == ["Billing", "Shipping", *["Coordinator"] * 2]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(router.route, texts)) == decisions
    assert pickle.loads(pickle.dumps(router)).route(texts[0]) == decisions[0]
    assert not router.route("\ud800").direct


def test_a_destinations_name_counts_however_the_router_is_made(model, tmp_path):
    rows = [{"text": "help me", "destination": name} for name in ("car_repair", "TaxAdvice")]
    learned = mf.Router(encoder=True, min_support=1)
    for row in rows:
        learned.learn(**row)
    learned.save(tmp_path / "router.json")
    twins = fitted(rows, True), fitted(rows[:1], True) + fitted(rows[1:], True)
    texts = ["my brakes squeak", "can I deduct this expense"]
    decisions = learned.route_many(texts)
    assert [it.ranked[0].destination for it in decisions] == ["car_repair", "TaxAdvice"]
    for twin in (*twins, mf.Router.load(tmp_path / "router.json")):
        assert twin.route_many(texts) == decisions


def test_the_commands_and_a_team_take_an_encoder(model, tmp_path, monkeypatch):
    def run(*words):
        result = CliRunner().invoke(main, ["route", *words], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    monkeypatch.chdir(tmp_path)
    pd.DataFrame(ROWS).to_csv("rows.csv", index=False)
    Path("team").mkdir()
    Path("team/model").symlink_to(model)
    run("fit", "rows.csv", "--encoder", "-o", "r.json", "--min-support", "1")
    assert json.loads(run("show", "r.json", "--json"))["encoder"]["model"] == DEFAULT_MODEL
    asked = run("ask", "r.json", "I want my money back")
    assert asked.startswith("Routed to Billing")
    assert "Nearest examples" in asked
    assert run("ask", "r.json", "I want my money back", "--encoder", "none").startswith("Falls")
    scores = [run("eval", "rows.csv", "--json", *more) for more in ([], ["--encoder"])]
    without, with_one = (json.loads(it)["accuracy"]["value"] for it in scores)
    assert with_one > without

    lines = ["router.encoder = 'model'"]
    for name, texts in PHRASES.items():
        lines.append(f"specialists.{name} = {{instructions = 'Help.', examples = {texts}}}")
    Path("team/team.toml").write_text("\n".join(lines))
    router = TeamFile.load(Path("team/team.toml")).make_router()
    assert router.encoder == str(Path.cwd() / "team/model")
    assert router.route("I want my money back").destination == "Billing"
