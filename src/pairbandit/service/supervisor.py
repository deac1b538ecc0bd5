"""Starting an instance's processes, replacing those that die, and ending them."""

import logging
import multiprocessing
import signal
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any

from pairbandit import _checks
from pairbandit.errors import InvalidInputError, UnsupportedError
from pairbandit.events.allocation import allocations_in
from pairbandit.events.database import Database
from pairbandit.events.opening import prepare
from pairbandit.events.snapshots import stored_models
from pairbandit.service import children
from pairbandit.service.addresses import keys_for, listening
from pairbandit.service.settings import Settings

#: A process that keeps dying is started at most this often, in seconds.
_RESTART_GAP = 0.5


def serve(
    settings: Settings, policy: str | None, host: str, port: int, workers: int, on_ready: Callable[[str], None]
) -> None:
    """Run the workers and the learner until interrupted.

    `policy` is for a new store. `on_ready` is called with the service's URL once the processes have been started.
    """
    if sys.platform == "win32":
        raise UnsupportedError("the service needs Linux or macOS; on Windows, run it in WSL or in a container")
    _checks.positive("--wait", settings.wait)
    if not 0 <= settings.floor <= 1:
        raise InvalidInputError(f"--floor must be between 0 and 1, not {settings.floor}")
    key, rank_key = keys_for(host)
    settings = replace(settings, key=key, rank_key=rank_key)
    _checks.finite_number("--default-reward", settings.default_reward)
    with listening(host, port) as listener:
        prepare(settings.store, policy)
        with closing(Database(settings.store)) as database, database.reading() as connection:
            allocation, stored = allocations_in(connection).serving, stored_models(connection)
            for number in allocation.models:
                stored[number].loaded(connection)  # report a damaged snapshot once, not in each child
        if settings.default_reward not in (0, 1) and allocation.only_clicks:
            raise InvalidInputError(f"--default-reward must be 0 or 1 for the policy {allocation.variants[0].policy}")
        jobs = [(children.work, listener)] * workers + [(children.learn, uuid.uuid4().hex)]
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        _supervise(jobs, settings, lambda: on_ready(address))


def _supervise(jobs: list[Any], settings: Settings, on_started: Callable[[], None]) -> None:
    # A fork server has imported everything already, so a replacement is ready at once.
    context: Any = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pairbandit.service.preloaded"])
    running: dict[int, BaseProcess] = {}
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        while True:
            started, is_first = time.monotonic(), not running
            for place, (job, argument) in enumerate(jobs):
                if place not in running or not running[place].is_alive():
                    name = "learner" if job is children.learn else "worker"
                    process = context.Process(target=job, args=(settings, argument), name=name)
                    process.start()
                    running[place] = process
                    logging.getLogger("pairbandit").warning("Started a %s as process %d", name, process.pid)
            if is_first:
                on_started()
            wait([process.sentinel for process in running.values()])
            time.sleep(max(started + _RESTART_GAP - time.monotonic(), 0.0))
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second one must not cut short the requests in hand
        for process in running.values():
            process.terminate()
        for process in running.values():
            process.join(children.GRACE + 1)
            process.kill()
