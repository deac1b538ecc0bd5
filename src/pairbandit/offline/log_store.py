"""Reading the decision service's own log."""

import json
from functools import lru_cache

import numpy as np

from pairbandit._types import Array
from pairbandit.arms.items import Items
from pairbandit.arms.named_features import NamedFeatures
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError
from pairbandit.events.allocation import allocations_in
from pairbandit.events.catalogue import Listing, Restrictions
from pairbandit.events.clock import moment
from pairbandit.events.entries import history
from pairbandit.events.opening import existing
from pairbandit.events.schema import CHOSEN
from pairbandit.offline.log import Log

#: A version of the catalogue, and the JSON of a filter on it.
_Stock = tuple[int, str | None]


def read_store(address: str) -> Log:
    """Read the decisions that the service's policy chose, up to the first that still waits for a reward.

    Stretches that a retraining skipped are left out. Each item has the last features that it had in those decisions.
    """
    users: dict[tuple[str | None, str], int] = {}
    offers: dict[tuple[_Stock, str | None], int] = {}
    listings: dict[str, Listing] = {}
    columns: dict[str, int] = {}
    in_stock: dict[_Stock, Array] = {}  # the columns on offer, as packed bits
    entries = []
    with existing(address) as database, database.reading() as connection:
        clock, skips = moment(connection).clock, allocations_in(connection).serving.skips
        for whole, shelf, restrictions in history(connection):
            if (entry := whole.without(skips)) is None or (own := entry.decision).origin != CHOSEN:
                continue
            if entry.is_waiting(clock):
                break  # of the later decisions, mostly the clicked ones are complete, which would bias the mean
            filtered = Restrictions(where=restrictions.where)
            if (stock := (own.catalogue, filtered.written())) not in in_stock:
                listings |= shelf.catalogue.listings
                columns |= {name: place for place, name in enumerate(listings)}
                names = set(shelf.offered(filtered)) if filtered.where else shelf.catalogue.listings
                in_stock[stock] = np.packbits([name in names for name in columns])
            user = users.setdefault((own.user_id, own.user_features), len(users))
            offer = offers.setdefault((stock, restrictions._replace(where=None).written()), len(offers))
            for item, (sent, _) in zip(entry.items, entry.outcomes()):
                reward = own.default_reward if sent is None else sent
                entries.append((user, columns[item.item_id], reward, item.propensity, item.place, offer))
    if len(entries) < 2:
        raise InvalidInputError(f"{database.name} has too few decisions whose wait is over to judge a policy by")
    listed = list(offers)

    @lru_cache(16)
    def items_of(offer: int) -> Array | None:
        stock, written = listed[offer]
        allowed = np.unpackbits(in_stock[stock], count=len(columns))
        only, exclude, *_ = Restrictions.read(written)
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
