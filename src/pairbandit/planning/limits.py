"""Checking measured pairs against the readouts' limits, `at_least` and `at_most`."""

import numpy as np

from pairbandit._types import ABOVE, BELOW, Array
from pairbandit.searchspace.findings import Findings
from pairbandit.searchspace.space import Space


def keeps_limits(space: Space, findings: Findings, pairs: Array) -> Array:
    """Mark the pairs whose mean results keep every readout's limits.

    A pair with no result for a limited readout is not marked, unless that readout has no results at all.
    """
    kept = np.ones(len(pairs), bool)
    for index, readout in enumerate(space.readouts):
        own = findings.of(index)
        if readout.at_least is readout.at_most is None or (index in space.learned and len(own.values) == 0):
            continue
        # Nudge censored values past their number, so that a result of >5 breaks a limit of at most 5.
        beyond = own.values + 1e-9 * np.abs(own.values) * (1.0 * (own.censoring == ABOVE) - (own.censoring == BELOW))
        means = (
            own._replace(values=beyond).means_at(*pairs.T) if index in space.learned else space.known(readout)[*pairs.T]
        )
        kept &= means >= (-np.inf if readout.at_least is None else readout.at_least)
        kept &= means <= (np.inf if readout.at_most is None else readout.at_most)
    return kept
