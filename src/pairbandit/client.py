"""A client for the decision service."""

import json
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple, Self
from urllib.parse import quote, urlencode
from uuid import UUID

import urllib3

from pairbandit._event_ids import new_event_id
from pairbandit.errors import InvalidInputError, ServiceError

Id = str | int
#: The least timeout, in seconds, of the calls that no user is waiting for.
_LONG = 60.0
#: The codes that mean "try again", and the first and the longest pause before doing so.
_TRANSIENT, _FIRST_PAUSE, _LONGEST_PAUSE = (429, 502, 503, 504), 0.02, 1.0
#: A request that has timed out is listened to for this much longer, to learn whether the service stored a decision.
_LINGERING = 2.0
_ITEMS_AT_ONCE = _REWARDS_AT_ONCE = 1000


class RankedItem(NamedTuple):
    """An item's `id`, the `propensity` that it had for its place, and its `score`, which is the reward expected."""

    id: str
    propensity: float | None = None
    score: float | None = None


class Decision(NamedTuple):
    """The items to show one user, and the `event_id` to report their rewards with. A fallback has no `variant`."""

    event_id: str
    variant: str | None
    items: list[RankedItem]

    @property
    def ids(self) -> list[str]:
        return [item.id for item in self.items]

    @property
    def is_fallback(self) -> bool:
        return self.variant is None


