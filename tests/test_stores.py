"""URLs as sources, against an S3 server on loopback. What a disk gives is the expected result."""

import gzip
import json
import multiprocessing
import pickle
import shutil
import socket
import zipfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv, feather

import markov_fast as mf
import s3_server
from markov_fast._urls import Url
from markov_fast.archive.sources import places
from test_cli import run
from test_count import EVENTS, EXPECTED, FACTS

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture(scope="module")
def s3():
    with s3_server.running() as server:
        yield server


def one_call(run_id, state="READ"):
    return f"run_id,state\n{run_id},{state}\n".encode()


def saved(table, write=pq.write_table, **options):
    sink = pa.BufferOutputStream()
    write(table, sink, **options)
    return sink.getvalue().to_pybytes()


def as_stream(table, sink):
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=3)


def as_json_lines(table):
    return "".join(f"{json.dumps(row)}\n" for row in table.to_pylist()).encode()


def run_ids(source):
    return mf.load(source).runs()["run_id"].to_pylist()


def contents(archive):
    """All of it, but where it was read from."""
    tables = archive.events(), archive.runs()
    rows = [row for table in tables for row in table.to_pylist()]
    return [{name: cell for name, cell in row.items() if name != "source_file"} for row in rows]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("events.parquet", lambda: saved(EVENTS, row_group_size=3)),
        ("no ending, 100% é", lambda: saved(EVENTS)),
        ("events.arrow", lambda: saved(EVENTS, feather.write_feather, compression="uncompressed")),
        ("events.feather", lambda: saved(EVENTS, feather.write_feather, compression="zstd")),
        ("events.arrows", lambda: saved(EVENTS, as_stream)),
        ("events[1].csv", lambda: saved(EVENTS, csv.write_csv)),
        ("events.csv.gz", lambda: gzip.compress(saved(EVENTS, csv.write_csv))),
        ("events.jsonl.zst", lambda: pa.compress(as_json_lines(EVENTS), "zstd", asbytes=True)),
    ],
)
def test_every_kind_of_table(s3, name, data):
    bucket = s3.bucket({f"day/{name}": data(), "day/runs.parquet": saved(FACTS)})
    runs = s3.url(f"{bucket}/day/runs.parquet")
    assert mf.count(s3.url(f"{bucket}/day/{name}"), runs=runs).to_dict() == EXPECTED
    assert mf.load(s3.url(f"{bucket}/day/")).counts().to_dict() == EXPECTED


