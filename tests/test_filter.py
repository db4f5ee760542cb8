"""`where`, `since`, `until` and crossed groups, against runs chosen in plain Python."""

import json
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import markov_fast as mf
import reference
from test_cli import run
from test_engines import Recorder, long_runs
from test_traces import claude, write

FIRST = datetime(2026, 1, 10, tzinfo=UTC)


def simulated(count=60):
    """`model` and `heat` are stated by the events, and the rest by the table of runs."""
    rng = random.Random(17)
    return [
        {
            "run_id": f"r{n}",
            "variant": rng.choice("ab"),
            "passed": rng.choice([True, False, False, None]),
            "project": rng.choice(["/home/ann/shop", "C:\\src\\shop", "/home/ann/workshop", None]),
            "seed": n % 7,
            "model": rng.choice(["Opus-4.5", "sonnet", "c++"]),
            "heat": rng.choice([0.0, 0.5, 1.0]),
            "start": FIRST + timedelta(hours=6 * n),
            "states": rng.choices(["READ", "EDIT", "TEST"], k=rng.randint(1, 9)),
        }
        for n in range(count)
    ]


RUNS = simulated()
FACTS = pa.Table.from_pylist(RUNS).select(["run_id", "variant", "passed", "project", "seed"])
EVENTS = pa.Table.from_pylist(
    [
        {name: it[name] for name in ("run_id", "model", "heat")}
        | {"seq": seq, "state": state, "timestamp": it["start"] + timedelta(hours=seq)}
        for it in RUNS
        for seq, state in enumerate(it["states"])
    ]
)
CASES = [
    ({"where": "passed=false"}, lambda it: it["passed"] is False),
    ({"where": "passed != false"}, lambda it: it["passed"] is True),
    ({"where": "passed="}, lambda it: it["passed"] is None),
    ({"where": "end=success"}, lambda it: it["passed"] is True),
    ({"where": "steps>5"}, lambda it: len(it["states"]) > 5),
    ({"where": ["Seed<=2", "variant==b"]}, lambda it: it["seed"] <= 2 and it["variant"] == "b"),
    ({"where": "model~opus"}, lambda it: it["model"] == "Opus-4.5"),
    ({"where": "model~c++"}, lambda it: it["model"] == "c++"),
    ({"where": "model!~^(son|opu)"}, lambda it: it["model"] == "c++"),
    ({"where": "heat>=0.5"}, lambda it: it["heat"] >= 0.5),
    ({"where": "heat=1"}, lambda it: it["heat"] == 1),
    ({"where": "project=shop"}, lambda it: it["project"] in ("/home/ann/shop", "C:\\src\\shop")),
    ({"where": "started_at=2026-01-12"}, lambda it: it["start"].day == 12),
    ({"since": "2026-01-20"}, lambda it: it["start"].day >= 20),
    ({"until": date(2026, 1, 11)}, lambda it: it["start"].day <= 11),
    ({"until": "2026-01-10T08:00+02:00"}, lambda it: it["run_id"] in ("r0", "r1")),
    (
        {"since": datetime(2026, 1, 10, 6), "until": "2026-01-10 12:00"},
        lambda it: it["run_id"] in ("r1", "r2"),
    ),
]


def counts(runs, variant=lambda it: it["variant"]):
    ends = {True: "SUCCESS", False: "FAILURE", None: "UNKNOWN"}
    return reference.counts(
        [reference.Run(it["states"], ends[it["passed"]], variant(it)) for it in runs]
    )


def ids(archive):
    return archive.runs()["run_id"].to_pylist()


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    top = tmp_path_factory.mktemp("filter")
    shuffled = EVENTS.take(random.Random(1).sample(range(len(EVENTS)), len(EVENTS)))
    for name, events in (("parquet", EVENTS), ("shuffled", shuffled), ("csv", EVENTS)):
        (top / name).mkdir()
        for stem, table in (("events", events), ("runs", FACTS)):
            if name == "csv":
                pyarrow.csv.write_csv(table, top / name / f"{stem}.csv")
            else:
                pq.write_table(table, top / name / f"{stem}.parquet", row_group_size=40)
    return top


@pytest.mark.parametrize(("options", "holds"), CASES, ids=[str(case[0]) for case in CASES])
def test_every_way_in_keeps_the_same_runs(folders, options, holds):
    kept = list(filter(holds, RUNS))
    assert 0 < len(kept) < len(RUNS)
    for source in (folders / "parquet", folders / "shuffled", folders / "csv"):
        assert mf.count(source, **options).to_dict() == counts(kept)
        for details in (True, False):
            assert ids(mf.load(source, details=details, **options)) == [it["run_id"] for it in kept]
    assert mf.count(EVENTS.to_reader(), runs=FACTS, **options).to_dict() == counts(kept)
    assert mf.count(mf.load(EVENTS, runs=FACTS), **options).to_dict() == counts(kept)
    with ThreadPoolExecutor(2) as pool:
        assert mf.count(folders / "parquet", engine=pool, **options).to_dict() == counts(kept)


