"""Turns, starts and programs: through the archive, for tables too, and into conversions."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import markov_fast as mf

VERSION_1 = Path(__file__).parent / "promises" / "0.1.0" / "converted"
NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)
SECONDS = 1_767_225_600


def write_session(path, calls):
    """A prompt, then a reply of 100 + 10 tokens for each (command, output, is_error)."""
    messages = [("user", {"content": "go"})]
    for n, (command, output, is_error) in enumerate(calls):
        use = {"type": "tool_use", "id": f"c{n}", "name": "Bash", "input": {"command": command}}
        usage = {"input_tokens": 100, "output_tokens": 10}
        result = {"type": "tool_result", "tool_use_id": f"c{n}", "is_error": is_error}
        messages.append(("assistant", {"id": f"m{n}", "content": [use], "usage": usage}))
        messages.append(("user", {"content": [result | {"content": output}]}))
    path.parent.mkdir(parents=True, exist_ok=True)
    records = ({"type": kind, "sessionId": "s", "message": it} for kind, it in messages)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_only_a_search_that_shows_nothing_is_empty(tmp_path):
    calls = [
        ("cd src && grep -rn x .", "Exit code 1", True),
        ("grep -rn y .", 'é\n"😀"', False),
        ("mkdir out", "", False),
        ("test -f a", "Exit code 1", True),
    ]
    events = mf.load(write_session(tmp_path / "s.jsonl", calls)).events().to_pydict()
    assert events["outcome"] == ["empty", "ok", "ok", "failed"]
    assert events["is_error"] == [True, False, False, True]
    assert events["output_chars"] == [11, 5, 0, 11]
    assert (events["turn"], events["prompt"]) == ([0, 1, 2, 3], [0] * 4)


def test_turns_of_namesakes_stay_with_their_variant(tmp_path):
    sources = {
        name: write_session(tmp_path / name / "s.jsonl", [("ls", "a", False)] * calls)
        for name, calls in (("old", 2), ("new", 1))
    }
    turns = mf.load(sources).turns().select(["run_id", "variant", "turn", "input_tokens"])
    assert sorted(zip(*turns.to_pydict().values(), strict=True)) == [
        ("s", "new", 0, 100),
        ("s", "old", 0, 100),
        ("s", "old", 1, 100),
    ]


def test_a_table_has_programs_and_paths_but_no_turns(tmp_path):
    calls = {"run_id": ["a"] * 2, "tool_name": ["Bash", "Read"], "tool_input": ["git diff", "a.py"]}
    archive = mf.load(calls)
    events = archive.events().to_pydict()
    assert (events["program"], events["path"]) == (["git diff", "Read"], [None, "a.py"])
    assert events["outcome"] == events["turn"] == [None, None]
    traced = mf.load(write_session(tmp_path / "s.jsonl", [("ls", "a", False)]))
    assert archive.turns() == traced.turns().schema.empty_table()
    with pytest.raises(mf.InputError, match="details=True"):
        mf.load(calls, details=False).turns()


def test_a_users_column_of_one_of_the_new_names_stays_theirs(tmp_path):
    own = {"outcome": ["empty", "pass"], "prompt": ["Fix it", "Add it"], "program": ["A", "B"]}
    calls = {"run_id": ["a", "b"], "tool_name": ["Edit", "Edit"], **own}
    for source in (calls, mf.convert(calls, tmp_path)):
        assert mf.load(source).events().select([*own]).to_pydict() == own
        assert mf.load(source, by="outcome").variants == ("empty", "pass")


@pytest.mark.parametrize(
    ("times", "start"),
    [
        ([SECONDS + 5, SECONDS], NEW_YEAR),
        ([SECONDS * 1000 + 1, SECONDS * 1000], NEW_YEAR),
        ([SECONDS + 1.5, SECONDS + 0.25], NEW_YEAR.replace(microsecond=250_000)),
        (["2026-01-01T03:00:00Z", "2026-01-01T01:00:00+01:00"], NEW_YEAR),
        (pa.array([SECONDS + 5, SECONDS], pa.timestamp("s", "Asia/Tokyo")), NEW_YEAR),
        (pa.array([SECONDS + 5, SECONDS], pa.timestamp("s")), NEW_YEAR),
        ([12.5, 0.0], None),
    ],
)
def test_a_run_of_a_table_starts_at_its_first_timestamp(times, start):
    calls = pa.table({"run_id": ["a", "a"], "state": ["READ", "EDIT"], "timestamp": times})
    assert mf.load(calls).runs()["started_at"].to_pylist() == [start]


def test_a_stated_start_wins():
    calls = {"run_id": ["a", "b"], "state": ["READ"] * 2, "timestamp": [SECONDS] * 2}
    earlier = NEW_YEAR.replace(year=2025)
    runs = {"run_id": ["a", "b"], "started_at": [earlier, None]}
    assert mf.load(calls, runs=runs).runs()["started_at"].to_pylist() == [earlier, NEW_YEAR]


def test_a_folder_of_version_1_can_be_added_to(tmp_path):
    folder = shutil.copytree(VERSION_1, tmp_path / "saved")
    before = mf.load(folder)
    assert before.turns().num_rows == 0
    session = write_session(tmp_path / "new" / "s.jsonl", [("ls", "a", False)])
    after = mf.load(mf.convert([folder, session], folder))
    # That table's hashes are signed and a trace's are not, so together they are text.
    kept, old = (it.events().drop_columns("output_hash").to_pylist() for it in (after, before))
    assert kept[:-1] == old
    assert after.events()["output_hash"][0].as_py() == "11"
    assert after.turns()["run_id"].to_pylist() == ["s"]
    versions = {
        pq.read_schema(it).metadata[b"markov_fast.format_version"] for it in folder.iterdir()
    }
    assert versions == {b"2"}


def test_a_kill_while_adding_turns_leaves_version_1_whole(tmp_path):
    folder = shutil.copytree(VERSION_1, tmp_path / "saved")
    (folder / "turns.parquet").symlink_to(Path(".markov-convert", "current", "turns.parquet"))
    assert mf.load(folder, strict=True).counts().to_dict() == mf.count(VERSION_1).to_dict()


def test_turns_of_another_conversion_are_refused(tmp_path):
    session = write_session(tmp_path / "s.jsonl", [("ls", "a", False)])
    one, two = (mf.convert(session, tmp_path / name) for name in ("one", "two"))
    shutil.copy(one / "turns.parquet", two)
    with pytest.raises(mf.InputError, match="different conversions"):
        mf.load(two)
