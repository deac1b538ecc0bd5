import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pairbandit as pb

USERS, FILMS = (pb.Items(None, [f"{letter}{n}" for n in range(count)]) for letter, count in (("u", 40), ("f", 30)))
EVERYONE = pb.PairArms(USERS, FILMS)
#: Half of the users like one half of the films, and the rest like the others.
LIKES = np.equal.outer(np.arange(40) % 2, np.arange(30) % 2)


def taught(rewards=LIKES, count=1500, arms=EVERYONE, **options):
    policy = pb.Recommender(seed=0, **options)
    rows, columns = np.random.default_rng(1).integers(arms.shape, size=(count, 2)).T
    policy.update_many(arms, rows, columns, rewards[rows, columns])
    return policy


def request(features, catalogue, user=None):
    return pb.PairArms(pb.Items([features], user and [user]), catalogue)


@pytest.mark.parametrize("count", [900, 1500], ids=["one by one", "in passes"])
def test_tastes_are_learned_from_ids_alone(count):
    assert np.mean((taught(count=count).predict(EVERYONE).mean > 0.5) == LIKES) > 0.97


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-9, 0), (1e4, 1e9)])
def test_real_rewards_may_be_in_any_units(unit, offset):
    noisy = LIKES + 0.3 * np.random.default_rng(2).standard_normal(LIKES.shape)
    guess = taught(offset + unit * noisy, reward="real").predict(EVERYONE)
    assert np.abs((guess.mean - offset) / unit - LIKES).mean() < 0.2 and 0.15 < guess.noise_sd / unit < 0.4


@pytest.mark.parametrize("when", [10, 400])
def test_one_mistyped_reward_is_got_over(when):
    rng = np.random.default_rng(3)
    policy = taught(LIKES * 1.0, when, reward="real")
    policy.update(EVERYONE.pair(0, 1), 1e9)
    rows, columns = rng.integers(EVERYONE.shape, size=(3000, 2)).T
    policy.update_many(EVERYONE, rows, columns, LIKES[rows, columns])
    assert np.median(np.abs(policy.predict(EVERYONE).mean - LIKES)) < 0.2


def test_new_and_anonymous_users_and_new_items_start_from_their_features():
    people = pb.Items([{"born": 1950 + 40 * (n % 2) + n / 10, "town": f"t{n % 7}"} for n in range(40)], USERS.ids)
    films = pb.Items([{"genre": ["film", "rap" if n % 2 else "jazz"]} for n in range(30)], FILMS.ids)
    policy = taught(arms=pb.PairArms(people, films))
    premieres = pb.Items([{"genre": ["jazz"], "unheard of": 3}, {"genre": {"rap"}}], ["new jazz", "new rap"])
    for user in (None, "newcomer"):
        old, young = (policy.predict(request({"born": born}, premieres, user)).mean[0] for born in (1952, 1991))
        assert old[0] > old[1] + 0.15 and young[1] > young[0] + 0.15


def test_a_new_item_is_explored_and_found():
    rng = np.random.default_rng(3)
    policy, more = taught(LIKES & (rng.random(LIKES.shape) < 0.4)), pb.Items(None, [*FILMS.ids, "hit"])
    shown = []
    for user in rng.integers(40, size=1500):
        pair = policy.select(pb.PairArms(USERS, more).restrict(left=[user]))
        policy.update(pair, pair.right_id == "hit" or (LIKES[user, pair.right] and rng.random() < 0.4))
        shown.append(pair.right_id == "hit")
    assert np.mean(shown[-100:]) > 0.8


def test_vectors_and_dictionaries_both_wait_as_json():
    arms = request({"age": 31, "likes": ["a", "b"], "member": False}, pb.Items([[1.0, 2.0]], ["m"]), "u")
    pair = pb.Pair.from_dict(json.loads(json.dumps(arms.pair(0, 0).to_dict())))
    assert pair == arms.pair(0, 0) and pair.left_features == {"age": 31, "likes=a": 1, "likes=b": 1}
    assert "right_features" not in pair.to_dict()
    assert pickle.loads(pickle.dumps(arms)).pair(0, 0) == pair


@pytest.mark.parametrize("features", [[{"age": float("nan")}], [{"age": object()}], [{}, [1]], {"age": 3}, [{None: 1}]])
def test_bad_dictionaries_are_refused(features):
    with pytest.raises(pb.InvalidInputError):
        pb.Items(features)


def test_a_policy_that_would_ignore_dictionaries_refuses_them():
    arms, policy = request({"age": 3}, FILMS, "u"), pb.KernelUCB()
    policy.update(EVERYONE.pair(0, 0), 1.0)
    for call in (policy.select, policy.predict, lambda arms: policy.update(arms.pair(0, 0), 1.0)):
        with pytest.raises(pb.UnsupportedError, match="dictionaries; Recommender can"):
            call(arms)


def test_the_stalest_ids_are_forgotten_past_the_cap(tmp_path):
    policy, sizes = pb.Recommender(max_ids=100, seed=0), []
    for step in range(3000):
        user = "once" if step < 50 else "regular" if step % 10 == 0 else f"passer-by {step}"
        policy.update(request({}, FILMS, user).pair(0, step % 3), user in ("once", "regular"))
        if step in (999, 2999):
            pb.save(policy, tmp_path / "policy")
            sizes.append((tmp_path / "policy").stat().st_size)
    once, regular, stranger = (
        policy.predict(request({}, FILMS, user)).mean for user in ("once", "regular", "stranger")
    )
    assert (once == stranger).all() and regular[0, 0] > 0.9 and sizes[1] < 1.5 * sizes[0]
    assert policy.select(request({}, FILMS, "regular")).right_id in FILMS.ids


