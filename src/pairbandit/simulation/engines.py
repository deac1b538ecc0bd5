"""The engines that run a sweep's jobs: in this process, in local workers, or on a Dask cluster."""

import itertools
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from pairbandit import _checks
from pairbandit._threads import one_thread
from pairbandit.errors import FileAccessError, MissingExtraError
from pairbandit.simulation.job import Job, Outcome, perform

#: A function that runs jobs, and yields each job with its outcome as it ends.
Engine = Callable[[Iterable[Job]], Iterator[tuple[Job, Outcome]]]
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def engine_for(workers: int | None, scheduler: str | None) -> AbstractContextManager[Engine]:
    from joblib import cpu_count

    if scheduler is not None:
        return _cluster(scheduler)
    return _local(cpu_count() if workers is None else _checks.whole_number("workers", workers))


def _on_one_thread(job: Job) -> Outcome:
    """Run a job with one BLAS thread. More would compete with the other workers, and could change the rounding."""
    with one_thread():
        return perform(job)


def _completed(
    submit: Callable[[Job], Future[Outcome]], jobs: Iterator[Job], window: Callable[[], int], running: dict[Any, Job]
) -> Iterator[tuple[Job, Outcome]]:
    """Submit the jobs, and yield each with its outcome as it ends.

    At most `window()` are submitted at a time, so memory does not grow with their number. `running` maps each future to
    its job. If the pool breaks, the caller finds the unfinished jobs there.
    """
    while True:
        for job in itertools.islice(jobs, max(window() - len(running), 0)):
            running[None] = job  # so that it is not lost if the pool has just broken
            running[submit(job)] = running.pop(None)
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            error = future.exception()
            if isinstance(error, BrokenExecutor | CancelledError):
                raise error
            yield running.pop(future), Outcome(error=f"{type(error).__name__}: {error}") if error else future.result()


@contextmanager
def _local(workers: int) -> Iterator[Engine]:
    """Yield an engine that uses local processes. A job that kills its worker fails alone, and the others go on."""
    from joblib.externals.loky import ProcessPoolExecutor

    def new_pool() -> Any:
        return ProcessPoolExecutor(workers, initializer=_follow_parent, initargs=(os.getpid(),), env=_ONE_THREAD)

    if workers == 1:
        yield lambda jobs: ((job, _on_one_thread(job)) for job in jobs)
        return
    pool = new_pool()

    def submit(job: Job) -> Future[Outcome]:
        return pool.submit(_on_one_thread, job)

    def do(jobs: Iterable[Job]) -> Iterator[tuple[Job, Outcome]]:
        nonlocal pool
        waiting, running = iter(jobs), dict[Any, Job]()
        while True:
            try:
                yield from _completed(submit, waiting, lambda: 2 * workers, running)
                return
            except BrokenExecutor:
                pool = new_pool()
            while running:  # one of these killed its worker: find out which
                job = running.popitem()[1]
                try:
                    yield job, submit(job).result()
                except BrokenExecutor:
                    pool = new_pool()
                    yield job, Outcome(error="its worker process died")

    try:
        yield do
    finally:
        pool.shutdown(kill_workers=True)


def _follow_parent(parent: int) -> None:
    """Set up a worker to leave Ctrl-C to its parent, and to exit if the parent is killed."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)  # on Windows, os.getppid() goes on naming a dead parent
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Engine]:
    try:
        from distributed import Client
    except ImportError:
        raise MissingExtraError.naming("cluster", "Running on a scheduler") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FileAccessError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        pool = client.get_executor(pure=False)

        def window() -> int:
            return 2 * sum(client.nthreads().values()) + 1

        def do(jobs: Iterable[Job]) -> Iterator[tuple[Job, Outcome]]:
            try:
                yield from _completed(lambda job: pool.submit(_on_one_thread, job), iter(jobs), window, {})
            except Exception as error:
                # What Dask raises depends on its release, and on whether the client has noticed the loss yet.
                if client.status == "running" and not isinstance(error, CancelledError | OSError):
                    raise
                raise FileAccessError(
                    f"lost the Dask scheduler at {address}; the finished runs are kept, "
                    "so run the sweep again with the same folder to resume it"
                ) from error

        yield do
