"""The entry points of the service's child processes: `work` for a worker, and `learn` for the learner."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable

import uvicorn
from threadpoolctl import threadpool_limits

from pairbandit.events.database import Database
from pairbandit.service.learner import learn_for_ever
from pairbandit.service.ranking import Ranker
from pairbandit.service.routes import create_app
from pairbandit.service.settings import Settings

#: Seconds that a process has to finish what it is doing, once it is told to stop.
GRACE = 15


def work(settings: Settings, listener: socket.socket) -> None:
    _set_up_process()
    database = Database(settings.store)
    ranker = Ranker(settings, database)
    ranker.models.refresh()
    _keep_running(ranker.models.follow_snapshots)
    sys.setswitchinterval(0.001)  # so that loading a snapshot holds up no request for long
    config = uvicorn.Config(
        create_app(settings, database, ranker), log_level="error", access_log=False, proxy_headers=False,
        server_header=False, ws="none", timeout_keep_alive=75, timeout_graceful_shutdown=GRACE,
    )  # fmt: skip
    gc.freeze()
    uvicorn.Server(config).run([listener])


def learn(settings: Settings, instance: str) -> None:
    _set_up_process()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the lease is given up
    learn_for_ever(Database(settings.store), instance)


def _set_up_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends the others in good order
    threading.Thread(target=_end_with_parent, daemon=True).start()
    threadpool_limits(1)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE)
        os._exit(1)


def _keep_running(loop: Callable[[], None]) -> None:
    """Run an endless loop in a thread. If it ever fails, end the process, so that the supervisor replaces it."""

    def run() -> None:
        try:
            loop()
        except Exception:
            logging.getLogger("pairbandit").exception("A worker has failed")
        os._exit(1)

    threading.Thread(target=run, daemon=True).start()
