"""Lists, results and logs that are easy to misread give the right value, or a line that names the fault."""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support import ROOT

import pairbandit as pb
from pairbandit.cli import main
from pairbandit.ingest.measurements import Reading, read_measurements
from pairbandit.offline.log_tables import LogColumns, read_log
from pairbandit.searchspace.space import Side, Space
from pairbandit.tables.encoding import Encoding
from pairbandit.tables.ids import IdIndex

pytestmark = pytest.mark.filterwarnings("error::pairbandit.errors.PairBanditWarning")
FAULTS = ROOT / "tests" / "faults"
SIDES = IdIndex("left", ["S01", "S02", "S04", "S05"]), IdIndex("right", ["Pd-A", "Ni-B", "Cu-C"])
LOGGED = pb.Items(None, ["u1", "u2"]), pb.Items(None, ["c1", "c2"]), LogColumns()
PLATE = "left,right,reward\nS01,Pd-A,{}\nS02,Ni-B,{}\n"


def read_outcomes(source, *lists):
    space = Space([Side.of_items(ids.side, pb.Items(None, ids.ids)) for ids in lists], [pb.Readout("reward")])
    read = read_measurements(source, space, Reading())
    rows, columns = read.identity.levels.T
    return SimpleNamespace(
        rows=rows, columns=columns, rewards=read.values.rewards[:, 0], failed=read.values.failed[:, 0],
        trials=read.identity.trials, reward_column=read.headers.get("reward"),
    )  # fmt: skip


@pytest.fixture
def table(tmp_path):
    """The path of a sample file, given its name, or of a new file, given its text."""

    def path_of(source):
        if "\n" not in source:
            return FAULTS / source
        (tmp_path / "table.csv").write_bytes(source.encode())
        return tmp_path / "table.csv"

    return path_of


def warned(message):
    return pytest.warns(pb.errors.PairBanditWarning, match=message)


def column_of(*cells):
    return "id,x\n" + "".join(f'{name},"{cell}"\n' for name, cell in zip("ABCDEF", cells))


@pytest.mark.parametrize(
    ("source", "ids"),
    [
        ("utf8_bases.csv", ("K₂CO₃", "KOH", "DBU")),
        ("\ufeffid\nK₂CO₃\n", ("K₂CO₃",)),
        ("pandas_index.csv", ("101", "205", "307")),
        ("Unnamed: 0,price,userId\n7,2.5,101\n3,1.5,205\n", ("101", "205")),
        (",solvent,name\n0,THF,a\n1,THF,b\n", ("a", "b")),
        (",temp\n0,20\n1,40\n", ("0", "1")),
        (",solvent\n101,THF\n205,DMF\n", ("101", "205")),
        ("compound name\ncompound 1\ncompound 2\n", ("compound 1", "compound 2")),
        ("id\n#1 red\n#2 blue\n", ("#1 red", "#2 blue")),
        ("name,age\nAnn,30\nMax,40\n", ("Ann", "Max")),
        ("pooling,id\nmax,a\nmean,b\n", ("a", "b")),
        ("id,bp\nwater,100\n\nTHF,66\nmethyl butyl ether,70\n", ("water", "THF", "methyl butyl ether")),
    ],
)
def test_the_ids_are_as_typed(table, source, ids):
    assert pb.Items.from_table(table(source)).ids == ids


