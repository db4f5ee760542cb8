"""Classifying, counting and solving, on frames of every kind."""

from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from compat_support import act, by_tool, calls, items, raw
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import markov_fast as mf

DTYPES = [object, "string[python]", "string[pyarrow]", "category"]
AB = ["A", "B"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_distinct_call_is_classified_once(dtype):
    frame = pd.DataFrame(
        {
            "tool": ["Read", "Todo", "Read", "Bash", "Bash", "Bash", None, "Read"],
            "arg": ["a", "x", "a", None, "", "skip", "a", "a\0b"],
        },
        index=[5, 5, 3, 3, 9, 1, 0, 0],
        dtype=dtype,
    ).assign(extra=range(8))
    before, asked = frame.copy(), []

    def classify(tool, target):
        asked.append((tool, target))
        return None if target == "skip" else f"{tool}!"

    out = act.apply_classify(frame, classify, {"Todo"}, tool_name_col="tool", target_col="arg")
    assert asked == [("Read", "a"), ("Bash", ""), ("Bash", "skip"), ("", "a"), ("Read", "a\0b")]
    assert out["semantic_state"].tolist() == ["Read!", "Read!", "Bash!", "Bash!", "!", "Read!"]
    pd.testing.assert_frame_equal(out.iloc[:, :3], frame.iloc[[0, 2, 3, 4, 6, 7]])
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("stretch", [1, 40])
def test_many_distinct_calls_in_several_chunks(stretch):
    numbers = np.random.default_rng(0).integers(0, 12_000, 30_000 // stretch).repeat(stretch)
    frame = pd.DataFrame({"tool_name": numbers % 2, "tool_target": numbers // 2}).astype("string")
    asked = []

    def classify(tool, target):
        asked.append(2 * int(target) + int(tool))
        return asked[-1] or None

    out = act.apply_classify(pd.concat([frame.iloc[:9000], frame.iloc[9000:]]), classify)
    assert asked == list(dict.fromkeys(numbers))
    assert_array_equal(out["semantic_state"], numbers[numbers > 0])


def test_targets_that_are_not_text_reach_the_function_as_they_are():
    targets = [{"a": 1}, Path("p"), 7, "7", "\ud800", {"a": 1}, np.nan]
    frame = pd.DataFrame({"tool_name": "T", "tool_target": pd.Series(targets, dtype=object)})
    out = act.apply_classify(frame, lambda tool, target: ascii(target))
    assert out["semantic_state"].tolist() == [*map(ascii, targets[:-1]), "''"]


def test_an_error_in_the_function_is_raised_as_it_is():
    with pytest.raises(KeyError, match="A"):
        act.apply_classify(raw("A"), lambda tool, target: {}[tool])


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_taxonomy_takes_the_place_of_the_function(dtype):
    expected = {
        ("Read", "src/Main.java"): "EXPLORE",
        ("Bash", "mkdir out"): "SHELL",
        ("Read", "knowledge/testing.md"): "READ_KB",
        ("Skill", "spring-testing"): "READ_SKILL",
        ("Bash", "jar tf ~/.m2/core.jar"): "JAR_INSPECT",
        ("Write", "src/MainTest.java"): "WRITE",
        ("Bash", "./mvnw test"): "BUILD",
        ("Read", "target/site/jacoco/jacoco.csv"): "VERIFY",
        ("Edit", "src/MainTest.java"): "FIX",
        ("TodoWrite", None): "OTHER",
    }
    rows = [*expected, ("Task", "look")] * 1000
    frame = pd.DataFrame(rows, columns=["tool_name", "tool_target"], dtype=dtype)
    out = act.apply_classify(frame, mf.Taxonomy.load("flywheel"), excluded_tools=["Task"])
    assert out["semantic_state"].tolist() == list(expected.values()) * 1000


def test_the_chain_of_two_traces_by_hand():
    frame, states = calls("AAB", "AB"), ["A", "B", "C"]
    counts = act.build_transition_counts(frame, states)["v"]
    assert_array_equal(counts, [[1, 2, 0], [0, 0, 0], [0, 0, 0]])
    assert_allclose(act.normalize_to_probability_matrix(counts)[:2], [[1 / 3, 2 / 3, 0], [0, 0, 0]])
    Q, R, transient = act.build_absorbing_chain_from_traces(frame, items(True, False), states, "v")
    assert transient == states
    assert_allclose(R, [[0, 0], [0.5, 0.5], [0, 0]])
    N = act.compute_fundamental_matrix(Q)
    assert_allclose(N, [[1.5, 1, 0], [0, 1, 0], [0, 0, 1]])
    chances = act.compute_p_success(N, R, states, ["SUCCESS", "FAILURE"], "SUCCESS")
    assert chances == pytest.approx({"A": 0.5, "B": 0.5, "C": 0})
    assert_allclose(act.drift_check(Q, act.lyapunov_values(N)), -1)
    row = act.lyapunov_table(Q, R, states, cost_per_step=2).loc["A"].drop("state")
    assert row.to_dict() == pytest.approx(
        {
            "V": 2.5,
            "visits": 1.5,
            "b_success": 0.5,
            "self_loop": 1 / 3,
            "dwell": 1.5,
            "cost_to_go": 5,
        }
    )


@pytest.mark.filterwarnings("ignore:repeated runs")
@given(
    st.lists(
        st.tuples(
            st.sampled_from("uv"),
            st.sampled_from("xyz"),
            st.integers(-2, 6),
            st.sampled_from(["A", "UNKNOWN", "outside", None]),
        ),
        max_size=30,
    ),
    st.sampled_from(DTYPES),
)
def test_any_rows_give_the_counts_of_a_plain_loop(rows, dtype):
    states, text = ["A", "UNKNOWN"], ["variant", "item_id", "semantic_state"]
    frame = pd.DataFrame(rows, columns=[*text[:2], "global_seq", text[2]], index=[0] * len(rows))
    frame = frame.astype(dict.fromkeys(text, dtype))
    judged = pd.DataFrame({"variant": "v", "item_id": [*"xxy"], "passed": [False, True, None]})
    ordered = [row for row in sorted(rows, key=lambda row: row[2]) if row[3]]
    pairs, moves = Counter(), Counter()
    for item in "xyz":
        trace = [row[3] for row in ordered if row[:2] == ("v", item)]
        pairs.update(pairwise(trace))
        moves.update(pairwise([*(s for s in trace if s in states), item == "x"]))
    counts = act.build_transition_counts(frame, states)
    assert list(counts) == sorted({row[0] for row in ordered})
    assert_array_equal(counts.get("v", 0), [[pairs[a, b] for b in states] for a in states])
    Q, R, _ = act.build_absorbing_chain_from_traces(
        frame, judged.astype({text[1]: dtype}), states, "v"
    )
    expected = np.array([[moves[a, b] for b in [*states, True, False]] for a in states])
    assert_allclose(np.hstack([Q, R]), expected / expected.sum(axis=1, keepdims=True).clip(1))


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f.set_index(["variant", "item_id"]),
        lambda f: f.set_index("item_id", drop=False),
        lambda f: f.convert_dtypes(),
        lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
        lambda f: f.astype(object),
        lambda f: f.astype("category"),
        lambda f: f.assign(item_id=f["item_id"].str[4:].astype(int)),
        lambda f: f.assign(item_id=f["item_id"].str[4:].astype(int).astype("category")),
        lambda f: pd.concat([f.iloc[1:], f.iloc[:1]]),
    ],
)
def test_the_layout_of_the_frames_makes_no_difference(change):
    classified = act.apply_classify(change(raw("AAB", "BA")), by_tool)
    Q, R, _ = act.build_absorbing_chain_from_traces(classified, change(items(True, False)), AB, "v")
    assert_allclose(np.hstack([Q, R]), [[1 / 3, 1 / 3, 0, 1 / 3], [0.5, 0, 0.5, 0]])


@pytest.mark.parametrize("seq", [["10", "9", "2"], [np.nan, 1.5, 0.5], [2**40, 2**33, 1]])
def test_global_seq_is_ordered_as_numbers(seq):
    counts = act.build_transition_counts(calls("BAA").assign(global_seq=seq), AB)
    assert_array_equal(counts["v"], [[1, 1], [0, 0]])


@pytest.mark.parametrize("passed", [["True", "false"], [1, 0], [1.0, np.nan], [True, pd.NA]])
def test_verdicts_in_any_form(passed):
    _, R, _ = act.build_absorbing_chain_from_traces(calls("A", "B"), items(*passed), AB, "v")
    assert_array_equal(R, np.eye(2))


@pytest.mark.parametrize("empty", [pd.DataFrame(), raw("A").iloc[:0]])
def test_empty_frames(empty):
    classified = act.apply_classify(empty, by_tool)
    assert classified["semantic_state"].tolist() == []
    assert act.apply_classify(empty, mf.Taxonomy.load("flywheel")).empty
    assert act.build_transition_counts(classified, AB) == {}
    for frame in (classified, calls("AB")):
        Q, R, _ = act.build_absorbing_chain_from_traces(frame, pd.DataFrame(), AB, "absent")
        assert_array_equal(np.hstack([Q, R]), np.zeros((2, 4)))


def test_merged_runs_are_noticed_without_a_column_of_runs():
    with pytest.warns(mf.MarkovWarning, match="item_id_col"):
        counts = act.build_transition_counts(calls("AA", "BB").assign(item_id="same"), AB)
    assert_array_equal(counts["v"], [[0, 2], [1, 0]])


def test_calls_without_a_key_are_reported():
    frame = calls("ABB").assign(item_id=["x", "x", None])
    with pytest.warns(mf.MarkovWarning, match="1 call.* no item_id"):
        assert_array_equal(act.build_transition_counts(frame, AB)["v"], [[0, 1], [0, 0]])


def test_missing_columns_are_named():
    with pytest.raises(mf.InputError, match=r"'semantic_state'.*apply_classify"):
        act.build_transition_counts(raw("A"), AB)
    with pytest.raises(mf.InputError, match="items has no column 'trace_id'"):
        act.build_absorbing_chain_from_traces(
            calls("A").assign(trace_id="t"), items(True), AB, "v", item_id_col="trace_id"
        )


@pytest.mark.parametrize("Q", [[[1.0]], [[0.7, 0.2, 0.1]] * 3, [[0.5, 0.5], [0, 1]], [[0.1, 0.2]]])
def test_a_singular_matrix_raises_numpys_error(Q):
    with pytest.raises(np.linalg.LinAlgError):
        act.compute_fundamental_matrix(Q)


def test_an_edited_matrix_that_is_no_chain_is_still_inverted():
    assert_allclose(act.compute_fundamental_matrix([[0.5, 0.75], [0, 0]]), [[2, 1.5], [0, 1]])
