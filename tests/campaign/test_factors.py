"""Campaigns from one table, and from factors that are crossed."""

import numpy as np
import pandas as pd
import pytest
from lab_screen import FACTORS, LEFT, PRICES, RIGHT, TRUTH, measured, run
from support import shared_data

import pairbandit as pb

pytestmark = pytest.mark.filterwarnings("error::pairbandit.errors.PairBanditWarning")
OLD = TRUTH.drop(columns="cost").sample(60, random_state=0).reset_index(drop=True)


def from_table(tmp_path, table, readouts="yield", **options):
    return pb.Campaign.create(tmp_path / "c.db", LEFT, RIGHT, table=table, readouts=readouts, seed=0, **options)


def test_one_table_gives_levels_descriptors_notes_and_results(tmp_path):
    table = OLD.assign(price=OLD["ligand"].map(PRICES), operator=[f"shift {n % 7}" for n in range(60)])
    with from_table(tmp_path, table, repeats=False) as campaign:
        assert campaign.columns()["ligand"] == {"ligand": "the ids", "price": "numbers"}
        assert not any("yield" in columns for columns in campaign.columns().values())
        assert [campaign.status()[key] for key in ("left_items", "right_items", "results")] == [4, 24, 60]
        kept = [*FACTORS, "yield", "operator"]
        pd.testing.assert_frame_equal(campaign.results()[kept], table[kept])
        assert len(campaign.suggest(36).merge(OLD, on=FACTORS)) == 0


def test_a_table_on_any_sheet_under_a_title_gives_its_levels_alone_on_request(tmp_path):
    with pd.ExcelWriter(tmp_path / "old.xlsx") as book:
        pd.DataFrame({"Read me": ["Run in May"]}).to_excel(book, sheet_name="About", index=False)
        OLD.rename(columns={"yield": "Yield (%)"}).to_excel(book, sheet_name="Data", index=False, startrow=2)
        book.sheets["Data"]["A1"] = "Screen 7"
    with from_table(tmp_path, tmp_path / "old.xlsx", levels_only=True) as campaign:
        assert campaign.status()["results"] == 0 and campaign.record(tmp_path / "old.xlsx").added == 60


def test_a_bad_result_leaves_no_file(tmp_path):
    with pytest.raises(pb.InvalidInputError, match="'lots' in row"):
        from_table(tmp_path, OLD.astype({"yield": object}).replace({"yield": {OLD["yield"][5]: "lots"}}))
    assert list(tmp_path.iterdir()) == []


def test_one_table_of_results_is_refused_as_both_sides(tmp_path):
    with pytest.raises(pb.InvalidInputError, match="table="):
        pb.Campaign.create(tmp_path / "c.db", OLD, OLD)
    with pytest.raises(pb.InvalidInputError, match="Its columns are substrate, ligand"):
        pb.Campaign.create(tmp_path / "c.db", table=OLD)


def test_an_export_starts_a_new_campaign_with_the_same_results(start, tmp_path):
    campaign = start()
    run(campaign, 2, 24, wells=24)
    with from_table(tmp_path, campaign.results()) as again:
        kept = [*FACTORS, "yield", "well"]
        pd.testing.assert_frame_equal(again.results()[kept], campaign.results()[kept])


def test_effects_match_the_truth_and_narrow_with_results(start):
    campaign, widths = start(), []
    for rows in (TRUTH.sample(24, random_state=1), TRUTH):
        campaign.record(rows.drop(columns="cost"))
        effects = campaign.best()["effects"].set_index(["factor", "level"])
        true = [
            TRUTH["yield"][TRUTH[factor] == level].mean() - TRUTH["yield"].mean() for factor, level in effects.index
        ]
        assert np.mean(np.abs(effects["effect"] - true) < 2.5 * effects["sd"] + 0.05) > 0.9
        widths.append(effects["sd"].mean())
    assert widths[1] < widths[0] / 5 and effects.loc["ligand"].index[0] == "XPhos"


def test_a_new_level_is_crossed_with_the_others_and_keeps_every_result(start):
    campaign = start()
    run(campaign, 2)
    before = campaign.results()
    assert campaign.add(right={"solvent": ["DMF"], "temperature": [80]}) == 2
    assert campaign.status()["right_items"] == 4 * 3 * 4
    pd.testing.assert_frame_equal(campaign.results(), before)
    plate = campaign.suggest(16, where={"solvent": "DMF", "temperature": 80})
    assert len(plate.drop_duplicates(["substrate", "ligand"])) == 16 and set(plate["temperature"]) == {80}
    with pytest.raises(pb.InvalidInputError, match="already has 'THF'"):
        campaign.add(right={"solvent": "thf"})