@pytest.mark.parametrize(
    ("source", "features"),
    [
        ("utf8_minus.csv", [[-10, -20, -78, 0]]),
        ("merged_numbers.xlsx", [[0, 1, 0, 1], [1, 0, 1, 0], [20, 20, 100, 100]]),
        ("merged_words.xlsx", [[0, 0, 1, 1], [1, 1, 0, 0], [20, 40, 60, 80]]),
        ("units_in_cells.csv", [[20, 40, 60, 80], [0.1, 0.2, 0.5, 0.1]]),
        ("durations.xlsx", [[1, 2, 8, 16]]),
        ("absent_reagent.csv", [[0, 1, 2, 3]]),
        ("pandas_index.csv", [[2.5, 1.5, 4]]),
        ("Unnamed: 0,id,x\n0,a,5\n1,b,6\n", [[5, 6]]),
        ("id;mw\nA;1.234\nB;950,5\n", [[1234, 950.5]]),
        ("id;mw\nA;1,234\nB;2\n", [[1.234, 2]]),
        (column_of("n/a", "None", 3, 6), [[3, 0, 3, 6]]),
        (column_of("Pd", "none", "", "Pd"), [[0, 0, 1, 0], [0, 1, 0, 0], [1, 0, 0, 1]]),
        (column_of("30 min", "2 h", "16h", "0"), [[0.5, 2, 16, 0]]),
        (column_of("1 M", "0.5 M", "50 mM"), [[1, 0.5, 0.05]]),
        (column_of("\u201378 °C", "25°C", "60 C"), [[-78, 25, 60]]),
        (column_of("1:30:00", "1 days 02:00:00"), [[1.5, 26]]),
        (column_of("$5", "$1,200.50"), [[5, 1200.5]]),
        (column_of("1 room", "3 rooms"), [[1, 3]]),
        (column_of("\uff11\uff0e\uff15", "\uff12"), [[1.5, 2]]),
        (column_of("2 MeTHF", "THF"), [[1, 0], [0, 1]]),
        (column_of("1a", "2b", "1a"), [[1, 0, 1], [0, 1, 0]]),
        (column_of("Action|Comedy", "Drama", "comedy"), [[1, 0, 0], [1, 0, 1], [0, 1, 0]]),
        (column_of("['a', 'b']", "['b']"), [[1, 0], [1, 1]]),
        (column_of("[0.5, 1]", "[1.5 3. ]", ""), [[0.5, 1.5, 1], [1, 3, 2]]),
    ],
)
def test_the_features_are_those_meant(table, source, features):
    assert pb.Items.from_table(table(source)).features.T.tolist() == features


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("thousands_de.csv", "'1.234' in row 2, column 'mw' could be a decimal or a number of thousands"),
        ("id\tmw\nA\t1.234\nB\t950\n", "'1.234' in row 2"),
        ("headerless.txt", "no header"),
        ("S01\nS02\nS03\n", "no header"),
        ("Nc1ccccc1\nCCO\n", "no header"),
        ("name mass\na 1\nb 2\n", "only spaces between its columns"),
        ("ids_made_dates.xlsx", "changed an id into a date: '2026-03-01 00:00:00' in row 2"),
        ("smiles_with_space.csv", "a space cuts.*'c1ccccc1 Br' in row 2.*in row 3"),
        (column_of("20 C", "40 C", "300 K"), "units are mixed: '300 K' in row 4"),
        (column_of("5 mM", "2"), "units are mixed: '2' in row 3"),
        (column_of("8.2e162", 1), "too large: '8.2e162' in row 2"),
        (column_of("#DIV/0!", "#DIV/0!", 1), "not a number: '#DIV/0!' in row 2"),
        (column_of("[0.5, 1]", "[0.5]"), "row 3, column 'x' has 1 numbers where the others have 2"),
        (column_of("[0.5 ... 1]", "[0.2 ... 2]"), "row 2, column 'x' was cut short"),
    ],
)
def test_an_ambiguous_list_is_refused(table, source, message):
    with pytest.raises(pb.InvalidInputError, match=message):
        pb.Items.from_table(table(source))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("footer.csv", "row 6, 'Totals'"),
        ("id,temp\nA,20\nB,40\nC,60\nMean,40\nSD,20\n", "row 5, 'Mean'; row 6, 'SD'"),
        ("id,temp\nA,20\nB,40\nC,60\n-----\n", "row 5"),
        ("id,temp\nA,20\nB,40\nC,60\n\nExported by Ann\n(3 rows)\n", "row 6.*row 7"),
        ("id,temp\n,°C\nA,20\nB,40\nC,60\n", "row 2 was left out, as it holds units"),
        ("id,temp\n,-\nA,20\nB,40\nC,60\n", "row 2 was left out"),
        ("id,temp\nunits,kcal/mol\nA,20\nB,40\nC,60\n", "row 2 was left out"),
    ],
)
def test_a_list_s_footer_or_units_are_left_out_with_a_note(table, source, message):
    with warned(message):
        items = pb.Items.from_table(table(source))
    assert items.ids == ("A", "B", "C") and items.features.tolist() == [[20], [40], [60]]


