"""Working out which physical plate each run, blank and standard was on.

A batch counts as one plate, and so do the rows of one recording that were never suggested. A column of labels, such as
`Plate`, divides either of them further.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from pairbandit._types import Array
from pairbandit.ingest.controls import is_blank
from pairbandit.models.assay import Standards
from pairbandit.searchspace.readouts import Scale
from pairbandit.tables.layout import folded

#: A well with no name is a blank if its mean reading is under this share of the largest result.
_FAINT = 0.05


class PlateKey(NamedTuple):
    """Identifies a plate. Either `batch` or `recording` is 0, and `label` is the plate's label in the table, or ''."""

    batch: int
    recording: int
    label: str


class Reading(NamedTuple):
    """A reading of a blank or a standard. Readings with the same `sample` can be compared from plate to plate."""

    plate: int
    well: str
    name: str
    sample: str
    is_blank: bool
    readout: int
    value: float


class ControlReading(NamedTuple):
    """A stored reading of a blank or a standard, on the plate `batch` or else among the runs of a `recording`."""

    batch: int
    recording: int
    label: str
    well: str
    name: str
    readout: int
    value: float


@dataclass(frozen=True)
class PlateRecords:
    """What a campaign has stored about its physical plates.

    Attributes:
        labels: By run, the plate label that its table gave.
        recordings: By run, the recording that first had it.
        controls: The readings of blanks and standards.
    """

    labels: Mapping[int, str] = field(default_factory=dict)
    recordings: Mapping[int, int] = field(default_factory=dict)
    controls: Sequence[ControlReading] = ()


class Plates:
    """The physical plates of a screen. A plate's number is its index in `keys`.

    Attributes:
        keys: The plates, in the order that they were recorded.
        of_runs: The plate of each of the given runs.
        readings: The readings of blanks and standards on these plates.
    """

    def __init__(self, records: PlateRecords, runs: Array, batches: Array, largest: Sequence[float]) -> None:
        """`largest` has the magnitude of each readout's largest result, against which unnamed blanks are spotted."""
        labels = records.labels
        self._spellings = {folded(text): text for text in set(labels.values())}
        table = pd.DataFrame(
            {"batch": batches, "recording": pd.Series(runs).map(records.recordings).fillna(0).astype(int)}
        )
        table.loc[batches > 0, "recording"] = 0
        table["label"] = (
            pd.Series(runs).map({run: folded(text) for run, text in labels.items()}).fillna("") if labels else ""
        )
        # A single label divides nothing, and the batch's standards may have come without it.
        self._divided = {own for own, names in table.groupby(["batch", "recording"])["label"] if names.nunique() > 1}
        self.of_runs = table.groupby(list(table), sort=False).ngroup().to_numpy()
        self.keys = [PlateKey(*key) for key in table.drop_duplicates().itertuples(index=False)]
        self.readings = _with_blanks(_with_samples(self._readings(records.controls)), largest)

    def name(self, plate: int) -> str:
        batch, recording, label = self.keys[plate]
        if label and (not batch or (batch, 0) in self._divided):
            return self._spellings[label] + f" (recording {recording})" * (sum(k.label == label for k in self.keys) > 1)
        return f"Plate {batch}" if batch else f"Recording {recording}"

    def standards(self, readout: int, scale: Scale) -> Standards:
        """Return the standards' readings of one readout, on the models' scale.

        A reading of 0, or at a bound, is left out, since it cannot show its plate's offset.
        """
        low, high = scale.readout.bounds or (None, None)
        low = max(low or 0, 0) if scale.is_log else low
        kept = [
            own for own in self.readings
            if own.readout == readout and not own.is_blank and own.value
            if (low is None or own.value > low) and (high is None or own.value < high)
        ]  # fmt: skip
        samples = np.unique([own.sample for own in kept], return_inverse=True)[1]
        values = scale.to_model(np.array([own.value for own in kept]))
        return Standards(np.array([own.plate for own in kept], np.int64), samples, values)

    def _readings(self, controls: Sequence[ControlReading]) -> list[Reading]:
        """Give each control its plate's number, and drop those whose plate has no runs."""
        places = {self._lookup(*key): place for place, key in enumerate(self.keys)}
        rows = [(places.get(self._lookup(row.batch, row.recording, row.label)), row) for row in controls]
        return [
            Reading(plate, row.well, row.name, "", False, row.readout, row.value)
            for plate, row in rows
            if plate is not None
        ]

    def _lookup(self, batch: int, recording: int, label: str) -> PlateKey:
        return PlateKey(batch, recording, label if (batch, recording) in self._divided else "")


def _with_samples(readings: Sequence[Reading]) -> list[Reading]:
    """Fill in each reading's `sample`, which is usually its name.

    If a name has several wells, and most of them are the same from plate to plate, each well is a sample of its own,
    since they may hold different amounts.
    """
    plates_of: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for own in readings:
        plates_of[folded(own.name)][own.well].add(own.plate)
    spellings = {folded(own.name): own.name for own in reversed(readings)}

    def sample(own: Reading) -> str:
        name, wells = spellings[folded(own.name)], plates_of[folded(own.name)]
        keeps_its_wells = len(wells) > 1 and 2 * sum(len(plates) > 1 for plates in wells.values()) > len(wells)
        return f"{name or 'Well'} {own.well}".strip() if keeps_its_wells or not name else name

    return [own._replace(sample=sample(own)) for own in readings]


def _with_blanks(readings: Sequence[Reading], largest: Sequence[float]) -> list[Reading]:
    values = defaultdict(list)
    for own in readings:
        values[own.sample, own.readout].append(own.value)
    is_faint = {key: bool(abs(np.mean(own)) < _FAINT * largest[key[1]]) for key, own in values.items()}
    return [
        own._replace(is_blank=is_blank(own.name) if own.name else is_faint[own.sample, own.readout]) for own in readings
    ]
