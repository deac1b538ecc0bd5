"""The planner's input. A campaign loads it from its file, and a backtest builds it as it goes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pairbandit._types import Array
from pairbandit.planning.plate_names import PlateRecords
from pairbandit.searchspace.factors import Span
from pairbandit.searchspace.findings import Findings
from pairbandit.searchspace.question import Question
from pairbandit.searchspace.space import Space

#: Levels that never go together, each as (factor, row) or as (factor, a stretch of its amounts).
Combination = tuple[tuple[int, int | Span], ...]


def _no_pairs() -> Array:
    return np.empty((0, 2), np.int64)


@dataclass(frozen=True)
class History:
    """A screen's search space, question, results and pending trials.

    Arrays of pairs have a (left row, right row) in each row.

    Attributes:
        results: Every result, with NaN for a failure. Their plates follow from `runs`, `batches` and `plate_records`.
        runs: For each result, the number of its experiment, which may have given several readouts.
        batches: For each result, its batch from 1, or 0 if it was never suggested.
        seed: Seeds the choice of the next plate, together with `next_batch`.
        repeats: Whether pairs may be run again: freely (True), never (False), or in a few wells (None).
        retired: The retired levels, each as (factor, row).
        related: The results of each earlier, related screen.
        plate_sizes: The number of wells of each batch that has any.
        wells: The well of each of the latest runs.
    """

    space: Space
    question: Question
    results: Findings
    runs: Array
    batches: Array
    seed: int
    next_batch: int
    repeats: bool | None
    plate_records: PlateRecords = field(default_factory=PlateRecords)
    pending: Array = field(default_factory=_no_pairs)
    forbidden_pairs: Array = field(default_factory=_no_pairs)
    forbidden_levels: Sequence[Combination] = ()
    retired: Sequence[tuple[int, int]] = ()
    related: Sequence[Findings] = ()
    last_plate_size: int = 0
    plate_sizes: Mapping[int, int] = field(default_factory=dict)
    wells: Mapping[int, str] = field(default_factory=dict)
