"""Nothing that was acknowledged is lost, and nothing is learned twice."""

import os
import signal
import socket
import time

import pytest
from running_service import Service, eventually
from service_audit import Callers
from stores import Store

from pairbandit.events.learning import DeposedError, Lease
from pairbandit.events.opening import existing, prepare
from pairbandit.events.progress import Progress
from pairbandit.events.publishing import Publication, publish

FILMS = {f"m{n}": {"year": 1990 + n} for n in range(20)}


def go_on(callers):
    count = len(callers.shown)
    eventually(lambda: len(callers.shown) > count + 30)


def test_kills_of_a_worker_of_the_learner_and_of_everything(store):
    with Service(store, "--workers", "2", "--wait", "2") as service:
        service.stock(FILMS)
        callers = Callers([service], pause=0.01)
        for role in ("worker", "learner", "everything", "learner"):
            go_on(callers)
            if role == "everything":
                service.kill()
                service.start()
            else:
                os.kill(eventually(lambda role=role: service.pids(role))[0], signal.SIGKILL)
        go_on(callers)
        assert not callers.faults()


def test_it_answers_503_while_postgresql_is_down_and_another_instance_takes_over(postgres):
    store = postgres.new_store()
    with Service(store, "--wait", "2") as first:
        first.stock(FILMS)
        eventually(lambda: first.status()["has_learner"])
        with Service(store, "--wait", "2") as second:
            callers = Callers([second, first], pause=0.01)
            go_on(callers)
            postgres.crash()
            try:
                codes = [first.call(*call)[0] for call in (("POST", "/v1/rank", {}), ("GET", "/health"))]
            finally:
                postgres.start()
            go_on(callers)
            first.kill()
            go_on(callers)
            assert codes == [503, 503] and not callers.faults()


def test_time_when_it_was_down_does_not_count_as_waiting(store):
    with Service(store, "--wait", "5") as service:
        service.stock(FILMS)
        service.rank(event_id="e")
        service.kill()
        time.sleep(5.5)
        service.start()
        assert service.ask("POST", "/v1/rewards", {"event_id": "e", "value": 1}) == {"status": "recorded"}


def test_a_deposed_learner_can_change_nothing(store, monkeypatch):
    prepare(store, None)
    monkeypatch.setattr("pairbandit.events.learning.LEASE", 3.0)
    with existing(store) as database:
        first, second = Lease(database, "one"), Lease(database, "two")
        assert first.take() and not second.take()
        time.sleep(3.1)
        assert second.take()
        with pytest.raises(DeposedError):
            publish(database, first, Publication(Progress(), {}, {}))


def test_a_stop_signal_finishes_the_requests_in_hand(store):
    with Service(store) as service, socket.create_connection(("127.0.0.1", service.port)) as caller:
        service.stock(FILMS)
        caller.sendall(b'POST /v1/rank HTTP/1.1\r\nHost: localhost\r\nContent-Length: 17\r\n\r\n{"event_id"')
        service.rank()  # by now the worker has the first request in hand
        for _ in range(2):
            service.process.terminate()
            time.sleep(0.5)
        caller.sendall(b': "e"}')
        assert caller.recv(1000).startswith(b"HTTP/1.1 200") and service.process.wait(60) == 0
    with Store(store) as stopped:
        assert stopped.counts("decisions", "has_learner") == [2, False]
