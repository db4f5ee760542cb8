import json
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from scripted import Raw, act, reply

import markov_fast as mf
from markov_fast.agent import bash
from markov_fast.agent.batch.workspace import copy_folder
from markov_fast.agent.command import main
from markov_fast.cli import main as markov_fast
from test_outlets import KEY, assert_safe, planted

FIX, GIVE_UP = [act("sed -i 's/-/+/' calc.py"), reply("Fixed.")], [act("ls"), reply("No idea.")]
CHECK = "grep -q + calc.py"
STREAM = Path(__file__).parents[1] / "formats" / "claude_code_stream.jsonl"


@pytest.fixture
def write_tasks(tmp_path, project):
    def write(*names, **changes):
        usual = {"prompt": "Fix add", "folder": project.name, "check": CHECK} | changes
        lines = [json.dumps({"task_id": name, **usual}) + "\n" for name in names]
        (tmp_path / "tasks.jsonl").write_text("".join(lines))

    return write


@pytest.fixture
def words(tmp_path, server):
    def spell(*more, variant="a", tasks="tasks.jsonl"):
        model = [] if "--command" in more else ["--model", server.model()]
        usual = [tmp_path / tasks, "--out", tmp_path / "out", "--variant", variant, "--no-confirm"]
        return list(map(str, ["batch", *usual, *model, *more]))

    return spell


@pytest.fixture
def batch(words):
    return lambda *more, **named: CliRunner().invoke(
        main, words(*more, **named), catch_exceptions=False
    )


@pytest.fixture
def runs(tmp_path):
    def read(*columns):
        rows = mf.load(tmp_path / "out", strict=True).runs().to_pylist()
        return [tuple(row[column] for column in columns) for row in rows]

    return read


def report(*arguments):
    return json.loads(CliRunner().invoke(markov_fast, [*map(str, arguments), "--json"]).stdout)


def test_two_variants_are_compared_with_nothing_more(batch, write_tasks, server, runs, tmp_path):
    write_tasks("007", "x/Y=z")
    (notes := tmp_path / "notes.md").write_text("Look at the operator.")
    server.script = [*FIX, *GIVE_UP, *GIVE_UP, reply("I ran nothing."), *FIX * 2]
    first = batch("--repeats", 2)
    assert (first.exit_code, first.stdout) == (0, "a: 1 passed, 3 failed; $0.025 spent\n")
    assert "[4/4] task x/Y=z (run 2): failed; 0 steps" in first.stderr
    second = batch("--instructions", notes, variant="b/ü 2")
    assert ["the operator" in seen.text for seen in server.seen] == [False] * 7 + [True] * 4
    assert runs("variant", "task_id", "passed", "steps") == [
        *[("a", "007", True, 1), ("a", "007", False, 1)],
        *[("a", "x/Y=z", False, 1), ("a", "x/Y=z", False, 0)],
        *[("b/ü 2", "007", True, 1), ("b/ü 2", "x/Y=z", True, 1)],
    ]
    assert "a - b" in (tmp_path / "project" / "calc.py").read_text()
    compared = report(*shlex.split(second.stderr.partition("Next: markov-fast ")[2]))
    assert (compared["paired_tasks"], compared["input"]["unknown_files"]) == (2, [])
    saved = json.loads((tmp_path / "out/variant=a/007.run1/result.json").read_text())
    assert "-    return a - b\n+    return a + b" in saved["diff"]


def test_the_characters_of_a_diff(batch, write_tasks, server, tmp_path):
    def diff(size):
        write_tasks("t")
        server.script += [act(f"printf '%{size}s\\n' x > new.txt"), reply("Done.")]
        batch(variant=size)
        return json.loads((tmp_path / f"out/variant={size}/t.run1/result.json").read_text())["diff"]

    room = 50_000 - len(diff(1)) + 1
    whole, cut = diff(room), diff(room + 1)
    assert (len(whole), "left out" in whole) == (50_000, False)
    assert (len(cut) <= 50_000, "left out" in cut) == (True, True)


