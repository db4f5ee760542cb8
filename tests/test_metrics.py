import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given

import markov_fast as mf
import reference
from reference import Run


def load(runs, **columns):
    events, facts = reference.tables(runs)
    for name, values in columns.items():
        facts = facts.append_column(name, pa.array(values))
    return mf.load(events, runs=facts)


def test_metrics_by_hand():
    runs = [
        Run(["READ", "TEST", "EDIT", "BUILD", "READ", "TEST"], task="t1"),
        Run(["READ", "READ", "READ", "TEST"], "LIMIT", task="t1"),
        Run(["EDIT", "OTHER"], "UNKNOWN", task="t2"),
        Run([], "FAILURE", task="t3"),
    ]
    result = mf.analyze(load(runs, cost_usd=[1.0, 2.0, None, 6.0])).to_dict()
    found = result["variants"]["a"]
    assert found["expected_steps"] == 3
    assert found["p_success"] == pytest.approx(1 / 3)
    assert found["ends"] == dict.fromkeys(reference.ENDS, 0.25)
    assert found["limit_share"] == 0.25
    assert found["visits"]["READ"] == 5 / 4
    assert found["amplification"]["READ"] == pytest.approx(5 / 3)
    assert found["thrash_score"] == 1.5
    assert found["clusters"] == pytest.approx({"JAR": 0, "FIX_LOOP": 6 / 12, "EXPLORE": 5 / 12})
    assert (found["length"]["median"], found["length"]["max"]) == (3, 6)
    assert found["cost_usd"] == {"mean": 3, "total": 9, "runs": 3}
    assert found["transitions"]["READ"] == {"READ": 0.4, "TEST": 0.6}
    assert found["success_by_budget"][-2:] == [
        {"steps": 4, "success": 0},
        {"steps": 6, "success": pytest.approx(1 / 3)},
    ]
    assert found["tries"][1] == {"k": 2, "tasks": 1, "pass_at_k": 1, "pass_all_k": 0}
    summary = {key: result["input"][key] for key in ("runs", "tasks", "empty_runs", "events")}
    assert summary == {"runs": 4, "tasks": 3, "empty_runs": 1, "events": 12}
    assert result["input"]["unclassified_share"] == pytest.approx(1 / 12)


def test_an_undefined_figure_is_null_with_a_reason():
    result = mf.analyze(load([Run(["READ"], "UNKNOWN")])).to_dict()
    found = json.loads(json.dumps(result, allow_nan=False))["variants"]["a"]
    assert found["p_success"] is found["thrash_score"] is None
    assert result["undefined"]["variants.a.p_success"] == "no run has a verdict"
    assert result["undefined"]["variants.a.thrash_score"] == "no run has a check"


def test_an_archive_with_no_steps():
    events = pa.table({"run_id": pa.array([], pa.string()), "state": pa.array([], pa.string())})
    runs = pa.table({"run_id": ["r", "s"], "passed": [True, False]})
    with pytest.warns(mf.MarkovWarning, match="have no events"):
        analysis = mf.analyze(events, runs=runs)
    assert analysis.to_dict()["variants"]["default"]["p_success"] == 0.5
    assert "2 of 2 runs of default made no call" in str(analysis)


@given(reference.runs_strategy)
def test_the_chain_the_analysis_and_a_dense_inverse_agree(runs):
    archive = load(runs)
    analysis = mf.analyze(archive).to_dict()["variants"]
    for variant, table in reference.counts(runs).items():
        steps, ends, visits = reference.solve(table)
        chain, found = (
            mf.build_absorbing_chain_from_traces(archive, variant=variant),
            analysis[variant],
        )
        assert chain.expected_steps == pytest.approx(steps) == found["expected_steps"]
        assert found["ends"] == pytest.approx(ends)
        assert found["p_success"] == pytest.approx(chain.p_success)
        assert dict(zip(chain.states, chain.visits, strict=True)) == pytest.approx(visits)
        assert {state: found["visits"][state] for state in visits} == pytest.approx(visits)


def test_a_simulated_chain_is_recovered():
    names = ["READ", "EDIT", "TEST", "SUCCESS", "FAILURE"]
    truth = np.array([[0.5, 0.4, 0, 0, 0.1], [0.1, 0.2, 0.7, 0, 0], [0.2, 0.4, 0, 0.3, 0.1]])
    random, runs = np.random.default_rng(1), []
    for _ in range(4000):
        path = [0]
        while path[-1] < 3:
            path.append(truth[path[-1]].cumsum().searchsorted(random.random()))
        runs.append(Run([names[state] for state in path[:-1]], names[path[-1]]))
    chain = mf.build_absorbing_chain_from_traces(load(runs))
    order = [chain.states.index(name) for name in names[:3]]
    fitted = np.hstack([chain.Q[order][:, order], chain.R[order][:, :2]])
    np.testing.assert_allclose(fitted, truth, atol=0.02)


def test_a_chain_of_order_two_has_the_contexts_that_occur():
    archive = load([Run(["READ", "EDIT", "READ", "TEST"]), Run(["READ", "EDIT"], "FAILURE")])
    chain = mf.build_absorbing_chain_from_traces(archive, order=2)
    steps = dict(zip(chain.states, chain.steps_to_end, strict=True))
    assert steps == pytest.approx(
        {("READ",): 3, ("READ", "EDIT"): 2, ("EDIT", "READ"): 2, ("READ", "TEST"): 1}
    )


def test_the_variant_must_be_named_if_there_are_several():
    with pytest.raises(mf.InputError, match="variant=: 'a', 'b'"):
        mf.build_absorbing_chain_from_traces(load([Run(["READ"]), Run(["READ"], variant="b")]))


@pytest.mark.parametrize(
    ("archive", "variant", "steps", "success"),
    [
        ("swebench_verified", "mini-swe-agent+gemini-3-pro", 38.958, 0.742),
        ("swebench_verified", "swe-agent+claude-3.5-sonnet", 33.481, 0.3367),
        ("terminal_bench", "claude-code+v3", 4.597, 0.0597),
    ],
)
def test_real_archives(real_data, archive, variant, steps, success):
    path = real_data / "archives" / archive
    for found in (
        mf.analyze(path).variants[variant],
        mf.build_absorbing_chain_from_traces(path, variant=variant),
    ):
        assert found.expected_steps == pytest.approx(steps, abs=5e-4)
        assert found.p_success == pytest.approx(success, abs=5e-5)


def test_the_coverage_study_keyed_by_run(real_data):
    folder = real_data / "coverage_v3"
    groups = json.loads((folder / "expected_v3.json").read_text()).values()
    entries = [e for group in groups if isinstance(group, list) for e in group if "id" in e]
    checked = 0
    for entry in entries:
        match entry["id"].split("/"):
            case ["run", variant, "steps_row0"]:
                chain = mf.build_absorbing_chain_from_traces(folder, variant=variant)
                steps = chain.steps_to_end[chain.states.index("EXPLORE")]
                assert steps == pytest.approx(entry["value"], abs=entry["tolerance"])
                checked += 1
    assert checked == 2
    variants = mf.analyze(folder).variants
    assert variants["simple"].expected_steps == pytest.approx(75.7, abs=0.05)
    assert variants["hardened-skills"].expected_steps == pytest.approx(54.7, abs=0.05)
