"""Noise, plates that drift, standards, and the repeats that show them."""

import numpy as np
import pandas as pd
import pytest
from lab_screen import FACTORS, LEFT, RIGHT, TRUTH, measured, run
from support import EXAMPLE

import pairbandit as pb

pytestmark = pytest.mark.filterwarnings("error::pairbandit.errors.PairBanditWarning")
KEPT = {"A1": ("standard", 30.0), "B3": ("standard", 60.0), "D6": ("blank", 0.0)}


def noisy_plate(campaign, rng, noise, shift=0.0):
    """A plate of 24 with its kept wells, as an instrument would list it. A blank does not drift."""
    plate = measured(campaign.suggest(wells=24, controls=list(KEPT)))[["well", "yield"]].assign(type="sample")
    kept = pd.DataFrame([(well, value, name) for well, (name, value) in KEPT.items()], columns=plate.columns)
    plate = pd.concat([plate, kept], ignore_index=True)
    plate["yield"] += (plate["type"] != "blank") * shift + noise * rng.standard_normal(24)
    return plate


def errors_of(answer):
    rows = answer.merge(TRUTH[[*FACTORS, "yield"]], on=FACTORS)
    return rows["predicted"] - rows["yield"], rows["yield"].between(rows["low"], rows["high"])


def test_under_pure_noise_the_winner_s_interval_holds_and_nothing_is_said_to_matter(start):
    held, effects, warned = [], [], []
    for seed in range(12):
        campaign, rng = start(), np.random.default_rng(seed)
        for _ in range(3):
            campaign.record(campaign.suggest(24).assign(**{"yield": rng.normal(50, 8, 24)}))
        answer, own = campaign.answer(), campaign.best()["effects"]
        held.append(answer["low"][0] <= 50 <= answer["high"][0])
        effects += ((own["low"] > 0) | (own["high"] < 0)).tolist()
        warned.append("Nothing is known to matter" in answer.attrs["summary"] and answer.attrs["verdict"] != "settled")
    assert sum(held) >= 9 and np.mean(effects) <= 0.15 and sum(warned) >= 10


def test_noisy_winners_are_not_overstated(start):
    errors, held = [], []
    for seed in range(12):
        campaign, rng = start(aim="each"), np.random.default_rng(seed)
        for _ in range(3):
            campaign.record(noisy_plate(campaign, rng, 7))
        for found, own in zip((errors, held), errors_of(campaign.answer())):
            found += own.tolist()
    assert np.mean(errors) < 0.1 * TRUTH["yield"].std() and np.mean(held) >= 0.8


def test_standards_are_stored_and_a_plate_s_shift_is_taken_out(start):
    campaign, rng = start(aim="each"), np.random.default_rng(0)
    for shift in (-15, 0, 0, 15):
        done = campaign.record(noisy_plate(campaign, rng, 0.5, shift))
        assert (done.added, done.controls, done.standards) == (21, 3, 3)
    errors, held = errors_of(campaign.answer())
    assert errors.abs().max() < 3 and held.all()
    controls = campaign.controls()
    assert controls.groupby("kind").size().to_dict() == {"blank": 4, "standard": 8}
    assert controls[controls["well"] == "B3"]["value"].round(-1).tolist() in (
        [40, 60, 60, 80],
        [50, 60, 60, 70],
        [50, 60, 60, 80],
        [40, 60, 60, 70],
    )


def test_standards_count_once_can_be_corrected_and_go_with_their_recording(start):
    campaign = start()
    campaign.record(plate := noisy_plate(campaign, np.random.default_rng(0), 0))
    assert campaign.record(plate).number is None and campaign.record(plate[["well", "yield"]]).number is None
    plate.loc[plate["well"] == "A1", "yield"] = 33
    with pytest.raises(pb.InvalidInputError, match="standard was 30, now 33"):
        campaign.record(plate)
    campaign.record(plate[["well", "yield"]], correct=True)
    assert campaign.controls().set_index("well").loc["A1", ["name", "value"]].tolist() == ["standard", 33]
    campaign.undo()
    assert sorted(campaign.controls()["value"]) == [0, 30, 60]
    campaign.undo()
    assert len(campaign.controls()) == 0


def test_kept_wells_without_names_are_blanks_if_they_read_next_to_nothing(start):
    campaign = start()
    campaign.record(noisy_plate(campaign, np.random.default_rng(0), 0.3)[["well", "yield"]])
    assert campaign.controls().set_index("well")["kind"].to_dict() == {
        "A1": "standard",
        "B3": "standard",
        "D6": "blank",
    }


