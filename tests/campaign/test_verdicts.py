"""When to stop, and answers that do not exist."""

import json

import numpy as np
import pandas as pd
import pytest
from lab_screen import FACTORS, PRICES, TRUTH, run

import pairbandit as pb
from pairbandit.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:.*far from all the other values")
YIELDS = TRUTH.drop(columns="cost")


@pytest.mark.parametrize("aim", ["pairs", "each", "general"])
@pytest.mark.parametrize("readout", ["yield", "yield:bounds=0..100"])
@pytest.mark.parametrize("hit", [15, 6, 2])
def test_one_weak_hit_among_failures_is_no_reason_to_stop(start, aim, readout, hit):
    campaign = start(readout, aim=aim)
    campaign.record(campaign.suggest(32).assign(**{"yield": [hit, *np.random.default_rng(0).uniform(0, 2, 31)]}))
    answer = campaign.answer()
    assert (answer.attrs["verdict"], answer.attrs["stop"]) == ("go_on", False)
    assert "little about the" in answer.attrs["reason"]
    if (aim, hit) == ("pairs", 15):
        assert answer.attrs["confidence"] < 0.5 and answer["measured"][0] == 15


def test_results_that_are_all_alike_are_no_reason_to_stop(start):
    campaign = start()
    campaign.record(campaign.suggest(32).assign(**{"yield": 0}))
    assert campaign.answer().attrs["verdict"] == "go_on"


@pytest.mark.parametrize("aim", ["pairs", "each"])
def test_pairs_and_each_stop_with_a_good_answer_before_all_is_tried(start, aim):
    campaign = start(aim=aim)
    while campaign.status()["results"] == 0 or not (answer := campaign.answer()).attrs["stop"]:
        run(campaign, 1, 8)
    assert campaign.status()["results"] <= 64 and answer.attrs["verdict"] in ("settled", "little_to_gain")
    rows = (answer if aim == "each" else answer[:1]).merge(TRUTH, on=FACTORS)
    assert (TRUTH.groupby("substrate")["yield"].max()[rows["substrate"]].to_numpy() - rows["yield"]).max() < 4.5


def test_a_small_gain_is_given_as_the_reason_though_the_answer_is_not_sure(start):
    campaign, rng = start(), np.random.default_rng(0)
    level = YIELDS.assign(**{"yield": np.minimum(YIELDS["yield"], 55)})
    campaign.record(pd.concat([level] * 6).assign(**{"yield": lambda rows: rows["yield"] + rng.normal(0, 9, 96 * 6)}))
    verdict = campaign.answer().attrs
    assert (verdict["verdict"], verdict["stop"]) == ("little_to_gain", True) and verdict["confidence"] < 0.9
    assert "not worth their wells" in verdict["reason"] and verdict["reason"][1:] in verdict["summary"]


def test_one_last_pending_trial_does_not_make_the_gain_look_small(start):
    campaign = start(aim="each")
    run(campaign, 1, 14)
    campaign.suggest(1, left="s1", where={"ligand": "PPh3"})
    assert campaign.answer().attrs["verdict"] == "go_on"


def test_each_goes_on_for_a_substrate_with_no_result_and_names_it(start):
    campaign = start(aim="each")
    campaign.record(YIELDS)
    assert campaign.answer().attrs["stop"]
    campaign.add(left={"substrate": ["s5"]})
    answer = campaign.answer()
    assert answer.attrs["verdict"] == "go_on" and "s5" in answer.attrs["reason"]
    assert answer.set_index("left")["results"].to_dict() == {"s1": 1, "s2": 1, "s3": 1, "s4": 1, "s5": 0}


@pytest.mark.parametrize(
    ("options", "nearest"),
    [
        ({"readouts": ["yield", "cost:at_most=0.5"]}, "PPh3"),
        ({"readouts": ["yield", "cost:at_most=0.5"], "aim": "general"}, "PPh3"),
        ({"readouts": ["yield", "cost:at_most=0.5"], "aim": "each"}, "PPh3"),
        ({"readouts": ["yield:at_least=99", "cost:weight=0"]}, "XPhos"),
        ({"readouts": ["yield", "cost:weight=0"], "aim": "general", "threshold": 99}, "XPhos"),
        ({"readouts": ["yield", "cost:at_most=0.5"], "aim": "selective", "target": "PPh3 | THF | 40"}, "PPh3"),
    ],
    ids=str,
)
def test_when_none_qualifies_it_says_so_first_with_the_nearest(start, options, nearest, tmp_path):
    campaign = start(**options)
    campaign.record(TRUTH.sample(6, random_state=1))
    assert not campaign.answer().attrs["stop"]
    campaign.record(TRUTH)
    answer = campaign.answer()
    assert (answer.attrs["verdict"], answer.attrs["stop"]) == ("none_qualifies", True)
    assert answer.attrs["summary"].startswith("None qualifies") and "Use " not in answer.attrs["summary"]
    assert answer["ligand"][0] == nearest and answer.attrs["confidence"] < 0.1
    campaign.report(tmp_path / "report.html")
    assert "None qualifies" in (tmp_path / "report.html").read_text()


