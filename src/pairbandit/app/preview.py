"""Previewing a recording, by making it on a copy of the campaign in memory."""

import threading
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pairbandit.app.folder import Upload
from pairbandit.app.grid import GridRow, result_rows
from pairbandit.campaign.campaign import Campaign
from pairbandit.campaign.recording import Recording
from pairbandit.errors import InvalidInputError
from pairbandit.ingest.exports import BlockChoice
from pairbandit.models.outliers import find_outliers
from pairbandit.searchspace.readouts import Scale
from pairbandit.tables.numbers import value_of
from pairbandit.tables.sheet import Sheet

#: A result this many half-widths of its 90% interval from the forecast deserves a second look.
_SURPRISE = 2.5


class Order(NamedTuple):
    """What to record, and how to read it."""

    table: Upload | Sheet
    nd: str | None = None
    replicates: bool = False
    batch: int | None = None
    column: str | None = None
    block: BlockChoice = None
    sheet: str | None = None
    encoding: str | None = None

    def carry_out(self, campaign: Campaign) -> Recording:
        """Record the table. Unless its rows are replicates, they correct stored values, as the preview showed."""
        return campaign.record(
            self.table, reward_column=self.column, replicates=self.replicates, correct=not self.replicates,
            batch=self.batch, block=self.block, sheet=self.sheet, encoding=self.encoding, nd=self.nd,
        )  # fmt: skip


class NewRow(NamedTuple):
    row: GridRow
    forecast: list[float] | None
    is_surprise: bool


@dataclass
class Preview:
    """What a recording would store.

    Attributes:
        revision: The campaign's revision when the preview was made.
        recording: The summary of the recording on the copy.
        stored: The summary of the real recording, once it is made.
    """

    campaign: Path
    order: Order
    revision: str
    recording: Recording
    rows: list[NewRow]
    stored: Recording | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def store(self) -> Recording:
        """Make the recording, unless the campaign has changed since the preview. A second call stores nothing more."""
        with self._lock, Campaign.open(self.campaign) as campaign:
            if self.stored and self.stored.number in campaign.recordings()["recording"].tolist():
                return self.stored
            if self.stored or campaign.revision() != self.revision:
                raise InvalidInputError("the campaign has changed since this check; go back, and check again")
            self.stored = self.order.carry_out(campaign)
            return self.stored


def previewed(path: Path, order: Order) -> Preview:
    with Campaign.open(path) as campaign:
        revision = campaign.revision()
        with campaign.copy() as copy:
            space = copy.space()
            forecasts = {trial.name: trial.forecast for plate in copy.plates().values() for trial in plate.trials}
            recording, results = order.carry_out(copy), copy.results()
    rows, is_new = result_rows(results, space), (results["recording"] == recording.number).tolist()
    expected = [forecasts.get(row.trial) for row in rows]
    surprises = _surprises([value_of(row.stored[0]) for row in rows], expected, Scale(space.readouts[0]))
    return Preview(path, order, revision, recording, list(compress(map(NewRow, rows, expected, surprises), is_new)))


def _surprises(results: list[float | None], forecasts: list[list[float] | None], scale: Scale) -> list[bool]:
    """Mark the outliers: results that are far from their own forecast, or from all the other results."""
    values = scale.to_model(np.array(results, float))
    mean, low, high = scale.to_model(np.array([own or [np.nan] * 3 for own in forecasts]).reshape(-1, 3)).T
    is_outlier = np.abs(values - mean) > _SURPRISE * np.maximum(np.abs(high - mean), np.abs(mean - low))
    is_outlier[~np.isnan(values)] |= find_outliers(values[~np.isnan(values)])
    return is_outlier.tolist()
