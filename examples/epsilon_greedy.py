"""A policy of your own needs only select and update."""

import numpy as np

import pairbandit as pb


class EpsilonGreedy:
    """Plays the best pair under a ridge estimate or, with probability `epsilon`, any pair."""

    def __init__(self, epsilon: float = 0.05, seed: int | None = None) -> None:
        self.epsilon, self.rng = epsilon, np.random.default_rng(seed)
        self.greedy = pb.OFUL(noise=0.0, exploration=0.0, seed=seed)
        self.uniform = pb.Uniform(seed=seed)

    def select(self, arms: pb.PairArms) -> pb.Pair:
        pair = self.greedy.select(arms)
        return self.uniform.select(arms) if self.rng.random() < self.epsilon else pair

    def update(self, pair: pb.Pair, reward: float) -> None:
        self.greedy.update(pair, reward)
