"""A store of format 1 is migrated whole, or not at all. The sample's rows are copied into PostgreSQL too."""

import json
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from sqlalchemy import BigInteger, Double, LargeBinary, MetaData, insert, text
from stores import Store
from support import ROOT

import pairbandit as pb
from pairbandit.cli import main
from pairbandit.events.database import Database
from pairbandit.events.opening import format_of
from pairbandit.models.embedding.table import RESULTS

SAMPLE = ROOT / "tests" / "stored" / "service-1"
EXPECTED = json.loads((SAMPLE / "expected.json").read_text())
TYPES = {"BIGINT": BigInteger, "DOUBLE": Double, "BLOB": LargeBinary}


@pytest.fixture
def old(store, tmp_path):
    copy = shutil.copy(SAMPLE / "store.db", tmp_path / "store.db")
    with closing(Database(str(copy))) as source, closing(Database(store)) as target:
        if not target.is_sqlite:
            with source.reading() as rows, target.writing() as connection:
                (tables := MetaData()).reflect(rows)
                for column in (column for table in tables.tables.values() for column in table.c):
                    column.type = TYPES.get(str(column.type), lambda column=column: column.type)()
                tables.create_all(connection)
                for table in tables.tables.values():
                    for row in rows.execute(table.select()):
                        connection.execute(insert(table), row._asdict())
        yield target


def check_status(store, expected):
    """The intervals are left out, since their method is no part of what was stored."""
    status = store.status()
    for name, value in expected["status"].items():
        bounds = {end: status[name][end] for end in ("low", "high")} if isinstance(value, dict) else None
        assert status[name] == pytest.approx(value | bounds if bounds else value), name


def change(database, *statements):
    with database.writing() as connection:
        for statement in statements:
            connection.execute(text(statement))


def test_it_keeps_its_log_its_totals_and_what_it_had_learned(old, store, tmp_path):
    with Store(store, "recommender") as migrated:
        assert main(["export-log", store, "-o", str(tmp_path / "log.csv")]) == 0
        assert (tmp_path / "log.csv").read_text() == (SAMPLE / "log.csv").read_text()
        migrated.learn()
        check_status(migrated, EXPECTED)
        films = pb.Items([{"genre": "drama", "year": 1991}, {}], ["m1", "m2"])
        guess = migrated.policy().predict(pb.PairArms(pb.Items([{"age": 21}], ["u1"]), films))
        assert guess.mean[0] == pytest.approx(EXPECTED["predictions"][0])
        assert migrated.rank("e1", user={"id": "u1", "features": {"age": 21}}) == ["m1", "m0"]
        assert migrated.rank("new") and migrated.reward("new", 12.5) == "recorded"
        migrated.learn()
        assert migrated.counts("decisions", "learned") == [41, 61]


def test_results_that_it_had_not_learned_are_learned_once(old, store):
    change(
        old,
        f"UPDATE pairbandit_events SET deadline = {time.time() + 500} WHERE event_id = 'e1'",
        "UPDATE pairbandit_events SET batch = NULL, due = deadline WHERE event_id = 'e1' AND place = 1",
        "UPDATE pairbandit_events SET batch = 99 WHERE event_id = 'e0'",
    )
    with Store(store) as migrated:
        assert migrated.counts("waiting", "backlog") == [1, 1] and migrated.reward("e1", 1.0, "m0") == "recorded"
        migrated.learn()
        assert migrated.counts("rewards", "waiting", "backlog", "learned") == [18, 0, 0, 62]
        assert migrated.policy()._model.chances.table.tallies[RESULTS] == 62


def test_a_failure_leaves_it_as_it_was(old, store, tmp_path, capsys):
    change(old, "DELETE FROM pairbandit_snapshots")
    assert main(["prune-log", store, "--days", "1e9"]) == 1 and "snapshot is damaged" in capsys.readouterr().err
    with old.connected() as connection:
        assert format_of(old) == 1 and connection.scalar(text("SELECT count(*) FROM pairbandit_events")) == 60


def test_it_is_not_migrated_under_a_running_service(old, store, monkeypatch, capsys):
    monkeypatch.setattr(
        time, "sleep", lambda _: change(old, f"UPDATE pairbandit_state SET lease_until = {time.time() + 9}")
    )
    assert main(["prune-log", store, "--days", "1e9"]) == 1 and "stop it" in capsys.readouterr().err
    assert format_of(old) == 1


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_a_backup_leaves_it_in_its_format(old, store, tmp_path):
    assert main(["backup", store, "-o", str(tmp_path / "copy.db")]) == 0 and format_of(old) == 1
    with closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        assert copy.execute("SELECT count(*) FROM pairbandit_events").fetchone() == (60,)


def test_the_sample_of_format_2_opens_whole_and_goes_on(tmp_path):
    sample = SAMPLE.with_name("service-2")
    expected, path = json.loads((sample / "expected.json").read_text()), shutil.copy(sample / "store.db", tmp_path)
    with Store(path) as store:
        assert main(["export-log", str(path), "-o", str(tmp_path / "log.csv")]) == 0
        assert all((tmp_path / own).read_text() == (sample / own).read_text() for own in ("log.csv", "log.items.json"))
        check_status(store, expected)
        films = pb.Items([{"genre": "drama", "year": 1991}, {}], ["m1", "m2"])
        guess = store.policy().predict(pb.PairArms(pb.Items([{"age": 21}], ["u1"]), films))
        assert guess.mean[0] == pytest.approx(expected["predictions"][0], rel=1e-4)
        variants = store.status()["variants"].items()
        assert {name: [own["policy"], own["share"], own["decisions"]] for name, own in variants} == expected["variants"]
        assert store.rank("new") and store.reward("new", 1.0) == "recorded" and main(["retrain", path, "--undo"]) == 0
