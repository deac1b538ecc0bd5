"""Running one policy on one problem."""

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
    """The protocol of a simulated problem. A policy is shown its arms and noisy rewards, and nothing else of it.

    Attributes:
        noise: The standard deviation of the Gaussian noise that is added to the mean reward.
        binary: Optional. If it is true, a reward is 1 with the mean as its probability, and 0 otherwise.
        student_t: Optional. If it is a number, which must be above 2, the noise has Student's distribution with those
            degrees of freedom, and the same standard deviation.

    >>> import numpy as np, pairbandit as pb
    >>> class Matching:
    ...     noise = 0.1
    ...     def arms(self, round): return pb.PairArms(np.eye(2), np.eye(2))
    ...     def mean_reward(self, pair): return float(pair.left == pair.right)
    ...     def best_reward(self): return 1.0
    >>> pb.run(pb.Uniform(seed=0), Matching(), horizon=10, seed=0).samples
    10
    """

    noise: float

    def arms(self, round: int) -> Any:
        """Return the arm set of a round, counted from 0. Rounds are asked for in order."""

    def mean_reward(self, pair: Any) -> float:
        """Return the expected reward of a pair from the latest arm set."""

    def best_reward(self) -> float:
        """Return the highest expected reward in the latest arm set."""


@dataclass(frozen=True, eq=False)
class Run:
    """The result of `run`.

    Attributes:
        regret: The cumulative pseudo-regret: `regret[t]` is that of rounds 0 to t.
        seconds: The time that the rounds took.
        arms: The last round's arm set.
    """

    regret: Array
    seconds: float
    arms: Any = field(default=None, repr=False)

    @property
    def final_regret(self) -> float:
        return float(self.regret[-1])

    @property
    def samples(self) -> int:
        """The number of rounds played, which is below the horizon if the policy was done sooner."""
        return len(self.regret)


def run(policy: Policy, problem: Problem, horizon: int, *, seed: Any = None) -> Run:
    """Play a policy on a problem, and record its pseudo-regret: the best mean reward less that of the chosen pair.

    Args:
        policy: Any object with `select` and `update`. It keeps what it learns.
        problem: One of `pb.problems`, or your own `Problem`.
        horizon: The number of rounds. A policy with the capability "stop" ends the run as soon as it is done.
        seed: The seed for the noise, which is the same whatever the policy chooses.

    Returns:
        A `Run`, with the cumulative `regret` after each round, the `final_regret`, the number of rounds played as
        `samples`, the `seconds` that they took, and the last round's `arms`.

    >>> import pairbandit as pb
    >>> played = pb.run(pb.Uniform(seed=0), pb.problems.Finite(seed=0), horizon=100, seed=0)
    >>> played.regret.shape, played.final_regret > 0
    ((100,), True)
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
    """Yield each round's noise or, for binary rewards, the uniform draw to compare with the mean."""
    freedom = getattr(problem, "student_t", None)
    while True:
        if binary:
            yield from rng.random(_DRAWS_AT_ONCE).tolist()
        elif freedom is None:
            yield from (problem.noise * rng.standard_normal(_DRAWS_AT_ONCE)).tolist()
        else:
            yield from (problem.noise * (1 - 2 / freedom) ** 0.5 * rng.standard_t(freedom, _DRAWS_AT_ONCE)).tolist()