def test_an_expression_names_columns_of_either_table(folders):
    where = (pc.field("heat") > 0) & pc.field("model").isin(["sonnet", "c++"]) & ~pc.field("passed")
    kept = [it for it in RUNS if it["heat"] and it["model"][0] != "O" and it["passed"] is False]
    for source in (folders / "parquet", mf.load(folders / "parquet")):
        assert mf.count(source, where=[where, "steps>0"]).to_dict() == counts(kept)
    with pytest.raises(mf.InputError, match=r"colour.*They have: run_id.*heat"):
        mf.load(folders / "parquet", where=pc.field("colour") == 1)


def test_a_filtered_archive_is_as_if_only_those_runs_were_given(tmp_path):
    chosen = pc.field("run_id").isin([it["run_id"] for it in RUNS if it["seed"] < 4])
    part = mf.load(EVENTS.filter(chosen), runs=FACTS.filter(chosen))
    kept = mf.load(mf.load(EVENTS, runs=FACTS), where="seed<4")
    assert kept.notes == ("Kept 36 of 60 runs: seed<4.",)
    assert repr(kept) == repr(part)
    places = ["source_file", "source_position"]
    for archive in (kept, pickle.loads(pickle.dumps(kept)), mf.load(mf.convert(kept, tmp_path))):
        assert archive.runs().to_pylist() == part.runs().to_pylist()
        assert archive.events().drop(places).to_pylist() == part.events().drop(places).to_pylist()
    assert mf.analyze(kept).runs() == mf.analyze(part).runs()
    chain = mf.build_absorbing_chain_from_traces(EVENTS, runs=FACTS, variant="a", where="seed<4")
    assert chain.expected_steps == pytest.approx(part.counts().chain("a").expected_steps)


def test_turns_and_sub_agents_follow_their_runs(tmp_path):
    write(tmp_path / "one.jsonl", *claude("one", "abc"))
    write(tmp_path / "two.jsonl", *claude("two", "de"))
    write(
        tmp_path / "two/subagents/agent-x.jsonl",
        *claude("two", "fg", agentId="x", isSidechain=True),
    )
    whole = mf.load(tmp_path)
    for options in ({"since": "2026-01-01T00:02"}, {"where": "subagent_steps=2"}):
        kept = mf.load(tmp_path, **options)
        for table in ("turns", "events", "runs"):
            expected = getattr(whole, table)().filter(pc.field("run_id") == "two")
            assert getattr(kept, table)().to_pylist() == expected.to_pylist() != []
        assert mf.count(tmp_path, **options) == kept.counts()


def test_the_estimated_cost_is_a_column_like_any(tmp_path):
    for name, commands in (("one", "abc"), ("two", "de")):
        records = list(claude(name, commands))
        for record in records:
            record["message"] |= {
                "model": "mine",
                "usage": {"input_tokens": 10**6, "output_tokens": 0},
            }
        write(tmp_path / f"{name}.jsonl", *records)
    archive = mf.load(tmp_path, prices={"mine": {"input": 1, "output": 1}})
    assert ids(mf.load(archive, where="estimated_cost_usd>2.5")) == ["one"]
    assert mf.count(archive, where="estimated_cost_usd<2.5") == mf.count(tmp_path / "two.jsonl")


def test_a_span_counts_back_from_now():
    now = datetime.now(UTC)
    times = [now - timedelta(days=days) for days in (1, 6, 8)]
    events = pa.table({"run_id": list("abc"), "state": ["A"] * 3, "timestamp": times})
    assert ids(mf.load(events, since="7d")) == ids(mf.load(events, since="1w")) == ["a", "b"]
    assert ids(mf.load(events, since="25h")) == ["a"]
    assert ids(mf.load(events, until=timedelta(days=7))) == ["c"]


def test_a_filtered_count_sends_back_no_more_than_states(tmp_path):
    runs, events = long_runs(20, length=2000)
    pq.write_table(events, tmp_path / "events.parquet", row_group_size=15_000)
    engine = Recorder()
    found = mf.count(tmp_path, where="variant=a", engine=engine)
    assert found.to_dict() == reference.counts([it for it in runs if it.variant == "a"])
    # Two readings, in each of which at most a state of two bytes comes back for an event.
    assert sum(map(len, engine.answers)) < 5 * len(events)


