"""`Recommender` on real clicks and on simulated ones, beside the baselines and Vowpal Wabbit; its speed and memory."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from harness import TUNING_SEED, in_fresh_process, in_parallel, run_parts, summary, target

import numpy as np
import pandas as pd
from lab import mean_and_error
from movielens import Films, most_rated, play
from peer_policies import WabbitOnIds

import pairbandit as pb
from pairbandit.arms.continuous import unit_vectors

#: Films and requests.
SETTINGS = [(200, 10_000), (200, 40_000), (1682, 10_000)]
GRIDS: dict[str, list[Any]] = {
    "ItemThompson": [(1, 4), (0.3, 5), (1, 15), (4, 25), (3, 45), (0.1, 2)],
    "ItemLinUCB": [(alpha, ridge) for alpha in (0.1, 0.25, 0.5) for ridge in (1, 10, 100)],
    "Vowpal Wabbit": [
        f"{model} --squarecb --gamma_scale {scale} -l {rate}"
        for model in ("-q UI -q LR -q UR -q LI", "-q UR -q LI", "--lrq UI4 -q UR")
        for scale in (1000, 3000, 10_000)
        for rate in (0.1, 0.3, 1)
    ],
}


def as_vectors(films: Films) -> pb.Items:
    """The users, with their age standardised and their other features as 0 or 1."""
    table = pd.get_dummies(pd.DataFrame(films.user_features)).astype(float)
    return pb.Items(table.assign(age=(table["age"] - table["age"].mean()) / table["age"].std()), films.user_ids)


def click_rate(name: str, options: Any, count: int, requests: int, seed: int) -> float:
    films = most_rated(count, with_features=name != "Recommender, ids alone")
    users, catalogue = pb.Items(films.user_features, films.user_ids), pb.Items(films.film_features, films.film_ids)
    policy: Any = pb.Uniform(seed=seed) if name == "Uniform" else pb.Recommender(seed=seed)
    if name.startswith("ItemThompson"):
        policy = pb.ItemThompson(*options, seed=seed)
    elif name == "ItemLinUCB":
        policy, users, catalogue = pb.ItemLinUCB(*options, seed=seed), as_vectors(films), pb.Items(None, films.film_ids)
    elif name == "Vowpal Wabbit":
        policy = WabbitOnIds(seed, options, users, catalogue)
    everyone = pb.PairArms(users, catalogue)
    return play(
        films,
        requests,
        seed,
        lambda user, unseen: (pair := policy.select(everyone.restrict(left=[user], right=unseen)), pair.right),
        policy.update,
    )


def tuned(name: str, grid: list[Any], count: int, requests: int, kept: int) -> list[Any]:
    seeds = range(TUNING_SEED, TUNING_SEED + (1 if name == "Vowpal Wabbit" and kept > 1 else 2))
    rates = in_parallel(click_rate, ((name, options, count, requests, seed) for options in grid for seed in seeds))
    return [grid[place] for place in np.argsort(-np.reshape(rates, (len(grid), -1)).mean(axis=1))[:kept]]


def online(
    names: tuple[str, ...] = ("Uniform", "ItemThompson, untuned", *GRIDS, "Recommender", "Recommender, ids alone"),
) -> None:
    """Vowpal Wabbit's grid is cut to its best two on the first setting. Each rival is then tuned for each setting."""
    grids = {name: GRIDS[name] for name in names if name in GRIDS}
    if "Vowpal Wabbit" in grids:
        grids["Vowpal Wabbit"] = tuned("Vowpal Wabbit", grids["Vowpal Wabbit"], *SETTINGS[0], 2)
    for count, requests in SETTINGS:
        rates = {}
        for name in (name for name in names if name != "ItemLinUCB" or (count, requests) == SETTINGS[0]):
            options = tuned(name, grids[name], count, requests, 1)[0] if name in grids else ""
            runs = in_parallel(click_rate, ((name, options, count, requests, seed) for seed in range(10)))
            print(
                f"{count} films, {requests} requests: {name} {options}: {mean_and_error(runs)}, worst {min(runs):.3f}",
                flush=True,
            )
            rates[name] = np.mean(runs)
        for ours in (name for name in names if name.startswith("Recommender")):
            for rival in (name for name in names if name.startswith(("ItemThompson", "Vowpal"))):
                least = 1.2 if rival != "Vowpal Wabbit" and (count, requests) == SETTINGS[0] else 1
                target(f"{ours}, over {rival}", rates[ours] / rates[rival], least=least)


