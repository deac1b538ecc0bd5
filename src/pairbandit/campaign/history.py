"""Loading from a campaign's file all that the planner needs."""

import numpy as np

from pairbandit.campaign.policy import method_of
from pairbandit.campaign.spaces import load_question, load_space
from pairbandit.campaign.store import Store
from pairbandit.ingest.headers import PLATE_HEADERS
from pairbandit.planning.fits import Method
from pairbandit.planning.history import History
from pairbandit.planning.plate_names import ControlReading, PlateRecords
from pairbandit.planning.snapshot import Snapshot
from pairbandit.searchspace.findings import Findings
from pairbandit.searchspace.space import Space
from pairbandit.tables.layout import folded

#: Wells are loaded for only this many of the latest runs, which is enough for the plates that the report draws.
_MOST_WELLS = 20_000


def load_snapshot(store: Store, own: Method | None = None, space: Space | None = None) -> Snapshot:
    """Load the campaign's present state.

    `own` has the user's surrogate and acquisition function, which no file holds. `space` is the stored search space
    with more items, if it is to stand in for that.
    """
    rows = np.vstack([np.empty((0, 8)), *(np.array(chunk, float) for chunk in store.results_with_plates())])
    runs, batches = rows[:, 5:7].T.astype(np.int64)
    records = PlateRecords(
        store.notes_titled([title for title in store.note_titles() if folded(title) in PLATE_HEADERS]),
        dict(store.run_origins()),
        [ControlReading(c.batch, c.origin or 0, c.plate, c.well, c.name, c.readout, c.value) for c in store.controls()],
    )
    history = History(
        space or load_space(store), load_question(store), Findings.from_rows(rows[:, :5]), runs, batches,
        seed=store.setting("seed"),
        next_batch=store.last_batch() + 1,
        repeats=store.setting("repeats"),
        plate_records=records,
        pending=np.array([(trial.left_row, trial.right_row) for trial in store.pending()], np.int64).reshape(-1, 2),
        forbidden_pairs=np.array(store.forbidden_pairs(), np.int64).reshape(-1, 2),
        forbidden_levels=store.forbidden_levels(),
        retired=store.retired(),
        related=[Findings.from_rows(store.related(screen)) for screen in store.related_counts()],
        last_plate_size=store.last_batch_size(),
        plate_sizes={batch: layout.wells for batch, layout in store.layouts().items()},
        wells=store.latest_wells(_MOST_WELLS),
    )  # fmt: skip
    return Snapshot(history, method_of(store.setting("policy"), own or Method()))
