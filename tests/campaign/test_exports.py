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
    with pytest.warns(pb.PairBanditWarning, match="'x1' was left out"):
        record(grid().replace(",1,", ",x1,", 1))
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
        campaign.undo()
        campaign.record(tmp_path / "grid.csv", block=1)
        assert campaign.results().set_index("well")["yield"].to_dict() == VALUES


def reads(*titles, shift=0):
    blocks = [f"{title}\n{grid()}".replace(".5", f".{number + shift}") for number, title in enumerate(titles, 1)]
    return "\n".join(blocks)


def test_a_choice_of_block_is_remembered_for_that_layout_while_its_recording_stands(start, tmp_path):
    campaign, export = start(), tmp_path / "export.csv"

    def recorded(text, **options):
        export.write_text(text)
        done = campaign.record(export, **options)
        return done.blocks.how, done.plates, campaign.results()["yield"].iloc[-1]

    campaign.suggest(wells=24)
    with pytest.raises(pb.SeveralBlocksError, match=r"(?s)block=.*1: 450 nm.*2: 600 nm") as refusal:
        recorded(reads("450 nm 01/02/2026", "600 nm 01/02/2026"))
    assert [block.readings["A1"] for block in refusal.value.blocks] == ["11.1", "11.2"]
    assert recorded(reads("450 nm 01/02/2026", "600 nm 01/02/2026"), block=2) == ("asked", (1,), 37.2)
    campaign.suggest(wells=24)
    with pytest.raises(pb.SeveralBlocksError):
        recorded(reads("600 nm 01/02/2026", "450 nm 01/02/2026", shift=4))
    assert recorded(reads("450 nm 08/02/2026", "600 nm 08/02/2026", shift=2)) == ("remembered", (2,), 37.4)
    campaign.undo()
    campaign.undo()
    with pytest.raises(pb.SeveralBlocksError):
        campaign.record(export, batch=1)
    with pytest.raises(pb.InvalidInputError, match="no block 3"):
        campaign.record(export, batch=1, block=3)


def test_each_readout_may_have_its_own_block(start, tmp_path):
    campaign, export = start(["yield", "purity"]), tmp_path / "export.csv"
    campaign.suggest(wells=24)
    export.write_text(reads("first", "second", "third"))
    with pytest.raises(pb.InvalidInputError, match="say which: yield, purity"):
        campaign.record(export, block=1)
    assert campaign.record(export, block={"purity": 1, "Yield": 3}).added == 24
    campaign.suggest(wells=24)
    export.write_text(reads("first", "second", "third", shift=3))
    campaign.record(export)
    assert campaign.results()[["yield", "purity"]].iloc[[0, 24]].to_numpy().tolist() == [[11.3, 11.1], [11.6, 11.4]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (grid().replace(".5", ",5"), "more values than there are columns"),
        (listing("Well,Yield", str).replace(".5", ",5"), "put that in quotes|blocks"),
        (grid().replace(",", "  ").replace("  19.5", ""), "only spaces part its columns"),
        (grid().replace("19.5", "1O.5"), "not a number: '1O.5'"),
        (listing("Well,Yield", str).replace("B2", "B.b"), "no well 'B.b'"),
        (grid() + "\n" + "1.5,2.5,3.5,4.5,5.5,6.5,7.5\n" * 5, "whose wells cannot be told"),
    ],
)
def test_what_could_be_misread_is_refused(record, text, cause):
    with pytest.raises(pb.InvalidInputError, match=cause):
        record(text)


def test_a_list_that_names_each_well_for_each_wavelength_has_a_block_for_each(record):
    rows = [f"{well},{nm},{value + nm}" for well, value in VALUES.items() for nm in (450, 600)]
    with pytest.raises(pb.SeveralBlocksError, match=r"(?s)1: Abs, Wavelength 450.*A1 461.5.*2: Abs, Wavelength 600"):
        record("\n".join(["Well,Wavelength,Abs", *rows]))


def test_a_trial_s_well_is_a_trial_unless_its_type_says_otherwise(start):
    campaign = start()
    campaign.suggest(wells=24)
    names, types = ["standard conditions", "reference batch", "x"], ["sample", "standard conditions", "blank"]
    done = campaign.record(
        pd.DataFrame({"Well": ["A1", "A2", "A3"], "Sample": names, "Type": types, "yield": [5, 6, 0]})
    )
    assert (done.added, done.controls) == (2, 1)
