"""`pairbandit serve` on the loopback address, on both stores: load, kills, real clicks, and its DSJSON."""

import asyncio
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import run_parts, target

import numpy as np
from lab import mean_and_error
from movielens import most_rated, play
from service_load import Load

import pairbandit as pb

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from running_service import Postgres, Service, eventually
from service_audit import Callers

STORES = ("SQLite", "PostgreSQL")


@contextmanager
def new_store(kind: str) -> Iterator[tuple[str, Postgres | None]]:
    with Postgres() if kind == "PostgreSQL" else tempfile.TemporaryDirectory() as place:
        yield (place.new_store(), place) if kind == "PostgreSQL" else (f"{place}/store.db", None)


def shop(items: int) -> dict[str, dict]:
    return {f"m{n}": {"genre": [f"g{n % 5}", f"h{n % 19}"], "year": 1950 + n % 70} for n in range(items)}


def load(stores: tuple[str, ...] = STORES, events: int = 100_000) -> None:
    for kind in stores:
        with new_store(kind) as (store, _), Service(store) as service:
            service.stock(shop(10_000))
            callers, figures = Load(service.port), []
            for visits in (10_000, events - 15_000):
                rate, times = asyncio.run(callers.flat_out(visits)), asyncio.run(callers.paced(250, 20))
                memory = sum(process.memory_full_info().pss for process in service.family()) / 1e6
                figures.append((np.median(times), memory))
                what = f"{kind}, at {service.status()['decisions']:,} events and {memory:.0f} MB"
                target(f"{what}: decisions a second", rate, least=1000)
                target(
                    f"ms at the 99th percentile, with a median of {np.median(times):.1f}",
                    np.quantile(times, 0.99),
                    most=25,
                )
            print("The median latency and the memory grew by", np.round(np.divide(*figures[::-1]), 2), flush=True)


def kills(stores: tuple[str, ...] = STORES, count: int = 500) -> None:
    for kind in stores:
        rng, done = random.Random(0), dict.fromkeys(["worker", "learner", "everything", "PostgreSQL"], 0)
        with new_store(kind) as (store, postgres), Service(store, "--workers", "2", "--wait", "3") as service:
            service.stock(shop(200))
            callers = Callers([service], pause=0.02)
            for _ in range(count):
                before = len(callers.shown)
                eventually(lambda before=before, callers=callers: len(callers.shown) > before + 10)
                time.sleep(rng.uniform(0, 0.2))
                (victim,) = rng.choices(list(done), [9, 9, 1.5, 1.5 * bool(postgres)])
                done[victim] += 1
                if victim == "everything":
                    service.kill()
                    service.start()
                elif victim == "PostgreSQL":
                    postgres.crash()
                    postgres.start()
                else:
                    os.kill(rng.choice(eventually(lambda victim=victim: service.pids(victim))), signal.SIGKILL)
            faults = callers.faults()
        what = f"{kind}: faults {dict(faults)} in {len(callers.shown):,} decisions and {len(callers.rewards):,} rewards"
        target(f"{what}, after {done}", faults.total(), most=0)


def through_http(services: list[Service], seed: int) -> tuple[float, float]:
    """The click rate, and how many requests the snapshots were behind, on average."""
    films, asked, lags, is_over = most_rated(200), [0], [], threading.Event()
    services[0].stock(dict(zip(films.film_ids, films.film_features)))

    def choose(user: int, unseen: np.ndarray) -> tuple[str, int]:
        asked[0] += 1
        decision = services[asked[0] % 2].rank(
            user={"id": films.user_ids[user], "features": films.user_features[user]},
            exclude=np.delete(films.film_ids, unseen).tolist(),
        )
        return decision["event_id"], films.film_ids.index(decision["items"][0]["id"])

    def learn(event_id: str, click: float) -> None:
        services[(asked[0] + 1) % 2].ask("POST", "/v1/rewards", {"event_id": event_id, "value": click})

    def watch() -> None:
        while not is_over.wait(0.77):
            lags.append(asked[0] - services[0].status()["learned"])

    threading.Thread(target=watch).start()
    try:
        return play(films, 10_000, seed, choose, learn), float(np.mean(lags))
    finally:
        is_over.set()


def in_the_library(seed: int, lag: int) -> float:
    films, policy = most_rated(200), pb.Recommender(seed=seed)
    arms = pb.PairArms(pb.Items(films.user_features, films.user_ids), pb.Items(films.film_features, films.film_ids))

    def choose(user: int, unseen: np.ndarray) -> tuple[pb.Pair, int]:
        return (pair := policy.select(arms.restrict(left=[user], right=unseen))), pair.right

    return play(films, 10_000, seed, choose, policy.update, lag)


def real_clicks(runs: int = 3) -> None:
    """The service has its default floor, and the library none."""
    found = []
    for seed in range(runs):
        with new_store("PostgreSQL") as (store, _), ExitStack() as stack:
            found.append(through_http([stack.enter_context(Service(store)) for _ in range(2)], seed))
    rates, lags = np.transpose(found)
    library = [in_the_library(seed, round(lags.mean())) for seed in range(10)]
    what = f"{mean_and_error(rates)}, worst {rates.min():.3f}, over {mean_and_error(library)}, lag {lags.mean():.0f}"
    target(what, rates.mean() / np.mean(library), least=0.95)


def dsjson() -> None:
    import vowpalwabbit

    for kind in STORES:
        with new_store(kind) as (store, _), Service(store) as service, tempfile.TemporaryDirectory() as folder:
            service.stock(shop(50))
            asyncio.run(Load(service.port).flat_out(640))
            status, path = service.status(), f"{folder}/log.dsjson"
            subprocess.run([sys.executable, "-m", "pairbandit", "export-log", store, "-o", path], check=True)
            reader = vowpalwabbit.Workspace(f"--cb_explore_adf --dsjson -q :: -d {path}", enable_logging=True)
            reader.finish()
        counted = int(" ".join(reader.get_log()).split("number of examples =")[1].split()[0])
        target(
            f"{kind}: events that Vowpal Wabbit counts", counted, least=status["decisions"], most=status["decisions"]
        )


if __name__ == "__main__":
    run_parts(load, kills, real_clicks, dsjson)
