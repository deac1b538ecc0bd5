"""The highest a . theta in the confidence set  |theta| <= S,  L(theta) <= L(theta^) + b,  without a general solver.

Let theta(s) minimise L(theta) - s a . theta in the ball. Its loss rises with s, and the maximum is at the s where that
reaches the bound. By duality, every s gives a ceiling: a . theta(s) + (bound - L(theta(s))) / s.
"""

import math

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.models.logistic.fitting import Plays, loss_of, minimised

#: An index is found to within this share of S |a|.
_TOLERANCE, _MOST_TRIES = 1e-10, 200


@compiled
def highest_indices(plays: Plays, arms: Array, fit: Array, radius: float, slack: float, all_exact: bool) -> Array:
    """Return each arm's index, given the maximum likelihood `fit`, S as `radius`, and b as `slack`.

    Unless `all_exact`, an arm that cannot have the highest index gets only a ceiling, which is below the highest.
    """
    loss, _, hessian = loss_of(plays, fit)
    # The loss's quadratic approximation suggests where each search should start, and which arm to try first.
    curvatures, axes = np.linalg.eigh(hessian)
    variances = np.dot(np.dot(arms, axes) ** 2, 1 / (np.maximum(curvatures, 0.0) + slack / radius**2))
    guesses = np.dot(arms, fit) + np.sqrt(2 * slack * variances)
    indices, best, likeliest = np.empty(len(arms)), -np.inf, guesses.argmax()
    for turn in range(len(arms)):
        arm = (likeliest + turn) % len(arms)
        rival = -np.inf if all_exact else best - 1e-6 * radius
        tilt = math.sqrt(2 * slack / max(variances[arm], 1e-300))
        indices[arm] = _index(plays, arms[arm], fit, loss, radius, slack, tilt, rival)
        best = max(best, indices[arm])
    return indices


@compiled
def _index(
    plays: Plays, arm: Array, fit: Array, least_loss: float, radius: float, slack: float, tilt: float, rival: float
) -> float:
    """Return one arm's index, or any ceiling on it that is below `rival`. The search for s starts at `tilt`."""
    length = math.sqrt(np.dot(arm, arm))
    if radius * length <= max(rival, 0.0) or loss_of(plays, arm * (radius / length))[0] <= least_loss + slack:
        return radius * length
    theta, too_small, too_large, ceiling = fit, 0.0, np.inf, radius * length
    last_tilt, last_rise = 0.0, 0.0
    for _ in range(_MOST_TRIES):
        theta, loss = minimised(plays, tilt * arm, radius, theta)
        rise = max(loss - least_loss, 1e-6 * slack)
        gap = (least_loss + slack - loss) / tilt
        ceiling = min(ceiling, np.dot(arm, theta) + gap)
        # The ceiling's error is of the second order in the gap.
        if ceiling < rival or abs(gap) * abs(1 - rise / slack) < _TOLERANCE * radius * length:
            break
        too_small, too_large = (tilt, too_large) if gap > 0 else (too_small, tilt)
        # The rise is about a power of s. Follow that, and bisect if it leads outside what is known.
        power = math.log(rise / last_rise) / math.log(tilt / last_tilt) if last_tilt and tilt != last_tilt else 2.0
        last_tilt, last_rise = tilt, rise
        tilt *= math.exp(min(max(math.log(slack / rise) / max(power, 0.1), -3.0), 3.0))
        if not too_small < tilt < too_large:
            tilt = (too_small + too_large) / 2
    return ceiling
