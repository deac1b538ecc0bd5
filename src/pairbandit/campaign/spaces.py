"""Saving and loading a campaign's search space and its question.

The tables hold the factors, levels and items. The setting "space" holds whatever else there is to say, if anything.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from pairbandit.campaign.store import SIDES, FactorRow, Store
from pairbandit.errors import TooLargeError
from pairbandit.models.surrogate import MAX_PAIRS
from pairbandit.searchspace.constraints import Constraint
from pairbandit.searchspace.factors import Factor
from pairbandit.searchspace.listing import classified
from pairbandit.searchspace.question import Question
from pairbandit.searchspace.ranges import Range
from pairbandit.searchspace.readouts import Readout
from pairbandit.searchspace.side import Side
from pairbandit.searchspace.space import Space
from pairbandit.tables.encoding import Encoding

#: The left items in use, times the right ones, may be this many. Only two searched sides can come near it.
_MOST_IN_USE = 4 * MAX_PAIRS


def load_space(store: Store) -> Space:
    more, sides = store.optional_setting("space", {}), []
    for name in SIDES:
        factors = []
        for row in (row for row in store.factors() if row.side == name):
            own = more.get("factors", {}).get(str(row.id), {})
            factors.append(store.cached((row, json.dumps(own)), partial(_factor, store, row, own)))
        items, seen = store.items(name), more.get("only_seen", {})
        levels = np.array(items, np.int64).reshape(len(items), len(factors))
        sides.append(Side(name, factors, levels, name in seen, frozenset(seen.get(name, ()))))
    constraints = [
        Constraint(tuple(own["factors"]), tuple(own["weights"]), own["relation"], own["bound"], own["mixture"])
        for own in more.get("constraints", ())
    ]
    readouts = [Readout(**fields) for fields in store.setting("readouts")]
    return classified(Space((sides[0], sides[1]), readouts, constraints, more.get("symmetric", False)))


def save_space(store: Store, space: Space) -> None:
    """Store the factors, rules and readouts, and any new levels and items. Stored levels and items stay as they are."""
    if space.shape[0] * space.shape[1] > _MOST_IN_USE:
        raise TooLargeError(
            f"trials and results would then use {space.shape[0]:,} left and {space.shape[1]:,} right items, whose "
            f"product is past the limit of {_MOST_IN_USE:,}"
        )
    sides = [side.name for side in space.sides for _ in side.factors]
    for number, (side, factor) in enumerate(zip(sides, space.factors)):
        encoding = json.dumps([factor.encoding.id_column, factor.encoding.rules])
        store.add_factor(FactorRow(number, side, factor.name, encoding, factor.numbers))
        if new := range(store.level_counts(number)[1], len(factor.ids)):
            store.add_levels(
                (
                    number,
                    row,
                    factor.ids[row],
                    factor.features[row].astype("<f8").tobytes(),
                    json.dumps(factor.cells[row]),
                )
                for row in new
            )
    for own in space.sides:
        store.add_items(own.name, own.levels.tolist())
    store.configure(readouts=[_stated(readout) for readout in space.readouts])
    if (more := _more_about(space)) != store.optional_setting("space", {}):
        store.configure(space=more)


def _more_about(space: Space) -> dict[str, Any]:
    factors = {
        str(place): {"range": own.range and asdict(own.range), "unlisted": sorted(own.unlisted)}
        for place, own in enumerate(space.factors)
        if own.range or own.unlisted
    }
    constraints = [
        {"factors": list(own.places), "weights": list(own.weights), "relation": own.relation, "bound": own.bound,
         "mixture": own.mixture, "text": own.text(space.factors)}
        for own in space.constraints
    ]  # fmt: skip
    seen = {side.name: sorted(side.unlisted) for side in space.sides if side.only_seen}
    more = {"factors": factors, "constraints": constraints, "only_seen": seen, "symmetric": space.symmetric}
    return {key: value for key, value in more.items() if value}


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


class _Cells(Sequence[dict[str, str]]):
    """The rows of a factor's table, each parsed only when it is needed."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts

    def __len__(self) -> int:
        return len(self._texts)

    def __iter__(self) -> Iterator[dict[str, str]]:
        return map(json.loads, self._texts)

    def __getitem__(self, row: Any) -> Any:
        return list(map(json.loads, self._texts[row])) if isinstance(row, slice) else json.loads(self._texts[row])


def _factor(store: Store, row: FactorRow, more: dict[str, Any]) -> Factor:
    ids, blobs, cells = zip(*store.levels(row.id))
    features = np.frombuffer(b"".join(blobs), "<f8").reshape(len(ids), len(blobs[0]) // 8)
    encoding, amounts = Encoding(*json.loads(row.encoding)), Range(**more["range"]) if more.get("range") else None
    unlisted = frozenset(more.get("unlisted", ()))
    return Factor(row.name, list(ids), features, encoding, _Cells(cells), bool(row.numbers), amounts, unlisted)
