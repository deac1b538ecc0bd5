"""The table that has a row with the posterior of each id and feature. Rows are found by a hashed key."""

from typing import Annotated

import numpy as np

from pairbandit._compiled import compiled
from pairbandit._stored import Evidence, Stored, check_rows_in_use
from pairbandit._types import Array
from pairbandit.models.embedding.posterior import (
    BASE_PRIOR,
    FEATURE_PRIOR,
    LEFT,
    MEAN,
    RECORD,
    VARIANCE,
    WIDTH,
    prior_mean,
    prior_variance,
)

#: The first three rows have no key. BASE is added to every user. The other two stay at their priors, and stand in for
#: an id or a feature that has no row yet. UNKNOWN_ID has the prior of items' ids.
BASE, UNKNOWN_ID, UNKNOWN_FEATURE, FIRST_KEYED = range(4)
#: Positions in `tallies`, which counts the rows in use, the rows of ids, and the results. Position DESCRIBED + side
#: counts the items of that side that `enrol` has been given.
ROWS, IDS, RESULTS, DESCRIBED = range(4)
#: The kinds of key. A feature has one row for being present, and another for its amount if that varies.
ID, PRESENCE, AMOUNT = range(3)
MOST_FEATURES = 1_000_000
#: Forgetting rewrites the whole table, so it frees this share of the limit at once.
_ROOM = 0.1
_NO_ROW = 0


class Table(Stored):
    """Holds a record and a posterior for each row.

    `index` is a hash table from keys to rows, with open addressing. `layout` is a counter that rises whenever rows
    move.
    """

    records: Annotated[Array, Evidence("records", grows="rows")]
    posteriors: Annotated[Array, Evidence("beliefs", grows="rows")]
    tallies: Annotated[Array, Evidence("tallies")]

    def __init__(self, item_prior: tuple[float, float]) -> None:
        self.records, self.posteriors = np.zeros(FIRST_KEYED, RECORD), np.zeros((FIRST_KEYED, 2, WIDTH), np.float32)
        self.tallies, self.layout = np.zeros(DESCRIBED + 2, np.int64), 0
        self.index = np.zeros(1, np.int32)
        for prior in (BASE_PRIOR, item_prior, FEATURE_PRIOR):
            start_row(self.arrays, 0, LEFT, prior, 1.0)

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        return self.records, self.posteriors, self.index, self.tallies

    def __len__(self) -> int:
        return int(self.tallies[ROWS])

    def reserve(self, more: int) -> None:
        if len(self) + more > len(self.records):
            self._keep(slice(len(self)), max(len(self) + more, len(self) * 3 // 2))

    def forget_stalest(self, most_ids: int) -> None:
        """If there are too many ids, or too many features, drop those that have gone longest without a result."""
        ids = int(self.tallies[IDS])
        for is_id, count, most in ((True, ids, most_ids), (False, len(self) - FIRST_KEYED - ids, MOST_FEATURES)):
            if count > most:
                keyed = self.records[FIRST_KEYED : len(self)]
                rows = np.flatnonzero(keyed["is_id"] == is_id)
                stalest = np.argsort(keyed["used"][rows], kind="stable")[: count - most + int(_ROOM * most)]
                self.forget(FIRST_KEYED + rows[stalest])

    def forget(self, rows: Array) -> None:
        self.tallies[IDS] -= np.count_nonzero(self.records["is_id"][rows])
        self._keep(np.delete(np.arange(len(self)), rows), len(self.records))
        self.layout += 1

    def _keep(self, rows: slice | Array, capacity: int) -> None:
        records, posteriors = self.records[rows], self.posteriors[rows]
        self.records, self.posteriors = np.zeros(capacity, RECORD), np.zeros((capacity, 2, WIDTH), np.float32)
        self.records[: len(records)], self.posteriors[: len(records)] = records, posteriors
        self.tallies[ROWS] = len(records)
        self._make_index()

    def _make_index(self) -> None:
        self.index = np.zeros(1 << (2 * len(self.records)).bit_length(), np.int32)
        _index_all(self.records, self.index, len(self))

    def after_loading(self, resumed: bool) -> None:
        check_rows_in_use(len(self) - FIRST_KEYED, len(self.records) - FIRST_KEYED)
        self._make_index()


#: A table's `arrays`, as compiled code takes it.
Arrays = tuple[Array, Array, Array, Array]


@compiled
def key_of(name: int, side: int, kind: int) -> int:
    return name ^ ((1 + side + 2 * kind) * 0x0123_4567_89AB_CDEF)


@compiled
def _slot(records: Array, index: Array, key: int) -> int:
    """Return the slot of `index` that holds this key, or else the empty slot where it would go."""
    slot = key & (len(index) - 1)
    while index[slot] != _NO_ROW and records[index[slot]]["key"] != key:
        slot = (slot + 1) & (len(index) - 1)
    return slot


@compiled
def row_or(records: Array, index: Array, key: int, unknown: int) -> int:
    """Return the key's row, or `unknown` if it has none."""
    row = index[_slot(records, index, key)]
    return unknown if row == _NO_ROW else row


@compiled
def start_row(table: Arrays, key: int, side: int, prior: tuple[float, float], share: float) -> int:
    """Add a row whose prior variances are `share` times `prior`, and return it. Room must have been reserved."""
    records, posteriors, index, tallies = table
    row = tallies[ROWS]
    record = records[row]
    record["key"], record["side"], record["time"] = key, side, -1e300  # the prior is what fading leads to anyway
    record["effect_prior"], record["trait_prior"] = share * prior[0], share * prior[1]
    for place in range(WIDTH):
        posteriors[row, MEAN, place] = prior_mean(record, place)
        posteriors[row, VARIANCE, place] = prior_variance(record, place)
    if row >= FIRST_KEYED:
        index[_slot(records, index, key)] = row
    tallies[ROWS] += 1
    return row


@compiled
def _index_all(records: Array, index: Array, count: int) -> None:
    for row in range(FIRST_KEYED, count):
        index[_slot(records, index, records[row]["key"])] = row
