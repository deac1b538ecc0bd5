"""Variants share the traffic, and the status compares them."""

from collections import Counter

import numpy as np
import pytest
from running_service import Service, eventually
from stores import Store

from pairbandit.events.allocation import Allocation, Variant
from pairbandit.events.intervals import Sample, compared, mean_of
from pairbandit.events.reallocation import set_variants
from pairbandit.service.messages import RefusalError

FILMS = {f"m{n}": {"year": 1990 + n} for n in range(8)}


def variants(**shares):
    return {"variants": [{"name": name, "policy": policy, "share": share} for name, (policy, share) in shares.items()]}


def test_users_are_split_by_the_shares_and_move_only_into_a_variant_that_grows():
    def assigned(**shares):
        allocation = Allocation(tuple(Variant(name, "uniform", share) for name, share in shares.items()))
        return [allocation.variant_for(f"u{n}").name for n in range(20_000)]

    before, after = assigned(a=0.6, b=0.3, c=0.1, off=0), assigned(c=0.55, b=0.15, a=0.3)
    assert Counter(before) == pytest.approx({"a": 12_000, "b": 6000, "c": 2000}, rel=0.05)
    assert {new for old, new in zip(before, after) if new != old} == {"c"}


def test_a_holdout_is_one_call_and_a_new_variant_starts_from_the_log(store):
    with Service(store, "--workers", "2", "--floor", "1") as service:
        service.stock(FILMS)
        decisions = [service.rank() for _ in range(120)]
        rewards = [{"event_id": own["event_id"], "value": int(own["items"][0]["id"] == "m5")} for own in decisions]
        assert service.ask("POST", "/v1/rewards", {"rewards": rewards})["rewards"] == [{"status": "recorded"}] * 120
        assert {own["variant"] for own in decisions} == {"main"}
    with Service(store, "--workers", "2", "--floor", "0") as service:
        asked = variants(main=("recommender", 0.4), top=("Popularity", 0.3), old=("baseline", 0.3))
        assert service.ask("PUT", "/v1/variants", asked) == asked | {"wanted": None}
        met = [[service.rank(user={"id": user}, baseline=["m0"]) for _ in range(3)] for user in range(40)]
        assert all(len({own["variant"] for own in visits}) == 1 for visits in met)
        firsts = {(visits[0]["variant"], visits[0]["items"][0]["id"]) for visits in met}
        assert {own for own in firsts if own[0] != "main"} == {("top", "m5"), ("old", "m0")}
        service.ask("PUT", "/v1/variants", variants(holdout=("uniform", 1)))
        assert {service.rank()["variant"] for _ in range(10)} == {"holdout"}
        status, metrics = service.status(), service.ask("GET", "/metrics?since=1h")
    assert sum(own["decisions"] for own in status["variants"].values()) == status["decisions"] == 250
    assert 'pairbandit_variant_decisions{variant="holdout"} 10.0' in metrics and "counter" not in metrics


def test_bad_variants_name_the_field_and_change_nothing(tmp_path):
    bad = [
        (variants(a=("uniform", 0.5), b=("uniform", 0.4)), "variants.share"),
        (variants(a=("uniform", 1.5), b=("uniform", -0.5)), "variants.0.share"),
        (variants(a=("recommender", 0.5), b=("unifrom", 0.5)), "variants.1.policy"),
        (variants(a=("os:getcwd", 1)), "variants.0.policy"),
        (variants(a=("recommender:half_life=-1", 1)), "variants.0.policy"),
        (variants(a=("recommender:colour=red", 1)), "variants.0.policy"),
        ({"variants": variants(a=("uniform", 0.5))["variants"] * 2}, "variants"),
        ({"variants": []}, "variants"),
    ]
    with Service(tmp_path / "s.db") as service:
        for body, field in bad:
            code, answer = service.call("PUT", "/v1/variants", body)
            assert (code, answer["field"]) == (422, field), answer
        slips = [(f"since={text}", "since") for text in ("yesterday", "1M", "2026")] + [("sinse=1h", "sinse")]
        for query, field in (*slips, ("since=1h&until=2h", "until"), ("over=mian", "over")):
            assert service.call("GET", f"/v1/status?{query}")[1]["field"] == field
        assert service.ask("GET", "/v1/variants") == variants(main=("recommender", 1)) | {"wanted": None}
        assert eventually(lambda: service.status()["has_learner"]) and "Traceback" not in service.said()


def test_a_baseline_variant_keeps_to_the_request(tmp_path):
    with Store(tmp_path / "s.db") as store:
        store.stock(FILMS)
        store.set_variants(old=("baseline", 1))
        listed = ["gone", "m1", "m7", "m6", "m5", "m4"]
        assert store.rank("e", baseline=listed, count=2, exclude=["m6"], where={"year": {"above": 1991}}) == [
            "m7",
            "m5",
        ]
        assert store.rank("sold out", baseline=["gone"]) == []
        with pytest.raises(RefusalError, match="your own choice"):
            store.rank("f")


