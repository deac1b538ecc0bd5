"""The experimenter's questions: the best for each, one for all, a trade-off, and censored results."""

from harness import data, in_parallel, run_parts, screen, summary, target

import numpy as np
import pandas as pd
from baybe_peer import baybe_run
from lab import FLAT, REACTIONS, mean_and_error, new_campaign

import pairbandit as pb
from pairbandit.ingest.known import KnownScreen, known_screen
from pairbandit.offline.backtest import opening, replay_campaign
from pairbandit.offline.losses import answer_loss
from pairbandit.planning.fits import Fits, Method
from pairbandit.searchspace.question import Question

#: Each task's number of right items that count as correct, and the accuracy that Wang et al. reached.
PUBLISHED = {
    "deoxyfluorination": (2, 0.722),
    "ni_borylation": (3, 0.759),
    "cn-processed": (1, 0.55),
    "ch_arylation": (5, 0.69),
}


def losses_on(name: str, aim: str, runs: int, seed: int) -> dict[str, np.ndarray]:
    budget = 96 if aim == "general" else max(96, 3 * len(pd.read_csv(screen(name)[0])))
    return pb.backtest(*screen(name), aim=aim, budget=budget, runs=runs, seed=seed).losses


def losses(seed: int = 0, runs: int = 100, aims: tuple[str, ...] = ("general", "each")) -> None:
    for aim in aims:
        found = in_parallel(losses_on, ((name, aim, runs, seed) for name in REACTIONS))
        for name, own in zip(REACTIONS, found):
            print(aim, name, {key: f"{mean_and_error(loss)}, worst {loss.max():.2f}" for key, loss in own.items()})
        ours, random = (np.array([own[key] for own in found]) for key in ("kernel-ucb", "uniform"))
        print(aim, "mean", mean_and_error(ours.mean(axis=0)), "against", mean_and_error(random.mean(axis=0)))
        target(f"{aim}: over random wells' loss", ours.mean() / random.mean(), most={"general": 0.5, "each": 0.55}[aim])
        target("the same on the worst screen", max(ours.mean(axis=1) / random.mean(axis=1)), most=1)


def task(name: str) -> KnownScreen:
    if name == "cn-processed":
        left, right, readouts = FLAT["cn-processed.csv"]
        return known_screen(left, right, None, table=data("flat/cn-processed.csv"), readouts=readouts)
    left, right, outcomes = map(pd.read_csv, screen(name))
    if name == "ni_borylation":
        right, outcomes = right[right["id"].str.endswith("EtOH")], outcomes[outcomes["right"].str.endswith("EtOH")]
        outcomes = outcomes.assign(reward=(outcomes["reward"] > 50) * 1)
    return known_screen(left, right, outcomes)


def correct_answers(name: str, seeds: range) -> np.ndarray:
    """For each run, whether the aim's wells and random wells led to one of the best right items."""
    known, question, found = task(name), Question("general"), []
    means = np.nanmean(known.values[0], axis=0)
    for seed in seeds:
        wells = known.arms.offer.random_cells(100, np.random.default_rng(seed))
        for cells in (replay_campaign(known, question, wells[:10], 100, seed), wells):
            guess = Fits(known.space, question, known.findings(cells)).score_of(0, known.space.arms).means
            found.append(means[guess.mean(axis=0).argmax()] >= np.sort(means)[-PUBLISHED[name][0]])
    return np.reshape(found, (-1, 2))


def published(seeds: range = range(200), names: tuple[str, ...] = tuple(PUBLISHED)) -> None:
    accuracies = []
    for name, correct in zip(names, in_parallel(correct_answers, ((name, seeds) for name in names))):
        accuracies.append(correct[:, 0].mean())
        ours, random = map(mean_and_error, correct.T)
        target(f"{name}: {ours}, and random wells {random}", accuracies[-1], least=PUBLISHED[name][1])
    target("tasks with an accuracy of 0.95", sum(accuracy >= 0.95 for accuracy in accuracies), least=3)


