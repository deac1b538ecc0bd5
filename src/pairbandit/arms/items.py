"""The list of items on one side of a pair."""

from __future__ import annotations

import hashlib
import numbers
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from pairbandit._checks import frozen_array, non_negative
from pairbandit._text import nearest_hint
from pairbandit._types import Array, ItemId
from pairbandit.arms.named_features import Flat, NamedFeatures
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
    """Hash an item's id and features to 63 bits. The result is the same in every process."""
    content = repr(item_id).encode() + (vector + 0.0).tobytes()  # adding 0 turns -0.0 into 0.0
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest()) >> 1


def identity(item_id: ItemId | None) -> int:
    """Hash an item's id to 63 bits, ignoring its features."""
    return int.from_bytes(hashlib.blake2b(repr(item_id).encode(), digest_size=8).digest()) >> 1


def _checked_values(values: Iterable[float | None], count: int) -> Array | None:
    """Return the items' values as an array with NaN for each unknown one, or None if all are unknown."""
    if not isinstance(values, Iterable):
        raise WrongTypeError("values must be a list with one number, or None, for each item")
    given = [np.nan if value is None or value != value else non_negative("an item's value", value) for value in values]
    if len(given) != count:
        raise InvalidInputError(f"there are {len(given)} values for {count} items")
    return None if np.isnan(given).all() else np.array(given)


