"""Replaying a budgeted screen on outcomes that are already known."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._progress import reporting
from pairbandit._types import Array, OnProgress, PathLike
from pairbandit.arms.items import Items
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError, TooLargeError
from pairbandit.figures.statistics import for_json, standard_error
from pairbandit.policies.names import NamedPolicy
from pairbandit.policies.protocol import Policy, capabilities_of
from pairbandit.tables.ids import IdIndex
from pairbandit.tables.outcomes import read_outcomes
from pairbandit.tables.sheet import warn

HIT_SHARE = 0.05
MAX_PAIRS = 25_000_000
#: Makes a new policy from a seed.
Factory = Callable[[int], Policy]


@dataclass(frozen=True, eq=False)
class Backtest:
    """`rewards[name]` has a row for each run, with the outcomes in the order in which they were pulled."""

    rewards: dict[str, Array]
    hit_threshold: float
    hits_available: int
    known_pairs: int
    batch: int
    goal: str

    def hits(self, name: str) -> Array:
        """Whether each pull of each run was among the best 5% of the known outcomes."""
        rewards = self.rewards[name]
        return rewards >= self.hit_threshold if self.goal == "maximise" else rewards <= self.hit_threshold

    def to_dict(self) -> dict[str, Any]:
        """What `pairbandit backtest --json` prints."""
        runs, budget = next(iter(self.rewards.values())).shape
        policies = []
        for name, rewards in self.rewards.items():
            hits = self.hits(name).sum(axis=1)
            best = rewards.max(axis=1) if self.goal == "maximise" else rewards.min(axis=1)
            row: dict[str, Any] = {"policy": name}
            for key, values in (("hits", hits), ("mean_reward", rewards.mean(axis=1)), ("best_found", best)):
                row |= {key: float(values.mean()), f"{key}_se": for_json(float(standard_error(values)))}
            policies.append(row | {"worst_run_hits": int(hits.min())})
        names = ("batch", "goal", "known_pairs", "hit_threshold", "hits_available")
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
    left: Any,
    right: Any,
    outcomes: Any,
    policies: str | Sequence[str] | Mapping[str, Factory] = ("kernel-ucb",),
    *,
    budget: int,
    batch: int = 16,
    runs: int = 30,
    seed: int = 0,
    goal: str = "maximise",
    reward_column: str | None = None,
    sheet: str | None = None,
    progress: bool | OnProgress = False,
) -> Backtest:
    """Compare policies, and `uniform`, on a screen whose outcomes are known.

    `left` and `right` are tables or `Items` with ids. `outcomes` is a long table or a matrix; pairs without
    an outcome are never offered, and replicates are averaged. `policies` are command-line names, or a mapping
    from labels to functions that make a policy from a seed. Each run starts with one uniform batch, the same
    for every policy that can learn from it, and no pair is pulled twice. `sheet` names the outcomes' sheet in a
    workbook.
    """
    budget, batch = _checks.whole_number("budget", budget), _checks.whole_number("batch", batch)
    runs, seed = _checks.whole_number("runs", runs), _checks.whole_number("seed", seed, least=0)
    sign = _checks.goal_sign(goal)
    factories = _factories(policies, budget)
    arms, table = known_screen(left, right, outcomes, reward_column, sheet)
    if budget > len(arms):
        raise InvalidInputError(f"a budget of {budget:,} is more than the {len(arms):,} pairs with an outcome")
    rewards = {name: np.empty((runs, budget)) for name in factories}
    with reporting(progress, "Replaying") as report:
        for index in range(runs):
            batch_seed, policy_seed = np.random.SeedSequence([seed, index]).generate_state(2).tolist()
            first = arms.offer.random_cells(min(batch, budget), np.random.default_rng(batch_seed))
            for done, (name, factory) in enumerate(factories.items(), index * len(factories) + 1):
                cells = replay_screen(factory(policy_seed), arms, sign * table, first, budget)
                rewards[name][index] = table.flat[cells]
                report(done, runs * len(factories))
    ranked = np.sort(sign * table[~np.isnan(table)])
    threshold = ranked[-math.ceil(HIT_SHARE * len(ranked))]
    goal = "maximise" if sign > 0 else "minimise"
    return Backtest(rewards, float(sign * threshold), int(np.sum(ranked >= threshold)), len(ranked), batch, goal)


def arms_with_ids(left: Any, right: Any) -> tuple[PairArms, IdIndex, IdIndex]:
    """Two tables or `Items`, ready for a table that names them. Without ids, the row numbers serve."""
    arms = PairArms(*(side if isinstance(side, Items) else Items.from_table(side) for side in (left, right)))
    ids = [items.ids or range(len(items)) for items in (arms.left, arms.right)]
    return arms, IdIndex("left", ids[0]), IdIndex("right", ids[1])


def known_screen(
    left: Any, right: Any, outcomes: Any, reward_column: str | None = None, sheet: str | None = None
) -> tuple[PairArms, Array]:
    """The pairs that have an outcome, and the table of outcomes with NaN in the gaps."""
    arms, left_ids, right_ids = arms_with_ids(left, right)
    if len(arms) > MAX_PAIRS:
        raise TooLargeError(f"a screen of {len(arms):,} pairs is past the backtest's limit of {MAX_PAIRS:,}")
    known = read_outcomes(outcomes, left_ids, right_ids, reward_column, sheet)
    if reward_column is None and known.reward_column and known.reward_column.casefold() != "reward":
        warn(f"{known.name} has no column 'reward', so {known.reward_column!r} was taken as the reward")
    measured = ~np.isnan(known.rewards)
    if not measured.any():
        raise InvalidInputError(f"{known.name} holds no outcome")
    cells = np.ravel_multi_index((known.rows[measured], known.columns[measured]), arms.shape)
    counts, sums = (np.bincount(cells, weights, len(arms)) for weights in (None, known.rewards[measured]))
    table = np.divide(sums, counts, out=np.full(len(arms), np.nan), where=counts > 0).reshape(arms.shape)
    return arms.restrict(exclude=np.argwhere(np.isnan(table))), table


def replay_screen(policy: Any, arms: PairArms, table: Array, first: Array, budget: int) -> list[int]:
    """The cells that a policy pulls, in batches the size of the first."""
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


def _factories(policies: str | Sequence[str] | Mapping[str, Factory], budget: int) -> dict[str, Factory]:
    def named(text: str) -> Factory:
        policy = NamedPolicy.parse(text)
        policy.build_for_measurements(budget, 0)  # so that a mistake is named before anything runs
        return lambda seed: policy.build_for_measurements(budget, seed)

    if not isinstance(policies, Mapping):
        policies = {text: named(text) for text in ([policies] if isinstance(policies, str) else policies)}
    return {**policies, "uniform": policies.get("uniform") or named("uniform")}