def test_a_model_fault_is_no_failure_and_is_tried_again(batch, write_tasks, server, runs, tmp_path):
    write_tasks("one", "two", "three")
    server.script = [FIX[0], Raw(401), Raw(404), act("ls"), act("ls -a")]
    assert batch("--max-steps", 2).exit_code == 1
    assert sorted(runs("task_id", "passed", "exit_status")) == [
        ("one", None, "model_error"),
        ("three", False, "step_limit"),
        ("two", None, "model_error"),
    ]
    audit = report("analyze", tmp_path / "out")["input"]["audit"]
    assert [entry["runs"] for entry in audit if entry["kind"] == "infrastructure"] == [2]
    assert "another --max-steps" in batch().stderr
    server.script = FIX * 2
    assert batch("--max-steps", 2).exit_code == 0
    assert sorted(runs("task_id", "passed")) == [("one", True), ("three", False), ("two", True)]


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize("good_starts", [0, 1, 2], ids=["before", "command", "check"])
def test_a_sandbox_fault_is_no_failure(
    batch, write_tasks, server, runs, tmp_path, monkeypatch, good_starts
):
    (flaky := tmp_path / "bwrap").write_text(
        f'#!/bin/sh\necho >> "$0.starts"\n[ $(wc -l < "$0.starts") -le {good_starts} ] && '
        f'exec {bash.find_bubblewrap()} "$@"\necho "bwrap: No space left" >&2; exit 1\n'
    )
    flaky.chmod(0o755)
    monkeypatch.setattr(bash, "find_bubblewrap", lambda: str(flaky))
    write_tasks("one")
    server.script = list(FIX)
    assert "No space left" in batch().stderr
    assert runs("task_id", "passed", "exit_status") == [("one", None, "sandbox_error")]


@pytest.mark.usefixtures("sandbox")
def test_the_check_is_confined(batch, write_tasks, server, runs, project):
    write_tasks("one", check=f"touch {project}/escaped")
    server.script = list(FIX)
    batch()
    assert (runs("passed"), (project / "escaped").exists()) == ([(False,)], False)


def test_the_total_cost_limit_outlasts_a_restart(batch, write_tasks, server, runs):
    write_tasks("one", "two", "three")
    server.script = [*FIX, FIX[0], *FIX * 2]
    # A call costs $0.0035, so the limit is passed in the middle of the second run.
    for _ in range(2):
        result = batch("--max-total-cost", 0.01, "--json")
        assert (result.exit_code, len(server.seen), runs("task_id")) == (1, 3, [("one",)])
    counts = {"passed": 1, "failed": 0, "not_run": 2, "spent_usd": pytest.approx(0.0105)}
    assert json.loads(result.stdout).items() >= counts.items()
    assert batch("--max-total-cost", 1).stdout == "a: 3 passed, 0 failed; $0.025 spent\n"


def test_a_killed_batch_carries_on(batch, words, write_tasks, server, runs, tmp_path):
    write_tasks("one", "two")
    server.script = [*FIX, act("sleep 5"), *FIX]
    with subprocess.Popen([sys.executable, "-m", "markov_fast.agent", *words()]) as process:
        while len(server.seen) < 3 and process.poll() is None:
            time.sleep(0.02)
        assert "in use by another" in batch().stderr
        process.kill()
    assert (process.returncode, runs("task_id")) == (-signal.SIGKILL, [("one",)])
    copies = Path((tmp_path / "out/variant=a/._unfinished/scratch").read_text())
    assert "1 finished earlier" in batch().stderr
    assert (runs("task_id", "passed"), len(server.seen)) == ([("one", True), ("two", True)], 5)
    assert not copies.exists()


def test_another_agent_gets_its_prompt_as_one_argument(batch, write_tasks, runs, tmp_path):
    prompt = 'it\'s $(touch x); `ls` {task_id}\n"two" lines'
    write_tasks("mends", "idles", "mute", "hangs", "dies", prompt=prompt)
    (agent := tmp_path / "other agent").write_text(
        f"""#!/bin/sh
        printf %s "$2" > "$0.$1"
        case $1 in
          mends) sed -i s/-/+/ calc.py; cat {STREAM};;
          idles) cat {STREAM};;
          mute) echo "no key" >&2; exit 1;;
          hangs) head -n -1 {STREAM}; sleep 60;;
          dies) head -n -1 {STREAM}; exit 9;;
        esac"""
    )
    agent.chmod(0o755)
    result = batch("--command", f"'{agent}' {{task_id}} {{prompt}}", "--jobs", 5, "--max-time", 2)
    assert agent.with_name("other agent.mends").read_text() == prompt
    assert "no key" in result.stderr
    assert sorted(runs("task_id", "passed", "exit_status", "steps")) == [
        ("dies", None, "crashed", 2),
        ("hangs", False, "time_limit", 2),
        ("idles", False, "success", 2),
        ("mends", True, "success", 2),
        ("mute", None, "harness_error", 0),
    ]


