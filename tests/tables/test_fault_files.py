"""Small made-up files, one for each kind of fault, read as a user of the command line would."""

import json
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT

import pairbandit as pb
from pairbandit.cli import main
from pairbandit.tables.wells import ROW_NAMES, SHAPES

FILES = ROOT / "tests" / "faults" / "commands"


def plate(wells=96, more=0, rows=None, columns=None):
    """A value tells its well: 100 times the row plus the column."""
    height, width = SHAPES[wells]
    return {
        f"{ROW_NAMES[row - 1]}{column}": more + 100 * row + column
        for row in rows or range(1, height + 1)
        for column in columns or range(1, width + 1)
    }


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planned")
    for wells in (96, 384, 1536):
        with pb.Campaign.create(
            folder / f"{wells}.db", FILES / "compounds.csv", FILES / "targets.csv", seed=0
        ) as campaign:
            campaign.suggest(wells=wells)
    return folder


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    """Runs a command among the files, and gives its status and all that it said."""
    shutil.copytree(FILES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def ran(line):
        return main(line.split()), "".join(capsys.readouterr())

    return ran


@pytest.fixture
def record(planned, run):
    def recorded(line):
        name = line.split()[0].partition(".")[0]
        shutil.copy(planned / f"{name.rpartition('_')[2] if name[-1].isdigit() else 96}.db", "p.db")
        status, said = run(f"record p.db {line}")
        with pb.Campaign.open("p.db") as campaign:
            results = campaign.results()
        return status, said, dict(zip(results.get("well", ()), results["reward"]))

    return recorded


WHOLE = [
    "grid_then_map.csv", "grid_then_names.xlsx", "names_then_grid.txt", "no_row_letters.txt", "wells_across.txt",
    "aligned_with_spaces.txt", "list_with_footer.xlsx", "list_two_reads.xlsx --reward-column Read1",
    "dilutions_then_grid.xlsx --block 2", "grids_on_sheets.xlsx --sheet Raw",
]  # fmt: skip
READ = dict.fromkeys(WHOLE, plate()) | {
    "rows_lower_case_part_1536.csv": plate(1536, rows=range(1, 32, 6)),
    "rows_lower_case_1536.csv": plate(1536),
    "rows_two_letters_1536.csv": plate(1536),
    "wells_two_letters_1536.csv": plate(rows=range(1, 5), columns=range(1, 4)),
    "bare_grid_then_map_384.csv": plate(384),
    "three_columns.txt": plate(columns=range(1, 4)),
    "no_header_wells.csv": plate(rows=[1], columns=range(1, 4)),
}


@pytest.mark.parametrize("line", READ)
def test_an_export_with_one_block_reaches_its_wells(record, line):
    status, _, stored = record(line)
    assert (status, stored) == (0, READ[line])


@pytest.mark.parametrize(
    "name",
    [
        "reads_interleaved.txt",
        "list_two_reads.xlsx",
        "grids_stacked.csv",
        "reads_side_by_side.txt",
        "grids_on_sheets.xlsx",
    ],
)
def test_several_blocks_are_listed_and_each_can_be_chosen(record, name):
    status, said, stored = record(name)
    assert (status, stored) == (1, {}) and "2 blocks" in said and "--block" in said
    assert "\n  1: " in said and "(96 wells: A1 10101," in said
    assert [record(f"{name} --block {number}")[2] for number in (1, 2)] == [plate(), plate(more=10_000)]


@pytest.mark.parametrize("name", ["overflow.txt", "over.xlsx"])
def test_an_overflow_is_a_limit_and_another_word_is_no_result(record, name):
    _, said, stored = record(name)
    assert [value for well, value in stored.items() if str(value) != f"{plate()[well]:.1f}"] == [">812"]
    assert len(stored) == 95 and "1 well overflowed" in said and "1 well with a word" in said


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("empty_map.csv", "holds no reading"),
        ("header_only.csv", "a header but no rows"),
        ("no_header_pairs.csv", "has no header"),
    ],
)
def test_results_are_refused_with_their_cause(record, name, cause):
    status, said, stored = record(name)
    assert (status, stored) == (1, {}) and cause in said and said.count("\n") == 1


@pytest.mark.parametrize("verb", ["relate", "forbid"])
def test_a_header_alone_is_refused_by_every_command(record, run, verb):
    record("header_only.csv")
    assert "a header but no rows" in run(f"{verb} p.db header_only.csv")[1]


def test_a_dataframe_with_no_rows_records_and_forbids_nothing(tmp_path):
    left, right = pd.DataFrame({"id": ["a", "b"]}), pd.DataFrame({"id": ["x", "y"]})
    empty = pd.DataFrame(columns=["left", "right", "reward"])
    with pb.Campaign.create(tmp_path / "c.db", left, right) as campaign:
        assert (campaign.record(empty).added, campaign.forbid(empty)) == (0, 0)
        assert campaign.record(campaign.suggest(2).assign(reward=1.0).iloc[:0]).added == 0


