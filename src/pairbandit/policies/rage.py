"""RAGE (Fiez, Jain, Jamieson and Ratliff 2019): best-arm identification by elimination in phases."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np

from pairbandit import _checks
from pairbandit._stored import Evidence
from pairbandit._types import Array, Seed
from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.pair import Choice
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import TooLargeError
from pairbandit.models.ridge.designs import difference_design
from pairbandit.policies.listed import ListedPolicy

#: The first design looks at every difference a thousand times, which at this many arms takes about a minute.
MAX_ARMS = 2500
#: Smaller weights are only what is left of the design's uniform start, so their arms are not pulled.
_NO_WEIGHT = 1e-5
#: Phases stop growing fourfold here. By then the surviving arms are tied to nine digits, and the phase would never end.
_LAST_PHASE = 30


class RAGE(ListedPolicy):
    """Finds the best of K fixed arms, and is provably wrong in at most `delta` of runs. It ignores the rank.

    Phase t has delta_t = delta / t^2. Its design minimises rho, the largest variance of a difference of two surviving
    arms. The phase makes

        8.8 * 4^(t - 1) noise^2 rho log(2 K^2 / delta_t)

    pulls, or 20 for each arm in the design if that is more. It then fits least squares to those pulls alone, and drops
    an arm if another leads it by sqrt(2 log(2 K^2 / delta_t)) standard errors. When one arm is left, `is_done` is true
    and that arm is played.

    It assumes gaps of at most about 1, and no tie for the best. Departure: each arm's pulls are rounded up.

    Args:
        noise: The sub-Gaussian scale of the rewards' noise, sigma.
        delta: The probability that it may stop with the wrong arm.
        seed: The seed or generator for its random choices.

    Attributes:
        capabilities: The names of what it can do, such as "select_batch".

    Example:
        >>> import numpy as np, pairbandit as pb
        >>> policy, arms = pb.RAGE(noise=0.1, seed=0), pb.PairArms(np.eye(2), np.eye(2))
        >>> while not policy.is_done(arms):
        ...     pair = policy.select(arms)
        ...     policy.update(pair, float((pair.left, pair.right) == (0, 1)))
        >>> best = policy.recommend(arms)
        >>> best.left, best.right
        (0, 1)
    """

    _names: ClassVar = {"rage": {}}
    capabilities = ListedPolicy.capabilities | {"stop"}
    _phase: Annotated[int, Evidence("phase")]
    #: The surviving cells, best first by the last phase's estimate.
    _surviving: Annotated[Array, Evidence("surviving", grows="survivors")]
    #: The cells that a design may pull. Eliminated arms are among them.
    _measurable: Annotated[Array, Evidence("measurable", grows="measurable")]
    #: The cells that this phase still has to pull, in order.
    _turns: Annotated[Array, Evidence("turns", grows="turns")]
    #: For every arm, this phase's pulls wanted, its pulls made, and the sum of their rewards.
    _wanted: Annotated[Array, Evidence("wanted", grows="arms")]
    _counts: Annotated[Array, Evidence("counts", grows="arms")]
    _sums: Annotated[Array, Evidence("sums", grows="arms")]

    def __init__(self, noise: float, delta: float = 0.05, *, seed: Seed = None) -> None:
        self.noise, self.delta = _checks.non_negative("noise", noise), _checks.probability("delta", delta)
        self._phase = 0
        self._surviving, self._measurable, self._turns = np.zeros((3, 0), np.int64)
        self._wanted, self._counts, self._sums = np.zeros((3, 0))
        super().__init__(seed)

    def _plan(self, arms: PairArms | MatrixArms) -> None:
        offered = np.flatnonzero(arms.offer.allowed)
        distinct = np.unique(self._features[offered] + 0.0, axis=0, return_index=True)[1]  # + 0.0 makes -0.0 plain
        self._surviving = self._rng.permutation(offered[distinct])
        self._wanted, self._counts, self._sums = np.zeros((3, len(self._features)))
        self._begin_phase(offered)

    def _choose(self, arms: PairArms | MatrixArms) -> Choice:
        offer = arms.offer
        if not len(self._turns):
            return self._recommend(arms)
        if not offer.restricted:
            return offer.pair(int(self._turns[0]))
        turns = self._turns[offer.allowed.flat[self._turns]]
        if not len(turns):  # the rest of the design has been ruled out
            self._end_phase(np.flatnonzero(offer.allowed))
            turns = self._turns
        return offer.pair(int(turns[0])) if len(turns) else self._recommend(arms)

    def _update(self, pair: Choice, reward: float, time: float | None) -> None:
        cell = pair.token
        self._counts[cell] += 1
        self._sums[cell] += reward
        if self._counts[cell] == self._wanted[cell]:
            self._turns = self._turns[self._turns != cell]
            if not len(self._turns):
                self._end_phase(self._measurable)

    def _is_done(self, arms: PairArms | MatrixArms) -> bool:
        return len(self._surviving) == 1 and (not arms.offer.restricted or arms.offer.allowed.flat[self._surviving[0]])

    def _recommend(self, arms: PairArms | MatrixArms) -> Choice:
        """Return the best survivor that is on offer or, if none is, the first arm on offer."""
        cells = np.append(self._surviving, np.arange(arms.offer.allowed.size))
        return arms.offer.pair(int(cells[arms.offer.allowed.flat[cells].argmax()]))

    def _log_term(self) -> float:
        return math.log(2 * (len(self._features) * self._phase) ** 2 / self.delta)

    def _begin_phase(self, measurable: Array) -> None:
        self._phase += 1
        self._measurable, self._turns = measurable, np.arange(0)
        self._wanted[:] = self._counts[:] = self._sums[:] = 0
        if len(self._surviving) == 1:
            return
        weights, rho = difference_design(self._features[measurable], self._features[self._surviving])
        used = weights > _NO_WEIGHT
        pulls = 8.8 * 4.0 ** (min(self._phase, _LAST_PHASE) - 1) * self.noise**2 * rho * self._log_term()
        self._wanted[measurable[used]] = np.ceil(max(pulls, 20 * used.sum()) * weights[used])
        self._turns = self._rng.permutation(measurable[used])

    def _end_phase(self, measurable: Array) -> None:
        gram = (self._features.T * self._counts) @ self._features
        # With so slight a ridge, a difference that the phase has not measured gets a huge variance.
        inverse = np.linalg.inv(gram + (1e-12 * np.trace(gram) + 1e-100) * np.eye(len(gram)))
        rivals = self._features[self._surviving]
        means = rivals @ inverse @ (self._sums @ self._features)
        covariance = rivals @ inverse @ rivals.T
        variances = np.maximum(covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance, 0.0)
        margins = max(self.noise, 1e-6) * np.sqrt(2 * variances * self._log_term())
        is_beaten = (means[:, None] - means > margins).any(axis=0)
        order = np.argsort(-means, kind="stable")
        self._surviving = self._surviving[order[~is_beaten[order]]]
        self._begin_phase(measurable)

    def check_arms(self, arms: Any) -> None:
        super().check_arms(arms)
        if len(arms.offer) > MAX_ARMS:
            raise TooLargeError(f"RAGE takes up to {MAX_ARMS:,} arms, not {len(arms.offer):,}; TopTwo takes more")
