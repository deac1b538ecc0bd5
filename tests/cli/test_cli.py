import json

import pandas as pd
import pytest
from support import filled

from pairbandit.cli import main


@pytest.fixture(autouse=True)
def beside_the_campaign(campaign, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sugest screen.db", "suggest"),
        ("status missing.db", "missing.db"),
        ("suggest screen.db -n many", "--count"),
        ("suggest screen.db -n 0", "number of pairs"),
        ("suggest screen.db -n 21 --max-per-left 1", "20"),
        ("suggest screen.db -o plate.docx", ".xlsx"),
        ("record screen.db missing.csv", "missing.csv"),
        ("cancel screen.db T99", "not a pending trial"),
        ("retire screen.db --left S99", "S99"),
        ("undo screen.db", "no recording"),
        ("best screen.db", "no results"),
        ("export screen.db -o screen.db", "already exists"),
        ("report screen.db -o screen.db", ".html"),
        ("simulate screen.db --out out", "TOML"),
        ("reproduce figure-3 --out out", "figure-1"),
    ],
)
def test_a_mistake_is_one_line_and_a_failing_exit(capsys, command, message):
    assert main(command.split()) != 0
    printed = capsys.readouterr()
    assert printed.out == "" and printed.err.count("\n") == 1 and message in printed.err


@pytest.mark.parametrize(
    ("command", "missing"),
    [("status", "argument"), ("record screen.db", "argument"), ("simulate spec.toml", "option '--out'")],
)
def test_a_missing_required_argument_is_one_line_and_exit_code_2(capsys, command, missing):
    assert main(command.split()) == 2
    printed = capsys.readouterr()
    assert printed.out == "" and printed.err.count("\n") == 1 and f"Missing {missing}" in printed.err


def test_a_printed_plate_goes_round_and_out_again(capsys, tmp_path):
    assert main(["suggest", "screen.db", "-n", "5"]) == 0
    (tmp_path / "plate.csv").write_text(capsys.readouterr().out)
    plate = filled(pd.read_csv("plate.csv"))
    plate.to_csv("plate.csv", sep=";", decimal=",")
    for command in ("record screen.db plate.csv", "export screen.db -o all.csv", "export screen.db -o all.csv"):
        assert main(command.split()) == 0
    assert pd.read_csv("all.csv")[["left", "right", "reward"]].equals(plate[["left", "right", "reward"]])
    assert main(["export", "screen.db", "-o", "plate.csv"]) == 1
    capsys.readouterr()
    main(["status", "screen.db", "--json"])
    assert json.loads(capsys.readouterr().out)["best"]["reward"] == plate["reward"].max()


def test_an_id_cannot_command_the_terminal(campaign, capsys):
    campaign.add(right=pd.DataFrame({"id": ["[red]\x1b[2J"], "catalyst": "Pd", "temperature": 25}))
    campaign.record(pd.DataFrame({"left": ["S01"], "right": "[red]\x1b[2J", "reward": 1}))
    assert main(["status", "screen.db"]) == main(["best", "screen.db"]) == 0
    printed = capsys.readouterr().out
    assert "\x1b" not in printed and r"[red]\x1b[2J" in printed
