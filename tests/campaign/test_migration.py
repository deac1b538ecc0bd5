"""An older campaign file is upgraded whole, or left as it was."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from support import EXAMPLE, ROOT

import pairbandit as pb
from pairbandit import _sqlite
from pairbandit.campaign import schema

OLD = ROOT / "tests" / "stored" / "version-1" / "campaign.db"


def layout(path):
    with closing(sqlite3.connect(path)) as database:
        return sorted(database.execute("SELECT name, sql FROM sqlite_master")), *database.execute("PRAGMA user_version")


def test_an_upgraded_file_is_laid_out_as_a_new_one_and_takes_an_aim(tmp_path):
    pb.Campaign.create(tmp_path / "new.db", *EXAMPLE[:2]).close()
    with pb.Campaign.open(shutil.copy(OLD, tmp_path)) as campaign:
        campaign.set_aim("general")
        assert "left" not in campaign.answer() and "well" in campaign.suggest(4, wells=24)
    assert layout(tmp_path / "campaign.db") == layout(tmp_path / "new.db")


def test_an_upgrade_that_fails_leaves_the_file_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setitem(schema.MIGRATIONS, 1, schema.MIGRATIONS[1] + "DROP TABLE absent")
    with pytest.raises(pb.PairBanditError, match="nothing was changed"):
        pb.Campaign.open(shutil.copy(OLD, tmp_path))
    assert (tmp_path / "campaign.db").read_bytes() == OLD.read_bytes()


def test_an_old_file_that_may_not_be_written_can_be_read(tmp_path, monkeypatch):
    connect = _sqlite._connection

    def read_only(path):  # permissions would not stop root, so SQLite is told instead
        return (
            connect(path)
            if path == ":memory:"
            else sqlite3.connect(f"file:{path}?mode=ro", uri=True, isolation_level=None)
        )

    monkeypatch.setattr(_sqlite, "_connection", read_only)
    with pb.Campaign.open(shutil.copy(OLD, tmp_path)) as campaign:
        assert campaign.results().to_csv(index=False) == OLD.with_name("campaign-results.csv").read_text()
        with pytest.raises(pb.FileAccessError, match="readonly"):
            campaign.undo()
    assert (tmp_path / "campaign.db").read_bytes() == OLD.read_bytes()


@pytest.mark.parametrize("name", ["settings", "one-list", "pool"])
def test_a_stored_search_space_opens_whole_and_goes_on(tmp_path, name):
    stored = ROOT / "tests" / "stored" / "version-3"
    with pb.Campaign.open(shutil.copy(stored / f"{name}.db", tmp_path)) as campaign:
        assert campaign.results().to_csv(index=False) == (stored / f"{name}-results.csv").read_text()
        assert campaign.status().items() >= json.loads((stored / f"{name}-status.json").read_text()).items()
        assert len(campaign.suggest(2)) == 2
