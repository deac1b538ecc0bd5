"""Results in different units, and limits that a column of their own marks."""

import pandas as pd
import pytest

import pairbandit as pb

pytestmark = pytest.mark.filterwarnings("error::pairbandit.errors.PairBanditWarning")
PAIRS = {"compound": list("aaabbb"), "target": list("XYZXYZ")}
NEXT = {"compound": ["c"], "target": ["X"]}


@pytest.fixture
def assay(tmp_path):
    def started(columns, readouts="Kd"):
        table = pd.DataFrame(PAIRS | columns)
        campaign = pb.Campaign.create(
            tmp_path / "s.db", "compound", "target", table=table, readouts=readouts, goal="minimise"
        )
        campaign.add(left={"compound": ["c"]})
        return campaign

    return started


@pytest.mark.parametrize(
    "columns",
    [
        {"Kd (nM)": [500, 600, 2000, 700, 800, 3000]},
        {"Kd": ["500 nM", "600 nM", "2 uM", "700 nM", "800 nM", "3 \u00b5M"]},
        {"Kd": [500, 600, 2, 700, 800, 3], "Unit": ["nM", "nM", "uM"] * 2},
        {"Kd_units": ["nM", "nM", "uM"] * 2, "run": 1, "Kd": [500, 600, 2, 700, 800, 3]},
    ],
)
def test_the_first_unit_that_results_state_is_kept_and_later_ones_are_converted(assay, columns):
    with assay(columns) as campaign:
        assert campaign.record(pd.DataFrame(NEXT | {"Kd (uM)": [0.9]})).converted == {"Kd": "nM"}
        assert campaign.results()["Kd"].tolist() == [500, 600, 2000, 700, 800, 3000, 900]
        assert campaign.record(pd.DataFrame(NEXT | {"Kd": [900]})).assumed == {"Kd": "nM"}
        assert campaign.columns()["target"] == {"target": "the ids"}
        with pytest.raises(pb.InvalidInputError, match="not in nM"):
            campaign.record(pd.DataFrame(NEXT | {"Kd (%)": [9]}))


@pytest.mark.parametrize("odd", ["%", None])
def test_a_row_whose_unit_cannot_be_converted_is_named(assay, odd):
    with pytest.raises(pb.InvalidInputError, match="row 6, column 'Kd'"):
        assay({"Kd": [5, 6, 2, 7, 8, 3], "unit": ["nM", "nM", "uM", "nM", "nM", odd]})


def test_a_unit_that_comes_after_bare_results_is_pointed_out(assay):
    with assay({"Kd": [5, 6, 2, 7, 8, 3]}) as campaign, pytest.warns(pb.PairBanditWarning, match="had no unit"):
        campaign.record(pd.DataFrame(NEXT | {"Kd (uM)": [4]}))


def test_a_column_of_signs_makes_limits(assay):
    columns = {"Standard Relation": ["'='", "'>'", "'<'"] * 2, "Standard Value": [5, 9, 1, 6, 9, 1]}
    with assay(columns | {"Standard Units": "nM"}, "Standard Value") as campaign:
        assert campaign.results()["Standard Value"].tolist() == [5, ">9", "<1", 6, ">9", "<1"]


def test_an_operator_s_name_and_another_column_s_unit_stay_notes(assay):
    with assay({"dose": 1, "unit": "uM", "Kd": [5, 6, 2, 7, 8, 3], "operator": "Ann"}) as campaign:
        assert {"unit", "operator"} <= set(campaign.results()) and "unit" not in campaign.status()["readouts"][0]


def test_a_unit_in_a_readout_s_name_neither_changes_nor_needs_typing(assay):
    with assay({"Kd (nM)": [5, 6, 2, 7, 8, 3]}, "Kd (nM)") as campaign:
        campaign.set_readout("Kd:scale=log")
        assert campaign.status()["readouts"] == [{"name": "Kd (nM)", "goal": "minimise", "scale": "log"}]
        with pytest.raises(pb.InvalidInputError, match="stored in nM"):
            campaign.set_readout("Kd (nM):unit=uM")


def test_a_factor_in_another_unit_is_refused(tmp_path):
    right, table = {"conc (mM)": [1, 10]}, pd.DataFrame({"s": ["a"], "conc (M)": [1], "yield": [5]})
    with pb.Campaign.create(tmp_path / "s.db", {"s": ["a", "b"]}, right, readouts="yield") as campaign:
        with pytest.raises(pb.InvalidInputError, match="is not in mM"):
            campaign.record(table)
        assert campaign.record(table.rename(columns={"conc (M)": "conc"})).added == 1
