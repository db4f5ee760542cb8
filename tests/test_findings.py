"""Findings with a subject, on small simulated archives whose counts can be made by hand."""

import json
import pickle
import random

import pyarrow as pa
import pytest
from click.testing import CliRunner

import markov_fast as mf
from markov_fast.archive.view import View
from markov_fast.cli import main
from tabled import write
from test_claude_code import REJECTED, reply, result, use, user

NO_TOOL = "ModuleNotFoundError: No module named 'nose'"
LOOK, EDIT, END = ("Read", "a.py"), ("Edit", "a.py"), ("Bash", "git status")
ABSENT = [("Bash", "python -m nose", NO_TOOL), ("Bash", "ls"), ("Bash", "pytest -q"), END]


def table(runs, variant="v", tasks=None):
    """A call is its tool, its input and, if it fails, its error. Each step costs a quarter."""
    return pa.Table.from_pylist(
        [
            {
                "run_id": f"{variant}{at}",
                "variant": variant,
                "task_id": f"t{at % (tasks or len(runs))}",
                "seq": seq,
                "tool_name": tool,
                "tool_input": text,
                "is_error": bool(error),
                "error_signature": error[0] if error else None,
                "cost_usd": 0.25,
            }
            for at, calls in enumerate(runs)
            for seq, (tool, text, *error) in enumerate(calls)
        ]
    )


def named(source, **options):
    (variant,) = mf.analyze(source, **options).variants.values()
    return [it for it in variant.findings if it.subject]


def sessions(folder, count, calls, project=lambda at: "/app"):
    """A call is a tool, its arguments, its output and whether it failed; a string is a prompt."""
    for at in range(count):
        records, own = [], {"sessionId": f"{at:08}-7d0e-4c57-9a31-5e8f2a6d4c10"}
        for step, call in enumerate(["Go.", *calls(at)]):
            second, name = 100 * at + 2 * step, f"c{at}-{step}"
            if isinstance(call, str):
                records.append(user(second, call))
            else:
                tool, arguments, output, failed = call
                records.append(reply(second, use(name, tool, **arguments)))
                records.append(result(second + 1, name, output, failed=failed))
        write(folder / f"{at}.jsonl", *({**it, **own, "cwd": project(at)} for it in records))
    return folder


def test_a_recurring_error_names_its_call_its_price_and_what_worked():
    (found,) = named(table([ABSENT] * 6 + [[LOOK, END]] * 2))
    assert (found.name, found.subject, found.runs) == ("recurring_error", NO_TOOL, 6)
    # The failed call and the `ls` before the recovery, at a quarter each.
    assert (found.steps, found.steps_per_run, found.cost_usd) == (12, 1.5, 3.0)
    assert "2.0 steps, most often by using `pytest` instead (6 of 6)" in found.sentence
    assert "`pytest -q`" in found.remedy.text
    assert [(it.first_step, it.last_step) for it in found.examples] == [(1, 3)] * 3


def test_an_error_of_few_tasks_does_not_recur_however_many_runs_meet_it():
    runs = [ABSENT if at % 10 < 2 else [LOOK, END] for at in range(40)]
    assert not named(table(runs, tasks=10))
    assert named(table(runs, tasks=40))


def test_a_check_that_passes_after_an_edit_did_its_job():
    run = [("Bash", "go vet", "declared and not used: err"), EDIT, ("Bash", "go vet"), END]
    assert not named(table([run] * 12))


def test_a_script_that_has_to_be_corrected_is_a_finding():
    error, script = "ConfigError: settings are not loaded", "python try_it.py"
    run = [("Bash", script, error), ("Edit", "/w/try_it.py"), ("Bash", script), END]
    (found,) = named(table([run] * 5))
    assert (found.subject, found.steps) == (error, 10)
    assert "correcting its script (5 of 5)" in found.sentence


def test_a_failing_test_is_no_recurring_error():
    assert not named(table([[("Bash", "pytest", "AssertionError: N != N"), END]] * 12))


def test_the_call_that_helps_is_named():
    run = [("Edit", "a.py", "Open the file first"), LOOK, EDIT, END]
    (found,) = named(table([run] * 5))
    assert (found.steps, found.remedy.text) == (10, "Tell it to use `Read` before `Edit`.")


