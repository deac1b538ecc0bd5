"""One policy that is being judged, and what each row of the log contributes to the estimates of its mean reward.

A row has the item a that was shown, its propensity p and its reward r. With pi for the judged policy's probabilities, w
= pi(a) / p for the importance weight, and q for the reward model's prediction:

    ips            mean(w * r)                                  Horvitz and Thompson, 1952
    snips          sum(w * r) / sum(w)                          Swaminathan and Joachims, 2015
    doubly_robust  mean(sum_b pi(b) * q(b) + w * (r - q(a)))    Dudik, Langford and Li, 2011
    replay         as snips, with w = 1 / p where a policy that learns as it goes chooses a, and 0 elsewhere
                   (after Li, Chu, Langford and Wang, 2011)
"""

import copy
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from pairbandit._types import Array
from pairbandit.errors import InvalidInputError, PairBanditWarning
from pairbandit.offline.chances import Chances, chances_in, chances_of, list_for
from pairbandit.offline.estimates import Terms, ratio_terms
from pairbandit.offline.log import Log
from pairbandit.policies.base import BasePolicy
from pairbandit.policies.low_rank_thompson import LowRankThompson
from pairbandit.policies.names import NamedPolicy
from pairbandit.policies.protocol import Policy, teach

#: The name of the policy that made the log.
LOGGED = "logged"
#: Where a policy's probabilities are estimated by sampling, it makes about this many choices in all, and from 1 to 32
#: for each row.
_DRAWS = 100_000


class Candidate:
    """Collects one policy's importance weights and doubly robust terms, as the rows of the log are judged.

    `notes` has the warnings that the policy would give about the log's items.
    """

    def __init__(self, policy: Any, log: Log, reward: str, seed: int) -> None:
        self._is_logged = isinstance(policy, str) and policy.strip().lower() == LOGGED
        self._factory = None if self._is_logged else _factory(policy, len(log), reward)
        self._policy = self._factory(seed) if self._factory else policy
        needs_vectors = isinstance(self._policy, BasePolicy) and not self._policy.takes_named_features
        self._log = log.with_vectors() if needs_vectors else log
        self._list_length = int(log.places.max()) + 1
        self._draws = min(max(_DRAWS // len(log), 1), 32)
        self.weights, self._doubly_robust = np.ones(len(log)), log.rewards.copy()
        self.notes = _notes_on_bare_ids(self._policy, self._log)
        self._chances: Chances | None = None
        if isinstance(policy, Policy) and not self._factory:
            self._chances = chances_of(copy.deepcopy(policy), self._list_length, self._draws)
        elif not (self._factory or self._is_logged):
            self._chances = chances_in(policy, log.arms.shape)

    @property
    def learns(self) -> bool:
        return self._factory is not None

    def train(self, training_rows: Array, seed: int) -> None:
        """Train a new copy of the policy on these rows, if it is a policy that learns."""
        if self._factory:
            teach(policy := self._factory(seed), self._log.part(training_rows).results())
            self._chances = chances_of(policy, self._list_length, self._draws)

    def judge(self, entries: Array, expected: Array, seen: Array) -> None:
        """Work out the weights and the doubly robust terms of rows that have the same user and the same offer.

        `entries` are the rows. `expected` is the reward model's prediction for each item if it is seen, and `seen` is
        the chance that each row's place in the list is seen.
        """
        if self._chances is None:
            return
        log, columns = self._log, self._log.columns[entries]
        table = self._chances(int(log.rows[entries[0]]), log.request(entries[0]), log.places[entries])
        self.weights[entries] = weights = table[np.arange(len(entries)), columns] / log.propensities[entries]
        self._doubly_robust[entries] = seen * (table @ expected) + weights * (
            log.rewards[entries] - seen * expected[columns]
        )

    def terms(self) -> dict[str, Terms]:
        """Return the terms of each method's estimate. For a policy that learns, this runs the replay."""
        rewards = self._log.rewards
        terms = {
            "ips": Terms(self.weights * rewards, self.weights, self.weights),
            "snips": ratio_terms(rewards, self.weights),
            "doubly_robust": Terms(self._doubly_robust, self.weights, self.weights),
        }
        if self._is_logged:
            return terms | {"replay": terms["ips"]}
        return terms | {"replay": ratio_terms(rewards, self._replay_weights())} if self.learns else terms

    def _replay_weights(self) -> Array:
        """Replay the log in order, and return each row's weight.

        Where the policy makes the logged choice, it learns the reward and the weight is 1 / propensity. Elsewhere the
        weight is 0.
        """
        log, weights = self._log, np.zeros(len(self._log))
        for entry, (column, place) in enumerate(zip(log.columns.tolist(), log.places.tolist())):
            pair = list_for(self._policy, log.request(entry), self._list_length)[place]
            if pair.right == column:
                if log.has_lists and getattr(self._policy, "_takes_feedback", False):
                    teach(self._policy, log.part(np.array([entry])).results())
                else:
                    self._policy.update(pair, float(log.rewards[entry]))
                weights[entry] = 1 / log.propensities[entry]
        return weights


def _factory(policy: Any, horizon: int, reward: str) -> Callable[[int], Any] | None:
    """Return a function from a seed to a new policy, or None for a policy that is judged as it is."""
    if isinstance(policy, str):
        named = NamedPolicy.parse(policy)
        return lambda seed: named.build_for_measurements(horizon, seed, reward=reward)
    if isinstance(policy, type):
        raise InvalidInputError(f"give a function from a seed to a policy, as in lambda seed: {policy.__name__}(...)")
    return policy if callable(policy) and not isinstance(policy, Policy) else None


def _notes_on_bare_ids(policy: object, log: Log) -> list[str]:
    """Return the warnings that `LowRankThompson` gives when a side has ids but no features."""
    if not isinstance(policy, LowRankThompson):
        return []
    with warnings.catch_warnings(record=True, action="always", category=PairBanditWarning) as caught:
        LowRankThompson(seed=0).check_arms(log.arms)  # a new one, since each warns only once
    return [str(warning.message) for warning in caught]
