"""Replaying a budgeted screen on outcomes that are already known."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._progress import reporting
from pairbandit._types import Array, OnProgress, PathLike
from pairbandit.acquisition.function import AcquisitionFunction
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError
from pairbandit.figures.statistics import for_json, standard_error
from pairbandit.ingest.crossed import Options
from pairbandit.ingest.known import KnownScreen, known_screen
from pairbandit.ingest.measurements import Reading
from pairbandit.ingest.opening import Readouts, sides_from
from pairbandit.models.surrogate import Surrogate
from pairbandit.offline.losses import answer_loss
from pairbandit.planning.fits import Method
from pairbandit.planning.history import History
from pairbandit.planning.plates import PlateRequest, planned_pairs
from pairbandit.planning.snapshot import Snapshot
from pairbandit.policies.kernel_ucb import KernelUCB
from pairbandit.policies.names import NamedPolicy
from pairbandit.policies.protocol import Policy, capabilities_of
from pairbandit.searchspace.question import Question
from pairbandit.searchspace.readouts import Scale
from pairbandit.searchspace.selection import listed
from pairbandit.tables.delimited import text_encoding

HIT_SHARE = 0.05
#: Makes a new policy from a seed.
Factory = Callable[[int], Policy]


@dataclass(frozen=True, eq=False)
class Backtest:
    """The results of `backtest`.

    Attributes:
        rewards: For each policy, a table with a row for each run, of the outcomes in the order of their pulls.
        hit_threshold: The outcome that a pair must reach to be a hit, which is one of the best 5%.
        hits_available: The number of hits among the known pairs.
        known_pairs: The number of pairs that have an outcome.
        batch: The number of pairs that were pulled at a time.
        goal: Whether the first readout is maximised or minimised.
        aim: What the screen was to find out.
        losses: For each policy, the loss of each run's answer: (best - chosen) / (best - mean) or, for a Pareto front
            of pairs, the share of its hypervolume that was missed. It is empty unless the backtest has an aim, a
            constraint or several readouts.
    """

    rewards: dict[str, Array]
    hit_threshold: float
    hits_available: int
    known_pairs: int
    batch: int
    goal: str
    aim: str = "pairs"
    losses: dict[str, Array] = field(default_factory=dict)

    def hits(self, name: str) -> Array:
        """Return whether each pull of each run of this policy was among the best 5% of the known outcomes."""
        rewards = self.rewards[name]
        return rewards >= self.hit_threshold if self.goal == "maximise" else rewards <= self.hit_threshold

    def to_dict(self) -> dict[str, Any]:
        """Return what `pairbandit backtest --json` prints."""
        runs, budget = next(iter(self.rewards.values())).shape
        policies = []
        for name, rewards in self.rewards.items():
            hits = self.hits(name).sum(axis=1)
            best = rewards.max(axis=1) if self.goal == "maximise" else rewards.min(axis=1)
            row: dict[str, Any] = {"policy": name}
            for key, values in (("hits", hits), ("mean_reward", rewards.mean(axis=1)), ("best_found", best)):
                row |= {key: float(values.mean()), f"{key}_se": for_json(float(standard_error(values)))}
            row["worst_run_hits"] = int(hits.min())
            if (loss := self.losses.get(name)) is not None:
                row |= {"loss": float(loss.mean()), "loss_se": for_json(float(standard_error(loss)))}
                row["worst_run_loss"] = float(loss.max())
            policies.append(row)
        names = ["batch", "goal", "known_pairs", "hit_threshold", "hits_available"]
        if self.losses:
            names.append("aim")
        return {
            "budget": budget,
            "runs": runs,
            **{key: getattr(self, key) for key in names},
            "policies": policies,
        }

    def plot(self, path: PathLike) -> None:
        """Draw the hits found against the experiments spent."""
        from pairbandit.figures.plots import draw_mean_curves

        curves = {name: np.cumsum(self.hits(name), axis=1) for name in self.rewards}
        draw_mean_curves(curves, path, "Experiments", f"Hits found, of {self.hits_available}")


def backtest(
    left: Any = None,
    right: Any = None,
    outcomes: Any = None,
    policies: str | Sequence[str] | Mapping[str, Factory] = ("kernel-ucb",),
    *,
    budget: int,
    factors: Any = None,
    table: Any = None,
    constraints: str | Sequence[str] = (),
    only_seen: bool = False,
    symmetric: bool = False,
    readouts: Readouts = None,
    aim: str = "pairs",
    threshold: float | None = None,
    target: str | None = None,
    batch: int = 16,
    runs: int = 30,
    seed: int = 0,
    goal: str | None = None,
    reward_column: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    nd: str | None = None,
    ignore: Sequence[str] = (),
    categories: Sequence[str] = (),
    surrogate: Surrogate | None = None,
    acquisition: AcquisitionFunction | None = None,
    progress: bool | OnProgress = False,
) -> Backtest:
    """Compare policies with each other and with `uniform`, by replaying a screen whose outcomes are known.

    Pairs without an outcome are never offered, replicates are averaged, and no pair is pulled twice. Each run starts
    with one uniform batch, which is the same for every policy that can learn from it.

    The policy named kernel-ucb chooses as a campaign with these `readouts`, `aim`, `surrogate` and `acquisition` would.
    Other policies see only the first readout.

    Args:
        left: The left items: a table, factors, or `Items` with ids. With `table`, the names of its columns for them.
        right: The right items, in the same way.
        outcomes: The known outcomes, as a long table or a matrix.
        policies: Command-line names, or a mapping from labels to functions that make a policy from a seed.
        budget: The number of pairs that each run pulls.
        factors: In place of `left` and `right`, the factors of a search for the best single setting.
        table: One table with both the factors and the outcomes, as for a campaign, in place of `outcomes`.
        constraints: Linear inequalities among numeric factors. Outcomes that break one, or that lie outside a range,
            are never offered.
        only_seen: Make each side of just the table's combinations. Only those with an outcome are offered anyway.
        symmetric: The pairs are of two different items of the list `left`, in no order.
        readouts: What was measured, as for a campaign.
        aim: What the screen is to find out: "pairs", "each", "general" or "selective".
        threshold: With the aim "general", count the left items that reach this.
        target: With the aim "selective", the id of the right item to be selective for.
        batch: The number of pairs that are pulled at a time.
        runs: The number of runs of each policy.
        seed: Seeds the first batches and the policies.
        goal: "maximise" or "minimise".
        reward_column: The header of the outcomes' column.
        sheet: The outcomes' sheet in a workbook.
        encoding: The encoding of text files that are not Unicode.
        nd: What "n.d." means among the outcomes: "zero", "worst" or "failed".
        ignore: Columns that are not features.
        categories: Columns that are labels, though they look like numbers.
        surrogate: Models each readout, in place of the Gaussian process.
        acquisition: Chooses the batches, in place of the aim's own acquisition function.
        progress: True to show progress, or a function to call with the steps done and their total.

    Returns:
        A `Backtest`, with the outcomes that each run of each policy found.

    Example:
        >>> import pandas as pd
        >>> import pairbandit as pb
        >>> rows = [(ligand, base, 10 * i + j) for i, ligand in enumerate("ABCD") for j, base in enumerate("wxyz")]
        >>> screen = pd.DataFrame(rows, columns=["ligand", "base", "yield"])
        >>> result = pb.backtest("ligand", "base", table=screen, readouts="yield", budget=8, batch=4, runs=2)
        >>> list(result.rewards), result.rewards["kernel-ucb"].shape, result.hit_threshold
        (['kernel-ucb', 'uniform'], (2, 8), 33.0)
    """
    budget, batch = _checks.whole_number("budget", budget), _checks.whole_number("batch", batch)
    runs, seed = _checks.whole_number("runs", runs), _checks.whole_number("seed", seed, least=0)
    factories, method = _factories(policies, budget), Method.checked(surrogate, acquisition)
    ignore, categories, constraints = (tuple(listed(names)) for names in (ignore, categories, constraints))
    left, right = sides_from(left, right, factors, symmetric, table)
    options = Options(
        (None, None), ignore, categories, None if table is None else sheet, constraints, only_seen, symmetric
    )
    with text_encoding(encoding):
        screen = known_screen(
            left, right, outcomes, table=table, readouts=readouts, goal=goal, options=options,
            reading=Reading(reward_column, sheet, nd),
        )  # fmt: skip
    question, scale = Question.checked(screen.space, aim, threshold, target), Scale(screen.space.readouts[0])
    if budget > len(screen.arms):
        raise InvalidInputError(
            f"a budget of {budget:,} is more than the {len(screen.arms):,} {screen.space.noun}s with an outcome"
        )
    as_campaigns = [] if isinstance(policies, Mapping) else [name for name in factories if _follows_question(name)]
    if (surrogate or acquisition) and not any(isinstance(factories[name](0), KernelUCB) for name in as_campaigns):
        raise InvalidInputError("only the policy named kernel-ucb uses a surrogate or an acquisition function; name it")
    rewards = {name: np.empty((runs, budget)) for name in factories}
    modelled = scale.to_model(screen.values[0])
    losses = {} if question.is_plain(screen.space.readouts) else {name: np.empty(runs) for name in factories}
    with reporting(progress, "Replaying") as report:
        for index in range(runs):
            first, policy_seed = opening(screen, min(batch, budget), seed, index)
            for done, (name, factory) in enumerate(factories.items(), index * len(factories) + 1):
                policy = factory(policy_seed)
                if name in as_campaigns and isinstance(policy, KernelUCB):
                    cells = replay_campaign(
                        screen, question, first, budget, policy_seed, replace(method, exploration=policy.exploration)
                    )
                else:
                    cells = np.array(replay_screen(policy, screen.arms, modelled, first, budget))
                rewards[name][index] = screen.values[0].flat[cells]
                if losses:
                    losses[name][index] = answer_loss(screen, question, cells, method)
                report(done, runs * len(factories))
    ranked = np.sort(scale.sign * screen.values[0][screen.arms.offer.allowed])
    least = ranked[-math.ceil(HIT_SHARE * len(ranked))]
    hit_threshold, hits_available = float(scale.sign * least), int(np.sum(ranked >= least))
    return Backtest(
        rewards, hit_threshold, hits_available, len(ranked), batch, scale.readout.goal, question.aim, losses
    )


def opening(screen: KnownScreen, count: int, seed: int, run: int) -> tuple[Array, int]:
    """Return the cells of a run's first batch, and the seed for its policies."""
    batch_seed, policy_seed = np.random.SeedSequence([seed, run]).generate_state(2).tolist()
    return screen.arms.offer.random_cells(count, np.random.default_rng(batch_seed)), policy_seed