class Items:
    """An immutable list of items: a feature vector in each row, and optionally an id for each.

    An item is identified by its id or, without one, by its vector; never by its row.

    The members `identities`, `fingerprints`, `named_features`, `has_named_features`, `item_values`, `filled_values`,
    `rows_by_id`, `id_at`, `parts`, `subset` and `arrivals` are for the library's own packages, and are not part of the
    documented interface.

    Args:
        features: An array with an item in each row, or None for items that have only ids. For `Recommender`, it may be
            a list of dictionaries, such as {"genre": ["drama"], "year": 1994}. Text is a category, a list of texts is
            tags, and a list of numbers is an embedding. None, 0 and False are the same as leaving a feature out. Such
            items have no vectors, so their `dimension` is 0.
        ids: A distinct text or whole number for each item.
        values: What a click on each item is worth, such as its price, with None where that is not known. `Recommender`
            and `ItemThompson` then rank the items by the chance of a reward times the value.

    Attributes:
        features: The read-only array of vectors, with an item in each row.
        ids: The ids as a tuple, or None.
        dimension: The length of each vector.
        encoding: How the table was turned into vectors, if the items came from `from_table`.

    >>> import pairbandit as pb
    >>> bases = pb.Items([[1.0, 0.0], [0.5, 2.0]], ids=["KOH", "CsF"])
    >>> bases, bases.row_of("CsF")
    (Items(2 items, 2 features), 1)
    >>> pb.Items(None, ids=["red", "green", "blue"]).dimension
    0
    """

    item_values: Array | None = None

    def __init__(
        self, features: Any, ids: Iterable[ItemId] | None = None, *, values: Iterable[float | None] | None = None
    ) -> None:
        if isinstance(ids, str):
            raise WrongTypeError("ids must be a list with one id for each item")
        self._ids = None if ids is None else tuple(map(checked_id, ids))
        self.named_features: NamedFeatures | None = None
        if isinstance(features, Mapping):
            raise WrongTypeError("features must be a list with one dictionary for each item")
        if isinstance(features, list | tuple) and features and isinstance(features[0], Mapping):
            self.named_features, features = NamedFeatures(features), np.empty((len(features), 0))
        elif features is None:
            features = np.empty((len(self._ids or ()), 0))
        self._features = frozen_array("features", features, 2)
        self._encoding: Encoding | None = None
        # If each item is a combination of several factors' levels, this has the number of features of each factor.
        self.factor_widths: tuple[int, ...] = ()
        # If those features are scaled coordinates, this says of each factor whether it is a plain amount.
        self.factor_amounts: tuple[bool, ...] = ()
        if len(self._features) == 0:
            raise InvalidInputError("the list of items is empty")
        if self._ids is None:
            if self.dimension == 0 and self.named_features is None:
                raise InvalidInputError("items without features need ids")
        elif len(self._ids) != len(self):
            raise InvalidInputError(f"there are {len(self._ids)} ids for {len(self)} items")
        elif len(set(self._ids)) < len(self):
            raise InvalidInputError(f"the id {Counter(self._ids).most_common(1)[0][0]!r} is used twice")
        if values is not None:
            self.item_values = _checked_values(values, len(self))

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
        encoding: str | None = None,
    ) -> Items:
        """Encode a table that has an item in each row.

        Numbers stay as they are, categories become 0/1 columns, and SMILES become descriptors.

        Args:
            table: A CSV, TSV, xlsx, xls, ods or Parquet file, or a DataFrame.
            like: Earlier items, or their `encoding`. The new items are put in the same feature space.
            id_column: The column that holds the ids. Without it, the column is guessed.
            ignore: Columns to leave out of the features.
            categories: Columns that are labels even though they look like numbers.
            sheet: The name of a workbook's sheet. Without it, the one that fits is read.
            encoding: The character encoding of a text file that is not Unicode, such as "shift_jis".

        Returns:
            The items, with the `encoding` that made their vectors.

        >>> import pandas as pd, pairbandit as pb
        >>> table = pd.DataFrame({"id": ["water", "ethanol"], "boiling_point": [100.0, 78.4]})
        >>> solvents = pb.Items.from_table(table)
        >>> solvents.ids, solvents.features.tolist()
        (('water', 'ethanol'), [[100.0], [78.4]])
        """
        from pairbandit.tables.delimited import text_encoding
        from pairbandit.tables.encoding import Encoding, encode_items

        rules = like.encoding if isinstance(like, Items) else like
        if like is not None and not isinstance(rules, Encoding):
            raise InvalidInputError("like= takes items that came from a table, or their encoding")
        with text_encoding(encoding):
            ids, features, rules = encode_items(table, rules, id_column, ignore, categories, sheet)
        items = cls(features, ids)
        items._encoding = rules
        return items

    @property
    def features(self) -> Array:
        """The read-only array of vectors, with an item in each row."""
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
        """Return the row of the item with this id, or raise `InvalidInputError` if there is none."""
        if item_id not in self.rows_by_id:
            hint = nearest_hint(str(item_id), map(str, self.rows_by_id))
            raise InvalidInputError(f"no item has the id {item_id!r}{hint}")
        return self.rows_by_id[item_id]

    def __len__(self) -> int:
        return len(self._features)

    def __repr__(self) -> str:
        features = len(self.named_features.names) if self.named_features else self.dimension
        return f"Items({len(self)} items, {features} features)"

    def __reduce__(self) -> tuple[Any, ...]:
        state = {
            "_encoding": self._encoding,
            "factor_widths": self.factor_widths,
            "factor_amounts": self.factor_amounts,
            "named_features": self.named_features,
            "item_values": self.item_values,
        }
        return Items.arrivals, (self._features, self._ids), state

    @classmethod
    def arrivals(cls, features: Array | NamedFeatures, ids: Sequence[ItemId | None] | None) -> Items:
        """Build items from features and ids that are already checked, such as the users in a log.

        Unlike the constructor, this lets an id be None, or appear again with other features.
        """
        items = object.__new__(cls)
        items.named_features = features if isinstance(features, NamedFeatures) else None
        items._features = np.empty((len(features), 0)) if isinstance(features, NamedFeatures) else features
        items._features.flags.writeable = False
        items._ids = None if ids is None or all(item_id is None for item_id in ids) else tuple(ids)  # type: ignore[arg-type]
        items._encoding, items.factor_widths, items.factor_amounts = None, (), ()
        return items

    def subset(self, rows: Sequence[int]) -> Items:
        features = (
            NamedFeatures([self.named_features.at(row) for row in rows])
            if self.named_features
            else self._features[rows]
        )
        return Items.arrivals(features, [self.id_at(row) for row in rows])

    @property
    def parts(self) -> Sequence[Items]:
        """The lists that were joined to make this one. Models cache their work for each part."""
        return (self,)

    @cached_property
    def filled_values(self) -> Array:
        """Each item's value, with the median in place of an unknown one."""
        assert self.item_values is not None
        return np.where(np.isnan(self.item_values), np.nanmedian(self.item_values), self.item_values)

    @property
    def has_named_features(self) -> bool:
        return self.named_features is not None and len(self.named_features.names) > 0

    def _names_at(self, row: int) -> Flat | None:
        """Return an item's features as a flat dictionary, or None if it has no named features."""
        return (self.named_features and self.named_features.at(row)) or None

    def id_at(self, row: int) -> ItemId | None:
        return None if self._ids is None else self._ids[row]

    def _find(self, item_id: ItemId | None, vector: Array, likely_row: int | None, names: Flat | None) -> int | None:
        """Return the row of an item that may have come from another list, or None if it is not in this one.

        The item is matched by its id if both lists have ids. Otherwise it is matched by its named features or its
        vector, and `likely_row` is tried first.
        """
        if self._ids is not None and item_id is not None:
            return self.rows_by_id.get(item_id)
        if self.has_named_features:
            likely = [likely_row] if likely_row is not None and likely_row < len(self) else []
            return next((row for row in chain(likely, range(len(self))) if self._names_at(row) == names), None)
        if likely_row is not None and likely_row < len(self) and (self._features[likely_row] == vector).all():
            return likely_row
        matches = np.flatnonzero((self._features == vector).all(axis=1))
        return int(matches[0]) if matches.size else None

    @cached_property
    def rows_by_id(self) -> dict[ItemId, int]:
        return {item_id: row for row, item_id in enumerate(self._ids or ())}

    @cached_property
    def identities(self) -> Array:
        """A hash of each item's id, which stays the same if its features change. Without ids, the `fingerprints`."""
        if self._ids is None:
            return self.fingerprints
        return np.array([identity(item_id) for item_id in self._ids], np.int64)

    @cached_property
    def fingerprints(self) -> Array:
        """A hash of each item's id and vector."""
        return np.array([fingerprint(self.id_at(row), x) for row, x in enumerate(self._features)], np.int64)
