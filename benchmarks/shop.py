"""The service in a simulated shop, with its default flags and only positive rewards sent, beside tuned rivals.

The rivals are tuned on seeds from TUNING_SEED on, as the service's constants were. See shop_world.py for the shop.
"""

import os
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

from harness import TUNING_SEED, in_parallel, run_parts, target

import numpy as np
import pandas as pd
from lab import mean_and_error
from shop_world import SEEN, Takings, prices_of, run_shop, tastes

import pairbandit as pb

SEEDS, JUDGED_SEEDS = range(4), range(10)
PRIORS = [(1, 10), (2, 30), (5, 60), (10, 120)]
GRIDS: dict[str, list[tuple[Any, ...]]] = {
    "Popularity": [(2, 8), (5, 30), (10, 60), (20, 120)],
    "PerItem": PRIORS,
    "Greedy": [(2, 8), (5, 20), (5, 35), (10, 60)],
    "Wabbit": [
        (f"{model} --squarecb --gamma_scale {scale} -l {rate}", 60, False)
        for model, scale, rate in [("-q UR -q LI", 300, 0.1), ("-q UR -q LI", 3000, 0.3), ("--lrq UI4", 1000, 0.3)]
    ]
    + [("-q UR -q LI --squarecb --gamma_scale 1000 -l 0.1", 150, True)],
}


def rival_run(name: str, options: tuple[Any, ...], seed: int, pays: bool = False) -> Takings:
    """If users pay, it is told the prices."""
    import shop_sellers

    values = {"values": prices_of(seed)} if pays else {}
    seller = getattr(shop_sellers, name)(seed, *options, **values)
    return run_shop(seller, seed, tell_all=getattr(seller, "tell", None)).without_requests()


def rival(name: str, pays: bool = False) -> np.ndarray:
    """Its clicks, or its revenue, in each run, with the best options of its grid."""
    grid, figure = GRIDS.get(name, [()]), "revenue" if pays else "clicks"
    seeds = range(TUNING_SEED, TUNING_SEED + (0 if len(grid) == 1 else 1 if name == "Wabbit" else 2))
    tried = in_parallel(rival_run, ((name, options, seed, pays) for options in grid for seed in seeds))
    scores = np.reshape([getattr(own, figure) for own in tried], (len(grid), -1)).sum(axis=1)
    best = grid[scores.argmax()]
    runs = np.array([getattr(own, figure) for own in in_parallel(rival_run, ((name, best, s, pays) for s in SEEDS))])
    print(f"{name} {best}: {figure} {mean_and_error(runs, 2)}; tuning gave {scores.round(1)}", flush=True)
    return runs


def service_run(seed: int, pays: bool, has_values: bool, flags: dict[str, float]) -> tuple[Takings, dict[str, Any]]:
    from shop_sellers import Service

    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as folder:
        seller = Service(f"{folder}/shop.db", seed, prices_of(seed) if has_values else None, **flags)
        takings = run_shop(seller, seed, pays)
        seller.close()
        judged = {} if pays or flags else judged_policies(f"{folder}/shop.db", takings, seed)
    return takings.without_requests(), judged


class Fixed:
    """Another policy, to be judged: the same order of films for everyone, as far as they are on offer."""

    def __init__(self, order: list[str]) -> None:
        self._ranks, self._items = {name: rank for rank, name in enumerate(order)}, None

    def select_batch(self, arms: pb.PairArms, count: int) -> list[pb.Pair]:
        if self._items is not arms.right:
            self._items, self._by_column = arms.right, np.array([self._ranks[name] for name in arms.right.ids])
        columns = arms.offer.columns
        return [arms.pair(0, column) for column in columns[np.argsort(self._by_column[columns])[:count]]]

    def select(self, arms: pb.PairArms) -> pb.Pair:
        return self.select_batch(arms, 1)[0]

    def update(self, pair: pb.Pair, reward: float) -> None:
        """It is fixed."""