def replay_campaign(
    screen: KnownScreen, question: Question, first: Array, budget: int, seed: int, method: Method | None = None
) -> Array:
    """Return the cells that a campaign without repeats would choose, in batches of the size of the first."""
    pulled, unknown = first, np.argwhere(np.isnan(screen.values[0]))
    while len(pulled) < budget:
        results = screen.findings(pulled)
        runs, one_plate = results.pair_numbers, np.ones(len(results.values), np.int64)
        history = History(
            screen.space, question, results, runs, one_plate, seed, len(pulled), False, forbidden_pairs=unknown
        )
        pairs = planned_pairs(Snapshot(history, method), PlateRequest(min(len(first), budget - len(pulled))))
        pulled = np.append(pulled, pairs @ [screen.space.shape[1], 1])
    return pulled


def replay_screen(policy: Any, arms: PairArms, table: Array, first: Array, budget: int) -> list[int]:
    """Return the cells that a policy pulls, in batches of the size of the first. `table` has the outcomes."""
    capabilities = capabilities_of(policy)
    pulled: list[int] = []
    while True:
        if pulled or "any_pair" not in capabilities:
            pairs = _next_batch(policy, arms, min(len(first), budget - len(pulled)))
        else:
            pairs = [arms.offer.pair(cell) for cell in first.tolist()]
        places = np.array([(pair.left, pair.right) for pair in pairs])
        cells = np.ravel_multi_index(tuple(places.T), arms.shape)
        if len(set(cells.tolist())) < len(cells) or not arms.offer.allowed.flat[cells].all():
            raise InvalidInputError(f"{type(policy).__name__} chose a pair that was excluded from its arms")
        pulled += cells.tolist()
        if len(pulled) >= budget:
            return pulled
        if "update_many" in capabilities:
            policy.update_many(arms, places[:, 0], places[:, 1], table.flat[cells])
        else:
            for pair, cell in zip(pairs, cells):
                policy.update(pair, float(table.flat[cell]))
        arms = arms.restrict(exclude=places)


def _next_batch(policy: Any, arms: PairArms, count: int) -> list[Pair]:
    if "select_batch" in capabilities_of(policy):
        return policy.select_batch(arms, count)
    pairs: list[Pair] = []
    for _ in range(count):
        pairs.append(policy.select(arms.restrict(exclude=[(pair.left or 0, pair.right or 0) for pair in pairs])))
    return pairs


def _follows_question(name: str) -> bool:
    """Return whether a campaign could stand in for this policy: its name sets no argument but `exploration`."""
    return set(NamedPolicy.parse(name).arguments) <= {"exploration"}


def _factories(policies: str | Sequence[str] | Mapping[str, Factory], budget: int) -> dict[str, Factory]:
    def named(text: str) -> Factory:
        policy = NamedPolicy.parse(text)
        policy.build_for_measurements(budget, 0)  # so that a mistake is named before anything runs
        return lambda seed: policy.build_for_measurements(budget, seed)

    if not isinstance(policies, Mapping):
        policies = {text: named(text) for text in ([policies] if isinstance(policies, str) else policies)}
    return {**policies, "uniform": policies.get("uniform") or named("uniform")}