def items(run, options):
    status, said = run(f"init c.db --right solvent=THF,DMF --left {options}")
    if status:
        return None, said
    with pb.Campaign.open("c.db") as campaign:
        ids = campaign.space().factors[0].ids
    Path("c.db").unlink()
    return ids, said


@pytest.mark.parametrize(
    ("name", "encoding", "item"),
    [
        ("shift_jis.csv", "shift_jis", "触媒甲"),
        ("cp1251.csv", "cp1251", "этанол"),
        ("lone_returns.csv", "cp1252", "25°C"),
    ],
)
def test_an_assumed_encoding_is_shown_and_another_can_be_named(run, name, encoding, item):
    ids, said = items(run, name)
    assert "is not Unicode, so it was read as" in said and repr(ids[0]) in said and "--encoding" in said
    ids, said = items(run, f"{name} --encoding {encoding}")
    assert item in ids and "warning" not in said
    assert "there is no encoding 'klingon'" in items(run, f"{name} --encoding klingon")[1]


@pytest.mark.parametrize("name", ["return_in_id.csv", "escape_in_id.csv"])
@pytest.mark.parametrize("out", ["plate.csv", "plate.xlsx"])
def test_a_plate_whose_ids_hold_control_characters_comes_back(run, name, out):
    run(f"init c.db --left {name} --right solvent=THF,DMF")
    run(f"suggest c.db -n 6 -o {out}")
    assert run(f"record c.db {out}")[0] == 0


def test_lists_of_items(run):
    ids, said = items(run, "escaped_return.xlsx")
    assert ids[0] == "a" and "a category with 2 levels" in said
    assert "save it as an ordinary" in items(run, "strict.xlsx")[1]
    assert "a category with 250 levels" in items(run, "many_levels.csv")[1]
    assert (
        items(run, "no_header_words.csv")[0] is None
        and "'ether' is also a value" in items(run, "no_header_words.csv")[1]
    )
    ids, said = items(run, "type_row_words.csv")
    assert "string" not in ids and "it holds types" in said


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("mixed_units_apart.csv --left Molecule --right Target --readout Value:goal=minimise", 1, "is in %, not in nM"),
        ("large_ids.parquet --left compound --right target --readout signal", 0, "compound (left): 4 levels"),
        ("type_row_table.csv --left substrate --right catalyst --readout yield", 0, "Recorded 4 results"),
        ("hint.csv", 1, "--readout yield\n"),
        ("no_header_table.csv", 1, "has no header"),
        ("no_header_table.csv --left S1 --right Pd --readout 41", 1, "has no header"),
    ],
)
def test_one_table(run, options, status, words):
    ended, said = run(f"init c.db --table {options}")
    assert ended == status and words in said


def test_values_of_several_kinds_are_not_pooled(tmp_path):
    table, readout = pd.read_csv(FILES / "mixed_types.csv"), "Activity Value:goal=minimise"
    for rows in (table, table[table["Activity Units"] == "nM"]):
        with pytest.raises(pb.InvalidInputError, match=r"'Activity Type' has \d kinds of value \(IC50, Ki"):
            pb.Campaign.create(tmp_path / "c.db", "Molecule", "Target", table=rows, readouts=readout)


def test_a_header_loses_the_apostrophe_that_guards_it(run):
    run("init c.db --left substrate=S1,S2 --right catalyst=Pd,Ni --readout yield --readout=-logKd")
    run("record c.db minus_readout.csv")
    with pb.Campaign.open("c.db") as campaign:
        assert campaign.results()["-logKd"].tolist() == [6.5, 7.5]


def test_a_limit_that_no_pair_keeps_is_said_first_and_the_best_keeps_the_limit(run):
    start = "--table limit_never_kept.csv --left substrate --right catalyst --readout yield --readout impurity:at_most="
    run(f"init none.db {start}5")
    assert json.loads(run("answer none.db --json")[1])["verdict"] == "none_qualifies"
    run(f"init some.db {start}18")
    table = pd.read_csv("limit_never_kept.csv")
    assert (
        json.loads(run("status some.db --json")[1])["best"]["reward"] == table["yield"][table["impurity"] <= 18].max()
    )


def test_a_suggested_command_runs_in_a_folder_with_a_space(tmp_path, capsys):
    (folder := tmp_path / "my screens").mkdir()
    assert main(["init", str(folder / "a b.db"), "--left", "x=1,2,3,4,5", "--right", "y=a,b,c,d"]) == 0
    words = shlex.split(capsys.readouterr().out.rpartition("Next: pairbandit")[2])
    assert main([*words[:-1], str(folder / "plate 1.csv")]) == 0
    assert main(shlex.split(capsys.readouterr().err.rpartition("then: pairbandit")[2])) == 0
