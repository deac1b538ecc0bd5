"""Looking after the log, without HTTP."""

import json
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import func, select

import pairbandit as pb
from pairbandit.cli import main
from pairbandit.events import catalogue, decisions, schema, totals
from pairbandit.events.learning import latest_snapshot
from pairbandit.events.opening import existing, prepare
from pairbandit.saving.files import from_bytes
from pairbandit.service.learner import publish_if_free
from pairbandit.service.messages import RankRequest
from pairbandit.service.ranking import Ranker
from pairbandit.service.settings import Settings

FILMS = {name: {f"shelf={name}": 1.0} for name in ("a", "b", "=c", "d")}
USERS = ["ann@example.org", "bo@example.org"]


@pytest.fixture
def database(store):
    """With 400 uniform decisions of a day ago, the second half without d. One user clicks on a, the other on b."""
    settings, rng = Settings(store, prepare(store, None), floor=1.0), np.random.default_rng(0)
    with existing(store) as opened:
        ranker = Ranker(settings, opened)
        ranker.policy = pb.Recommender(seed=0)
        for half, changes in enumerate((FILMS, {"d": None})):
            with opened.writing() as connection:
                catalogue.change_items(connection, changes)
                ranker.catalogue = ranker.catalogue.at(connection, half + 1)
                for number, user in enumerate(rng.integers(2, size=200).tolist(), 200 * half):
                    asked = {"user": {"id": USERS[user], "features": {"age": 30}}, "exclude": ["=c"][: number % 2]}
                    (event,) = ranker.decide(f"e{number}", RankRequest(**asked), time.time() - 86_400 + number)
                    decisions.add_events(
                        connection, [event._replace(reward=1.0 if event.item_id == "ab"[user] else None)]
                    )
        yield opened


def status(database):
    with database.reading() as connection:
        return totals.status_of(connection)


def predictions(database, user):
    request = pb.PairArms(pb.Items([{"age": 30}], [user]), pb.Items(list(FILMS.values()), FILMS))
    return from_bytes(latest_snapshot(database).content, "").predict(request).mean[0]


def test_evaluate_reads_the_store_and_its_export_alike(database, store, tmp_path):
    result = pb.evaluate(None, None, store, ["uniform", "recommender", "item-linucb"], folds=2)
    assert result.policies["uniform"].mean_weight == pytest.approx(1)
    assert result.policies["uniform"].estimates["ips"].value == pytest.approx(
        status(database)["uniform_reward"]["value"]
    )
    assert result.policies["recommender"].estimates["snips"].value > 0.9
    assert main(["export-log", store, "-o", str(tmp_path / "log.csv")]) == 0
    assert ",'=c," in (tmp_path / "log.csv").read_text()
    exported = pb.evaluate(None, None, tmp_path / "log.csv", "uniform", folds=2)
    assert exported.estimates["ips"].value == pytest.approx(result.policies["uniform"].estimates["ips"].value)


def test_dsjson_has_a_line_for_each_event_with_its_label_first(database, store, tmp_path):
    assert main(["export-log", store, "-o", str(tmp_path / "log.dsjson")]) == 0
    lines = list(map(json.loads, (tmp_path / "log.dsjson").read_text().splitlines()))
    assert len(lines) == 400 and -sum(line["_label_cost"] for line in lines) == status(database)["rewards"]
    for line in lines:
        assert next(iter(line)) == "_label_cost" and len(line["a"]) == len(line["c"]["_multi"])
        assert line["p"] == pytest.approx([1 / len(line["a"])] * len(line["a"]))


def test_kept_totals_agree_with_the_log_through_an_erasure_and_pruning(database, store, tmp_path):
    plain = status(database)
    assert main(["prune-log", store, "--days", "0"]) == 0 and status(database) == plain  # none is learned yet
    assert publish_if_free(database)
    assert status(database)["mean_reward"] == pytest.approx(plain["mean_reward"]) and status(database)["learned"] == 400
    assert predictions(database, USERS[0]).argmax() == 0
    assert main(["erase-user", store, USERS[0]]) == 0
    assert (predictions(database, USERS[0]) == predictions(database, "a stranger")).all()
    with database.connected() as connection:
        left = connection.execute(select(func.count(), func.count(schema.events.c.reward))).one()
    assert (status(database)["decisions"], status(database)["rewards"]) == tuple(left) and left[0] < 300
    assert main(["prune-log", store, "--days", "2"]) == 0 and status(database)["decisions"] == left[0]
    assert main(["prune-log", store, "--days", "0.5"]) == 0 and status(database)["decisions"] == 0
    assert predictions(database, USERS[1]).argmax() == 1
    with database.connected() as connection:
        assert set(catalogue.Catalogue().at(connection, 2).features) == {"a", "b", "=c"}


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_an_erased_user_is_nowhere_in_the_files(database, store, tmp_path):
    publish_if_free(database)
    assert main(["erase-user", store, USERS[0]]) == 0
    content = b"".join(path.read_bytes() for path in tmp_path.glob("store.db-wal")) + bytes_of(store)
    assert USERS[0].encode() not in content and USERS[1].encode() in content


def bytes_of(path):
    """Read by another process, since closing a file drops this one's SQLite locks on it."""
    return subprocess.run(["cat", path], capture_output=True, check=True).stdout


def test_an_old_log_is_learned_once(store, tmp_path, capsys):
    shown = np.random.default_rng(0).choice(list(FILMS), 300)
    pd.DataFrame({"film": shown, "click": shown == "=c", "age": 30}).to_csv(tmp_path / "old.csv", index=False)
    pd.DataFrame({"id": list(FILMS), "tags": "x|y", "year": [1, 2, 3, None]}).to_csv(
        tmp_path / "films.csv", index=False
    )
    command = ["import-log", store, str(tmp_path / "old.csv"), "--right", str(tmp_path / "films.csv")]
    command += ["--right-column", "film", "--reward-column", "click", "--left-features", "age"]
    assert (main(command), main(command)) == (0, 1) and "has this log already" in capsys.readouterr().err
    with existing(store) as database:
        publish_if_free(database)
        assert [status(database)[name] for name in ("imported", "learned", "decisions", "rewards")] == [300, 300, 0, 0]
        assert predictions(database, "anyone").argmax() == 2
        with database.connected() as connection:
            assert catalogue.features_of(connection, "b") == {"tags=x": 1, "tags=y": 1, "year": 2}
    with pytest.raises(pb.InvalidInputError, match="has learned with the policy recommender"):
        prepare(store, "item-ts")
