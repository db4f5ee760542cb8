"""Arms, tasks and models, as the folders and traces of an experiment spell them."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

import markov_fast as mf
import s3_server
from experiment_support import column, load, mini, save, stream
from test_cli import run

ARMS, TASKS = ("cli", "mcp"), ("find", "list", "sort")


def experiment(root, layout="{arm}/{task}/run{n}/out.txt", write=stream):
    """Returns the task of each trace, in the order of their paths."""
    tasks = {}
    for arm, task, n in product(ARMS, TASKS, (1, 2)):
        tasks[str(write(root / layout.format(arm=arm, task=task, n=n)))] = task
    return [tasks[path] for path in sorted(tasks)]


@pytest.fixture
def graded(tmp_path):
    root = tmp_path / "experiment"
    experiment(root)
    for trace in root.rglob("out.txt"):
        save(trace.with_name("grade.json"), {"task_success": trace.parent.name == "run1"})
    return root


def facts(archive):
    rows = archive.runs().select(["folder", "task_id", "passed"]).to_pylist()
    return sorted(tuple(row.values()) for row in rows)


EXPECTED = sorted(product(ARMS, TASKS, (False, True)))


@pytest.mark.parametrize(
    "layout",
    [
        "{arm}/{task}/run{n}/out.txt",
        "{arm}/{task}/out.txt",
        "{arm}/{task}/{n}/out.txt",
        "{arm}/{task}/{arm}-{task}-{n}.jsonl",
        "{arm}/run{n}/{task}/out.txt",
        "{arm}/seed={n}/{task}/logs/out.txt",
        "{arm}/{arm}_jobs/2026-03-0{n}_10-00/{task}/out.txt",
        "{arm}/{task}/{arm}{task}{n}/out.txt",
    ],
)
def test_folders_that_repeat_across_arms_give_the_task(tmp_path, layout):
    expected = experiment(tmp_path, layout)
    archive = mf.load(tmp_path, by="folder")
    assert (archive.variants, column(archive, "task_id")) == (ARMS, expected)
    assert column(mf.load({arm: tmp_path / arm for arm in ARMS}), "task_id") == expected
    unread = mf.load(tmp_path, by="folder", columns={"task_id": None})
    assert not any(column(unread, "task_id"))


def test_a_task_that_one_arm_lacks_is_a_task_too(tmp_path):
    expected = experiment(tmp_path)
    stream(tmp_path / "mcp" / "zip" / "run1" / "out.txt")
    stream(tmp_path / "new" / "find" / "run1" / "out.txt")
    assert column(mf.load(tmp_path, by="folder"), "task_id") == [*expected, "zip", "find"]


def test_only_a_files_name_gives_way_to_the_folder(tmp_path):
    expected = experiment(tmp_path / "a", "{arm}/{task}/run{n}/trajectory.json", mini)
    assert column(mf.load(tmp_path / "a", by="folder"), "task_id") == expected
    experiment(tmp_path / "b", "{arm}/{task}/x__{task}-{n}.traj.json", mini)
    assert column(mf.load(tmp_path / "b", by="folder"), "task_id")[0] == "x__find-1"


def session(path):
    message = {"id": str(path), "model": "m", "content": []}
    return save(path, {"type": "assistant", "sessionId": str(path), "message": message})


@pytest.mark.parametrize(
    "layout",
    [
        "{arm}/.claude/projects/-work-{task}/{arm}{task}{n}.jsonl",
        "{arm}/C--work-{task}/{arm}{task}{n}.jsonl",
        "{arm}/sessions/2026/0{n}/1{n}/{task}.jsonl",
        "{arm}/tmp/{task}/chats/{arm}{n}.jsonl",
        "{arm}/a{n}/0123abcde{n}/{n}/{task}.jsonl",
        "{arm}/checkpoint-{n}00/{task}.jsonl",
        "{arm}/run{n}/{task}.jsonl",
        "{arm}/suite{n}/{task}{n}.jsonl",
    ],
)
def test_histories_checkpoints_and_collections_have_no_tasks(tmp_path, layout):
    experiment(tmp_path, layout, session)
    for source in tmp_path, {arm: tmp_path / arm for arm in ARMS}:
        archive = mf.load(source)
        assert (any(column(archive, "task_id")), archive.notes) == (False, ())


def test_folders_named_after_models_are_no_tasks(tmp_path):
    experiment(tmp_path, "{task}/{arm}/{n}.txt", lambda it: stream(it, model=it.parent.name))
    assert not any(column(mf.load(tmp_path), "task_id"))


def test_pooled_arms_are_a_warning_unless_that_was_asked_for(graded):
    with pytest.warns(mf.MarkovWarning, match="cli, mcp look like the variants.*--by folder"):
        archive = mf.load(graded)
    assert archive.variants == ("claude-code+m",)
    assert set(mf.analyze(archive, by="folder").to_dict()["variants"]) == set(ARMS)
    mf.load(graded, by=None)
    mf.load({"all": graded})


def test_what_was_taken_is_said_and_is_no_warning(graded, caplog):
    with caplog.at_level(logging.INFO, "markov_fast"):
        notes = mf.load(graded, by="folder", strict=True).notes
    assert "`passed` for 12 runs from `task_success` in grade.json" in notes[0]
    assert "`task_id` for 12 runs from the folders" in notes[1]
    assert caplog.messages == list(notes)
    printed = json.loads(run("analyze", graded, "--by", "folder", "--json").stdout)["input"]
    assert (printed["notes"][: len(notes)], printed["unknown_files"]) == (list(notes), [])
    assert "task_success" in run("analyze", graded, "--by", "folder").stdout


def test_every_way_of_reading_agrees(graded, tmp_path):
    archive = mf.load(graded, by="folder")
    assert facts(archive) == EXPECTED
    assert facts(mf.load(graded / "*/*/*/out.txt", by="folder", details=False)) == EXPECTED
    assert mf.count(graded, by="folder").to_dict() == archive.counts().to_dict()
    with ThreadPoolExecutor(2) as pool:
        assert facts(mf.load(graded, by="folder", engine=pool)) == EXPECTED
    converted = mf.load(mf.convert(graded, tmp_path / "apart", by="folder"))
    assert (facts(converted), converted.notes) == (EXPECTED, archive.notes)
    with pytest.warns(mf.MarkovWarning, match="pooled"):
        pooled = mf.convert(graded, tmp_path / "pooled")
    assert facts(mf.load(pooled, by="folder")) == EXPECTED


def test_an_object_store_agrees(graded):
    with s3_server.running() as s3:
        bucket = s3.bucket(graded)
        for pattern in "", "*/*/*/out.txt":
            assert facts(mf.load(s3.url(f"{bucket}/{pattern}"), by="folder")) == EXPECTED
        one = mf.load(s3.url(f"{bucket}/cli/find/run1/out.txt"))
        assert column(one, "passed") == [True]


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("google/gemini-3-pro", "@google/gemini-3-pro"),
        ("@google/gemini-3-pro", "gemini/gemini-3-pro"),
        ("openai/gpt-5", "GPT-5"),
        ("claude-sonnet-4-5", "openrouter/anthropic/claude-sonnet-4.5"),
        ("acme/tuned", "Acme/Tuned"),
    ],
)
@pytest.mark.parametrize("odd", [0, 2])
def test_one_model_spelled_two_ways_is_one_variant(tmp_path, usual, other, odd):
    for n in range(3):
        stream(tmp_path / f"{n}.jsonl", model=other if n == odd else usual)
    archive = mf.load(tmp_path)
    assert archive.variants == (f"claude-code+{usual}",)
    assert set(column(archive, "model") + archive.turns()["model"].to_pylist()) == {usual}
    assert f"`{other}` of 1 run was taken for `{usual}`" in archive.notes[0]


def test_a_tie_between_spellings_does_not_depend_on_the_order(tmp_path):
    for folder, models in {"a": ["gpt-5", "GPT-5"], "b": ["GPT-5", "gpt-5"]}.items():
        for n, model in enumerate(models):
            stream(tmp_path / folder / f"{n}.jsonl", model=model)
        assert mf.load(tmp_path / folder).variants == ("claude-code+gpt-5",)


def test_other_models_dates_and_sizes_stay_apart(tmp_path):
    models = ["@openai/gpt-4o", "gpt-4o-mini", "gpt-4o-2024-08-06", "ann/llama-3", "bob/llama-3"]
    models += ["qwen3-1.7b", "qwen3-17b", "mistral/large", "cohere/large", "gemini.1", "qwen.1"]
    for n, model in enumerate(models):
        stream(tmp_path / f"{n}.jsonl", model=model)
    assert mf.load(tmp_path).variants == tuple(sorted(f"claude-code+{it}" for it in models))


POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'ab' * 32}\nsize 12345\n"
NAMED = "Git LFS pointer.*`git lfs pull`"


@pytest.mark.parametrize(
    "name", ["a.jsonl", "a.traj", "a.eval", "a.json.gz", "a.csv.zst", "events.parquet", "a.arrow"]
)
def test_a_git_lfs_pointer_is_named_as_one(tmp_path, name):
    pointer = tmp_path / "data" / name
    pointer.parent.mkdir()
    pointer.write_text(POINTER)
    for source in pointer, pointer.parent:
        with pytest.raises(mf.InputError, match=NAMED):
            mf.load(source)
    with pytest.raises(mf.InputError, match=NAMED):
        mf.load(stream(tmp_path / "trace.jsonl"), runs=pointer)
    (tmp_path / "figure.png").write_text(POINTER)
    archive, said = load(tmp_path)
    assert (archive.runs().num_rows, said.count("Git LFS pointer")) == (1, 1)


@pytest.mark.parametrize("name", ["result.json", "agent/grade.json"])
def test_a_pointer_in_a_verdicts_place_is_named_too(tmp_path, name):
    trace = stream(tmp_path / "agent" / "out.txt")
    (tmp_path / name).write_text(POINTER)
    for source in trace, tmp_path:
        assert load(source)[1].count("Git LFS pointer") == 1
