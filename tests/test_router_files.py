"""What routers are fitted from, and how they are saved."""

import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import markov_fast as mf

ROWS = [
    {"dialogue_id": 1, "turn": 0, "text": "fix the café page", "destination": "Coder"},
    {"dialogue_id": 1, "turn": 1, "text": "now test it, twice", "destination": "Tester"},
    {"dialogue_id": 2, "turn": 0, "text": "run the tests", "destination": "Tester"},
    {"dialogue_id": 2, "turn": 1, "text": "again", "destination": "Tester"},
]


def behaviour(router):
    router.min_support = 1
    return [router.route(row["text"], previous=it) for row in ROWS for it in (None, "Coder")]


@pytest.fixture
def expected():
    router = mf.Router()
    for row, previous in zip(ROWS, [None, "Coder", None, "Tester"], strict=True):
        router.learn(row["destination"], text=row["text"], previous=previous)
    return behaviour(router)


@pytest.mark.parametrize("convert", [list, iter, pa.Table.from_pylist, pd.DataFrame, pl.DataFrame])
def test_previous_destinations_follow_from_the_turns(convert, expected):
    assert behaviour(mf.Router.fit(convert([ROWS[i] for i in (1, 3, 0, 2)]))) == expected


def test_files_as_people_save_them(tmp_path, expected):
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "a.parquet")
    (tmp_path / "b.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    lines = ["Routing log", "", "Request;Previous Agent;Agent", "fix the café page;NA;Coder "]
    lines += ["now test it, twice;Coder;Tester", "", "run the tests;;Tester", "again;Tester;Tester"]
    (tmp_path / "c.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
    for name in ("a.parquet", "b.jsonl", "c.csv"):
        assert behaviour(mf.Router.fit(tmp_path / name)) == expected


def test_counts_and_chosen_columns():
    table = {"kind": ["t"] * 3, "team": ["Tester", "Coder", "Reviewer"], "count": [8, 1, 1]}
    router = mf.Router.fit(table, columns={"category": "kind", "destination": "team"})
    assert router.route(category="t").score == 9 / 13


def test_a_log_teaches_reviews_and_history_apart_and_never_the_routers_own():
    def row(destination, decided_by, reviewed):
        return locals() | {"category": "t"}

    log = [row("A", "router", True), row("B", "coordinator", None), row("C", "router", False)]
    with pytest.warns(mf.MarkovWarning, match="1 row.*from row 3: decided by a router"):
        summary = mf.Router.fit(log).summary()
    assert [it["name"] for it in summary["reviewed"]["destinations"]] == ["A"]
    assert [it["name"] for it in summary["history"]["destinations"]] == ["B"]
    assert not summary["use_history"]


def test_a_later_decision_log_is_refused():
    row = {"text": "run the tests", "destination": "Tester", "decided_by": "coordinator"}
    logged = [row | {"suggested": "Coder", "version": version} for version in (1, 99)]
    with pytest.raises(mf.InputError, match=r"log of version 99, newer than the 1 .* Upgrade"):
        mf.Router.fit(logged)
    assert mf.Router.fit(logged[:1]).destinations == ("Tester",)
    assert mf.Router.fit([row | {"version": 99}]).destinations == ("Tester",)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_router_file_survives_an_editor(tmp_path, encoding):
    path = tmp_path / "router.json"
    mf.Router.from_phrases({"Café": ["a coffee"]}).save(path)
    path.write_text(path.read_text("utf-8"), encoding)
    assert mf.Router.load(path).destinations == ("Café",)


def test_logged_decisions_are_not_outcomes():
    decision = mf.Router.fit(ROWS, min_support=1).route("run the tests")
    with pytest.raises(mf.InputError, match="decided by a router"):
        mf.Router.fit([decision.to_dict() | {"text": "run the tests"}])


def test_rows_that_cannot_be_used_are_reported():
    rows = [
        *ROWS,
        {"text": "lost"},
        {"destination": "Coder"},
        {"text": "x", "destination": "coder"},
    ]
    with pytest.warns(mf.MarkovWarning) as caught:
        mf.Router.fit(rows)
    messages = " ".join(str(warning.message) for warning in caught)
    assert "row 5: no destination" in messages
    assert "row 6: neither text nor category" in messages
    assert "'Coder' and 'coder' differ only in case" in messages


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,team\na,b\n", "no column for the destination among 'text', 'team'"),
        ("destination,note\na,b\n", "no column for the text or the category"),
        ("text,destination,count\na,b,1\nc,d,-2\n", "line 3, column 'count' holds '-2'"),
        ("text,destination,reviewed\na,b,maybe\n", "line 2, column 'reviewed' holds 'maybe'"),
    ],
)
def test_bad_tables_name_the_place(tmp_path, content, message):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(mf.InputError, match=f"t.csv: .*{message}"):
        mf.Router.fit(tmp_path / "t.csv")


