"""One policy against one problem."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from pairbandit import _checks
from pairbandit._types import Array
from pairbandit.errors import WrongTypeError
from pairbandit.policies.protocol import Policy

_DRAWS_AT_ONCE = 4096


class Problem(Protocol):
    """A simulated world. A policy is shown its arms and noisy rewards, and nothing else of it.

    Rewards are the mean plus Gaussian noise of standard deviation `noise`. If the problem has an attribute
    `binary` that is true, they are 1 with the mean as probability, and 0 otherwise.
    """

    noise: float

    def arms(self, round: int) -> Any:
        """The arm set of a round, counted from 0. Rounds are asked for in order."""

    def mean_reward(self, pair: Any) -> float:
        """The expected reward of a pair from the latest arm set."""

    def best_reward(self) -> float:
        """The highest expected reward in the latest arm set."""


@dataclass(frozen=True, eq=False)
class Run:
    """`regret[t]` is the pseudo-regret of rounds 0 to t."""

    regret: Array
    seconds: float

    @property
    def final_regret(self) -> float:
        return float(self.regret[-1])


def run(policy: Policy, problem: Problem, horizon: int, *, seed: Any = None) -> Run:
    """Play `horizon` rounds. The seed sets the noise, which is the same whatever the policy chooses."""
    if not isinstance(policy, Policy) or isinstance(policy, type):
        raise WrongTypeError(f"run takes a policy with the methods select and update, not {policy!r}")
    gaps = np.empty(_checks.whole_number("horizon", horizon))
    binary = bool(getattr(problem, "binary", False))
    draws = _noise(problem.noise, binary, _checks.generator(seed))
    select, update = policy.select, policy.update
    arms, mean_reward, best_reward = problem.arms, problem.mean_reward, problem.best_reward
    started = time.perf_counter()
    for index, draw in zip(range(len(gaps)), draws):
        pair = select(arms(index))
        mean = mean_reward(pair)
        update(pair, float(draw < mean) if binary else mean + draw)
        gaps[index] = best_reward() - mean
    return Run(np.cumsum(gaps), time.perf_counter() - started)


def _noise(scale: float, binary: bool, rng: np.random.Generator) -> Iterator[float]:
    while True:
        yield from (rng.random(_DRAWS_AT_ONCE) if binary else scale * rng.standard_normal(_DRAWS_AT_ONCE)).tolist()
