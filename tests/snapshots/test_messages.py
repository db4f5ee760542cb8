"""Errors and warnings: their classes and their words."""

import gzip
import json
import warnings
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from snapshot_support import portable, transcript

import markov_fast as mf

CALLS = "run_id,tool_name\na,Read\nb,Edit\n"
RECORD = '{"run_id": "a", "tool_name": "Read"}\n'
SESSION = Path(__file__).parents[1] / "formats" / "claude_code_session.jsonl"


def file(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def load(content, name="calls.csv", **options):
    return mf.load(file(name, content), **options)


def column(header, *cells, separator=","):
    rows = [("run_id", "tool_name", header), *(("a", "Read", cell) for cell in cells)]
    return "".join(separator.join(row) + "\n" for row in rows)


def with_runs(content, name="runs.csv"):
    return load(CALLS, runs=file(name, content))


def cut(name, length):
    return Path(name).read_bytes()[:length]


def edited(name, old, new):
    text = Path(name).read_text("utf-8")
    assert old in text
    return file(name, text.replace(old, new, 1))


def saved_counts():
    mf.count("states.csv").save("counts.json")
    return "counts.json"


def taxonomy(text):
    return mf.Taxonomy.load(file("mine.toml", text))


def later_conversion():
    for path in mf.convert("states.csv", "saved").glob("*.parquet"):
        table = pq.read_table(path)
        metadata = table.schema.metadata | {b"markov_fast.format_version": b"99"}
        pq.write_table(table.replace_schema_metadata(metadata), path)
    return "saved"


def mixed_conversions():
    mf.convert("sound.csv", "other").joinpath("runs.parquet").replace(
        mf.convert("states.csv", "saved") / "runs.parquet"
    )
    return "saved"


def converted_twice():
    mf.convert(["traces/codex_exec.jsonl", "states.csv"], "saved")
    return [Path("saved").rename("demo/moved"), "traces/codex_exec.jsonl"]


def broken_gzip():
    whole = gzip.compress((CALLS + "b,Edit\n" * 3).encode(), compresslevel=0, mtime=0)
    return whole[:-12]


ERRORS = {
    "missing file": lambda: mf.load("absent.csv"),
    "pattern without a match": lambda: mf.load("absent-*.csv"),
    "not a source": lambda: mf.load(3),
    "nothing to read": lambda: mf.load("messy/notes.md"),
    "empty file": lambda: load(""),
    "header alone": lambda: load("run_id,tool_name\n"),
    "workbook": lambda: load(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(512), "calls.xls"),
    "no run column": lambda: load("who,tool_name\na,Read\n"),
    "no tool column": lambda: load("run_id,seq\na,1\n"),
    "repeated column": lambda: load(column("tool_name", "Edit")),
    "unknown column of ours": lambda: load(CALLS, columns={"run": "run_id"}),
    "unknown column of theirs": lambda: load(CALLS, columns={"run_id": "trace"}),
    "unknown by": lambda: load(CALLS, by="colour"),
    "unknown by of an archive": lambda: mf.analyze(load(CALLS), by="colour"),
    "no threads": lambda: load(CALLS, threads=0),
    "empty run id": lambda: load("run_id,tool_name\na,Read\n,Edit\n"),
    "rounded run id": lambda: load("run_id,tool_name\n1.23457E+11,Read\n"),
    "bad seq": lambda: load(column("seq", "1", "second")),
    "bad flag": lambda: load(column("is_error", "no", "perhaps")),
    "bad number": lambda: load(column("cost_usd", "0.5", "cheap")),
    "bad time": lambda: load(column("timestamp", "2026-01-31T14:05:00Z", "teatime")),
    "impossible date": lambda: load(column("timestamp", "2026-01-31", "2026-02-30")),
    "bad cell after a cell of two lines": lambda: load(
        'run_id,tool_name,tool_input,seq\r\na,Bash,"ls\r\npwd",1\r\n\r\na,Read,x,two\r\n'
    ),
    "bad cell in utf-16": lambda: load(column("seq", "1", "zwölf").encode("utf-16")),
    "bad cell in windows-1252": lambda: load(column("seq", "1", "zwölf €").encode("cp1252")),
    "bad cell in json lines": lambda: load(RECORD.replace("}", ', "seq": "x"}'), "calls.jsonl"),
    "bad cell in a json list": lambda: load(
        json.dumps([{"run_id": "a", "tool_name": "Read", "seq": seq} for seq in (1, "x")]),
        "calls.json",
    ),
    "bad cell in a frame": lambda: mf.load(pa.table({"run_id": [[1]], "state": ["A"]})),
    "ambiguous number": lambda: load(column("cost_usd", "1,234", separator="\t")),
    "ambiguous date": lambda: load(column("timestamp", "01/02/2026", "02/01/2026")),
    "repeated seq": lambda: load(column("seq", "1", "2", "1")),
    "repeated seq when counting": lambda: mf.count(file("calls.csv", column("seq", "1", "1"))),
    "two kinds of order": lambda: mf.load(
        [file("1.csv", column("seq", "1")), file("2.csv", column("timestamp", "2026-01-31"))]
    ),
    "reserved state": lambda: load("run_id,state\na,SUCCESS\n"),
    "two verdicts in events": lambda: load(column("passed", "true", "false")),
    "two verdicts in runs": lambda: with_runs("run_id,passed\na,true\na,false\n"),
    "bad verdict": lambda: with_runs("run_id,passed\na,true\nb,perhaps\n"),
    "runs without a key": lambda: with_runs("name,passed\na,true\n"),
    "runs that are no table": lambda: with_runs(b"\x00\x01\x02", "runs.bin"),
    "missing runs": lambda: load(CALLS, runs="absent.csv"),
    "ambiguous join": lambda: load(
        "run_id,variant,tool_name\na,v1,Read\na,v2,Read\n", runs=[{"run_id": "a", "passed": True}]
    ),
    "cut parquet": lambda: load(cut("demo/events.parquet", 1000), "calls.parquet"),
    "feather 1": lambda: load(b"FEA1" + bytes(64) + b"FEA1", "calls.feather"),
    "cut json": lambda: load('{"events": [{"run_id": "a", "tool_na', "calls.json"),
    "too deep": lambda: load('{"run_id": ' + "[" * 300 + "]" * 300 + "}", "calls.json"),
    "too many columns": lambda: load(
        column(",".join(f"c{n}" for n in range(17_000)), ",".join("1" * 17_000))
    ),
    "too many states": lambda: mf.load(
        pa.table({"run_id": [0] * 50_001, "state": [f"s{n}" for n in range(50_001)]})
    ),
    "strict row": lambda: load(CALLS + "c,Read,extra\n", strict=True),
    "strict gzip": lambda: load(broken_gzip(), "calls.csv.gz", strict=True),
    "strict folder": lambda: mf.load("messy", strict=True),
    "later conversion": lambda: mf.load(later_conversion()),
    "mixed conversions": lambda: mf.load(mixed_conversions()),
    "converted twice": lambda: mf.load(converted_twice()),
    "conversion over other tables": lambda: mf.convert("states.csv", "demo"),
    "later agent run": lambda: load('{"type": "markov_agent", "version": 99}\n', "run.jsonl"),
    "later counts": lambda: mf.Counts.load(edited(saved_counts(), 'version": 1', 'version": 99')),
    "damaged counts": lambda: mf.Counts.load(edited(saved_counts(), 'READ": 2', 'READ": 3')),
    "not counts": lambda: mf.Counts.load("router.json"),
    "counts of two taxonomies": lambda: (
        mf.count("sound.csv") + mf.count("sound.csv", taxonomy="tools")
    ),
    "unknown taxonomy": lambda: load(CALLS, taxonomy="codign"),
    "taxonomy syntax": lambda: taxonomy("states = ['A'\n"),
    "taxonomy key": lambda: taxonomy("stats = ['A']\n"),
    "taxonomy state": lambda: taxonomy("states = ['A']\n[[rules]]\nstate = 'B'\ntool = 'x'\n"),
    "taxonomy pattern": lambda: mf.Taxonomy(["A"], [mf.Rule("A", input="(unclosed")]),
    "taxonomy look-around": lambda: mf.Taxonomy(["A"], [mf.Rule("A", input="a(?=b)")]),
    "taxonomy function": lambda: load(CALLS, taxonomy=lambda tool, input: 3),
    "later taxonomy": lambda: taxonomy("version = 99\nstates = ['A']\n"),
    "chain row over one": lambda: mf.Chain([[0.75]], [[0.5]]),
    "chain negative": lambda: mf.Chain([[-0.5]], [[1.5]]),
    "chain shape": lambda: mf.Chain([[0.5, 0.25]], [[0.25]]),
    "chain without a start": lambda: mf.Chain([[0.5]], [[0.5]]).expected_steps,
    "chain of which variant": lambda: mf.build_absorbing_chain_from_traces("few"),
    "unknown variant": lambda: mf.compare("few", "lost", "found"),
    "one variant": lambda: mf.compare("sound.csv", "sound"),
    "bad gate": lambda: mf.compare("few", "lost", fail_if="steps are many"),
    "gate without a figure": lambda: mf.compare(
        {"a": "no_outputs.csv", "b": "sound.csv"}, "a", fail_if="cost>+1"
    ),
    "unknown threshold": lambda: mf.analyze("few", thresholds={"speed": 1}),
    "bad threshold": lambda: mf.analyze("few", thresholds={"late_write": 2}),
    "bad knowledge": lambda: mf.analyze("few", knowledge="kb/[é].md"),
    "unknown what-if": lambda: mf.analyze("states.csv").what_if("READ", "SLEEP"),
    "unknown figure": lambda: mf.analyze("states.csv").figure("pie"),
    "missing router": lambda: mf.Router.load("absent.json"),
    "not a router": lambda: mf.Router.load(saved_counts()),
    "cut router": lambda: mf.Router.load(file("cut.json", cut("router.json", 50))),
    "edited router": lambda: mf.Router.load(edited("router.json", "Writer", "Author")),
    "later router": lambda: mf.Router.load(edited("router.json", 'version":1', 'version":99')),
    "router columns": lambda: mf.Router.fit(file("log.csv", "text,desk\nhi,A\n")),
    "router target": lambda: mf.Router.load("router.json").calibrate(
        [{"text": "run the tests", "destination": "Writer"}] * 20, target_accuracy=0.9
    ),
}
WARNINGS = {
    "extra cells": lambda: load(CALLS + "c,Read,extra\n"),
    "row cut short": lambda: load("run_id,tool_name,seq\na,Read,1\na,Ed"),
    "row of totals": lambda: load(column("cost_usd", "1", "2") + "Total,,3\n"),
    "quote never closed": lambda: load(column("tool_input", "a.py", '"cat <<EOF\nsome')),
    "broken gzip": lambda: load(broken_gzip(), "calls.csv.gz"),
    "bad json line": lambda: load(RECORD + "{oops}\n" + RECORD, "calls.jsonl"),
    "cut json list": lambda: load(f"[{RECORD},{RECORD},{RECORD[:20]}", "calls.json"),
    "bad trace line": lambda: load(SESSION.read_bytes() + b'{"type": "assis\n', "session.jsonl"),
    "damaged file among others": lambda: mf.load(
        ["states.csv", file("cut.parquet", cut("demo/events.parquet", 1000))]
    ),
    "many skipped": lambda: mf.count("messy"),
    "month first": lambda: load(column("timestamp", "01/02/2026", "01/03/2026")),
    "states typed alike": lambda: load("run_id,state\na,READ\na,read\n"),
    "runs not in the table": lambda: with_runs("run_id,passed\na,true\n"),
    "conversion among its sources": lambda: mf.load(mf.convert("few", "few/saved").parent),
    "chain row under one": lambda: mf.Chain([[0.5]], [[0.25]]),
    "router rows": lambda: mf.Router.fit(file("log.csv", "text,destination\nhi,A\nho,\n,B\n")),
}
MISUSES = [
    "analyze",
    "analyze absent.csv",
    "analyze messy --strict",
    "analyze few --column run_id",
    "analyze few --threshold late_write",
    "analyze --html few",
    "analyze few --json --markdown",
    "analyze lost.csv --runs-out lost.csv",
    "compare few lost found",
    "classify",
    "convert few -o saved --no-details",
    "route ask router.json",
    "route fit requests.csv -o requests.csv",
]


@pytest.mark.parametrize("name", ERRORS)
def test_error(name, snapshot):
    with pytest.raises(mf.MarkovError) as raised:
        ERRORS[name]()
    # A subclass that is added later would still be caught as this one.
    public = next(it for it in raised.type.__mro__ if it.__name__ in mf.__all__)
    assert portable(f"{public.__name__}: {raised.value}") == snapshot


@pytest.mark.parametrize("name", WARNINGS)
def test_warning(name, snapshot):
    with warnings.catch_warnings(record=True, action="always") as caught:
        WARNINGS[name]()
    assert {(it.category, it.filename) for it in caught} == {(mf.MarkovWarning, __file__)}
    assert portable("\n".join(str(it.message) for it in caught)) == snapshot


@pytest.mark.parametrize("command", MISUSES)
def test_misuse(command, snapshot):
    assert transcript(command).rstrip() == snapshot
