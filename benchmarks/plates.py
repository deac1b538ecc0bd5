"""Campaigns from one table: that published files work unchanged, large plates' speed, and related screens."""

from harness import data, in_fresh_process, in_parallel, run_parts, screen, seconds, summary, target

import numpy as np
import pandas as pd
from lab import FLAT, joined, new_campaign, run_plate
from screens import BUDGETS

import pairbandit as pb


def flat() -> None:
    for name, (left, right, readouts) in FLAT.items():
        options = {"table": data(f"flat/{name}"), "readouts": readouts}
        result = pb.backtest(left, right, budget=96, runs=10, **options)
        with new_campaign(left, right, levels_only=True, seed=0, **options) as campaign:
            run_plate(campaign, pd.read_csv(options["table"]), left + right, 24)
            second = campaign.suggest(wells=24)
        hits = {key: summary(result.hits(key).sum(axis=1), np.min) for key in result.rewards}
        print(name, hits, f"and a second plate with {second['predicted'].count()} forecasts")


def both_forms(name: str) -> list[np.ndarray]:
    table, left, right = joined(name)
    results = [
        pb.backtest(left, right, table=table, readouts="yield", budget=BUDGETS[name], runs=60),
        pb.backtest(*screen(name), budget=BUDGETS[name], runs=60),
    ]
    return [result.hits("kernel-ucb").sum(axis=1) for result in results]


def one_table() -> None:
    for name, (one, three) in zip(BUDGETS, in_parallel(both_forms, ((name,) for name in BUDGETS))):
        what = f"{name}: hits from one table, {summary(one, np.min)}, over those from three, {summary(three, np.min)}"
        target(what, one.mean() / three.mean(), least=0.95)


def plate_seconds(items: int, plates: list[int]) -> list[float]:
    rng = np.random.default_rng(0)
    x, z = rng.standard_normal((2, items, 8))
    lists = [pd.DataFrame(side).add_prefix("x").assign(id=[f"i{row}" for row in range(items)]) for side in (x, z)]
    rows, columns = np.divmod(rng.choice(items**2, 96, replace=False), items)
    rewards = np.sum(x[rows, :2] * z[columns, :2], axis=1) + x[rows, 2] + 0.1 * rng.standard_normal(96)
    with new_campaign(*lists, seed=0) as campaign:
        campaign.record(
            pd.DataFrame(
                {"left": lists[0]["id"][rows].array, "right": lists[1]["id"][columns].array, "reward": rewards}
            )
        )
        return [seconds(lambda count=count: campaign.suggest(count)) for count in plates]


def speed() -> None:
    (plate, one_more), peak = in_fresh_process(plate_seconds, 500, [1536, 1])
    target(f"seconds for a plate of 1,536 on 500 x 500 ({peak:.0f} MB)", plate, most=15)
    target("seconds for one more trial", one_more, most=5)
    (plate,), peak = in_fresh_process(plate_seconds, 5000, [96])
    target(f"seconds for a plate of 96 on 5,000 x 5,000 ({peak:.0f} MB)", plate, most=20)


def hits_with(kind: str, seed: int) -> int:
    (left, right, readouts), truth = FLAT["nib-meoh.csv"], pd.read_csv(data("flat/nib-meoh.csv"), index_col=0)
    earlier = pd.read_csv(data("flat/nib-etoh.csv"), index_col=0)
    shuffled = earlier.assign(**{"yield": np.random.default_rng(seed).permutation(earlier["yield"])})
    options = {"related": earlier} if kind == "related" else {"related": shuffled} if kind == "shuffled" else {}
    policy = "uniform" if kind == "random wells" else "kernel-ucb"
    with new_campaign(
        left, right, table=truth, readouts=readouts, levels_only=True, policy=policy, seed=seed, **options
    ) as campaign:
        found = pd.concat([run_plate(campaign, truth, left + right, 16) for _ in range(3)])
    return int(np.sum(found["yield"] >= truth["yield"].nlargest(int(np.ceil(0.05 * len(truth)))).min()))


def related(seeds: range = range(100)) -> None:
    kinds = ("related", "shuffled", "alone", "random wells")
    hits = {kind: np.array(in_parallel(hits_with, ((kind, seed) for seed in seeds))) for kind in kinds}
    print({kind: summary(runs, np.min) for kind, runs in hits.items()})
    target("with the related screen, over alone", hits["related"].mean() / hits["alone"].mean(), least=2.5)
    target("with its yields shuffled, over alone", hits["shuffled"].mean() / hits["alone"].mean(), least=0.9)


if __name__ == "__main__":
    run_parts(flat, one_table, speed, related)
