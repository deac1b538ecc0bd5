import numpy as np
import pytest

import pairbandit as pb


class Argmax:
    """Perturbed greedy choice, in plain NumPy on the public view of the arms."""

    def __init__(self, seed):
        self.rng, self.theta = np.random.default_rng(seed), None

    def select(self, arms):
        if not isinstance(arms, pb.PairArms):
            raise pb.UnsupportedError("Argmax chooses from PairArms only")
        self.prepare(arms.dimensions)
        left, right = arms.offer.features
        scores = left @ self.theta @ right.T + self.rng.standard_normal(arms.shape)
        return arms.offer.pair(np.argmax(np.where(arms.offer.allowed, scores, -np.inf)))

    def update(self, pair, reward):
        if not isinstance(pair, pb.Pair) or not isinstance(reward, int | float) or not np.isfinite(reward):
            raise pb.InvalidInputError("update takes a Pair and a finite number")
        self.prepare((len(pair.x), len(pair.z)))
        self.theta += reward * np.outer(pair.x, pair.z)

    def prepare(self, dimensions):
        self.theta = np.zeros(dimensions) if self.theta is None else self.theta
        if dimensions != self.theta.shape:
            raise pb.InvalidInputError(f"the dimensions are {dimensions}, not {self.theta.shape}")


@pytest.mark.parametrize("check", pb.testing.CHECKS, ids=lambda check: check.__name__)
def test_a_plain_numpy_argmax_keeps_the_contract(check):
    check(Argmax)
