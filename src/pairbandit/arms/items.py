"""One side's list of things to choose from."""

from __future__ import annotations

import hashlib
import numbers
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pairbandit._checks import frozen_array
from pairbandit._text import nearest_hint
from pairbandit._types import Array, ItemId
from pairbandit.errors import InvalidInputError, WrongTypeError

if TYPE_CHECKING:
    from pairbandit.tables.encoding import Encoding


def checked_id(value: Any) -> ItemId:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    raise WrongTypeError(f"an id must be text or a whole number, not {value!r}")


def fingerprint(item_id: ItemId | None, vector: Array) -> int:
    """A 63-bit name for an item with these features, the same in every process."""
    content = repr(item_id).encode() + (vector + 0.0).tobytes()  # adding 0 turns -0.0 into 0.0
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest()) >> 1


class Items:
    """An immutable list of items: a feature vector in each row, and optionally an id for each.

    An item is identified by its id or, without one, by its vector; never by its row.
    Items with no features at all are `Items(None, ids=[...])`.
    """

    def __init__(self, features: Any, ids: Iterable[ItemId] | None = None) -> None:
        if isinstance(ids, str):
            raise WrongTypeError("ids must be a list with one id for each item")
        self._ids = None if ids is None else tuple(map(checked_id, ids))
        if features is None:
            features = np.empty((len(self._ids or ()), 0))
        self._features = frozen_array("features", features, 2)
        self._encoding: Encoding | None = None
        self._factor_widths: tuple[int, ...] = ()  # if the items cross factors, how many features each factor has
        if len(self._features) == 0:
            raise InvalidInputError("the list of items is empty")
        if self._ids is None:
            if self.dimension == 0:
                raise InvalidInputError("items without features need ids")
        elif len(self._ids) != len(self):
            raise InvalidInputError(f"there are {len(self._ids)} ids for {len(self)} items")
        elif len(set(self._ids)) < len(self):
            raise InvalidInputError(f"the id {Counter(self._ids).most_common(1)[0][0]!r} is used twice")

    @classmethod
    def from_table(
        cls,
        table: Any,
        like: Items | Encoding | None = None,
        *,
        id_column: str | None = None,
        ignore: Sequence[str] = (),
        categories: Sequence[str] = (),
        sheet: str | None = None,
    ) -> Items:
        """Encode a CSV, TSV, xlsx, xls, ods or Parquet file, or a DataFrame, with an item in each row.

        Numbers stay as they are, categories become 0/1 columns, and SMILES become descriptors.
        `like` takes earlier items, or their `encoding`, and puts the new ones in the same space.
        `categories` names columns that are labels even though they look like numbers.
        `sheet` names a workbook's sheet; without it, the one that fits is read.
        """
        from pairbandit.tables.encoding import Encoding, encode_items

        encoding = like.encoding if isinstance(like, Items) else like
        if like is not None and not isinstance(encoding, Encoding):
            raise InvalidInputError("like= takes items that came from a table, or their encoding")
        ids, features, encoding = encode_items(table, encoding, id_column, ignore, categories, sheet)
        items = cls(features, ids)
        items._encoding = encoding
        return items

    @property
    def features(self) -> Array:
        """The vectors, one a row; read-only."""
        return self._features

    @property
    def ids(self) -> tuple[ItemId, ...] | None:
        return self._ids

    @property
    def dimension(self) -> int:
        return self._features.shape[1]

    @property
    def encoding(self) -> Encoding | None:
        """How the table was turned into vectors, if there was one. `pb.save` can store it."""
        return self._encoding

    def row_of(self, item_id: ItemId) -> int:
        """The row of the item with this id."""
        if item_id not in self._rows_by_id:
            hint = nearest_hint(str(item_id), map(str, self._rows_by_id))
            raise InvalidInputError(f"no item has the id {item_id!r}{hint}")
        return self._rows_by_id[item_id]

    def __len__(self) -> int:
        return len(self._features)

    def __repr__(self) -> str:
        return f"Items({len(self)} items, {self.dimension} features)"

    def __reduce__(self) -> tuple[Any, ...]:
        return Items, (self._features, self._ids), {"_encoding": self._encoding, "_factor_widths": self._factor_widths}

    def _id_at(self, row: int) -> ItemId | None:
        return None if self._ids is None else self._ids[row]

    def _find(self, item_id: ItemId | None, vector: Array, likely_row: int | None) -> int | None:
        """The row of an item that may have come from another list."""
        if self._ids is not None and item_id is not None:
            return self._rows_by_id.get(item_id)
        if likely_row is not None and likely_row < len(self) and (self._features[likely_row] == vector).all():
            return likely_row
        matches = np.flatnonzero((self._features == vector).all(axis=1))
        return int(matches[0]) if matches.size else None

    @cached_property
    def _rows_by_id(self) -> dict[ItemId, int]:
        return {item_id: row for row, item_id in enumerate(self._ids or ())}

    @cached_property
    def _identities(self) -> Array:
        """Numbers that are equal for the same item, even if its features have changed."""
        if self._ids is None:
            return self._fingerprints
        return np.array([fingerprint(item_id, np.empty(0)) for item_id in self._ids], np.int64)

    @cached_property
    def _fingerprints(self) -> Array:
        return np.array([fingerprint(self._id_at(row), x) for row, x in enumerate(self._features)], np.int64)
