"""Users' own policies, for specs to name as module:Class."""

import os
import time

import numpy as np


class Slow:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def select(self, arms):
        return arms.pair(*self.rng.integers(arms.shape))

    def update(self, pair, reward):
        time.sleep(0.004)


class Failing(Slow):
    def update(self, pair, reward):
        raise RuntimeError("out of ideas")


class Crashing(Slow):
    def update(self, pair, reward):
        os._exit(1)


def last_gap(policy, problem, run):
    """A metric."""
    return run.regret[-1] - run.regret[-2]
