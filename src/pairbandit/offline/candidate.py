"""One policy under judgement, and what each row of the log says of it."""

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
#: A random policy is asked for about this many choices in all, and for 1 to 32 a row.
_DRAWS = 100_000


class Candidate:
    """`notes` has what its policy would warn of on these items."""

    def __init__(self, policy: Any, log: Log, reward: str, seed: int) -> None:
        self._is_logged = isinstance(policy, str) and policy.strip().lower() == LOGGED
        self._learner = None if self._is_logged else _learner(policy, len(log), reward)
        self._whole = self._learner(seed) if self._learner else policy
        needs_vectors = isinstance(self._whole, BasePolicy) and not self._whole.takes_named_features
        self._log = log.with_vectors() if needs_vectors else log
        self._length, self._draws = int(log.places.max()) + 1, min(max(_DRAWS // len(log), 1), 32)
        self.weights, self._robust = np.ones(len(log)), log.rewards.copy()
        self.notes = _notes_on_bare_ids(self._whole, self._log)
        self._chances: Chances | None = None
        if isinstance(policy, Policy) and not self._learner:
            self._chances = chances_of(copy.deepcopy(policy), self._length, self._draws)
        elif not (self._learner or self._is_logged):
            self._chances = chances_in(policy, log.arms.shape)

    @property
    def learns(self) -> bool:
        return self._learner is not None

    def train(self, shown: Array, seed: int) -> None:
        """A new copy, on these rows."""
        if self._learner:
            teach(policy := self._learner(seed), self._log.part(shown).results())
            self._chances = chances_of(policy, self._length, self._draws)

    def judge(self, entries: Array, expected: Array, seen: Array) -> None:
        """On rows of one user and one offer.

        The reward model `expected` so much of each item if it is seen, and each row's place is `seen` so often.
        """
        if self._chances is None:
            return
        log, columns = self._log, self._log.columns[entries]
        table = self._chances(int(log.rows[entries[0]]), log.request(entries[0]), log.places[entries])
        self.weights[entries] = weights = table[np.arange(len(entries)), columns] / log.propensities[entries]
        self._robust[entries] = seen * (table @ expected) + weights * (log.rewards[entries] - seen * expected[columns])

    def terms(self) -> dict[str, Terms]:
        """By method. For a policy that learns, this runs the replay."""
        rewards = self._log.rewards
        terms = {
            "ips": Terms(self.weights * rewards, self.weights, self.weights),
            "snips": ratio_terms(rewards, self.weights),
            "doubly_robust": Terms(self._robust, self.weights, self.weights),
        }
        if self._is_logged:
            return terms | {"replay": terms["ips"]}
        return terms | {"replay": ratio_terms(rewards, self._replayed())} if self.learns else terms

    def _replayed(self) -> Array:
        """Each row's weight: 1 / propensity where the policy made the logged choice, and then learned its reward."""
        log, weights = self._log, np.zeros(len(self._log))
        for entry, (column, place) in enumerate(zip(log.columns.tolist(), log.places.tolist())):
            pair = list_for(self._whole, log.request(entry), self._length)[place]
            if pair.right == column:
                if log.has_lists and getattr(self._whole, "_takes_feedback", False):
                    teach(self._whole, log.part(np.array([entry])).results())
                else:
                    self._whole.update(pair, float(log.rewards[entry]))
                weights[entry] = 1 / log.propensities[entry]
        return weights


def _learner(policy: Any, horizon: int, reward: str) -> Callable[[int], Any] | None:
    if isinstance(policy, str):
        named = NamedPolicy.parse(policy)
        return lambda seed: named.build_for_measurements(horizon, seed, reward=reward)
    if isinstance(policy, type):
        raise InvalidInputError(f"give a function from a seed to a policy, as in lambda seed: {policy.__name__}(...)")
    return policy if callable(policy) and not isinstance(policy, Policy) else None


def _notes_on_bare_ids(policy: object, log: Log) -> list[str]:
    if not isinstance(policy, LowRankThompson):
        return []
    with warnings.catch_warnings(record=True, action="always", category=PairBanditWarning) as caught:
        LowRankThompson(seed=0).check_arms(log.arms)  # a new one, since each warns only once
    return [str(warning.message) for warning in caught]
