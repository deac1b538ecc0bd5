"""A campaign at one moment, as arrays, and the policy that its results give."""

from functools import cached_property
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._types import Array
from pairbandit.arms.pair_arms import PairArms
from pairbandit.campaign.lists import items_of
from pairbandit.campaign.store import SIDES, Store
from pairbandit.errors import InvalidInputError
from pairbandit.models.prediction import Prediction
from pairbandit.policies.names import NamedPolicy
from pairbandit.policies.protocol import capabilities_of
from pairbandit.policies.registry import NAMES

#: The horizon that the paper's policies are told, since a campaign has none.
_HORIZON = 1000


def new_policy(name: str, seed: int) -> Any:
    named = NamedPolicy.parse(name)
    if ":" in named.name:  # opening a campaign must never run code that the file names
        raise InvalidInputError(f"a campaign takes a built-in policy ({', '.join(NAMES)}), not {named.name}")
    policy = named.build_for_measurements(_HORIZON, seed)
    if not {"select_batch", "update_many"} <= capabilities_of(policy):
        raise InvalidInputError(f"{named.name} cannot choose batches or learn from old results; kernel-ucb can")
    return policy


class Snapshot:
    """`tried` and `rewards` hold the measured results. Pairs are arrays with a (left row, right row) in each row."""

    def __init__(self, store: Store) -> None:
        self.arms = PairArms(*(items_of(store, side) for side in SIDES))
        self.ids = [np.array(items.ids, dtype=object) for items in (self.arms.left, self.arms.right)]
        query = "SELECT row FROM items WHERE side = ? AND NOT retired ORDER BY row"
        self.active = [np.array(store.rows(query, side), np.int64).ravel() for side in SIDES]
        self.goal, self.repeats, self._policy = (store.setting(name) for name in ("goal", "repeats", "policy"))
        self.sign = _checks.goal_sign(self.goal)
        self.batch = store.value("SELECT coalesce(max(batch), 0) + 1 FROM trials")
        self._seed = int(np.random.SeedSequence([store.setting("seed"), self.batch]).generate_state(1)[0])

        def pairs(source: str) -> Array:
            return np.array(store.rows(f"SELECT left_row, right_row FROM {source}"), np.int64).reshape(-1, 2)

        self.forbidden, self.pending = pairs("forbidden"), pairs("pending")
        self.failed = pairs("current WHERE reward IS NULL")
        query = """SELECT current.left_row, current.right_row, reward, coalesce(batch, 0)
            FROM current LEFT JOIN trials ON trials.id = trial WHERE reward IS NOT NULL ORDER BY current.id"""
        measured = np.array(store.rows(query), float).reshape(-1, 4)
        self.tried, self.rewards = measured[:, :2].astype(np.int64), measured[:, 2]
        self.batches = measured[:, 3].astype(np.int64)  # 0 for a pair that was never suggested

    def trained(self, which: Array | slice = slice(None), *, to_predict: bool = False) -> Any:
        policy = new_policy(self._policy, self._seed)
        if to_predict and "predict" not in capabilities_of(policy):
            policy = new_policy("kernel-ucb", self._seed)
        policy.update_many(self.arms, *self.tried[which].T, self.sign * self.rewards[which])
        return policy

    def predicted(self, policy: Any, pairs: Array | None = None) -> Prediction:
        """For these pairs, or for all, in the user's own direction."""
        guess = policy.predict(self.arms if pairs is None else [self.arms.pair(*pair) for pair in pairs.tolist()])
        return Prediction(self.sign * guess.mean, guess.sd, guess.noise_sd)

    @cached_property
    def prediction(self) -> Prediction:
        return self.predicted(self.trained(to_predict=True))

    @cached_property
    def counts(self) -> Array:
        return self._summed(None)

    @cached_property
    def measured(self) -> Array:
        """Each pair's mean result; NaN where it has none."""
        return np.divide(
            self._summed(self.rewards), self.counts, out=np.full(self.arms.shape, np.nan), where=self.counts > 0
        )

    def _summed(self, weights: Array | None) -> Array:
        return np.bincount(self.tried @ [self.arms.shape[1], 1], weights, len(self.arms)).reshape(self.arms.shape)

    def in_play(self, left: Array | None = None, right: Array | None = None) -> Array:
        """The table of pairs that are neither forbidden nor of a retired item, within these rows if given."""
        table = np.zeros(self.arms.shape, bool)
        kept = [rows if only is None else np.intersect1d(rows, only) for rows, only in zip(self.active, (left, right))]
        table[np.ix_(*kept)] = True
        table[*self.forbidden.T] = False
        return table
