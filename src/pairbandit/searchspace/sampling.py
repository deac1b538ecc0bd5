"""Drawing allowed combinations at random, and moving them a little, without ever listing a side."""

from collections.abc import Sequence

import numpy as np

from pairbandit._types import Array
from pairbandit.errors import InvalidInputError
from pairbandit.searchspace.constraints import Constraint
from pairbandit.searchspace.factors import Factor
from pairbandit.searchspace.space import Space

#: A random walk takes this many steps for each constrained factor, to forget where it began.
_STEPS = 12
_SOLVER_SECONDS = 20


class Sampler:
    """Makes combinations of one side that keep its constraints. They are rows, with a level of each of its factors.

    `options` has, for each of the side's factors, the levels that may be used.
    """

    def __init__(self, space: Space, axis: int, options: Sequence[Array], rng: np.random.Generator) -> None:
        self._space, self._axis, self._rng = space, axis, rng
        self._factors, self._first = space.sides[axis].factors, space.places(axis).start
        self._options = [
            rows[np.argsort(factor.amounts[rows], kind="stable")] if factor.has_amounts else rows
            for factor, rows in zip(self._factors, options)
        ]
        self._constraints = space.constraints_within(axis)

    def random(self, count: int) -> Array:
        """Draw up to `count` combinations, about uniformly. None come back if no combination is allowed."""
        if not all(map(len, self._options)):
            return np.empty((0, len(self._factors)), np.int64)
        drawn = np.column_stack([self._any(place, count) for place in range(len(self._factors))])
        is_allowed = self._space.allows(self._axis, drawn)
        if is_allowed.all():
            return drawn
        # Few draws may keep the constraints, and a mixture's hardly any. So walk at random from some that do.
        bound = sorted({place - self._first for own in self._constraints for place in own.places})
        starts = drawn[is_allowed][:, bound]
        if len(starts) == 0:
            options = {place + self._first: self._options[place] for place in bound}
            if (solution := _solution(self._space.factors, self._constraints, options)) is None:
                return drawn[:0]
            starts = np.array([solution])
        drawn[:, bound] = starts[self._rng.integers(len(starts), size=count)]
        for place in bound * _STEPS:
            drawn = self._step(drawn, place, np.ones(count, bool), self._rng.choice([0.05, 0.2, 0.5]), clip=False)
        return drawn

    def moved(self, combinations: Array, reach: float) -> Array:
        """Change some factors of each combination. An amount moves by about `reach` times its range."""
        for place in self._rng.permutation(len(self._factors)).tolist():
            share = 0.6 if self._factors[place].has_amounts else min(1.5 / len(self._factors), 0.7)
            combinations = self._step(combinations, place, self._rng.random(len(combinations)) < share, reach)
        return combinations

    def _step(self, before: Array, place: int, is_moved: Array, reach: float, clip: bool = True) -> Array:
        """Move one factor in the rows that `is_moved` marks, wherever the constraints still hold afterwards.

        In a mixture, and now and then under another constraint, a second factor moves too, so that their sum stays.
        A move past the end of a range stops at that end with `clip`, and otherwise is not made.
        """
        factor, after, rng = self._factors[place], before.copy(), self._rng
        if not factor.has_amounts:
            after[is_moved, place] = self._any(place, int(is_moved.sum()))
            return after
        positions = factor.positions[self._options[place]]
        gap = np.ptp(positions) / len(positions)
        wanted = factor.positions[before[:, place]] + max(reach, gap) * rng.standard_normal(len(before))
        if not clip:
            is_moved = is_moved & (wanted > positions[0] - gap / 2) & (wanted < positions[-1] + gap / 2)
        after[:, place] = self._options[place][_nearest(positions, wanted)]
        for constraint in self._constraints:
            weights = {own - self._first: weight for own, weight in zip(constraint.places, constraint.weights)}
            if place in weights and len(weights) > 1:
                partners = rng.choice([own for own in weights if own != place], len(before))
                partners[rng.random(len(before)) < 0.5 * (not constraint.mixture)] = -1
                self._compensate(before, after, place, partners, weights)
                if constraint.mixture and clip:  # the partner may have run out, which then limits the move
                    self._compensate(before, after, None, np.full(len(before), place), weights)
        return np.where((is_moved & self._space.allows(self._axis, after))[:, None], after, before)

    def _compensate(
        self, before: Array, after: Array, moved: int | None, partners: Array, weights: dict[int, float]
    ) -> None:
        """Change each row's partner in `after`, so that the weighted sum is as near as can be to that of `before`."""
        amounts = {place: self._factors[place].amounts for place in weights}
        excess = sum(w * (amounts[own][after[:, own]] - amounts[own][before[:, own]]) for own, w in weights.items())
        for place in weights.keys() - {moved}:
            rows, options = np.flatnonzero(partners == place), self._options[place]
            wanted = amounts[place][after[rows, place]] - np.asarray(excess)[rows] / weights[place]
            after[rows, place] = options[_nearest(amounts[place][options], wanted)]

    def _any(self, place: int, count: int) -> Array:
        factor, options = self._factors[place], self._options[place]
        if factor.range is None:
            return self._rng.choice(options, count)
        # The values of a range on the log scale are not evenly spaced, so each counts by the stretch around it.
        widths = np.gradient(factor.positions[options]) if len(options) > 1 else np.ones(1)
        return self._rng.choice(options, count, p=widths / widths.sum())


