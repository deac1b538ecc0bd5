"""Running a form's work in a background thread, and only once however often the form is sent."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pairbandit._warnings import collected_warnings
from pairbandit.app.forms import Form, FormError
from pairbandit.errors import PairBanditError, Read

_TICKETS_SHOWN = 50


class Outcome(NamedTuple):
    """The page to go to after a job, and the message to show there. A `draft` is what that page offers to store."""

    address: str
    message: str = ""
    draft: object = None


class Progress(NamedTuple):
    """How far some work has come. While `done` is 0, its length is unknown."""

    title: str
    seconds: float
    done: int
    total: int


@dataclass
class Job:
    """The work of one submitted form. It ends with either an `outcome` or `problems`.

    Attributes:
        back: The address of the form's page, which shows the problems.
        problems: A message for each field at fault.
        blocks: The blocks of an export that the form offers to choose from.
        is_done: Whether the work has taken effect. For a job that made a draft, that is once the draft is stored.
    """

    title: str
    form: Form
    back: str
    outcome: Outcome | None = None
    problems: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    blocks: Sequence[Read] = ()
    is_done: bool = False
    key: str = field(default_factory=lambda: secrets.token_hex(16))
    counts: tuple[int, int] = (0, 0)
    started: float = field(default_factory=time.monotonic)
    finished: threading.Event = field(default_factory=threading.Event)

    @property
    def progress(self) -> Progress:
        return Progress(self.title, time.monotonic() - self.started, *self.counts)

    def advance(self, done: int, total: int) -> None:
        self.counts = done, total


Work = Callable[[Job], Outcome]


class Jobs:
    def __init__(self) -> None:
        self._by_key: dict[str, Job] = {}
        self._by_form: dict[str, Job] = {}
        self._lock = threading.Lock()

    def start(self, job: Job, work: Work) -> Job:
        """Start a job and return it. If the same form's earlier job is running or took effect, return that instead."""
        with self._lock:
            earlier = self._by_form.get(job.form.digest)
            if earlier and (not earlier.finished.is_set() or earlier.is_done):
                return earlier
            self._by_key[job.key] = self._by_form[job.form.digest] = job
        # A daemon thread is safe: each change to a campaign is one transaction, so the app may end in the middle.
        threading.Thread(target=_run, args=(job, work), daemon=True).start()
        return job

    def done_tickets(self) -> list[str]:
        """Return the tickets of the latest forms whose work is done, so that the browser can drop their drafts."""
        return [job.form.text("once") for job in list(self._by_key.values()) if job.is_done][-_TICKETS_SHOWN:]

    def get(self, key: str | None) -> Job | None:
        return self._by_key.get(key or "")

    def running(self) -> list[Job]:
        return [job for job in list(self._by_key.values()) if not job.finished.is_set()]


def _explanation(error: Exception) -> str:
    """Word an error that no field is to blame for, and log it if it is unexpected."""
    if isinstance(error, PairBanditError | OSError):
        return error.cause if isinstance(error, PairBanditError) else str(error)
    if isinstance(error, MemoryError):
        return "the computer ran out of memory"
    logging.getLogger("pairbandit").error("The app met a fault of its own", exc_info=error)
    return "the app met a fault of its own; the window that it was started from has the details"


def _run(job: Job, work: Work) -> None:
    try:
        with collected_warnings(job.warnings):
            job.outcome = work(job)
        job.is_done = job.outcome.draft is None
    except FormError as error:
        job.problems, job.blocks = error.by_field, error.blocks or job.blocks
    except Exception as error:
        job.problems = {"": _explanation(error)}
    finally:
        job.finished.set()
