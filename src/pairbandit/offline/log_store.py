"""Reading the decision service's own log."""

import json
from functools import lru_cache

import numpy as np

from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.named_features import NamedFeatures
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError
from pairbandit.events.catalogue import Listing, Restrictions
from pairbandit.events.clock import moment
from pairbandit.events.entries import history
from pairbandit.events.opening import existing
from pairbandit.events.schema import CHOSEN
from pairbandit.offline.log import Log


def read_store(address: str) -> Log:
    """Read the decisions that the service's policy chose, up to the first that still waits for a reward.

    Each item has the last features that it had in those decisions.
    """
    users: dict[tuple[str | None, str], int] = {}
    offers: dict[tuple[int, str | None], int] = {}
    listings: dict[str, Listing] = {}
    columns: dict[str, int] = {}
    in_stock: dict[int, Array] = {}  # for each version of the catalogue, the columns on offer, as packed bits
    entries = []
    with existing(address) as database, database.reading() as connection:
        clock = moment(connection).clock
        for entry, catalogue in history(connection):
            if (own := entry.decision).origin != CHOSEN:
                continue
            if entry.is_waiting(clock):
                break  # of the later decisions, mostly the clicked ones are complete, which would bias the mean
            if own.catalogue not in in_stock:
                listings |= catalogue.listings
                columns |= {name: place for place, name in enumerate(listings)}
                in_stock[own.catalogue] = np.packbits([name in catalogue.listings for name in columns])
            user = users.setdefault((own.user_id, own.user_features), len(users))
            offer = offers.setdefault((own.catalogue, own.restrictions), len(offers))
            for item, (sent, _) in zip(entry.items, entry.outcomes()):
                reward = own.default_reward if sent is None else sent
                entries.append((user, columns[item.item_id], reward, item.propensity, item.place, offer))
    if len(entries) < 2:
        raise InvalidInputError(f"{database.name} has too few decisions whose wait is over to judge a policy by")
    listed = list(offers)

    @lru_cache(16)
    def items_of(offer: int) -> Array | None:
        version, written = listed[offer]
        allowed = np.unpackbits(in_stock[version], count=len(columns))
        only, exclude = Restrictions.read(written)
        allowed[[columns[name] for name in exclude if name in columns]] = 0
        kept = np.flatnonzero(allowed)
        if only is not None:
            return np.intersect1d(kept, np.array([columns[name] for name in only if name in columns], np.int64))
        return None if allowed.all() else kept

    left = Items.arrivals(NamedFeatures([json.loads(own) for _, own in users]), [name for name, _ in users])
    rows, shown, rewards, propensities, places, which = map(np.array, zip(*entries))
    features = [json.loads(listing.features) for listing in listings.values()]
    right = Items(features, listings, values=[listing.value for listing in listings.values()])
    return Log(PairArms(left, right), rows, shown, rewards, propensities, places, which, items_of, bool(places.any()))
