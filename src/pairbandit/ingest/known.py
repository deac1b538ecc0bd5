"""Reads a screen whose outcomes are already known, for backtests and measured problems."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pairbandit._types import EXACT, Array
from pairbandit.arms.items import Items
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError, TooLargeError
from pairbandit.ingest.crossed import Options
from pairbandit.ingest.measurements import Reading, read_measurements
from pairbandit.ingest.opening import Readouts, opened_screen
from pairbandit.searchspace.factors import is_table
from pairbandit.searchspace.findings import Findings
from pairbandit.searchspace.listing import keeping_to
from pairbandit.searchspace.readouts import Scale, readouts_from
from pairbandit.searchspace.side import Side
from pairbandit.searchspace.space import Space

MAX_PAIRS = 25_000_000


@dataclass(frozen=True)
class KnownScreen:
    """A search space with its known outcomes.

    `values` and `censoring` are indexed by readout, left item and right item. A value is NaN where there is none,
    or where the search space does not allow the pair.
    """

    space: Space
    values: Array
    censoring: Array

    @cached_property
    def arms(self) -> PairArms:
        """The pairs that have an outcome of the first readout."""
        return self.space.arms.restrict(exclude=np.argwhere(~self.space.once(~np.isnan(self.values[0]))))

    def findings(self, cells: Array) -> Findings:
        """Return the measured readouts' outcomes at these cells, which are flat positions in the table of pairs."""
        learned, pairs = np.array(self.space.learned), np.column_stack(np.divmod(cells, self.space.shape[1]))
        readouts, pairs = np.repeat(learned, len(cells)), np.tile(pairs, (len(learned), 1))
        values, censoring = self.values[readouts, *pairs.T], self.censoring[readouts, *pairs.T]
        found = Findings(pairs, readouts, values, censoring, np.zeros(len(pairs), np.int64))
        return found.part(~np.isnan(found.values))


def known_screen(
    left: Any, right: Any, outcomes: Any, *, table: Any = None, readouts: Readouts = None, goal: str | None = None,
    options: Options | None = None, reading: Reading | None = None,
) -> KnownScreen:  # fmt: skip
    """Read a screen from its factors and their `outcomes`, or from one `table`.

    Replicates are averaged on their readout's scale. A pair counts as censored if all its replicates are censored in
    the same direction.
    """
    options, reading = options or Options(), reading or Reading()
    if (table is None) == (outcomes is None):
        raise InvalidInputError(
            "give either outcomes, for two lists of items, or one table with a column for each factor"
        )
    are_lists = all(isinstance(side, Items) or is_table(side) for side in (left, right)) and table is None
    has_items = isinstance(left, Items) or isinstance(right, Items)
    if are_lists and (has_items or (readouts is None and options == Options())):
        space = _space_of_lists(left, right, readouts, goal)
    else:
        space, flat = opened_screen(left, right, table, readouts, goal, options._replace(only_seen=False))
        outcomes = outcomes if flat is None else flat.rows
    read = read_measurements(outcomes, space, reading)
    space, findings = read.findings(space)
    # Only what has an outcome can be replayed, so there is nothing to search for.
    axes = [axis for axis, own in enumerate(space.sides) if own.factors and (own.has_coordinates or options.only_seen)]
    if axes and len(findings.values):
        settings = space.settings_of(findings.pairs)
        kept = np.vstack([settings, settings[:, ::-1]]) if space.symmetric else settings
        space, pairs = keeping_to(space, kept, axes).with_settings(settings)
        findings = findings._replace(pairs=pairs)
    shape = len(space.readouts), *space.shape
    values, censoring = np.empty(shape), np.zeros(shape, np.int8)
    for index, readout in enumerate(space.readouts):
        if index not in space.learned:
            values[index] = space.known(readout)
        elif index not in findings.readouts:
            raise InvalidInputError(f"{read.name} holds no outcome for {readout.name}")
        else:
            values[index], censoring[index] = _averaged(findings.of(index), Scale(readout), space.shape)
    if space.symmetric:
        values, censoring = np.fmax(values, values.swapaxes(1, 2)), np.maximum(censoring, censoring.swapaxes(1, 2))
    values[:, ~(space.allowed_pairs() & space.on_offer(0)[:, None] & space.on_offer(1))] = np.nan
    if np.isnan(values[0]).all():
        raise InvalidInputError(f"no outcome in {read.name} is of a {space.noun} that the search space allows")
    return KnownScreen(space, values, censoring)


def items_of(side: Any) -> Items:
    return side if isinstance(side, Items) else Items.from_table(side)


def _space_of_lists(left: Any, right: Any, readouts: Readouts, goal: str | None) -> Space:
    sides = Side.of_items("left", items_of(left)), Side.of_items("right", items_of(right))
    if (pairs := len(sides[0]) * len(sides[1])) > MAX_PAIRS:
        raise TooLargeError(f"a screen of {pairs:,} pairs is past the backtest's limit of {MAX_PAIRS:,}")
    return Space(sides, readouts_from("reward" if readouts is None else readouts, goal))


def _averaged(findings: Findings, scale: Scale, shape: tuple[int, int]) -> tuple[Array, Array]:
    cells, firsts, which, counts = np.unique(
        findings.pairs @ [shape[1], 1], return_index=True, return_inverse=True, return_counts=True
    )
    means = scale.from_model(np.bincount(which, scale.to_model(findings.values)) / counts)
    is_mixed = np.bincount(which, findings.censoring != findings.censoring[firsts][which]) > 0
    values, censoring = np.full(shape, np.nan), np.zeros(shape, np.int8)
    values.flat[cells] = np.where(counts == 1, findings.values[firsts], means)
    censoring.flat[cells] = np.where(is_mixed, EXACT, findings.censoring[firsts])
    return values, censoring
