"""Slips in the one table that a campaign starts from."""

import pandas as pd
import pytest
from lab_screen import LEFT, PRICES, RIGHT, TRUTH

import pairbandit as pb

pytestmark = pytest.mark.filterwarnings("error::pairbandit.errors.PairBanditWarning")
TABLE = TRUTH.drop(columns="cost")


@pytest.fixture
def create(tmp_path):
    def created(table, readouts="yield", right=RIGHT, **options):
        with pb.Campaign.create(tmp_path / "s.db", LEFT, right, table=table, readouts=readouts, **options) as campaign:
            return campaign.columns(), campaign.results()

    return created


def with_cell(table, column, value):
    table = table.astype({column: object})
    table.loc[0, column] = value
    return table


def test_a_misspelt_readout_is_pointed_out(create):
    with pytest.raises(pb.InvalidInputError, match=r"did you mean 'yield'.*readouts=, levels_only="):
        create(TRUTH, "yeild")
    with pytest.warns(pb.PairBanditWarning, match=r"no column 'cots' \(did you mean 'cost'"):
        create(TRUTH, ["yield", "cots"])


@pytest.mark.parametrize(("column", "slip"), [("ligand", "X-Phos"), ("ligand", "X Phos"), ("solvent", "THF.")])
def test_levels_that_differ_only_in_a_mark_are_pointed_out(create, column, slip):
    with pytest.warns(pb.PairBanditWarning, match=f"kept '{slip}' and"):
        create(with_cell(TABLE, column, slip))


def test_signs_and_numbers_tell_levels_apart(create):
    names = {"XPhos": "(+)-L", "SPhos": "(-)-L", "PPh3": "1-12", "dppf": "11-2"}
    create(TABLE.replace({"ligand": names, "temperature": {40: -60}}))


def test_a_word_among_a_factor_s_numbers_is_pointed_out(create):
    with pytest.warns(pb.PairBanditWarning, match="'rt' is no number"):
        create(with_cell(TABLE, "temperature", "rt"))


@pytest.mark.parametrize("cell", ["n/a", "9.00"])
def test_a_descriptor_survives_a_gap_or_another_spelling(create, cell):
    columns, _ = create(with_cell(TABLE.assign(price=TABLE["ligand"].map(PRICES)), "price", cell))
    assert columns["ligand"]["price"] == "numbers"


def test_a_column_named_like_a_result_is_no_feature(create):
    columns, results = create(TABLE.assign(conversion=TABLE["ligand"].map(PRICES)))
    assert "conversion" not in columns["ligand"] and "conversion" in results


def test_a_factor_is_found_without_its_unit(create):
    assert "temperature (°C)" in create(TABLE.rename(columns={"temperature": "temperature (°C)"}))[0]


def test_a_known_readout_may_be_yes_or_no(create):
    table = TABLE.assign(toxic=(TABLE["solvent"] != "THF").map({True: "yes", False: "no"}))
    assert create(table, ["yield", "toxic:at_most=0"])[1]["toxic"].tolist() == (TABLE["solvent"] != "THF").tolist()


def test_rows_left_out_as_controls_are_named(create):
    with pytest.warns(pb.PairBanditWarning, match=r"'QC-308' in row \d"):
        create(with_cell(TABLE, "substrate", "QC-308"))


def test_whole_numbers_in_a_note_with_gaps_stay_whole(create):
    assert create(with_cell(TABLE.assign(area=range(96)), "area", None))[1]["area"].dtype == pd.Int64Dtype()
