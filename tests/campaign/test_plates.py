"""Plates as they go to the bench, and the tables in which their results come back."""

import openpyxl
import pandas as pd
import pytest
from lab_screen import FACTORS, LEVELS, TRUTH, measured, run

import pairbandit as pb

pytestmark = pytest.mark.filterwarnings("error::pairbandit.errors.PairBanditWarning")


def test_a_plate_has_the_user_s_names_and_a_first_one_covers_every_factor_evenly(start):
    plate = start().suggest(wells=24)
    assert list(plate) == ["trial", "well", *FACTORS, "predicted", "sd", "low", "high", "yield"]
    assert plate["well"].tolist() == [f"{row}{column}" for row in "ABCD" for column in range(1, 7)]
    for factor, levels in LEVELS.items():
        assert plate[factor].value_counts().to_dict() == dict.fromkeys(levels, 24 // len(levels))


def test_same_holds_a_factor_at_its_best_level_and_covers_the_others(start):
    campaign = start()
    first, second = (campaign.suggest(8, same="temperature") for _ in range(2))
    assert first["temperature"].nunique() == 1 and first["ligand"].value_counts().tolist() == [2] * 4
    assert set(second["temperature"]) != set(first["temperature"])
    run(campaign, 2)
    plate = campaign.suggest(6, same=["solvent", "temperature"])
    assert set(zip(plate["solvent"], plate["temperature"])) == {("THF", 100)}
    with pytest.raises(pb.InvalidInputError, match="no level of ligand has 25 pairs"):
        campaign.suggest(25, same="ligand")


@pytest.mark.parametrize(
    "question",
    [
        {},
        {"aim": "each"},
        {"aim": "general"},
        {"aim": "general", "threshold": 60},
        {"aim": "selective", "target": "XPhos | THF | 100"},
        {"readouts": ["yield", "cost:goal=minimise"]},
        {"readouts": ["yield", "cost:goal=minimise"], "aim": "each"},
        {"readouts": ["yield", "cost:at_most=7"], "aim": "general"},
    ],
    ids=str,
)
def test_every_aim_keeps_to_caps_pending_trials_and_same(start, question):
    campaign = start(**question)
    run(campaign, 1, readouts=[name.split(":")[0] for name in question.get("readouts", ["yield"])])
    waiting = campaign.suggest(8)
    plate = campaign.suggest(8, same="solvent", max_per={"ligand": 2}, max_per_left=2)
    assert plate["solvent"].nunique() == 1
    assert plate["ligand"].value_counts().tolist() == plate["substrate"].value_counts().tolist() == [2] * 4
    assert (
        not pd.concat([waiting, plate]).duplicated(FACTORS).any()
        and len(plate.merge(campaign.results(), on=FACTORS)) <= 1
    )
    verdict = campaign.answer().attrs
    assert (verdict["pending"], verdict["plate_size"]) == (True, 16)


def test_caps_that_cannot_be_kept_are_refused_and_nothing_becomes_pending(start):
    campaign = start()
    for wishes, message in [
        ({"count": 9, "max_per": {"ligand": 2}}, "only 8 pairs fit"),
        ({"count": 24, "wells": 24, "controls": 2}, "holds 22 trials beside its 2 controls"),
        ({"count": 5, "replicates": 2}, "5 trials cannot be split"),
        ({"wells": 25}, "24, 48, 96, 384, 1536"),
        ({"wells": 24, "controls": ["E1"]}, "no well 'E1'"),
        ({"same": "solvnt"}, "did you mean 'solvent'"),
    ]:
        with pytest.raises(pb.InvalidInputError, match=message):
            campaign.suggest(**wishes)
    assert campaign.status()["pending"] == 0


def test_a_workbook_has_a_map_and_the_reagents_and_comes_back(start, tmp_path):
    campaign, path = start(right={"solvent": ["THF", "=1+1"]}), tmp_path / "plate.xlsx"
    plate = campaign.suggest(wells=24, controls=["A1", "d06"], replicates=2, out=path)
    assert plate.groupby(FACTORS).size().tolist() == [2] * 11 and plate["well"][0] == "A2"
    book = openpyxl.load_workbook(path)
    rows, wells, reagents = book.worksheets
    assert wells["B2"].value == wells["G5"].value == "control" and wells["C2"].value.split("\n")[:2] == [
        "T1",
        plate["substrate"][0],
    ]
    counts = {level: count for factor, level, count in list(reagents.values)[1:] if factor == "solvent"}
    assert counts == plate["solvent"].value_counts().to_dict()
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}
    for number, row in enumerate(rows.iter_rows(min_row=2)):
        row[-1].value = number
    book.save(path)
    assert campaign.record(path).added == 22


