"""The service in production: comparing variants, retraining, filters under load, and the dashboard on a long log."""

import asyncio
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import in_parallel, run_parts, seconds, target

import numpy as np
from lab import mean_and_error
from service import STORES, new_store, shop
from service_load import Load
from shop_world import tastes
from sqlalchemy import insert, update

from pairbandit.arms.items import identity
from pairbandit.cli import main
from pairbandit.events.allocation import Allocation, Variant
from pairbandit.events.intervals import Sample, compared
from pairbandit.events.schema import decisions, reports
from pairbandit.events.totals import GROUP_COUNT

sys.path += [str(Path(__file__).parent.parent / folder) for folder in ("tests", "tests/service")]
from browsing import chromium, settle, watched_page
from running_service import Service, eventually
from service_audit import Callers
from stores import Store

THREE = {"main": ("recommender", 0.8), "top": ("popularity", 0.1), "holdout": ("uniform", 0.1)}


def one_test(seed: int, share: float, lift: float, spread: float) -> tuple[bool, bool, bool]:
    """Look 100 times during 400,000 requests from 40,000 users, who differ in how often they come and click.

    Returns whether the status ever claimed a difference, whether it found the new variant better, and whether a plain
    t-test of the requests ever claimed one.
    """
    rng, names = np.random.default_rng(seed), [f"{seed}-{n}" for n in range(40_000)]
    allocation = Allocation((Variant("new", "", share), Variant("old", "", 1 - share)))
    is_old = np.array([allocation.variant_for(name).name == "old" for name in names])
    cells = is_old * GROUP_COUNT + np.array([identity(name) % GROUP_COUNT for name in names])
    activity, rates = rng.lognormal(0, 1, len(names)), rng.beta(2, 18, len(names)) * np.where(is_old, 1, 1 + lift)
    sums, signs, is_naive_sure = np.zeros((3, 2 * GROUP_COUNT)), set(), False
    for users in rng.choice(len(names), (100, 4000), p=activity / activity.sum()):
        rewards = (rng.random(len(users)) < rates[users]) * rng.lognormal(0, spread, len(users))
        sums += [np.bincount(cells[users], rewards**power, 2 * GROUP_COUNT) for power in range(3)]
        _, low, high = compared([tuple(map(Sample, *sums[:2].reshape(2, 2, -1)))]).difference
        signs.add(0 if low is None else int(low > 0) - int(high < 0))
        count, total, squares = sums.reshape(3, 2, -1).sum(axis=2)
        variances = (squares / count - (total / count) ** 2) / count
        is_naive_sure |= bool(np.ptp(total / count) > 1.96 * np.sqrt(variances.sum()))
    return signs != {0}, 1 in signs, is_naive_sure


def peeking() -> None:
    for what, share, spread in (("clicks, 50:50", 0.5, 0), ("clicks, 90:10", 0.9, 0), ("revenue, 90:10", 0.9, 1)):
        claimed, _, naive = np.mean(in_parallel(one_test, ((seed, share, 0, spread) for seed in range(200))), axis=0)
        target(f"{what}: equal variants told apart, where a t-test has {naive:.3f}", claimed, most=0.05)
        found = np.mean(in_parallel(one_test, ((seed, share, 0.1, spread) for seed in range(200, 400))), axis=0)[1]
        print(f"{what}: a lift of 10% is found in {found:.3f}", flush=True)


def one_bad_hour(seed: int) -> list[float]:
    """MovieLens's users make 5 requests a second. In the second hour, the sender reports clicks on the wrong films.

    Returns the expected click rates before that hour, after it, and after retraining.
    """
    (films, rates), rng = tastes(), np.random.default_rng(seed)
    rows, wrong = {name: row for row, name in enumerate(films.film_ids)}, rng.permutation(len(films.film_ids))

    def serve(count: int) -> tuple[list[str], np.ndarray, np.ndarray]:
        users = {str(rng.random()): user for user in rng.integers(len(rates), size=count)}
        people = {event: {"id": films.user_ids[n], "features": films.user_features[n]} for event, n in users.items()}
        shown = store.rank_many({event: {"user": person} for event, person in people.items()})
        return list(shown), np.array(list(users.values())), np.array([rows[own[0]] for own in shown.values()])

    def click_rate() -> float:
        """These requests are taken out of the log again."""
        events, users, shown = serve(5000)
        with store.database.writing() as connection:
            connection.execute(decisions.delete().where(decisions.c.event_id.in_(events)))
        return rates[users, shown].mean()

    with tempfile.TemporaryDirectory() as folder, Store(f"{folder}/s.db", wait=50) as store:
        store.stock(dict(zip(films.film_ids, films.film_features)))
        found, start = [], time.time() - 7200
        for minute in range(120):
            events, users, shown = serve(300)
            clicks = rng.random(len(events)) < rates[users, shown if minute < 60 else wrong[shown]]
            store.reward_many([(event, None, 1.0) for event, click in zip(events, clicks) if click])
            with store.database.writing() as connection:
                connection.execute(update(decisions).where(decisions.c.batch.is_(None)), {"time": start + 60 * minute})
            store.wait(60)
            store.learn()
            if minute in (59, 119):
                found.append(click_rate())
        main(["retrain", store.address, "--skip", f"{start + 3599}..{start + 7200}"])
        store.learn()
        return [*found, click_rate()]


def bad_hour() -> None:
    before, spoilt, mended = np.transpose(in_parallel(one_bad_hour, ((seed,) for seed in range(4))))
    what = f"before {mean_and_error(before)}, spoilt {mean_and_error(spoilt)}, retrained {mean_and_error(mended)}"
    target(f"{what}; the worst run's share of its rate before", (mended / before).min(), least=0.97)


