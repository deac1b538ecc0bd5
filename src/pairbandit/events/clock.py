"""The service's clock, which measures the waits for rewards. It stands still while the service is down.

The learner stores the clock's reading several times a second, and each such write is a beat. After a beat the clock
runs with the database's clock, for one second at most. So a caller who could not deliver a reward during an outage
still has the rest of its wait.
"""

from typing import NamedTuple

from sqlalchemy import Connection, case, select

from pairbandit.events.database import now
from pairbandit.events.schema import state

_LONGEST_BEAT = 1.0
_SINCE_BEAT = now() - state.c.beat
CLOCK = state.c.clock + case((_SINCE_BEAT > _LONGEST_BEAT, _LONGEST_BEAT), (_SINCE_BEAT > 0, _SINCE_BEAT), else_=0.0)
#: The columns of the state that a beat updates, with their new values.
BEAT = {"clock": CLOCK, "beat": now()}
_MOMENT = select(state.c.catalogue, state.c.period, now(), CLOCK)


class Moment(NamedTuple):
    """The catalogue's version, the allocation's period, the database's time, and the service's clock."""

    catalogue: int
    period: int
    time: float
    clock: float


def moment(connection: Connection) -> Moment:
    return Moment(*connection.execute(_MOMENT).one())