def test_none_qualifies_yet_if_an_untried_pair_may(start):
    campaign = start(aim="general", threshold=85)
    campaign.record(YIELDS[YIELDS["yield"] < 70].sample(20, random_state=0))
    verdict = campaign.answer().attrs
    assert (verdict["verdict"], verdict["stop"]) == ("none_qualifies", False) and "may yet" in verdict["reason"]


def test_a_constraint_with_no_result_is_not_settled(start):
    campaign = start(["yield", "cost:at_most=5"])
    campaign.record(YIELDS)
    verdict = campaign.answer().attrs
    assert verdict["verdict"] == "go_on" and "no result yet for cost" in verdict["reason"]


@pytest.mark.parametrize("limit", ["cost:at_most=7.5", "price:at_most=5"])
def test_the_best_is_among_those_that_keep_the_limits(start, limit):
    campaign = start(
        ["yield", limit], right={"ligand": pd.DataFrame({"ligand": list(PRICES), "price": PRICES.values()})}
    )
    campaign.record(TRUTH[::3] if limit.startswith("cost") else YIELDS[::3])
    tables = campaign.best()
    assert campaign.status()["best"]["levels"]["ligand"] == tables["measured"]["ligand"][0] == "SPhos"
    assert all("XPhos" not in set(table["ligand"]) for table in tables.values() if "ligand" in table)


@pytest.mark.parametrize("aim", ["pairs", "each"])
def test_the_gain_is_at_most_what_the_bound_leaves(start, aim):
    campaign = start("yield:bounds=0..100", aim=aim)
    campaign.record(campaign.suggest(14).assign(**{"yield": [97.8, *np.random.default_rng(0).uniform(0, 95, 13)]}))
    answer = campaign.answer()
    assert answer.attrs["gain"] <= 100 - (answer["predicted"].mean() if aim == "each" else answer["predicted"][0])
    assert aim == "each" or answer.attrs["gain"] < 100 - 97.8 + (97.8 - answer["low"][0])


def test_no_listed_pair_of_a_front_is_beaten_by_a_measured_one(start):
    campaign, rng = start(["yield", "purity"]), np.random.default_rng(0)
    table = YIELDS.assign(purity=100 - TRUTH["yield"] / 2 + rng.normal(0, 6, 96))
    table["yield"] += rng.normal(0, 6, 96)
    campaign.record(table)
    answer, points = campaign.answer(), table[["yield", "purity"]].to_numpy()
    shown = answer[["measured yield", "measured purity"]].to_numpy()
    np.testing.assert_allclose(shown, answer[FACTORS].merge(table)[["yield", "purity"]])
    assert (answer["results"] == 1).all() and not (points[:, None] > shown + 1).all(axis=2).any()


def test_a_model_that_fails_its_check_is_not_settled_and_says_so(start):
    campaign = start("yield:noise=0")
    campaign.record(YIELDS.assign(**{"yield": np.random.default_rng(0).normal(50, 8, 96)}))
    verdict = campaign.answer().attrs
    assert verdict["confidence"] > 0.9 and verdict["verdict"] != "settled" and "cross-validation" in verdict["summary"]


def test_the_tolerance_is_stored_and_every_way_in_gives_the_same_verdict(start, tmp_path, capsys):
    campaign = start(aim="general")
    run(campaign, 1, 16)
    database = str(tmp_path / "lab0.db")
    assert campaign.answer().attrs["verdict"] == "go_on" and main(["answer", database, "--tolerance", "40"]) == 0
    said, verdict = capsys.readouterr().out, campaign.answer().attrs
    assert verdict["verdict"] == "settled" and campaign.status()["tolerance"] == 40 and "Verdict: settled" in said
    assert main(["answer", database, "--json"]) == 0
    assert verdict.items() <= json.loads(capsys.readouterr().out).items()
    campaign.report(tmp_path / "report.html")
    assert all(text in (tmp_path / "report.html").read_text() for text in ('data-verdict="settled"', verdict["reason"]))
    with pytest.warns(pb.PairBanditWarning, match="tolerance of 40"):
        campaign.set_readout("yield:scale=log")
    with pytest.raises(pb.InvalidInputError, match="ratio"):
        campaign.answer(tolerance=0.5)
    assert "tolerance" not in campaign.status()
