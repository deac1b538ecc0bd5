"""Which levels make trials fail, by a noisy-OR model (Pearl, 1988).

Each cause that a trial has, such as its ligand or its plate, spoils it with a chance of its own. The chances are fitted
by expectation-maximisation, so a level is not blamed for failures that another one, or a bad plate, explains.
"""

from collections.abc import Sequence

import numpy as np

from pairbandit._types import Array

#: As a prior, each level is credited with this many trials that it did not spoil, so one failure is no pattern.
_CREDIT = 1.2
_ROUNDS = 60


def failure_chances(causes: Sequence[Array], sizes: Sequence[int], has_failed: Array) -> list[Array]:
    """Estimate, for each kind of cause, each level's chance of spoiling a trial.

    causes[k] holds each trial's level of the kind k, and sizes[k] is the number of its levels.
    """
    trials = [np.bincount(levels, minlength=size) + _CREDIT for levels, size in zip(causes, sizes)]
    failed, chances = [levels[has_failed] for levels in causes], [np.full(size, 0.1) for size in sizes]
    for _ in range(_ROUNDS):
        of_failing = 1 - np.prod([1 - own[levels] for own, levels in zip(chances, failed)], axis=0)
        chances = [
            np.bincount(levels, own[levels] / of_failing, len(own)) / count
            for own, levels, count in zip(chances, failed, trials)
        ]
    return chances
