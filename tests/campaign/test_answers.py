"""Aims, readouts and the answer."""

import numpy as np
import pandas as pd
import pytest
from lab_screen import FACTORS, PRICES, TRUTH, measured, run
from support import EXAMPLE, filled

import pairbandit as pb

pytestmark = pytest.mark.filterwarnings("error::pairbandit.errors.PairBanditWarning")
BOTH = ["yield", "cost"]
POTENCY = TRUTH[FACTORS].assign(Kd=10 ** (6 - TRUTH["yield"] / 12))


def test_general_names_one_condition_and_stops_when_it_is_sure(start):
    campaign = start(aim="general")
    run(campaign, 1, 6)
    early = campaign.answer()
    run(campaign, 4)
    late = campaign.answer()
    assert list(late)[:5] == ["right", "predicted", "low", "high", "chance_best"] and len(late) == 24
    assert late["right"][0] == "XPhos | THF | 100" and late["chance_best"].sum() == pytest.approx(1)
    true = TRUTH.query("ligand == 'XPhos' and solvent == 'THF' and temperature == 100")["yield"].mean()
    assert late["low"][0] < true < late["high"][0]
    assert not early.attrs["stop"] and late.attrs["stop"] and late.attrs["gain"] < early.attrs["gain"]
    assert (
        late.attrs["summary"].startswith("Use XPhos | THF | 100: its mean yield") and "Go on" in early.attrs["summary"]
    )


def test_each_finds_the_hard_substrate_s_own_ligand_where_pairs_ignores_it(start):
    each, pairs = start(aim="each"), start()
    for campaign in (each, pairs):
        run(campaign, 4, 8)
    assert each.answer().set_index("left")["ligand"].to_dict() == {
        "s1": "XPhos",
        "s2": "XPhos",
        "s3": "XPhos",
        "s4": "dppf",
    }
    assert (each.results()["substrate"] == "s4").sum() > (pairs.results()["substrate"] == "s4").sum()


def test_the_aim_can_change_and_a_threshold_counts_left_items(start):
    campaign = start(repeats=False)
    campaign.record(TRUTH.drop(columns="cost"))
    assert campaign.answer()["left"][0] == "s1" and "no pair is left" in campaign.answer().attrs["summary"]
    campaign.set_aim("general", threshold=64)
    shares = (TRUTH["yield"] >= 64).groupby([TRUTH[name] for name in FACTORS[1:]]).mean()
    answer = campaign.answer().set_index(FACTORS[1:])
    assert np.abs(answer["predicted"] - shares).max() < 0.15 and answer["predicted"].iloc[0] > 0.7
    for aim, more, message in [
        ("each", {"threshold": 1}, "goes with"),
        ("best", {}, "one of"),
        ("selective", {}, "target"),
    ]:
        with pytest.raises(pb.InvalidInputError, match=message):
            campaign.set_aim(aim, **more)


def test_selectivity_is_against_the_worst_case_among_the_others(tmp_path):
    kd = pd.DataFrame([[1, 2, 900], [30, 3000, 9000], [500, 5, 5]], ["potent", "clean", "off"], ["ABL", "SRC", "KIT"])
    options = {"readouts": "Kd:goal=minimise,scale=log,unit=nM", "aim": "selective", "target": "abl"}
    with pb.Campaign.create(tmp_path / "c.db", {"compound": kd.index}, {"kinase": kd.columns}, **options) as campaign:
        campaign.record(kd.rename_axis("compound").reset_index())
        answer = campaign.answer()
        assert answer["left"].tolist() == ["clean", "potent", "off"] and answer["low"][0] < 100 < answer["high"][0]


def test_two_lists_keep_their_names_whatever_the_aim(tmp_path):
    with pb.Campaign.create(tmp_path / "c.db", *EXAMPLE[:2], aim="each", goal="minimise", seed=0) as campaign:
        campaign.record(plate := filled(campaign.suggest(20)))
        assert list(plate) == ["trial", "left", "right", "predicted", "sd", "reward"]
        answer = campaign.answer()
        assert len(answer) == 20 and (answer["low"] <= answer["predicted"]).all()
        assert answer["predicted"].mean() < plate["reward"].mean()


