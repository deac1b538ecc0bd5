"""Making ids for decisions, in the service and in its client."""

import os
import time


def new_event_id() -> str:
    """Return 32 hex digits: the time in milliseconds, and then 80 random bits.

    Ids that rise with time go into the same page of the store's index, so a commit writes fewer pages.
    """
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(10).hex()}"
