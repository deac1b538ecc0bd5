"""Looking after the log, without HTTP."""

import json
import os
import stat

import numpy as np
import pandas as pd
import pytest
from stores import Store, bytes_of

import pairbandit as pb
from pairbandit.cli import main
from pairbandit.events import catalogue
from pairbandit.events.opening import prepare

FILMS = {name: {"shelf": name, "_hidden": 1} for name in ("a", "b", "=c", "d")}
USERS = ["ann@example.org", "bo@example.org"]


@pytest.fixture
def logged(store):
    """With 400 uniform decisions of a day ago, the second half without d. One user clicks on a, the other on b."""
    rng = np.random.default_rng(0)
    with Store(store, floor=1.0) as opened:
        for half, changes in enumerate((FILMS, {"d": None})):
            opened.stock(changes, {"a": 3.0, "b": 3.0})
            users = dict(enumerate(rng.integers(2, size=200).tolist(), 200 * half))
            shown = opened.rank_many(
                {
                    f"e{n}": {"user": {"id": USERS[user], "features": {"age": 30}}, "exclude": ["=c"][: n % 2]}
                    for n, user in users.items()
                }
            )
            opened.reward_many([(f"e{n}", None, 1.0) for n, user in users.items() if shown[f"e{n}"] == ["ab"[user]]])
        opened.age(86_400)
        yield opened


def predictions(store, user):
    request = pb.PairArms(pb.Items([{"age": 30}], [user]), pb.Items(list(FILMS.values()), FILMS))
    return store.policy().predict(request).mean[0]


def exported(address, path):
    assert main(["export-log", str(address), "-o", str(path)]) == 0
    return path


def test_evaluate_reads_the_store_and_its_export_alike(logged, store, tmp_path):
    result = pb.evaluate(None, None, store, ["uniform", "recommender", "item-linucb"], folds=2)
    uniform = result.policies["uniform"]
    assert uniform.mean_weight == pytest.approx(1)
    assert uniform.estimates["ips"].value == pytest.approx(logged.status()["uniform_reward"]["value"])
    assert result.policies["recommender"].estimates["snips"].value > 0.9
    assert ",'=c," in exported(store, tmp_path / "log.csv").read_text()
    again = pb.evaluate(None, None, tmp_path / "log.csv", "uniform", folds=2)
    assert again.estimates["ips"].value == pytest.approx(uniform.estimates["ips"].value)


def test_dsjson_has_a_line_for_each_item_with_its_label_first(logged, store, tmp_path):
    lines = list(map(json.loads, exported(store, tmp_path / "log.dsjson").read_text().splitlines()))
    assert len(lines) == 400 and -sum(line["_label_cost"] for line in lines) == logged.status()["rewards"]
    for line in lines:
        assert next(iter(line)) == "_label_cost" and len(line["a"]) == len(line["c"]["_multi"])
        assert line["p"] == pytest.approx([1 / len(line["a"])] * len(line["a"]))


def test_vowpal_wabbit_reads_every_feature_of_an_export(tmp_path):
    wabbit = pytest.importorskip("vowpalwabbit", reason="needs Vowpal Wabbit")
    counts = []
    for name in ("age", "_age"):
        with Store(tmp_path / f"{name}.db") as store:
            store.stock({"a": {name: 2}})
            store.rank("e", user={"features": {name: 30}})
            store.reward("e", 1.0)
        path = exported(store.address, tmp_path / f"{name}.dsjson")
        reader = wabbit.Workspace(f"--cb_explore_adf --dsjson -d {path}", enable_logging=True)
        reader.finish()
        counts.append(int(" ".join(reader.get_log()).split("total feature number =")[1].split()[0]))
    assert counts[0] == counts[1] > 0


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_new_store_knows_what_the_exported_one_did(logged, store, tmp_path, suffix, capsys):
    shown = logged.rank("waiting", count=2, baseline=["a"])
    logged.reward("waiting", 1.0, shown[1], seen=shown[1:])
    first = exported(store, tmp_path / f"first.{suffix}")
    command = ["import-log", str(tmp_path / "new.db"), str(first)]
    assert (main(command), main(command)) == (0, 1) and "has this log already" in capsys.readouterr().err
    with Store(tmp_path / "new.db") as new:
        names = "decisions", "rewards", "defaults", "waiting", "mean_reward"
        assert new.counts(*names) == logged.counts(*names)
        old_table, new_table = (
            pd.read_csv(exported(own.address, tmp_path / f"{n}.csv")) for n, own in enumerate((logged, new))
        )
        pd.testing.assert_frame_equal(old_table, new_table)
        assert {"seen", "baseline"} < set(new_table) and bytes_of(tmp_path / "0.items.json") == bytes_of(
            tmp_path / "1.items.json"
        )
        assert new.reward("waiting", 1.0, shown[0]) == "recorded" and sorted(new.rank("next", count=9)) == [
            "=c",
            "a",
            "b",
        ]
        new.learn()
        assert predictions(new, USERS[1]).argmax() == 1