@pytest.mark.parametrize(
    ("source", "message"), [("id\n1-Mar\nTP53\n", "into a date: '1-Mar'"), ("id\nA\nTotal\nB\n", "'Total' in row 3")]
)
def test_a_doubtful_id_is_kept_with_a_note(table, source, message):
    with warned(message):
        assert list(pb.Items.from_table(table(source)).ids) == source.split()[1:]


def test_stereoisomers_differ(table):
    assert len(np.unique(pb.Items.from_table(table("stereo.csv")).features, axis=0)) == 4


def test_molecules_that_cannot_be_told_apart_are_counted(table):
    items = pb.Items.from_table(table("id,smiles\na,CCCCCCCCOCCCCCCCCCC\nb,CCCCCCCCCOCCCCCCCCC\nc,CCO\nd,OCC\n"))
    assert "2 different molecules have the same descriptors" in items.encoding.describe()["smiles"]


def test_smiles_alone_are_both_ids_and_descriptors(table):
    items = pb.Items.from_table(table("smiles_only.csv"))
    assert items.ids[1] == "Nc1ccccc1" and items.features[1, 0] == pytest.approx(93.13, abs=0.01)
    assert items.encoding.describe()["smiles"].startswith("the ids, and SMILES")
    assert pb.Items.from_table(table("smiles\nNc1ccccc1\n"), like=items).features[0, 0] == items.features[1, 0]