class Client:
    """Calls a running `pairbandit serve`. Any number of threads may share one client.

    Each decision gets an event id before it is sent, so a request that fails is repeated safely until the timeout. A
    request that the service refuses raises `InvalidInputError`, whose `argument` is the field at fault. One that gets
    no answer in time raises `ServiceError`, unless it is a `rank` with a `fallback`.

    Args:
        url: The service's address, such as "http://127.0.0.1:8000".
        key: The service's key, or its rank key.
        timeout: The seconds that `rank` or `reward` may take in all. The other calls get at least a minute.

    Example:
        >>> import pairbandit as pb
        >>> with pb.Client("http://127.0.0.1:8000") as client:  # doctest: +SKIP
        ...     decision = client.rank("u1", count=2, fallback=["m1", "m2"])
        ...     client.reward(decision, 1, item_id=decision.ids[0])
        'recorded'
    """

    def __init__(self, url: str, key: str | None = None, *, timeout: float = 1.0) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise InvalidInputError(f"the address must start with http:// or https://, unlike {url!r}", "url")
        if not 0 < timeout < 1e6:
            raise InvalidInputError(f"the timeout must be a number of seconds above 0, not {timeout}", "timeout")
        self.url, self.timeout = url.rstrip("/"), timeout
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key.strip()}"} if key else {})
        self._pool = urllib3.PoolManager(maxsize=32, headers=headers, retries=False)

    def rank(
        self, user: Id | Mapping[str, Any] | None = None, count: int = 1, *, features: Mapping[str, Any] | None = None,
        where: Mapping[str, Any] | None = None, only: Iterable[Id] | None = None, exclude: Iterable[Id] | None = None,
        no_repeat: bool = False, baseline: Iterable[Id] | None = None, event_id: Id | None = None,
        fallback: Iterable[Id] | None = None,
    ) -> Decision:  # fmt: skip
        """Choose items for a user.

        Args:
            user: The user's id, or a mapping with `id` and `features`.
            count: The length of the list.
            features: The user's features.
            where: Conditions on the items' features, as in {"price": {"at_most": 30}}.
            only: The ids to choose among.
            exclude: The ids to leave out.
            no_repeat: Whether to leave out what this user has been given before.
            baseline: Your own choice, for a variant that serves it.
            event_id: The decision's id. By default one is made.
            fallback: The ids to return if the service does not answer in time.

        Returns:
            The decision, with `event_id`, `variant`, `items`, their `ids`, and `is_fallback`.
        """
        if isinstance(fallback, str):
            raise InvalidInputError("give a list of ids", "fallback")
        person = (dict(user) if isinstance(user, Mapping) else {"id": user}) | (
            {"features": features} if features else {}
        )
        body = {"user": person, "count": count, "event_id": _given_or_new(event_id), "baseline": baseline}
        body |= {"where": where, "only": only, "exclude": exclude, "no_repeat": no_repeat}
        try:
            return _decision(self._call("POST", "/v1/rank", body, self.timeout))
        except ServiceError:
            if fallback is None:
                raise
            return Decision(str(body["event_id"]), None, [RankedItem(str(name)) for name in fallback][:count])

    def match(
        self, users: Iterable[Id | Mapping[str, Any]], max_per_item: int = 1, *, event_id: Id | None = None,
        **restrictions: Any,
    ) -> list[Decision]:  # fmt: skip
        """Give each user an item, and return their decisions in order. `restrictions` are those that `rank` takes."""
        if isinstance(users, str):
            raise InvalidInputError("give a list of users", "users")
        people = [user if isinstance(user, Mapping) else {"id": user} for user in users]
        body = {"users": people, "max_per_item": max_per_item, "event_id": _given_or_new(event_id), **restrictions}
        return list(map(_decision, self._call("POST", "/v1/match", body)["decisions"]))

    def reward(
        self, decision: Decision | Id, value: float | None = 1, item_id: Id | None = None, *,
        seen: Iterable[Id] | None = None,
    ) -> str:  # fmt: skip
        """Report a reward, or which items were `seen`, for a decision or its event id.

        Returns:
            "recorded", "repeated", "late", or "unknown", which is also the answer for a fallback. If the decision
            did not show the item, or showed several and none is named, it raises `InvalidInputError`.
        """
        if isinstance(decision, Decision) and decision.is_fallback:
            return "unknown"
        event_id = decision.event_id if isinstance(decision, Decision) else decision
        body = {"event_id": event_id, "value": value, "item_id": item_id, "seen": seen}
        return str(self._call("POST", "/v1/rewards", body, self.timeout)["status"])

    def rewards(self, rewards: Iterable[Mapping[str, Any]]) -> list[str]:
        """Report many rewards, each with `event_id`, `value` and perhaps `item_id`. Returns the status of each."""
        answers = [self._call("POST", "/v1/rewards", {"rewards": own}) for own in _pages(rewards, _REWARDS_AT_ONCE)]
        return [receipt["status"] for answer in answers for receipt in answer["rewards"]]

    def put_items(self, items: Iterable[Mapping[str, Any]]) -> None:
        """Add or change items, each with an `id`, and perhaps `features` and a `value`."""
        for page in _pages(items, _ITEMS_AT_ONCE):
            self._call("PUT", "/v1/items", {"items": page})

    def withdraw_item(self, item_id: Id) -> None:
        """Stop offering an item, if it is on offer."""
        try:
            self._call("DELETE", f"/v1/items/{quote(str(item_id), safe='')}")
        except InvalidInputError as error:
            if error.argument != "item_id":
                raise

    def put_variants(self, variants: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
        """Replace the variants, each with a `name`, a `policy` and a `share`. Returns the service's answer."""
        return self._call("PUT", "/v1/variants", {"variants": variants})

    def status(self, since: object = None, until: object = None, over: str | None = None) -> dict[str, Any]:
        """Return the status, of all time or from `since`, such as "24h". Lifts are over the variant named `over`."""
        query = {name: own for name, own in {"since": since, "until": until, "over": over}.items() if own is not None}
        return self._call("GET", f"/v1/status?{urlencode(query)}")

    def close(self) -> None:
        """Close the connections."""
        self._pool.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _call(self, method: str, path: str, body: object = None, timeout: float | None = None) -> dict[str, Any]:
        """Make a request in a thread, since a socket's timeouts bound neither a name's lookup nor a slow answer."""
        content, timeout = _written(body), timeout or max(self.timeout, _LONG)
        answer: Future[dict[str, Any]] = Future()
        request = (method, path, content, time.monotonic() + timeout)
        threading.Thread(target=self._fulfil, args=(answer, request), daemon=True).start()
        with suppress(TimeoutError):
            answer.exception(timeout)
        if answer.cancel():
            raise ServiceError(f"{self.url} did not answer within {timeout:g} s")
        return answer.result()

    def _fulfil(self, answer: Future[dict[str, Any]], request: tuple[str, str, bytes | None, float]) -> None:
        """Set the answer. If a decision comes after its caller has given up, report that nobody saw it."""
        try:
            found = self._repeated(*request)
        except Exception as error:
            with suppress(InvalidStateError):
                answer.set_exception(error)
            return
        try:
            answer.set_result(found)
        except InvalidStateError:
            if request[1] == "/v1/rank":
                with suppress(ServiceError, InvalidInputError):
                    self.reward(found["event_id"], None, seen=[])

    def _repeated(self, method: str, path: str, content: bytes | None, deadline: float) -> dict[str, Any]:
        pause = _FIRST_PAUSE
        while True:
            patience = max(deadline - time.monotonic(), 0.0) + _LINGERING
            try:
                response = self._pool.request(method, self.url + path, body=content, timeout=patience)
                if response.status not in _TRANSIENT:
                    return self._read(response.status, response.data)
                failure = f"it answered with the code {response.status}"
            except urllib3.exceptions.HTTPError as error:
                failure = str(error)
            if time.monotonic() + pause >= deadline:
                raise ServiceError(f"cannot use {self.url}: {failure}")
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _read(self, code: int, content: bytes) -> dict[str, Any]:
        """Return an answer's JSON, or raise what it stands for. A reward for a late or unknown event is no error."""
        try:
            found = dict(json.loads(content))
        except (ValueError, TypeError):
            found = {}
        if found and (code < 300 or ("status" in found and found.get("field") == "event_id")):
            return found
        if 400 <= code < 500 and "detail" in found:
            raise InvalidInputError(str(found["detail"]), argument=found.get("field"))
        raise ServiceError(f"{self.url} answered with the code {code}, and not as the service does")


def _decision(answer: Mapping[str, Any]) -> Decision:
    items = [RankedItem(item["id"], item["propensity"], item["score"]) for item in answer["items"]]
    return Decision(answer["event_id"], answer["variant"], items)


def _given_or_new(event_id: Id | None) -> Id:
    return new_event_id() if event_id is None else event_id


def _pages(entries: Iterable[Mapping[str, Any]], size: int) -> Iterable[Sequence[Mapping[str, Any]]]:
    listed = list(entries)
    return (listed[start : start + size] for start in range(0, len(listed), size))


def _written(body: object) -> bytes | None:
    def plain(value: Any) -> object:
        """Convert what JSON lacks, such as NumPy's numbers and arrays, sets and generators."""
        if isinstance(value, UUID | Decimal):
            return str(value) if isinstance(value, UUID) else float(value)
        return (
            value.tolist() if hasattr(value, "tolist") else dict(value) if isinstance(value, Mapping) else list(value)
        )

    try:
        return None if body is None else json.dumps(body, default=plain).encode()
    except TypeError as error:
        raise InvalidInputError(f"the request cannot be written as JSON: {error}") from None
