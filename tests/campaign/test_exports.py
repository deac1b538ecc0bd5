"""The files of plate readers and chromatographs."""

import pandas as pd
import pytest

import pairbandit as pb

pytestmark = pytest.mark.filterwarnings("error::pairbandit.errors.PairBanditWarning")
VALUES = {f"{row}{column}": 10.5 + 7 * place + column for place, row in enumerate("ABCD") for column in range(1, 7)}


def grid(corner="", columns=range(1, 7), before="", after="", form="{}"):
    top = ",".join([before + corner, *map(form.format, columns)])
    rows = [",".join([before + row, *(str(VALUES[f"{row}{c}"]) for c in columns)]) + after for row in "ABCD"]
    return "\n".join([top, *rows, ""])


def listing(header, cells):
    return "\n".join([header, *(f"{cells(well)},{value}" for well, value in VALUES.items())])


FILES = {
    "under many settings": "".join(f"Setting {n},{n}\n" for n in range(40)) + grid("<>") + "\nEnd time:,10:11\n",
    "indented, with its wavelength": "Results\n" + grid(before=",", after=",450"),
    "with decimal column numbers": grid(form="{}.0"),
    "on its side": ",A,B,C,D\n"
    + "".join(f"{c}," + ",".join(str(VALUES[f"{row}{c}"]) for row in "ABCD") + "\n" for c in range(1, 7)),
    "by row and column": listing("Row,Column,Yield", lambda well: f"{well[0]},{well[1]}"),
    "by numbered row and column": listing("Row,Col,Yield", lambda well: f"{ord(well[0]) - 64},0{well[1]}"),
    "with a well's number too": listing("Well,Well Position,Yield", lambda w: f"{list(VALUES).index(w) + 1},{w}"),
    "by a sampler's position": listing("Vial,Yield \uff08%\uff09", lambda well: f"P1-{well}"),
}


@pytest.fixture
def record(start, tmp_path):
    def recorded(text, readouts="yield", **wishes):
        campaign = start(readouts)
        campaign.suggest(wells=24, **wishes)
        (tmp_path / "export.csv").write_text(text, "utf-8")
        campaign.record(tmp_path / "export.csv")
        return campaign.results().set_index("well")

    return recorded


@pytest.mark.parametrize("form", FILES)
def test_each_value_reaches_its_own_well(record, form):
    assert record(FILES[form])["yield"].to_dict() == VALUES


def test_a_grid_may_be_part_of_the_plate(record):
    assert record(grid(columns=[5, 6]))["yield"].to_dict() == {w: v for w, v in VALUES.items() if w[1] in "56"}


def test_a_grid_s_corner_may_name_its_readout_and_unit(record):
    assert record(grid("Kd (uM)"), ["yield", "Kd:unit=nM,goal=minimise"])["Kd"].to_dict() == {
        w: 1000 * v for w, v in VALUES.items()
    }


def test_a_grid_s_column_is_not_dropped_in_silence(record):
    with pytest.warns(pb.PairBanditWarning, match="'x6' was left out"):
        record(grid().replace(",6\n", ",x6\n", 1))
    with pytest.raises(pb.InvalidInputError, match="two columns 5"):
        record(grid().replace(",6\n", ",5\n", 1))


def test_wells_of_several_plates_are_not_taken_for_one_in_silence(record):
    with pytest.warns(pb.PairBanditWarning, match="'Plate' names several plates"):
        record(listing("Plate,Well,Yield", lambda well: f"{1 + (well > 'C')},{well}"))
    with pytest.raises(pb.InvalidInputError, match="several trays"):
        record(listing("Well,Yield", lambda well: f"P{1 + (well > 'C')}-{well}"))


def test_a_control_may_have_a_name_of_its_own(start):
    campaign = start()
    plate = campaign.suggest(21, wells=24, controls="A1").assign(**{"yield": range(21)}).drop(columns="trial")
    controls = plate[:2].assign(well=["A1", "D6"], substrate=["DMSO", "staurosporine"], type=["", "pos ctrl"])
    done = campaign.record(pd.concat([plate, controls]))
    assert (done.added, done.controls) == (21, 2)
    with pytest.raises(pb.InvalidInputError, match="no level 'DMSO'"):
        campaign.record(controls[:1].assign(well="B1"))
    with pytest.raises(pb.InvalidInputError, match="no level 'ss1'"):
        campaign.record(plate[:1].drop(columns="well").assign(substrate="ss1", comment="standard conditions"))


def test_a_grid_that_could_be_a_matrix_of_items_is_pointed_out(tmp_path):
    (tmp_path / "grid.csv").write_text(grid())
    with pb.Campaign.create(tmp_path / "s.db", {"s": list("ABCD")}, {"n": range(1, 7)}, readouts="yield") as campaign:
        campaign.suggest(wells=24)
        with pytest.warns(pb.PairBanditWarning, match="not as a plate's wells"):
            campaign.record(tmp_path / "grid.csv")
