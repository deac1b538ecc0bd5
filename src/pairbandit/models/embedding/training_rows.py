"""The recent results, each with what it told each row, so that it can be taken back and learned again.

A result teaches little about a user while the item's traits are unknown. Going over it later makes up for that.
"""

from typing import Annotated

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Resume, Stored, check_rows_in_use
from pairbandit._types import Array
from pairbandit.models.embedding.beliefs import WIDTH
from pairbandit.models.embedding.inputs import Inputs
from pairbandit.models.embedding.table import RESULTS, Arrays
from pairbandit.models.feedback import FEEDBACK

#: A result's entries run from `first` to `last`, and those of its right item start at `middle`.
LESSON = np.dtype([("first", "<i8"), ("middle", "<i8"), ("last", "<i8"), ("time", "<f8")])
#: A message is what a result added to a row: to the precisions, and to the means times the precisions.
PRECISION, SHIFT = 0, 1
#: Entries that are kept, in 29 MB. When there are more, the older half goes.
_MOST_ENTRIES = 400_000
_ROOM = _MOST_ENTRIES + 10_000


class TrainingRows(Stored):
    """Dropping a lesson loses no evidence: what it told the rows just stays as it is."""

    lessons: Annotated[Array, Resume("lessons", grows="lessons")]
    feedback: Annotated[Array, Resume("feedback", grows="lessons")]
    rows: Annotated[Array, Resume("rows", grows="entries")]
    weights: Annotated[Array, Resume("weights", grows="entries")]
    messages: Annotated[Array, Resume("messages", grows="entries")]
    count: Annotated[int, Resume("count")]

    def __init__(self) -> None:
        self.lessons, self.feedback, self.count = np.zeros(0, LESSON), np.zeros(0, FEEDBACK), 0
        self.rows, self.weights = np.zeros(0, np.uint32), np.zeros(0, np.float32)
        self.messages = np.zeros((0, 2, WIDTH), np.float32)

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        return self.lessons, self.rows, self.weights, self.messages

    def add(self, table: Arrays, left: Inputs, right: Inputs, pairs: Array, feedback: Array, times: Array) -> None:
        """`pairs` has each result's places in `left` and in `right`."""
        lessons, entries = self.count + len(pairs), self._entries + _entries_in(left.starts, right.starts, pairs)
        if lessons > len(self.lessons):
            self.lessons = _padded(self.lessons[: self.count], 2 * lessons)
            self.feedback = _padded(self.feedback[: self.count], 2 * lessons)
        if entries > len(self.rows):
            self._keep_from(0, len(self.lessons), max(entries, min(2 * entries, _ROOM)))
        _append(table, self.arrays, self.count, left, right, pairs, feedback, times)
        self.feedback[self.count : lessons] = feedback
        self.count = lessons

    def trim(self) -> None:
        if self._entries > _MOST_ENTRIES:
            first = int(np.searchsorted(self.lessons["first"][: self.count], self._entries - _MOST_ENTRIES // 2))
            self._keep_from(first, 3 * (self.count - first), _ROOM)

    @property
    def _entries(self) -> int:
        return int(self.lessons["last"][self.count - 1]) if self.count else 0

    def _keep_from(self, first: int, lessons: int, entries: int) -> None:
        kept = self.lessons[first : self.count]
        start, end = (int(kept["first"][0]), self._entries) if len(kept) else (0, 0)
        self.feedback = _padded(self.feedback[first : self.count], lessons)
        self.lessons, self.count = _padded(kept, lessons), len(kept)
        for name in ("first", "middle", "last"):
            self.lessons[name][: self.count] -= start
        self.rows, self.weights, self.messages = (_padded(array[start:end], entries) for array in self.arrays[1:])

    def check_fit(self, rows: int) -> None:
        """Compiled code trusts these numbers."""
        check_rows_in_use(self.count, len(self.lessons))
        places = [self.lessons[name][: self.count] for name in ("first", "middle", "last")]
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
    lessons, rows, weights, _ = own
    end = lessons[count - 1]["last"] if count else 0
    for result in range(len(pairs)):
        lesson = lessons[count + result]
        lesson["first"], lesson["time"] = end, times[result]
        tallies[RESULTS] += feedback[result]["old_maturity"] == 0
        for side, inputs in enumerate((left, right)):
            lesson["middle"], item = end, pairs[result, side]
            for entry in range(inputs.starts[item], inputs.starts[item + 1]):
                rows[end], weights[end] = inputs.rows[entry], inputs.weights[entry]
                records[rows[end]]["used"] = tallies[RESULTS]
                end += 1
        lesson["last"] = end
