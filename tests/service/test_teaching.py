"""What the service learns from late clicks, half-read lists and revenue, when only rewards above 0 are sent."""

from collections import Counter

import numpy as np
import pytest
from stores import Store

import pairbandit as pb
from pairbandit.models.embedding.table import RESULTS


def shop(store, rates, steps, *, start=0, delay=0, seen=(1.0,), prices=None, each=40):
    """A step is a second, and a click comes `delay` steps late. Returns how often each item came first."""
    rng, coming, firsts = np.random.default_rng(start), {}, Counter()
    for step in range(start, start + steps + delay):
        if step < start + steps:
            shown = store.rank_many({f"{step}-{n}": {"count": len(seen)} for n in range(each)})
            firsts.update(items[0] for items in shown.values())
            coming[step + delay] = [
                (event, item, (prices or {}).get(item, 1.0))
                for event, items in shown.items()
                for item, chance in zip(items, seen)
                if rng.random() < chance * rates[item]
            ]
        store.reward_many(coming.pop(step, []))
        store.wait(1)
        store.learn()
    return firsts


def chances(store, names):
    return store.policy().predict(pb.PairArms(pb.Items([{}]), pb.Items(None, names))).mean[0]


@pytest.mark.parametrize("policy", ["recommender", "item-ts"])
def test_a_poor_new_item_loses_its_share_long_before_the_wait_is_over(policy, tmp_path):
    rates = dict.fromkeys("abcde", 0.1) | {"poor": 0.01}
    with Store(tmp_path / "s.db", policy) as store:
        store.stock({name: {} for name in "abcde"})
        shop(store, rates, 25, delay=5)
        store.stock({"poor": {}})
        firsts = shop(store, rates, 60, start=100, delay=5)
        assert firsts["poor"] < 0.1 * firsts.total() and store.status()["defaults"] == 0


def test_places_are_learned_and_scale_the_misses(tmp_path):
    with Store(tmp_path / "s.db", floor=0.3) as store:
        store.stock({name: {} for name in "abcdef"})
        shop(store, dict.fromkeys("abcdef", 0.4), 30, seen=(1, 0.5, 0.2), each=100)
        assert store.policy().position_bias == pytest.approx([1, 0.5, 0.2], abs=0.08)
        assert chances(store, list("abcdef")) == pytest.approx(0.4, abs=0.08)


def test_an_item_that_the_caller_says_was_not_seen_is_no_miss(store):
    with Store(store, apprentice=True) as store:
        store.stock({"a": {}, "b": {}, "c": {}})
        shown = store.rank_many({f"e{n}": {"baseline": list(("abc", "acb")[n % 2])} for n in range(300)})
        store.learn()
        assert set(store.reward_many([(event, None, None, ["a", "b"]) for event in shown])) == {"recorded"}
        assert [store.reward("e0", None, seen=own) for own in (["a"], ["d"])] == ["repeated", "wrong seen"]
        store.reward_many([(f"e{n}", "a", 1.0) for n in range(100)])
        store.wait(600)
        store.learn()
        a, b, c = chances(store, list("abc"))
        assert a == pytest.approx(1 / 3, abs=0.06) and b < 0.04 and c > 2 * b


def test_revenue_goes_by_chance_times_size_and_a_value_takes_the_size_s_place(tmp_path):
    rates, prices = {"cheap": 0.3, "dear": 0.08, "rare": 0.01}, {"cheap": 2.0, "dear": 40.0, "rare": 60.0}
    with Store(tmp_path / "s.db") as store:
        store.stock({name: {} for name in rates})
        shop(store, rates, 25, prices=prices)
        assert shop(store, rates, 10, start=50, prices=prices)["dear"] > 300
        assert chances(store, ["dear"]) == pytest.approx(3.2, rel=0.3)
        store.stock({"cheap": {}}, {"cheap": 100})
        assert shop(store, rates, 1, start=99)["cheap"] > 30


@pytest.mark.parametrize("values", [(0, 1, 30), (30, 0, 1), (1, 30, 30, 0)])
def test_the_highest_reward_counts_in_any_order(store, values):
    with Store(store) as store:
        store.stock({"a": {}})
        events = list(store.rank_many({f"e{n}": {} for n in range(200)}))
        store.reward_many([(event, None, 10.0) for event in events[100:]])
        for place, value in enumerate(values):
            fates = store.reward_many([(event, None, float(value)) for event in events[:100]])
            assert set(fates) == {"recorded" if value > max(values[:place], default=-1) else "repeated"}
            store.learn()
        assert store.counts("rewards", "learned", "backlog") == [200, 200, 0]
        assert store.status()["mean_reward"]["value"] == 20 and 15 < chances(store, ["a"])[0] < 33


def test_a_click_and_then_a_purchase_teach_the_mean_of_the_highest(tmp_path):
    with Store(tmp_path / "s.db") as store:
        store.stock({"a": {}})
        for step in range(40):
            store.rank_many({f"{step}-{n}": {} for n in range(40)})
            store.reward_many([(f"{step}-{n}", None, 1.0) for n in range(20)])
            store.reward_many([(f"{step - 2}-{n}", None, 51.0) for n in range(4)])
            store.wait(1)
            store.learn()
        assert chances(store, ["a"]) == pytest.approx((16 + 4 * 51) / 40, rel=0.2)


def test_each_result_counts_once_whichever_snapshots_are_lost(store):
    with Store(store, "item-ts", wait=10) as store:
        store.stock({"a": {}})
        for step in range(12):
            store.rank_many({f"{step}-{n}": {} for n in range(10)})
            store.reward_many([(f"{step - 3}-{n}", None, 1.0) for n in range(2)])
            store.wait(1)
            store.learn(publish=step % 3 == 0)
        store.wait(10)
        store.learn()
        assert store.counts("learned", "rewards", "defaults", "waiting", "backlog") == [120, 18, 102, 0, 0]
        assert store.policy()._counts[1] == pytest.approx([1 + 18, 1 + 102], rel=0.02)


def test_a_half_life_counts_each_impression_once(tmp_path):
    with Store(tmp_path / "s.db", "recommender:half_life=1000") as store:
        store.stock({"a": {}, "b": {}})
        shop(store, {"a": 0.5, "b": 0.1}, 5, delay=2)
        assert store.policy()._clock.now == store.policy()._model.chances.table.tallies[RESULTS] == 200