def top_tens(with_features: bool, seed: int) -> list[float]:
    """The click rate of each user's ten best unseen films: by `Recommender`, by popularity and at random."""
    films, rng = most_rated(200, with_features), np.random.default_rng(seed)
    arms = pb.PairArms(pb.Items(films.user_features, films.user_ids), pb.Items(films.film_features, films.film_ids))
    users, shown = rng.integers(arms.shape, size=(60_000, 2)).T
    policy, clicks = pb.Recommender(seed=seed), films.clicks[users, shown]
    policy.update_many(arms, users, shown, clicks)
    popularity = np.tile(np.bincount(shown, clicks) / np.bincount(shown), (arms.shape[0], 1))
    tables = np.array([policy.predict(arms).mean, popularity, rng.random(arms.shape)])
    tables[:, users, shown] = -1
    return [np.take_along_axis(films.clicks, np.argsort(-table)[:, :10], axis=1).mean() for table in tables]


def warm_start(seeds: range = range(10)) -> None:
    for with_features in (True, False):
        ours, popular, uniform = np.transpose(in_parallel(top_tens, ((with_features, seed) for seed in seeds)))
        print(f"popularity {mean_and_error(popular)}, uniform {mean_and_error(uniform)}")
        what = f"{'with features' if with_features else 'ids alone'}: {mean_and_error(ours)}, worst {ours.min():.3f}"
        target(what, ours.mean(), least=0.45)


def regret(name: str, seed: int) -> float:
    policy = (
        pb.LowRankThompson("binary", seed=seed + 1) if name == "LowRankThompson" else getattr(pb, name)(seed=seed + 1)
    )
    return pb.run(policy, pb.problems.Clicks(seed=seed), 100_000, seed=seed + 2).final_regret


def simulated() -> None:
    names = ("Recommender", "LowRankThompson", "Uniform")
    regrets = {name: in_parallel(regret, ((name, 3 * run) for run in range(10))) for name in names}
    print({name: summary(runs) for name, runs in regrets.items()})
    target("over LowRankThompson's", np.mean(regrets["Recommender"]) / np.mean(regrets["LowRankThompson"]), most=1.5)


def warmed(items: int, users: int, dimension: int) -> tuple[pb.Recommender, pb.Items, pb.Items]:
    """Every user and every item has had a result, so each has beliefs of its own."""
    rng, policy = np.random.default_rng(0), pb.Recommender(seed=0)
    left, right = (pb.Items(unit_vectors(count, dimension, rng), range(count)) for count in (users, items))
    results = max(items, users)
    rows, columns = rng.permutation(results) % users, rng.permutation(results) % items
    policy.update_many(pb.PairArms(left, right), rows, columns, rng.random(results) < 0.05)
    return policy, left, right


def timed(
    select: Callable[[pb.PairArms], Any], update: Any, users: pb.Items, items: pb.Items, count: int
) -> np.ndarray:
    """Milliseconds for each request: the user's features in, a choice out, and its result learned."""
    rng, times = np.random.default_rng(1), deque(maxlen=count)
    for user, is_click in zip(rng.integers(len(users), size=count + 3).tolist(), rng.random(count + 3) < 0.05):
        started = time.perf_counter()
        update(select(pb.PairArms(pb.Items(users.features[user : user + 1], [user]), items)), float(is_click))
        times.append(1e3 * (time.perf_counter() - started))
    return np.array(times)


