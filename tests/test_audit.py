"""Flaws of the experiment itself, in simulated runs and in real ones."""

import shutil
from functools import partial

import pyarrow as pa
import pytest

import experiment_support
import markov_fast as mf
from experiment_support import mini, save
from markov_fast import demo
from markov_fast.analysis.loaded import describe
from markov_fast.archive.view import View
from markov_fast.report.privacy import without_inputs
from markov_fast.report.sentences.analysed import word_input
from markov_fast.report.terminal.console import as_text
from markov_fast.report.terminal.input_screen import input_screen

pytestmark = pytest.mark.filterwarnings("ignore::markov_fast.MarkovWarning")
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:" + "0" * 64 + "\nsize 9\n"
LONG = [f"cat part{number}.py" for number in range(15)]
stream = partial(experiment_support.stream, total_cost_usd=0.01)


def experiment(change=lambda variant, task: {}, variants="ab", tasks=20):
    """Two runs in three pass. `change` gives what is otherwise in a run: columns, or `calls`."""
    events, runs = [], []
    for variant in variants:
        for task in range(tasks):
            key = {"run_id": f"{variant}{task}", "variant": variant, "task_id": f"t{task}"}
            calls = [f"ls src/{task}", f"grep -r {variant} .", "pytest"]
            run = {**key, "passed": task % 3 > 0, "calls": calls, **change(variant, task)}
            events += [{**key, "tool_name": "Bash", "tool_input": it} for it in run.pop("calls")]
            runs.append(run)
    return mf.load(pa.Table.from_pylist(events), runs=pa.Table.from_struct_array(pa.array(runs)))


def in_b(count, **columns):
    return lambda variant, task: columns if variant == "b" and task < count else {}


def loaded(source, **options):
    archive = source if isinstance(source, mf.Archive) else mf.load(source, **options)
    return word_input(describe(View(archive)))


def audit(source, **options):
    return [(it.kind, it.variants, it.runs) for it in loaded(source, **options).audit]


def sentence(source, **options):
    [entry] = loaded(source, **options).audit
    return entry.sentence


def session(path, *commands):
    calls = [
        {"type": "tool_use", "id": f"{path.stem}{it}", "name": "Bash", "input": {"command": it}}
        for it in commands
    ]
    message = {"id": path.stem, "model": "big" if calls else "small", "content": calls or "Hello"}
    save(path, {"type": "assistant", "sessionId": path.stem, "message": message})


def test_only_a_planted_flaw_has_an_entry():
    assert audit(experiment()) == []
    assert audit(demo.archive()) == [("infrastructure", ("terse",), 5)]
    assert mf.analyze(experiment()).to_dict()["input"]["audit"] == []


def test_empty_runs():
    [entry] = mf.analyze(experiment(in_b(11, calls=[], passed=False))).to_dict()["input"]["audit"]
    assert entry.pop("sentence").startswith("11 of 20 runs of b made no call")
    assert entry == {"kind": "empty_runs", "variants": ["b"], "runs": 11}
    assert audit(experiment(in_b(1, calls=[], passed=False))) == []
    # Where a task can be passed without a call, a few such runs are the agent's choice.
    assert audit(experiment(in_b(4, calls=[]))) == []


def test_a_chat_without_calls_is_normal_unless_it_is_an_arm(tmp_path):
    session(tmp_path / "work" / "w.jsonl", "ls")
    for name in "abcd":
        session(tmp_path / "chats" / f"{name}.jsonl")
    assert audit(tmp_path) == []
    assert audit(tmp_path, by="folder") == [("empty_runs", ("chats",), 4)]


def test_a_format_that_yields_no_calls(tmp_path):
    stream(tmp_path / "run.jsonl")
    for name in "ab":
        reply = {"role": "assistant", "content": f"<run>ls {name}</run>"}
        save(tmp_path / f"{name}.json", {"messages": [{"role": "user", "content": "Go"}, reply]})
    assert sentence(tmp_path).startswith("No call was found in the 2 runs read as `openai_chat`")