def test_a_half_life_follows_a_change_and_discounts_late_results():
    rng = np.random.default_rng(3)
    rows, columns = rng.integers(EVERYONE.shape, size=(2, 3000, 2)).transpose(2, 0, 1)
    for order in ((0, 1), (1, 0)):
        policy = pb.Recommender(half_life=7, seed=0)
        for era in order:
            policy.update_many(EVERYONE, rows[era], columns[era], LIKES[rows[era], columns[era]] == era, time=60 * era)
        assert np.mean((policy.predict(EVERYONE).mean > 0.5) == LIKES) > 0.97
    policy.update(EVERYONE.pair(0, 0), 1.0, time=1000)
    assert np.ptp(policy.predict(EVERYONE).mean[1:, 1:]) < 0.05


@pytest.mark.parametrize(("count", "floor"), [(1, 0), (3, 0), (3, 0.1), (3, 0.6), (8, 0.05)])
def test_frequencies_agree_with_the_propensities_in_each_place(count, floor):
    arms = EVERYONE.restrict(left=[3], right=range(9), exclude=[(3, 4)])
    policy, draws, seen, stated = taught(count=150), 4000, np.zeros((count, 9)), np.zeros((count, 9))
    for _ in range(draws):
        shown = policy.select_batch(arms, count, propensity=True, floor=floor)
        assert len({pair.right for pair in shown}) == count
        for place, pair in enumerate(shown):
            seen[place, pair.right] += 1
            assert stated[place, pair.right] in (0, pair.propensity) and pair.propensity >= floor / 8 - 1e-12
            stated[place, pair.right] = pair.propensity
    assert not seen[:, 4].any() and stated.sum(axis=1) == pytest.approx(1, abs=0.003)
    assert (np.abs(seen - draws * stated) <= 4.5 * np.sqrt(draws * stated * (1 - stated)) + 1).all()


def test_exploration_changes_single_places():
    policy, arms = taught(count=5000), EVERYONE.restrict(left=[0])
    with_floor = [copy.deepcopy(policy).select_batch(arms, 5, floor=floor) for floor in (0, 0.2)]
    assert 1 <= sum(a.right != b.right for a, b in zip(*with_floor)) <= 2


@pytest.mark.parametrize("policy", [pb.Recommender, pb.KernelUCB, pb.Uniform, pb.ItemThompson])
def test_three_may_be_asked_for_when_fewer_are_on_offer(policy):
    policy, arms = policy(seed=0), EVERYONE.restrict(left=[0], right=[4, 7])
    both = policy.select_batch(arms, 3, allow_fewer=True, propensity=True)
    assert sorted(pair.right for pair in both) == [4, 7]
    assert policy.select_batch(arms, 3, allow_fewer=True, pending=both) == []
    assert len(policy.select_batch(EVERYONE, 99, max_per_right=1, allow_fewer=True)) == 30
    with pytest.raises(pb.InvalidInputError, match="larger than the 2"):
        policy.select_batch(arms, 3)


def test_threads_choose_and_save_while_one_learns(tmp_path):
    def learn(policy):
        for step in range(600):
            policy.update(request({f"tag {step}": 1}, FILMS, f"user {step}").pair(0, step % 30), step % 30 < 5)
        policy.update_many(EVERYONE, *np.divmod(np.arange(1200), 30), LIKES.ravel())

    def choose(seed):
        while not learning.done():
            shown = shared.select_batch(EVERYONE.restrict(left=[seed]), 3, propensity=True)
            assert len({pair.right for pair in shown}) == 3 and all(0 < p.propensity <= 1 for p in shown)
            if seed == 0:
                pb.save(shared, tmp_path / "snapshot")
                pb.load(tmp_path / "snapshot")

    shared, alone = pb.Recommender(max_ids=200, seed=0), pb.Recommender(max_ids=200, seed=0)
    with ThreadPoolExecutor(5) as pool:
        learning = pool.submit(learn, shared)
        list(pool.map(choose, range(4)))
    learning.result(), learn(alone)
    assert (shared.predict(EVERYONE).mean == alone.predict(EVERYONE).mean).all()


@pytest.mark.parametrize("policy", [pb.Recommender(), pb.Uniform(), pb.Rescaled(pb.LowRankThompson())])
def test_workers_that_load_one_snapshot_can_have_their_own_seeds(policy, tmp_path):
    policy.update_many(EVERYONE, range(20), range(20), np.arange(20) % 2)
    pb.save(policy, tmp_path / "snapshot")
    workers = [pb.load(tmp_path / "snapshot", seed=seed) for seed in (1, 1, 2, None, None)]
    a, b, c, d, e = ([worker.select(EVERYONE).right for _ in range(20)] for worker in workers)
    assert a == b != c and d == e != a


@pytest.mark.parametrize("problem", ["finite", "clicks"])
def test_in_a_sweep_it_is_told_the_kind_of_reward(problem, tmp_path):
    spec = {"horizon": 20, "repeats": 2, "problems": [problem], "policies": ["recommender"]}
    assert not pb.simulate(spec, tmp_path / "results", workers=1).failures
