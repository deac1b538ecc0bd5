"""`pb.Client`, against the service and against a stand-in that misbehaves."""

import json
import threading
import time
import uuid
from contextlib import contextmanager
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from running_service import Service, eventually

import pairbandit as pb


@contextmanager
def stand_in(behaviours):
    """Each request takes the next behaviour: a code, "drop", or an event to wait for. Yields the address and bodies."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(body := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if (behaviour := next(behaviours, 200)) == "drop":
                return
            if isinstance(behaviour, threading.Event):
                behaviour.wait(30)
            self.send_response(behaviour if isinstance(behaviour, int) else 200)
            self.end_headers()
            items = [{"id": "a", "propensity": 1, "score": 0.5}]
            self.wfile.write(json.dumps(body | {"variant": "main", "items": items, "status": "recorded"}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", bodies
        server.shutdown()


def test_a_failed_request_is_repeated_with_the_same_event_id():
    with stand_in(iter([503, "drop", 502])) as (url, bodies):
        decision = pb.Client(url, timeout=30).rank("u", exclude=(name for name in "bc"))
    assert decision.ids == ["a"] and len(bodies) == 4 and all(body == bodies[0] for body in bodies)
    assert bodies[0]["event_id"] == decision.event_id and bodies[0]["exclude"] == ["b", "c"]


def test_after_the_timeout_the_fallback_is_returned_and_the_late_decision_is_reported_unseen():
    with stand_in(iter([release := threading.Event()])) as (url, bodies):
        client = pb.Client(url, timeout=0.2)
        decision = client.rank("u", 2, fallback=["x", "y", "z"])
        assert decision.is_fallback and decision.ids == ["x", "y"] and client.reward(decision) == "unknown"
        release.set()
        eventually(lambda: len(bodies) == 2)
    assert (bodies[1]["event_id"], bodies[1]["seen"]) == (decision.event_id, [])


def test_without_a_fallback_a_failure_is_an_error():
    with stand_in(iter(lambda: 503, None)) as (url, _), pytest.raises(pb.ServiceError):
        pb.Client(url, timeout=0.2).rank()
    with pytest.raises(pb.InvalidInputError, match="http://"):
        pb.Client("localhost:8000")


def test_every_call_reaches_the_service_and_the_rank_key_only_two(tmp_path):
    with Service(tmp_path / "s.db", key="owner", rank_key="front") as service:
        owner, front = (pb.Client(service.url, key, timeout=60) for key in ("owner", "front"))
        owner.put_items({"id": n, "features": {"size": np.int64(n), "text": "x" * 3000}} for n in range(1500))
        owner.put_variants([{"name": "a/b", "policy": "uniform", "share": 1}])
        owner.withdraw_item(1)
        owner.withdraw_item("never/there")
        decision = front.rank("u", 3, features={"age": 3}, where={"size": {"below": 3}}, fallback=["x"])
        assert sorted(decision.ids) == ["0", "2"] and decision.variant == "a/b"
        assert [front.reward(decision, 1, "0"), front.reward(decision, 1, "0")] == ["recorded", "repeated"]
        assert front.reward("never") == "unknown"
        with pytest.raises(pb.InvalidInputError, match="name one of the items"):
            front.reward(front.rank(uuid.uuid4(), 2, features={"age": Decimal(3)}))
        matched = owner.match(["u", "v"], only=np.array([4, 5]))
        assert front.rewards({"event_id": own.event_id, "value": 2} for own in matched) == ["recorded"] * 2
        assert owner.status(since="1h")["rewards"] == 3 and owner.status(since=time.time() + 9)["rewards"] == 0
        with pytest.raises(pb.InvalidInputError) as refusal:
            front.rank(where={"colour": "red"}, fallback=["x"])
        assert refusal.value.argument == "where.colour"

        paths = service.ask("GET", "/openapi.json")["paths"]
        routes = [(method.upper(), path) for path, methods in paths.items() for method in methods]
        allowed = {
            path for method, path in routes if service.call(method, path, {}, Authorization="Bearer front")[0] != 403
        }
        assert allowed == {"/v1/rank", "/v1/rewards", "/health"}
        preflight = {"Origin": "https://shop.example", "Access-Control-Request-Method": "POST", "Authorization": ""}
        assert service.call("OPTIONS", "/v1/rank", **preflight)[0] == 200