def test_smiles_are_still_ids_without_rdkit(table, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    with warned(r"\[chem\]"):
        assert pb.Items.from_table(table("smiles_only.csv")).dimension == 0


def test_none_as_a_smiles_is_a_level_of_its_own(table):
    ethanol, amine, none, unknown = pb.Items.from_table(table("id,smiles\na,CCO\nb,CCN\nc,none\nd,\n")).features
    assert none.tolist() == [0] * (len(none) - 1) + [1] and ethanol[-1] == amine[-1] == 0 and unknown[0] > 0


def test_another_version_of_rdkit_is_noted(table, monkeypatch):
    from rdkit import rdBase

    items, made_by = pb.Items.from_table(table("stereo.csv")), rdBase.rdkitVersion
    assert f"RDKit {made_by}" in items.encoding.describe()["smiles"]
    monkeypatch.setattr(rdBase, "rdkitVersion", "2099.03.1")
    with warned(f"RDKit {made_by}, and these by 2099.03.1"):
        np.testing.assert_array_equal(pb.Items.from_table(table("stereo.csv"), like=items).features, items.features)


def test_rules_stored_without_the_newer_keys_encode_as_they_did(table):
    counts = {"missing": 0, "constant": False}
    number = {"name": "x", "kind": "number", "kept": [0], "fill": [2.0], **counts}
    smiles = {"name": "smiles", "kind": "smiles", "kept": list(range(525)), "fill": [7.0] * 525, **counts}
    assert pb.Items.from_table(table(column_of("none", 1)), Encoding("id", [number])).features.tolist() == [[2], [1]]
    r, s, e, z = pb.Items.from_table(table("stereo.csv"), Encoding("id", [smiles])).features
    assert (r == s).all() and (e == z).all()
    assert (pb.Items.from_table(table("id,smiles\na,none\n"), Encoding("id", [smiles])).features == 7).all()
    counted = pb.Items.from_table(table("pandas_index.csv"), Encoding("", [number | {"name": "item_id"}]))
    assert counted.ids == ("0", "1", "2") and counted.features.tolist() == [[101], [205], [307]]


def test_later_items_are_converted_to_the_earlier_unit(table):
    earlier = pb.Items.from_table(table(column_of("1 h", "2 h")))
    assert earlier.encoding.describe()["x"] == "numbers in h"
    assert pb.Items.from_table(table(column_of("30 min")), like=earlier).features.tolist() == [[0.5]]
    with pytest.raises(pb.InvalidInputError, match="'5 g' in row 2.* is not in 'h'"):
        pb.Items.from_table(table(column_of("5 g")), like=earlier)


def test_a_column_of_lists_becomes_features(tmp_path):
    frame = pd.DataFrame({"id": ["a", "b", "c"], "embedding": [[0.5, 1], [2, 3], [4, 5]], "tags": [["x"], [], ["y"]]})
    frame.to_parquet(tmp_path / "items.parquet")
    items = pb.Items.from_table(frame)
    assert items.features.tolist() == [[0.5, 1, 1, 0], [2, 3, 0, 0], [4, 5, 0, 1]]
    pb.save(items.encoding, tmp_path / "encoding")
    for like in (None, pb.load(tmp_path / "encoding")):
        np.testing.assert_array_equal(pb.Items.from_table(tmp_path / "items.parquet", like).features, items.features)


def test_sequences_give_their_length_and_composition(table):
    items = pb.Items.from_table(table(column_of("A" * 10 + "K" * 10, "A" * 30 + "W" * 10, "MK" * 8)))
    assert items.features.tolist() == [[20, 0.5, 0.5, 0, 0], [40, 0.75, 0, 0, 0.25], [16, 0, 0.5, 0.5, 0]]


@pytest.mark.parametrize(
    ("source", "rewards"),
    [
        ("multiline_note.csv", [5, 6]),
        (PLATE.format("PENDING", 2), [np.nan, 2]),
        (PLATE.format("none", 2), [np.nan, 2]),
        (PLATE.format("TRUE", "false"), [1, 0]),
        (PLATE.format("85%", 60), [85, 60]),
        (",left,right,reward\n0,S01,Pd-A,1\n1,S02,Ni-B,2\n", [1, 2]),
        (",id,Pd-A,Ni-B\n0,S01,1,2\n", [1, 2]),
        ("left,right,reward,well\nS01,Pd-A,1,A1\nS01,Pd-A,2,A2\n", [1, 2]),
    ],
)
def test_the_rewards_are_those_meant(table, source, rewards):
    np.testing.assert_array_equal(read_outcomes(table(source), *SIDES).rewards, rewards)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("unsaved_formula.xlsx", "row 2, column 'reward' is a formula with no saved value"),
        ("mixed_percent.xlsx", "only some cells are percentages: 0.5 in row 4, column 'reward'"),
        (PLATE.format("85%", 0.5), "only some cells are percentages"),
        ("id,Pd-A,Ni-B\nS01,85%,0.5\n", "only some cells are percentages"),
        (PLATE.format("8.2e162", 1), "too large: '8.2e162' in row 2"),
        (PLATE.format("FALSE", 85), "not a number: 'FALSE' in row 2"),
        ('left,right,reward,notes\nS01,Pd-A,1,"\nS02,Ni-B,2,"\n', "row 2: a quotation mark"),
        ("left,right,predicted,sd\nS01,Pd-A,1,2\n", "has no column 'reward'; add it"),
        (
            "left,right,predicted,a,b\nS01,Pd-A,1,2,3\n",
            "has no column 'reward'; say which holds the results: a, b .reward_column=",
        ),
    ],
)
def test_ambiguous_results_are_refused(table, source, message):
    with pytest.raises(pb.InvalidInputError, match=message):
        read_outcomes(table(source), *SIDES)


@pytest.mark.parametrize(
    "source",
    [
        PLATE.format(1, 2) + "Total,,3\n",
        PLATE.format(1, 2) + "\n,Average,1.5\n",
        PLATE.format(1, 2).replace("reward\n", "reward\n,,%\n"),
        "id,Pd-A,Ni-B,Sum\nS01,1,2,3\nSum,1,2,3\n",
    ],
)
def test_totals_or_units_are_left_out_of_results_with_a_note(table, source):
    with warned("left out"):
        assert read_outcomes(table(source), *SIDES).rewards.tolist() == [1, 2]


def test_an_item_named_like_a_total_keeps_its_result(table):
    left = IdIndex("left", ["S01", "Total"])
    assert read_outcomes(table(PLATE.format(1, 2).replace("S02", "Total")), left, SIDES[1]).rows.tolist() == [0, 1]


