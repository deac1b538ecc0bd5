import json

import numpy as np
import pandas as pd
import pytest
from support import shared_data, unit_rows

import pairbandit as pb
from pairbandit.cli import main

RNG = np.random.default_rng(0)
USERS, ITEMS = pb.Items(unit_rows(12, 2, RNG)), pb.Items(unit_rows(4, 2, RNG))
RATES = 1 / (1 + np.exp(0.5 - 3 * USERS.features @ ITEMS.features.T))
LOGGER = 0.5 * RNG.dirichlet(np.ones(4), 12) + 0.125
GREEDY = np.eye(4)[RATES.argmax(axis=1)]


def log_of(count, seed=0, rates=RATES):
    rng = np.random.default_rng(seed)
    left = rng.integers(12, size=count)
    right = (rng.random((count, 1)) > LOGGER[left].cumsum(axis=1)).sum(axis=1)
    rewards = rng.binomial(1, rates[left, right])
    return pd.DataFrame({"left": left, "right": right, "reward": rewards, "propensity": LOGGER[left, right]})


def test_ips_and_snips_equal_their_formulas():
    log = log_of(500)
    weights, result = GREEDY[log.left, log.right] / log.propensity, pb.evaluate(USERS, ITEMS, log, GREEDY)
    assert result.estimates["ips"].value == pytest.approx((weights * log.reward).mean())
    assert result.estimates["ips"].se == pytest.approx((weights * log.reward).sem())
    assert result.estimates["snips"].value == pytest.approx(np.average(log.reward, weights=weights))
    assert result.effective_sample_size == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
    assert result.estimates["doubly_robust"].se < result.estimates["ips"].se


def test_estimates_are_unbiased_and_their_intervals_cover():
    truth = RATES.max(axis=1).mean()
    results = [pb.evaluate(USERS, ITEMS, log_of(400, seed), GREEDY, folds=2).estimates for seed in range(40)]
    for name in ("ips", "snips", "doubly_robust"):
        values = pd.Series([result[name].value for result in results])
        assert abs(values.mean() - truth) < 3 * values.sem()
        assert np.mean([result[name].low <= truth <= result[name].high for result in results]) >= 0.85


def test_a_learner_is_judged_by_cross_fitting_and_by_replay():
    estimates = pb.evaluate(USERS, ITEMS, log_of(1500), "oful").estimates
    assert set(estimates) == {"ips", "snips", "doubly_robust", "replay"}
    assert all(estimate.value > RATES.mean() + 0.15 for estimate in estimates.values())


def test_a_policy_is_never_judged_on_rows_that_it_trained_on():
    class Memoriser:
        def __init__(self, seed):
            self.clicked = {}

        def select(self, arms):
            return arms.pair(0, self.clicked.get(arms.left.ids[0], 0))

        def update(self, pair, reward):
            if reward:
                self.clicked[pair.left_id] = pair.right

    rng = np.random.default_rng(0)
    log = {"left": range(800), "right": rng.integers(4, size=800), "reward": rng.integers(2, size=800)}
    users = pb.Items(unit_rows(800, 2, rng), range(800))
    for estimate in pb.evaluate(
        users, ITEMS, pd.DataFrame(log).assign(propensity=0.25), lambda seed: Memoriser(seed)
    ).estimates.values():
        assert estimate.value == pytest.approx(0.5, abs=0.12)  # on its own rows, IPS would give it 2


@pytest.mark.parametrize(
    ("log", "warning"),
    [
        (log_of(60), "effective sample size is only"),
        (log_of(2000, rates=RATES / 100), "rewarded rows"),
        (log_of(2000).assign(propensity=0.9), "weights average"),
        (log_of(200).loc[lambda log: GREEDY[log.left, log.right] == 0], "none of this policy's choices"),
    ],
)
def test_it_warns_when_the_log_cannot_answer(log, warning):
    assert warning in " ".join(pb.evaluate(USERS, ITEMS, log, GREEDY).warnings)


def test_it_warns_when_only_replay_has_too_few_clicks():
    (warning,) = pb.evaluate(USERS, ITEMS, log_of(2000, rates=RATES / 10), "uniform").warnings
    assert warning.startswith("Replay keeps too few rewarded rows")


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (log_of(9).drop(columns="propensity"), "no column 'propensity'"),
        (log_of(9).assign(propensity=[0.5] * 8 + [0]), r"\(0, 1\].*row 9"),
        (log_of(9).assign(propensity=1.5), r"\(0, 1\]"),
        (log_of(9).assign(time="03/04/2026"), "ambiguous"),
    ],
)
def test_a_bad_log_is_named(log, message):
    with pytest.raises(pb.InvalidInputError, match=message):
        pb.evaluate(USERS, ITEMS, log, "uniform")


def test_the_open_bandit_log_gives_the_known_figures(capsys):
    left, right, log = (str(shared_data(f"logs/obd_men_bts/{name}.csv")) for name in ("left", "right", "outcomes"))
    assert main(["evaluate", "--left", left, "--right", right, "--log", log, "--policy", "uniform", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert [round(result["estimates"][name]["value"], 7) for name in ("ips", "snips")] == [0.0030086, 0.0031894]
    assert round(result["effective_sample_size"]) == 656 and result["warnings"]


def test_a_click_rate_s_interval_does_not_go_below_zero():
    log = pd.DataFrame({"left": "u", "right": ["a", "b"] * 100, "reward": [1] + [0] * 199, "propensity": 0.5})
    estimate = pb.evaluate(None, None, log, "uniform").estimates["ips"]
    assert estimate.low == 0 < estimate.value < estimate.high


def test_no_estimate_is_given_where_the_log_cannot_judge():
    log = log_of(600).loc[lambda log: log.right < 2].assign(propensity=0.5)
    result = pb.evaluate(USERS, ITEMS, log, ["logged", "uniform"])
    unknown = [*result.policies["uniform"].estimates.values(), *result.differences["uniform"].values()]
    assert np.isnan([estimate.value for estimate in unknown]).all() and result.policies["logged"].estimates["ips"].se


def test_intervals_cover_when_a_few_heavy_rows_carry_rare_clicks():
    held = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        right = (rng.random(3000) < 0.015) * 1
        log = pd.DataFrame({"right": right, "reward": rng.random(3000) < 0.04, "propensity": abs(right - 0.985)})
        estimate = pb.evaluate(None, pb.Items(None, [0, 1]), log, [[0.0, 1.0]], folds=2).estimates["snips"]
        held.append(estimate.low <= 0.04 <= estimate.high)
    assert np.mean(held) >= 0.9


def test_an_item_is_not_blamed_for_its_place():
    rng = np.random.default_rng(0)
    swapped = np.repeat(rng.random(4000) < 0.1, 2)
    position = np.tile([1, 2], 4000)
    right = (position - 1) ^ swapped
    clicks = rng.random(8000) < np.array([0.2, 0.4])[right] * np.array([1, 0.25])[position - 1]
    log = pd.DataFrame({"right": right, "position": position, "reward": clicks, "propensity": 0.9 - 0.8 * swapped})
    for result in pb.evaluate(None, None, log, ["recommender", "item-ts"], folds=2).policies.values():
        assert result.estimates["doubly_robust"].value == pytest.approx((0.4 + 0.2 * 0.25) / 2, abs=0.03)
