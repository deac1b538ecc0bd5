"""A model of a readout, made from the draws of any surrogate, such as the trees of a random forest.

With M draws f_1 .. f_M of the function, their mean m, and e(x) = (f_k(x) - m(x)) / sqrt(M - 1) as a vector over k,
a pair's value is taken to be

    m(x) + e(x) . w + u(x),    with w ~ N(0, I), and u(x) independent from pair to pair.

That is the Gaussian with the draws' own mean and covariance (Evensen, J. Geophys. Res. 99:10143, 1994), plus u.
A pending trial is then an observation of w. Draws seldom spread as widely as the errors do, so cross-validation
finds the variance that they lack. Half of it is given to u, and half to the noise, unless the noise is known.
A censored result is taken to equal its limit, and plates' offsets and related screens are not modelled.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from pairbandit._types import Array
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError, UnsupportedError
from pairbandit.models.forecast import Estimate, Forecast, estimate_of
from pairbandit.models.key_index import KeyIndex
from pairbandit.models.lazy_table import LazyTable
from pairbandit.models.surrogate import Posterior, ReadoutModel, Residuals, Surrogate, TrainingData

_FOLDS = 5
#: The surrogate is asked about so many pairs at a time. A table of up to `_KEPT` pairs keeps its draws.
_AT_ONCE, _KEPT = 20_000, 100_000
#: The draws are taken to lack at least this share of the cross-validated squared error.
_LEAST_MISSING = 0.1


class EnsembleModel:
    """A `ReadoutModel` made from draws. `posterior` is the fit to all of `data`, or None if there are no results."""

    def __init__(self, surrogate: Surrogate, data: TrainingData, posterior: Posterior | None) -> None:
        if data.related:
            raise UnsupportedError("only the default surrogate can learn from a related screen; drop it first")
        self._surrogate, self._data, self._posterior = surrogate, data, posterior
        self.link, self.values, self.knows_nothing = data.link, data.values, posterior is None

    def see(self, arms: PairArms) -> None:
        """Do nothing: scaling the features is left to the surrogate."""

    def forecast(self, arms: PairArms, pending: Sequence[Pair] = ()) -> Forecast:
        rows, columns = arms.offer.rows, arms.offer.columns
        waiting = [self.spread(arms, *_places([pair]))[1][:, 0] for pair in pending]
        posterior = EnsemblePosterior(self, arms, rows, columns, waiting)
        tried, known = self._data.pairs, self._data.arms
        tried = np.unique(np.vstack([tried, tried[:, ::-1]]) if self._data.symmetric else tried, axis=0)
        places = (
            KeyIndex(arms.left.identities[rows]).find(known.left.identities[tried[:, 0]]),
            KeyIndex(arms.right.identities[columns]).find(known.right.identities[tried[:, 1]]),
        )
        inside = (places[0] >= 0) & (places[1] >= 0)
        shape = posterior.mean_table.shape
        measured = LazyTable.sparse(shape, places[0][inside], places[1][inside], np.ones(inside.sum(), bool))
        own, noise = self.missing_variances
        # One result leaves this share of a pair's own variance.
        left = noise / (own + noise)
        own_table = LazyTable(shape, lambda *sides: own * np.where(measured.block(*sides), left, 1.0))
        return Forecast(posterior, posterior.mean_table, own_table, measured, self.link, noise)

    def for_ucb(self, arms: PairArms, pending: Sequence[Pair]) -> tuple["EnsemblePosterior", float]:
        posterior = self.forecast(arms, pending).posterior
        assert isinstance(posterior, EnsemblePosterior)
        return posterior, 1.0

    def levels(self, arms: PairArms) -> list[list[Array]]:
        sides = []
        for items, rows in ((arms.left, arms.offer.rows), (arms.right, arms.offer.columns)):
            blocks = np.split(items.features[rows], np.cumsum(items.factor_widths or ())[:-1].astype(int), axis=1)
            found = [np.unique(block, axis=0, return_inverse=True)[1].ravel() for block in blocks if block.size]
            sides.append(found if len(blocks) > 1 else [np.arange(len(rows))])
        return sides

    def next_results(self, arms: PairArms, pairs: Array) -> Estimate:
        means, spread = self.spread(arms, *pairs.T)
        variances = np.sum(spread**2, axis=0)
        return estimate_of(self.link, means, variances, sum(self.missing_variances), of_next_result=True)

    def residuals(self) -> Residuals:
        means, variances = self._held_out
        expected = estimate_of(self.link, means, variances, sum(self.missing_variances), of_next_result=True)
        return Residuals(np.zeros(len(means)), expected)

    def error_sds(self) -> tuple[float, float]:
        return self.missing_variances[1] ** 0.5, 0.0

    def spread(self, arms: PairArms, rows: Array, columns: Array) -> tuple[Array, Array]:
        """Return the means m of these pairs, and their vectors e as columns."""
        if self._posterior is None:
            return np.zeros(len(rows)), np.zeros((1, len(rows)))
        parts = (slice(start, start + _AT_ONCE) for start in range(0, len(rows), _AT_ONCE))
        features_of = replace(self._data, arms=arms).features_of
        draws = np.hstack([_drawn(self._posterior, features_of(rows[p], columns[p])) for p in parts])
        return draws.mean(axis=0), (draws - draws.mean(axis=0)) / np.sqrt(len(draws) - 1)

    @cached_property
    def missing_variances(self) -> tuple[float, float]:
        """The variance that the draws lack, in two parts: a pair's own (that of u), and the noise's."""
        if self._posterior is None:
            return 0.5, 0.5
        means, variances = self._held_out
        error = float(np.mean((self.values - means) ** 2)) or float(np.mean(self.values**2)) or 1.0
        missing, known = max(error - float(variances.mean()), _LEAST_MISSING * error), self._data.assay.noise
        noise = missing / 2 if known is None else known**2
        return max(missing - noise, _LEAST_MISSING * missing), noise

    @cached_property
    def _held_out(self) -> tuple[Array, Array]:
        """Each result's mean and variance under cross-validation, by a fit that has no result of its pair."""
        data, pairs = self._data, np.unique(self._data.pairs, axis=0, return_inverse=True)[1].ravel()
        folds = np.random.default_rng(0).permutation(pairs.max() + 1)[pairs] % _FOLDS
        means, variances = np.zeros((2, len(pairs)))
        for held in (folds == fold for fold in np.unique(folds) if pairs.max() > 0):
            assay = data.assay if data.assay.plates is None else replace(data.assay, plates=data.assay.plates[~held])
            rest = {name: getattr(data, name)[~held] for name in ("pairs", "values", "censoring")}
            posterior = self._surrogate.fit(replace(data, assay=assay, **rest))
            draws = _drawn(posterior, data.features_of(*data.pairs[held].T))
            means[held], variances[held] = draws.mean(axis=0), draws.var(axis=0, ddof=1)
        return means, variances