def swaps(count: int = 20) -> None:
    """Under load, retrain again and again, and kill the command or the learner at a random moment."""
    for kind in STORES:
        rng, outcomes = random.Random(0), Counter()
        with new_store(kind) as (store, _), Service(store, "--wait", "3") as service:
            service.stock(shop(200))
            callers = Callers([service], pause=0.02)
            for turn in range(count + 1):
                old, new = service.status()["policy"], f"recommender:max_ids={10**6 + turn}"
                arguments = [sys.executable, "-m", "pairbandit", "retrain", store, "--policy", new]
                with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as command:
                    command.stderr.peek() if turn % 4 else time.sleep(rng.uniform(0, 2))
                    time.sleep(rng.uniform(0, 0.6))
                    if turn % 2:
                        os.kill(eventually(lambda: service.pids("learner"))[0], signal.SIGKILL)
                    if turn < count:
                        command.kill()
                policy = eventually(lambda: (status := service.status())["training"] is None and status)["policy"]
                outcomes[{old: "old", new: "new"}.get(policy, "neither")] += 1
            faults = callers.faults()
        what = f"{kind}: models {dict(outcomes)}, faults {dict(faults)}; failed requests of {len(callers.shown):,}"
        target(what, callers.repeats + faults.total() + outcomes["neither"], most=0)


def filtered(workers: int = 1) -> None:
    """Three variants and 100,000 items. Each request has a filter of its own, which keeps 4 to 40% of them."""

    def request(rng: np.random.Generator) -> dict:
        genres = [f"g{n}" for n in rng.choice(5, 2, replace=False)]
        return {"where": {"genre": genres, "year": {"at_least": int(rng.integers(1950, 2014))}}}

    for kind in STORES:
        with new_store(kind) as (store, _), Service(store, "--workers", str(workers)) as service:
            items = list(shop(100_000).items())
            for start in range(0, len(items), 10_000):
                service.stock(dict(items[start : start + 10_000]))
            listed = [{"name": name, "policy": policy, "share": share} for name, (policy, share) in THREE.items()]
            service.ask("PUT", "/v1/variants", {"variants": listed})
            callers = Load(service.port, more=request)
            rate, times = asyncio.run(callers.flat_out(4000)), asyncio.run(callers.paced(200, 30))
            what = f"{kind}: {rate:.0f} visits a second at most; at 200, a median of {np.median(times):.1f} ms"
            target(f"{what}, and at the 99th percentile", np.quantile(times, 0.99), most=50)


def filtered_two_workers() -> None:
    filtered(2)


def fill(store: Store, events: int, days: float = 30) -> None:
    """Write a log straight into the tables, with three variants, a daily rhythm and 100,000 users, and learn it."""
    store.stock(shop(1000))
    store.set_variants(**THREE)
    store.learn()
    rng, start, allocation = (
        np.random.default_rng(0),
        time.time() - 86_400 * days,
        store.ranker.models.current.allocation,
    )
    variants = [allocation.variant_for(f"u{user}").name for user in range(100_000)]
    shared = {"origin": "chosen", "shown": 0, "deadline": 0, "default_reward": 0, "catalogue": 1, "user_features": "{}"}
    for numbers in np.array_split(np.arange(1, events + 1), events // 20_000):
        day = days * numbers / events
        times = (start + 86_400 * (day + 0.1 * np.sin(2 * np.pi * day))).tolist()
        users, items = rng.integers(100_000, size=len(numbers)).tolist(), rng.zipf(1.3, len(numbers)) % 1000
        rows = [
            shared | {"number": n, "event_id": f"{n:012}", "time": when, "user_id": f"u{user}", "period": 1,
                      "variant": variants[user], "items": json.dumps([[0, f"m{item}", 0.1, 1]])}
            for n, when, user, item in zip(numbers.tolist(), times, users, items)
        ]  # fmt: skip
        chances = [{"main": 0.09, "top": 0.07, "holdout": 0.04}[row["variant"]] for row in rows]
        clicks = [
            {"decision": int(n), "came": 0, "place": 0, "reward": 1} for n in numbers[rng.random(len(rows)) < chances]
        ]
        with store.database.writing() as connection:
            connection.execute(insert(decisions), rows)
            connection.execute(insert(reports), clicks)
    store.learn(after_step=lambda learner: learner.publish_if_due())


def dashboard(events: int = 5_000_000) -> None:
    """Making the log takes a quarter of an hour. To keep it for the next run, name a file in LONG_LOG."""
    with tempfile.TemporaryDirectory() as folder:
        with Store(path := os.environ.get("LONG_LOG", f"{folder}/s.db")) as store:
            if store.status()["decisions"] == 0:
                print(f"Written and learned in {seconds(lambda: fill(store, events)):.0f} s", flush=True)
        with Service(path) as service, chromium() as browser, watched_page(browser, service.url) as page:
            print(f"{service.status()['decisions']:,} decisions")
            for query in ("", "?since=30d", "?since=7d", "?since=24h", "?since=1h"):
                status = min(seconds(lambda query=query: service.ask("GET", f"/v1/status{query}")) for _ in range(3))
                url = f"{service.url}/dashboard{query}"
                loads = [seconds(lambda url=url: (page.goto(url), settle(page))) for _ in range(5)]
                what = f"{query or 'all'}: status {1000 * status:.0f} ms; first load {loads[0]:.2f} s; median seconds"
                target(f"{what} until every chart is drawn", np.median(loads), most=1)


if __name__ == "__main__":
    run_parts(peeking, bad_hour, swaps, filtered, filtered_two_workers, dashboard)
