"""Choosing a plate, and listing the trials that await results."""

from typing import Any

import numpy as np
import pandas as pd

from pairbandit import _checks
from pairbandit._types import Array
from pairbandit.campaign.lists import indexes
from pairbandit.campaign.recording import trial_name
from pairbandit.campaign.snapshot import Snapshot
from pairbandit.campaign.store import Store
from pairbandit.errors import InvalidInputError, TooLargeError
from pairbandit.policies.protocol import capabilities_of

MAX_PLATE = 5000


def add_plate(store: Store, count: int, left: Array | None, right: Array | None, **caps: int | None) -> int:
    """Choose a batch, and store its trials. Returns its number.

    The choosing holds no lock. If another command has meanwhile taken one of the pairs, it starts again.
    """
    if _checks.whole_number("the number of pairs", count) > MAX_PLATE:
        raise TooLargeError(f"a plate of {count:,} pairs is past the limit of {MAX_PLATE:,}")
    while True:
        with store.reading():
            state = Snapshot(store)
        places, guesses = _chosen(state, count, left, right, **caps)
        with store.writing():
            now = Snapshot(store)
            if _free(now, _allowed(now, left, right))[*places.T].all():
                store.each(
                    "INSERT INTO trials (batch, left_row, right_row, predicted, sd) VALUES (?, ?, ?, ?, ?)",
                    ((now.batch, *place, *guess) for place, guess in zip(places.tolist(), guesses)),
                )
                return now.batch


def withdraw(store: Store, batch: int) -> None:
    with store.writing():
        store.rows("DELETE FROM trials WHERE id IN (SELECT id FROM pending WHERE batch = ?)", batch)


def _allowed(state: Snapshot, left: Array | None, right: Array | None) -> Array:
    allowed = state.in_play(left, right)
    if not state.repeats:
        allowed[*np.vstack([state.tried, state.failed]).T] = False
    return allowed


def _free(state: Snapshot, allowed: Array) -> Array:
    free = allowed.copy()
    free[*state.pending.T] = False
    return free


def _chosen(state: Snapshot, count: int, left: Array | None, right: Array | None, **caps: int | None) -> Any:
    allowed = _allowed(state, left, right)
    free = _free(state, allowed)
    if free.sum() < count:
        raise InvalidInputError(
            f"only {free.sum():,} pairs are left to suggest, not {count:,}; "
            "the others are recorded, pending, forbidden, or of items that are retired or not chosen"
        )
    rows, columns = np.flatnonzero(allowed.any(axis=1)), np.flatnonzero(allowed.any(axis=0))
    barred = np.nonzero(~allowed[np.ix_(rows, columns)])
    arms = state.arms.restrict(left=rows, right=columns, exclude=np.column_stack([rows[barred[0]], columns[barred[1]]]))
    policy = state.trained()
    chosen = policy.select_batch(arms, count, pending=list(map(tuple, state.pending.tolist())), **caps)
    places = np.array([(pair.left, pair.right) for pair in chosen])
    guesses: Any = [(None, None)] * len(places)
    if len(state.rewards) and "predict" in capabilities_of(policy):
        guess = state.predicted(policy, places)
        guesses = zip(guess.mean.tolist(), guess.sd.tolist())
    return places, guesses


def pending_plate(store: Store, batch: int | None) -> Any:
    left, right = indexes(store)
    query = "SELECT id, left_row, right_row, predicted, sd FROM pending WHERE batch = coalesce(?, batch) ORDER BY id"
    rows = [
        (trial_name(trial), left.ids[row], right.ids[column], _rounded(mean, sd), _rounded(sd, sd), np.nan)
        for trial, row, column, mean, sd in store.rows(query, batch)
    ]
    return pd.DataFrame(rows, columns=["trial", "left", "right", "predicted", "sd", "reward"])


def _rounded(value: float | None, sd: float | None) -> float:
    """To the fourth digit of its uncertainty."""
    if value is None or not sd:
        return np.nan if value is None else value
    return round(value, 3 - int(np.floor(np.log10(sd))))