def test_runs_whose_rows_are_mixed(tmp_path):
    steps = [(n, seq) for seq in range(12) for n in range(2000) if seq <= n % 12]
    events = pa.table({"run_id": [n for n, _ in steps], "state": ["A"] * len(steps)})
    pq.write_table(events, tmp_path / "events.parquet", row_group_size=2000)
    assert mf.count(tmp_path, where="steps=12", threads=1).to_dict() == {
        "default": {"START": {"A": 166}, "A": {"A": 166 * 11, "UNKNOWN": 166}}
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": "colour=red"}, r"no column 'colour'\. They have: run_id, .*steps.*seed.*heat"),
        ({"where": ["seed<3", "steps>99"]}, r"60 meets steps>99\. steps is from 1 to 9\."),
        ({"where": ["seed<1", "seed>1"]}, r"none of the 9 left by seed<1 meets seed>1\."),
        ({"where": "model=haiku"}, r"meets model=haiku\. The values of model are: .*sonnet"),
        ({"since": "2027-01-01"}, r"since 2027-01-01\. started_at is from 2026-01-10 00:00 UTC"),
        ({"where": "score>0"}, "No run has a value of score"),
        ({"where": "steps"}, "is not a condition"),
        ({"where": "steps>many"}, "steps holds numbers"),
        ({"where": "passed>0"}, "either =true or =false"),
        ({"where": "model>3"}, "only numbers and times have an order"),
        ({"where": 3}, "where must be a condition"),
        ({"since": "last week"}, "since: 'last week' is not a date"),
        ({"by": ["model", "colour"]}, "by: the runs have no column 'colour'"),
        ({"by": []}, "by must be the name of a column"),
    ],
)
def test_what_is_wrong_is_said(folders, options, cause):
    for read in (mf.load, mf.count):
        with pytest.raises(mf.InputError, match=cause):
            read(folders / "parquet", **options)


def test_a_column_that_varies_within_a_run_is_refused():
    events = pa.table({"run_id": ["r", "r"], "state": ["A", "B"], "phase": ["x", "y"]})
    for source in (events, mf.load(events)):
        with pytest.raises(mf.InputError, match=r"run '?r'? has .* 'phase'"):
            mf.load(source, where="phase=x")


@pytest.mark.parametrize("by", [["model", "seed"], "model,seed", "Model, seed"])
def test_crossed_columns(folders, tmp_path, by):
    def name(it):
        return f"{it['model']} / {it['seed']}"

    source, failed = folders / "parquet", [it for it in RUNS if it["passed"] is False]
    for given in (source, mf.load(source)):
        assert mf.count(given, by=by).to_dict() == counts(RUNS, name)
        assert mf.count(given, by=by, where="passed=no").to_dict() == counts(failed, name)
    assert mf.count(mf.convert(source, tmp_path, by=by)).to_dict() == counts(RUNS, name)


def test_a_comma_in_a_name_and_a_slash_in_a_value():
    columns = {"x,y": ["1", "2"], "x": ["a / b", "a"], "y": ["c", "b / c"], "z": ["k", None]}
    events = pa.table({"run_id": ["r", "s"], "state": ["A", "A"], **columns})
    assert mf.load(events, by="x,y").variants == ("1", "2")
    assert mf.load(events, by="x,y,z").variants == ("1 / k", "2 / (none)")
    assert mf.load(events, by=["x", "y"]).variants == ('"a / b" / c', 'a / "b / c"')


def test_folders_cross_and_filter(tmp_path):
    for arm in ("old", "new"):
        (tmp_path / arm).mkdir()
        events = {"run_id": [f"{arm}1", f"{arm}2"], "state": ["A", "A"], "model": ["m", "n"]}
        pq.write_table(pa.table(events), tmp_path / arm / "calls.parquet")
    assert mf.load(tmp_path, by="folder,model", where="folder=old").variants == (
        "old / m",
        "old / n",
    )


@pytest.mark.parametrize("command", [["trend"], ["cost"], ["cost", "--full"]])
def test_a_filter_is_in_the_headline_and_its_note_comes_once(folders, command):
    result = run(*command, folders / "parquet", "--where", "seed<4")
    assert "(filtered from 60 runs)" in " ".join(result.stdout.split())
    assert (result.stdout + result.stderr).count("Kept 36 of 60 runs") == 1


@pytest.mark.parametrize("command", [["analyze"], ["classify"], ["compare"], ["convert", "-o"]])
def test_commands_say_how_many_runs_they_kept(folders, tmp_path, command):
    words = [command[0], folders / "parquet", *command[1:], *[tmp_path] * (len(command) > 1)]
    words += ["--project", "shop", "--project", "workshop", "--since", "2026-01-15"]
    late = [it for it in RUNS if it["start"].day >= 15]
    kept = sum(it["project"] is not None for it in late)
    result = run(*words)
    assert f"Kept {kept} of 60 runs" in result.stderr
    loaded = json.loads(run(*words, "--json").stdout)["input"]
    assert loaded["runs"] == kept
    assert f"Left out {len(late) - kept} with no value of project." in " ".join(loaded["notes"])


def test_a_second_by_replaces_the_first_and_says_so(folders):
    result = run("analyze", folders / "parquet", "--by", "seed", "--by", "model", "--json")
    assert set(json.loads(result.stdout)["variants"]) == {"Opus-4.5", "sonnet", "c++"}
    assert "--by model replaces" in result.stderr
    assert "--by seed,model" in result.stderr
