"""Ridge regression on a = kron(x, z), at a cost a round that does not grow."""

from typing import Annotated

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Evidence, Resume, Stored
from pairbandit._types import Array
from pairbandit.errors import TooLargeError
from pairbandit.models.alignment import aligned
from pairbandit.models.ridge.streak import end_streak, extend_streak, start_streak
from pairbandit.models.ridge.variances import observe_result, variance_table
from pairbandit.models.triangular import factorise

MAX_PARAMETERS = 4096
MAX_PAIRS = 50_000_000
#: A rank-one update that multiplies det V by more than this loses too many digits, so V is solved afresh.
_LARGEST_SAFE_STEP = 1e6
_CHUNK_ENTRIES = 1 << 21

_NO_TABLE = (np.empty((0, 0)),) * 3
_EMPTY = np.empty(0)


def check_size(policy: str, shape: tuple[int, ...], pairs: int = 0) -> None:
    """Refuse what would not fit, before anything is allocated."""
    size = shape[0] * shape[1]
    if size > MAX_PARAMETERS:
        raise TooLargeError(
            f"{policy} keeps a square matrix of side d1 * d2 = {size:,}, past its limit of {MAX_PARAMETERS:,}; "
            "use LowRankThompson, or pb.Rescaled to reduce the dimensions"
        )
    check_pairs(policy, pairs)


def check_pairs(policy: str, pairs: int) -> None:
    if pairs > MAX_PAIRS:
        raise TooLargeError(
            f"{policy} keeps a table of all {pairs:,} pairs, past its limit of {MAX_PAIRS:,}; "
            "use LowRankThompson, which keeps none"
        )


def pair_features(xs: Array, zs: Array) -> Array:
    """Return kron(x, z) for each of a short list of pairs."""
    return (xs[:, :, None] * zs[:, None, :]).reshape(len(xs), -1)


