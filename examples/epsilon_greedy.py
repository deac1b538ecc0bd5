"""A policy of your own needs only select and update."""

import numpy as np

import pairbandit as pb


class EpsilonGreedy:
    """Plays the best pair under a ridge estimate or, with probability `epsilon`, any pair."""

    def __init__(self, epsilon: float = 0.05, seed: int | None = None) -> None:
        self.epsilon, self.rng = epsilon, np.random.default_rng(seed)
        self.dimensions: tuple[int, int] | None = None

    def select(self, arms: pb.PairArms) -> pb.Pair:
        if not isinstance(arms, pb.PairArms):
            raise pb.UnsupportedError("EpsilonGreedy chooses from PairArms only")
        self.prepare(arms.dimensions)
        if self.rng.random() < self.epsilon:
            return arms.random(self.rng)
        offer, theta = arms.offer, np.linalg.solve(self.gram, self.response).reshape(arms.dimensions)
        left, right = offer.features
        scores = np.where(offer.allowed, left @ theta @ right.T, -np.inf)
        return offer.pair(self.rng.choice(np.flatnonzero(scores == scores.max())))

    def update(self, pair: pb.Pair, reward: float) -> None:
        if not isinstance(pair, pb.Pair) or not isinstance(reward, int | float) or not np.isfinite(reward):
            raise pb.InvalidInputError("update takes a Pair and a finite number")
        self.prepare((len(pair.x), len(pair.z)))
        features = np.kron(pair.x, pair.z)
        self.gram += np.outer(features, features)
        self.response += reward * features

    def prepare(self, dimensions: tuple[int, int]) -> None:
        if self.dimensions is None:
            size = dimensions[0] * dimensions[1]
            self.dimensions, self.gram, self.response = dimensions, np.eye(size), np.zeros(size)
        elif dimensions != self.dimensions:
            raise pb.InvalidInputError(f"the dimensions are {dimensions}, not {self.dimensions}")