def wrapped(form):
    commands = ["ls src", "cat a.py", "python a.py"]
    return experiment(in_b(15, calls=[form.format(command) for command in commands]))


@pytest.mark.parametrize(
    ("form", "junk"),
    [
        ("bash\n{}", "bash"),
        ("_command\n{}", "_command"),
        ("```bash\n{}\n```", "```"),
        ("<command>{}", "<command>"),
        ("command>{}", "command>"),
        ("Action: {}", "Action:"),
        ("Here is the command:\n{}", "Here is the command:"),
        ("undefined{}", "undefined"),
        ("bash {}", "bash"),
        ("oops; {}", "oops"),
        (">\n{}", ">\\n"),
        ("$ {}", "$ "),
        ("{}</parameter>", "</parameter>"),
        ("{}<|call|>", "<|call|>"),
    ],
)
def test_mangled_commands(form, junk):
    [entry] = loaded(wrapped(form)).audit
    assert (entry.kind, entry.variants, entry.runs) == ("broken_calls", ("b",), 15)
    assert entry.sentence.startswith("45 of 60 shell commands of b")
    assert f'"{junk}"' in entry.sentence


@pytest.mark.parametrize(
    "form",
    [
        "cd /repo && {}",
        "cd /repo\n{}",
        "set -e\n{}",
        "pwd; {}",
        "clear\n{}",
        "# Look around.\n{}",
        "#!/bin/bash\n{}",
        "source env/bin/activate; {}",
        "LANG=C {}",
        "proxy {}",
        "timeout 60 {}",
        "bash -lc '{}'",
        "({})",
        "{{ {}; }}",
        "/usr/bin/{}",
        "{} 2>&1 > out.txt",
        "python - <<EOF\n{}\nEOF",
    ],
)
def test_habits_are_no_junk(form):
    assert audit(wrapped(form)) == []


def test_junk_is_left_out_with_the_inputs():
    [entry] = without_inputs(loaded(wrapped("private_word\n{}"))).audit
    assert entry.sentence.startswith("45 of 60 shell commands")
    assert "private_word" not in entry.sentence


def test_infrastructure_failures():
    archive = experiment(in_b(8, passed=False, exit_status="api_error"))
    assert audit(archive) == [("infrastructure", ("b",), 8)]
    # Of tasks 8 to 19, eight pass.
    assert sentence(archive).endswith("Success is 40% with them, and 67% without.")
    assert audit(experiment(in_b(8, passed=True, exit_status="api_error"))) == []
    assert audit(experiment(in_b(8, passed=False, exit_status="error_max_turns"))) == []


def twins(calls, tokens):
    def change(variant, task):
        own = tokens(variant) if task == 0 else 1000 + task
        return {"input_tokens": own} | ({"calls": calls} if task == 0 else {})

    return audit(experiment(change))


def test_equal_runs_are_copies_only_with_evidence():
    copied = [("duplicate_runs", ("a", "b"), 2)]
    assert twins(LONG, lambda _: None) == twins(LONG[:4], lambda _: 77) == copied
    assert twins(LONG[:10], lambda _: None) == []
    assert twins(LONG[:2], lambda _: 77) == []
    assert twins(LONG, ord) == []
    # Another run has these tokens too, so they tell nothing.
    assert twins(LONG[:4], lambda _: 1001) == []


def test_one_file_in_two_arms(tmp_path):
    for arm in "ab":
        stream(tmp_path / arm / "own.jsonl", "ls", "pwd")
    arms = {arm: tmp_path / arm for arm in "ab"}
    assert audit(arms) == []
    shutil.copy(stream(tmp_path / "a" / "twice.jsonl", "ls"), tmp_path / "b")
    assert audit(arms) == [("duplicate_runs", ("a", "b"), 2)]
    assert audit(tmp_path, by="folder") == [("duplicate_runs", ("a", "b"), 1)]
    assert audit(tmp_path) == []


