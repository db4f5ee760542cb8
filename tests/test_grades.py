"""Small JSON files that judge the run beside them."""

import gzip

import pytest

import markov_fast as mf
from experiment_support import by_file, column, load, save, stream


def graded(root, name, content, **options):
    stream(root / "agent_output.txt")
    save(root / name, content)
    [run] = mf.load(root, **options).runs().to_pylist()
    return run["passed"], run["score"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("grade.json", {"task_success": True, "details": "Fine."}, (True, None)),
        ("meta.json", {"isCorrect": False}, (False, None)),
        ("verdict.json", {"verdict": "PASS"}, (True, None)),
        ("result.json", {"success": False, "exit_reason": "done"}, (False, None)),
        ("result.json", {"run_id": "r", "task_id": "t", "resolved": 1}, (True, None)),
        ("eval.json", {"evaluation": {"passed": True, "score": 0.8}}, (True, 0.8)),
        ("eval.json", [{"outcome": "failure"}], (False, None)),
        ("reward.json", {"reward": 1}, (True, 1)),
        ("score.json", {"score": 0.5}, (False, 0.5)),
        ("score.json", {"score": 7}, (None, 7)),
        ("score.json", {"score": 1, "max_score": 5}, (None, 1)),
        ("score.json", {"score": float("nan")}, (None, None)),
        ("grade.json", {"passed": None, "score": 0}, (None, 0)),
        ("report.json", {"resolved": True, "patch_exists": True}, (True, None)),
        ("report.json", {"t": {"resolved": True, "patch_exists": True}}, (True, None)),
    ],
)
def test_a_plain_verdict_or_score_judges_the_run(tmp_path, name, content, expected):
    assert graded(tmp_path, name, content) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("config.json", {"passed": True}),
        ("eval_config.json", {"score": 1}),
        ("task.json", {"reward": 1}),
        ("upload.json", {"success": True}),
        ("tool_result.json", {"success": True}),
        ("result.json", {"tool": "deploy", "success": True}),
        ("result.json", {"success": True, "exit_code": 0, "stdout": ""}),
        ("result.json", {"status": "success"}),
        ("results.json", {"passed": 1, "failed": 3}),
        ("judge_transcript.json", {"prompt": "Grade this.", "score": 1}),
        ("judge.json", {"messages": [{"role": "user", "content": "Grade this."}], "passed": True}),
        ("other.grade.json", {"passed": True, "padding": "x" * 300_000}),
    ],
)
def test_other_files_do_not(tmp_path, name, content):
    assert graded(tmp_path, name, content) == (None, None)


def test_a_judges_answer_may_be_in_a_block_of_markdown(tmp_path):
    stream(tmp_path / "trace.jsonl")
    (tmp_path / "grade.json").write_text('```json\n{"passed": true}\n```\n')
    assert column(mf.load(tmp_path), "passed") == [True]


def test_a_judges_own_transcript_is_no_second_run(tmp_path):
    stream(tmp_path / "judge_output.txt", "cat answer")
    assert graded(tmp_path, "grade.json", {"passed": True}) == (True, None)
    assert column(mf.load(tmp_path / "agent_*"), "passed") == [True]


@pytest.mark.parametrize("source", ["", "*.jsonl"])
def test_among_several_traces_a_file_has_to_be_named_after_one(tmp_path, source):
    for name in "a", "b", "c", "d", "trace_7":
        stream(tmp_path / f"{name}.jsonl")
    for name in "a.grade", "b", "c.jsonl.eval", "grade_7", "summary":
        save(tmp_path / f"{name}.json", {"passed": True})
    assert column(mf.load(tmp_path / source), "passed") == [True, True, True, None, True]
    assert column(mf.load(tmp_path / "d.jsonl"), "passed") == [None]


@pytest.mark.parametrize("source", ["", "*/logs/*.jsonl", "r1/logs/trace.jsonl"])
def test_it_is_found_when_only_the_trace_is_given(tmp_path, source):
    stream(tmp_path / "r1" / "logs" / "trace.jsonl")
    (tmp_path / "r1" / "grade.json.gz").write_bytes(gzip.compress(b'{"passed": true}'))
    assert column(mf.load(tmp_path / source), "passed") == [True]


def test_a_score_of_one_is_no_pass_where_others_reach_ten(tmp_path):
    for name, score in {"a": 1, "b": 9}.items():
        stream(tmp_path / name / "trace.jsonl")
        save(tmp_path / name / "score.json", {"score": score})
    archive = mf.load(tmp_path)
    assert (column(archive, "passed"), column(archive, "score")) == ([None, None], [1, 9])


def test_what_cannot_be_used_is_listed(tmp_path):
    for name in "agreed", "cut", "disputed", "vague", "zero":
        stream(tmp_path / name / "trace.jsonl")
        save(tmp_path / name / "grade.json", {"verdict": "partly" if name == "vague" else "pass"})
    save(tmp_path / "agreed" / "score.json", {"score": 0.9})
    (tmp_path / "cut" / "grade.json").write_text('{"verdict": "pa')
    save(tmp_path / "disputed" / "eval.json", {"passed": False})
    save(tmp_path / "zero" / "reward.json", {"reward": 0})
    save(tmp_path / "lost" / "grade.json", {"passed": False})
    stream(tmp_path / "shared" / "a.jsonl")
    stream(tmp_path / "shared" / "b.jsonl")
    save(tmp_path / "shared" / "grade.json", {"passed": True})
    stream(tmp_path / "single" / "a.jsonl")
    save(tmp_path / "single" / "b.grade.json", {"passed": True})
    archive, said = load(tmp_path)
    verdicts = by_file(archive, tmp_path, "passed")
    assert [file for file, passed in verdicts.items() if passed is not None] == [
        "agreed/trace.jsonl"
    ]
    reasons = {
        "cut": "not valid JSON",
        "disputed": "disagree",
        "zero": "disagree",
        "vague": "'partly', which is no verdict",
        "lost": "matches no run",
        "single": "matches no run",
        "shared": "several lie beside it",
    }
    assert len(said.splitlines()) == len(reasons)
    for name, reason in reasons.items():
        assert any(str(tmp_path / name) in line and reason in line for line in said.splitlines())


def test_columns_name_another_field_or_none(tmp_path):
    content = {"passed": True, "score": 1, "review": {"ok": "no", "stars": 3}, "case": "c7"}
    assert graded(tmp_path, "grade.json", content, columns={"passed": None}) == (None, 1)
    assert graded(tmp_path, "grade.json", content, columns={"score": None}) == (True, None)
    columns = {"passed": "review.ok", "score": "review.stars", "task_id": "case"}
    assert graded(tmp_path, "grade.json", content, columns=columns) == (False, 3)
    assert column(mf.load(tmp_path, columns=columns), "task_id") == ["c7"]
    with pytest.raises(mf.InputError, match="absent"):
        mf.load(tmp_path, columns={"passed": "absent"})


def test_a_runs_table_overrules_it(tmp_path):
    stream(tmp_path / "trace.jsonl", session="r")
    save(tmp_path / "grade.json", {"passed": True})
    assert column(mf.load(tmp_path, runs=[{"run_id": "r", "passed": False}]), "passed") == [False]
