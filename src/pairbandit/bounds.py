"""The regret bounds of the paper's Tables 1 and 2.

A bound is `is_rate` if the paper gives it only up to constants and logarithms: compare its slope with a
measurement, never its level.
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
    value: float
    is_rate: bool

    def __float__(self) -> float:
        return self.value


def _rate(*factors: int) -> Bound:
    return Bound(math.sqrt(math.prod(_checks.whole_number("a size", factor) for factor in factors)), is_rate=True)


def oful(d1: int, d2: int, horizon: int) -> Bound:
    """LinUCB on all d1 d2 entries: d1 d2 sqrt(T)."""
    return _rate(d1, d1, d2, d2, horizon)


def estr(d1: int, d2: int, rank: int, horizon: int) -> Bound:
    """Jun et al. 2019: sqrt(d1 d2 d r T), with d = max(d1, d2)."""
    return _rate(d1, d2, max(d1, d2), rank, horizon)


def low_estr(d1: int, d2: int, rank: int, horizon: int) -> Bound:
    """Lu et al. 2021: the same rate as ESTR."""
    return estr(d1, d2, rank, horizon)


def epsilon_falb(d1: int, d2: int, horizon: int, arm_rank: int = 1) -> Bound:
    """Theorem 4.6 and, for matrix arms of rank rho, Corollary 4.7: sqrt(d1 d2 rho (d1 + d2) T)."""
    return _rate(d1, d2, arm_rank, d1 + d2, horizon)


def bandit_pca(d: int, horizon: int) -> Bound:
    """Theorem 5.2, in expectation: sqrt(d^3 T)."""
    return _rate(d, d, d, horizon)


def lower_bound(d1: int, d2: int, horizon: int) -> Bound:
    """Theorem G.1: every policy loses max(d1, d2) sqrt(T) on some instance."""
    return _rate(max(d1, d2), max(d1, d2), horizon)


def phase_elimination(d1: int, d2: int, horizon: int, arms: int, noise: float, delta: float = 0.05) -> Bound:
    """Theorem 4.5 with its constants, for Algorithm 4 on this many arms."""
    events = 2 * arms * max(math.log2(horizon), 1) / _checks.probability("delta", delta)
    beta = 2 * noise * math.sqrt(14 * math.log(events)) + 1
    potential = _rate(d1, d2, horizon).value * math.sqrt(math.log1p((d1 + d2) * horizon))
    return Bound(4 / math.log(2) * beta * potential, is_rate=False)


def rank_oracle_ucb(d1: int, d2: int, rank: int, horizon: int, noise: float, delta: float = 0.05) -> Bound:
    """Appendix C.1 with its constants, and with the factor 2 that its chain of inequalities drops."""
    log_term = math.log(18 * math.sqrt(rank) * horizon**3 / _checks.probability("delta", delta))
    beta = math.sqrt(16 * noise**2 * rank * (d1 + d2 + 1) * log_term + 4 * rank)
    potential = _rate(2, d1, d2, horizon).value * math.sqrt(math.log1p(horizon / (d1 * d2)))
    return Bound(2 * beta * potential, is_rate=False)