def judged_policies(store: str, takings: Takings, seed: int) -> dict[str, Any]:
    """Each policy's true click rate, with its estimates. One lists the films that 50 users like most."""
    (films, rates), truths = tastes(), {"uniform": [], "bestsellers": []}
    order = np.argsort(-rates[np.random.default_rng([seed, 3]).choice(len(rates), 50)].mean(axis=0))
    ranks = np.argsort(order)
    for user, on_offer in takings.requests:
        truths["uniform"].append(rates[user, on_offer].mean() * SEEN.mean())
        truths["bestsellers"].append(rates[user, order[np.sort(ranks[list(on_offer)])[: len(SEEN)]]] @ SEEN / len(SEEN))
    policies = {"uniform": pb.Uniform(), "bestsellers": Fixed([films.film_ids[film] for film in order])}
    result = pb.evaluate(None, None, store, policies, folds=2)
    return {name: (np.mean(truths[name]), result.policies[name].estimates) for name in policies}


@cache
def served(pays: bool = False, has_values: bool = False, **flags: float) -> list[tuple[Takings, dict[str, Any]]]:
    seeds = SEEDS if pays or flags else JUDGED_SEEDS
    return in_parallel(service_run, ((seed, pays, has_values, flags) for seed in seeds))


def ratio(what: str, ours: list[float], theirs: Any, least: float) -> None:
    error = np.std(np.subtract(ours, theirs), ddof=1) / np.sqrt(len(ours)) / np.mean(theirs)
    target(f"{what}, give or take {error:.3f}", np.mean(ours) / np.mean(theirs), least=least)


def clicks() -> None:
    ours = [takings.clicks for takings, _ in served()[: len(SEEDS)]]
    print(f"The service: clicks {mean_and_error(ours, 2)}")
    target("the poor item's largest share of lists", max(takings.poor_share for takings, _ in served()), most=0.1)
    for name, least in (("ToldAll", 0.95), ("Popularity", 1.2), ("PerItem", 1), ("Greedy", 1), ("Wabbit", 1)):
        ratio(f"over {name}", ours, rival(name), least)


def judging() -> None:
    rows = [
        (name, method, truth, own.value, own.high - own.low, own.low <= truth <= own.high, own.effective_sample_size)
        for _, judged in served()
        for name, (truth, estimates) in judged.items()
        for method, own in estimates.items()
    ]
    table = pd.DataFrame(rows, columns=["policy", "method", "truth", "value", "width", "held", "effective size"])
    print(means := table.groupby(["policy", "method"]).mean().round(4))
    for (name, method), held in means["held"].items():
        target(f"{name}, {method}: intervals that hold the truth", held, least=0.9)
    ours, bare = ([takings.clicks for takings, _ in runs[: len(SEEDS)]] for runs in (served(), served(floor=0.0)))
    ratio(f"clicks over the {mean_and_error(bare, 2)} with no floor", ours, bare, 0.97)


def revenue() -> None:
    told = rival("PerItem", pays=True)
    for has_values, least in ((False, 0.93), (True, 1.0)):
        ours = [takings.revenue for takings, _ in served(True, has_values)]
        ratio(f"revenue {mean_and_error(ours, 1)}, {'with' if has_values else 'without'} values", ours, told, least)


def over_http(wait: float = 120.0, rate: float = 40.0) -> None:
    """In real time. Twenty items have click rates of 5 to 15%, and clicks come after 20 s in the median."""
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    from running_service import Service

    rng, coming, poor = np.random.default_rng(0), [], []
    rates = {f"m{n}": rate for n, rate in enumerate(np.linspace(0.05, 0.15, 20))}
    with tempfile.TemporaryDirectory() as folder, Service(f"{folder}/shop.db", "--wait", str(wait)) as service:
        service.stock({name: {} for name in rates})
        start = time.monotonic()
        for due in np.arange(0, 2 * wait, 1 / rate):
            time.sleep(max(start + due - time.monotonic(), 0))
            if due >= wait and "poor" not in rates:
                rates["poor"] = 0.01
                service.stock({"poor": {}})
            decision = service.rank(user={"id": int(rng.integers(1000))})
            poor += [decision["items"][0]["id"] == "poor"] * ("poor" in rates)
            if rng.random() < rates[decision["items"][0]["id"]]:
                coming = sorted([*coming, (due + 20 * rng.lognormal(0, 0.8), decision["event_id"])])
            while coming and coming[0][0] <= due:
                service.call("POST", "/v1/rewards", {"event_id": coming.pop(0)[1], "value": 1})
    target(f"the poor item's share of {len(poor):,} requests in its first wait", np.mean(poor), most=0.1)


if __name__ == "__main__":
    run_parts(clicks, judging, revenue, over_http)
