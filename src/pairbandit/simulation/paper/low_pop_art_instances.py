"""The instances of Figure 2 in Jang, Zhang and Jun (2024), drawn from the authors' seeds."""

import numpy as np

from pairbandit.problems import Fixed


class Instance(Fixed):
    """24 x 24 unit arms in 6 dimensions, a Theta of rank 1 and norm 1, and noise 1."""

    def __init__(self, index: int) -> None:
        draws = np.random.RandomState(np.random.RandomState(99).randint(2**32, size=index + 1, dtype=np.int64)[-1])
        left, right = (side / np.linalg.norm(side, axis=1, keepdims=True) for side in draws.randn(2, 24, 6))
        u, _, vt = np.linalg.svd(draws.randn(6, 6))
        super().__init__(left, right, np.outer(u[:, 0], vt[:, 0]), noise=1.0)
