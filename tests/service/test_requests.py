"""Filters, `no_repeat`, scores, rewards in bulk and matchings."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running_service import Service
from stores import Store

import pairbandit as pb
from pairbandit.arms.named_features import NamedFeatures, flattened
from pairbandit.cli import main
from pairbandit.events.filters import FeatureIndex
from pairbandit.events.opening import existing
from pairbandit.events.upkeep import erase
from pairbandit.offline.log_store import read_store

SHOP = {f"m{n}": {"genre": [("drama", "comedy", "noir")[n % 3]], "price": 5 * n, "sale": n < 2} for n in range(12)}
_NUMBERS, _TAGS = st.sampled_from([0, 1, 2.5, -3]), st.lists(st.sampled_from("xyz"), max_size=2)
_ITEMS = st.fixed_dictionaries({}, optional={"price": _NUMBERS | st.none(), "tags": _TAGS, "sale": st.booleans()})
_BOUNDS = st.dictionaries(st.sampled_from(["at_least", "at_most", "above", "below", "not"]), _NUMBERS, min_size=1)
_CONDITIONS = {"price": _NUMBERS | st.lists(_NUMBERS) | _BOUNDS, "sale": st.booleans()}
_WHERE = st.fixed_dictionaries({}, optional=_CONDITIONS | {"tags": _TAGS | st.fixed_dictionaries({"not": _TAGS})})


def meets(own, condition):
    if isinstance(condition, bool):
        return bool(own) == condition
    if not isinstance(condition, dict):
        return bool({*np.ravel([own]).tolist()} & {*np.ravel([condition]).tolist()})
    tests = {"at_least": "__ge__", "at_most": "__le__", "above": "__gt__", "below": "__lt__"}
    return all(
        not meets(own, operand) if test == "not" else own is not None and getattr(float(own), tests[test])(operand)
        for test, operand in condition.items()
    )


@given(st.lists(_ITEMS, min_size=1, max_size=12), _WHERE)
def test_a_filter_finds_what_a_plain_loop_does(items, where):
    index = FeatureIndex(NamedFeatures(items), [flattened(item, keep_zeros=True) for item in items])
    plain = [all(meets(item.get(name), condition) for name, condition in where.items()) for item in items]
    assert index.meeting(where).tolist() == plain


def test_a_value_that_was_sent_as_text_does_not_slip_through_a_filter():
    items = [{"adult": "true", "size": "42"}, {"adult": "false", "size": "XL"}, {"adult": True, "size": 42}, {}]
    index = FeatureIndex(NamedFeatures(items), [flattened(item, keep_zeros=True) for item in items])
    for where in ({"adult": False}, {"size": {"not": 42}}):
        assert index.meeting(where).tolist() == [False, True, False, True]


@pytest.mark.parametrize("policy", ["recommender", "popularity", "item-ts", "uniform"])
def test_propensities_are_exact_under_a_filter(policy, tmp_path):
    request = {"where": {"genre": ["drama", "noir"], "price": {"at_most": 30}}, "exclude": ["m5"], "count": 2}
    with Store(tmp_path / "s.db", policy, floor=0.2) as store:
        store.stock(SHOP)
        shown = store.rank_many({f"w{n}": {} for n in range(60)})
        store.reward_many([(event, None, float(items == ["m3"])) for event, items in shown.items()])
        store.learn()
        weights = Counter()
        for decision in store.decide({f"e{n}": request for n in range(3000)}):
            weights.update({(own.place, own.item_id): 1 / own.propensity / 3000 for own in decision.shown_items()})
    assert weights == pytest.approx({(place, f"m{n}"): 1 for place in (0, 1) for n in (0, 2, 3, 6)}, abs=0.3)


def test_a_log_knows_what_filters_and_no_repeat_left_on_offer(store, tmp_path):
    request = {"user": {"id": "u"}, "where": {"price": {"below": 20}}, "no_repeat": True}
    with Store(store, "uniform") as store:
        store.stock(SHOP)
        first = store.rank_many({"e0": request, "e1": request})
        store.stock({"m11": {"price": 0}})
        store.rank("e2", **request)
        store.stock({"m11": {"price": 99}})
        store.wait(600)
        assert store.rank("e0", **request) == first["e0"] != first["e1"]
        assert main(["export-log", store.address, "-o", str(tmp_path / "log.csv")]) == 0
        table, log = pd.read_csv(tmp_path / "log.csv"), read_store(store.address)
    assert [len(json.loads(own)) for own in table["offered"]] == [len(log.request(n)) for n in range(3)] == [4, 3, 3]
    assert table["propensity"].tolist() == pytest.approx([1 / 4, 1 / 3, 1 / 3])


@pytest.mark.parametrize(
    ("policy", "prices"), [("recommender", None), ("recommender", {"a": 10}), ("popularity", None)]
)
def test_a_score_is_the_expected_reward(policy, prices, tmp_path):
    with Store(tmp_path / "s.db", policy) as store:
        store.stock({"a": {}, "b": {}}, prices and prices | {"b": 1})
        store.rank_many({f"e{n}": {"count": 1, "only": ["ab"[n % 2]]} for n in range(1600)})
        store.reward_many([(f"e{n}", None, float(n % 8 in (0, 1, 3))) for n in range(1600)])
        store.learn()
        expected = {"a": 0.25 * (prices or {}).get("a", 1), "b": 0.5}
        for decisions in (store.decide({"list": {"count": 2}}), store.match("both", users=[{}, {}])):
            scores = {item.item_id: item.score for own in decisions for item in own.shown_items()}
            assert scores == pytest.approx(expected, rel=0.12)


def test_a_matching_gives_each_taste_its_items_within_the_caps(tmp_path):
    users = [{"id": f"new{n}", "features": {"likes": ("drama", "comedy", "noir")[n % 3]}} for n in range(24)]
    with Store(tmp_path / "s.db", floor=1.0) as store:
        store.stock(SHOP)
        shown = store.rank_many({f"e{n}": {"user": {"features": users[n % 3]["features"]}} for n in range(1500)})
        store.reward_many([(f"e{n}", None, float(int(shown[f"e{n}"][0][1:]) % 3 == n % 3)) for n in range(1500)])
        store.learn()
        made = store.match("m", users=users, max_per_item=2)
        items = [own.shown_items()[0].item_id for own in made]
        assert set(Counter(items).values()) == {2} and [int(item[1:]) % 3 for item in items] == [0, 1, 2] * 8
        assert store.match("m", users=users, max_per_item=2) == made and store.reward("m/5", 1.0) == "recorded"
        again = store.match("again", users=users[:2], only=items[:2], no_repeat=True)
        assert [own.shown_items()[0].item_id for own in again] == [items[1], items[0]]

        store.set_variants(main=("recommender", 0.5), holdout=("uniform", 0.3), old=("baseline", 0.2))
        for turn, most in enumerate([1, 1, 3]):
            mixed = store.match(f"t{turn}", users=[user | {"baseline": ["m1"]} for user in users], max_per_item=most)
            given = Counter(item.item_id for own in mixed for item in own.shown_items())
            others = sum(own.variant != "old" for own in mixed)
            assert max(given.values()) <= most and given.total() == min(12 * most, others + most)
            assert len({own.variant for own in mixed}) == 3
        assert main(["export-log", store.address, "-o", str(tmp_path / "log.csv")]) == 0
    assert main(["import-log", str(tmp_path / "new.db"), str(tmp_path / "log.csv")]) == 0
    with Store(tmp_path / "new.db") as new:
        assert set(new.status()["variants"]) == {"main", "holdout", "old"}


def test_over_http_with_several_workers(store):
    with Service(store, "--workers", "2") as service, ThreadPoolExecutor(6) as pool:
        service.stock(SHOP)
        lists = list(pool.map(lambda _: service.rank(user={"id": "u"}, no_repeat=True, count=2), range(8)))
        assert sorted(item["id"] for own in lists for item in own["items"]) == sorted(SHOP)
        with existing(store) as database:
            erase(database, "u")
        free = service.rank(user={"id": "u"}, no_repeat=True, count=9, where={"price": {"at_most": 0}, "sale": True})
        assert [item["id"] for item in free["items"]] == ["m0"] and 0 < free["items"][0]["score"] < 1
        assert service.rank(where={"genre": "western"})["items"] == []

        good = {"event_id": free["event_id"], "value": 1}
        assert (
            service.call("POST", "/v1/rewards", {"rewards": [good, {"event_id": "e"}]})[1]["field"] == "rewards.1.value"
        )
        sent = service.ask("POST", "/v1/rewards", {"rewards": [good, good, {"event_id": "e", "value": 1}] * 400})
        assert [own["status"] for own in sent["rewards"][:4]] == ["recorded", "repeated", "unknown", "repeated"]
        for users, code in (("pqr", 200), ("pqr", 200), ("pq", 409)):
            again = {"users": [{"id": name} for name in users], "event_id": "monday"}
            assert service.call("POST", "/v1/match", again)[0] == code
        matched = service.ask("POST", "/v1/match", {"users": [{"id": 1}, {"id": 2}], "where": {"price": 10}})[
            "decisions"
        ]
        assert [own["user_id"] for own in matched] == ["1", "2"] and sum(len(own["items"]) for own in matched) == 1

        before = service.status()["decisions"]
        for path, body, field in [
            ("/v1/rank", {"where": {"gnere": "drama"}}, "where.gnere"),
            ("/v1/rank", {"where": {"price": "10"}}, "where.price"),
            ("/v1/rank", {"where": {"genre": {"at_most": 3}}}, "where.genre"),
            ("/v1/rank", {"where": {"price": {"max": 3}}}, "where"),
            ("/v1/rank", {"where": {"price": {"at_most": "3"}}}, "where"),
            ("/v1/rank", {"where": {"price": None}}, "where"),
            ("/v1/rank", {"where": "price < 3"}, "where"),
            ("/v1/rank", {"no_repeat": True}, "no_repeat"),
            ("/v1/match", {"users": [{"id": 1}, {"id": "1"}]}, "users"),
            ("/v1/match", {"users": [{}], "max_per_item": 0}, "max_per_item"),
            ("/v1/rewards", {"rewards": [good | {"value": "1"}]}, "rewards.0.value"),
        ]:
            code, answer = service.call("POST", path, body)
            assert (code, answer["field"]) == (422, field), answer
        assert service.status()["decisions"] == before and "Traceback" not in service.said()


def test_a_table_s_zeros_can_be_filtered_on(tmp_path):
    (tmp_path / "items.csv").write_text("id,price,tags\nfree,0,x|y\nunpriced,,y\ndear,50,\n")
    (tmp_path / "old.csv").write_text("right,reward\nfree,1\ndear,0\n")
    assert (
        main(
            [
                "import-log",
                *(str(tmp_path / name) for name in ("s.db", "old.csv")),
                "--right",
                str(tmp_path / "items.csv"),
            ]
        )
        == 0
    )
    with Store(tmp_path / "s.db") as store:
        assert store.rank("e", count=3, where={"price": {"at_most": 30}, "tags": "y"}) == ["free"]
        with pytest.raises(pb.InvalidInputError, match="no item on offer has the feature 'id'"):
            store.rank("f", where={"id": "free"})


def test_an_export_keeps_a_filter_whose_items_are_too_many_to_list(tmp_path, monkeypatch):
    monkeypatch.setattr("pairbandit.events.exporting.MOST_LISTED", 3)
    with Store(tmp_path / "s.db") as store:
        store.stock(SHOP)
        store.rank_many({f"e{n}": {"where": {"price": {"below": 30}}, "exclude": ["m0"]} for n in range(3)})
        store.wait(600)
    assert main(["export-log", store.address, "-o", str(tmp_path / "log.csv")]) == 0
    with pytest.raises(pb.InvalidInputError, match="too many to list"):
        pb.evaluate(None, None, tmp_path / "log.csv", "uniform")
    assert main(["import-log", str(tmp_path / "new.db"), str(tmp_path / "log.csv")]) == 0
    assert len(read_store(str(tmp_path / "new.db")).request(0)) == 5
