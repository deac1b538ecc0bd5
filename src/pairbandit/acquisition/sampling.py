"""Thompson sampling: draw one table of rewards from the posterior, and choose its best pairs.

    choice = argmax f(pair),    with f drawn from the posterior

Thompson, Biometrika 25:285 (1933).
"""

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.batches import BatchRequest
from pairbandit.arms.matching import best_matching
from pairbandit.models.interface import Sample, SampledModel

#: Each sample costs a search of the whole table, so a long list shares a few.
_SAMPLES_A_BATCH = 4


def sampled_batch(model: SampledModel, request: BatchRequest, rng: np.random.Generator) -> Array:
    """Split the batch into a few parts, and fill each with the best pairs of its own posterior sample.

    Using several samples is how the batch allows for results still to come. A capped batch is one assignment, so it has
    one sample.
    """
    table = request.table
    if request.capped:
        scores = table.masked(model.sample(request.arms, rng).table())
        return table.whole_cells(best_matching(scores, request.count, request.caps(), rng))
    chosen = np.empty(0, np.int64)
    samples: list[Sample] = []
    for part in np.array_split(np.arange(request.count), min(request.count, _SAMPLES_A_BATCH)):
        samples.append(model.sample(request.arms, rng))
        chosen = np.append(chosen, samples[-1].top(len(part), np.union1d(table.excluded, chosen), rng))
    totals = np.sum([sample.at(chosen) for sample in samples], axis=0)
    return table.whole_cells(chosen[np.argsort(-totals, kind="stable")])