@pytest.mark.filterwarnings("ignore::markov_fast.MarkovWarning")
def test_every_kind_of_trace(s3, tmp_path):
    shutil.copytree(FORMATS, tmp_path / "seed=3")
    plain = tmp_path / "seed=3/codex_exec.jsonl"
    plain.with_suffix(".jsonl.gz").write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()
    log = json.loads((tmp_path / "seed=3/inspect.json").read_text())
    (tmp_path / "seed=3/inspect.json").unlink()
    with zipfile.ZipFile(tmp_path / "log.eval", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("samples/1.json", json.dumps(log.pop("samples")[0]))
        packed.writestr("header.json", json.dumps(log))
    bucket = s3.bucket(tmp_path)
    archive = mf.load(s3.url(bucket))
    assert contents(archive) == contents(mf.load(tmp_path))
    files = set(archive.runs()["source_file"].to_pylist())
    assert {f"s3://{bucket}/log.eval", f"s3://{bucket}/seed=3/codex_exec.jsonl.gz"} < files
    assert set(archive.runs()["seed"].to_pylist()) == {"3", None}


@pytest.mark.filterwarnings("ignore::markov_fast.MarkovWarning")
def test_workers_in_other_processes_read_the_store(s3):
    tables = {
        "a.parquet": saved(EVENTS.slice(0, 3), row_group_size=2),
        "b.csv.gz": gzip.compress(saved(EVENTS.slice(3, 2), csv.write_csv)),
        "c.arrows": saved(EVENTS.slice(5), as_stream),
        "runs.parquet": saved(FACTS),
    }
    tables, traces = s3.url(s3.bucket(tables)), s3.url(s3.bucket(FORMATS))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert mf.count(tables, engine=pool).to_dict() == EXPECTED
        assert contents(mf.load(traces, engine=pool)) == contents(mf.load(FORMATS))


def test_a_trace_is_fetched_once_and_finds_its_verdict(s3):
    trace = (FORMATS / "mini_swe_agent.traj.json").read_bytes()
    task = "owner__repo-1"
    report = json.dumps({"resolved": [task]}).encode()
    bucket = s3.bucket({f"x/trajs/{task}.traj.json": trace, "x/results/results.json": report})
    assert mf.load(s3.url(f"{bucket}/x/trajs")).runs()["passed"].to_pylist() == [True]
    assert [size for _, path, size in s3.requests if path.endswith(".traj.json")] == [0, len(trace)]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("", "b1 b2 b10 c d e hidden top"),
        ("a", "b1 b2 b10 c"),
        ("*.csv", "top"),
        ("a/part-?.csv", "b1 b2"),
        ("a/part-[12]*.csv", "b1 b2 b10"),
        ("a*", "b1 b2 b10 c d"),
        ("*/", "b1 b2 b10 c d e"),
        ("*/deep/*.csv", "c e"),
        ("**/x.csv", "c d e"),
        ("z/**", "e"),
        (".*.csv", "hidden"),
    ],
)
def test_prefixes_and_patterns_choose_as_on_a_disk(s3, tmp_path, pattern, expected):
    files = {f"a/part-{number}.csv": f"b{number}" for number in (1, 2, 10)}
    files |= {"a/deep/x.csv": "c", "ab/x.csv": "d", "z/deep/x.csv": "e", "top.csv": "top"}
    files |= {".top.csv": "hidden", "a/_temporary/y.csv": "unfinished"}
    for name, run_id in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(one_call(run_id))
    found = run_ids(s3.url(f"{s3.bucket(tmp_path)}/{pattern}"))
    assert sorted(found) == sorted(expected.split())
    assert found == run_ids(f"{tmp_path}/{pattern}") == run_ids(f"{tmp_path.as_uri()}/{pattern}")


def test_a_listing_of_over_a_thousand_objects(s3):
    # Empty objects need no request each, and the last ones are on the listing's second page.
    objects = {f"logs/a{number}.log": b"" for number in range(1100)}
    objects |= {f"logs/z{number}.csv": one_call(number) for number in range(12)}
    bucket = s3.bucket(objects)
    found = json.loads(run("analyze", s3.url(f"{bucket}/logs"), "--json").stdout)["input"]
    assert (found["runs"], len(found["unknown_files"])) == (12, 1100)
    assert len(run_ids(s3.url(f"{bucket}/logs/*.csv"))) == 12


def test_a_pattern_over_many_folders_lists_them_at_once(s3):
    bucket = s3.bucket({f"run-{number}/{name}": b"" for number in range(50) for name in "ab"})
    assert len(places(s3.url(f"{bucket}/run-*/a"))) == 50
    assert len(s3.requests) == 2


def test_another_kind_of_store():
    memory = pytest.importorskip("fsspec").filesystem("memory")
    memory.pipe({"/box/a/events.parquet": saved(EVENTS), "/box/a/runs.parquet": saved(FACTS)})
    for path in ("box", "box/a/", "box/*/*.parquet"):
        assert mf.count(f"fsspec+memory://{path}").to_dict() == EXPECTED
    memory.rm("/box", recursive=True)


def test_folders_are_columns_and_overlaps_count_once(s3):
    objects = {"variant=a/x.csv": one_call(1), "variant=b%2F2/x.csv": one_call(1, "EDIT")}
    bucket = s3.bucket({**objects, "marker/": b""})
    counts = mf.count([s3.url(bucket), s3.url(f"{bucket}/variant=a")]).to_dict()
    assert {name: rows["START"] for name, rows in counts.items()} == {
        "a": {"READ": 1},
        "b/2": {"EDIT": 1},
    }
    assert list(mf.load(s3.url(bucket), by="folder").variants) == ["variant=a", "variant=b%2F2"]