def test_a_path_that_does_not_exist_is_the_same_in_everyones_copy(tmp_path):
    def calls(at):
        wrong = "docs/setup.md" if at < 3 else f"guess{at}.md"
        yield "Read", {"file_path": f"/home/u{at}/app/{wrong}"}, "File does not exist.", True
        yield "Read", {"file_path": f"/home/u{at}/app/SETUP.md"}, "text", False

    (found,) = named(sessions(tmp_path, 5, calls, lambda at: f"/home/u{at}/app"))
    assert (found.name, found.subject, found.runs) == ("stale_instruction", "docs/setup.md", 3)


def test_a_refusal_is_counted_for_its_tool_and_is_no_error(tmp_path):
    def calls(_):
        yield "Bash", {"command": "git push"}, REJECTED, True
        yield "Grep", {"pattern": "x"}, "No files found", False
        yield "Grep", {"pattern": "y"}, "a.py", False

    (variant,) = mf.analyze(sessions(tmp_path, 4, calls)).to_dict()["variants"].values()
    assert variant["tools"] == [
        {"program": "Grep", "calls": 8, "runs": 4, "failed": 0, "empty": 4, "refused": 0},
        {"program": "git push", "calls": 4, "runs": 4, "failed": 0, "empty": 0, "refused": 4},
    ]
    assert not [it for it in variant["findings"] if it["subject"]]


def test_a_prompt_ends_an_episode(tmp_path):
    def calls(_):
        yield "Bash", {"command": "deploy"}, "bash: deploy: command not found", True
        yield "Leave that."
        yield "Bash", {"command": "ls"}, "a", False
        yield "Bash", {"command": "deploy"}, "done", False

    (found,) = named(sessions(tmp_path, 3, calls))
    assert (found.name, found.steps) == ("stale_instruction", 3)


def test_a_tool_that_often_finds_nothing(tmp_path):
    def calls(at):
        for name in "abcd":
            yield "Glob", {"pattern": name}, "No files found", False
        yield "Grep", {"pattern": f"a{at}"}, "a.py", False

    (found,) = named(sessions(tmp_path, 3, calls))
    assert (found.name, found.subject, found.steps) == ("empty_tool", "Glob", 12)
    assert "fall back on `Grep`" in found.remedy.text


def test_a_failing_tool_needs_neither_code_nor_error_text():
    run = [("book", "1", ""), ("book", "2"), ("pay", "3"), ("pay", "4"), ("pay", "5")]
    calls = table([run] * 10).drop_columns("error_signature")
    analysis = mf.analyze(calls, taxonomy="tools")
    (found,) = (it for it in analysis.variants["v"].findings if it.name == "failing_tool")
    assert (found.subject, found.steps) == ("book", 10)
    assert "10 of 20 calls (50%)" in found.sentence
    assert "findings would also" in str(analysis)


def test_a_routine_saves_its_later_turns_but_edit_then_test_is_none():
    lint = [("Bash", "ruff check"), ("Bash", "mypy"), ("Bash", "pytest")]
    (found,) = named(table([[LOOK, EDIT, *lint, END, END]] * 10 + [[END] * 30] * 5))[:1]
    assert found.subject.startswith("ruff check → mypy → pytest")
    assert found.name == "routine"
    assert not named(table([[LOOK, EDIT, ("Bash", "pytest"), END]] * 20))


def test_calls_of_one_turn_are_no_routine(tmp_path):
    def archive(folder, together):
        for at in range(12):
            uses = [use(f"{at}{it}", command=f"git {it}") for it in ("status", "diff", "log")]
            turns = [uses[:2], uses[2:]] if together else [[it] for it in uses]
            records = [user(100 * at, "Go.")]
            for number, turn in enumerate(turns, 1):
                second = 100 * at + 5 * number
                records.append(reply(second, *turn))
                records += [result(second + 1 + n, it["id"]) for n, it in enumerate(turn)]
            write(folder / f"{at}.jsonl", *({**it, "sessionId": f"s{at}"} for it in records))
        return [(it.subject, it.steps) for it in named(folder)]

    assert archive(tmp_path / "apart", False) == [("git status → git diff", 12)]
    assert archive(tmp_path / "together", True) == []