@pytest.mark.parametrize(
    ("readouts", "ligand"),
    [
        (["yield:weight=1", "cost:goal=minimise,weight=0.1"], "XPhos"),
        (["yield", "cost:goal=minimise,weight=10"], "PPh3"),
        (["yield", "cost:at_most=7.5"], "SPhos"),
        (["yield:at_least=70", "cost:goal=minimise"], "SPhos"),
    ],
)
def test_weights_and_constraints_move_the_answer(start, readouts, ligand):
    campaign = start(readouts)
    run(campaign, 4, readouts=BOTH)
    assert campaign.answer()["ligand"][0] == ligand


def test_without_weights_the_answer_is_the_front_and_plates_seek_it(start):
    campaign = start(["yield", "cost:goal=minimise"])
    run(campaign, 3, readouts=BOTH)
    points = TRUTH[BOTH].to_numpy() * [1, -1]
    front = TRUTH[[not ((points >= point).all(axis=1) & (points > point).any(axis=1)).any() for point in points]]
    answer = campaign.answer()
    assert answer.attrs["trade_off"] and len(campaign.results().merge(front, on=FACTORS)) >= 0.7 * len(
        front
    )  # 36 random wells of 96 would hold 0.375
    assert len(answer.merge(front, on=FACTORS)) >= max(len(front), len(answer)) - 2


def test_a_known_cost_comes_from_the_factor_s_table_and_is_not_asked_for(start):
    ligands = pd.DataFrame({"ligand": list(PRICES), "price": list(PRICES.values())})
    campaign = start(["yield", "price:at_most=5"], right={"ligand": ligands})
    plate = run(campaign, 2, 8)
    assert plate["price"].tolist() == plate["ligand"].map(PRICES).tolist() and plate["price"].max() <= 5
    assert "predicted price" not in plate and campaign.answer()[["ligand", "price"]].iloc[0].tolist() == ["SPhos", 5]


def test_readouts_may_come_apart_fail_alone_and_be_added_later(start):
    campaign = start()
    plate = run(campaign, 1, 4)
    campaign.set_readout("cost:goal=minimise")
    assert len(campaign.answer()) > 1
    assert campaign.record(plate[FACTORS].assign(cost=[1, 2, "failed", None])).added == 2
    results = campaign.results()
    assert results["yield"].tolist() == plate["yield"].tolist() and results["cost"].tolist()[:3] == [1, 2, "failed"]
    assert campaign.record(results).number is None and campaign.status()["results"] == 4
    campaign.undo()
    assert campaign.results()["cost"].isna().all()


def test_predictions_keep_within_the_bounds(start):
    rows = TRUTH[FACTORS].assign(**{"yield": np.clip(3 * TRUTH["yield"] - 100, 0, 100)}).sample(30, random_state=0)
    ends = []
    for readout in ("yield", pb.Readout("yield", bounds=(0, 100))):
        campaign = start(readout)
        campaign.record(rows)
        values = pd.concat([campaign.suggest(66), campaign.answer(), *campaign.best(96).values()])[
            ["predicted", "low", "high"]
        ]
        values = values[values["predicted"].notna()]
        ends.append((values.min(axis=None) >= 0, values.max(axis=None) <= 100))
    assert ends == [(False, False), (True, True)]


