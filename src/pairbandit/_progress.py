"""Progress bars, on standard error."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

    from pairbandit._types import OnProgress

#: Work that ends within this many seconds shows no progress.
_QUICK = 2.0
#: The seconds between two lines of progress, when standard error is not a terminal.
_BETWEEN_LINES = 5.0


@contextmanager
def reporting(progress: bool | OnProgress, label: str) -> Iterator[OnProgress]:
    """Yield a function to call with (done, total).

    If `progress` is a function, that is the one. If it is True the function updates a bar, and if False it does
    nothing.
    """
    if callable(progress):
        yield progress
    elif not progress:
        yield lambda done, total: None
    else:
        with _bar(transient=False) as bar:
            task = bar.add_task(label, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def reporting_if_slow(progress: bool | OnProgress, label: str) -> Iterator[OnProgress]:
    """Work like `reporting`, but show nothing for quick work. Without a terminal, write a line now and then."""
    if callable(progress) or not progress:
        with reporting(progress, label) as report:
            yield report
    elif not sys.stderr.isatty():
        due = time.monotonic() + _QUICK

        def write(done: int, total: int) -> None:
            nonlocal due
            if time.monotonic() > due:
                print(f"{label}: {done:,} of {total:,}", file=sys.stderr, flush=True)
                due = time.monotonic() + _BETWEEN_LINES

        yield write
    else:
        bar = _bar(transient=True)
        task, timer = bar.add_task(label, total=None), threading.Timer(_QUICK, bar.start)
        timer.start()
        try:
            yield lambda done, total: bar.update(task, completed=done, total=total)
        finally:
            timer.cancel()
            timer.join()
            bar.stop()


def _bar(transient: bool) -> Progress:
    from rich import progress as bars
    from rich.console import Console

    text = bars.TextColumn("{task.description}", markup=False)
    columns = [bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn(), bars.TimeRemainingColumn()]
    return bars.Progress(text, *columns, console=Console(stderr=True), redirect_stdout=False, transient=transient)
