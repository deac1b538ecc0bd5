"""How far an impression with no reward counts as a miss, given how long rewards have taken to come.

It should count by F(age), where F is the distribution of the delays (Chapelle, KDD 2014). F is taken as two steps: its
average until 60% of rewards have come, and 1 from then on. A reward that comes later takes the miss back. Finer steps
earned no more in a simulated shop, as each step is one more training row to learn.
"""

import math
from collections.abc import Sequence

#: An impression's maturity is the weight with which it counts as a miss. It has the first of these when it is shown,
#: and the next from each of these quantiles of the delay on.
MATURITIES, _QUANTILES = (0.3, 1.0), (0.6,)
#: The quantiles are taken over this many recent delays.
DELAYS_KEPT = 500
#: Quick rewards are the first to be seen, so the delays are padded with this many that are endless.
_YET_TO_COME = 2


def stage_ages(delays: Sequence[float]) -> list[float]:
    """Return the ages at which an impression reaches each maturity after the first."""
    ordered = [*sorted(delays), *[math.inf] * _YET_TO_COME]
    return [ordered[int(quantile * len(ordered))] for quantile in _QUANTILES]
