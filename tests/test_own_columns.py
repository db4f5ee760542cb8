"""Columns that a user's events bring, and the columns that are declared."""

import re
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import markov_fast as mf
from markov_fast.cli import main

# Out of order, so that a column which is not moved with its events shows.
EVENTS = {
    "run_id": ["b", "a", "b", "a"],
    "seq": [1, 1, 0, 0],
    "tool_name": ["Edit", "Bash", "Read", "Read"],
    "region": ["b1", "a1", None, "a0"],
    "retries": [3, 1, 2, 0],
}
# With an index, and a separator at the end of each line.
CSV = """,run_id,seq,tool_name,region,retries,
0,b,1,Edit,b1,3,
1,a,1,Bash,a1,1,
2,b,0,Read,,2,
3,a,0,Read,a0,0,
"""


def own(archive):
    events = archive.events()
    names = events.column_names
    return events.select(names[names.index("output_chars") + 1 :]).to_pydict()


def test_they_follow_their_events_and_come_last():
    assert own(mf.load(EVENTS)) == {"region": [None, "b1", "a0", "a1"], "retries": [2, 3, 0, 1]}


def test_they_need_details():
    assert "region" not in mf.load(EVENTS, details=False).events().column_names


def test_text_stays_text_and_an_engine_gives_the_same(tmp_path):
    (tmp_path / "calls.csv").write_text(CSV)
    columns = own(mf.load(tmp_path))
    assert list(columns) == ["region", "retries"]
    assert columns["retries"] == ["2", "3", "0", "1"]
    with ThreadPoolExecutor(2) as engine:
        assert own(mf.load(tmp_path, engine=engine)) == columns


def test_the_command_stores_them_for_grouping_later(tmp_path):
    pq.write_table(pa.table(EVENTS | {"team": ["x", "y", "x", "y"]}), tmp_path / "calls.parquet")
    command = ["convert", str(tmp_path / "calls.parquet"), "-o", str(tmp_path / "saved")]
    assert CliRunner().invoke(main, command).exit_code == 0
    saved = mf.load(tmp_path / "saved", by="team")
    assert saved.variants == ("x", "y")
    assert own(saved)["retries"] == [2, 3, 0, 1]


def test_a_spare_spelling_means_nothing_in_a_conversion_either(tmp_path):
    events = EVENTS | {"passed": [True] * 4, "verdict": ["late", "odd", "late", "fine"]}
    saved = mf.load(mf.convert(events, tmp_path))
    assert saved.runs()["passed"].to_pylist() == [True, True]
    assert own(saved)["verdict"] == ["late", "late", "fine", "odd"]


def test_what_is_ignored_or_has_a_name_of_ours_is_left_out():
    events = EVENTS | {"cost": ["?!"] * 4, "State": ["ON"] * 4}
    archive = mf.load(events, columns={"cost_usd": None}, taxonomy="coding")
    assert list(own(archive)) == ["region", "retries"]


def test_types_that_do_not_combine_become_text():
    def table(run, **columns):
        return pa.table({"run_id": [run], "state": ["READ"], **columns})

    archive = mf.load([table("a", tag=[{"k": 1}]), table("b", tag=[7]), table("c")])
    first, *rest = own(archive)["tag"]
    assert re.fullmatch(r'\{"?k"?: ?1\}', first)
    assert rest == ["7", None]


def test_a_type_that_parquet_lacks_is_stored_as_text(tmp_path):
    events = pa.table({"run_id": ["a"], "state": ["READ"], "tag": pa.array([{}], pa.struct([]))})
    assert own(mf.load(mf.convert(events, tmp_path))) == {"tag": ["{}"]}


@pytest.mark.filterwarnings("ignore:Every event has an agent_id")
def test_every_declared_column_is_shown_and_stored(tmp_path):
    with pytest.raises(mf.InputError) as refusal:
        mf.load(EVENTS, columns={"?": "region"})
    declared = str(refusal.value).partition("Ours are: ")[2].rstrip(".").split(", ")
    saved = mf.load(mf.convert({name: [1] for name in declared}, tmp_path))
    shown = saved.events().to_pylist()[0] | saved.runs().to_pylist()[0]
    assert len(declared) > 20
    assert {name: float(shown[name]) for name in declared} == dict.fromkeys(declared, 1.0)
