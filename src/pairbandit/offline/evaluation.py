"""Judging a policy from another's log. Each row's left item arrived, and the policy chooses the right one."""

import copy
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._progress import reporting
from pairbandit._types import Array, OnProgress
from pairbandit.arms.items import Items
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError, PairBanditWarning
from pairbandit.figures.statistics import for_json
from pairbandit.models.results import Results
from pairbandit.offline.estimates import Estimate, cautions, effective_size, mean_of, ratio_of
from pairbandit.offline.known import items_of
from pairbandit.offline.logs import Log, read_log
from pairbandit.policies.base import Arms, BasePolicy
from pairbandit.policies.low_rank_thompson import LowRankThompson
from pairbandit.policies.names import NamedPolicy
from pairbandit.policies.protocol import Policy, capabilities_of, teach
from pairbandit.rules.batches import BatchRequest
from pairbandit.screens.space import SIDES, Side

#: A random policy is asked for about this many choices in all, and for 1 to 32 a row.
_DRAWS = 100_000
_PREDICTIONS_AT_ONCE = 1 << 20
#: For a user's row and places in a list: each right item's probability in each place, a row of the log a row.
Chances = Callable[[int, Array], Array]


@dataclass(frozen=True)
class Evaluation:
    """`estimates` has ips, snips, doubly_robust and, for a policy that learns, replay."""

    rows: int
    estimates: dict[str, Estimate]
    effective_sample_size: float
    mean_weight: float
    warnings: list[str]

    def to_dict(self) -> dict[str, Any]:
        """What `pairbandit evaluate --json` prints."""
        return asdict(self, dict_factory=lambda entries: {key: for_json(value) for key, value in entries})


class _RewardModel(LowRankThompson):
    """It does not warn of bare ids: the doubly robust estimate is unbiased however poor its model."""

    def _check_arms(self, arms: Arms) -> None:
        pass


