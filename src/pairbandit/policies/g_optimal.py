"""Phased elimination with a G-optimal design (the paper's section 4.3; Lattimore and Szepesvari, chapter 22)."""

import math
from typing import Annotated, Any

import numpy as np

from pairbandit._stored import Evidence
from pairbandit._types import Array
from pairbandit.arms.ties import pick
from pairbandit.models.ridge.designs import cell_features, g_optimal_design
from pairbandit.policies.finite_armed import FiniteArmed, means_at, still_offered

#: By this phase the active arms are tied to nine digits, and without noise the phases would never lengthen.
_LAST_PHASE = 30
#: The note of a choice made outside the design. No phase has this number, so its reward is not used.
_OFF_PLAN = 0


class GOptimalElimination(FiniteArmed):
    """Eliminates arms in phases, each of which pulls a G-optimal design over the arms still active.

    Phase l pulls until every gap is known to within 2^-l, fits least squares to that phase alone, and drops the arms
    whose estimated gap is above 2 * 2^-l. An arm with the weight pi in the design is pulled

        ceil(2 (exploration * noise)^2 g pi 4^l log(K l (l + 1) / delta))

    times, where g is the design's value: the largest variance of an active arm.

    Regret O(sqrt(d1 d2 T log(K log(T) / delta))) on the unit scale, for a fixed arm set.
    Departure: the book has noise 1 and an exact design, whose g is the dimension.
    """

    active: Annotated[Array, Evidence("active", grows="arms")]
    phase: Annotated[int, Evidence("phase")]
    #: The cells of this phase's design, and for each the pulls wanted, the pulls made and the sum of the rewards.
    support: Annotated[Array, Evidence("support", grows="design")]
    wanted: Annotated[Array, Evidence("wanted", grows="design")]
    counts: Annotated[Array, Evidence("counts", grows="design")]
    sums: Annotated[Array, Evidence("sums", grows="design")]

    def start(self, shape: tuple[int, ...]) -> None:
        super().start(shape)
        self.active, self.phase, self.support = np.arange(0), 0, np.arange(0)
        self.wanted, self.counts, self.sums = np.zeros((3, 0))

    def choose(self, arms: Any, rng: np.random.Generator) -> tuple[int, int]:
        if self.items is None:
            self.items = list(arms.offer.features)
            self.active = np.arange(arms.offer.allowed.size)
            self._plan(arms, rng)
        due = still_offered(self.support[self.counts < self.wanted], arms)
        if len(due) == 0 and self.counts.any():
            self._eliminate(arms)
            self._plan(arms, rng)
            due = still_offered(self.support, arms)
        if len(due):
            return pick(due, rng), self.phase
        cells = still_offered(self.active, arms)
        return pick(cells if len(cells) else np.flatnonzero(arms.offer.allowed), rng), _OFF_PLAN

    def learn(self, arm: Any, cell: int, note: int, reward: float) -> None:
        if note == self.phase:
            pulled = self.support == cell
            self.counts += pulled
            self.sums += reward * pulled

    def _plan(self, arms: Any, rng: np.random.Generator) -> None:
        self.phase += 1
        offered = still_offered(self.active, arms)
        cells = rng.permutation(offered if len(offered) else self.active)  # the design breaks ties by position
        self.support, weights, g = g_optimal_design(arms.offer.features[0], arms.offer.features[1], cells)
        log_term = math.log(arms.offer.allowed.size * self.phase * (self.phase + 1) / self.delta)
        pulls = 2 * (self.exploration * self.noise) ** 2 * g * weights * 4.0**self.phase * log_term
        self.wanted = np.maximum(np.ceil(pulls), 1) if self.phase < _LAST_PHASE else np.full(len(weights), np.inf)
        self.counts, self.sums = np.zeros(len(weights)), np.zeros(len(weights))

    def _eliminate(self, arms: Any) -> None:
        if not self.counts.all():  # part of the design was ruled out, so the gaps are not known
            return
        left, right = arms.offer.features
        roots = np.sqrt(self.counts)
        features = cell_features(left, right, self.support) * roots[:, None]
        means = means_at(np.linalg.lstsq(features, self.sums / roots, rcond=None)[0], left, right, self.active)
        rivals = means[arms.offer.allowed.ravel()[self.active]]
        self.active = self.active[rivals.max(initial=-np.inf) - means <= 2 * 2.0**-self.phase]
