"""What n.d. means, goals that must be given, and trials that fail."""

import numpy as np
import pandas as pd
import pytest
from lab_screen import FACTORS, TRUTH, measured

import pairbandit as pb
from pairbandit.models.failures import failure_chances

pytestmark = pytest.mark.filterwarnings("error::pairbandit.errors.PairBanditWarning")
YIELDS = TRUTH.drop(columns="cost").astype({"yield": object})
BEST = TRUTH["yield"].idxmax()
WITH_ND = YIELDS.assign(**{"yield": YIELDS["yield"].mask(YIELDS.index == BEST, "N.D.")})


@pytest.mark.parametrize(("reply", "stored"), [("zero", 0), ("worst", "n.d."), ("failed", None)])
def test_the_first_n_d_is_refused_with_a_question_and_the_reply_is_kept(start, reply, stored):
    campaign = start()
    with pytest.raises(pb.InvalidInputError, match="What does n.d. mean for yield.*Zero.*Worst.*Failed"):
        campaign.record(WITH_ND)
    assert campaign.status()["results"] == 0
    done = campaign.record(WITH_ND, nd=reply)
    assert (done.nd, done.nd_meant, done.failed) == (1, {"yield": reply}, reply == "failed")
    assert campaign.status()["readouts"][0]["nd"] == reply and campaign.record(WITH_ND).number is None
    value = campaign.results()["yield"][BEST]
    assert (pd.isna(value) if stored is None else value == stored) and campaign.record(
        campaign.results()
    ).number is None
    assert campaign.answer()[FACTORS].iloc[0].tolist() != TRUTH[FACTORS].iloc[BEST].tolist()


def test_a_reply_can_be_changed(start):
    campaign = start(nd="failed")
    campaign.record(WITH_ND)
    assert len(campaign.record(WITH_ND, nd="zero", correct=True).corrected) == 1
    assert campaign.results()["yield"].min() == 0 and campaign.status()["readouts"][0]["nd"] == "zero"


def test_among_several_readouts_a_reply_is_only_for_those_that_have_none(start):
    campaign = start(["yield", "impurity:goal=minimise,nd=worst"])
    with pytest.warns(pb.PairBanditWarning, match="impurity, n.d. still means worst"):
        done = campaign.record(WITH_ND.assign(impurity=["n.d.", *range(95)]), nd="zero")
    assert done.nd_meant == {"yield": "zero", "impurity": "worst"}


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_a_non_binder_never_wins(start, scale):
    campaign = start(f"Kd:goal=minimise,scale={scale}")
    table = TRUTH[FACTORS].assign(Kd=(100 - TRUTH["yield"]).astype(object).mask(TRUTH["yield"] < 25, "n.d."))
    with pytest.raises(pb.InvalidInputError, match="which Kd cannot be. Worst: it was too high"):
        campaign.record(table)
    with pytest.raises(pb.InvalidInputError, match="cannot mean zero"):
        campaign.record(table, nd="zero")
    campaign.record(table, nd="worst")
    assert campaign.answer()[FACTORS].iloc[0].tolist() == TRUTH[FACTORS].iloc[BEST].tolist()
    weakest = campaign.best(96)["measured"].merge(table[table["Kd"] == "n.d."][FACTORS])
    assert weakest["predicted"].median() > 75


@pytest.mark.parametrize("name", ["Kd", "IC50 (nM)", "ec50", "Ki_nM", "Total cost", "impurity"])
def test_a_readout_that_is_usually_minimised_needs_its_goal(start, name):
    for readout in (name, pb.Readout(name), f"{name}:weight=2"):
        with pytest.raises(pb.InvalidInputError, match="goal=minimise"):
            start(readout)
        with pytest.raises(pb.InvalidInputError, match="goal=minimise"):
            start().set_readout(readout)
    assert start(name, goal="maximise").status()["goal"] == "maximise"
    assert start(pb.Readout(name, "minimise")).status()["goal"] == "minimise"
    assert len(start(["yield", f"{name}:at_most=5"]).status()["readouts"]) == 2


@pytest.mark.parametrize("name", ["pIC50", "pKd", "kinase activity", "yield"])
def test_other_names_do_not(start, name):
    assert start(name).status()["goal"] == "maximise"


@pytest.mark.parametrize("aim", ["pairs", "each", "general"])
def test_plates_and_the_answer_turn_away_from_a_level_that_keeps_failing(start, aim):
    campaign, wells = start(aim=aim), []
    for _ in range(4):
        plate = measured(campaign.suggest(12)).astype({"yield": object})
        campaign.record(plate.assign(**{"yield": plate["yield"].mask(plate["ligand"] == "XPhos", "failed")}))
        wells.append((plate["ligand"] == "XPhos").sum())
    assert wells[0] == 3 and max(wells[1:]) <= 1
    assert "XPhos" not in {*campaign.answer()["ligand"], *campaign.best()["untried"]["ligand"]}
    assert len(campaign.suggest(8, where={"ligand": "XPhos"})) == 8


def test_failures_that_a_plate_or_another_level_explains_are_not_blamed_on_a_level():
    ligands, bases, plates = np.arange(48) % 4, np.arange(48) // 4 % 6, np.arange(48) // 16
    chances = failure_chances([ligands, bases, plates], [4, 6, 3], (ligands == 1) | (plates == 2))
    assert [np.flatnonzero(own > 0.3).tolist() for own in chances] == [[1], [], [2]]


def test_a_plate_that_failed_throughout_is_said_to_have(start):
    campaign = start()
    campaign.record(campaign.suggest(8).assign(**{"yield": "failed"}))
    for ask in (campaign.answer, campaign.best):
        with pytest.raises(pb.InvalidInputError, match="all 8 trials so far failed"):
            ask()
    assert campaign.suggest(16).attrs["repeats"] == 0