@pytest.mark.parametrize("title", ["Plate", "plate_id", "Plate No."])
def test_a_column_of_plates_in_an_imported_table_marks_them(tmp_path, title):
    table = TRUTH.drop(columns="cost").sample(frac=1, random_state=0).assign(**{title: np.arange(96) % 4})
    table["yield"] += np.array([-20, 20, -10, 10])[table[title]]
    with pb.Campaign.create(tmp_path / "c.db", LEFT, RIGHT, table=table, readouts="yield", aim="each") as campaign:
        assert errors_of(campaign.answer())[0].abs().max() < 3


def test_standards_in_an_imported_table_tell_a_plate_s_offset_from_its_levels(tmp_path):
    table = TRUTH.drop(columns="cost").assign(plate=TRUTH["solvent"])
    standards = pd.DataFrame({"substrate": "standard", "plate": ["THF", "1,4-dioxane"] * 3, "yield": 50.0})
    table = pd.concat([table, standards])
    table["yield"] += np.where(table["plate"] == "THF", -12, 12)
    with pytest.warns(pb.PairBanditWarning, match="6 rows taken for controls"):
        campaign = pb.Campaign.create(tmp_path / "c.db", LEFT, RIGHT, table=table, readouts="yield", aim="general")
    with campaign:
        assert campaign.answer()["solvent"][0] == "THF" and campaign.columns()["solvent"] == {"solvent": "the ids"}


def test_a_stated_noise_is_believed(start):
    widths = {}
    for noise in (0, 2, 10):
        campaign = start(pb.Readout("yield", noise=noise))
        campaign.record(TRUTH.drop(columns="cost")[::2])
        row = campaign.answer().query("results > 0").iloc[0]
        widths[noise] = row["high"] - row["low"]
        assert noise or row["predicted"] == pytest.approx(row["measured"], abs=0.01)
    assert widths[0] < 0.1 and 1 < widths[2] < 2 * 2 * 1.9 < widths[10]
    with pytest.raises(pb.InvalidInputError, match="noise"):
        pb.Readout("yield", noise=-1)


@pytest.mark.parametrize(
    ("options", "noise", "expected"),
    [
        ({}, 5, [0, 2, 2, 2]),
        ({}, 0, [0, 2, 0, 0]),
        ({"repeats": False}, 5, [0, 0, 0, 0]),
        ({"readouts": "yield:noise=0"}, 0, [0, 0, 0, 0]),
    ],
)
def test_a_few_wells_repeat_the_leaders_until_results_prove_exact(start, options, noise, expected):
    campaign, rng, counts = start(**options), np.random.default_rng(0), []
    for _ in range(4):
        before, plate = campaign.results(), campaign.suggest(16)
        again = plate[FACTORS].merge(before[FACTORS].drop_duplicates()).merge(TRUTH)
        counts.append(len(again))
        assert len(again) == plate.attrs["repeats"] and not plate.duplicated(FACTORS).any()
        assert (again["yield"] > before["yield"].median()).all()
        plate = measured(plate)
        campaign.record(plate.assign(**{"yield": plate["yield"] + noise * rng.standard_normal(16)}))
    assert counts == expected


@pytest.mark.parametrize("change", [0, 3])
def test_a_repeat_that_is_recorded_by_its_levels_finds_its_trial(start, change):
    campaign, columns = start(), [*FACTORS, "yield"]
    first = run(campaign, 1, 16)[columns]
    second = measured(campaign.suggest(16))[columns]
    second["yield"] += change
    assert campaign.record(first).number is None and len(campaign.pending()) == 16
    assert campaign.record(second).added == 16 and len(campaign.pending()) == 0
    assert campaign.record(pd.concat([first, second])).number is None
    campaign.undo()
    assert campaign.record(pd.concat([first, second])).added == 16 and len(campaign.pending()) == 0
    campaign.undo()
    assert campaign.record(second.merge(first[FACTORS])[:1]).added == 1 and len(campaign.pending()) == 15


def test_an_earlier_plate_s_correction_or_further_readout_does_not_fill_a_repeat(start):
    campaign = start()
    first = run(campaign, 1, 16)[[*FACTORS, "yield"]]
    repeated = first.reset_index().merge(campaign.suggest(16)[FACTORS])["index"]
    campaign.set_readout("purity")
    assert campaign.record(first[FACTORS].assign(purity=90)).added == 16 and len(campaign.pending()) == 16
    first.loc[repeated[0], "yield"] = 1
    assert len(campaign.record(first, correct=True).corrected) == 1 and len(campaign.pending()) == 16


def test_wells_are_shuffled_so_that_no_reagent_keeps_to_the_edge(tmp_path):
    shares = []
    for seed in range(20):
        with pb.Campaign.create(tmp_path / f"{seed}.db", *EXAMPLE[:2], seed=seed) as campaign:
            plate = campaign.suggest(wells=96)
        shares.append(plate["well"].str.fullmatch(r"[AH]\d+|.1|.12").groupby(plate["left"]).mean())
    assert np.mean(shares, axis=0) == pytest.approx(np.full(20, 36 / 96), abs=0.16)
