"""One policy against one problem."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from pairbandit import _checks
from pairbandit._types import Array
from pairbandit.errors import WrongTypeError
from pairbandit.policies.protocol import Policy, capabilities_of

_DRAWS_AT_ONCE = 4096


class Problem(Protocol):
    """A simulated world. A policy is shown its arms and noisy rewards, and nothing else of it.

    Rewards are the mean plus Gaussian noise of standard deviation `noise`. If the problem has an attribute
    `binary` that is true, they are 1 with the mean as probability, and 0 otherwise. If it has `student_t`, a number
    above 2, the noise has Student's distribution with those degrees of freedom, and the same standard deviation.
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
    """`regret[t]` is the pseudo-regret of rounds 0 to t, and `arms` is the last round's arm set."""

    regret: Array
    seconds: float
    arms: Any = field(default=None, repr=False)

    @property
    def final_regret(self) -> float:
        return float(self.regret[-1])

    @property
    def samples(self) -> int:
        """The rounds played, which are fewer than the horizon if the policy was done sooner."""
        return len(self.regret)


def run(policy: Policy, problem: Problem, horizon: int, *, seed: Any = None) -> Run:
    """Play `horizon` rounds, or until a policy that can "stop" is done.

    The seed sets the noise, which is the same whatever the policy chooses.
    """
    if not isinstance(policy, Policy) or isinstance(policy, type):
        raise WrongTypeError(f"run takes a policy with the methods select and update, not {policy!r}")
    gaps = np.empty(_checks.whole_number("horizon", horizon))
    binary = bool(getattr(problem, "binary", False))
    draws = _noise(problem, binary, _checks.generator(seed))
    select, update = policy.select, policy.update
    is_done = getattr(policy, "is_done", None) if "stop" in capabilities_of(policy) else None
    arms, mean_reward, best_reward = problem.arms, problem.mean_reward, problem.best_reward
    started = time.perf_counter()
    for index, draw in zip(range(len(gaps)), draws):
        offered = arms(index)
        pair = select(offered)
        mean = mean_reward(pair)
        update(pair, float(draw < mean) if binary else mean + draw)
        gaps[index] = best_reward() - mean
        if is_done and is_done(offered):
            break
    return Run(np.cumsum(gaps[: index + 1]), time.perf_counter() - started, offered)


def _noise(problem: Problem, binary: bool, rng: np.random.Generator) -> Iterator[float]:
    freedom = getattr(problem, "student_t", None)
    while True:
        if binary:
            yield from rng.random(_DRAWS_AT_ONCE).tolist()
        elif freedom is None:
            yield from (problem.noise * rng.standard_normal(_DRAWS_AT_ONCE)).tolist()
        else:
            yield from (problem.noise * (1 - 2 / freedom) ** 0.5 * rng.standard_t(freedom, _DRAWS_AT_ONCE)).tolist()
