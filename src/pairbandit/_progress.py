"""Progress bars, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from pairbandit._types import OnProgress


@contextmanager
def reporting(progress: bool | OnProgress, label: str) -> Iterator[OnProgress]:
    """Yield the function to call with (done, total): the caller's own, a bar's, or one that does nothing."""
    if callable(progress):
        yield progress
    elif not progress:
        yield lambda done, total: None
    else:
        from rich import progress as bars
        from rich.console import Console

        columns = [bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn()]
        columns.append(bars.TimeRemainingColumn())
        text = bars.TextColumn("{task.description}", markup=False)
        with bars.Progress(text, *columns, console=Console(stderr=True), redirect_stdout=False) as bar:
            task = bar.add_task(label, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
