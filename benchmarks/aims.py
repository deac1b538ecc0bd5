"""The experimenter's questions: the best for each, one for all, a trade-off, censored results, and when to stop."""

from harness import data, in_parallel, run_parts, screen, summary, target

import numpy as np
import pandas as pd
from baybe_peer import baybe_run
from lab import FLAT, REACTIONS, mean_and_error, new_campaign, run_plate

import pairbandit as pb
from pairbandit.offline.backtest import opening, replay_campaign
from pairbandit.offline.losses import answer_loss
from pairbandit.screens.beliefs import Beliefs
from pairbandit.screens.known import KnownScreen, known_screen
from pairbandit.screens.question import Question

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
            guess = Beliefs(known.space, question, known.findings(cells)).score_of(0, known.space.arms).means
            found.append(means[guess.mean(axis=0).argmax()] >= np.sort(means)[-PUBLISHED[name][0]])
    return np.reshape(found, (-1, 2))


def published(seeds: range = range(200), names: tuple[str, ...] = tuple(PUBLISHED)) -> None:
    accuracies = []
    for name, correct in zip(names, in_parallel(correct_answers, ((name, seeds) for name in names))):
        accuracies.append(correct[:, 0].mean())
        ours, random = map(mean_and_error, correct.T)
        target(f"{name}: {ours}, and random wells {random}", accuracies[-1], least=PUBLISHED[name][1])
    target("tasks with an accuracy of 0.95", sum(accuracy >= 0.95 for accuracy in accuracies), least=3)


def watched_campaign(name: str, aim: str, seed: int) -> tuple[list[dict], list[dict]]:
    """Twelve plates of 16, with the answer after each. Returns what was said of the plates and of the answers."""
    known, truth = known_screen(*screen(name)), pd.read_csv(screen(name)[2])
    table = pd.DataFrame(known.values[0], *(side.ids for side in known.space.sides))
    plates, answers = [], []
    with new_campaign(*screen(name)[:2], readouts="reward", aim=aim, seed=seed) as campaign:
        factors = list(campaign.columns())
        if (gaps := np.argwhere(table.isna())).size:
            campaign.forbid(pd.DataFrame(dict(zip(factors, (table.index[gaps[:, 0]], table.columns[gaps[:, 1]])))))
        for wells in range(16, 193, 16):
            plate = run_plate(campaign, truth.set_axis([*factors, "reward"], axis=1), factors, 16).dropna()
            plates += [{"wells": wells, "held": held} for held in plate["reward"].between(plate["low"], plate["high"])]
            answer = campaign.answer()
            rows = answer if aim == "each" else answer[:1]
            if aim == "general":
                behind = table.mean().max() - table.mean()[rows["right"]].to_numpy()
            else:
                best = table.max(axis=1)[rows["left"]].to_numpy() if aim == "each" else table.max(axis=None)
                behind = best - np.array([table.loc[pair] for pair in zip(rows["left"], rows["right"])])
            answers += [
                {"wells": wells, "stop": answer.attrs["stop"], "chance_best": best, "chance_close": close}
                | {"best": gap <= 1e-9, "close": gap <= answer.attrs["tolerance"]}
                for best, close, gap in zip(rows["chance_best"], rows["chance_close"], behind)
            ]
    run = {"screen": name, "aim": aim, "seed": seed}
    return [run | row for row in plates], [run | row for row in answers]


def watched(seeds: range) -> tuple[pd.DataFrame, pd.DataFrame]:
    cases = [(name, aim, seed) for name in REACTIONS for aim in ("pairs", "each", "general") for seed in seeds]
    plates, answers = zip(*in_parallel(watched_campaign, cases))
    return pd.DataFrame([row for run in plates for row in run]), pd.DataFrame([row for run in answers for row in run])


def stopping(seeds: range = range(8)) -> None:
    plates, answers = watched(seeds)
    for aim, own in answers.groupby("aim"):
        held = plates[plates["aim"] == aim].groupby(["screen", "seed"])["held"].mean()
        by_screen = held.groupby("screen").mean()
        what = f"{aim}: 90% intervals hold {mean_and_error(held)}, by screen {by_screen.round(2).tolist()}"
        target(what, held.mean(), least=0.85, most=0.95)
        for claim in ("best", "close"):
            right = own[own[f"chance_{claim}"] >= 0.9].groupby(["screen", "seed"])[claim].mean()
            if len(right) > 1:
                what = (
                    f"{aim}: right where chance_{claim} is 0.9 or more, in {len(right)} runs, {mean_and_error(right)}"
                )
                target(what, right.mean(), least=0.85)
        runs = own.groupby(["screen", "seed", "wells"])[["stop", "close"]].mean().reset_index("wells")
        stopped = runs[(runs["stop"] > 0) | (runs["wells"] == 192)].groupby(["screen", "seed"]).first()
        print(
            f"{aim}: {stopped['stop'].mean():.0%} of runs stop. All save {mean_and_error(192 - stopped['wells'], 0)} "
            f"of 192 wells on average. Within the tolerance: {mean_and_error(stopped['close'], 2)} on stopping, "
            f"and {mean_and_error(runs[runs['wells'] == 192]['close'], 2)} after all 192"
        )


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
    return [answer_loss(known, Question(), theirs), answer_loss(known, Question(), ours), taken]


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
    run_parts(losses, published, stopping, front, baybe_front, censored)
