"""`pairbandit retrain`."""

import os
import signal
import subprocess
import sys
import time

import pytest
from running_service import Service, eventually
from service_audit import Callers
from stores import Store

import pairbandit as pb
from pairbandit.cli import main
from pairbandit.events.windows import in_words

HOUR = 3600


def hour_of_clicks(store, name, liked, age):
    """Each user clicks on the item that is `liked`, and on no other."""
    shown = store.rank_many({f"{name}-{n}": {"user": {"id": f"u{n % 20}"}} for n in range(90)})
    store.reward_many([(event, None, 1.0) for event, items in shown.items() if items == [liked]])
    store.age(age * HOUR)
    store.learn()
    return sum(items == [liked] for items in shown.values())


@pytest.fixture
def spoilt(store):
    """Users liked a. Then, between five and two hours ago, a faulty sender reported b."""
    with Store(store, floor=1.0) as opened:
        opened.stock({"a": {}, "b": {}, "c": {}})
        opened.clicks = hour_of_clicks(opened, "good", "a", 9)
        for turn in (4, 3):
            hour_of_clicks(opened, f"bad{turn}", "b", turn)
        yield opened


def chances(store, user="anyone"):
    return store.policy().predict(pb.PairArms(pb.Items([{}], [user]), pb.Items(None, list("abc")))).mean[0]


def test_skipping_takes_back_a_bad_stretch_and_undo_brings_the_model_back(spoilt, store, capsys):
    before, stretch = chances(spoilt), f"{in_words(time.time() - 5 * HOUR)}..2h"
    assert before.argmax() == 1 and main(["retrain", store, "--skip", stretch]) == 0
    assert "180 decisions" in capsys.readouterr().out and chances(spoilt)[0] > 0.6 > 0.2 > chances(spoilt)[1]
    assert pb.evaluate(None, None, store, "uniform", folds=2).estimates["ips"].value == pytest.approx(
        spoilt.clicks / 90
    )
    assert main(["retrain", store, "--undo"]) == 0 and (chances(spoilt) == before).all()
    assert main(["retrain", store, "--undo"]) == 0 and chances(spoilt).argmax() == 0
    assert main(["retrain", store, "--policy", "item-ts"]) == 0 and "as before" in capsys.readouterr().out
    assert spoilt.policy()._counts[1:4, 0].sum() == pytest.approx(3 + spoilt.clicks)
    assert spoilt.counts("policy", "decisions", "backlog", "training") == ["item-ts", 270, 0, None]
    with Store(store, "recommender") as restarted:  # as a unit file would, with the option that made the store
        assert restarted.rank("e") and restarted.reward("e", 12.5) == "recorded"
        restarted.learn()


def test_rewards_that_came_in_the_stretch_are_left_out_of_earlier_decisions(tmp_path):
    with Store(tmp_path / "s.db", "item-ts") as store:
        store.stock({"a": {}})
        events = list(store.rank_many({f"e{n}": {} for n in range(10)}))
        store.reward_many([(event, None, 1.0) for event in events[:2]])
        store.wait(200)
        store.reward_many([(event, None, 1.0) for event in events[2:]])
        store.age(1000)
        assert main(["retrain", store.address, "--skip", "900s..700s"]) == 0
        assert store.policy()._counts[1] == pytest.approx([1 + 2, 1 + 8])


def test_it_says_what_pruning_has_put_beyond_its_reach(spoilt, store, capsys):
    assert main(["retrain", store]) == 0 and "Pruning" not in capsys.readouterr().out
    assert main(["prune-log", store, "--days", "0.25"]) == main(["retrain", store]) == 0
    assert "Pruning has deleted 90 results" in capsys.readouterr().out and chances(spoilt)[0] < 0.1
    assert main(["retrain", store, "--undo"]) == 0 and "Pruning" not in capsys.readouterr().out


def test_undo_leaves_alone_a_variant_that_was_given_another_policy_since(spoilt, store, capsys):
    assert main(["retrain", store, "--skip", "5h..2h"]) == main(["retrain", store, "--undo"]) == 0
    assert "No longer leaving out" in capsys.readouterr().out
    spoilt.set_variants(main=("uniform", 1))
    assert main(["retrain", store, "--undo"]) != 0 and spoilt.counts("policy") == ["uniform"]


def test_a_model_that_can_be_brought_back_forgets_an_erased_user(spoilt, store):
    assert (chances(spoilt, "u1") != chances(spoilt)).all()
    assert main(["retrain", store]) == main(["erase-user", store, "u1"]) == main(["retrain", store, "--undo"]) == 0
    assert (chances(spoilt, "u1") == chances(spoilt)).all() and (chances(spoilt, "u2") != chances(spoilt)).all()


def test_a_long_log_is_learned_in_steps_while_the_old_model_serves(spoilt, store, monkeypatch):
    monkeypatch.setattr("pairbandit.events.progress.STEP", 50)
    spoilt.set_variants(main=("item-ts", 1))
    seen = []
    spoilt.learn(after_step=lambda learner: (learner.publish(), seen.append(spoilt.counts("policy", "training"))))
    assert seen[0][0] == "recommender" and 0 < seen[0][1] < 1 and spoilt.status()["policy"] == "item-ts"
    assert spoilt.policy()._counts[1:4].sum() == pytest.approx(6 + 270)


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_bad_options_change_nothing(spoilt, store, capsys):
    spoilt.set_variants(main=("recommender", 0.5), twin=("recommender", 0.5))
    before = spoilt.status()
    for options, message in {
        "--skip 3h": "FROM..TO",
        "--skip 1h..2h": "must come after",
        "--skip monday..": "not a time",
        "--skip 30h..20h": "the log has nothing from",
        "--policy oful": "the service runs",
        "--policy item-ts": "which variant",
        "--variant mian": "'main'",
        "--undo": "no model to bring back",
        "--undo --skip 3h..": "no other option",
    }.items():
        assert main(["retrain", store, *options.split()]) == 1 and message in capsys.readouterr().err, options
    assert spoilt.status() | {"snapshot_age": 0} == before | {"snapshot_age": 0}


def test_under_load_nothing_is_refused_lost_or_learned_twice_whoever_is_killed(store):
    with Service(store, "--workers", "2", "--wait", "2") as service:
        service.stock({f"m{n}": {"year": n} for n in range(20)})
        callers = Callers([service], pause=0.01)
        eventually(lambda: len(callers.shown) > 100)
        assert main(["retrain", store, "--policy", "popularity"]) == 0 and service.status()["policy"] == "popularity"
        os.kill(service.pids("learner")[0], signal.SIGSTOP)
        with subprocess.Popen([sys.executable, "-m", "pairbandit", "retrain", store, "--undo"]) as command:
            time.sleep(1)
            os.kill(service.pids("learner")[0], signal.SIGKILL)
            eventually(lambda: (status := service.status())["training"] is not None or status["policy"] != "popularity")
            command.kill()
        eventually(lambda: service.status()["policy"] == "recommender")
        assert not callers.faults() and callers.repeats == 0