def as_grid(plate):
    wells = plate.assign(row=plate["well"].str[0], column=plate["well"].str[1:].astype(int))
    return (
        wells.pivot(index="row", columns="column", values="yield").rename_axis(index="<>", columns=None).reset_index()
    )


FORMS = {
    "by trial": lambda plate: plate[["trial", "yield"]].rename(columns={"yield": "Yield (%)"}),
    "by well": lambda plate: pd.DataFrame(
        {"Well": plate["well"].str.replace(r"(\d)", r"0\1", regex=True), "Yield": plate["yield"]}
    ),
    "by position": lambda plate: pd.DataFrame({"Vial": plate["well"].str.lower(), "yield": plate["yield"]}),
    "by factors": lambda plate: plate[[*FACTORS, "yield"]].astype({"temperature": float}),
    "by well and a factor": lambda plate: plate[["well", "ligand", "yield"]],
    "as a grid": as_grid,
}


@pytest.mark.parametrize("form", FORMS)
def test_results_come_back_in_any_form_and_count_once(start, tmp_path, form):
    campaign = start()
    plate = measured(campaign.suggest(wells=24))
    FORMS[form](plate.sample(frac=1, random_state=0)).to_csv(tmp_path / "export.csv", sep=";", decimal=",", index=False)
    assert campaign.record(tmp_path / "export.csv").added == 24
    kept = ["trial", "well", *FACTORS, "yield"]
    pd.testing.assert_frame_equal(plate[["trial"]].merge(campaign.results()[kept]), plate[kept])
    campaign.suggest(wells=24)
    assert campaign.record(tmp_path / "export.csv").skipped == 24 and campaign.status()["pending"] == 24


def test_wells_of_two_waiting_plates_need_their_batch(start):
    campaign = start()
    _, second = (measured(campaign.suggest(wells=24)) for _ in range(2))
    with pytest.raises(pb.InvalidInputError, match=r"of: 1, 2 \(batch=\)"):
        campaign.record(second[["well", "yield"]])
    assert campaign.record(second[["well", "yield"]], batch=2).batch == 2
    assert campaign.results()["trial"].tolist() == second["trial"].tolist()


def test_a_well_that_disagrees_with_its_row_is_refused(start):
    campaign = start()
    plate = measured(campaign.suggest(wells=24))
    for table, message in [
        (plate[["well", "yield"]].assign(substrate="s4"), "another pair"),
        (plate[["trial", "yield"]].assign(well="D6"), "is in well A1, not D6"),
        (pd.DataFrame({"well": ["H12"], "yield": [1]}), "no well 'H12'"),
    ]:
        with pytest.raises(pb.InvalidInputError, match=message):
            campaign.record(table)


def test_controls_and_blanks_are_left_out_and_other_columns_come_back(start):
    campaign = start()
    plate = measured(campaign.suggest(21, wells=24, controls=2))
    export = plate[["well", "yield"]].assign(Type="sample", area=range(21), batch="B-7")
    others = pd.DataFrame({"well": ["D4", "D5", "D6"], "yield": [0, 99, 0], "Type": ["Blank", "Pos ctrl", "?"]})
    done = campaign.record(pd.concat([export, others]))
    assert (done.added, done.controls, done.columns, done.named_by) == (21, 3, {"yield": "yield"}, ("well",))
    results = campaign.results()
    assert results["area"].tolist() == list(range(21)) and set(results["batch (note)"]) == {"B-7"}
    assert campaign.record(results).number is None
    campaign.undo()
    assert "area" not in campaign.results()


def test_a_value_in_a_well_without_a_trial_is_pointed_out(start):
    campaign = start()
    campaign.suggest(4, wells=24)
    with pytest.warns(pb.PairBanditWarning, match="no trial: C3"):
        assert campaign.record(pd.DataFrame({"well": ["A1", "C3"], "yield": [5, 6]})).added == 1


def test_replicates_with_equal_values_each_fill_their_own_trial(start):
    campaign = start()
    rows = campaign.suggest(2, replicates=2)[FACTORS].assign(**{"yield": 0})
    assert [campaign.record(table).added for table in (rows[:1], rows, rows)] == [1, 1, 0]


def test_a_value_far_from_all_the_others_is_pointed_at(start):
    campaign = start()
    rows = TRUTH[:20].drop(columns="cost")
    rows.loc[7, "yield"] *= 100
    with pytest.warns(pb.PairBanditWarning, match=r"row 8: \d+ for s1 x SPhos \| THF \| 60 is far"):
        assert campaign.record(rows).added == 20


def test_the_campaign_s_own_file_is_no_table(campaign, tmp_path):
    with pytest.raises(pb.InvalidInputError, match="the campaign itself"):
        campaign.record(tmp_path / "screen.db")
