"""The service as its callers see it."""

import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from running_service import Service, eventually

from pairbandit.cli import main

FILMS = {f"m{n}": {"genre": ["drama" if n % 2 else "comedy"], "year": 1990 + n} for n in range(6)}


def ids(decision):
    return [item["id"] for item in decision["items"]]


def reward(service, event_id, value, item_id=None):
    code, answer = service.call("POST", "/v1/rewards", {"event_id": event_id, "item_id": item_id, "value": value})
    return code, answer["status"]


def test_repeats_count_once_and_changes_reach_every_worker(store):
    with Service(store, "--workers", "2") as service, ThreadPoolExecutor(8) as pool:
        assert service.rank(event_id="nothing")["items"] == []
        service.stock(FILMS)
        assert service.rank(event_id="nothing")["items"] == []
        same = list(pool.map(lambda _: service.rank(event_id="e", count=2), range(16)))
        assert all(decision == same[0] for decision in same)
        for other in ({}, {"count": 2, "user": {"id": "u"}}, {"count": 2, "exclude": ["m1"]}):
            assert service.call("POST", "/v1/rank", {"event_id": "e", **other})[0] == 409
        fates = list(pool.map(lambda _: reward(service, "e", 1, ids(same[0])[0]), range(16)))
        assert sorted(fates) == [(200, "recorded")] + [(200, "repeated")] * 15
        assert reward(service, "never", 1) == reward(service, "e", 1, "m9") == (404, "unknown")
        assert sorted(ids(service.rank(count=3, only=["m1", "m2", "m3", "gone"], exclude=["m2"]))) == ["m1", "m3"]
        for name in ("a/b", "7", "two\nlines\n"):
            service.stock({name: {"year": 1}})
            assert all(name in ids(own) for own in pool.map(lambda _: service.rank(count=9), range(8)))
            assert service.ask("GET", f"/v1/items/{quote(name)}") == {"id": name, "features": {"year": 1}}
            service.ask("DELETE", f"/v1/items/{quote(name)}")
            assert not any(name in ids(own) for own in pool.map(lambda _: service.rank(count=9), range(8)))
        status = service.status()
    counts = [status[name] for name in ("decisions", "rewards", "repeated_rewards", "unknown_rewards")]
    assert counts == [51, 1, 15, 2]


def test_it_learns_from_rewards_and_defaults_and_resumes(store):
    def visit(age):
        decision = service.rank(user={"features": {"age": age}})
        is_click = int(ids(decision)[0][1]) % 2 == (age > 40)
        return is_click and reward(service, decision["event_id"], True) == (200, "recorded")

    with Service(store, "--wait", "3", "--floor", "0.3") as service:
        service.stock(FILMS)
        unanswered, clicks = service.rank()["event_id"], sum(visit(20 + 40 * (n % 2)) for n in range(300))
        eventually(lambda: service.status()["learned"] == 301)
        assert reward(service, unanswered, 1) == (409, "late")
    with Service(store, "--floor", "0") as service:
        status, metrics = service.status(), service.ask("GET", "/metrics")
        assert sum(visit(20 + 40 * (n % 2)) for n in range(60)) > 44
    assert [status[name] for name in ("rewards", "defaults", "waiting", "late_rewards")] == [clicks, 301 - clicks, 0, 1]
    assert status["mean_reward"]["value"] == pytest.approx(clicks / 301)
    assert status["uniform_reward"]["value"] == pytest.approx(0.5, abs=0.25)
    assert "\npairbandit_decisions 301.0\n" in metrics and 'pairbandit_mean_reward{bound="low"}' in metrics


def test_an_apprentice_serves_the_callers_choice_and_learns_from_it(tmp_path):
    with Service(tmp_path / "s.db", "--apprentice") as service:
        service.stock(FILMS)
        assert service.call("POST", "/v1/rank", {})[1]["field"] == "baseline"
        for name in list(FILMS) * 15:
            decision = service.rank(baseline=[name])
            assert decision["items"] == [{"id": name, "propensity": 1, "score": None}]
            reward(service, decision["event_id"], 25.0 if name == "m4" else 3.5)
        assert eventually(lambda: (status := service.status())["learned"] == 90 and status)["uniform_reward"] is None
    with Service(tmp_path / "s.db") as service:
        assert sum(ids(service.rank()) == ["m4"] for _ in range(30)) > 20


