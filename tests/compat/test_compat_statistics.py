"""`validation`, `comparability` and `effects`."""

import math

import numpy as np
import pandas as pd
import pytest
from compat_support import act, calls
from scipy import stats

AB = ["A", "B"]


def test_second_order_by_hand():
    # B follows 11 of the 21 A, but all 10 that follow another A.
    result = act.run_second_order_test(calls(*["AAB"] * 10, "AB?A"), AB)
    assert result["kl_rows"] == [
        {"prev": "A", "curr": "A", "n_obs": 10, "kl_bits": round(math.log2(21 / 11), 4)}
    ]
    assert result["lr_stat"] == pytest.approx(20 * math.log(21 / 11))
    assert result["lr_pvalue"] == pytest.approx(stats.chi2.sf(result["lr_stat"], 1))
    assert result["mean_kl_corrected"] == pytest.approx(0.9329 - 1 / (20 * math.log(2)))
    assert result["verdict"] == "SIGNIFICANT SECOND-ORDER DEPENDENCE"


@pytest.mark.parametrize("seed", range(5))
def test_first_order_data_is_adequate_and_stationary(seed):
    rng, states = np.random.default_rng(seed), list("ABCDE")
    P, walk = rng.dirichlet(np.full(5, 3), 5), [0]
    for _ in range(1199):
        walk.append(rng.choice(5, p=P[walk[-1]]))
    frame = calls(*np.array(states)[walk].reshape(24, 50))
    assert act.run_second_order_test(frame, states)["verdict"] == "FIRST-ORDER ADEQUATE"
    assert act.run_stationarity_test(frame, states)["verdict"] == "STATIONARY"


@pytest.mark.parametrize("frame", [calls("AB", "AAB"), pd.DataFrame()])
def test_too_little_data(frame):
    result = act.run_second_order_test(frame, AB)
    assert (result.pop("verdict"), result.pop("lr_pvalue")) == ("insufficient data", 1.0)
    assert not any(result.values())
    drift = act.run_stationarity_test(frame, AB)
    assert (drift["mean_within"], drift["max_within"], drift["mean_cross"]) == (0, 0, 0)


def test_stationarity_by_hand():
    frame = pd.concat([calls("AB", variant="w"), calls("AAAAA", "BBBBBB").iloc[::-1]])
    result = act.run_stationarity_test(frame, AB)
    assert [list(row.values()) for row in result["rows"]] == [
        ["v", 11, 5, 6, round(math.sqrt(2) / 2, 4), ""],
        ["w", 2, "—", "—", None, "too few steps"],
    ]
    assert list(result["rows"][0]) == [
        "variant",
        "n_steps",
        "n_early",
        "n_late",
        "frobenius",
        "note",
    ]
    assert result["verdict"] == "NON-STATIONARY"


def test_comparability():
    frame = pd.concat(
        [calls("AB", "A", "BAB", "A"), calls("BA", variant="w"), calls("A", variant="x")]
    )
    assert act.empirical_start_distribution(frame, "v") == {"A": 0.75, "B": 0.25}
    assert act.empirical_start_distribution(frame, "absent") == {}
    act.assert_start_states_comparable(frame, ["v", "x", "absent"])
    with pytest.raises(AssertionError, match="start"):
        act.assert_start_states_comparable(frame, ["v", "w"])
    act.check_v_matches_observed(frame, "v", [2, 1], AB)
    with pytest.raises(AssertionError, match=r"1\.25.*1\.75"):
        act.check_v_matches_observed(frame, "v", [1, 2], AB)


def test_an_effect_is_welchs():
    treated, control = [50, 61, 53], [62, 90, 75, 71]
    effect = act.effect_with_ci(pd.Series([*treated, None]), control, label="steps")
    welch = stats.ttest_ind(treated, control, equal_var=False)
    assert (effect.label, effect.control_mean) == ("steps", 74.5)
    assert effect.delta == pytest.approx(effect.treated_mean - 74.5) == 164 / 3 - 74.5
    assert effect.p == pytest.approx(welch.pvalue)
    assert (effect.ci_low, effect.ci_high) == pytest.approx(welch.confidence_interval())
    assert math.isnan(act.effect_with_ci([1], [2, 3]).p)
    assert act.effect_with_ci([1, 1], [1, 1]).p == 1


def test_detectable_effects():
    # Cohen's tables: 64 a side detect half a standard deviation, and 17 a whole one.
    assert (act.n_for_target_mde(1, 0.5), act.n_for_target_mde(3, 3)) == (64, 17)
    assert act.minimum_detectable_effect(1, 3) == pytest.approx((2.776 + 0.941) * 0.8165, abs=1e-3)
    assert act.minimum_detectable_effect(1, 1) == math.inf
    assert act.n_for_target_mde(0, 1) == 2
    with pytest.raises(ValueError, match="no number of runs"):
        act.n_for_target_mde(1, 0)
