"""Turning an error into the answer that names the field at fault."""

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from pairbandit.errors import InvalidInputError
from pairbandit.events.database import UnavailableError
from pairbandit.service.guard import HEALTH, response_for
from pairbandit.service.health import Health
from pairbandit.service.messages import RefusalError

#: The errors that are no bug.
EXPECTED = (RefusalError, InvalidInputError, HTTPException, RequestValidationError, ValidationError, UnavailableError)


class Refuser:
    """Answers the expected errors, and tells the health check of each 503."""

    def __init__(self, health: Health) -> None:
        self._health = health

    async def handle(self, request: Request, error: Exception) -> Response:
        return self.response(request.url.path, error)

    def response(self, path: str, error: Exception) -> Response:
        refusal = _as_refusal(error)
        if refusal.code == 503:
            self._health.note(str(error), of_request=isinstance(error, UnavailableError) and path != HEALTH)
        return response_for(refusal)


def _as_refusal(error: Exception) -> RefusalError:
    if isinstance(error, HTTPException):
        field = {400: "body", 404: "path", 405: "method"}.get(error.status_code)
        return RefusalError(error.status_code, field, error.detail)
    if isinstance(error, RequestValidationError | ValidationError):
        first = error.errors()[0]
        path = [] if first["type"] == "json_invalid" else list(map(str, first["loc"]))
        path = path[isinstance(error, RequestValidationError) :]  # FastAPI starts with "body" or "query"
        path = path[:-1] if path[-2:-1] == ["value"] else path  # pydantic ends with the name of a union's type
        return RefusalError(422, ".".join(path) or "body", first["msg"].removeprefix("Value error, "))
    if isinstance(error, InvalidInputError):
        return RefusalError(422, error.argument, error.cause)
    return error if isinstance(error, RefusalError) else RefusalError(503, None, "the store cannot be used just now")