def test_the_log_scale_is_suggested_and_predicts_in_ratios(start):
    campaign = start("Kd:goal=minimise")
    with pytest.warns(pb.PairBanditWarning, match="orders of magnitude.*Kd:scale=log"):
        campaign.record(POTENCY[::2])
    campaign.set_readout("kd:scale=log")
    plate = campaign.suggest(48).drop(columns="Kd").merge(POTENCY)
    assert np.median(np.abs(np.log10(plate["predicted"] / plate["Kd"]))) < 0.3 and plate["low"].min() > 0
    assert campaign.answer(tolerance=3).attrs["tolerance"] == pytest.approx(3)
    with pytest.raises(pb.InvalidInputError, match="log scale, so it cannot be"):
        campaign.record(plate.assign(Kd=0))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_limit_is_stored_as_one_and_predicted_beyond(start, tmp_path, suffix):
    from pairbandit.tables.writing import write_table

    campaign, is_weak = start("Kd:goal=minimise,scale=log"), POTENCY["Kd"] > 100
    campaign.record(POTENCY.astype({"Kd": object}).assign(Kd=lambda rows: rows["Kd"].mask(is_weak, ">100")))
    assert (campaign.results()["Kd"] == ">100").tolist() == is_weak.tolist()
    weakest = campaign.best(96)["measured"].merge(POTENCY[POTENCY["Kd"] > 2000][FACTORS])
    assert weakest["predicted"].median() > 1000
    write_table(campaign.results(), tmp_path / f"export.{suffix}")
    assert campaign.record(tmp_path / f"export.{suffix}").skipped == 96
    with pytest.raises(pb.InvalidInputError, match="was >100, now 100"):
        campaign.record(POTENCY[is_weak][:1].assign(Kd=100))


def test_yes_and_no_give_chances(start):
    campaign, rows = (
        start("works", aim="general"),
        TRUTH[FACTORS].assign(works=np.where(TRUTH["yield"] > 55, "yes", "no")),
    )
    campaign.record(rows.sample(48, random_state=0))
    answer, plate = campaign.answer(), campaign.suggest(48).drop(columns="works").merge(rows)
    assert plate["predicted"].between(0, 1).all() and answer[["low", "high"]].stack().between(0, 1).all()
    assert np.mean((plate["predicted"] - (plate["works"] == "yes")) ** 2) < 0.7 * np.var(plate["works"] == "yes")


def test_a_plate_s_intervals_allow_for_the_noise(start):
    campaign, rng, held = start(repeats=True), np.random.default_rng(0), []
    for _ in range(8):
        plate = measured(campaign.suggest(24, max_per_left=6))
        plate["yield"] += rng.normal(0, 8, 24)
        campaign.record(plate)
        held += plate.dropna()["yield"].between(plate.dropna()["low"], plate.dropna()["high"]).tolist()
    assert 0.83 < np.mean(held) < 0.97


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"readouts": "yield:goal=up"}, "maximise"),
        ({"readouts": "yield:scal=log"}, "did you mean 'scale'"),
        ({"readouts": "yield:bounds=100..0"}, "lowest bound"),
        ({"readouts": ["yield", "Yield"]}, "only once"),
        ({"readouts": "ligand"}, "named twice"),
        ({"aim": "each", "policy": "low-rank-ts"}, "kernel-ucb can"),
    ],
)
def test_a_question_that_makes_no_sense_is_refused(start, options, message):
    with pytest.raises(pb.PairBanditError, match=message):
        start(**options)


def test_a_result_near_the_bound_is_known_to_be_close_to_the_best(start):
    rows, stops = TRUTH.drop(columns="cost").assign(**{"yield": TRUTH["yield"] + 8}).iloc[2::5], []
    for readout in ("yield:noise=0", "yield:bounds=0..100,noise=0"):
        campaign = start(readout)
        campaign.record(rows)
        stops.append(campaign.answer().attrs["confidence"])
    assert stops[0] < 0.9 < stops[1]


@pytest.mark.parametrize("readouts", [["works"], ["yield", "works:at_least=0.5"]])
def test_a_mean_of_yes_and_no_keeps_between_0_and_1(start, readouts):
    campaign = start(readouts, aim="general")
    campaign.record(TRUTH.assign(works=TRUTH["ligand"] == "XPhos").sample(30, random_state=0))
    ends = campaign.answer()[["low works", "high works"] if len(readouts) > 1 else ["low", "high"]].to_numpy()
    assert ends.min() >= 0 and ends.max() <= 1