def test_a_retired_level_leaves_plates_and_the_answer_until_it_is_restored(start):
    campaign = start(aim="general")
    run(campaign, 3)
    assert campaign.retire(where={"ligand": "XPhos"}) == 1 and campaign.status()["right_retired"] == 6
    assert "XPhos" not in {*campaign.suggest(20)["ligand"], *campaign.answer()["ligand"]}
    campaign.retire(right="xphos", restore=True)
    assert campaign.answer()["ligand"][0] == "XPhos"


@pytest.mark.parametrize("as_table", [False, True])
def test_levels_that_never_go_together_stay_apart_when_others_are_added(start, as_table):
    campaign, never = start(), {"solvent": ["THF"], "temperature": [100]}
    assert (campaign.forbid(pd.DataFrame(never)) if as_table else campaign.forbid(where=never)) == 16
    campaign.add(right={"ligand": ["BINAP"]})
    plate = campaign.suggest(100)
    assert not ((plate["solvent"] == "THF") & (plate["temperature"] == 100)).any()
    assert campaign.forbid(where=never, restore=True) == 20


def test_where_takes_a_column_of_a_factor_s_table_and_names_a_misspelt_level(start):
    ligands = pd.DataFrame({"ligand": list(PRICES), "kind": ["biaryl", "biaryl", "plain", "bidentate"]})
    campaign = start(right={"ligand": ligands})
    plate = campaign.suggest(12, where={"kind": "biaryl", "solvent": "1,4-dioxane"})
    assert set(plate["ligand"]) == {"XPhos", "SPhos"} and set(plate["solvent"]) == {"1,4-dioxane"}
    with pytest.raises(pb.InvalidInputError, match="ligand has no level 'XPos'.*'XPhos'"):
        campaign.suggest(2, where={"ligand": "XPos"})


def test_a_related_screen_leads_the_first_plate_and_is_never_a_result(start):
    campaign = start(related=TRUTH.drop(columns="cost").assign(**{"yield": TRUTH["yield"] * 2 + 500}))
    assert campaign.status()["best"] is None and campaign.status()["related"] == {"related": 96}
    assert run(campaign, 1, 8)["yield"].mean() > TRUTH["yield"].quantile(0.8)
    assert campaign.status()["best"]["reward"] < 100 and campaign.answer()["predicted"][0] < 110
    assert campaign.relate(None, remove=True) == 96 and "related" not in campaign.status()


def test_a_related_screen_that_the_results_contradict_does_not_decide(start):
    campaign = start(related=TRUTH.drop(columns="cost").assign(**{"yield": -TRUTH["yield"]}))
    run(campaign, 3)
    assert measured(campaign.answer()[:1].assign(**{"yield": 0}))["yield"][0] > TRUTH["yield"].quantile(0.95)


def test_a_crossing_too_large_to_list_is_never_built(tmp_path):
    with pb.Campaign.create(tmp_path / "c.db", {"a": [1, 2]}, {name: range(1000) for name in "bcde"}) as campaign:
        assert len(campaign.suggest(4)) == 4 and campaign.status()["right_items"] == 10**12
        assert campaign.space().shape == (2, 4)


@pytest.mark.parametrize(
    ("name", "left", "right"),
    [
        ("amidation", "nucleophile_name", ["activator_name", "base_name", "solvent_name"]),
        ("cn-processed", ["substrate_id", "additive_id"], ["ligand_name", "base_name"]),
        ("deoxyf", "substrate_name", ["base_name", "fluoride_name"]),
        ("experiments_yield_and_cost", "ligand", ["base", "solvent", "concentration", "temperature"]),
        ("nib-meoh", "electrophile_id", "ligand_name"),
    ],
)
@pytest.mark.filterwarnings("default::pairbandit.errors.PairBanditWarning")
def test_a_published_table_goes_unchanged_to_a_backtest_and_a_second_plate(tmp_path, name, left, right):
    options = {"table": shared_data(f"flat/{name}.csv"), "readouts": "yield"}
    truth = pd.read_csv(options["table"])
    assert pb.backtest(left, right, budget=32, runs=1, **options).known_pairs == len(truth)
    with pb.Campaign.create(tmp_path / "c.db", left, right, levels_only=True, **options) as campaign:
        factors = list(campaign.columns())
        campaign.record(campaign.suggest(24).drop(columns="yield").merge(truth[[*factors, "yield"]], on=factors))
        assert campaign.suggest(24)["predicted"].notna().all()
