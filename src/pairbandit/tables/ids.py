"""Finding items by the ids that users type."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from pairbandit._text import first_few, nearest_hint
from pairbandit._types import Array, ItemId
from pairbandit.errors import InvalidInputError
from pairbandit.tables.layout import folded
from pairbandit.tables.numbers import value_of
from pairbandit.tables.safe_text import unguarded
from pairbandit.tables.sheet import Sheet


class IdIndex:
    """Looks up an item's row by its id: exactly or, if only one item fits, in another letter case or spacing.

    Ids that are `quantities` also match by value, since a spreadsheet turns 0.10 into 0.1.
    """

    def __init__(self, side: str, ids: Iterable[ItemId], quantities: bool = False) -> None:
        self.side = side
        self.ids = [str(item_id) for item_id in ids]
        self._exact = {text: row for row, text in enumerate(self.ids)}
        self._by_value = {value_of(text): row for row, text in enumerate(self.ids)} if quantities else {}
        self._by_value.pop(None, None)

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, text in enumerate(self.ids):
            rows[folded(text)].append(row)
        return rows

    def find(self, text: str, from_csv: bool = False) -> int | None:
        """Return the id's row, or None. Text `from_csv` is tried first without the apostrophe that guards a formula."""
        forms = (unguarded(text), text) if from_csv else (text, unguarded(text))
        for form in forms:
            if form in self._exact:
                return self._exact[form]
        for form in forms:
            if len(rows := self._loose.get(folded(form), [])) == 1:
                return rows[0]
        return self._by_value.get(value_of(text)) if self._by_value else None

    def share_found(self, texts: Sequence[str]) -> float:
        return sum(self.find(text) is not None for text in texts) / max(len(texts), 1)

    def row(self, text: ItemId) -> int:
        row = self.find(str(text))
        if row is None:
            raise InvalidInputError(self._complaint(str(text)))
        return row

    def rows(self, texts: Sequence[str], sheet: Sheet, places: Sequence[int] | None) -> Array:
        """Return the row of each id, and refuse unknown ones.

        For the message, `places` has the ids' row numbers in the sheet, or is None if they are from its header.
        """
        found = {text: self.find(text, sheet.separator is not None) for text in dict.fromkeys(texts)}
        unknown = [text for text, row in found.items() if row is None]
        if unknown:
            shown = [
                f"{'header' if places is None else f'row {places[texts.index(text)]}'}: {self._complaint(text)}"
                for text in unknown[:5]
            ]
            raise InvalidInputError(f"{sheet.name}, {first_few([*shown, *unknown[5:]])}")
        return np.array([found[text] for text in texts], np.int64)

    def _complaint(self, text: str) -> str:
        if rows := self._loose.get(folded(text)):
            return f"the {self.side} id {text!r} could be {' or '.join(repr(self.ids[row]) for row in rows)}"
        if text == "":
            return f"the {self.side} id is empty"
        if self._by_value and (value := value_of(text)) is not None:
            nearest = min(self._by_value, key=lambda own: abs((own or 0.0) - value))
            return f"{self.side} has no level {text!r}; the nearest is {self.ids[self._by_value[nearest]]}"
        if self.side not in ("left", "right"):
            return f"{self.side} has no level {text!r}{nearest_hint(text, self.ids)}"
        return f"no {self.side} item has the id {text!r}{nearest_hint(text, self.ids)}"