def test_no_step_is_claimed_twice_and_subjects_come_first():
    stuck = [("Bash", "make", "make: command not found")] * 5 + [END]
    variant = mf.analyze(table([stuck] * 12)).variants["v"]
    steps = {it.name: it.steps for it in variant.findings}
    assert variant.loops["degenerate"].steps == 48
    assert (variant.findings[0].name, steps["stale_instruction"]) == ("stale_instruction", 60)
    assert steps["degenerate"] == 0
    assert sum(steps.values()) <= variant.events


def test_findings_are_alike_in_any_row_order_and_on_any_threads():
    draw = random.Random(1)
    pieces = [ABSENT, [LOOK, EDIT], [("Edit", "b.py", f"No match {draw.choice('ab')}"), LOOK, EDIT]]
    runs = [[call for _ in range(4) for call in draw.choice(pieces)] for _ in range(2500)]
    rows = table(runs)
    shuffled = rows.take(draw.sample(range(rows.num_rows), rows.num_rows))
    assert len(named(rows)) >= 2
    assert named(rows, threads=1) == named(shuffled, threads=3)


def test_a_common_error_is_found_among_very_many_rare_ones():
    rare = [[("Bash", f"tool{at}", f"broken {at}"), END] for at in range(70_000)]
    variant = mf.analyze(table([*rare, *[ABSENT] * 40])).variants["v"]
    assert [it.subject for it in variant.findings if it.name == "recurring_error"] == [NO_TOOL]
    assert sum(it.calls for it in variant.tools) == variant.events
    assert "(rare)" not in [it.subject for it in variant.findings]


def test_every_finding_gives_its_episodes_and_survives_a_pickle():
    archive = mf.load(table([[*ABSENT, EDIT, *[("Bash", "ls")] * 4]] * 12))
    findings = pickle.loads(pickle.dumps(mf.analyze(archive).variants["v"].findings))
    places = {it.name: it.behind(View(archive)) for it in findings}
    assert {"recurring_error", "degenerate", "never_verified"} <= places.keys()
    assert all(sorted(it.rows) == list(range(12)) for it in places.values())
    assert {(*it,) for it in zip(*places["recurring_error"][1:], strict=True)} == {(1, 3)}


def test_compare_says_what_appeared_and_vanished():
    unread = [("Edit", "a.py", "Open the file first"), LOOK, EDIT, END]
    both = [("Bash", "cc a.c", "bash: cc: command not found"), END]
    sides = table([ABSENT + both] * 14, "old"), table([unread + both] * 14, "new")
    comparison = mf.compare(pa.concat_tables(sides), "old", "new")
    changes = {it["subject"]: it["status"] for it in comparison.to_dict()["findings"]}
    assert (changes[NO_TOOL], changes["Open the file first"]) == ("vanished", "appeared")
    assert changes["bash: cc: command not found"] == "undecided"
    assert {it.subject for it in comparison.advice} >= {NO_TOOL, "Open the file first"}
    assert "vanished" in str(comparison)


def test_equal_variants_with_many_errors_seldom_differ():
    def has_a_change(seed):
        draw = random.Random(seed)
        runs = [
            [("Bash", "deploy", f"quota {it} is used up") for it in "abcdefghijklmno"]
            for _ in range(80)
        ]
        runs = [[*(call for call in run if draw.random() < 0.15), END] for run in runs]
        sides = pa.concat_tables([table(runs[:40], "a"), table(runs[40:], "b")])
        return any(it.status != "undecided" for it in mf.compare(sides, "a", "b").findings)

    # At 5% each, more than 4 of 30 has a chance of 1.6%.
    assert sum(map(has_a_change, range(30))) <= 4


@pytest.mark.parametrize(
    ("run", "advice"),
    [
        (
            [("Bash", "npm run unit", 'npm error Missing script: "unit"'), END],
            "Add it to the project",
        ),
        ([("refund", "7", "403 Forbidden"), END], "Grant the permission"),
        ([("Bash", "curl db", "curl: Failed to connect to db"), END], "service reachable"),
        ([("Bash", "xxd a", ""), END], "Check that `xxd` is installed"),
    ],
)
def test_what_no_better_input_avoids_is_not_put_down_to_the_input(run, advice):
    (found,) = named(table([run] * 12))
    assert advice in found.remedy.text


