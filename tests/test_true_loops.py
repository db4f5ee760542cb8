"""What is waste and what is work, in traces with their outputs."""

import json

import pytest

import markov_fast as mf

EDIT = ("Edit", {"file_path": "a.py", "old_string": "1", "new_string": "2"}, False, "done")
PROBE = ("Edit", {"file_path": "a.py", "new_string": 'print(f"DEBUG: {x}")'}, False, "done")
REFUSAL = "The user doesn't want to proceed with this tool use."
PROMPT = "Now do it for the other case."


def shell(command, output, failed=False):
    return "Bash", {"command": command}, failed, output


def read(path, output="text", failed=False):
    return "Read", {"file_path": path}, failed, output


def grep(pattern, output):
    return "Grep", {"pattern": pattern}, False, output


FAILING = shell("pytest", "Exit code 1\nE   KeyError: 'id'", True)


def sessions(folder, steps, runs=1):
    """Simulated Claude Code sessions. A step is a call or, if it is text, the user's prompt."""
    for run in range(runs):
        messages = [("user", "Fix it.")]
        for at, step in enumerate(steps):
            if isinstance(step, str):
                messages.append(("user", step))
                continue
            (tool, arguments, failed, output), key = step, f"call-{run}-{at}"
            use = {"type": "tool_use", "id": key, "name": tool, "input": arguments}
            result = {"type": "tool_result", "tool_use_id": key, "is_error": failed}
            messages += [("assistant", [use]), ("user", [result | {"content": output}])]
        lines = (
            {
                "type": role,
                "sessionId": f"s{run}",
                "uuid": f"{run}-{at}",
                "message": {"id": f"m{run}-{at}", "role": role, "content": content},
            }
            for at, (role, content) in enumerate(messages)
        )
        (folder / f"s{run}.jsonl").write_text("".join(json.dumps(it) + "\n" for it in lines))
    return folder


def examine(folder, steps, runs=1, **options):
    (found,) = mf.analyze(sessions(folder, steps, runs), **options).variants.values()
    return found


def live(steps):
    monitor = mf.Monitor()
    return [loop.type for step in steps if (loop := monitor.observe(*step))]


@pytest.mark.parametrize(
    ("check", "is_loop"),
    [
        (shell("python repro.py", "Expected: 3\nGot: 4\nScript completed successfully."), True),
        (shell("node try.js", "first: pass\nsecond: false"), True),
        (shell("cargo run", "total 4"), True),
        (shell("python repro.py", "SUCCESS: the types match"), False),
        (shell("python repro.py", ""), False),
        (shell("python test_a.py", "Ran 3 tests in 0.1s\n\nOK"), False),
        (shell("pytest -q", "3 passed in 0.1s"), False),
        (shell("python -m mypy .", "a.py: note: see the manual"), False),
        (shell("go build ./...", ""), False),
        (shell("npm run lint", "> eslint ."), False),
        (shell("./gradlew assemble", "3 actionable tasks"), False),
    ],
)
def test_the_same_output_after_a_change_is_a_failure_unless_it_is_a_pass(tmp_path, check, is_loop):
    steps = [check, EDIT, check, EDIT, check]
    for details in (True, False):
        assert examine(tmp_path, steps, details=details).loops["failure"].steps == 4 * is_loop
    assert live(steps) == ["failure"] * 2 * is_loop


def test_an_export_keeps_what_outputs_showed(tmp_path):
    check = shell("python repro.py", "4")
    events = mf.load(sessions(tmp_path, [check, EDIT, check])).events()
    assert mf.analyze(events).runs()["failure_steps"].to_pylist() == [2]


def test_a_line_for_debugging_is_no_attempt_at_a_fix(tmp_path):
    assert examine(tmp_path, [FAILING, EDIT, FAILING]).loops["failure"].steps == 2
    assert examine(tmp_path, [FAILING, PROBE, FAILING]).loops["failure"].steps == 0
    assert live([FAILING, PROBE, FAILING]) == []


def test_a_prompt_ends_a_loop_and_a_series_of_fixes(tmp_path):
    runs = mf.analyze(sessions(tmp_path, [FAILING, PROMPT, EDIT, FAILING])).runs()
    assert runs.select(["failure_steps", "wasted_repair_share"]).to_pylist() == [
        {"failure_steps": 0, "wasted_repair_share": 0}
    ]


