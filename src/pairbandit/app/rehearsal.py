"""A recording, tried on a copy of the campaign in memory, so that one can see what it would store."""

import threading
from contextlib import closing
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pairbandit.app.folder import Upload
from pairbandit.app.grid import GridRow, result_rows
from pairbandit.app.plates import plates_of
from pairbandit.campaign.campaign import Campaign
from pairbandit.campaign.recording import Recording
from pairbandit.campaign.spaces import load_space
from pairbandit.campaign.status import status_of
from pairbandit.campaign.store import Store
from pairbandit.errors import InvalidInputError
from pairbandit.models.far_values import far_values
from pairbandit.screens.exports import BlockChoice
from pairbandit.screens.readouts import Scale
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
        """Unless these are further runs, corrections are made, as the user has been shown them."""
        return campaign.record(
            self.table, reward_column=self.column, replicates=self.replicates, correct=not self.replicates,
            batch=self.batch, block=self.block, sheet=self.sheet, encoding=self.encoding, nd=self.nd,
        )  # fmt: skip


class NewRow(NamedTuple):
    row: GridRow
    forecast: list[float] | None
    is_surprise: bool


@dataclass
class Rehearsal:
    """`standing` is the campaign's when this was tried, and `stored` is set once it is carried out."""

    campaign: Path
    order: Order
    standing: object
    recording: Recording
    rows: list[NewRow]
    stored: Recording | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def store(self) -> Recording:
        """Once, though two tabs may ask, and only if it would still do what was shown."""
        with self._lock, closing(Store.open(self.campaign)) as store:
            with store.reading():
                if self.stored and self.stored.number in store.recordings():
                    return self.stored
                if self.stored or _standing(store) != self.standing:
                    raise InvalidInputError("the campaign has changed since this check; go back, and check again")
            self.stored = self.order.carry_out(Campaign(store))
            return self.stored


def rehearse(path: Path, order: Order) -> Rehearsal:
    with closing(Store.open(path)) as store, store.moving_to_memory():
        with store.reading():
            space, standing = load_space(store), _standing(store)
            forecasts = {t.name: t.forecast for plate in plates_of(store).values() for t in plate.trials}
        recording = order.carry_out(Campaign(store))
        results = Campaign(store).results()
    rows, is_new = result_rows(results, space), (results["recording"] == recording.number).tolist()
    expected = [forecasts.get(row.trial) for row in rows]
    surprises = _surprises([value_of(row.stored[0]) for row in rows], expected, Scale(space.readouts[0]))
    return Rehearsal(path, order, standing, recording, list(compress(map(NewRow, rows, expected, surprises), is_new)))


def _standing(store: Store) -> object:
    return status_of(store), list(store.recordings()), [trial.id for trial in store.pending()], store.removals()


def _surprises(results: list[float | None], forecasts: list[list[float] | None], scale: Scale) -> list[bool]:
    """Which are far from their own forecast, or from all the other results."""
    values = scale.to_model(np.array(results, float))
    mean, low, high = scale.to_model(np.array([own or [np.nan] * 3 for own in forecasts]).reshape(-1, 3)).T
    is_far = np.abs(values - mean) > _SURPRISE * np.maximum(np.abs(high - mean), np.abs(mean - low))
    is_far[~np.isnan(values)] |= far_values(values[~np.isnan(values)])
    return is_far.tolist()