@pytest.mark.parametrize("name", ["events.parquet", "events.arrow"])
def test_only_the_needed_columns_are_fetched(s3, name):
    rng, rows = np.random.default_rng(0), 40_000
    columns = {"run_id": np.arange(rows) // 20, "output": [rng.bytes(300) for _ in range(rows)]}
    table = pa.table({**columns, "state": rng.choice(["READ", "EDIT"], rows)})
    data = {
        "events.parquet": lambda: saved(table, row_group_size=rows // 2),
        "events.arrow": lambda: saved(table, feather.write_feather, chunksize=rows // 2),
    }[name]()
    url = s3.url(f"{s3.bucket({name: data})}/{name}")
    assert mf.count(url).to_dict() == mf.count(table).to_dict()
    sizes = [size for method, _, size in s3.requests if method == "GET"]
    assert sum(sizes) < len(data) / 10
    assert len(sizes) < 20


def test_a_conversion_remembers_its_options_and_its_sources(s3, tmp_path):
    (tmp_path / "calls.csv").write_text("run_id,tool_name\n1,Bash\n")
    mf.convert(tmp_path, tmp_path / "saved", taxonomy="tools")
    bucket = s3.bucket(tmp_path)
    assert mf.load(s3.url(f"{bucket}/saved")).taxonomy.name == "tools"
    with pytest.warns(mf.MarkovWarning, match="were left out"):
        assert mf.load(s3.url(bucket)).events().num_rows == 1


def test_traces_and_their_conversion_do_not_count_twice(s3, tmp_path):
    url = s3.url(s3.bucket({"t.traj": (FORMATS / "swe_agent.traj").read_bytes()}))
    with pytest.raises(mf.InputError, match="would count twice"):
        mf.load([url, mf.convert(url, tmp_path)])


def test_the_commands_take_urls(s3, tmp_path):
    outcomes = b"category,destination,count\ntesting,Tester,20\n"
    objects = {"e=1/events.parquet": saved(EVENTS), "r.csv": saved(FACTS, csv.write_csv)}
    bucket = s3.bucket({**objects, "outcomes.csv": outcomes})
    events, runs = s3.url(f"{bucket}/e=1"), s3.url(f"{bucket}/r.csv")
    found = json.loads(run("analyze", events, "--runs", runs, "--json").stdout)["variants"]
    assert found["a"]["counts"]["READ"] == EXPECTED["a"]["READ"]
    found = json.loads(run("compare", f"old={events}", f"new={events}", "--json").stdout)
    assert (found["baseline"], found["candidate"]) == ("old", "new")
    router = mf.Router.fit(s3.url(f"{bucket}/outcomes.csv"))
    assert router.route(category="testing").destination == "Tester"


def test_credentials_are_used_but_never_kept(s3, tmp_path, monkeypatch):
    bucket = s3.bucket(
        {"t.traj": (FORMATS / "swe_agent.traj").read_bytes(), "cut.parquet": b"PAR1"}
    )
    pasted = s3.url(bucket, login=f"{s3.key}:{s3.secret}@")
    result = run("analyze", pasted, "--json", "--html", tmp_path / "page.html")
    assert json.loads(result.stdout)["input"]["skipped"][0]["file"] == f"s3://{bucket}/cut.parquet"
    run("convert", pasted, "-o", tmp_path)
    tables = [tmp_path / name for name in ("events.parquet", "runs.parquet")]
    kept = [(pq.read_table(it).to_pylist(), pq.read_metadata(it).metadata) for it in tables]
    shown = f"{result.output} {(tmp_path / 'page.html').read_text()} {kept} {places(pasted)}"
    assert "K7MDENG" not in shown
    assert s3.key not in shown

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", s3.key)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3.secret)
    assert len(run_ids(s3.url(f"{bucket}/t.traj", login=""))) == 1


def test_a_place_pickles(s3):
    found = places(s3.url(f"{s3.bucket({'x.csv': one_call('r')})}/*.csv"))
    assert run_ids(pickle.loads(pickle.dumps(found))) == ["r"]


def failure(source):
    with pytest.raises(mf.InputError) as caught:
        mf.load(source)
    error = caught.value
    while error:
        assert "K7MDENG" not in repr(error)
        error = error.__context__
    return caught.value


@pytest.mark.parametrize("path", ["", "/logs", "/logs/x.csv", "/logs/*.csv"])
def test_what_is_missing_or_refused_is_named(s3, path):
    error = failure(s3.url(f"absent{path}"))
    assert str(error).startswith("s3://absent: no such bucket.")
    assert isinstance(error, FileNotFoundError)
    bucket = s3.bucket({"other.csv": one_call(1)} if path else {})
    assert str(failure(s3.url(bucket + path))).startswith(f"s3://{bucket}{path}: no ")
    for login in (f"{s3.key}:K7MDENG/wrong@", f"nobody:{s3.secret}@"):
        assert "access was refused. Check the cred" in str(failure(s3.url(bucket + path, login)))


def test_an_endpoint_that_is_down(s3):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = s3.url("bucket").replace(f":{s3.http.port}", f":{reserved.getsockname()[1]}")
        assert str(failure(url)).startswith("s3://bucket: the store cannot be reached.")


@pytest.mark.parametrize("name", ["b.parquet", "b.csv", "b.jsonl"])
def test_a_store_that_fails_midway_stops_the_job(s3, name, monkeypatch):
    rng, rows = np.random.default_rng(0), 150_000
    table = pa.table({"run_id": np.sort(rng.integers(2**60, size=rows)), "state": ["READ"] * rows})
    data = {
        "b.parquet": lambda: saved(table, row_group_size=rows // 3),
        "b.csv": lambda: saved(table, csv.write_csv),
        "b.jsonl": lambda: (FORMATS / "claude_code_session.jsonl").read_bytes() * 1000,
    }[name]()

    def is_in_the_middle(environ):
        start = int(environ.get("HTTP_RANGE", "=0-").partition("=")[2].partition("-")[0])
        return 100_000 < start < len(data) - 100_000

    bucket = s3.bucket({"a.csv": one_call("r"), name: data})
    monkeypatch.setattr(s3, "refuses", is_in_the_middle)
    assert str(failure(s3.url(bucket))).startswith(f"s3://{bucket}/{name}: access was refused.")


def test_one_bucket_at_two_endpoints_is_refused(s3):
    url = s3.url(s3.bucket({"x.csv": one_call(1)}))
    assert "two endpoints" in str(failure([url, url.replace("127.0.0.1", "localhost")]))


def test_a_url_that_cannot_be_used_is_not_repeated(s3):
    assert "no kind of store" in str(failure("nothing://me:K7MDENG@bucket/x?sig=K7MDENG2"))
    assert "a colon" in str(failure(f"s3://me:K7MDENG?{s3.options}"))
    assert "'secret'" in str(failure(s3.url("bucket/x") + "&secret=K7MDENG"))


@pytest.mark.parametrize(
    "words", ["convert -o", "analyze --html", "analyze --runs-out", "analyze --taxonomy"]
)
def test_only_sources_may_be_urls(s3, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run(*words.split(), s3.url("bucket/out"), FORMATS / "swe_agent.traj")
    assert result.stderr.startswith("Error: s3://bucket/out: ")
    assert "must be on this machine" in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("S3://key:12/b+c@bucket/a@b/c?.csv?region=r", "s3://bucket/a@b/c?.csv"),
        ("s3://key:p@ss@bucket", "s3://bucket"),
        ("s3://bucket/12:30/me@work", "s3://bucket/12:30/me@work"),
        ("hdfs://node:8020/me@work", "hdfs://node:8020/me@work"),
        ("gs://anonymous@bucket/x", "gs://anonymous@bucket/x"),
        ("abfs://box@account.example/x?sv=1&sig=abc", "abfs://box@account.example/x"),
    ],
)
def test_urls_are_shown_without_credentials(text, shown):
    assert Url.of(text).shown == shown
