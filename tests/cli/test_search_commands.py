"""Ranges, mixtures, pools, pairs from one list and predictions, from the command line."""

import io
import json
from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest
from test_lab_commands import command  # noqa: F401

INIT = (
    "init s.db --factor ligand=XPhos,SPhos --factor temperature=60..120:step=5 --factor solvent=water+thf+toluene "
    "--constraint 'temperature + 100 * water <= 140' --readout yield --seed 0"
)


def test_settings_go_round(command):  # noqa: F811
    said = command(INIT)
    for words in (
        "temperature: from 60 to 120, in steps of 5",
        "Always: water + thf + toluene = 1",
        "ligand: 2 levels",
    ):
        assert words in said
    command("suggest s.db -n 16 -o plate.csv")
    plate = pd.read_csv("plate.csv")
    assert (plate["temperature"] + 100 * plate["water"]).max() <= 140 + 1e-9
    plate.loc[0, "temperature"] += 2
    plate.assign(**{"yield": plate["temperature"] * plate["thf"]}).to_csv("plate.csv", index=False)
    assert "1 amount other than planned" in command("record s.db plate.csv")
    assert "Use ligand " in command("answer s.db") and "Best measured settings" in command("best s.db")
    status = command("status s.db")
    assert "Range temperature: low=60, high=120, step=5" in status and "Left" not in status
    Path("new.csv").write_text("ligand,temperature,water,thf,toluene\nxphos,77.5,0,0.9,0.1\nXPhos,77.5,0,0.1,0.9\n")
    predicted = pd.read_csv(io.StringIO(command("predict s.db new.csv")))
    assert list(predicted)[-3:] == ["predicted", "low", "high"] and predicted["predicted"].diff().iloc[1] < -30
    assert len(json.loads(command("predict s.db new.csv --json"))["predictions"]) == 2
    assert "already exists" in command("predict s.db new.csv -o new.csv", code=1)
    assert "Added 1 level" in command("add s.db --factor ligand=dppf")
    command("report s.db")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--factor t=120..60", "is empty"),
        ("--factor t=0..10:scale=log", "above zero"),
        ("--factor m=a+b:a=0.6..1,b=0.6..1", "cannot sum to 1"),
        ("--factor a=0..1 --factor b=0..1 --constraint 'a * b < 1'", "not linear"),
        ("--factor a=0..1 --left b=x,y", "either factors"),
    ],
)
def test_bad_spaces_are_one_line(command, options, cause):  # noqa: F811
    said = command(f"init s.db {options}", code=1)
    assert cause in said and said.count("\n") == 1 and not Path("s.db").exists()


def test_init_offers_to_keep_to_a_table_that_is_no_crossing(command):  # noqa: F811
    table = pd.read_csv("my screen.csv")
    table[(table["ligand"] == table["ligand"].iloc[0]) == (table["temperature"] == 40)].to_csv("t.csv", index=False)
    line = "--table t.csv --left substrate --right ligand --right solvent --right temperature --readout yield"
    assert "start again with --only-seen" in command(f"init a.db {line}")
    assert "--only-seen" not in command(f"init b.db {line} --only-seen") + command(
        f"init c.db {line.replace('t.csv', repr('my screen.csv'))}"
    )


def test_a_table_of_numbers_is_guessed_to_be_of_settings(command):  # noqa: F811
    pd.DataFrame(
        {
            "a": [0.1 * n for n in range(30)],
            "b": [n * n % 31 / 7 for n in range(30)],
            "gap": [n * 7 % 30 + 0.5 for n in range(30)],
        }
    ).to_csv("t.csv", index=False)
    assert "--factor a --factor b --readout gap" in command("init s.db --table t.csv", code=1)
    assert "of 30 settings" in command(
        "backtest --table t.csv --factor a --factor b --readout gap --budget 10 --batch 5 --runs 2"
    )


def test_pairs_from_one_list(command):  # noqa: F811
    Path("drugs.csv").write_text("id,weight\n" + "".join(f"d{n},{n}\n" for n in range(6)))
    assert "6 items, paired with each other" in command("init s.db --left drugs.csv --symmetric")
    command("suggest s.db -n 15 -o plate.csv")
    pairs = pd.read_csv("plate.csv")[["left", "right"]].itertuples(index=False, name=None)
    assert set(pairs) == set(combinations([f"d{n}" for n in range(6)], 2))
