"""The queries that rename or remove a part of a campaign, and renumber what refers to it."""

import json
from bisect import bisect
from collections.abc import Iterable, Sequence

from pairbandit.campaign.store_file import StoreFile

_OF_PAIRS, _OF_READOUTS = ("trials", "results", "related"), ("results", "related", "controls")


class EditableStore(StoreFile):
    """The part of `Store` that renames and removes. Wherever a method takes a `side`, it is "left" or "right"."""

    #: Whether this connection has changed any level, after which it keeps nothing that it has read of them.
    changes_levels = False

    def uses_items(self, side: str, rows: Sequence[int]) -> bool:
        """Whether any trial or result, even one that was given up or corrected, is of one of these items."""
        among = f"{side}_row IN (SELECT value FROM json_each(?))"
        return any(self.rows(f"SELECT 1 FROM {table} WHERE {among} LIMIT 1", json.dumps(rows)) for table in _OF_PAIRS)

    def remove_items(self, side: str, rows: Sequence[int]) -> None:
        """Remove the items in these sorted `rows`, and renumber the later ones wherever they are referred to.

        This clears the side's items, so the caller must store them again.
        """
        earlier = f"(SELECT count(*) FROM json_each(?) WHERE json_each.value < {side}_row)"
        for table in _OF_PAIRS:
            self.rows(f"UPDATE {table} SET {side}_row = {side}_row - {earlier}", json.dumps(rows))
        other, gone = "right" if side == "left" else "left", set(rows)
        forbidden = self.rows(f"SELECT {side}_row, {other}_row FROM forbidden")
        self.rows("DELETE FROM forbidden")
        kept = ((row - bisect(rows, row), partner) for row, partner in forbidden if row not in gone)
        self.each(f"INSERT INTO forbidden ({side}_row, {other}_row) VALUES (?, ?)", kept)
        self.rows("DELETE FROM items WHERE side = ?", side)

    def clear_levels(self, factor: int) -> None:
        """Delete all of a factor's levels. The caller must store them again."""
        self.changes_levels = True
        self.rows("DELETE FROM levels WHERE factor = ?", factor)

    def has_readings_of(self, readout: int) -> bool:
        return any(self.rows(f"SELECT 1 FROM {table} WHERE readout = ? LIMIT 1", readout) for table in _OF_READOUTS)

    def remove_readout(self, readout: int) -> None:
        """Renumber the readouts that follow a removed one, which must have no readings."""
        for table in _OF_READOUTS:
            self.rows(f"UPDATE {table} SET readout = readout - 1 WHERE readout > ?", readout)
        if readout == 0:
            self.rows(
                "UPDATE trials SET predicted = NULL, sd = NULL, forecasts = json_remove(forecasts, '$.low', '$.high')"
            )

    def set_forecasts(self, forecasts: Iterable[tuple[str, int | None]]) -> None:
        """Replace the trials' forecasts, given as (JSON, trial id)."""
        self.each("UPDATE trials SET forecasts = ? WHERE id = ?", forecasts)

    def rename_related(self, old: str, new: str) -> None:
        self.rows("UPDATE related SET screen = ? WHERE screen = ?", new, old)
