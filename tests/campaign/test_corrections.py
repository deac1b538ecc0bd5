"""Keeping results to their plate, further runs, and mending what was made by mistake."""

import pandas as pd
import pytest
from lab_screen import FACTORS, measured, run

import pairbandit as pb


def test_a_named_plate_takes_only_its_own_rows(start):
    campaign = start()
    campaign.record(first := measured(campaign.suggest(wells=24)))
    second = measured(campaign.suggest(wells=24))
    for table in (second, second[[*FACTORS, "yield"]]):
        with pytest.raises(pb.InvalidInputError, match="on plate 1"):
            campaign.record(table, batch=1, correct=True)
    done = campaign.record(first[FACTORS].assign(**{"yield": first["yield"] + 1}), batch=1, correct=True)
    assert (done.plates, len(done.corrected), campaign.status()["pending"]) == ((1,), 24, 24)
    with pytest.warns(pb.PairBanditWarning, match="very values that are stored for plate 1"):
        campaign.record(campaign.results()[["well", "yield"]], batch=2)


@pytest.mark.parametrize("known_by", ["well", "trial"])
def test_a_rerun_is_kept_beside_the_first_run_and_can_be_corrected(start, known_by):
    campaign = start()
    plate = measured(campaign.suggest(wells=24, controls="D6"))[[*dict.fromkeys([known_by, "well"]), "yield"]]
    standard = pd.DataFrame({"well": ["D6"], "yield": [50]})
    campaign.record(pd.concat([plate, standard]))
    again = pd.concat([plate, standard]).assign(**{"yield": lambda table: table["yield"] + 2})
    assert campaign.record(again, replicates=True).added == 23
    assert campaign.controls()["value"].tolist() == [50, 52]
    results = campaign.results()
    assert results["well"].tolist() == 2 * plate["well"].tolist()
    results.loc[30, "yield"] = 1.0
    assert len(campaign.record(results, correct=True).corrected) == 1
    by_name = results.loc[[31], FACTORS].assign(trial=results.attrs["runs"][31], **{"yield": 2.0})
    campaign.record(by_name, correct=True)
    assert campaign.results()["yield"].tolist()[:23] == plate["yield"].tolist() and campaign.status()["results"] == 46
    assert campaign.results()["yield"].tolist()[-2:] == [1, 2]


def test_a_percentage_far_outside_its_range_is_questioned(start):
    campaign = start("yield:unit=%")
    with pytest.warns(pb.PairBanditWarning, match="950 for .* is far from 0 to 100%"):
        campaign.record(campaign.suggest(1).assign(**{"yield": 950}))


def test_a_plate_is_given_up_restored_and_listed_whole(start):
    campaign = start()
    plate = measured(campaign.suggest(4, wells=24))
    campaign.record(plate[:2].assign(**{"yield": ["<5", 7]}))
    assert campaign.cancel(batch=1) == 2 and len(campaign.plate(1)) == 2
    assert campaign.cancel(batch=1, restore=True) == 2
    whole = campaign.plate(1)
    assert whole["well"].equals(plate["well"]) and whole["yield"].tolist()[:2] == ["<5", 7]
    assert campaign.record(whole).skipped == 2


def test_renaming_keeps_every_result_and_what_refers_to_the_name(start):
    campaign = start(["yield:unit=%", "cost:goal=minimise"], aim="selective", target="XPhos | THF | 40")
    run(campaign, 1, readouts=("yield", "cost"))
    campaign.suggest(2)
    campaign.retire(where={"ligand": "dppf"})
    before, forecasts = campaign.results(), campaign.pending()["predicted cost"]
    campaign.rename("xphos", "X-Phos", factor="ligand")
    campaign.rename(40, 45, factor="temperature")
    campaign.rename("cost", "price")
    campaign.rename("solvent", "medium")
    renamed = before.replace({"ligand": {"XPhos": "X-Phos"}, "temperature": {40: 45}})
    pd.testing.assert_frame_equal(campaign.results(), renamed.rename(columns={"cost": "price", "solvent": "medium"}))
    assert campaign.status()["target"] == "X-Phos | THF | 45" and campaign.status()["factors"][1]["retired"] == 1
    assert campaign.space().factors[3].features.ravel().tolist() == [45, 60, 100]
    assert campaign.pending()["predicted price"].equals(forecasts.rename("predicted price"))
    for old, new, factor, cause in [
        ("SPhos", "PPH3", "ligand", "already has"), (60, "hot", "temperature", "not a number"),
        ("price", "ligand", None, "named twice"), ("yield", "yield (nM)", None, "another unit"),
    ]:  # fmt: skip
        with pytest.raises(pb.InvalidInputError, match=cause):
            campaign.rename(old, new, factor=factor)


def test_removing_a_level_or_a_readout_leaves_the_others_as_they_were(start):
    campaign = start(["purity", "yield"])
    kept = {"ligand": ["PPh3", "dppf"]}
    campaign.record(measured(campaign.suggest(8, where=kept)))
    pending = campaign.suggest(3, where=kept)[["trial", *FACTORS]]
    campaign.retire(where={"ligand": "PPh3"})
    campaign.forbid(where={"ligand": ["SPhos", "dppf"], "temperature": 100})
    campaign.forbid(pairs := pd.DataFrame([["s1", own, "THF", 40] for own in ("SPhos", "dppf")], columns=FACTORS))
    before = campaign.results()
    campaign.remove("SPhos", factor="ligand")
    campaign.remove("purity")
    assert campaign.results().equals(before.drop(columns="purity")) and campaign.pending()[["trial", *FACTORS]].equals(
        pending
    )
    assert campaign.status()["forbidden_levels"] == [{"ligand": "dppf", "temperature": "100"}]
    assert campaign.forbid(pairs[1:]) == 0 and campaign.status()["forbidden"] == 1
    assert set(campaign.suggest(30)["ligand"]) == {"XPhos", "dppf"}
    for name, factor, cause in [("dppf", "ligand", "retire it instead"), ("yield", None, "has results")]:
        with pytest.raises(pb.InvalidInputError, match=cause):
            campaign.remove(name, factor=factor)
    assert campaign.add(right={"ligand": ["SPhos"]}) == 1


def test_a_unit_can_be_cleared_and_the_best_is_for_any_readout(start):
    campaign = start(["yield:unit=nM", "cost:goal=minimise"])
    plate = run(campaign, 1, readouts=("yield", "cost"))
    campaign.set_readout("yield:unit=")
    assert "unit" not in campaign.status()["readouts"][0]
    assert campaign.best(readout="cost")["measured"]["cost"].tolist() == sorted(plate["cost"])[:10]
