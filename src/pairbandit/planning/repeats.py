"""How many of a plate's pairs are repeats. They confirm the leaders, show the noise, and link the plates."""

import math

import numpy as np

from pairbandit.searchspace.findings import Findings
from pairbandit.searchspace.readouts import Scale

#: With noisy results, repeats get this share of a plate, but no more than the square root of its size.
_SHARE = 1 / 8
#: A search for one best setting gives them less, as the settings near its leader confirm that too.
_SPARING_SHARE = 1 / 20
#: If the noise's sd is under this share of the results' sd, repeats get fewer wells, in proportion.
_NOISY = 0.1
#: A plate of at least this size keeps one repeat even while the results seem exact, in case it is the first to drift.
_LARGE = 48


def noisiness(findings: Findings, scale: Scale) -> float:
    """Rate a readout from 0, if its results are known or seen to be exact, to 1, if they are noisy or may be."""
    if scale.readout.noise is not None:
        return float(scale.readout.noise > 0)
    values, pairs = scale.to_model(findings.values), findings.pair_numbers
    counts = np.bincount(pairs)
    means = np.bincount(pairs, values) / counts
    # A pair that gave nothing twice, or was twice past the top of the scale, shows nothing of the noise.
    is_telling = (means > values.min(initial=np.inf)) & (means < scale.link.high)
    is_telling &= np.bincount(pairs, findings.censoring) == 0
    if (freedom := np.sum(counts[is_telling] - 1)) == 0:
        return 1.0
    scatter = np.sum((values - means[pairs])[is_telling[pairs]] ** 2) / freedom
    # A few repeats may agree by chance, the more easily the fewer different values there are.
    by_chance = max(1 / len(np.unique(values)), 0.1) ** freedom * 5
    return min(math.sqrt(scatter) / (_NOISY * values.std()) + by_chance * (by_chance > 0.1), 1.0)


def repeats_on(pairs: int, noisiness: float, may_drift: bool, is_sparing: bool, rng: np.random.Generator) -> int:
    """Return the number of repeats for a plate of this many pairs. Small plates get one at random, now and then."""
    share = _SPARING_SHARE if is_sparing else _SHARE
    wanted = noisiness * min(share * pairs, math.sqrt(pairs))
    count = round(wanted) if share * pairs >= 1 else int(rng.random() < wanted)
    return max(count, int(may_drift and pairs >= _LARGE))
