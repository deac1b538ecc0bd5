"""ESTR, Explore Subspace Then Refine (Jun, Willett, Wright and Nowak 2019)."""

import math
from typing import Annotated, ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._stored import Evidence, side_widths
from pairbandit._types import Array, Seed
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.ridge.completion import burer_monteiro, optspace
from pairbandit.models.ridge.designs import well_conditioned_rows
from pairbandit.policies.low_oful import SubspaceUCB


class ESTR(SubspaceUCB):
    """Explores a small grid of pairs, completes it to rank r, and then runs `LowOFUL` in the estimate's subspaces.

    The grid crosses a well-conditioned set of left items, Xs, with one of right items, Zs. After T1 rounds on it, the
    table of mean rewards is completed to a matrix M of rank r, and the estimate is Xs^-1 M Zs^-T. As in the authors'
    code, the first stage's results also go into LowOFUL, and B_perp = noise^2 d^3 r / T1.

    Regret O~((d1 + d2)^1.5 sqrt(r T)). It assumes a fixed arm set, arms of length at most 1, and singular values
    near 1. Departure: the grid's items come from pivoted QR and random tries, not from a semidefinite program.

    Args:
        rank: The rank of Theta, r.
        noise: The sub-Gaussian scale of the rewards' noise, sigma.
        horizon: The number of rounds that will be played, T.
        explore_rounds: T1. By default ||Xs^-1|| ||Zs^-1|| noise d^1.5 sqrt(r T), but at least one pass of the grid and
            at most T / 2.
        completion: How the table is completed: "optspace" (ESTR-OS) or "burer-monteiro" (ESTR-BM).
        delta: The probability that the confidence bounds may fail.
        exploration: A factor on the confidence radius. At 1 the radius is the theory's.
        norm_bound: A bound on ||Theta||_F. By default sqrt(r).
        seed: The seed or generator for its random choices.

    Attributes:
        estimate: The estimate of Theta, d1 x d2.
        gram: The regularised Gram matrix V.
        radius: The confidence radius, including `exploration`.

    Example:
        >>> import pairbandit as pb
        >>> policy = pb.ESTR(rank=1, noise=0.01, horizon=500, seed=0)
        >>> pb.run(policy, pb.problems.Finite(3, 3, seed=0), 500, seed=0).final_regret < 50
        True
    """

    _names: ClassVar = {"estr-os": {"completion": "optspace"}, "estr-bm": {"completion": "burer-monteiro"}}
    capabilities = frozenset(["finite_arms", "any_pair", "predict", "save"])

    _items: Annotated[list[Array] | None, Evidence("items")]
    _exploring: Annotated[bool, Evidence("exploring")]
    #: The features of the grid's left and right items. `_sums` and `_counts` have an entry for each pair of them.
    _grid: Annotated[list[Array], Evidence("grid")]
    _sums: Annotated[Array, Evidence("sums")]
    _counts: Annotated[Array, Evidence("counts")]
    #: The length of the first stage, T1.
    _rounds: Annotated[int, Evidence("rounds")]
    #: The grid's cells in the order in which they are played, and how many turns of that order have been taken.
    _cycle: Annotated[Array, Evidence("cycle", grows="cells")]
    _proposed: Annotated[int, Evidence("proposed")]

    def __init__(
        self,
        rank: int,
        noise: float,
        horizon: int,
        explore_rounds: int | None = None,
        completion: str = "optspace",
        delta: float = 0.05,
        exploration: float = 1.0,
        *,
        norm_bound: float | None = None,
        seed: Seed = None,
    ) -> None:
        super().__init__(rank, noise, horizon, norm_bound, delta, exploration, seed)
        self.explore_rounds = None if explore_rounds is None else _checks.whole_number("explore_rounds", explore_rounds)
        self.completion = _checks.one_of("completion", completion, ("optspace", "burer-monteiro"))
        self._items, self._exploring = None, True
        self._cycle, self._rounds, self._proposed = np.arange(0), 0, 0
        self._lay_out([np.empty((0, 0))] * 2)

    def _lay_out(self, grid: list[Array]) -> None:
        self._grid = grid
        self._sums, self._counts = np.zeros((2, len(grid[0]), len(grid[1])))

    def after_field(self, name: str) -> None:
        super().after_field(name)
        if name == "items" and self._items is not None and side_widths(self._items) != self._shape:
            raise ValueError(f"the dimensions are {self._shape}")
        if name == "grid":
            if side_widths(self._grid) != ((0, 0) if self._items is None else self._shape):
                raise ValueError("it is not made of the items")
            self._lay_out(self._grid)

    def check_arms(self, arms: PairArms) -> None:
        super().check_arms(arms)
        self._check_unchanged(self._items, arms)

    def _select(self, arms: PairArms) -> Pair:
        if self._exploring:
            if self._items is None:
                self._plan_grid(arms)
            for _ in range(len(self._cycle)):
                cell = int(self._cycle[self._proposed % len(self._cycle)])
                self._proposed += 1
                if not arms.offer.restricted or arms.offer.allowed.flat[cell]:
                    return arms.offer.pair(cell)
            if self._counts.any():  # the rest of the grid is ruled out
                self._refine()
        return super()._select(arms)

    def _plan_grid(self, arms: PairArms) -> None:
        """Choose the grid's items, the length of the first stage, and the order in which the grid is played."""
        self._items = list(arms.offer.features)
        rows, columns = (
            kept[well_conditioned_rows(side[kept], self._rng)]
            for side, kept in zip(self._items, (arms.offer.rows, arms.offer.columns))
        )
        self._lay_out([self._items[0][rows], self._items[1][columns]])
        height, width = len(rows), len(columns)
        conditioning = math.prod(float(np.linalg.norm(np.linalg.pinv(side), 2)) for side in self._grid)
        theory = conditioning * self.noise * max(height, width) ** 1.5 * math.sqrt(self.rank * self.horizon)
        self._rounds = self.explore_rounds or math.ceil(min(max(theory, height * width), self.horizon / 2))
        order = self._rng.permutation(height * width)
        i, j = np.divmod(order[: self._rounds], width)
        if len(set(i)) < height or len(set(j)) < width:  # so that no row or column goes unseen
            steps = np.arange(max(height, width))
            diagonal = steps % height * width + steps % width
            order = np.concatenate([diagonal, order[~np.isin(order, diagonal)]])
        self._cycle = rows[order // width] * arms.shape[1] + columns[order % width]

    def _update(self, pair: Pair, reward: float, time: float | None) -> None:
        self._ridge.add(pair.x, pair.z, reward)
        if self._exploring and self._items is not None:
            on_grid = np.outer((self._grid[0] == pair.x).all(axis=1), (self._grid[1] == pair.z).all(axis=1))
            self._sums += reward * on_grid
            self._counts += on_grid
            if self._counts.sum() >= self._rounds:
                self._refine()

    def _refine(self) -> None:
        """End the first stage: estimate Theta from the grid, and give its subspaces to LowOFUL."""
        means, seen = self._sums / np.maximum(self._counts, 1), self._counts > 0
        if self.completion == "optspace":
            completed = optspace(means, seen, self.rank)
        else:
            completed = burer_monteiro(means, seen, self.rank, self.noise, self._rng)
        theta = np.linalg.pinv(self._grid[0]) @ completed @ np.linalg.pinv(self._grid[1]).T
        explored = int(self._counts.sum())
        self._focus_on(theta, self.horizon - explored, self._subspace_error(max(theta.shape), explored))
        self._exploring = False
