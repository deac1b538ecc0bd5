"""A worker's copy of the allocation in force, and of its variants' models."""

import logging
import threading
import time
from typing import NamedTuple

from pairbandit.arms.items import Items
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import PairBanditError
from pairbandit.events.allocation import Allocation, allocations_in
from pairbandit.events.database import Database, UnavailableError
from pairbandit.events.shelf import Shelf
from pairbandit.events.snapshots import stored_models
from pairbandit.policies.base import BasePolicy
from pairbandit.policies.uniform import Uniform

#: Seconds between looks for new snapshots.
_POLL = 0.25


class Served(NamedTuple):
    """An allocation, with the policy of each of its models by number. The key None has uniform choice."""

    allocation: Allocation
    policies: dict[int | None, BasePolicy]

    def policy_of(self, variant: str) -> BasePolicy:
        return next(self.policies[own.model] for own in self.allocation.variants if own.name == variant)


class ServedModels:
    """Keeps `current` up to date. It is replaced whole, and is None until `refresh` first succeeds."""

    def __init__(self, database: Database, shelf: Shelf) -> None:
        self._database, self._shelf = database, shelf
        self.current: Served | None = None
        self._snapshots: dict[int, str | None] = {}
        self._uniform, self._loading = Uniform(), threading.Lock()

    def follow_snapshots(self) -> None:
        """Load each new snapshot. This never returns, so run it in a thread of its own."""
        while True:
            time.sleep(_POLL)
            self.refresh()

    def refresh(self) -> None:
        """Load whatever is new. If that fails, the present policies stay in use."""
        try:
            with self._loading:
                self._load()
        except UnavailableError:
            pass
        except PairBanditError as error:
            logging.getLogger("pairbandit").error("%s", error)

    def _load(self) -> None:
        with self._database.reading() as connection:
            allocation, stored = allocations_in(connection).serving, stored_models(connection)
            names = {number: stored[number].snapshot for number in allocation.models}
            new = {own: stored[own].loaded(connection) for own, _ in names.items() - self._snapshots.items()}
        if items := self._shelf.items:
            for policy in new.values():
                policy.select(PairArms(Items([{}]), items))  # fill its caches, so that no request waits for that
        known = (self.current.policies if self.current else {}) | new
        self.current = Served(allocation, {None: self._uniform, **{number: known[number] for number in names}})
        self._snapshots = names