def test_refusals_and_empty_searches_are_no_errors(tmp_path):
    refused = shell("pytest", REFUSAL, True)
    steps = [refused, EDIT, refused, refused, refused, shell("grep -r x .", "Exit code 1", True)]
    (run,) = mf.analyze(sessions(tmp_path, steps)).runs().to_pylist()
    assert (run["errors"], run["degenerate_steps"], run["verified"]) == (0, 0, False)
    assert live(steps) == []


def names(found):
    return {it.name for it in found.findings}


def test_looking_is_a_finding_only_where_it_is_in_vain(tmp_path):
    work = [EDIT, shell("pytest", "1 passed")]
    laps = [step for n in "abc" for step in (grep(n, "a.py"), read(f"{n}.py"))]
    fruitful = [*(grep(n, "a.py") for n in "stuvwxyz"), *laps, *(read(n) for n in "defghijk")]
    found = examine(tmp_path, work + fruitful, 12)
    fired = {it.name for it in found.signals if it.status == "fired"}
    assert (fired, found.loops["friction"].runs) == ({"search_loop", "explore_loop"}, 12)
    assert not names(found) & {"search_loop", "explore_loop", "friction"}

    in_vain = [grep(n, "No matches found") for n in "xyz"] + fruitful[3:]
    findings = {it.name: it for it in examine(tmp_path, work + in_vain, 12).findings}
    assert findings.keys() & {"explore_loop", "friction"} == {"friction"}
    example = findings["search_loop"].examples[0]
    assert (example.first_step, example.last_step) == (3, 5)
    assert findings["search_loop"].sentence.startswith("36 searches")


def test_repeats_are_shown_by_default_only_if_they_go_on(tmp_path):
    def finding(steps):
        (found,) = (it for it in examine(tmp_path, steps).findings if it.kind == "loop")
        return found.name, found.steps, found.is_proven

    reads = [read(name) for name in "abcdaefga"]
    assert finding(reads) == ("degenerate", 2, False)
    assert finding([*reads, read("h"), read("a")]) == ("degenerate", 3, True)
    brief = [FAILING, EDIT, FAILING, PROMPT]
    assert finding(brief) == ("failure", 2, False)
    assert finding([*brief, FAILING, *[EDIT, FAILING] * 4]) == ("failure", 8, True)


def test_an_edit_of_a_document_in_an_editors_window_needs_no_check(tmp_path):
    for name in ("a.py", "CHANGES", "docs/a.txt"):
        steps = [("edit 1:1\nx\nend_of_edit", f"[File: /r/{name} (1 lines total)]\n1:x")]
        steps = [("edit 1:1", "[File: /r/b.py (1 lines total)]"), ("pytest", "1 passed"), *steps]
        trajectory = [{"action": action, "observation": shown} for action, shown in steps]
        (path := tmp_path / "task.traj").write_text(json.dumps({"trajectory": trajectory}))
        assert mf.analyze(path).runs()["verified"].to_pylist() == [name != "a.py"]


def test_tests_that_fail_are_no_fault_of_a_tool(tmp_path):
    found = examine(tmp_path, [EDIT, FAILING, EDIT, shell("pytest", "1 passed")], 24)
    assert "dominant_failure_path" in {it.name for it in found.signals if it.status == "fired"}
    assert "dominant_failure_path" not in names(found)


def test_a_review_is_not_late_to_write(tmp_path):
    sessions(tmp_path, [read(name) for name in "abc"], 30)
    found = examine(tmp_path, [EDIT, read("a")], 12)
    assert next(it.value for it in found.signals if it.name == "late_write") == 0


def test_a_real_script_that_never_changes_its_answer(raw_corpus):
    path = raw_corpus("swebench_pair") / "swe-agent" / "trajs" / "django__django-10999.traj"
    (run,) = mf.analyze(path).runs().to_pylist()
    # The script prints the same from step 29 to 47, and from 51 to 63.
    assert run["failure_steps"] >= 18 + 12
    assert run["failure_steps"] > run["productive_steps"]
