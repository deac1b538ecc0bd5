"""Windows of time: as users write them, and as the buckets in which the log's totals are stored."""

import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from pairbandit.errors import InvalidInputError

DAY = 86_400
#: Totals are stored in buckets of each of these lengths, in seconds. Each length is a multiple of the one before, so
#: any window is covered by a few dozen buckets.
SPANS = (10, 60, 600, 3600, DAY, 32 * DAY)
#: A time in the 2200s, which is the end of a window that has no other.
END = 3000 * SPANS[-1]
_UNITS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": DAY, "w": 7 * DAY}
_AGE = re.compile(rf"(\d+(?:\.\d+)?) ?(?!(?-i:M)$)({'|'.join(_UNITS)})", re.IGNORECASE)  # 1M might be a month
_SECONDS = re.compile(r"(0|\d{9,})(\.\d*)?")  # fewer digits are a year or a date
_DATE = re.compile(r"\d{4}-?\d\d-?\d\d")


class Window(NamedTuple):
    """The times from `since` up to, but not including, `until`. Both are in seconds since 1970."""

    since: float = 0.0
    until: float = END

    def holds(self, time: float) -> bool:
        return self.since <= time < self.until

    def inner(self, span: int) -> "Window":
        """Return the part that whole buckets of this span cover. If there is none, its `until` is not after `since`."""
        return Window(math.ceil(self.since / span) * span, math.floor(self.until / span) * span)

    def outer(self, span: int) -> "Window":
        """Return the window widened to whole buckets of this span."""
        return Window(math.floor(self.since / span) * span, math.ceil(self.until / span) * span)

    def pieces(self, spans: tuple[int, ...] = SPANS) -> Iterator[tuple[int | None, "Window"]]:
        """Split the window into runs of buckets, as long as they can be, and yield each run with its buckets' span.

        What is left at either end, being shorter than any bucket, has the span None.
        """
        if self.until <= self.since:
            return
        if not spans:
            yield None, self
        elif (inner := self.inner(spans[-1])).since < inner.until:
            yield spans[-1], inner
            yield from Window(self.since, inner.since).pieces(spans[:-1])
            yield from Window(inner.until, self.until).pieces(spans[:-1])
        else:
            yield from self.pieces(spans[:-1])

    def __str__(self) -> str:
        return f"{in_words(self.since)} to {in_words(self.until)} UTC"


def in_words(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%d %H:%M:%S")


def window_between(since: str | None, until: str | None, now: float) -> Window:
    """Read the two ends of a window, either of which may be missing. A date alone, as the end, includes its day."""
    start = _time("since", since.strip(), now) if since else 0.0
    end = _time("until", until.strip(), now) + DAY * bool(_DATE.fullmatch(until.strip())) if until else END
    if end <= start:
        raise InvalidInputError(f"the end must come after the start, unlike {Window(start, end)}", argument="until")
    return Window(start, min(end, END))


def _time(argument: str, text: str, now: float) -> float:
    """Read an ISO 8601 time, which is in UTC unless it has an offset, or seconds since 1970, or an age such as 2h."""
    try:
        if age := _AGE.fullmatch(text):
            time = max(now - float(age[1]) * _UNITS[age[2].lower()], 0.0)
        elif _SECONDS.fullmatch(text):
            time = float(text)
        else:
            # In a URL, the plus of an offset arrives as a space.
            moment = datetime.fromisoformat(re.sub(r"(:[\d.]+) (\d\d:?\d\d)$", r"\1+\2", text.upper()))
            time = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        time = math.nan
    if not 0 <= time < END:
        raise InvalidInputError(
            f"{text[:50]!r} is not a time; write one like 2026-03-01T14:00Z, seconds since 1970, or an age such as "
            "90m, 24h or 7d",
            argument=argument,
        )
    return time
