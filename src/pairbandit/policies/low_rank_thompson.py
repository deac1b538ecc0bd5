"""The default for long runs and many items: Thompson sampling from a low-rank posterior."""

from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._types import Array
from pairbandit.arms.continuous import RoundArms, SymmetricSphereArms
from pairbandit.arms.factored_search import is_small, top_cells
from pairbandit.arms.items import Items
from pairbandit.arms.matching import best_matching
from pairbandit.arms.pair import Pair, trusted_pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.arms.table_search import ALL_ALLOWED, TIED
from pairbandit.errors import InvalidInputError
from pairbandit.models.click_posterior import ClickPosterior
from pairbandit.models.ensemble import Ensemble
from pairbandit.models.pair_table import pair_key
from pairbandit.models.prediction import Prediction
from pairbandit.models.real_posterior import RealPosterior
from pairbandit.models.results import Results
from pairbandit.policies.base import ALL_CAPABILITIES, BasePolicy
from pairbandit.policies.batch import BatchRequest

_SAMPLES_A_BATCH = 4
#: Pairs' own departures are drawn for this many of the matrix's best pairs.
_SHORTLIST = 4096


class LowRankThompson(BasePolicy):
    """Plays the best pair of one sample from the posterior of

        reward = offset + a . x + b . z + x^T Theta z + the pair's own departure + noise.

    The rank of Theta, the noise level, the units, and whether each of the other terms is there at all are
    learned as it goes. A round's cost does not grow with the round. No regret bound is claimed.

    With `reward="binary"`, rewards are 0 or 1, and the same form, less the last two terms, is the logit of a 1.
    With `half_life`, a result's weight halves over that many results, or that much `time=`, and pairs have no
    departures. Past d1 d2 = 4,096 or 128 features a side, each side is reduced to 32 principal components
    of the first items seen. `predict` averages 64 samples, so its `sd` is good to about a tenth.

    >>> import numpy as np, pairbandit as pb
    >>> problem = pb.problems.Finite(seed=0)
    >>> pb.run(pb.LowRankThompson(seed=0), problem, 1000, seed=0).final_regret < 20
    True
    """

    capabilities = ALL_CAPABILITIES - {"matrix_arms"}
    _caches = (*BasePolicy._caches, "_seen", "_ensemble")
    _needs_features = False

    def __init__(self, reward: str = "real", half_life: float | None = None, *, seed: Any = None) -> None:
        self.reward = _checks.one_of("reward", reward, ("real", "binary"))
        self._seen: dict[int, tuple[Items, Array]] | None = None
        self._ensemble: Ensemble | None = None
        super().__init__(seed, half_life)

    def _start(self, shape: tuple[int, ...]) -> None:
        self._posterior = ClickPosterior(shape) if self.reward == "binary" else RealPosterior(shape, bool(self._clock))

    def _check_arms(self, arms: Any) -> None:
        if isinstance(arms, SymmetricSphereArms):
            raise self._refusal("keep x = z", "BanditPCA")

    def _check_result(self, pair: Pair, reward: float) -> None:
        if self.reward == "binary" and reward not in (0.0, 1.0):
            raise InvalidInputError(f'with reward="binary" a reward must be 0 or 1, not {reward}')

    def _check_results(self, results: Results) -> None:
        for place in np.flatnonzero(results.rewards * (1 - results.rewards))[:1]:
            self._check_result(results.arms.pair(0, 0), float(results.rewards[place]))

    def _update(self, pair: Pair, reward: float, time: float | None) -> None:
        count, self._ensemble = 1.0, None
        if self._clock is not None:
            fade, counts = self._clock.advance(None if time is None else np.array([time]), 1)
            self._posterior.fade(fade)
            count = float(counts[0])
        if self.reward == "binary":
            self._make_room()
        self._posterior.add(pair_key(*pair._fingerprints), pair.x, pair.z, reward, count)

    def _update_many(self, results: Results) -> None:
        arms, counts, self._ensemble = results.arms, np.ones(len(results)), None
        self._reduced(arms)
        if self._clock is not None:
            fade, counts = self._clock.advance(results.times, len(results))
            self._posterior.fade(fade)
        keys, (xs, zs), start = _keys(arms, results.rows, results.columns), results.vectors(), 0
        while start < len(results):
            part = slice(start, start + (self._make_room() if self.reward == "binary" else len(results)))
            self._posterior.add_many(keys[part], xs[part], zs[part], results.rewards[part], counts[part])
            start = part.stop

    def _make_room(self) -> int:
        posterior: Any = self._posterior
        if posterior.room() <= 0:
            posterior.draw(self._rng)
        return posterior.room()

    def _reduced(self, arms: PairArms) -> tuple[Array, Array]:
        """The two sides' features, shown to the frames and reduced once for each `Items`."""
        seen = self._seen = self._seen or {}
        for side, items in ((0, arms._left), (1, arms._right)):
            if side not in seen or seen[side][0] is not items:
                self._posterior.see(side, items.features)
                reduced = self._posterior.frames[side].reduce(items.features)
                reduced.flags.writeable = False  # as features are, so that one compiled version serves
                seen[side], self._ensemble = (items, reduced), None
        return seen[0][1], seen[1][1]

    def _embedded(self, arms: PairArms) -> tuple[Array, Array]:
        """The current sample, over the rows and columns on offer."""
        left, right = (self._posterior.embed(side, items) for side, items in enumerate(self._reduced(arms)))
        return (left[arms._rows], right[arms._columns]) if arms._restricted else (left, right)

    def _select(self, arms: Any) -> Pair:
        if isinstance(arms, RoundArms):
            return self._select_on_spheres()
        posterior, (left, right) = self._posterior, self._reduced(arms)
        posterior.draw_for_request(self._rng)
        if not posterior.departure and is_small(len(left), len(right)) and left.size and right.size:
            cell = posterior.best_of_small(left, right, arms._allowed if arms._restricted else ALL_ALLOWED)
            if cell != TIED:
                return arms._at(cell)
        left, right = self._embedded(arms)
        return arms._at(int(arms._from_within(self._best(arms, left, right, 1, arms._excluded_within)[0])))

    def _select_on_spheres(self) -> Pair:
        from pairbandit.arms.alternating import best_affine_on_spheres

        posterior = self._posterior
        for frame in posterior.frames:
            frame.see_sphere()
        posterior.follow_frames(1.0)
        posterior.draw(self._rng)
        matrix = posterior.in_raw_features(posterior.chain.matrix(1.0))
        theta, left, right = map(np.ascontiguousarray, (matrix[1:, 1:], matrix[1:, 0], matrix[0, 1:]))
        return trusted_pair(*best_affine_on_spheres(theta, left, right, self._rng))

    def _best(self, arms: PairArms, left: Array, right: Array, count: int, excluded: Array) -> Array:
        """The best cells of a sample over the rows and columns on offer."""
        if not self._posterior.departure:
            return top_cells(left, right, count, excluded, self._rng)
        size = len(left) * len(right)
        if size - len(excluded) <= count + _SHORTLIST:
            cells = np.delete(np.arange(size), excluded)
        else:
            cells = top_cells(left, right, count + _SHORTLIST, excluded, self._rng)
        rows, columns = np.divmod(cells, len(right))
        scores = self._with_departures(arms, rows, columns, np.einsum("ij,ij->i", left[rows], right[columns]))
        return cells[np.argsort(-scores)[:count]]

    def _with_departures(self, arms: PairArms, rows: Array, columns: Array, values: Array) -> Array:
        posterior: Any = self._posterior
        values = values * posterior.unit
        shift, share = posterior.departures(_keys(arms, arms._rows[rows], arms._columns[columns]), values)
        spread = np.sqrt(share * posterior.departure) * posterior.noise
        return values + shift + spread * self._rng.standard_normal(len(values))

    def _batch_cells(self, request: BatchRequest) -> Array:
        """Each part of a batch is the best of its own sample, which is how it allows for results still to come.

        A capped batch is one assignment, so it has one sample.
        """
        arms, chosen, samples = request.arms, np.empty(0, np.int64), []
        self._reduced(arms)
        for parts_left in range(1 if request.capped else min(request.count, _SAMPLES_A_BATCH), 0, -1):
            self._posterior.draw(self._rng)
            left, right = self._embedded(arms)
            if request.capped:
                return arms._from_within(self._matching(request, left @ right.T))
            samples.append((left, right))
            count = -((len(chosen) - request.count) // parts_left)
            barred = np.union1d(arms._excluded_within, chosen)
            chosen = np.append(chosen, self._best(arms, left, right, count, barred))
        rows, columns = np.divmod(chosen, len(arms._columns))
        totals = sum(np.einsum("ij,ij->i", left[rows], right[columns]) for left, right in samples)
        return arms._from_within(chosen[np.argsort(-totals, kind="stable")])

    def _matching(self, request: BatchRequest, scores: Array) -> Array:
        if self._posterior.departure:
            rows, columns = np.divmod(np.arange(scores.size), scores.shape[1])
            scores = self._with_departures(request.arms, rows, columns, scores.ravel()).reshape(scores.shape)
        return best_matching(request.offered(scores), request.count, request.caps(), self._rng)

    def _predictor(self, xs: Array, zs: Array) -> Ensemble:
        if self._posterior.results == 0:  # the frames may still lack their projections
            posterior = self._posterior.restarted()
            posterior.see(0, xs)
            posterior.see(1, zs)
            return Ensemble(posterior)
        self._ensemble = self._ensemble or Ensemble(self._posterior)
        return self._ensemble

    def _predict_table(self, arms: PairArms) -> Prediction:
        rows, columns = np.arange(arms.shape[0])[:, None], np.arange(arms.shape[1])
        return self._predictor(*arms._sides).predict(*arms._sides, lambda: _keys(arms, rows, columns), True)

    def _predict_pairs(self, pairs: list[Pair]) -> Prediction:
        xs, zs = np.array([pair.x for pair in pairs]), np.array([pair.z for pair in pairs])
        return self._predictor(xs, zs).predict(
            xs, zs, lambda: np.array([pair_key(*p._fingerprints) for p in pairs]), False
        )


def _keys(arms: PairArms, rows: Array, columns: Array) -> Array:
    return pair_key(arms.left._fingerprints[rows], arms.right._fingerprints[columns])
