"""Finding the best k distinct pairs when each item may be used only so many times (a bipartite b-matching)."""

from dataclasses import dataclass

import numpy as np

from pairbandit._types import Array

#: The most cells in a table of copies of the items.
_MOST_COPIED = 10_000_000


@dataclass(frozen=True)
class Caps:
    """How many more times each row and each column of a table may be used."""

    rows: Array
    columns: Array

    def after(self, cells: Array) -> "Caps":
        """Return the caps that remain once these cells have been chosen."""
        rows, columns = np.divmod(cells, len(self.columns))
        return Caps(
            self.rows - np.bincount(rows, minlength=len(self.rows)),
            self.columns - np.bincount(columns, minlength=len(self.columns)),
        )


def most_that_fit(allowed: Array, caps: Caps) -> int:
    """Return the largest number of distinct allowed pairs that fit within the caps, found as a maximum flow."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    height, width = allowed.shape
    rows, columns = np.nonzero(allowed)
    source, sink = height + width, height + width + 1
    tails = np.concatenate([np.full(height, source), rows, height + np.arange(width)]).astype(np.int32)
    heads = np.concatenate([np.arange(height), height + columns, np.full(width, sink)]).astype(np.int32)
    capacity = np.concatenate([caps.rows, np.ones(len(rows)), caps.columns]).astype(np.int32)
    network = csr_array((capacity, (tails, heads)), shape=(sink + 1, sink + 1))
    return int(maximum_flow(network, source, sink).flow_value)


def best_matching(scores: Array, count: int, caps: Caps, rng: np.random.Generator) -> Array:
    """Return the cells of the `count` pairs with the highest total score within the caps, best first.

    A score of -inf rules a pair out. The caller has made sure that `count` pairs fit.
    """
    # The solvers break ties by position, so they are shown the table in a random order.
    rows, columns = (rng.permutation(np.flatnonzero(left > 0)) for left in (caps.rows, caps.columns))
    table, caps = scores[np.ix_(rows, columns)], Caps(caps.rows[rows], caps.columns[columns])
    if caps.rows.max() == caps.columns.max() == 1 and count**2 * 20 > table.size:
        chosen = _assignment(table, count)
    else:
        table = _without_hopeless(table, count, caps)
        chosen = _assignment_of_copies(table, count, caps) or _flow(table, count, caps)
    order = np.argsort(-table[chosen[0], chosen[1]], kind="stable")
    return rows[chosen[0][order]] * scores.shape[1] + columns[chosen[1][order]]


def _unit_range(scores: Array) -> Array:
    finite = scores[np.isfinite(scores)]
    return (scores - finite.min()) / (np.ptp(finite) or 1.0)


def _assignment(table: Array, count: int) -> tuple[Array, Array]:
    """Return the rows and columns of the best `count` one-to-one pairs."""
    from scipy.optimize import linear_sum_assignment

    height, width = table.shape
    if height > width:
        return _assignment(table.T, count)[::-1]
    gains = _unit_range(table)
    if count < height:
        # Spare columns, better than any chain of real ones, take the rows that stay unmatched.
        gains = np.hstack([gains, np.full((height, height - count), count + 1.0)])
    elif height == width and np.isfinite(gains).all():
        gains -= _column_prices(gains)
    rows, columns = linear_sum_assignment(gains, maximize=True)
    return rows[columns < width], columns[columns < width]


def _assignment_of_copies(table: Array, count: int, caps: Caps) -> tuple[Array, Array] | None:
    """Solve it as an assignment, with a copy of each item for each time that it may be used. That beats `_flow`.

    Returns None if the copies are too many, or if both sides need copies, since a pair could then be chosen twice.
    """
    is_allowed = np.isfinite(table)
    rows, columns = (
        np.repeat(np.arange(len(own)), np.minimum(own, is_allowed.sum(axis=axis)))
        for own, axis in ((caps.rows, 1), (caps.columns, 0))
    )
    if min(caps.rows.max(), caps.columns.max()) > 1 or len(rows) * len(columns) > _MOST_COPIED:
        return None
    chosen = _assignment(table[np.ix_(rows, columns)], count)
    return rows[chosen[0]], columns[chosen[1]]


def _column_prices(gains: Array) -> Array:
    """Estimate the assignment problem's dual prices, by Sinkhorn's iteration at falling temperatures.

    Subtracting a price from each column leaves the best full assignment as it is. Without prices, a low-rank table has
    every row competing for the same few columns, which is the solver's worst case.
    """
    prices = gains.mean(axis=0)
    for temperature in (3e-2, 6e-3, 1.2e-3, 3e-4):
        weights = gains - prices
        weights -= weights.max(axis=1, keepdims=True)
        np.exp(np.maximum(weights / temperature, -60.0), out=weights)
        scale = np.ones(len(prices))
        for _ in range(25):
            scale = 1 / ((1 / (weights @ scale)) @ weights)
        prices -= temperature * np.log(scale)
    return prices


def _without_hopeless(table: Array, count: int, caps: Caps) -> Array:
    """Set to -inf, in place, the scores of pairs that a better pair can always replace.

    The other count - 1 pairs block only so many of a row's entries: those they hold, and those in columns that they
    fill. So a row needs no more than its best few, and likewise a column and the whole table.
    """
    per_row = min(count, caps.rows.max() + (count - 1) // caps.columns.min())
    per_column = min(count, caps.columns.max() + (count - 1) // caps.rows.min())
    overall = count + (count - 1) // caps.rows.min() * per_row + (count - 1) // caps.columns.min() * per_column
    for view, keep in ((table, per_row), (table.T, per_column), (table.reshape(1, -1), overall)):
        if keep < view.shape[1]:
            np.put_along_axis(view, np.argpartition(-view, keep, axis=1)[:, keep:], -np.inf, axis=1)
    return table


def _flow(table: Array, count: int, caps: Caps) -> tuple[Array, Array]:
    """Return the rows and columns of the best `count` pairs within the caps.

    This is a minimum-cost flow, solved as a linear program whose vertices are whole numbers.
    """
    from scipy.optimize import linprog
    from scipy.sparse import csr_array

    rows, columns = np.nonzero(np.isfinite(table))
    edges = np.tile(np.arange(len(rows)), 2)
    uses = csr_array(
        (np.ones(len(edges)), (np.concatenate([rows, len(caps.rows) + columns]), edges)),
        shape=(sum(table.shape), len(rows)),
    )
    solution = linprog(
        -1e3 * _unit_range(table[rows, columns]),
        A_ub=uses,
        b_ub=np.concatenate([caps.rows, caps.columns]),
        A_eq=np.ones((1, len(rows))),
        b_eq=[count],
        bounds=(0, 1),
        method="highs-ds",
        options={"presolve": False},
    )
    return rows[solution.x > 0.5], columns[solution.x > 0.5]
