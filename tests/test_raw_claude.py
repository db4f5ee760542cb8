"""The complete corpora that Claude Code wrote, against figures that were counted independently."""

from collections import Counter

import pytest

import markov_fast as mf

#: Runs, calls, uncached input, cache reads, cache writes, output and cost.
ARMS = {
    "axi": (85, 173, 407, 3_229_698, 719_133, 39_856, 4.26),
    "cli": (85, 182, 399, 3_232_151, 768_871, 48_723, 4.58),
    "mcp-no-toolsearch": (85, 388, 26_077, 15_738_719, 1_523_590, 138_202, 12.59),
    "mcp-with-code-mode": (85, 546, 780, 10_933_090, 745_887, 164_181, 8.54),
    "mcp-with-toolsearch": (85, 515, 42_813, 11_346_514, 1_668_488, 177_393, 12.45),
}


def total(rows, column):
    return sum(row[column] or 0 for row in rows)


def tokens(rows):
    parts = ["input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"]
    whole, read, written, output = (total(rows, part) for part in parts)
    return whole - read - written, read, written, output


def by_agent(table):
    """The main agent's rows, and the sub-agents'."""
    rows = table.to_pylist()
    return [[row for row in rows if (row["agent_id"] is None) == it] for it in (True, False)]


@pytest.fixture(scope="module")
def history(raw_corpus):
    return mf.load(raw_corpus("team_history"))


def test_the_team_history_has_every_call_once(history):
    main, others = by_agent(history.events())
    assert (len(main), len(others)) == (9062, 837)
    # There are 401 failed results, but three files open with one whose call no file has.
    assert (total(main, "is_error"), total(others, "is_error")) == (401 - 3, 40)
    outcomes = Counter(row["outcome"] for row in main + others if row["is_error"])
    # A search that finds nothing exits with 1.
    assert outcomes == {"failed": 344, "empty": 2, "refused": 84, "cancelled": 8}
    assert all(row["turn"] is not None for row in main + others)


def test_the_team_history_has_every_token_once(history):
    main, others = by_agent(history.turns())
    assert tokens(main) == (245_330, 812_632_856, 40_448_843, 1_111_892)
    assert tokens(others) == (114_956, 30_538_425, 2_788_456, 3811)
    assert tokens(history.runs().to_pylist()) == tokens(main + others)
    assert round(total(main + others, "cache_write_1h_tokens"), -5) == 9_800_000


def test_the_team_history_says_when_and_where_its_sessions_ran(history):
    runs = history.runs().to_pylist()
    assert (len(runs), total(runs, "interruptions"), total(runs, "compactions")) == (136, 59, 40)
    homes = Counter(run["project"].split("/")[2] for run in runs)
    assert homes == {"user1": 84, "user2": 25, "user3": 25, "user5": 1, "user6": 1}
    days = sorted(str(run["started_at"].date()) for run in runs)
    assert (days[0], days[-1]) == ("2026-01-05", "2026-02-03")
    assert all(run["agent_version"].startswith("2.") for run in runs)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("arm", ARMS)
def test_each_arm_of_the_tool_ablation_has_its_calls_tokens_and_cost(raw_corpus, arm):
    archive = mf.load(raw_corpus("tool_ablation") / arm)
    runs, (main, others) = archive.runs().to_pylist(), by_agent(archive.events())
    cost = round(total(runs, "cost_usd"), 2)
    assert (len(runs), len(main + others), *tokens(runs), cost) == ARMS[arm]
    assert len(others) == (57 if arm == "mcp-no-toolsearch" else 0)
    times = [call["timestamp"] for call in main + others if call["outcome"] != "unanswered"]
    assert {str(time.date()) for time in times} == {"2026-03-21"}