def test_kept_totals_agree_with_the_log_through_an_erasure_and_pruning(logged, store, tmp_path):
    plain = logged.status()
    assert main(["prune-log", store, "--days", "0"]) == 0 and logged.status() == plain  # none is learned yet
    logged.learn()
    assert logged.counts("mean_reward", "learned") == [plain["mean_reward"], 400]
    assert predictions(logged, USERS[0]).argmax() == 0
    assert main(["erase-user", store, USERS[0]]) == 0
    assert (predictions(logged, USERS[0]) == predictions(logged, "a stranger")).all()
    left = pd.read_csv(exported(store, tmp_path / "left.csv"))["reward"]
    assert logged.counts("decisions", "rewards") == [len(left), left.sum()] and len(left) < 300
    assert main(["prune-log", store, "--days", "2"]) == 0 and logged.status()["decisions"] == len(left)
    assert main(["prune-log", store, "--days", "0.5"]) == 0 and logged.counts("decisions", "learned") == [0, 400]
    assert predictions(logged, USERS[1]).argmax() == 1 and sorted(logged.rank("e0", count=9)) == ["=c", "a", "b"]
    assert logged.counts("decisions", "waiting", "mean_reward") == [1, 3, None]


def test_tiny_and_huge_rewards_leave_the_totals_right(store):
    with Store(store) as store:
        store.stock({"a": {}})
        for user, reward in (("one", 1.0), ("three", 3.0), ("tiny", 1e-200), ("huge", 1e20)):
            store.rank(user, user={"id": user})
            store.reward(user, reward)
        store.learn()
        assert main(["erase-user", store.address, "huge"]) == 0
        assert store.status()["mean_reward"]["value"] == store.status()["uniform_reward"]["value"] == 4 / 3


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_an_erased_user_is_nowhere_in_the_files_once_a_reader_has_gone(logged, store, tmp_path):
    logged.learn()
    with logged.database.reading() as connection:
        catalogue.last_listings(connection)
        assert main(["erase-user", store, USERS[0]]) == 0 and logged.rank("goes on")
        assert USERS[0].encode() in bytes_of(store, f"{store}-wal")
    logged.learn()
    content = bytes_of(store, f"{store}-wal")
    assert USERS[0].encode() not in content and USERS[1].encode() in content
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("store.db*")} == {0o600}


def test_a_decision_stores_about_what_it_was_sent(tmp_path):
    names = [f"item-{n}" for n in range(1000)]
    request = {"count": 100, "only": names, "user": {"features": {"e" * 150: [1] * 3000}}}
    with Store(tmp_path / "s.db") as store:
        store.stock({name: {"text": "x" * 500} for name in names})
        store.database.empty_wal()
        before = os.path.getsize(store.address)
        store.rank_many({f"e{n}": request for n in range(10)})
        store.database.empty_wal()
        assert os.path.getsize(store.address) - before < 2 * 10 * len(json.dumps(request))