def front(runs: int = 30, seed: int = 0) -> None:
    left, right, readouts = FLAT["experiments_yield_and_cost.csv"]
    table = data("flat/experiments_yield_and_cost.csv")
    missed = pb.backtest(left, right, table=table, readouts=readouts, budget=96, runs=runs, seed=seed).losses
    print({key: f"{mean_and_error(own, 4)}, worst {own.max():.3f}" for key, own in missed.items()})
    target("area missed, over random wells'", missed["kernel-ucb"].mean() / missed["uniform"].mean(), most=0.5)


def areas_missed(run: int) -> list[float]:
    """By BayBE's Pareto objective, with its default acquisition function, and by ours. Then its seconds a batch."""
    left, right, readouts = FLAT["experiments_yield_and_cost.csv"]
    known = known_screen(left, right, None, table=data("flat/experiments_yield_and_cost.csv"), readouts=readouts)
    first, seed = opening(known, 16, 0, run)
    theirs, taken = baybe_run(known, first, 96, seed, "one-hot", None)
    ours = replay_campaign(known, Question(), first, 96, seed)
    return [*(answer_loss(known, Question(), cells, Method()) for cells in (theirs, ours)), taken]


def baybe_front() -> None:
    theirs, ours, taken = np.transpose(in_parallel(areas_missed, ((run,) for run in range(6))))
    print(
        f"BayBE {mean_and_error(theirs, 4)}, worst {theirs.max():.3f}, in {taken.mean():.0f} s a batch; each: {theirs}"
    )
    target(f"area missed, {mean_and_error(ours, 4)}, over BayBE's", ours.mean() / theirs.mean(), most=1)


def censored_errors(seed: int) -> list[float]:
    problem, rng = pb.problems.Finite(4, 4, 2, 40, 40, 0.05, seed=seed), np.random.default_rng(seed)
    arms = problem.arms(0)
    truth = np.array([[problem.mean_reward(arms.pair(i, j)) for j in range(40)] for i in range(40)])
    rows, columns = np.divmod(rng.choice(1600, 400, replace=False), 40)
    values = truth[rows, columns] + 0.05 * rng.standard_normal(400)
    limit, errors = np.quantile(values, 0.7), []
    lists = [
        pd.DataFrame(items.features).add_prefix("x").assign(id=[f"i{n}" for n in range(40)])
        for items in (arms.left, arms.right)
    ]
    for written in (f"<{limit:.6f}", f"{limit:.6f}"):
        cells = [f"{value:.6f}" if value >= limit else written for value in values]
        with new_campaign(*lists) as campaign:
            campaign.record(
                pd.DataFrame({"left": [f"i{n}" for n in rows], "right": [f"i{n}" for n in columns], "reward": cells})
            )
            tables = campaign.best(1600)
        guess = pd.concat([tables["measured"], tables["untried"]])
        places = (guess[side].str[1:].astype(int) for side in ("left", "right"))
        errors.append(np.sqrt(np.mean((guess["predicted"] - truth[*places]) ** 2)))
    return errors


def kinase_hits(is_censored: bool, seed: int) -> int:
    left, right, outcomes = screen("pkis2")
    table = pd.read_csv(outcomes, index_col=0)
    table = table.astype(object).mask(table < 20, "<20") if is_censored else table
    return int(pb.backtest(left, right, table, budget=960, batch=96, runs=1, seed=seed).hits("kernel-ucb").sum())


def censored() -> None:
    ours, at_limit = np.transpose(in_parallel(censored_errors, ((seed,) for seed in range(20))))
    what = f"error {mean_and_error(ours)}, over the {mean_and_error(at_limit)} with the limit for the value"
    target(what, ours.mean() / at_limit.mean(), most=0.5)
    full, cut = np.reshape(
        in_parallel(kinase_hits, ((cut, seed) for cut in (False, True) for seed in range(8))), (2, 8)
    )
    error = np.hypot(full.std(ddof=1), cut.std(ddof=1)) / np.sqrt(8)
    what = f"pkis2: hits with <20, {summary(cut, np.min)}, less those with all values, {summary(full, np.min)}"
    target(what, cut.mean() - full.mean(), least=-2 * error)


if __name__ == "__main__":
    run_parts(losses, published, front, baybe_front, censored)
