"""Matching a table's controls (blanks and standards) to their plates and to the readings that are already stored."""

import math
from collections import Counter
from collections.abc import Sequence

from pairbandit.campaign.entries import SAME
from pairbandit.campaign.store import ControlRow, Store
from pairbandit.ingest.controls import Control
from pairbandit.tables.layout import folded
from pairbandit.tables.wells import well_name

#: The plate that a run came from: (batch, 0) if it was suggested, or else (0, the recording that first had it). The
#: recording that is being made has no number yet, so None stands for it.
Origin = tuple[int, int | None]


def sorted_controls(
    store: Store, controls: Sequence[Control], beside: Sequence[tuple[str, Origin]], batch: int | None
) -> tuple[list[ControlRow], list[tuple[Control, ControlRow, float]]]:
    """Sort a table's control readings into new ones and corrections. Those whose plate is unknown are dropped.

    Args:
        beside: The plate label and the origin of each of the table's other rows.
        batch: The plate that the whole table belongs to, if that is known.

    Returns:
        The new readings, and for each correction its control, its new reading and the stored value.
    """
    stored, seen = {row.key: row for row in store.controls()}, Counter[tuple[object, ...]]()
    origins = {name: origin for (name, origin), _ in reversed(Counter(beside).most_common())}
    new, changed = [], []
    for control in controls:
        well, plate = well_name(control.well) or "", folded(control.plate)
        origin = (batch, 0) if batch else origins.get(plate) or _only_origin(store, origins, well)
        if origin is None:
            continue
        seen[place := (origin, plate, well or control.name)] += 1
        for readout, value in control.values.items():
            row = ControlRow(*origin, plate, well, control.name, seen[place], readout, value)
            if (old := stored.get(row.key)) is None:
                new.append(row)
            elif not math.isclose(old.value, value, rel_tol=SAME):
                changed.append((control, row._replace(name=row.name or old.name), old.value))
    return new, changed


def _only_origin(store: Store, origins: dict[str, Origin], well: str) -> Origin | None:
    """Return the origin that all the other rows share, or None if that is ambiguous.

    If the table has no other rows, it is the only plate that keeps this well for a control.
    """
    found = set(origins.values()) or {
        (batch, 0) for batch, layout in store.layouts().items() if well in layout.controls
    }
    return found.pop() if len(found) == 1 else None
