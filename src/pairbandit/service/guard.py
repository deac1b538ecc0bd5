"""Middleware that refuses a wrong key, a foreign host name or too large a body, before the body is parsed."""

import base64
import hmac
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pairbandit.events import limits
from pairbandit.service.addresses import is_loopback
from pairbandit.service.messages import RefusalError

HEALTH, DASHBOARD, RANK, REWARDS = "/health", "/dashboard", "/v1/rank", "/v1/rewards"


def response_for(refusal: RefusalError, path: str = "") -> JSONResponse:
    scheme = 'Basic realm="pairbandit", charset="UTF-8"' if path == DASHBOARD else "Bearer"
    headers = {401: {"WWW-Authenticate": scheme}, 503: {"Retry-After": "1"}}.get(refusal.code)
    return JSONResponse(refusal.problem.model_dump(exclude_none=True), refusal.code, headers)


class Guard:
    def __init__(self, app: ASGIApp, key: str | None, rank_key: str | None) -> None:
        self._app, self._key, self._rank_key = app, key, rank_key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        try:
            if scope["path"] != HEALTH:
                self._check_caller(scope["path"], headers)
            body = await _whole_body(
                headers, receive, limits.ITEMS_BODY if scope["path"] == "/v1/items" else limits.BODY
            )
        except RefusalError as refusal:
            return await response_for(refusal, scope["path"])(scope, receive, send)
        # Every body is JSON, whatever it is sent as, so curl needs no header.
        scope["headers"] = list((headers | {b"content-type": b"application/json"}).items())
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, receive_again, send)

    def _check_caller(self, path: str, headers: dict[bytes, bytes]) -> None:
        """Require the key. If the service has none, refuse requests that have an Origin or a foreign Host.

        Otherwise any web page in a browser on the same computer could call the service.
        """
        if self._key:
            given = _given_key(path, headers.get(b"authorization", b""))
            if self._rank_key and hmac.compare_digest(given, self._rank_key.encode()):
                if path not in (RANK, REWARDS):
                    raise RefusalError(403, "Authorization", "this key may only rank and reward")
            elif not hmac.compare_digest(given, self._key.encode()):
                raise RefusalError(401, "Authorization", "give the service's key, as in Authorization: Bearer KEY")
        elif b"origin" in headers or not _is_local(headers.get(b"host", b"localhost")):
            raise RefusalError(
                403,
                "Origin" if b"origin" in headers else "Host",
                "without a key, only programs on this machine may call",
            )


def _given_key(path: str, authorization: bytes) -> bytes:
    """Return the bearer key or, for the dashboard alone, the password that a browser has asked its user for.

    A browser sends that password again by itself, even on another site's behalf, so it must not be able to change
    anything.
    """
    scheme, _, given = authorization.partition(b" ")
    if scheme.lower() == b"basic" and path == DASHBOARD:
        with suppress(ValueError):
            return base64.b64decode(given).partition(b":")[2]
    return given if scheme.lower() == b"bearer" else b""


def _is_local(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    except ValueError:
        return False


async def _whole_body(headers: dict[bytes, bytes], receive: Receive, most: int) -> bytes:
    parts, size, has_more = [], 0, int(headers.get(b"content-length", 0)) <= most
    while has_more and size <= most:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise RefusalError(400, "body", "it was cut off")
        parts.append(message.get("body", b""))
        size, has_more = size + len(parts[-1]), message.get("more_body", False)
    if not parts or size > most:
        raise RefusalError(413, "body", f"it is past the limit of {most:,} bytes")
    return b"".join(parts)
