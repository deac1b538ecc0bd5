"""Reading the decision service's own log."""

import json
from functools import lru_cache

import numpy as np

from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.named_features import Flat, NamedFeatures
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError
from pairbandit.events.catalogue import Restrictions
from pairbandit.events.decisions import moment
from pairbandit.events.history import history
from pairbandit.events.opening import existing
from pairbandit.events.schema import CHOSEN
from pairbandit.offline.log import Log


def read_store(address: str) -> Log:
    """The policy's own choices, up to the first that still waits for its reward. Items have their last features."""
    users: dict[tuple[str | None, str], int] = {}
    offers: dict[tuple[int, str | None], int] = {}
    features: dict[str, Flat] = {}
    columns: dict[str, int] = {}
    in_stock: dict[int, Array] = {}  # by version, as packed bits
    entries = []
    with existing(address) as database, database.reading() as connection:
        time = moment(connection)[1]
        for row, catalogue in history(connection):
            if row.origin != CHOSEN:
                continue
            if row.reward is None and row.deadline > time:
                break  # later ones would count if they were clicked, and not if they were not
            if row.catalogue not in in_stock:
                features |= catalogue.features
                columns |= {name: place for place, name in enumerate(features)}
                in_stock[row.catalogue] = np.packbits([name in catalogue.features for name in columns])
            user = users.setdefault((row.user_id, row.user_features), len(users))
            offer = offers.setdefault((row.catalogue, row.restrictions), len(offers))
            reward = row.default_reward if row.reward is None else row.reward
            entries.append((user, columns[row.item_id], reward, row.propensity, row.place, offer))
    if len(entries) < 2:
        raise InvalidInputError(f"{database.name} has too few decisions whose wait is over to judge a policy by")
    listed = list(offers)

    @lru_cache(16)
    def items_of(offer: int) -> Array | None:
        version, written = listed[offer]
        allowed, (only, exclude) = np.unpackbits(in_stock[version], count=len(columns)), Restrictions.read(written)
        allowed[[columns[name] for name in exclude if name in columns]] = 0
        kept = np.flatnonzero(allowed)
        if only is not None:
            return np.intersect1d(kept, np.array([columns[name] for name in only if name in columns], np.int64))
        return None if allowed.all() else kept

    left = Items._arrivals(NamedFeatures([json.loads(own) for _, own in users]), [name for name, _ in users])
    rows, shown, rewards, propensities, places, which = map(np.array, zip(*entries))
    return Log(
        PairArms(left, Items(list(features.values()), features)),
        rows,
        shown,
        rewards,
        propensities,
        places,
        which,
        items_of,
    )