@pytest.mark.parametrize("command", ["./agent.sh", "sh agent.sh"])
def test_its_script_may_be_relative(batch, write_tasks, runs, tmp_path, monkeypatch, command):
    write_tasks("one")
    monkeypatch.chdir(tmp_path)
    Path("notes").write_text("Be brief.")
    Path("agent.sh").write_text(f'#!/bin/sh\nprintf %s "$1" > "$0.prompt"; cat {STREAM}')
    Path("agent.sh").chmod(0o755)
    batch("--command", command, "--instructions", "notes")
    assert (Path("agent.sh.prompt").read_text(), runs("steps")) == ("Be brief.\n\nFix add", [(2,)])


def test_tasks_may_be_any_table(batch, server, runs, tmp_path, project):
    (tmp_path / "tasks.csv").write_text(f"Task ID;Prompt;Folder;Check\n07;Go;{project.name};true\n")
    server.script = list(GIVE_UP)
    batch(tasks="tasks.csv")
    assert runs("task_id", "passed") == [("07", True)]


@pytest.mark.parametrize(
    ("names", "changes", "more", "cause"),
    [
        ("aa", {}, [], "task 2: the task_id 'a' is used twice"),
        ("a", {"folder": "nowhere"}, [], "nowhere is not a folder"),
        ("a", {"check": " "}, [], "task 1: check is empty"),
        ("a", {"prompt": "x" * 20_001}, [], "task 1: the task has 20,001 characters"),
        ("a", {}, ["--command", "no-such-agent {prompt}"], "names no program"),
        ("a", {}, ["--command", "cat {prompt} | cat"], "not run by a shell"),
        ("a", {}, ["--command", "cat", "--max-steps", 3], "do not reach another agent"),
    ],
)
def test_bad_input_is_refused_at_once(batch, write_tasks, tmp_path, names, changes, more, cause):
    write_tasks(*names, **changes)
    result = batch(*more)
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


def test_running_unconfined_must_be_asked_for(words, write_tasks):
    write_tasks("one")
    arguments = [word for word in words("--no-sandbox") if word != "--no-confirm"]
    assert "--no-confirm" in CliRunner().invoke(main, arguments).stderr


def test_a_copy_shares_nothing_with_its_source(repository, git, tmp_path):
    git(repository, "worktree", "add", "-b", "side", tree := tmp_path / "tree")
    (tree / "absolute").symlink_to(tree / "calc.py")
    (tree / "outward").symlink_to("../project/calc.py")
    (tree / "out").mkdir()
    copy_folder(tree, copy := tmp_path / "far" / "copy", without=[tree / "out"])
    (copy / "absolute").write_text("changed")
    git(copy, "commit", "-am", "In the copy")
    assert git(copy, "log", "--format=%s", "side") == "In the copy\nFirst\n"
    assert git(tree, "log", "--format=%s") + git(tree, "diff") == "First\n"
    assert ((copy / "outward").is_file(), (copy / "out").exists()) == (True, False)


@pytest.mark.parametrize("more", [[], ["--json"]])
def test_no_key_or_control_character_is_printed(write_tasks, batch, more):
    write_tasks(planted("task"))
    noise = f"print('x ' * int(__import__('sys').argv[1]) + {planted('error')!r}); exit(3)"
    command = shlex.join([sys.executable, "-c", noise, "110"])
    result = batch("--command", command, *more, variant=KEY)
    assert result.exit_code == 1
    assert "task [masked] <img" in result.stderr
    assert_safe("output", result.stdout + result.stderr)
