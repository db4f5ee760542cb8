"""Agent Journal's files, written here as its format describes them."""

import json

import pytest
from compat_support import act

from markov_fast import MarkovWarning

pytestmark = pytest.mark.filterwarnings("ignore:.*holds no verdict")

ARGUMENTS = [
    ("Grep", {"pattern": "x", "path": "src"}, "src"),
    ("Bash", {"description": "build", "command": "mvn " + "-q " * 200}, "mvn " + "-q " * 200),
    ("Skill", {"skill": "testing"}, "testing"),
    ("Read", {"path": None, "file_path": "é.java"}, "é.java"),
    ("shell", {"command": ["ls", "-l"]}, '["ls","-l"]'),
    ("TodoWrite", {"todos": []}, ""),
    ("Old", None, ""),
]
REPLY = {
    "@type": "llm_call",
    "tokenUsage": {"inputTokens": 1, "outputTokens": 2, "thinkingTokens": 4, "cacheReadTokens": 8},
    "cost": {
        "inputCostUsd": 1,
        "outputCostUsd": 2,
        "thinkingCostUsd": 0.5,
        "cacheSavingsUsd": 0.25,
    },
}


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def write_run(root, name, journal="a/journal", day=1, status="FINISHED", **config):
    folder = root / journal / "experiments/e/runs" / name
    folder.mkdir(parents=True)
    run = {"id": name, "status": status, "startTime": f"2026-01-0{day}T00:00:00Z", "config": config}
    (folder / "run.json").write_text(json.dumps(run, indent=2))
    header, events, costs = {"@type": "header", "schemaVersion": 1}, [], []
    for at, (tool, arguments, _) in enumerate(ARGUMENTS):
        call = {"id": f"c{at}", "toolName": tool, "timestamp": f"2026-01-01T00:00:{50 - at}Z"}
        events.append({"@type": "tool_call", "input": arguments, **call})
        cost = {"attributedCostUsd": at / 10, "attributionMethod": "EVEN_SPLIT"}
        costs.insert(0, {"@type": "step_cost", "stepId": f"c{at}", "toolName": tool, **cost})
    write_lines(folder / "events.jsonl", [header, REPLY, {"@type": "novel"}, *events, REPLY])
    write_lines(folder / "analysis.jsonl", [header, *costs])
    return folder


def test_a_journal(tmp_path):
    write_run(tmp_path, "a", day=2, status="CRASHED", variant="v", itemId="1", itemSlug="pet")
    write_run(tmp_path, "b", variant="v", itemSlug="pet")
    write_run(tmp_path, "c", variant="v", itemId="2")
    write_run(tmp_path, "d", journal=".agent-journal", model="m")
    write_run(tmp_path, "e", journal="other")
    with pytest.warns(MarkovWarning, match="FINISHED"):
        tools, items = act.load_journal(str(tmp_path))
    assert items.iloc[:, :7].to_numpy().tolist() == [
        ["default", "d", "d", 1, True, 30, 6.5],
        ["v", "2", "c", 1, True, 30, 6.5],
        ["v", "pet", "b", 1, True, 30, 6.5],
        ["v", "pet", "a", 2, False, 30, 6.5],
    ]
    assert list(items)[:7] == [*list(tools)[:4], "passed", "total_tokens", "cost_usd"]
    assert tools[tools["trace_id"] == "a"].to_dict("records") == [
        {"variant": "v", "item_id": "pet", "trace_id": "a", "run_index": 2, "global_seq": at}
        | {"tool_name": tool, "tool_target": target}
        | {"attributed_cost_usd": at / 10, "attribution_method": "EVEN_SPLIT"}
        for at, (tool, _, target) in enumerate(ARGUMENTS)
    ]
    assert len(act.load_journal(tmp_path / ".agent-journal")[1]) == 1


@pytest.mark.parametrize(("tool", "arguments", "target"), ARGUMENTS)
def test_tool_target(tool, arguments, target):
    assert act.tool_target(tool, arguments) == target


def test_missing_costs(tmp_path):
    (write_run(tmp_path, "a") / "analysis.jsonl").unlink()
    with pytest.raises(ValueError, match=r"runs.a: 7 of 7 .*require_cost=False"):
        act.load_journal(tmp_path)
    tools, _ = act.load_journal(tmp_path, require_cost=False)
    assert tools["attributed_cost_usd"].isna().tolist() == [True] * 7


def test_no_journal(tmp_path):
    tools, items = act.load_journal(tmp_path)
    assert (len(tools), len(items), "tool_target" in tools) == (0, 0, True)
    with pytest.raises(FileNotFoundError):
        act.load_journal(tmp_path / "absent")


def test_a_damaged_line_is_reported(tmp_path):
    with (write_run(tmp_path, "a") / "events.jsonl").open("a") as file:
        file.write('{"@type": "tool_call", "toolN')
    with pytest.warns(MarkovWarning, match=r"events.jsonl, line 12"):
        assert len(act.load_journal(tmp_path)[0]) == 7


@pytest.mark.parametrize("record", [{"class_uid": 6003}, {"@type": "header", "schemaVersion": 2}])
def test_version_2_is_refused(tmp_path, record):
    write_lines(write_run(tmp_path, "a") / "events.jsonl", [record])
    with pytest.raises(ValueError, match=r"events.jsonl: written by Agent Journal 2"):
        act.load_journal(tmp_path, require_cost=False)


def test_trace_files(tmp_path):
    uses = [{"type": "tool_use", "name": tool, "input": given} for tool, given, _ in ARGUMENTS]
    last = {"type": "result", "costUsd": 2, "durationMs": 9, "inputTokens": 3, "outputTokens": 4}
    write_lines(tmp_path / "one.jsonl", [{"type": "result", "costUsd": 1}, *uses, last])
    write_lines(tmp_path / "old.jsonl", [{"type": "text"}, {"type": "tool_use", "name": "Read"}])
    tools, items = act.load_trace_jsonl(tmp_path / "one.jsonl")
    assert tools["tool_target"].tolist() == [target for *_, target in ARGUMENTS]
    assert items.to_numpy().tolist() == [["default", "one", "one", 1, True, 7, 2, 9]]
    tools, items = act.load_trace_jsonl(tmp_path)
    assert (len(tools), items["passed"].tolist()) == (8, [False, True])
