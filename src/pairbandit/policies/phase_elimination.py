"""Phase elimination (the Spectral Eliminator of Valko et al. 2014): the paper's Algorithm 4."""

import math
from typing import Annotated, Any

import numpy as np

from pairbandit._stored import Evidence
from pairbandit._types import Array
from pairbandit.arms.ties import best_cell
from pairbandit.models.ridge.regression import Ridge
from pairbandit.policies.finite_armed import FiniteArmed, base_lin_ucb, means_at, still_offered, widths_at


class PhaseElimination(FiniteArmed):
    """Eliminates arms in phases of doubling length, each with a ridge regression of its own.

    Phase j lasts 2^(j-1) rounds, and plays the active arm with the largest ||a||_{V^-1}. At its end an arm is dropped
    if its upper bound is below another's lower bound, where the bounds are a . theta +- beta ||a||_{V^-1} and

        beta = exploration * (2 noise sqrt(14 log(2 K log2(T) / delta)) + 1).

    Regret O~(sqrt(d1 d2 T log(K / delta))) (Theorem 4.5) on the unit scale, for a fixed arm set.
    The printed text leaves the number of phases open; they go on for as long as the rounds do.
    A reward that arrives after its phase has ended is not used.
    """

    active: Annotated[Array, Evidence("active", grows="arms")]
    phase: Annotated[int, Evidence("phase")]
    ridge: Annotated[Ridge, Evidence("ridge")]

    def start(self, shape: tuple[int, ...]) -> None:
        super().start(shape)
        self.active, self.phase, self.ridge = np.arange(0), 1, base_lin_ucb(shape)

    def choose(self, arms: Any, rng: np.random.Generator) -> tuple[int, int]:
        left, right = arms.offer.features
        if self.items is None:
            self.items = [left, right]
            self.active = np.arange(len(left) * len(right))
        if self.ridge.count >= 2 ** (self.phase - 1):
            self._eliminate(arms)
        cells = still_offered(self.active, arms)
        if len(cells) == 0:
            cells = np.flatnonzero(arms.offer.allowed)
        return int(cells[best_cell(widths_at(self.ridge, left, right, cells), rng)]), self.phase

    def learn(self, arm: Any, cell: int, note: int, reward: float) -> None:
        if note == self.phase:
            x, z = arm.factors
            self.ridge.add(x, z, reward)

    def _eliminate(self, arms: Any) -> None:
        left, right = arms.offer.features
        beta = self.beta(len(left) * len(right) * max(math.log2(self.horizon), 1))
        means = means_at(self.ridge.theta, left, right, self.active)
        widths = beta * widths_at(self.ridge, left, right, self.active)
        rivals = (means - widths)[arms.offer.allowed.ravel()[self.active]]
        self.active = self.active[means + widths >= rivals.max(initial=-np.inf)]
        self.phase, self.ridge = self.phase + 1, base_lin_ucb(arms.dimensions)