def evaluate(
    left: Any, right: Any, log: Any, policy: Any, *, folds: int = 5, seed: int = 0, progress: bool | OnProgress = False
) -> Evaluation:
    """The mean reward that `policy` would have earned on a log's requests.

    `log` is a table with left, right, reward and propensity, and optionally time and position.
    A `policy` that is a command-line name, or a function from a seed to a new policy, learns: each of `folds`
    parts of the log judges a copy trained on the rest, and replay judges one that learns as it goes.
    A policy object, or a table of each left item's probabilities over the right items, is judged as it is,
    so it must not have learned from this log.
    """
    folds, rng = _checks.whole_number("folds", folds, least=2), _checks.generator(seed)
    arms = PairArms(items_of(left), items_of(right))
    indexes = [Side.of_items(name, items).index for name, items in zip(SIDES, (arms.left, arms.right))]
    logged = read_log(log, *indexes)
    reward = "binary" if np.isin(logged.rewards, (0, 1)).all() else "real"
    learner = _learner(policy, len(logged), reward)
    length, draws = int(logged.places.max()) + 1, min(max(_DRAWS // len(logged), 1), 32)
    if isinstance(policy, Policy) and not learner:
        chances = _chances_of(copy.deepcopy(policy), arms, length, draws)
    elif not learner:
        chances = _chances_in(policy, arms)
    parts = rng.permutation(len(logged)) % folds
    weights, robust = np.empty(len(logged)), np.empty(len(logged))
    judged = learner(seed) if learner else policy
    with _noting_bare_ids(judged, arms) as notes, reporting(progress, "Evaluating") as report:
        for fold in range(min(folds, len(logged))):
            report(fold, folds + bool(learner))
            held, shown = np.flatnonzero(parts == fold), logged.part(parts != fold)
            if learner:
                chances = _chances_of(_taught(learner(int(rng.integers(2**32))), arms, shown), arms, length, draws)
            model = _taught(_RewardModel(reward, seed=rng), arms, shown)
            weights[held], robust[held] = _judged(chances, model, arms, logged.part(held))
        estimates = {
            "ips": mean_of(weights * logged.rewards, weights),
            "snips": ratio_of(logged.rewards, weights),
            "doubly_robust": mean_of(robust, weights),
        }
        if learner:
            estimates["replay"] = ratio_of(logged.rewards, _replayed(judged, arms, logged, length))
        report(folds + bool(learner), folds + bool(learner))
    notes += cautions(weights, logged.rewards, estimates.get("replay"))
    return Evaluation(len(logged), estimates, effective_size(weights), float(weights.mean()), notes)


@contextmanager
def _noting_bare_ids(policy: object, arms: PairArms) -> Iterator[list[str]]:
    """What a `LowRankThompson` has to say of these items. Within the block, its copies do not say it again."""
    if not isinstance(policy, LowRankThompson):
        yield []
        return
    with warnings.catch_warnings(record=True, action="always", category=PairBanditWarning) as caught:
        LowRankThompson(seed=0)._check_arms(arms)  # a new one, since each warns only once
    notes = [str(warning.message) for warning in caught]
    with warnings.catch_warnings():
        for note in notes:
            warnings.filterwarnings("ignore", re.escape(note), PairBanditWarning)
        yield notes


def _learner(policy: Any, horizon: int, reward: str) -> Callable[[int], Any] | None:
    if isinstance(policy, str):
        named = NamedPolicy.parse(policy)
        named.build_for_measurements(horizon, 0, reward=reward)  # so that a mistake is named before anything runs
        return lambda seed: named.build_for_measurements(horizon, seed, reward=reward)
    if isinstance(policy, type):
        raise InvalidInputError(f"give a function from a seed to a policy, as in lambda seed: {policy.__name__}(...)")
    return policy if callable(policy) and not isinstance(policy, Policy) else None


def _taught(policy: Any, arms: PairArms, log: Log) -> Any:
    teach(policy, Results(arms, log.rows, log.columns, log.rewards))
    return policy


def _request(arms: PairArms, rows: Any) -> PairArms:
    """These users against the whole catalogue."""
    ids = arms.left.ids
    return PairArms(Items(arms.left.features[rows], ids and [ids[row] for row in rows]), arms.right)


def _list_for(policy: Any, request: PairArms, length: int) -> list[Any]:
    if length > 1 and "select_batch" not in capabilities_of(policy):
        raise InvalidInputError(f"the log has lists of {length}, and {type(policy).__name__} cannot choose a batch")
    return [policy.select(request)] if length == 1 else policy.select_batch(request, length)


def _chances_of(policy: Any, arms: PairArms, length: int, draws: int) -> Chances:
    """Exact where the policy can tell. Otherwise each row has its own draws, so the intervals allow for them."""
    width = arms.shape[1]

    def chances(user: int, places: Array) -> Array:
        request, wanted = _request(arms, [user]), draws * len(places)
        if isinstance(policy, BasePolicy) and "propensity" in policy.capabilities:
            policy._admit(request)
            lists = policy._lottery(BatchRequest(request, length), wanted)
        else:
            lists = np.array([[pair.right for pair in _list_for(policy, request, length)] for _ in range(wanted)])
        if lists is None:
            return np.full((len(places), width), 1 / width)
        shares = np.split(lists, len(places)) if len(lists) == wanted else [lists] * len(places)
        return np.array([np.bincount(own[:, place], None, width) / len(own) for own, place in zip(shares, places)])

    return chances


def _chances_in(table: Any, arms: PairArms) -> Chances:
    table = _checks.frozen_array("a policy that is no name, function or object", table, 2)
    if table.shape != arms.shape or table.min() < 0 or not np.allclose(table.sum(axis=1), 1):
        raise InvalidInputError(f"a policy's table must have the shape {arms.shape}, and probabilities in each row")
    return lambda user, places: np.broadcast_to(table[user], (len(places), arms.shape[1]))


def _judged(chances: Chances, model: Any, arms: PairArms, log: Log) -> tuple[Array, Array]:
    """Each row's importance weight, and its doubly robust term."""
    weights, robust = np.empty(len(log)), np.empty(len(log))
    for user, entries, expected in _by_user(model, arms, log):
        table, columns = chances(user, log.places[entries]), log.columns[entries]
        weights[entries] = table[np.arange(len(entries)), columns] / log.propensities[entries]
        robust[entries] = table @ expected + weights[entries] * (log.rewards[entries] - expected[columns])
    return weights, robust


def _by_user(model: Any, arms: PairArms, log: Log) -> Iterator[tuple[int, Array, Array]]:
    """Each user, with a bounded number of that user's rows at a time and the rewards that the model expects."""
    order = np.argsort(log.rows, kind="stable")
    users, starts = np.unique(log.rows[order], return_index=True)
    groups, step = np.split(order, starts[1:]), max(_PREDICTIONS_AT_ONCE // arms.shape[1], 1)
    for start in range(0, len(users), step):
        some = users[start : start + step].tolist()
        for user, entries, expected in zip(
            some, groups[start : start + step], model.predict(_request(arms, some)).mean
        ):
            for first in range(0, len(entries), step):
                yield user, entries[first : first + step], expected


def _replayed(policy: Any, arms: PairArms, log: Log, length: int) -> Array:
    """Each row's weight: 1 / propensity where the policy made the logged choice, and then learned its reward."""
    weights = np.zeros(len(log))
    for index, (user, column, place) in enumerate(zip(log.rows.tolist(), log.columns.tolist(), log.places.tolist())):
        pair = _list_for(policy, _request(arms, [user]), length)[place]
        if pair.right == column:
            policy.update(pair, float(log.rewards[index]))
            weights[index] = 1 / log.propensities[index]
    return weights