class Ridge(Stored):
    """Ridge regression, with V = penalty + sum a a^T and theta = V^-1 sum y a.

    It keeps the sums of a a^T (`moments`), of y a (`response`) and of y^2 (`energy`), and caches the table of a^T V^-1
    a for the latest arms. The inverse, theta and the table are updated by rank-one steps, and are solved afresh from
    the sums now and then so that rounding errors cannot build up.
    """

    penalty: Annotated[float | Array, Evidence("penalty")]
    _moments: Annotated[Array, Evidence("moments")]
    response: Annotated[Array, Evidence("response")]
    energy: Annotated[float, Evidence("energy")]
    count: Annotated[int, Evidence("count")]
    _inverse: Annotated[Array, Resume("inverse")]
    theta: Annotated[Array, Resume("theta")]
    log_det_ratio: Annotated[float, Resume("log_det_ratio")]
    _steps_left: Annotated[int, Resume("steps_left")]
    _caches = ("_table", "_sides", "_flat_tables", "_last")

    def __init__(self, size: int, penalty: float) -> None:
        self.penalty = penalty
        self._moments = aligned(np.zeros((size, size)))
        self.response = np.zeros(size)
        self.energy = 0.0
        self.count = 0
        self._inverse = aligned(np.eye(size) / penalty)
        self.theta = np.zeros(size)
        self.log_det_ratio = 0.0  # log det V - log det penalty
        self._steps_left = self._steps_between_solves()
        self._table: tuple[Array, Array, Array] | None = None
        self._sides: tuple[Array, Array] | None = None
        self._flat_tables: tuple[Array, Array] | None = None
        # The last result's vectors, and how many repeats of them the two matrices have yet to take in: see streak.py.
        self._last: tuple[Array, Array] | None = None
        self._streak, self._repeats = _EMPTY, 0

    @property
    def moments(self) -> Array:
        self._end_streak()
        return self._moments

    @property
    def inverse(self) -> Array:
        self._end_streak()
        return self._inverse

    def before_saving(self) -> None:
        self._end_streak()

    def _end_streak(self) -> None:
        if self._repeats:
            end_streak(self._streak, self._repeats, self._moments, self._inverse)
            self._repeats = 0

    def gram(self) -> Array:
        return self.moments + self._penalty_matrix()

    def add(self, x: Array, z: Array, reward: float) -> None:
        (left, right, table), flat, last = self._table or _NO_TABLE, self._flat_tables, self._last
        if flat and last and x is last[0] and z is last[1]:
            if not self._repeats:
                self._streak = start_streak(x, z, self._inverse, left, right)
            log_step = extend_streak(self._streak, self._repeats, reward, self.response, self.theta, flat[0], flat[1])
            self._repeats += 1
        else:
            self._end_streak()
            means, self._last = flat[0] if flat else _EMPTY, (x, z)
            log_step = _add(
                x, z, reward, self._moments, self.response, self._inverse, self.theta, left, right, table, means
            )
        self.log_det_ratio += log_step
        self.energy += reward * reward
        self.count += 1
        self._steps_left -= 1
        if self._steps_left == 0 or log_step == np.inf:
            self.solve()

    def add_many(self, xs: Array, zs: Array, rewards: Array, fade: float = 1.0, weights: Array | None = None) -> None:
        """Multiply the sums by `fade`, and add weighted results to them. `solve` must follow."""
        moments = self.moments
        moments *= fade
        self.response *= fade
        roots = np.ones(len(rewards)) if weights is None else np.sqrt(weights)
        step = max(1, _CHUNK_ENTRIES // len(self.theta))
        for start in range(0, len(rewards), step):
            part = slice(start, start + step)
            features = pair_features(xs[part] * roots[part, None], zs[part])
            moments += features.T @ features
            self.response += (rewards[part] * roots[part]) @ features
        self.energy = fade * self.energy + float(np.sum((rewards * roots) ** 2))
        self.count += len(rewards)

    def solve(self) -> None:
        """Work everything out afresh from the sums."""
        from scipy.linalg import lapack

        gram = self.gram()
        factor, failed = lapack.dpotrf(gram, lower=True)
        if failed:  # features so large that the penalty is lost in rounding
            factor, _ = lapack.dpotrf(gram + np.diag(1e-10 * gram.diagonal()), lower=True)
        lower = lapack.dpotri(factor, lower=True)[0]
        self._inverse = aligned(lower + np.tril(lower, -1).T)
        self.theta = lapack.dpotrs(factor, self.response, lower=True)[0]
        if isinstance(self.penalty, float):
            log_det_penalty = len(gram) * np.log(self.penalty)
        else:
            log_det_penalty = np.linalg.slogdet(self.penalty)[1]
        self.log_det_ratio = max(float(2 * np.log(factor.diagonal()).sum() - log_det_penalty), 0.0)
        self._steps_left = self._steps_between_solves()
        self._table = self._flat_tables = self._last = None

    def drawn(self, spread: float, rng: np.random.Generator) -> Array:
        """Draw from N(theta, spread^2 V^-1)."""
        return self.theta + spread * _correlated(self.inverse, rng.standard_normal(len(self.theta)))

    def has_table_over(self, left: Array, right: Array) -> bool:
        """Whether the cached table is the one over these two sides."""
        kept = self._table
        return kept is not None and np.array_equal(kept[0], left) and np.array_equal(kept[1], right)

    def variances(self, left: Array, right: Array) -> Array:
        """Return the table of a^T V^-1 a. Later results update it in place, and the caller must not change it."""
        return self.table_over((left, right))[2]

    def table_over(self, sides: tuple[Array, Array]) -> tuple[Array, Array, Array]:
        """Return copies of the two sides, and their table of `variances`.

        The copies are writable, since Numba dispatches faster on those than on read-only features.
        """
        kept, seen = self._table, self._sides
        if kept is not None and seen is not None and seen[0] is sides[0] and seen[1] is sides[1]:
            return kept
        left, right = sides
        if kept is None or not self.has_table_over(left, right):
            kept = self._table = (left.copy(), right.copy(), variance_table(left, right, self.inverse))
            self._flat_tables = None
        self._sides = sides
        return kept

    def flat_tables_over(self, sides: tuple[Array, Array]) -> tuple[Array, Array]:
        """Return a . theta and a^T V^-1 a for each cell of a small table, which `shrink` must take in one block.

        At that size a matrix product costs more to call than to do, so later results update the means in place too.
        """
        if self._flat_tables is None or sides is not self._sides:
            left, right, variances = self.table_over(sides)
            self._flat_tables = (left @ self.theta.reshape(left.shape[1], -1) @ right.T).ravel(), variances.ravel()
            self._sides = sides
        return self._flat_tables

    def after_field(self, name: str) -> None:
        if name == "penalty":
            penalty, shape = self.penalty, self.moments.shape
            if not (penalty > 0 if isinstance(penalty, float) else penalty.shape == shape and penalty.dtype == float):
                raise ValueError(f"it is neither a positive number nor float64 of shape {shape}")

    def after_loading(self, resumed: bool) -> None:
        if not resumed and (self.count or not isinstance(self.penalty, float)):
            self.solve()

    def _penalty_matrix(self) -> Array:
        return np.eye(len(self.theta)) * self.penalty if isinstance(self.penalty, float) else self.penalty

    def _steps_between_solves(self) -> int:
        return max(4096, 4 * len(self.theta))


@compiled
def _correlated(covariance: Array, normals: Array) -> Array:
    factor, draw = covariance.copy(), np.zeros(len(normals))
    factorise(factor, len(normals))
    for i in range(len(normals)):
        for j in range(i, len(normals)):
            draw[j] += factor[i, j] * normals[i]
    return draw


@compiled
def _add(
    x: Array,
    z: Array,
    reward: float,
    moments: Array,
    response: Array,
    inverse: Array,
    theta: Array,
    left: Array,
    right: Array,
    table: Array,
    means: Array,
) -> float:
    """Add one result. Returns the rise in log det V, or infinity if the caller must solve afresh."""
    size = len(theta)
    features = np.empty(size)
    for i in range(len(x)):
        for j in range(len(z)):
            features[np.uint64(i * len(z) + j)] = x[i] * z[j]
    residual = reward
    for i in range(size):
        factor = features[i]
        for j in range(size):
            moments[i, j] += factor * features[j]
    for i in range(size):
        response[i] += reward * features[i]
        residual -= theta[i] * features[i]
    spread = observe_result(features, residual, 1.0, theta, inverse, left, right, table, means)
    return np.log(spread) if spread < _LARGEST_SAFE_STEP else np.inf
