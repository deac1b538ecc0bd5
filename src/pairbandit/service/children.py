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

from pairbandit.arms.items import Items
from pairbandit.arms.pair_arms import PairArms
from pairbandit.events.database import Database
from pairbandit.events.opening import new_policy, takes_only_clicks
from pairbandit.models.feedback import NOTHING, Known
from pairbandit.saving.files import evidence_bytes, from_bytes
from pairbandit.service.group_commit import GroupCommit
from pairbandit.service.learner import learn_for_ever
from pairbandit.service.ranking import Ranker
from pairbandit.service.routes import create_app
from pairbandit.service.settings import Settings
from pairbandit.service.teaching import Change, teach

#: Seconds that a process has to finish what it is doing, once it is told to stop.
GRACE = 5


def warm_up(name: str) -> None:
    """Compile or load every loop that serving needs, on a policy that is then thrown away."""
    policy, features = new_policy(name), [{"size": size} for size in range(100)]
    for reward in (0.0, 1.0) if takes_only_clicks(name) else (0.0, 1.0, 2.0):
        teach(policy, [Change("u", "{}", (1, "i"), 0, Known(reward), NOTHING)], {(1, "i"): '{"size": 1}'})
        served = from_bytes(evidence_bytes(policy), "a policy")
        everything = PairArms(Items([{"age": 1}], ["u"]), Items(features, range(100)))
        for arms in (everything, everything.restrict(right=[0])):
            for count in (1, 2):
                served.select_batch(arms, count, propensity=True, floor=0.1, allow_fewer=True)


def work(settings: Settings, listener: socket.socket) -> None:
    _set_up_process(settings)
    database = Database(settings.store)
    ranker = Ranker(settings, database)
    group_commit = GroupCommit(database, ranker)
    ranker.refresh()
    _keep_running(ranker.follow_snapshots)
    sys.setswitchinterval(0.001)  # so that loading a snapshot holds up no request for long
    config = uvicorn.Config(
        create_app(settings, database, group_commit), log_level="error", access_log=False, proxy_headers=False,
        ws="none", timeout_keep_alive=75, timeout_graceful_shutdown=GRACE,
    )  # fmt: skip
    gc.freeze()
    uvicorn.Server(config).run([listener])


def learn(settings: Settings, instance: str) -> None:
    _set_up_process(settings)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the lease is given up
    learn_for_ever(Database(settings.store), settings.policy, instance)


def _set_up_process(settings: Settings) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends the others in good order
    threading.Thread(target=_end_with_parent, daemon=True).start()
    threadpool_limits(1)
    warm_up(settings.policy)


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
