"""Whether a worker can store requests, and the log of why it could not."""

import logging
import math
import time

from pairbandit.events.database import Database, UnavailableError
from pairbandit.events.opening import check_writable

#: In seconds: how long a passed check is reused, since anyone may ask for one, and how long a failed request makes the
#: worker unhealthy.
_CHECK_HOLDS, _FAILURE_HOLDS = 0.5, 2.0


class Health:
    def __init__(self, database: Database) -> None:
        self._database, self._checked, self._failed = database, -math.inf, -math.inf
        self._logged = ("", 0)

    def check(self) -> None:
        """Raise `UnavailableError` unless a small write succeeds and no request has just failed.

        A disk that is nearly full may accept the small write, and yet no request.
        """
        if time.monotonic() - self._checked > _CHECK_HOLDS:
            check_writable(self._database)
            self._checked = time.monotonic()
        if time.monotonic() - self._failed < _FAILURE_HOLDS:
            raise UnavailableError("a request has just failed")

    def note(self, cause: str, of_request: bool) -> None:
        """Log the cause of a 503, at most once a second. With `of_request`, it also fails the next health checks."""
        if of_request:
            self._failed = time.monotonic()
        if (entry := (cause, int(time.monotonic()))) != self._logged:
            logging.getLogger("pairbandit").error("Answered 503: %s", cause)
            self._logged = entry