def test_repeats_that_differ_in_a_third_factor_are_named(table):
    ligands, bases = pd.DataFrame({"id": ["XPhos", "SPhos"]}), pd.DataFrame({"id": ["KOH", "CsF"]})
    with warned(r"differ in 'solvent' \(rows 2 and 3\)"):
        pb.backtest(ligands, bases, table("three_factors.csv"), "uniform", budget=1, runs=1, reward_column="yield")
    with warned("differ in 'solvent'"):
        read_outcomes(table("id,solvent,Pd-A\nS01,THF,100\nS01,DMF,0\n"), *SIDES)


@pytest.mark.parametrize(
    ("matrix", "long"),
    [
        ("matrix_repeated_id.csv", "S01,Pd-A,1\nS01,Ni-B,2\nS01,Pd-A,30\nS01,Ni-B,40\n"),
        ("id,Pd-A,Pd-A\nS01,1,30\n", "S01,Pd-A,1\nS01,Pd-A,30\n"),
    ],
)
def test_a_matrix_with_a_repeated_id_reads_as_the_long_table(table, matrix, long):
    wide, tall = (read_outcomes(table(source), *SIDES) for source in (matrix, "left,right,reward\n" + long))
    for part in ("rows", "columns", "rewards", "failed", "trials"):
        assert list(getattr(wide, part)) == list(getattr(tall, part))
    assert (wide.reward_column, tall.reward_column) == (None, "reward")


def test_the_column_taken_as_the_reward_is_named(table):
    plate = table("plate_without_reward.csv")
    with warned("'temperature' was taken for it"):
        assert read_outcomes(plate, *SIDES).reward_column == "temperature"
    with warned("'temperature' was taken for it"):
        pb.backtest(*(pb.Items(None, side.ids) for side in SIDES), plate, "uniform", budget=1, runs=1)


def test_the_sheet_that_fits_is_read_and_another_can_be_named(table, tmp_path, capsys):
    with warned("'Sheet1' was read, and not 'Sheet2'"):
        assert read_outcomes(table("plate_second_sheet.xlsx"), *SIDES).rewards.tolist() == [1, 2, 3]
    assert pb.Items.from_table(table("plate_second_sheet.xlsx"), sheet="sheet2").features.tolist() == [[300]]
    with pd.ExcelWriter(tmp_path / "days.xlsx") as book:
        for day, reward in (("Monday", 1), ("Tuesday", 2)):
            pd.DataFrame({"Pd-A": [reward]}, index=["S01"]).to_excel(book, sheet_name=day)
    command = ["backtest", f"--outcomes={tmp_path / 'days.xlsx'}", "--budget=1", "--runs=1", "--policy=uniform"]
    for side in SIDES:
        (tmp_path / side.side).write_text("\n".join(["id", *side.ids]))
        command.append(f"--{side.side}={tmp_path / side.side}")
    for options, message in (([], "(Monday, Tuesday); say which to read (--sheet)"), (["--sheet=x"], "its sheets are")):
        assert main([*command, *options]) != 0 and message in capsys.readouterr().err
    assert main([*command, "--sheet=Tuesday", "--json"]) == 0 and '"hit_threshold": 2' in capsys.readouterr().out


def test_true_and_false_in_a_log_are_one_and_zero(table):
    assert read_log(table("bool_log.csv"), *LOGGED).rewards.tolist() == [1, 0, 0]


def test_a_propensity_in_percent_is_a_fraction(table):
    log = "left,right,reward,propensity\n{0}u1,c1,1,{1}\nu2,c2,0,{1}\n"
    for source in ("percent_propensity.xlsx", log.format("", "0.50%")):
        assert read_log(table(source), *LOGGED).propensities.tolist() == [0.005, 0.005]
    with warned("holds units"):
        assert read_log(table(log.format(",,,%\n", 0.5)), *LOGGED).propensities.tolist() == [0.005, 0.005]


def test_a_hint_offers_no_forecast_and_no_column_in_use(table):
    with pytest.raises(pb.InvalidInputError, match="has no column 'reward'; its columns"):
        read_log(table("left,right,predicted,sd,propensity\nu1,c1,1,1,1\n"), *LOGGED)


def test_windows_1252_is_assumed_and_said():
    with pytest.warns(pb.PairBanditWarning, match="read as windows-1252, which gives '25°C'"):
        assert pb.Items.from_table(FAULTS / "cp1252_degrees.csv").ids == ("25°C", "60°C", "80°C", "100°C")