BAD = [
    ("/v1/rank", {"count": 0}, "count"),
    ("/v1/rank", {"count": 101}, "count"),
    ("/v1/rank", {"count": True}, "count"),
    ("/v1/rank", {"exlude": []}, "exlude"),
    ("/v1/rank", {"only": ["a"] * 10_001}, "only"),
    ("/v1/rank", {"only": "m1"}, "only"),
    ("/v1/rank", {"event_id": "e" * 201}, "event_id"),
    ("/v1/rank", {"event_id": "a\0"}, "event_id"),
    ("/v1/rank", {"user": {"id": "\ud800"}}, "user.id"),
    ("/v1/rank", {"user": {"features": {"age": float("nan")}}}, "user.features"),
    ("/v1/rank", {"user": {"features": {"age": 10**400}}}, "user.features"),
    ("/v1/rank", {"user": {"features": {"e": [1] * 5001}}}, "user.features"),
    ("/v1/rank", {"user": {"features": {"e" * 150: {"f" * 60: 1}}}}, "user.features"),
    ("/v1/rewards", {"event_id": "e", "seen": ["m9"]}, "seen"),
    ("/v1/items", {"items": [{"id": "new", "value": -1}]}, "items.0.value"),
    ("/v1/rank", "{", "body"),
    ("/v1/rank", "[" * 100_000, "body"),
    ("/v1/rank", b"\xff", "body"),
    ("/v1/rank", json.dumps({"event_id": "x" * 1_000_000}), "body"),
    ("/v1/rewards", {"event_id": "e"}, "value"),
    ("/v1/rewards", {"event_id": "e", "value": "1"}, "value"),
    ("/v1/rewards", {"event_id": "e", "value": 0.5}, "value"),
    ("/v1/rewards", {"event_id": "e", "value": float("inf")}, "value"),
    ("/v1/items", {"items": [{"id": "new"}, {"id": "b", "features": [1]}]}, "items.1.features"),
    ("/v1/items", {"items": [{"id": "new"}, {"id": "new"}]}, "items"),
]


def test_a_bad_request_names_its_field_and_changes_nothing(tmp_path):
    with Service(tmp_path / "s.db", "--policy", "recommender:reward=binary") as service:
        service.stock(FILMS)
        service.rank(event_id="e")
        before = eventually(lambda: (status := service.status())["has_learner"] and status)
        before |= {"snapshot_age": None, "unknown_rewards": 1}
        for path, body, field in BAD:
            code, answer = service.call("PUT" if path == "/v1/items" else "POST", path, body)
            assert (code // 100, answer.get("field")) == (4, field), answer
        for header in ({"Origin": "https://example.org"}, {"Host": "example.org"}):
            assert service.call("POST", "/v1/rank", {}, **header)[0] == 403
        assert service.status() | {"snapshot_age": None} == before and service.call("GET", "/v1/items/new")[0] == 404
        assert {"/v1/rank", "/v1/rewards", "/v1/items"} < set(service.ask("GET", "/openapi.json")["paths"])
        assert "Traceback" not in service.said()


def test_a_key_guards_everything_but_health(tmp_path):
    with Service(tmp_path / "s.db", key="secret") as service:
        assert service.call("GET", "/v1/status", Authorization="Bearer wrong")[0] == 401
        assert service.call("GET", "/health", Authorization="")[0] == service.call("GET", "/v1/status")[0] == 200
        schema = service.ask("GET", "/openapi.json")
        assert (
            schema["security"] == [{"key": []}] and schema["components"]["securitySchemes"]["key"]["scheme"] == "bearer"
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--host 0.0.0.0", "set a key in the variable PAIRBANDIT_KEY"),
        ("--wait 0", "--wait must be above 0"),
        ("--policy oful", "the service runs"),
    ],
)
def test_bad_options_make_no_store(options, message, tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("PAIRBANDIT_KEY", raising=False)
    assert main(["serve", str(tmp_path / "s.db"), "--port", "0", *options.split()]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "s.db").exists()


def test_another_programs_file_is_left_alone(campaign, tmp_path, capsys):
    before = (tmp_path / "screen.db").read_bytes()
    assert main(["serve", str(tmp_path / "screen.db"), "--port", "0"]) == 1
    assert "is not a store" in capsys.readouterr().err and (tmp_path / "screen.db").read_bytes() == before
