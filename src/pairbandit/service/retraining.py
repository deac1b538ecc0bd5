"""Waiting for a change of the allocation to take effect, and what `pairbandit retrain` does meanwhile."""

import time
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import Connection

from pairbandit.errors import InvalidInputError
from pairbandit.events.allocation import Allocation, allocations_in
from pairbandit.events.database import Database, UnavailableError
from pairbandit.events.learning import DeposedError
from pairbandit.events.reallocation import withdraw
from pairbandit.events.status import share_learned
from pairbandit.service.learner import publish_if_free

_POLL = 0.1


def is_in_force(connection: Connection, allocation: Allocation) -> bool:
    """Return whether the allocation is serving, or False if it is still wanted. Raises if another has replaced it."""
    serving, wanted = allocations_in(connection)
    if allocation == wanted:
        return False
    if allocation.period > serving.period or not allocation.models <= serving.models:
        raise InvalidInputError("another change to the variants replaced this one before its models were ready")
    return True


def carry_out(database: Database, allocation: Allocation, on_progress: Callable[[float], None]) -> None:
    """Return once the allocation is in force. A running service's learner trains its models, or else this process does.

    `on_progress` is given the share of the log that has been learned. Ctrl-C withdraws the change.
    """

    def report() -> None:
        with database.reading() as connection:
            on_progress(share_learned(connection, allocation))

    try:
        while True:
            with database.reading() as connection:
                if is_in_force(connection, allocation):
                    return
            with suppress(DeposedError, UnavailableError):
                if not publish_if_free(database, report):
                    report()
                    time.sleep(_POLL)
    except KeyboardInterrupt:
        with database.writing() as connection:
            withdraw(connection, allocation)
        raise
