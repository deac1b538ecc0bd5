"""Keeping other sites out: the app has no login, so only its own pages and the address bar may reach it."""

import re
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse

from pairbandit.app.folder import MOST_UPLOAD_MB

_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::\d+)?", re.IGNORECASE)
#: Room for a form's other fields, beside its files.
_MOST_BYTES = (MOST_UPLOAD_MB + 1) * 10**6
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; object-src 'none'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


async def guarded(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    response = _refusal(request) or await answer(request)
    response.headers.update(_HEADERS)
    response.headers["Cache-Control"] = "no-cache" if "etag" in response.headers else "no-store"
    return response


def _refusal(request: Request) -> Response | None:
    headers = request.headers
    if not _OWN_HOST.fullmatch(headers.get("host", "")):
        return PlainTextResponse("pairbandit answers only at 127.0.0.1 and localhost.", 403)
    own = f"http://{headers['host']}"
    if (
        headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        or headers.get("origin", own) != own
        or not headers.get("referer", f"{own}/").startswith(f"{own}/")
    ):
        return PlainTextResponse(f"pairbandit refuses requests from other sites. Type {own} in the address bar.", 403)
    if request.method != "POST":
        return None
    if "transfer-encoding" in headers or not headers.get("content-length", "").isdecimal():
        return PlainTextResponse("A form must state its length.", 411)
    if int(headers["content-length"]) > _MOST_BYTES:
        return PlainTextResponse(f"That is past the limit of {MOST_UPLOAD_MB} MB for an upload.", 413)
    return None
