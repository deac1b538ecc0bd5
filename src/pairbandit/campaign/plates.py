"""Making a plate: having the planner choose its pairs, giving them wells and forecasts, and storing them."""

import json
from collections.abc import Iterable
from itertools import repeat

import numpy as np

from pairbandit import _checks
from pairbandit._types import Array, OnProgress
from pairbandit.campaign.history import load_snapshot
from pairbandit.campaign.spaces import load_space, save_space
from pairbandit.campaign.store import Layout, Store, TrialRow
from pairbandit.campaign.trial_names import trial_number
from pairbandit.errors import InvalidInputError, TooLargeError
from pairbandit.ingest.headers import FORECAST_HEADERS
from pairbandit.planning.fits import Method
from pairbandit.planning.plates import MAX_PLATE, USUAL_PLATE, PlateRequest, planned_pairs, shortlisted
from pairbandit.planning.snapshot import Snapshot
from pairbandit.searchspace.selection import listed
from pairbandit.tables.wells import well_name, well_names


def layout_of(wells: int | None, controls: int | str | Iterable[str]) -> Layout | None:
    """Return the layout of a plate of this size. If `controls` is a number, they take the last wells."""
    if wells is None:
        if controls:
            raise InvalidInputError("wells for controls need a plate's size: give wells too", argument="controls")
        return None
    names = well_names(_checks.whole_number("wells", wells))
    if not isinstance(controls, Iterable):
        return Layout(len(names), names[max(len(names) - _checks.whole_number("controls", controls, least=0), 0) :])
    given = [part.strip() for entry in listed(controls) for part in str(entry).split(",")]
    for text in given:
        if well_name(text) not in names:
            raise InvalidInputError(
                f"a plate of {wells} has no well {text!r}; its wells are A1 to {names[-1]}", argument="controls"
            )
    return Layout(len(names), [name for name in names if name in set(map(well_name, given))])


def pairs_for(count: int | None, replicates: int, layout: Layout | None) -> int:
    """Return the number of distinct pairs that make `count` trials. By default the trials fill the plate."""
    room = layout and layout.wells - len(layout.controls)
    if count is None:
        count = max((USUAL_PLATE if room is None else room) // replicates, 1) * replicates
    if _checks.whole_number("the number of pairs", count) > MAX_PLATE:
        raise TooLargeError(f"a plate of {count:,} pairs is past the limit of {MAX_PLATE:,}")
    if layout and room is not None and count > room:
        beside = f" beside its {len(layout.controls)} controls" * bool(layout.controls)
        raise InvalidInputError(f"a plate of {layout.wells} wells holds {room} trials{beside}, not {count}")
    if count % replicates:
        raise InvalidInputError(f"{count} trials cannot be split into pairs with {replicates} replicates each")
    return count // replicates


def add_plate(
    store: Store, method: Method, request: PlateRequest, layout: Layout | None, on_progress: OnProgress
) -> tuple[int, int]:
    """Choose a batch and store its trials. Return its number, and how many of its trials repeat an earlier pair.

    No lock is held while the batch is chosen. If another command has meanwhile taken one of its pairs, or removed a
    level or a readout, the batch is chosen again.
    """
    while True:
        with store.reading():
            state, removals = load_snapshot(store, method), store.removals()
        state = shortlisted(state, request)
        pairs = np.repeat(planned_pairs(state, request, on_progress), request.replicates, axis=0)
        # Shuffle the wells, or a cold edge or a slow hour would pass for the effect of the reagents there.
        pairs = np.random.default_rng(state.seed).permutation(pairs)
        wells = [name for name in well_names(layout.wells) if name not in layout.controls] if layout else repeat(None)
        forecasts = _forecasts(state, pairs)
        with store.writing():
            if store.removals() != removals:
                continue
            # The rows of a searched side's new items are only settled now.
            space, stored = load_space(store).with_settings(state.space.settings_of(pairs))
            now, batch = load_snapshot(store, method, space), store.last_batch() + 1
            if not (now.untried()[*stored.T] | (now.repeatable()[*stored.T] & state.repeatable()[*pairs.T])).all():
                continue
            save_space(store, space)
            trials = []
            for (row, column), well, forecast in zip(stored.tolist(), wells, forecasts):
                predicted, sd = forecast.pop("predicted", None), forecast.pop("sd", None)
                trials.append(TrialRow(None, batch, row, column, well, predicted, sd, json.dumps(forecast)))
            store.add_batch(trials, layout)
            return batch, int(np.count_nonzero(~state.untried()[*pairs.T]))


def set_given_up(store: Store, names: Iterable[str], given_up: bool) -> int:
    """Give up pending trials, or make those that were given up pending again. Returns how many."""
    allowed = {trial.id for trial in (store.pending() if given_up else store.given_up())}
    numbers = {trial_number(name) or 0: name for name in names}
    for number, name in numbers.items():
        if number not in allowed:
            raise InvalidInputError(f"{name!r} is not {'a pending trial' if given_up else 'a trial that was given up'}")
    store.set_cancelled(numbers, given_up)
    return len(numbers)


def name_plate(store: Store, batch: int, name: str) -> None:
    if not 0 < batch <= store.last_batch():
        raise InvalidInputError(f"there is no plate {batch}", argument="batch")
    store.configure(plate_names=[own for own in (store.plate_names() | {batch: name.strip()}).items() if own[1]])


def forecast_headers(readout: int, name: str) -> list[str]:
    return [f"{kind} {name}" if readout else kind for kind in FORECAST_HEADERS]


def _forecasts(state: Snapshot, pairs: Array) -> list[dict[str, float]]:
    """Return each pair's forecasts by column header, for the readouts that have results."""
    columns: dict[str, list[float]] = {}
    can_forecast = state.policy_predicts or not state.method.baseline
    for index in state.space.learned if can_forecast else ():
        if index in state.findings.readouts:
            estimate = state.fits.next_results(index, pairs) if index else state.next_results(pairs)
            headers = forecast_headers(index, state.space.readouts[index].name)
            columns |= {header: values.tolist() for header, values in zip(headers, estimate)}
    return [{header: values[row] for header, values in columns.items()} for row in range(len(pairs))]