def test_a_backup_is_a_store_that_knows_the_same(logged, store, tmp_path, capsys):
    logged.learn()
    logged.rank("waiting")
    command = ["backup", store, "-o", str(tmp_path / "copy.db")]
    assert (main(command), main(command)) == (0, 1) and "already exists" in capsys.readouterr().err
    assert stat.S_IMODE((tmp_path / "copy.db").stat().st_mode) == 0o600
    with Store(tmp_path / "copy.db") as copy:
        assert copy.status() | {"snapshot_age": 0} == logged.status() | {"snapshot_age": 0}
        assert (predictions(copy, USERS[0]) == predictions(logged, USERS[0])).all()
        assert copy.reward("waiting", 1.0) == "recorded" and copy.rank("next")


@pytest.mark.parametrize("target", ["sqlite", "postgresql"])
def test_a_backup_is_restored_to_a_new_store_only(logged, store, target, tmp_path, request, capsys):
    logged.learn()
    new = str(tmp_path / "new.db") if target == "sqlite" else request.getfixturevalue("postgres").new_store()
    assert main(["backup", store, "-o", str(tmp_path / "copy.db")]) == 0
    command = ["restore", str(tmp_path / "copy.db"), new]
    assert (main(command), main(command)) == (0, 1) and "left alone" in capsys.readouterr().err
    with Store(new) as restored:
        assert restored.status() | {"snapshot_age": 0} == logged.status() | {"snapshot_age": 0}
        assert (predictions(restored, USERS[0]) == predictions(logged, USERS[0])).all()
        assert restored.rank("next") and restored.reward("next", 1.0) == "recorded" and main(["retrain", new]) == 0


def test_what_a_workbook_would_cut_short_is_refused(tmp_path, capsys, monkeypatch):
    with Store(tmp_path / "s.db") as store:
        store.stock({"a": {}, "b": {}})
        store.rank("e", count=2, user={"features": {"text": "x" * 40_000}})
    command = ["export-log", store.address, "-o", str(tmp_path / "log.xlsx")]
    assert main(command) == 1 and "too long for xlsx" in capsys.readouterr().err
    monkeypatch.setattr("pairbandit.tables.writing._XLSX_ROWS", 1)
    assert main(command) == 1 and "do not fit" in capsys.readouterr().err and not list(tmp_path.glob("log*"))


def test_an_old_log_is_learned_once(store, tmp_path, capsys):
    shown = np.random.default_rng(0).choice(list(FILMS), 300)
    pd.DataFrame({"film": shown, "click": shown == "=c", "age": 30}).to_csv(tmp_path / "old.csv", index=False)
    films = pd.DataFrame({"id": list(FILMS), "tags": "x|y", "year": [1, 2, 3, None]})
    films.to_csv(tmp_path / "films.csv", index=False)
    command = ["import-log", store, str(tmp_path / "old.csv"), "--right", str(tmp_path / "films.csv")]
    command += ["--right-column", "film", "--reward-column", "click", "--left-features", "age"]
    assert (main(command), main(command)) == (0, 1) and "has this log already" in capsys.readouterr().err
    with Store(store) as opened:
        opened.learn()
        assert opened.counts("imported", "learned", "decisions", "rewards", "waiting") == [300, 300, 0, 0, 0]
        assert predictions(opened, "anyone").argmax() == 2
        with opened.database.connected() as connection:
            assert json.loads(catalogue.listing_of(connection, "b").features) == {"tags=x": 1, "tags=y": 1, "year": 2}
    with pytest.raises(pb.InvalidInputError, match="has learned with the policy recommender"):
        prepare(store, "item-ts")


def test_a_log_whose_misses_may_be_its_empty_cells_is_refused(tmp_path, capsys):
    (tmp_path / "old.csv").write_text("right,reward\na,1\nb,\nc,\n")
    assert main(["import-log", str(tmp_path / "s.db"), str(tmp_path / "old.csv")]) == 1
    assert "they may be the misses" in capsys.readouterr().err and not (tmp_path / "s.db").exists()