def speed() -> None:
    """Both sides have ids and 32 features. The libraries take turns, and the time is the median turn's mean."""
    policy, users, items = warmed(10_000, 10_000, 32)
    peer = WabbitOnIds(0, "-q UI -q LR --squarecb", users, items)
    lean = WabbitOnIds(0, "--lrq UI4 --squarecb", users, items)
    cases = {
        "with its propensity": (partial(policy.select, propensity=True), policy.update, users, items, 1000),
        "plain": (policy.select, policy.update, users, items, 1000),
        "Vowpal Wabbit, -q": (peer.select, peer.update, users, items, 5),
        "Vowpal Wabbit, --lrq": (lean.select, lean.update, users, items, 10),
    }
    turns = pd.DataFrame([{name: timed(*case).mean() for name, case in cases.items()} for _ in range(10)]).median()
    print(turns.round(3).to_dict())
    target("ms among 10,000 items", turns["with its propensity"], most=0.5)
    target("over a plain request", turns["with its propensity"] / turns["plain"], most=3)
    target("times as fast as Vowpal Wabbit", turns[2:].min() / turns["with its propensity"], least=10)
    policy, users, items = warmed(1_000_000, 10_000, 32)
    turns = [timed(partial(policy.select, propensity=True), policy.update, users, items, 20).mean() for _ in range(10)]
    target("ms among a million items", np.median(turns), most=20)


def meet_users(count: int) -> None:
    policy, rng = pb.Recommender(seed=0), np.random.default_rng(0)
    catalogue = pb.Items([{"shelf": f"s{item % 20}"} for item in range(200)], range(200))
    for first in range(0, count, 500):
        users = range(first, first + 500)
        features = [{"age": 18 + user % 50, "town": f"t{user % 997}"} for user in users]
        arms = pb.PairArms(pb.Items(features, [f"user-{user}" for user in users]), catalogue)
        policy.update_many(arms, np.arange(500), rng.integers(200, size=500), rng.random(500) < 0.05)
        policy.select(arms.restrict(left=[0]))


def memory() -> None:
    target("peak MB with a million users", in_fresh_process(meet_users, 1_000_000)[1], most=1000)


def propensities() -> None:
    """Lists of five among 200 films, for one user of one trained policy."""
    films, policy, draws = most_rated(200), pb.Recommender(seed=0), 100_000
    arms = pb.PairArms(pb.Items(films.user_features, films.user_ids), pb.Items(films.film_features, films.film_ids))
    users, shown = np.random.default_rng(0).integers(arms.shape, size=(5000, 2)).T
    policy.update_many(arms, users, shown, films.clicks[users, shown])
    for floor in (0.0, 0.05):
        request, counts, stated = arms.restrict(left=[0]), np.zeros((5, 200)), np.zeros((5, 200))
        for _ in range(draws):
            for place, pair in enumerate(policy.select_batch(request, 5, propensity=True, floor=floor)):
                counts[place, pair.right] += 1
                stated[place, pair.right] = pair.propensity
        often = draws * stated >= 10
        z = (counts - draws * stated)[often] / np.sqrt(draws * stated * (1 - stated))[often]
        target(
            f"floor {floor}: mean squared z of {often.sum()} cases, the largest {abs(z).max():.1f}",
            np.mean(z**2),
            most=1.25,
        )


def long_log() -> None:
    films, rng = most_rated(200), np.random.default_rng(0)
    left, right = pb.Items(films.user_features, films.user_ids), pb.Items(films.film_features, films.film_ids)
    users, shown = rng.integers((len(left), len(right)), size=(100_000, 2)).T
    log = {"left": np.array(left.ids)[users], "right": np.array(right.ids)[shown], "propensity": 1 / len(right)}
    started = time.perf_counter()
    result = pb.evaluate(left, right, pd.DataFrame(log | {"reward": films.clicks[users, shown] * 1}), "recommender")
    target(
        f"seconds to judge it on 100,000 rows, as {result.estimates['doubly_robust']}",
        time.perf_counter() - started,
        most=60,
    )


if __name__ == "__main__":
    run_parts(online, warm_start, simulated, speed, memory, propensities, long_log)