def test_guessed_paths_do_not_ask_for_a_search_before_every_read():
    runs = [[("Read", f"{at}.py", "File does not exist."), ("Glob", "*"), LOOK] for at in range(6)]
    (found,) = named(table(runs))
    assert "`Glob` for a path that it has not seen" in found.remedy.text


def test_a_loop_whose_steps_another_finding_has_is_not_shown():
    stuck = [("Bash", "make", "make: command not found")] * 5 + [END]
    assert "Degenerate loops" not in str(mf.analyze(table([stuck] * 12)))


def test_runs_without_a_call_are_counted_as_runs():
    runs = pa.Table.from_pylist(
        [{"run_id": f"v{at}", "variant": "v", "passed": at < 4} for at in range(8)]
    )
    assert "Affects 4 runs" in str(mf.analyze(table([[LOOK, END]] * 4), runs=runs))


def test_without_details_the_screen_says_what_it_cannot_name(tmp_path):
    folder = sessions(tmp_path, 3, lambda _: [("Bash", {"command": "ls"}, "a", False)])
    assert "was not kept" in str(mf.analyze(folder, details=False))
    assert "was not kept" not in str(mf.analyze(folder))


def test_long_names_leave_the_screen_short_and_its_count_true():
    run = [
        call
        for it in "abcdef"
        for call in [
            ("Bash", f"{it * 60} -x", f"{it} broke " * 20),
            ("Bash", "ls"),
            ("Bash", it * 60),
        ]
    ]
    sides = [table([run] * 12, it * 400, tasks=1) for it in "vw"]
    analysis = mf.analyze(pa.concat_tables(sides))
    screen, count = str(analysis), sum(len(it.findings) for it in analysis.variants.values())
    assert len(screen.splitlines()) <= 60
    assert f"shows {count - screen.count('Fix (')} more findings" in screen


@pytest.mark.parametrize("call", [("Bash", "which xxd", ""), ("Bash", "diff a b", "1c1")])
def test_an_exit_code_that_is_an_answer_is_no_finding(call):
    assert not named(table([[call, END]] * 12))


def test_reads_without_outputs_may_be_pages_of_one_file():
    findings = mf.analyze(table([[LOOK] * 4 + [END]] * 12)).variants["v"].findings
    assert {it.name: it.is_proven for it in findings}["degenerate"] is False


def test_an_agent_that_never_checks_is_not_said_to_fail_for_it():
    runs = pa.Table.from_pylist(
        [{"run_id": f"v{at}", "variant": "v", "passed": at < 4} for at in range(8)]
    )
    findings = mf.analyze(table([[LOOK, EDIT]] * 8), runs=runs).variants["v"].findings
    assert {it.name: it.is_proven for it in findings}["failure_never_checked"] is False


HOSTILE = "boom <script>alert(1)</script> \x1b[2J [x](http://e.test) token=abcdef1234567890"


@pytest.mark.parametrize("command", [["analyze"], ["compare", "-b", "a"]])
def test_error_text_stays_text_and_is_left_out_on_request(tmp_path, command):
    import pyarrow.parquet as pq

    run = [("Bash", "./private-tool --x", HOSTILE), ("Bash", "./private-tool --y"), END]
    sides = table([run] * 12, "a"), table([[LOOK, END]] * 12, "b")
    pq.write_table(
        pa.concat_tables(sides, promote_options="default"), source := tmp_path / "calls.parquet"
    )
    page, comment = tmp_path / "page.html", tmp_path / "comment.md"

    def outputs(*flags):
        words = [*command, str(source), "--html", str(page), "--markdown", str(comment), *flags]
        printed = [CliRunner().invoke(main, [*words, how]).stdout for how in ("--full", "--json")]
        return [printed[0], str(json.loads(printed[1])), page.read_text(), comment.read_text()]

    screen, _, html, markdown = shown = outputs()
    assert all("boom" in it and "abcdef1234567890" not in it for it in shown)
    assert "\x1b" not in screen
    assert "<script>alert" not in html + markdown
    assert "[x](" not in markdown
    assert not any("boom" in it or "private-tool" in it for it in outputs("--no-inputs"))
