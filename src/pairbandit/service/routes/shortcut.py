"""A shorter way to the routes that carry the traffic. FastAPI's own layers would take a tenth of a request's time."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pairbandit.service.messages import RefusalError
from pairbandit.service.routes.errors import EXPECTED, Refuser

#: Takes a request's parsed JSON, or None for an empty body, and answers it.
Handler = Callable[[Any], Awaitable[Response]]


class Shortcut:
    """Middleware that answers a POST to one of these paths itself. `Guard` has already gathered the whole body."""

    def __init__(self, app: ASGIApp, handlers: Mapping[str, Handler], refuser: Refuser) -> None:
        self._app, self._handlers, self._refuser = app, handlers, refuser

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handler = self._handlers.get(scope["path"]) if scope.get("method") == "POST" else None
        if handler is None:
            return await self._app(scope, receive, send)
        try:
            response = await handler(_parsed((await receive())["body"]))
        except EXPECTED as error:
            response = self._refuser.response(scope["path"], error)
        await response(scope, receive, send)


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body) if body else None
    except (ValueError, RecursionError):
        raise RefusalError(422, "body", "it is not valid JSON") from None