def test_delegations_are_history(tmp_path):
    calls = [
        ("Task", {"subagent_type": "Explore", "description": "Find", "prompt": "the parser"}),
        ("Bash", {"command": "ls"}),
        ("Agent", {"prompt": "tidy up"}),
        ("transfer_to_billing", {"summary": "refund"}),
    ]
    with (tmp_path / "session.jsonl").open("w") as file:
        for at, (name, given) in enumerate(calls):
            block = {"type": "tool_use", "id": f"t{at}", "name": name, "input": given}
            message = {"id": f"m{at}", "role": "assistant", "content": [block]}
            record = {"type": "assistant", "sessionId": "s", "uuid": f"u{at}", "message": message}
            print(json.dumps(record), file=file)
    for source in (mf.load(tmp_path), tmp_path, tmp_path / "session.jsonl"):
        router = mf.Router.fit(source, min_support=1)
        assert router.destinations == ("billing", "Explore", "general-purpose")
        decision = router.route("tidy up", previous="Explore")
        assert (decision.destination, decision.source) == ("general-purpose", "history")
        assert (decision.table, decision.support) == ("text+previous", 1)


@pytest.fixture
def saved(tmp_path):
    router = mf.Router.fit(ROWS, threshold=0.1 + 0.2, fallback="Lead")
    router.learn("Docs", category="docs", reviewed=False)
    router.save(tmp_path / "router.json")
    return router, tmp_path / "router.json"


def test_a_saved_router_comes_back_the_same(saved):
    router, path = saved
    content, loaded = path.read_bytes(), mf.Router.load(path)
    loaded.save(path)
    assert path.read_bytes() == content
    assert loaded.summary() == router.summary()
    assert behaviour(loaded) == behaviour(router)


def test_the_file_may_be_reformatted_and_its_settings_edited(saved):
    document = json.loads(saved[1].read_bytes())
    document["settings"]["threshold"] = 0.9
    saved[1].write_text(json.dumps(document, indent=2, sort_keys=True), encoding="utf-8-sig")
    assert mf.Router.load(saved[1]).threshold == 0.9


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: '{"a": 1}', "not a router file"),
        (lambda text: text.replace('"version":1', '"version":2'), "version 2, newer"),
        (lambda text: text.replace('"Coder":1', '"Coder":7'), "checksum"),
        (lambda text: text.replace('"threshold":0.', '"threshold":7.'), "threshold"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(saved, damage, message):
    saved[1].write_text(damage(saved[1].read_text("utf-8")), "utf-8")
    with pytest.raises(mf.InputError, match=f"router.json: .*{message}"):
        mf.Router.load(saved[1])


def test_a_failed_save_leaves_the_old_file(saved, monkeypatch):
    router, path = saved
    before = path.read_bytes()
    router.learn("Coder", text="more")

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(mf.InputError, match="No space"):
        router.save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_missing_files_are_named(tmp_path):
    for read in (mf.Router.load, mf.Router.fit):
        with pytest.raises(FileNotFoundError, match="nowhere"):
            read(tmp_path / "nowhere")


def test_a_cut_last_line_costs_only_that_line(tmp_path):
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS) + '{"te')
    with pytest.warns(mf.MarkovWarning, match=r"Skipped .*log\.jsonl, line 5"):
        assert behaviour(mf.Router.fit(tmp_path / "log.jsonl")) == behaviour(mf.Router.fit(ROWS))


def test_a_folder_of_tables_says_how_to_read_them(tmp_path):
    pd.DataFrame(ROWS).to_csv(tmp_path / "may.csv")
    with pytest.raises(mf.InputError, match=r"name the files, as in '.*/\*\.csv'"):
        mf.Router.fit(tmp_path)
    assert mf.Router.fit(f"{tmp_path}/*.csv").destinations == ("Coder", "Tester")
