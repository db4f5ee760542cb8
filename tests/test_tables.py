"""Text tables as people save them give what a clean file gives, or an error with the cause."""

import csv
import gzip
import io
import json
from datetime import UTC, datetime

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import markov_fast as mf
from markov_fast import _core

HEADER = ["run_id", "tool_name", "tool_input", "timestamp", "cost_usd"]
ROWS = [
    ["007", "Bash", 'echo "a; b",\npytest', "2026-02-01T09:00:00", "1234.5"],
    ["007", "Read", "café.py", "2026-01-31T14:05:00", "0.125"],
    ["7", "Edit", "a|b.py", "2026-01-02T00:00:00", ""],
]
EXPECTED = [
    ("007", "READ", "café.py", datetime(2026, 1, 31, 14, 5, tzinfo=UTC), 0.125),
    ("007", "TEST", 'echo "a; b",\npytest', datetime(2026, 2, 1, 9, tzinfo=UTC), 1234.5),
    ("7", "EDIT", "a|b.py", datetime(2026, 1, 2, tzinfo=UTC), None),
]
FRAME = pd.DataFrame(ROWS, columns=HEADER).assign(cost_usd=[1234.5, 0.125, None])
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def text(rows=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def respelled(column, *cells, **dialect):
    at = HEADER.index(column)
    rows = [[*row[:at], cell, *row[at + 1 :]] for row, cell in zip(ROWS, cells, strict=True)]
    return text([HEADER, *rows], **dialect)


def zstd(data):
    return pa.compress(data.encode(), "zstd", asbytes=True)


@pytest.fixture
def save(tmp_path):
    def save(content, name="calls.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def events(archive):
    table = archive.events().select(["run_id", "state", "tool_input", "timestamp", "cost_usd"])
    return [tuple(row.values()) for row in table.to_pylist()]


DELIMITED = {
    "clean": text(),
    "semicolons": text(delimiter=";"),
    "tabs": text(delimiter="\t"),
    "pipes": text(delimiter="|"),
    "declared": "sep=^\r\n" + text(delimiter="^", lineterminator="\r\n"),
    "old mac": text(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "backslashes": text(doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
    "apostrophes": text(quotechar="'", quoting=csv.QUOTE_ALL),
    "padded": text(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "no last newline": text().rstrip(),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text(delimiter="\t").encode("utf-16"),
    "utf-16 unmarked": text().encode("utf-16-be"),
    "utf-32": text().encode("utf-32"),
    "gzip": gzip.compress(text().encode("utf-16")),
    "zstd": zstd(text()),
    "title": "Calls, by run; January\nRun,42,,,\n\n" + text(),
    "blank rows": text([[], HEADER, [""] * 5, ROWS[0], [" "], *ROWS[1:], [], [""] * 5]),
    "empty margins": text([["", *row, "", ""] for row in (HEADER, *ROWS)]),
    "joined files": text([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "headers": text([["Run ID", " TOOL NAME ", "toolInput", "Timestamp", "Cost (USD)"], *ROWS]),
    "pandas index": FRAME.to_csv(),
    "r row names": text([HEADER, *([n, *row[:4], row[4] or "NA"] for n, row in enumerate(ROWS))]),
    "kept zeros": respelled("run_id", '="007"', '="007"', "7"),
    "decimal commas": respelled("cost_usd", "1.234,5", "0,125", "", delimiter=";"),
    "quoted decimal commas": respelled("cost_usd", "1 234,50", "0,125", "#N/A"),
    "dollars": respelled("cost_usd", "$1,234.50", "$0.125", "-"),
    "day first": respelled("timestamp", "01/02/2026 09:00", "31/01/2026 14:05", "02/01/2026"),
    "month first": respelled("timestamp", "2/1/26 9:00 AM", "1/31/26 2:05 PM", "1/2/26 12:00 AM"),
    "dots": respelled("timestamp", "01.02.2026 09:00", "31.01.2026 14:05:00", "2.1.2026"),
    "words": respelled("timestamp", "1 Feb 2026 10:00 +01:00", "Jan 31, 2026 14:05", "2-Jan-26"),
}
JSON = {
    **{o: FRAME.to_json(orient=o) for o in ("records", "columns", "index", "split", "table")},
    "lines": FRAME.to_json(orient="records", lines=True),
    "lists": json.dumps(FRAME.to_dict("list")),
    "header first": json.dumps([HEADER, *ROWS], indent=2),
    "wrapped": json.dumps({"count": 3, "data": RECORDS}, indent=2),
    "back to back": "\r\n\r\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "keys vary": json.dumps(
        [RECORDS[0], {k.upper(): v for k, v in reversed(RECORDS[1].items())}, RECORDS[2]]
    ),
    "utf-16": json.dumps(RECORDS, ensure_ascii=False).encode("utf-16"),
    "windows-1252": json.dumps(RECORDS, ensure_ascii=False).encode("cp1252"),
    "zstd": zstd(json.dumps(RECORDS)),
}


@pytest.mark.parametrize("form", DELIMITED)
def test_delimited_forms_read_alike(save, form):
    assert events(mf.load(save(DELIMITED[form]))) == EXPECTED


@pytest.mark.parametrize("form", JSON)
def test_json_forms_read_alike(save, form):
    assert events(mf.load(save(JSON[form], "calls.json").parent)) == EXPECTED


def test_another_encoding_is_read_and_mentioned(save):
    with pytest.warns(mf.MarkovWarning, match=r"not UTF-8 \(line 4\)"):
        assert events(mf.load(save(text().encode("cp1252")))) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (respelled("cost_usd", "12", "1,234", ""), r"line 4: .*'1,234', which is ambiguous"),
        (respelled("cost_usd", "0,5", "1,5", "free"), r"line 5: .*'free', not a number"),
        (respelled("timestamp", "1/2/26", "2/1/26", "3/3/26"), r"line 2: .*'1/2/26'.*ambiguous"),
        (respelled("timestamp", "13/1/26", "1/13/26", "1/2/26"), r"line 5: .*ambiguous"),
        (respelled("timestamp", "1/1/26", "soon", "1/1/26"), r"line 4: .*'soon', not a date"),
        (respelled("run_id", "a", "a", "1.23457E+11"), r"line 5: .*spreadsheet has rounded"),
        ("A title\n\n" + respelled("run_id", "a", "a", ""), r"line 7: .*belongs to no run"),
        ("run_id,seq,state\n\nr,1,A\n\nr,1,B\n", r"line 5: seq 1 is repeated"),
        ("run_id,state\n", "a header, but no row"),
        ("run_id,state,cost\nr,A,0,5\n", "no row under it.*line 2: 4 cells under 3 headers"),
        ("run_id,state,state\nr,A,B\n", "two columns are named 'state'"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "spreadsheet workbook. Save it as CSV"),
    ],
)
def test_errors_name_the_line_and_the_cause(save, content, message):
    with pytest.raises(mf.InputError, match=message):
        mf.load(save(content))


def test_doubt_that_changes_no_result_is_no_error(save):
    assert mf.load(save("run_id,seq,state,timestamp\nr,1,A,1/2/26\nr,2,B,2/1/26\n")).states
    with pytest.warns(mf.MarkovWarning, match="order is the same either way"):
        archive = mf.load(save("run_id,state,timestamp\nr,B,1/3/26\nr,A,1/2/26\n"))
    assert archive.events()["state"].to_pylist() == ["A", "B"]


def test_whole_numbers_and_other_columns_settle_a_lone_mark(save):
    save("run_id,state\na,A\n", "events.csv")
    runs = save('run_id,cost,score,input_tokens,passed\na,"1,234","0,5",12.000,WAHR\n', "runs.csv")
    [row] = mf.load(runs.parent).runs().to_pylist()
    assert [row[key] for key in ("cost_usd", "score", "input_tokens", "passed")] == [
        1.234,
        0.5,
        12000,
        True,
    ]


def test_names_typed_in_two_ways_are_pointed_out(save):
    with pytest.warns(mf.MarkovWarning, match="states 'READ' and 'read' differ only"):
        mf.count(save("run_id,state\nr,READ\nr,read\n"))
    with pytest.warns(mf.MarkovWarning, match="variants 'a' and 'a.' differ only"):
        mf.load(save("run_id,state,variant\nr,A,a\nq,A,a.\n"))


def test_ids_that_pandas_made_floats_still_join(save):
    save("run_id,passed\n17,true\n", "runs.csv")
    runs = mf.load(save("run_id,state\n17.0,A\n", "events.csv").parent).runs()
    assert runs.select(["passed", "steps"]).to_pylist() == [{"passed": True, "steps": 1}]


def test_missing_values_name_no_agent(save):
    archive = mf.load(save("run_id,state,agent_id\nr,A,NA\nr,B,helper\nr,C,NULL\n"))
    assert archive.events()["agent_id"].to_pylist() == [None, "helper", None]


@pytest.mark.parametrize(
    ("last", "reason"),
    [
        ("r,Bash,echo a,b,4\n", "5 cells under 4 headers"),
        ("r,Ba", "cut short"),
        ('r,Bash,"cat <<EOF\nsome', "never closed"),
        ("Exported on Monday,,,\n", "not a row"),
        ("Total,,,6\n", "row of totals"),
    ],
)
def test_a_bad_row_is_skipped_and_listed(save, last, reason):
    path = save('run_id,tool_name,tool_input,cost\nr,Read,"a\nb",1\nr,Edit,a,2\n' + last)
    with pytest.warns(mf.MarkovWarning, match=f"line 5: .*{reason}"):
        assert mf.load(path).events()["tool_name"].to_pylist() == ["Read", "Edit"]
    [skipped] = _core.read_table(path)[1]
    assert "line 5: " in skipped
    assert reason in skipped


def test_a_stray_quote_swallows_no_rows(save):
    inputs = ['"unclosed', '"$HOME/bin/x" --all', '5" disk', '"last']
    lines = "".join(f"r\tBash\t{cell}\n" for cell in [*inputs, "ls"])
    archive = mf.load(save("run_id\ttool_name\ttool_input\n" + lines, "calls.tsv"))
    assert archive.events()["tool_input"].to_pylist() == [*inputs, "ls"]


def whole(path):
    table, skipped = _core.read_table(path)
    return pa.table(table).to_pydict(), [str(note).removeprefix(f"{path}, ") for note in skipped]


@pytest.mark.parametrize(
    ("rows", "inputs"),
    [
        ('r,"a\r"\r\nr,b\r\r\n', ["a\r", "b"]),
        ("r,a\rb\r,\n", ["a\rb"]),
        ('r, \t"a,b" \r\nr, "a"b\r\n', ["a,b", ' "a"b']),
        ('r,"\\"a\\" \\d\\\\"\nr,"C:\\"\n', ['"a" \\d\\', "C:\\"]),
    ],
)
def test_each_cell_is_quoted_in_its_own_way(save, rows, inputs):
    columns, skipped = whole(save("run_id,tool_input\n" + rows))
    assert (columns["tool_input"], skipped) == (inputs, [])


def test_spaces_that_line_up_columns_are_one_separator(save):
    columns, _ = whole(save('run_id   tool_input state\nr  "a  b"   A\nlonger "" B\n', "t.txt"))
    assert columns == {"run_id": ["r", "longer"], "tool_input": ["a  b", None], "state": ["A", "B"]}


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        ("NaN", None),
        ("-Infinity", None),
        ("007", "007"),
        ("1e3", "1e3"),
        ('"NaN,\t\\d"', "NaN,\td"),
        (r'"\ud83d\ude00\ud83d!"', "😀\ufffd!"),
        ('{"a b": [1.50, NaN],\n "c": "d, e"}', '{"a b":[1.50,null],"c":"d, e"}'),
    ],
)
def test_json_is_read_as_programs_write_it(save, written, cell):
    path = save(f'{{"tool_input": {written}, "run": 1}}\n{{"tool_input": "ls"}}', "t.jsonl")
    columns, skipped = whole(path)
    assert (columns["tool_input"], skipped) == ([cell, "ls"], [])


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        ("Traceback", "not JSON"),
        ('{"run_id": "b', "not valid JSON"),
        ('{"run_id": tru', "not valid JSON"),
        ('{"run_id": "b",', "not valid JSON at line 20002"),
        ('[{"run_id": }]', "not valid JSON; the list is read up to here"),
        ('{"a": ' + "[" * 256 + "]" * 256 + "}", "JSON nested past the limit of 256 levels"),
        ('{"a": ' + "[" * 9999, "JSON nested past the limit of 256 levels"),
    ],
    ids=lambda text: text[:16],
)
def test_a_damaged_line_of_json_costs_that_line(save, damage, reason):
    lines = '{"run_id": "é", "score": NaN}\n' * 20_000
    columns, skipped = whole(save(f"{lines}{damage}\n{lines}", "t.jsonl"))
    assert (columns["run_id"], skipped) == (["é"] * 40_000, [f"line 20001: {reason}"])


