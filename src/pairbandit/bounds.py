"""The regret bounds of Tables 1 and 2 in the paper: Jang, Jun, Yun and Kang (2021).

In the formulas, d1 x d2 is the shape of Theta, r is its rank, T is the horizon, and sigma is the noise.
"""

import math
from dataclasses import dataclass

from pairbandit import _checks

__all__ = [
    "Bound",
    "bandit_pca",
    "epsilon_falb",
    "estr",
    "low_estr",
    "lower_bound",
    "oful",
    "phase_elimination",
    "rank_oracle_ucb",
]


@dataclass(frozen=True)
class Bound:
    """The value of a regret bound. `float(bound)` gives it too.

    Args:
        value: The bound on the cumulative regret at the horizon.
        is_rate: Whether the paper gives the bound only up to constants and logarithms. If so, compare its slope with a
            measurement, never its level.

    Attributes:
        value, is_rate: As above.

    >>> bound = oful(2, 3, horizon=100)
    >>> float(bound), bound.is_rate
    (60.0, True)
    """

    value: float
    is_rate: bool

    def __float__(self) -> float:
        return self.value


def _rate(*factors: int) -> Bound:
    """Return the rate that is the square root of the factors' product."""
    return Bound(math.sqrt(math.prod(_checks.whole_number("a size", factor) for factor in factors)), is_rate=True)


def oful(d1: int, d2: int, horizon: int) -> Bound:
    """Compute the regret rate of OFUL, which is LinUCB on all d1 d2 entries of Theta.

    Args:
        d1, d2: The dimensions of the left and the right items.
        horizon: The number of rounds, T.

    Returns:
        The rate d1 d2 sqrt(T).

    >>> oful(8, 8, horizon=10_000)
    Bound(value=6400.0, is_rate=True)
    """
    return _rate(d1, d1, d2, d2, horizon)


def estr(d1: int, d2: int, rank: int, horizon: int) -> Bound:
    """Compute the regret rate of ESTR (Jun et al. 2019).

    Args:
        d1, d2: The dimensions of the left and the right items.
        rank: The rank r of Theta.
        horizon: The number of rounds, T.

    Returns:
        The rate sqrt(d1 d2 d r T), with d = max(d1, d2).

    >>> estr(8, 8, rank=2, horizon=10_000)
    Bound(value=3200.0, is_rate=True)
    """
    return _rate(d1, d2, max(d1, d2), rank, horizon)


def low_estr(d1: int, d2: int, rank: int, horizon: int) -> Bound:
    """Compute the regret rate of LowESTR (Lu et al. 2021), which is the same as ESTR's.

    Args:
        d1, d2: The dimensions of the left and the right items.
        rank: The rank r of Theta.
        horizon: The number of rounds, T.

    Returns:
        The rate sqrt(d1 d2 d r T), with d = max(d1, d2).

    >>> low_estr(8, 8, rank=2, horizon=10_000)
    Bound(value=3200.0, is_rate=True)
    """
    return estr(d1, d2, rank, horizon)


def epsilon_falb(d1: int, d2: int, horizon: int, arm_rank: int = 1) -> Bound:
    """Compute the regret rate of epsilon-FALB: Theorem 4.6 and, for matrix arms, Corollary 4.7.

    Args:
        d1, d2: The dimensions of the left and the right items.
        horizon: The number of rounds, T.
        arm_rank: The rank rho of the matrix arms, which is 1 for pairs.

    Returns:
        The rate sqrt(d1 d2 rho (d1 + d2) T).

    >>> epsilon_falb(8, 8, horizon=10_000)
    Bound(value=3200.0, is_rate=True)
    """
    return _rate(d1, d2, arm_rank, d1 + d2, horizon)


def bandit_pca(d: int, horizon: int) -> Bound:
    """Compute the rate of bandit PCA's expected regret (Theorem 5.2).

    Args:
        d: The dimension of the arms.
        horizon: The number of rounds, T.

    Returns:
        The rate sqrt(d^3 T).

    >>> bandit_pca(4, horizon=10_000)
    Bound(value=800.0, is_rate=True)
    """
    return _rate(d, d, d, horizon)


def lower_bound(d1: int, d2: int, horizon: int) -> Bound:
    """Compute the regret that every policy has on some instance (Theorem G.1).

    Args:
        d1, d2: The dimensions of the left and the right items.
        horizon: The number of rounds, T.

    Returns:
        The rate max(d1, d2) sqrt(T).

    >>> lower_bound(8, 4, horizon=10_000)
    Bound(value=800.0, is_rate=True)
    """
    return _rate(max(d1, d2), max(d1, d2), horizon)


def phase_elimination(d1: int, d2: int, horizon: int, arms: int, noise: float, delta: float = 0.05) -> Bound:
    """Compute the regret bound of phase elimination (Algorithm 4), with its constants (Theorem 4.5).

        bound = 4 / log(2) * beta * sqrt(d1 d2 T log(1 + (d1 + d2) T))
        beta = 2 sigma sqrt(14 log(2 K max(log2(T), 1) / delta)) + 1

    Args:
        d1, d2: The dimensions of the left and the right items.
        horizon: The number of rounds, T.
        arms: The number of arms, K.
        noise: The noise's sub-Gaussian scale, sigma.
        delta: The probability with which the bound may fail.

    Returns:
        The bound, with `is_rate` False.

    >>> round(phase_elimination(2, 2, horizon=10_000, arms=100, noise=0.01).value)
    4684
    """
    events = 2 * arms * max(math.log2(horizon), 1) / _checks.probability("delta", delta)
    beta = 2 * noise * math.sqrt(14 * math.log(events)) + 1
    potential = _rate(d1, d2, horizon).value * math.sqrt(math.log1p((d1 + d2) * horizon))
    return Bound(4 / math.log(2) * beta * potential, is_rate=False)


def rank_oracle_ucb(d1: int, d2: int, rank: int, horizon: int, noise: float, delta: float = 0.05) -> Bound:
    """Compute the regret bound of rO-UCB, with its constants (Appendix C.1).

        bound = 2 beta sqrt(2 d1 d2 T log(1 + T / (d1 d2)))
        beta = sqrt(16 sigma^2 r (d1 + d2 + 1) log(18 sqrt(r) T^3 / delta) + 4 r)

    This includes the factor 2 that the appendix's chain of inequalities drops.

    Args:
        d1, d2: The dimensions of the left and the right items.
        rank: The rank r of Theta.
        horizon: The number of rounds, T.
        noise: The noise's sub-Gaussian scale, sigma.
        delta: The probability with which the bound may fail.

    Returns:
        The bound, with `is_rate` False.

    >>> round(rank_oracle_ucb(2, 2, rank=1, horizon=10_000, noise=0.01).value)
    3269
    """
    log_term = math.log(18 * math.sqrt(rank) * horizon**3 / _checks.probability("delta", delta))
    beta = math.sqrt(16 * noise**2 * rank * (d1 + d2 + 1) * log_term + 4 * rank)
    potential = _rate(2, d1, d2, horizon).value * math.sqrt(math.log1p(horizon / (d1 * d2)))
    return Bound(2 * beta * potential, is_rate=False)