@pytest.mark.parametrize(
    ("report", "task", "reason"),
    [
        ("results.json", "x__y-9", "no trace of its tasks"),
        ("anthropic__claude-opus-4.r.json", "x__y-1", "named after another model"),
        ("results.json", "x__y-1", "several folders or models"),
    ],
)
def test_a_report_that_judges_no_run(tmp_path, report, task, reason):
    for model in "gpt-5", "gpt-4.1":
        mini(tmp_path / model[-1] / "x__y-1.traj.json", model)
    save(tmp_path / report, {"resolved_ids": [task], "unresolved_ids": []})
    [entry] = loaded(tmp_path).audit
    assert (entry.kind, entry.runs) == ("unmatched_verdicts", 2)
    assert reason in entry.sentence


def test_a_runs_table_that_matches_no_run(tmp_path):
    mini(tmp_path / "x__y-1.traj.json")
    verdicts = pa.table({"task_id": ["X-1", "X-2"], "passed": [True, False]})
    assert sentence(tmp_path, runs=verdicts).startswith("2 rows of the runs table judge no run")


def test_unreadable_files(tmp_path):
    for arm in "ab":
        stream(tmp_path / arm / "1.jsonl")
    (tmp_path / "notes.csv").write_text("x,y\n1,2\n")
    assert audit(tmp_path, by="folder") == []
    for name in "23":
        (tmp_path / "b" / f"{name}.jsonl").write_text(POINTER)
    assert "git lfs pull" in sentence(tmp_path, by="folder")
    with (tmp_path / "a" / "1.jsonl").open("a") as file:
        file.write('{"type": "assi\n')
    assert audit(tmp_path, by="folder") == [
        ("unreadable_files", ("b",), 2),
        ("unreadable_files", ("a",), 1),
    ]


def test_figures_that_rest_on_few_runs():
    archive = experiment(in_b(1, input_tokens=900), tasks=66)
    assert audit(archive) == [("partial_figures", ("b",), 1)]
    assert sentence(archive).startswith("Only 1 of 66 runs of b has token counts.")
    assert audit(experiment(in_b(12, passed=None))) == [("partial_figures", ("b",), 8)]
    assert audit(experiment(in_b(19, cost_usd=1.0))) == []


@pytest.mark.parametrize(
    ("names", "is_one"),
    [
        (("mini+@google/gemini-3-pro", "mini+google/gemini-3-pro"), True),
        (("GPT-4o", "openai/gpt_4o"), True),
        (("claude-opus-4-5", "claude-opus-4.5"), True),
        (("gpt-4.1", "gpt-41"), False),
        (("v1-1", "v11"), False),
        (("a+gpt-5", "b+gpt-5"), False),
    ],
)
def test_one_model_spelled_in_two_ways(names, is_one):
    assert audit(experiment(variants=names, tasks=2)) == [("split_variants", names, 4)] * is_one


def test_the_screen_stays_short():
    def change(variant, task):
        if task < 4:
            return {"passed": False, "calls": [], "cost_usd": 1, "score": 1, "input_tokens": 1}
        return {"calls": [f"bash\nls {variant}{task}"], "exit_status": "api_error"}

    found = loaded(experiment(change, ("x-1", "X-1")))
    lines = as_text(input_screen(found)).splitlines()
    assert len(found.audit) == 7
    assert len(lines) <= 9
    assert lines[-1].endswith("split variants.")
    assert "look like one variant" in as_text(input_screen(found, full=True))


def test_real_archives(real_data):
    found = {path.name: audit(path) for path in (real_data / "archives").iterdir()}
    assert found.pop("terminal_bench") == [("empty_runs", ("claude-code+v3",), 37)]
    assert not any(found.values())
    kinds = {kind for path in (real_data / "formats").iterdir() for kind, *_ in audit(path)}
    assert kinds <= {"unpriced_models"}