def test_one_document_may_hold_events_and_runs(save):
    document = {"events": RECORDS, "runs": [{"run_id": "7", "passed": True}, {"run_id": "007"}]}
    runs = mf.load(save(json.dumps(document), "all.json")).runs()
    assert runs.select(["passed", "steps"]).to_pydict() == {"passed": [True, None], "steps": [1, 2]}


@pytest.mark.parametrize("threads", [1, 3])
def test_a_file_of_many_pieces_keeps_its_rows_and_lines(save, threads):
    rows = [[f"r{n // 9}", "Read", f'"{n}"\n,' + "x" * (n % 300)] for n in range(9000)]
    content = text([HEADER[:3], *rows])
    archive = mf.load(save(content), threads=threads)
    assert archive.events()["tool_input"].to_pylist() == [row[2] for row in rows]
    with pytest.raises(mf.InputError, match="line 18002: "):
        mf.load(save(content + ",Read,x\n"), threads=threads)
    with pytest.warns(mf.MarkovWarning, match="the rest is unread"):
        kept = mf.load(save(gzip.compress(content.encode())[:-500])).events()["tool_input"]
    assert kept.to_pylist() == [row[2] for row in rows[: max(len(kept), 8000)]]


@given(
    st.lists(st.text("ab ,;\t\"'\\\né", min_size=1, max_size=8), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_wrote_comes_back(tmp_path_factory, cells, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    rows = [HEADER[:3], *(["r", "Bash", cell] for cell in cells)]
    path.write_text(text(rows, delimiter=delimiter), encoding="utf-8", newline="")
    assert pa.table(_core.read_table(path)[0])["tool_input"].to_pylist() == cells


def test_any_table_can_be_read_whole(save, tmp_path):
    table = pa.table({"text": ["run it; now", "a, b"], "destination": ["Tester", "Coder"]})
    table.to_pandas().to_parquet(tmp_path / "t.parquet")
    for path in (
        save("Requests of May\n\n" + table.to_pandas().to_csv(index=False, sep=";")),
        save(table.to_pandas().to_json(), "t.json"),
        tmp_path / "t.parquet",
    ):
        assert pa.table(_core.read_table(path)[0]).to_pydict() == table.to_pydict()


def test_an_events_position_is_its_line(tmp_path):
    (tmp_path / "t.csv").write_text("Calls of May\n\n" + text())
    assert mf.load(tmp_path / "t.csv").events()["source_position"].to_pylist() == [
        "line 6",
        "line 4",
        "line 7",
    ]
