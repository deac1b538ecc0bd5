"""A screen with factors, from the command line."""

import json
import shlex

import pandas as pd
import pytest
from lab_screen import LEFT, RIGHT, TRUTH, measured

import pairbandit as pb
from pairbandit.cli import main, options
from pairbandit.cli.printing import shown_apart


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TRUTH.drop(columns="cost").to_csv("my screen.csv", index=False)

    def printed(line, code=0):
        assert main(shlex.split(line)) == code, capsys.readouterr().err
        return "".join(capsys.readouterr())

    return printed


@pytest.mark.parametrize("line", ["init s.db", "backtest"])
def test_a_table_alone_shows_its_columns_and_a_command_that_works(command, line):
    shown = command(f"{line} --table 'my screen.csv'", code=1)
    assert "temperature  3" in shown
    assert "96" in command(shown.partition("Try: pairbandit ")[2].splitlines()[0] + " --runs 1" * (line == "backtest"))


def test_repeated_sides_are_crossed_and_a_plate_goes_round(command):
    pd.DataFrame({"id": ["XPhos", "SPhos", "PPh3", "dppf"], "cone": [210, 200, 145, 170]}).to_csv(
        "ligand.csv", index=False
    )
    sides = (
        "--left substrate=s1,s2,s3,s4 --right ligand.csv --right solvent=THF,1,4-dioxane --right temperature=40,60,100"
    )
    assert "solvent (right): 2 levels" in command(f"init s.db {sides} --readout yield:unit=%,bounds=0..100 --seed 0")
    command("suggest s.db --wells 24 --controls 2 --where solvent=1,4-dioxane,THF --max-per ligand=6 -o plate.csv")
    export = (
        measured(pd.read_csv("plate.csv"))[["well", "yield"]].astype(object).set_axis(["Well", "Yield (%)"], axis=1)
    )
    export.iloc[0, 1] = "n.d."
    export.to_csv("export.csv", index=False)
    said = command("record s.db export.csv --nd failed")
    assert all(
        part in said for part in ("column 'Yield (%)'", "known by Well, as on plate 1", "n.d. for a failure", "21 new")
    )
    command("aim s.db general")
    answer = json.loads(command("answer s.db --json"))
    assert answer["summary"] in command("answer s.db") and answer["answer"][0]["ligand"] == "XPhos"
    assert "1 level" in command("add s.db --right solvent=DMF") + command("retire s.db --where ligand=dppf")
    assert "16 more pairs" in command("forbid s.db --where solvent=DMF --where temperature=100")
    assert "Never together: solvent=DMF, temperature=100" in command("status s.db")
    assert {row["factor"] for row in json.loads(command("best s.db --json"))["effects"]} == set(TRUTH.columns[:4])
    command("report s.db")
    for _ in range(2):
        command("export s.db -o results.xlsx")


@pytest.mark.parametrize(
    ("text", "levels"),
    [
        ("40,60,100", [40, 60, 100]),
        ("0.1, 0.25", [0.1, 0.25]),
        ("-78,0,none", ["-78", "0", "none"]),
        (
            "THF,1,4-dioxane,N,N-dimethylacetamide,1,2,4-TCB",
            ["THF", "1,4-dioxane", "N,N-dimethylacetamide", "1,2,4-TCB"],
        ),
        ("L1,2-MeTHF,007", ["L1", "2-MeTHF", "007"]),
        ("a,b;c", ["a,b", "c"]),
    ],
)
def test_typed_levels_are_split_as_a_chemist_means_them(text, levels):
    assert options.factor(f"x={text}") == {"x": levels}


def test_small_and_close_numbers_are_printed_in_full(command):
    rows = pd.DataFrame({"left": ["a", "b", "c"], "right": "x", "reward": [2.3e-11, 1000.16, 1000.09]})
    with pb.Campaign.create("s.db", rows[["left"]], rows[["right"]][:1]) as campaign:
        campaign.record(rows)
    assert json.loads(command("best s.db --json"))["measured"][2]["reward"] == 2.3e-11
    assert "1000.2" in command("best s.db") and "1000.1" in command("best s.db")
    assert shown_apart([1000.16, 1000.09]) == ["1000.16", "1000.09"] and shown_apart([0.123456, 55.0]) == [
        "0.1235",
        "55",
    ]


def test_a_backtest_reports_the_loss_of_an_aim(command):
    sides = "--left substrate --right ligand --right solvent --right temperature --readout yield"
    found = json.JSONDecoder().raw_decode(
        command(f"backtest --table 'my screen.csv' {sides} --aim each --budget 24 --batch 8 --runs 8 --json")
    )[0]
    ours, random = found["policies"]
    losses = pb.backtest(LEFT, RIGHT, table=TRUTH, readouts="yield", aim="each", budget=24, batch=8, runs=8).losses
    assert found["aim"] == "each" and 0 < ours["loss"] < 1
    assert [ours["loss"], random["loss"]] == pytest.approx([own.mean() for own in losses.values()])


def test_init_says_what_became_of_every_column_and_of_n_d(command):
    table = TRUTH.astype({"yield": object}).rename(columns={"yield": "Yield (%)"})
    table.loc[0, "Yield (%)"], table.loc[1, "Yield (%)"] = "n.d.", None
    table.to_csv("old.csv", index=False)
    sides = "--left substrate --right ligand --right solvent --right temperature"
    said = command(f"init s.db --table old.csv {sides} --nd failed --readout yield")
    assert all(
        part in said for part in ("column 'Yield (%)'", "notes: cost", "n.d. for a failure", "1 failed; 1 left empty")
    )


@pytest.mark.parametrize("cost", ["cost:goal=minimise", "cost:at_most=7"])
@pytest.mark.parametrize("aim", ["pairs", "each"])
def test_an_answer_shows_each_figure_once(command, cost, aim):
    TRUTH[::3].to_csv("both.csv", index=False)
    sides = "--left substrate --right ligand --right solvent --readout yield:bounds=0..100"
    command(f"init s.db --table both.csv {sides} --readout {cost} --aim {aim}")
    summary, _, header = command("answer s.db").splitlines()[:3]
    assert "low yield" in header and "predicted" not in header
    assert ("its own trade-off" in summary) == (aim == "each" and "goal" in cost)
    assert "predicted" in command("answer s.db --json") and "bounds=0..100" in command("status s.db")


def test_changing_course_takes_levels_by_factor_and_says_when_a_readout_is_new(command):
    TRUTH.to_csv("both.csv", index=False)
    command(
        "init s.db --table both.csv --left substrate --right ligand --right temperature --readout yield --no-repeats"
    )
    assert "Retired 1 level" in command("retire s.db --right ligand=XPhos")
    assert "are numbers, so write one for 'rt'" in command("add s.db --right temperature=rt", code=1)
    said = command("readout s.db cost:goal=minimise")
    assert "Added the readout cost, beside yield" in said and "record its table again" in said
    command("add s.db --right temperature=80")
    assert "Ask for 12 trials or fewer" in command("suggest s.db --wells 24", code=1)


def test_a_workbook_with_no_results_in_its_list_points_to_its_other_sheets(command):
    command("init s.db --left s=a,b --right l=X,Y --readout Kd:unit=nM,goal=minimise")
    command("suggest s.db -n 4 --wells 24 -o plate.xlsx")
    said = command("record s.db plate.xlsx")
    assert "--sheet" in said and "Took Kd to be in nM" in said