def test_a_model_that_was_set_aside_comes_back_with_what_it_knew_and_catches_up(store):
    with Store(store, "item-ts") as store:
        store.stock({"a": {}})
        for turn, (policy, reward) in enumerate([("item-ts", 1.0), ("recommender", 25.0), ("item-ts", 0.0)]):
            store.set_variants(main=(policy, 1))
            store.learn()
            events = store.rank_many({f"{turn}-{n}": {} for n in range(10)})
            store.reward_many([(event, None, reward) for event in events])
            store.age(1000)
            store.learn()
            if turn == 0:
                assert store.prune() == 10
        assert store.policy()._counts[1] == pytest.approx([1 + 20, 1 + 10])


def test_a_lift_compares_users_of_the_same_period(tmp_path):
    """The new variant's share rises just as everyone starts to click more. Its mean is higher, but it is no better."""
    rng = np.random.default_rng(0)
    with Store(tmp_path / "s.db", "uniform") as store:
        store.stock({"a": {}})
        for period, (share, rate, better) in enumerate([(0.1, 0.1, 1), (0.9, 0.5, 1), (0.5, 0.4, 2)]):
            store.set_variants(new=("uniform", share), old=("uniform", 1 - share))
            made = store.decide({f"{period}-{n}": {"user": {"id": n}} for n in range(2000)})
            chances = [rate * (better if own.variant == "new" else 1) for own in made]
            store.reward_many([(own.event_id, None, float(rng.random() < p)) for own, p in zip(made, chances)])
            new, old = store.status()["variants"].values()
            if period == 1:
                assert new["mean_reward"]["low"] > old["mean_reward"]["high"]
                assert new["over"] == "old" and new["lift"]["low"] < 0 < new["lift"]["high"] and "lift" not in old
        assert new["lift"]["low"] > 0.2 and new["difference"]["low"] > 0


def test_intervals_count_users_and_not_requests(tmp_path):
    def margin(users):
        with Store(tmp_path / f"{users}.db", "uniform") as store:
            store.stock({"a": {}})
            store.rank_many({f"e{n}": {"user": {"id": n % users}} for n in range(2000)})
            store.reward_many([(f"e{n}", None, float(n % users % 2)) for n in range(2000)])
            mean = store.status()["variants"]["main"]["mean_reward"]
            return mean["high"] and mean["high"] - mean["value"]

    assert margin(1) is None and 8 < margin(20) / margin(2000) < 16


def test_an_interval_follows_its_formula():
    from scipy import stats

    rng = np.random.default_rng(0)
    means = rng.normal(5, 1, (2, 100))
    own, other = (Sample(np.full(100, 30.0), 30 * row) for row in means)
    z = stats.t.isf(stats.norm.sf(np.sqrt((1 + 200 / 3000) * np.log((1 + 3000 / 200) / 0.05**2))), 99)
    assert mean_of(own, 3000).high == pytest.approx(means[0].mean() + z * stats.sem(means[0]))
    difference, lift = compared([(own, other)])
    assert difference.high - difference.value == pytest.approx(z * np.hypot(*stats.sem(means, axis=1)), rel=0.03)
    assert lift.high == pytest.approx(difference.high / means[1].mean(), rel=0.1)


@pytest.mark.parametrize(("share", "spread"), [(0.5, 0.0), (0.05, 1.5)])
def test_equal_variants_are_seldom_told_apart_however_often_one_looks(share, spread):
    rng, claims = np.random.default_rng(0), 0
    for _ in range(60):
        counts = rng.poisson([[[4 * share], [4 * (1 - share)]]], (40, 2, 100))
        rewards = rng.binomial(counts, 0.03) * rng.lognormal(0, spread, counts.shape)
        looks = (compared([tuple(map(Sample, *sums))]) for sums in zip(counts.cumsum(0), rewards.cumsum(0)))
        claims += any(own.difference.low is not None and own.difference.low * own.difference.high > 0 for own in looks)
    assert claims <= 3


def test_the_intervals_of_very_different_variants_keep_narrowing():
    rng = np.random.default_rng(0)
    better, worse = (Sample(np.full(100, 1e4), rng.binomial(10_000, rate, 100) * 1.0) for rate in (0.1, 0.02))
    lift = compared([(better, worse)]).lift
    assert 3.5 < lift.low < 4 < lift.high < 4.5 and mean_of(worse, 1e6, [better]).high < 0.0215


def test_a_new_variant_waits_for_the_whole_log_though_the_serving_model_is_behind(tmp_path):
    with Store(tmp_path / "s.db") as store:
        store.stock(FILMS)
        for event in "abc":
            store.rank(event)
            store.learn(publish=False)
        with store.database.writing() as connection:
            set_variants(connection, [Variant("top", "popularity", 1)])
        has_published_early = []
        store.learn(after_step=lambda learner: has_published_early.append(learner._ready is not None))
        assert has_published_early == [False, False] and store.counts("policy") == ["popularity"]