class EnsemblePosterior:
    """The `JointPosterior` of m + e . w over some rows and columns. `pending` has e for each pending trial."""

    def __init__(self, model: EnsembleModel, arms: PairArms, rows: Array, columns: Array, pending: list[Array]) -> None:
        self._model, self._arms, self._rows, self._columns, self._pending = model, arms, rows, columns, pending
        self.noise, shape = sum(model.missing_variances), (len(rows), len(columns))
        self.mean_table = LazyTable(shape, lambda down, across: self._block(down, across, of_means=True))
        self.variance_table = LazyTable(shape, lambda down, across: self._block(down, across, of_means=False))

    @property
    def means(self) -> Array:
        return self.mean_table.whole

    def variances_before_pending(self) -> Array:
        return self.variance_table.whole

    def variances(self) -> Array:
        cells, before = np.arange(len(self._rows) * len(self._columns)), self.variances_before_pending()
        learned = [np.sum(self.shifts(part) ** 2, axis=1) for part in np.array_split(cells, len(cells) // _KEPT + 1)]
        return np.maximum(before - np.concatenate(learned).reshape(before.shape), 0.0)

    def condition_on(self, cell: int) -> None:
        self._pending.append(self._spread(np.array([cell]))[:, 0])

    def part(self, rows: Array, columns: Array) -> "EnsemblePosterior":
        return EnsemblePosterior(self._model, self._arms, self._rows[rows], self._columns[columns], self._pending)

    def joint(self) -> "EnsemblePosterior":
        return self

    def covariances(self, cells: Array) -> Array:
        return self._covariances(self._spread(cells), self._spread(cells))

    def covariances_of_sums(self, weights: Array) -> Array:
        return self._covariances(self._sums(weights), self._sums(weights))

    def covariances_with(self, weights: Array) -> Array:
        return self._covariances(self._sums(weights), self._whole[1])

    def shifts(self, cells: Array) -> Array:
        return self._shifts(self._spread(cells))

    def shifts_of_sums(self, weights: Array) -> Array:
        return self._shifts(self._sums(weights))

    def _covariances(self, first: Array, second: Array) -> Array:
        return first.T @ second - self._shifts(first) @ self._shifts(second).T

    def _shifts(self, spread: Array) -> Array:
        """With E the pending trials' vectors and L L' = E'E + noise I, this is e' E L^-T."""
        pending = np.reshape(self._pending, (len(self._pending), len(spread)))
        root = np.linalg.cholesky(pending @ pending.T + self.noise * np.eye(len(pending)))
        return spread.T @ np.linalg.solve(root, pending).T

    def _sums(self, weights: Array) -> Array:
        return self._whole[1] @ weights.reshape(len(weights), -1).T

    def _spread(self, cells: Array) -> Array:
        return self._at(cells)[1]

    def _at(self, cells: Array) -> tuple[Array, Array]:
        if len(self._rows) * len(self._columns) <= _KEPT:
            return self._whole[0][cells], self._whole[1][:, cells]
        rows, columns = np.divmod(cells, len(self._columns))
        return self._model.spread(self._arms, self._rows[rows], self._columns[columns])

    def _block(self, rows: Array, columns: Array, of_means: bool) -> Array:
        cells = (rows[:, None] * len(self._columns) + columns).ravel()
        parts = map(self._at, np.array_split(cells, len(cells) // _KEPT + 1))
        values = [means if of_means else np.sum(spread**2, axis=0) for means, spread in parts]
        return np.concatenate(values).reshape(len(rows), len(columns))

    @cached_property
    def _whole(self) -> tuple[Array, Array]:
        return self._model.spread(
            self._arms, np.repeat(self._rows, len(self._columns)), np.tile(self._columns, len(self._rows))
        )


def _places(pairs: Sequence[Pair]) -> Array:
    return np.array([(pair.left, pair.right) for pair in pairs]).T


def _drawn(posterior: Posterior | ReadoutModel, features: Array) -> Array:
    if not hasattr(posterior, "draws"):
        raise InvalidInputError(f"a surrogate's fit must return an object with draws(features), not {posterior!r}")
    draws = np.asarray(posterior.draws(features), float)
    if draws.ndim != 2 or len(draws) < 2 or draws.shape[1] != len(features) or not np.isfinite(draws).all():
        raise InvalidInputError(
            f"for {len(features):,} pairs, a surrogate's draws must be finite, with a column for each pair and at "
            f"least two rows, but they have the shape {draws.shape}"
        )
    return draws
