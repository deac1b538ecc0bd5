"""Blanks and standards: which plate a table's are of, and which of them are new."""

import math
from collections import Counter
from collections.abc import Sequence

from pairbandit.campaign.entries import SAME
from pairbandit.campaign.store import ControlRow, Store
from pairbandit.ingest.controls import Control
from pairbandit.tables.layout import folded
from pairbandit.tables.wells import well_name

#: A batch or, for runs of no batch, 0 and the recording that first had them. That is None for the one being made.
Origin = tuple[int, int | None]


def sorted_controls(
    store: Store, controls: Sequence[Control], beside: Sequence[tuple[str, Origin]], batch: int | None
) -> tuple[list[ControlRow], list[tuple[Control, ControlRow, float]]]:
    """The readings that are new, and those that would replace a stored value, with that value.

    `beside` has the plate's name and the origin of each of the table's other rows.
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
    """That of all the other rows or, if there are none, of the only plate that keeps this well."""
    found = set(origins.values()) or {
        (batch, 0) for batch, layout in store.layouts().items() if well in layout.controls
    }
    return found.pop() if len(found) == 1 else None
