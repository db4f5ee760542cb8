"""Data sets with a trajectory in each row."""

import gzip
import json
import multiprocessing
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import markov_fast as mf
from trajectory_rows import STORIES, exchanges, listed, native, said, tagged, write

ENDINGS = ["parquet", "arrow", "feather", "jsonl", "json"]
#: The size of arguments that are no text depends on the spaces in their JSON.
PLACES = {"source_file", "source_position", "reply_chars"}
SMITH = STORIES["swe_smith"][1]


def row(messages=SMITH, key="messages", **more):
    return {key: messages, "instance_id": "acme__shop-7", "model": "m", "resolved": False, **more}


def content(source, **options):
    """All that was read, except where it was."""
    archive = mf.load(source, **options)
    tables = archive.events(), archive.runs(), archive.turns()
    return [{k: v for k, v in table.to_pydict().items() if k not in PLACES} for table in tables]


def events(tmp_path, messages, **more):
    return mf.load(write(tmp_path / "a.parquet", [row(messages, **more)])).events().to_pydict()


def cli(*arguments):
    command = [sys.executable, "-m", "markov_fast", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


@pytest.mark.parametrize("shape", STORIES)
def test_every_shape_tells_the_same_story_in_every_file(tmp_path, shape):
    key, messages, failed = STORIES[shape]
    rows = [row(messages, key), row(messages, key, resolved=True)]
    expected = calls, runs, turns = content(write(tmp_path / "a.jsonl", rows))
    assert calls["state"] == ["READ", "TEST"] * 2
    assert [it.strip() for it in calls["tool_input"]] == ["cat a.py", "pytest -q"] * 2
    assert calls["is_error"][1] is failed
    assert calls["error_signature"] == [None, "FAILED t.py::test_x - assert N == N"] * 2
    assert (calls["turn"], calls["prompt"]) == ([0, 1] * 2, [0] * 4)
    assert (turns["kind"], turns["prompt_chars"]) == (["reply"] * 4, [len("Fix it"), None] * 2)
    assert runs["run_id"] == ["acme__shop-7", "acme__shop-7#2"]
    assert (runs["passed"], runs["model"]) == ([False, True], ["m", "m"])
    assert (runs["task_id"], runs["project"]) == (["acme__shop-7"] * 2, ["acme/shop"] * 2)

    as_text = [{**it, key: json.dumps(messages)} for it in rows]
    each_as_text = [{**it, key: [*map(json.dumps, messages)]} for it in rows]
    counts = mf.load(tmp_path / "a.jsonl").counts().to_dict()
    for form in (rows, as_text, each_as_text):
        files = [write(tmp_path / f"b.{ending}", form) for ending in ENDINGS]
        for source in (*files, pa.Table.from_pylist(form)):
            assert content(source) == expected, source
            assert mf.count(source).to_dict() == counts, source
    assert content(rows)[:2] == expected[:2]


def test_real_rows_give_what_their_folder_expects(real_data):
    folder = real_data / "formats_more" / "hf_rows"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        calls, runs, turns = content(folder / name, strict=True)
        assert (calls["tool_name"], runs["passed"]) == (expected["tool_names"], expected["passed"])
        assert set(calls["prompt"]) == {0}
        assert len(turns["turn"]) == expected["tool_calls"]
        assert all(runs["model"])


def test_swe_gym_is_no_openhands_output_and_its_batch_names_no_run(tmp_path):
    absent = dict.fromkeys(["function_call", "name", "tool_call_id", "tool_calls"])
    batch, result = "gpt-4o_maxiter_30_N_v2.1", {"git_patch": "", "report": {"resolved": True}}
    shared = {"run_id": batch, "test_result": result, "messages": [absent | it for it in native()]}
    rows = [{"instance_id": f"a__b-{number}", **shared} for number in (1, 2)]
    for ending in ("parquet", "jsonl"):
        calls, runs, _ = content(write(tmp_path / f"a.{ending}", rows))
        assert calls["exit_code"] == [0, 1, 0, 1]
        assert runs["run_id"] == [f"a__b-1/{batch}", f"a__b-2/{batch}"]
        assert (runs["variant"], runs["passed"]) == (["gpt-4o"] * 2, [True] * 2)
        assert runs["has_patch"] == [False] * 2


@pytest.mark.parametrize(
    ("members", "passed"),
    [
        ({"resolved": 1}, True),
        ({"resolved": 0}, False),
        ({"resolved": -1}, None),
        ({"target": True}, True),
        ({"target": "1"}, None),
        ({"reward": 1.0}, True),
        ({"reward": 0.5}, False),
        ({"exit_status": "submitted"}, None),
    ],
)
def test_verdicts(tmp_path, members, passed):
    for ending in ("parquet", "jsonl"):
        path = write(tmp_path / f"a.{ending}", [{"messages": SMITH, **members}])
        assert mf.load(path).runs()["passed"].to_pylist() == [passed]


def test_rows_of_one_task_that_repeat_each_other_are_all_runs(tmp_path):
    calls = [listed("bash", "toolu_01A09q90qw90lq917835lq9", command="ls")]
    start = [said("user", "Go"), said("assistant", tool_calls=calls), said("tool", "a")]
    rows = [row(start), row(start), row(start + start[1:])]
    for ending in ("parquet", "jsonl"):
        folder = tmp_path / ending
        for shard in "ab":
            write(folder / f"{shard}.{ending}", rows)
        assert mf.load(folder).runs()["steps"].to_pylist() == [1, 1, 2] * 2


def test_what_only_looks_like_a_call_is_none(tmp_path):
    quoted = tagged("str_replace_editor", command="create", path="a.md", file_text="<function=x>\n")
    messages = exchanges(
        ("<think>" + tagged("bash", command="rm -r /") + "</think>" + quoted, "OBSERVATION:\nok"),
        ("I could use <function=bash> for that.", "Please do"),
    )
    found = events(tmp_path, messages)
    assert (found["tool_name"], found["tool_input"]) == (["str_replace_editor"], ["create a.md"])

    chat = exchanges(*[("Run:\n```bash\nls\n```", "Thanks. And then?")] * 3)
    assert mf.load(write(tmp_path / "chat.parquet", [{"messages": chat}])).events().num_rows == 0
    assert events(tmp_path, chat)["tool_name"] == ["ls"] * 3


def test_calls_of_an_unknown_form_are_a_warning(tmp_path):
    call = {"type": "tool_use", "id": "1", "name": "bash", "input": {"command": "ls"}}
    path = write(tmp_path / "a.parquet", [row([said("assistant", "So", actions=[call])])])
    for read in (mf.load, mf.count):
        with pytest.warns(mf.MarkovWarning, match="row 1: there is a tool call here"):
            read(path)


def test_outcomes_and_rejected_replies(tmp_path):
    edit = tagged(
        "str_replace_editor", command="str_replace", path="a.py", old_str="a", new_str="b"
    )
    messages = exchanges(
        (edit, "OBSERVATION:\nNo replacement was performed, old_str `a` did not appear"),
        (edit, "OBSERVATION:\nThe file a.py has been edited."),
        (edit + edit, "Your last output included multiple tool calls!"),
        (
            tagged("bash", command="grep a b"),
            "Your command ran successfully and did not produce any output.",
        ),
        (tagged("bash", command="make"), "OBSERVATION:\n\n[Command finished with exit code -1]"),
        (tagged("submit"),),
    )
    path = write(tmp_path / "a.parquet", [row(messages)])
    calls, _, turns = content(path)
    assert calls["outcome"] == ["failed", "ok", "empty", "timeout", "unanswered"]
    assert calls["output_chars"][1] == len("OBSERVATION:\nThe file a.py has been edited.")
    assert turns["kind"] == ["reply", "reply", "rejected", "reply", "reply", "reply"]
    assert mf.count(path).to_dict() == mf.load(path).counts().to_dict()


def test_parallel_calls_get_their_own_results(tmp_path):
    both = [listed("bash", "1", command="a"), listed("bash", "2", command="b")]
    by_id = [said("tool", "22", tool_call_ids=["2"]), said("tool", "1", tool_call_ids=["1"])]
    in_order = [said("tool", "1"), said("tool", "22")]
    for results in (by_id, in_order):
        found = events(tmp_path, [said("assistant", tool_calls=both), *results])
        assert (found["output_chars"], found["turn"]) == ([1, 2], [0, 0])

    answer = (
        "<tool_response>\nok\n</tool_response>\n<tool_response>\nKeyError: 'a'\n</tool_response>"
    )
    found = events(tmp_path, exchanges((tagged("bash", command="pytest") * 2, answer)))
    assert found["error_signature"] == [None, "KeyError: 'a'"]


def test_arguments_as_a_struct_lose_the_keys_that_they_lack(tmp_path):
    calls = [{"function": {"name": "f", "arguments": given}} for given in ({"a": 1}, {"b": 'é"'})]
    found = events(tmp_path, [said("assistant", tool_calls=calls)])
    assert found["tool_input"] == ['{"a":1}', '{"b":"é\\""}']


def test_counting_reads_the_text_where_only_some_rows_list_their_calls(tmp_path):
    path = write(tmp_path / "a.parquet", [row(native())] * 300 + [row(SMITH)])
    assert mf.count(path).to_dict()["m"]["READ"]["TEST"] == 301


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Files of several stretches. Row N makes N % 5 + 1 calls, and passes if N is even."""
    folder = tmp_path_factory.mktemp("large")
    step = (tagged("bash", command="ls"), "OBSERVATION:\n" + "a.py " * 12_000)
    rows = [
        row(exchanges(*[step] * (number % 5 + 1)), traj_id=f"r{number}", resolved=number % 2 == 0)
        for number in range(100)
    ]
    write(folder / "a.jsonl", rows)
    write(folder / "a.arrow", rows)
    write(folder / "a.parquet", rows, row_group_size=45, use_dictionary=False)
    write(folder / "whole.parquet", rows, data_page_version="2.0", write_page_checksum=True)
    (folder / "a.jsonl.gz").write_bytes(gzip.compress((folder / "a.jsonl").read_bytes(), 1))
    return folder


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.arrow", "a.parquet", "whole.parquet"])
def test_stretches_threads_and_engines_change_nothing(large, name):
    with ThreadPoolExecutor(2) as pool:
        for options in ({"threads": 1}, {"threads": 5}, {"engine": pool}):
            counts = mf.count(large / name, **options).to_dict()["m"]
            assert +Counter(counts["ORIENT"]) == {"ORIENT": 200, "SUCCESS": 50, "FAILURE": 50}
        for archive in (mf.load(large / name), mf.load(large / name, engine=pool)):
            assert archive.runs()["run_id"].to_pylist() == [f"r{number}" for number in range(100)]
            unit = "line" if "jsonl" in name else "row"
            assert archive.events()["source_position"][-1].as_py() == f"{unit} 100, messages[10]"


def test_other_processes_read_files_and_the_driver_tables(large):
    sources = {"file": large / "a.parquet", "table": pa.Table.from_pylist([row()])}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert mf.count(sources, engine=pool).to_dict() == mf.count(sources).to_dict()
        assert content(sources, engine=pool) == content(sources)


@pytest.mark.parametrize("name", ["a.jsonl", "a.arrow", "a.parquet"])
def test_show_finds_the_row_again(large, name):
    shown = cli("show", large / name, "r97", "--steps", "3")
    assert "Fix it" in shown
    assert "a.py a.py" in shown
    assert "changed" not in shown


def test_a_damaged_line_is_named_in_any_stretch(large, tmp_path):
    lines = (large / "a.jsonl").read_text().splitlines()
    lines[1], lines[98] = lines[1][:500], json.dumps(row(json.dumps(SMITH)[:-9]))
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    read = json.loads(cli("analyze", tmp_path, "--json"))["input"]
    assert (read["runs"], [it["place"] for it in read["skipped"]]) == (98, ["line 2", "line 99"])


def test_a_damaged_row_or_page_costs_no_more_than_its_group(tmp_path):
    texts = [json.dumps(SMITH), None, json.dumps(SMITH)[:-9], '["a"]', "[]"]
    path = write(tmp_path / "a.parquet", [row(text) for text in texts])
    with pytest.warns(mf.MarkovWarning, match="row 2.*missing"):
        assert mf.load(path).runs()["steps"].to_pylist() == [2, 0]
    with pytest.raises(mf.InputError, match="row 2"):
        mf.count(path, strict=True)

    write(path, [row()] * 9, row_group_size=3)
    chunk, data = pq.read_metadata(path).row_group(1).column(1), bytearray(path.read_bytes())
    data[chunk.dictionary_page_offset + 20 : chunk.data_page_offset] = bytes(
        chunk.data_page_offset - chunk.dictionary_page_offset - 20
    )
    path.write_bytes(data)
    with pytest.warns(mf.MarkovWarning, match="row 4: the rows from here to row 6 cannot be read"):
        assert mf.load(path).runs().num_rows == 6


@pytest.mark.filterwarnings("ignore::markov_fast.MarkovWarning")
@pytest.mark.parametrize("ending", ["arrow", "parquet"])
def test_no_changed_byte_gives_anything_but_an_answer_or_an_error(tmp_path, ending):
    path = write(tmp_path / f"a.{ending}", [row(native())] * 3)
    sound, answers = path.read_bytes(), 0
    for at in range(0, len(sound), 13):
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 0x9F]) + sound[at + 1 :])
        try:
            answers += mf.load(path).runs().num_rows <= 3
        except mf.MarkovError:
            continue
    assert answers > 50


def test_the_librarys_folder_counts_each_row_once(tmp_path):
    for name in ("data-00000-of-00001.arrow", "cache-1f3a9c0b2d4e5f67.arrow"):
        write(tmp_path / "train" / name, [row()] * 3, max_chunksize=2)
    features = {"resolved": {"dtype": "bool", "_type": "Value"}}
    (tmp_path / "train" / "dataset_info.json").write_text(json.dumps({"features": features}))
    (tmp_path / "train" / "state.json").write_text('{"_data_files": [], "_split": "train"}')
    (tmp_path / "dataset_dict.json").write_text('{"splits": ["train"]}')
    assert mf.load(tmp_path, strict=True).runs().num_rows == 3


@pytest.mark.parametrize("ending", ["parquet", "jsonl"])
def test_any_column_of_the_row_can_judge_group_or_choose(tmp_path, ending):
    rows = [row(language=name, size=len(name), review={"ok": name == "c"}) for name in ("c", "go")]
    path = write(tmp_path / f"a.{ending}", rows)
    runs = mf.load(path, columns={"passed": "review.ok", "task_id": "language"}).runs().to_pydict()
    assert (runs["passed"], runs["task_id"]) == ([True, False], ["c", "go"])
    assert set(mf.count(path, by="language").to_dict()) == {"c", "go"}
    assert mf.load(path, where="size>1").runs().num_rows == 1
    assert mf.count(path, where="size>1").to_dict()["m"]["START"]["READ"] == 1


def test_a_runs_table_may_have_a_column_of_such_a_name(tmp_path):
    write(tmp_path / "events.parquet", [{"run_id": "r", "tool_name": "Read"}])
    for other in ({"trajectory": "r.traj"}, {"messages": SMITH}):
        write(tmp_path / "results.parquet", [{"run_id": "r", "passed": True, **other}])
        runs = mf.load(tmp_path, strict=True).runs().to_pydict()
        assert (runs["steps"], runs["passed"]) == ([1], [True])


def test_a_bare_list_or_a_logged_request_may_write_its_calls_out(tmp_path):
    request = {
        "model": "m",
        "messages": SMITH[:-2],
        "response": {"choices": [{"message": SMITH[-2]}]},
    }
    for record in (SMITH, request):
        (tmp_path / "a.json").write_text(json.dumps(record))
        assert mf.load(tmp_path).events()["state"].to_pylist() == ["READ", "TEST"]