def check_satisfiable(space: Space) -> None:
    """Refuse a search space in which no combination keeps the constraints, and name the ones that clash."""

    def is_satisfiable(constraints: Sequence[Constraint]) -> bool:
        options = {place: np.flatnonzero(space.factors[place].offered) for own in constraints for place in own.places}
        return not constraints or _solution(space.factors, constraints, options) is not None

    clashing = list(space.constraints)
    if is_satisfiable(clashing):
        if all(side.is_searched or space.on_offer(axis).any() for axis, side in enumerate(space.sides)):
            return
        if not clashing:
            raise InvalidInputError("no row of the table lies within the factors' ranges")
    else:
        for constraint in space.constraints:
            if not is_satisfiable(others := [own for own in clashing if own is not constraint]):
                clashing = others
    texts = " and ".join(repr(own.text(space.factors)) for own in clashing)
    raise InvalidInputError(
        f"no combination of the factors' values satisfies {texts}{' at once' * (len(clashing) > 1)}",
        argument="constraints",
    )


def _solution(factors: Sequence[Factor], constraints: Sequence[Constraint], options: dict[int, Array]) -> Array | None:
    """Find a level of each factor in `options` that keeps the constraints, by integer programming, or None.

    Evenly spaced amounts need one variable, which counts their steps. Any others get a 0/1 variable for each level.
    """
    from scipy.linalg import block_diag
    from scipy.optimize import LinearConstraint, milp

    ordered = [rows[np.argsort(factors[place].amounts[rows])] for place, rows in options.items()]
    amounts = [factors[place].amounts[rows] for place, rows in zip(options, ordered)]
    is_even = [len(own) > 2 and np.ptp(np.diff(own)) < 1e-9 * np.ptp(own) for own in amounts]
    rises = [own[1:2] - own[0] if even else own - own[0] for own, even in zip(amounts, is_even)]
    weights = np.array([[dict(zip(*own[:2])).get(place, 0.0) for place in options] for own in constraints])
    sums = weights @ block_diag(*rises)
    ends = np.array([own.interval(factors) for own in constraints]) - (weights @ [own[0] for own in amounts])[:, None]
    # The solver's own tolerance is about 1e-6, so the sums are scaled until that is below the constraints' rounding.
    units = 1e-4 * np.where(sums.any(axis=1), np.abs(sums).max(axis=1), 1.0)[:, None]
    limits = [LinearConstraint(sums / units, *(ends / units).T)]
    limits.append(LinearConstraint(block_diag(*(np.full(len(r), 1.0 - e) for r, e in zip(rises, is_even))), 0, 1))
    highest = np.concatenate([np.full(len(r), len(a) - 1 if e else 1) for r, a, e in zip(rises, amounts, is_even)])
    found = milp(
        np.zeros(len(highest)), constraints=limits, integrality=1, bounds=(0, highest),
        options={"time_limit": _SOLVER_SECONDS},
    ).x  # fmt: skip
    if found is None:
        return None
    values = np.split(found.round().astype(int), np.cumsum([len(own) for own in rises])[:-1])
    return np.array([rows[own[0] if even else own.argmax()] for rows, own, even in zip(ordered, values, is_even)])


def _nearest(ordered: Array, wanted: Array) -> Array:
    return np.searchsorted((ordered[1:] + ordered[:-1]) / 2, wanted)
