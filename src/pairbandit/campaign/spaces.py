"""Saving and loading a campaign's search space and its question."""

import json
from dataclasses import asdict

import numpy as np

from pairbandit.campaign.store import SIDES, FactorRow, Store
from pairbandit.searchspace.factors import Factor
from pairbandit.searchspace.question import Question
from pairbandit.searchspace.readouts import Readout
from pairbandit.searchspace.space import Side, Space
from pairbandit.tables.encoding import Encoding


def load_space(store: Store) -> Space:
    factors = [(row.side, _factor(store, row)) for row in store.factors()]
    left, right = (
        Side(side, [factor for own, factor in factors if own == side], np.array(store.items(side), np.int64))
        for side in SIDES
    )
    return Space((left, right), [Readout(**fields) for fields in store.setting("readouts")])


def save_space(store: Store, space: Space) -> None:
    """Store the factors and readouts, and any new levels and items. Stored levels and items are left as they are."""
    sides = [side.name for side in space.sides for _ in side.factors]
    for number, (side, factor) in enumerate(zip(sides, space.factors)):
        encoding = json.dumps([factor.encoding.id_column, factor.encoding.rules])
        store.add_factor(FactorRow(number, side, factor.name, encoding, factor.numbers))
        store.add_levels(
            (number, row, factor.ids[row], factor.features[row].astype("<f8").tobytes(), json.dumps(factor.cells[row]))
            for row in range(store.level_counts(number)[1], len(factor.ids))
        )
    for own in space.sides:
        store.add_items(own.name, own.levels.tolist())
    store.configure(readouts=[_stated(readout) for readout in space.readouts])


def load_question(store: Store) -> Question:
    return Question(**store.setting("question"))


def save_question(store: Store, question: Question) -> None:
    store.configure(question=_stated(question))


def _stated(settings: Readout | Question) -> dict[str, object]:
    return {
        key: value
        for key, value in asdict(settings).items()
        if (key, value) != ("scale", "linear")
        if value is not None
    }


def _factor(store: Store, row: FactorRow) -> Factor:
    ids, blobs, cells = zip(*store.levels(row.id))
    features = np.frombuffer(b"".join(blobs), "<f8").reshape(len(ids), len(blobs[0]) // 8)
    encoding = Encoding(*json.loads(row.encoding))
    return Factor(row.name, list(ids), features, encoding, list(map(json.loads, cells)), bool(row.numbers))
