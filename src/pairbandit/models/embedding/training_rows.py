"""The recent results, each with the messages that it sent to the table, so that it can be learned again.

A result teaches little about a user while the item's traits are unknown. Learning it again later makes up for that.
"""

from typing import Annotated

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Resume, Stored, check_rows_in_use
from pairbandit._types import Array
from pairbandit.models.embedding.inputs import Inputs
from pairbandit.models.embedding.posterior import WIDTH
from pairbandit.models.embedding.table import RESULTS, Arrays
from pairbandit.models.feedback import FEEDBACK

#: A result's entries run from `first` up to `last`, and those of its right item start at `middle`.
SPAN = np.dtype([("first", "<i8"), ("middle", "<i8"), ("last", "<i8"), ("time", "<f8")])
#: A message is what a result added to a row's precisions, and to its means times its precisions (the shifts).
PRECISION, SHIFT = 0, 1
#: At most this many entries are kept, in 29 MB. When there are more, the older half is dropped.
_MOST_ENTRIES = 400_000
_ROOM = _MOST_ENTRIES + 10_000


class TrainingRows(Stored):
    """Holds the latest `count` results. Dropping one loses no evidence: its messages stay in the posteriors.

    `spans` and `feedback` have one element for each result. `rows`, `weights` and `messages` have one for each entry,
    which is one weighted row of the table in one result.
    """

    spans: Annotated[Array, Resume("lessons", grows="lessons")]
    feedback: Annotated[Array, Resume("feedback", grows="lessons")]
    rows: Annotated[Array, Resume("rows", grows="entries")]
    weights: Annotated[Array, Resume("weights", grows="entries")]
    messages: Annotated[Array, Resume("messages", grows="entries")]
    count: Annotated[int, Resume("count")]

    def __init__(self) -> None:
        self.spans, self.feedback, self.count = np.zeros(0, SPAN), np.zeros(0, FEEDBACK), 0
        self.rows, self.weights = np.zeros(0, np.uint32), np.zeros(0, np.float32)
        self.messages = np.zeros((0, 2, WIDTH), np.float32)

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        return self.spans, self.rows, self.weights, self.messages

    def add(self, table: Arrays, left: Inputs, right: Inputs, pairs: Array, feedback: Array, times: Array) -> None:
        """Append results, with no messages yet. `pairs` has each one's positions in `left` and in `right`."""
        count = self.count + len(pairs)
        entries = self._entries + _entries_in(left.starts, right.starts, pairs)
        if count > len(self.spans):
            self.spans = _padded(self.spans[: self.count], 2 * count)
            self.feedback = _padded(self.feedback[: self.count], 2 * count)
        if entries > len(self.rows):
            self._keep_from(0, len(self.spans), max(entries, min(2 * entries, _ROOM)))
        _append(table, self.arrays, self.count, left, right, pairs, feedback, times)
        self.feedback[self.count : count] = feedback
        self.count = count

    def trim(self) -> None:
        if self._entries > _MOST_ENTRIES:
            first = int(np.searchsorted(self.spans["first"][: self.count], self._entries - _MOST_ENTRIES // 2))
            self._keep_from(first, 3 * (self.count - first), _ROOM)

    @property
    def _entries(self) -> int:
        return int(self.spans["last"][self.count - 1]) if self.count else 0

    def _keep_from(self, first: int, capacity: int, entries: int) -> None:
        """Drop the results before `first`, and make room for `capacity` results and this many `entries`."""
        kept = self.spans[first : self.count]
        start, end = (int(kept["first"][0]), self._entries) if len(kept) else (0, 0)
        self.feedback = _padded(self.feedback[first : self.count], capacity)
        self.spans, self.count = _padded(kept, capacity), len(kept)
        for name in ("first", "middle", "last"):
            self.spans[name][: self.count] -= start
        self.rows, self.weights, self.messages = (_padded(array[start:end], entries) for array in self.arrays[1:])

    def check_fit(self, rows: int) -> None:
        """Check that loaded indices are in range for a table of this many rows, since compiled code does not."""
        check_rows_in_use(self.count, len(self.spans))
        places = [self.spans[name][: self.count] for name in ("first", "middle", "last")]
        for numbers, most in (*((own, len(self.rows)) for own in places), (self.rows, rows - 1)):
            check_rows_in_use(int(numbers.min(initial=0)), most)
            check_rows_in_use(int(numbers.max(initial=0)), most)


def _padded(array: Array, length: int) -> Array:
    padded = np.zeros((length, *array.shape[1:]), array.dtype)
    padded[: len(array)] = array
    return padded


@compiled
def _entries_in(left: Array, right: Array, pairs: Array) -> int:
    count = 0
    for row, column in pairs:
        count += left[row + 1] - left[row] + right[column + 1] - right[column]
    return count


@compiled
def _append(
    table: Arrays, own: Arrays, count: int, left: Inputs, right: Inputs, pairs: Array, feedback: Array, times: Array
) -> None:
    records, _, _, tallies = table
    spans, rows, weights, _ = own
    end = spans[count - 1]["last"] if count else 0
    for result in range(len(pairs)):
        span = spans[count + result]
        span["first"], span["time"] = end, times[result]
        tallies[RESULTS] += feedback[result]["old_maturity"] == 0
        for side, inputs in enumerate((left, right)):
            span["middle"], item = end, pairs[result, side]
            for entry in range(inputs.starts[item], inputs.starts[item + 1]):
                rows[end], weights[end] = inputs.rows[entry], inputs.weights[entry]
                records[rows[end]]["used"] = tallies[RESULTS]
                end += 1
        span["last"] = end
