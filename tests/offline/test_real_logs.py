"""Logs as they really come: other headers, users in the rows, changing stock, and several policies at once."""

import json

import numpy as np
import pandas as pd
import pytest
from support import shared_data

import pairbandit as pb
from pairbandit.cli import main

FILMS = ["a", "b", "c", "d"]
#: The young like a, and the old like b.
RATES = {"young": np.array([0.7, 0.1, 0.2, 0.2]), "old": np.array([0.1, 0.7, 0.2, 0.2])}


def shop_log(count=2000, in_stock=4, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for age in rng.choice(list(RATES), count):
        stock = rng.choice(4, in_stock, replace=False)
        click = int(rng.random() < RATES[age][stock[0]])
        rows.append((age, FILMS[stock[0]], click, 1 / in_stock, [FILMS[film] for film in sorted(stock)]))
    return pd.DataFrame(rows, columns=["user_age", "film", "click", "p", "stock"])


def judged(log, policy, **options):
    columns = {"right_column": "film", "reward_column": "click", "propensity_column": "p"}
    return pb.evaluate(None, None, log, policy, folds=2, **columns, **options)


def test_users_features_in_the_rows_are_learned_from():
    result = judged(shop_log(), ["logged", "item-ts", "recommender", "item-linucb"], left_features="USER_*")
    values = {name: own.estimates["doubly_robust"].value for name, own in result.policies.items()}
    assert values == pytest.approx({"logged": 0.3, "item-ts": 0.4, "recommender": 0.7, "item-linucb": 0.7}, abs=0.07)
    assert all(difference.low > 0 for difference in result.differences["recommender"].values())


def test_a_user_keeps_the_id_when_the_features_change():
    log = shop_log().assign(left=lambda log: log["user_age"], hour=np.arange(2000) % 24)
    assert judged(log, "recommender", left_features="hour").estimates["snips"].value > 0.6
    assert judged(log.drop(columns="left"), "recommender", left_features="hour").estimates["snips"].value < 0.5


@pytest.mark.parametrize("written", [list, "|".join, "; ".join, ",".join, " ".join, json.dumps, str])
def test_only_what_was_on_offer_counts(written):
    log = shop_log(200, in_stock=2).assign(stock=lambda log: log["stock"].map(written))
    result = judged(log, "uniform", offered_column="stock")
    assert result.mean_weight == 1 and result.estimates["ips"].value == pytest.approx(log["click"].mean())


def test_a_learner_is_judged_within_the_stock():
    best_of_two = (3 * 0.7 + 3 * 0.2) / 6
    result = judged(shop_log(in_stock=2), "recommender", offered_column="stock", left_features="user_age")
    assert all(own.value == pytest.approx(best_of_two, abs=0.06) for own in result.estimates.values())


def test_paired_differences_agree_with_their_formula_and_with_single_calls():
    log, tables = shop_log(300), {"even": [[0.25] * 4], "leaning": [[0.3, 0.3, 0.2, 0.2]]}
    films = pb.Items(None, FILMS)
    log = log.rename(columns={"film": "right", "click": "reward", "p": "propensity"})
    both = pb.evaluate(None, films, log, tables)
    terms = np.where(log["right"].isin(["a", "b"]), 0.2, -0.2) * log["reward"]
    difference = both.differences["leaning"]["ips"]
    assert (difference.value, difference.se) == pytest.approx((terms.mean(), terms.sem()))
    assert difference.se < both.policies["leaning"].estimates["ips"].se / 3
    assert both.policies["leaning"] == pb.evaluate(None, films, log, tables["leaning"])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"stock": "c|d"}, {"offered_column": "stock"}, "row .* cannot have been shown"),
        ({}, {"offered_column": "stocks"}, "no column 'stocks'.*--offered-column"),
        ({}, {"left_features": "visitor_*"}, "no column 'visitor_"),
        ({}, {"left_features": "click"}, "cannot be features"),
    ],
)
def test_mistakes_are_named(change, options, message):
    with pytest.raises(pb.InvalidInputError, match=message):
        judged(shop_log(20).assign(**change), "uniform", **options)


def test_the_open_bandit_files_work_as_published(capsys):
    folder = shared_data("published/open_bandit")
    options = "--right-column item_id --reward-column click --propensity-column propensity_score --left-features user*"
    files = ["--right", str(folder / "item_context.csv"), "--log", str(folder / "men.csv")]
    assert main(["evaluate", *files, *options.split(), "--policy", "uniform", "recommender", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["policies"]["uniform"]["estimates"]["ips"]["value"] == pytest.approx(13 / 3000)
    assert result["baseline"] == "uniform" and "ips" in result["differences"]["recommender"]
