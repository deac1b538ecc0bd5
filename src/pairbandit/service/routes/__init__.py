"""The HTTP interface. Each module here adds one group of routes."""

from functools import partial
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from pairbandit._version import VERSION
from pairbandit.errors import InvalidInputError
from pairbandit.events.database import Database, UnavailableError
from pairbandit.service.guard import HEALTH, Guard, response_for
from pairbandit.service.health import Health
from pairbandit.service.messages import Problem, RefusalError
from pairbandit.service.ranking import Ranker
from pairbandit.service.routes import changes, deciding, reports
from pairbandit.service.settings import Settings

_PROBLEMS: dict[int | str, dict[str, Any]] = {code: {"model": Problem} for code in ("4XX", 422, 503)}
_EXPECTED = (RefusalError, InvalidInputError, HTTPException, RequestValidationError, ValidationError, UnavailableError)


def create_app(settings: Settings, database: Database, ranker: Ranker) -> FastAPI:
    app = FastAPI(title="pairbandit", version=VERSION, docs_url=None, redoc_url=None, responses=_PROBLEMS)
    app.add_middleware(Guard, key=settings.key, rank_key=settings.rank_key)
    if settings.rank_key:  # web pages may then call, since they can do nothing without a key of their own
        app.add_middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["POST"], allow_headers=["Authorization"])
    health = Health(database)
    for kind in _EXPECTED:
        app.add_exception_handler(kind, partial(_error_response, health))
    deciding.add_routes(app, database, ranker)
    changes.add_routes(app, database)
    reports.add_routes(app, database, health)
    _declare_key(app.openapi(), is_needed=settings.key is not None)
    return app


def _declare_key(schema: dict[str, Any], is_needed: bool) -> None:
    """Add the bearer key to the OpenAPI schema. FastAPI does not know of it, since `Guard` checks it first."""
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"key": []}] if is_needed else [{"key": []}, {}]
    schema["paths"][HEALTH]["get"]["security"] = []


async def _error_response(health: Health, request: Request, error: Exception) -> Response:
    refusal = _as_refusal(error)
    if refusal.code == 503:
        health.note(str(error), of_request=isinstance(error, UnavailableError) and request.url.path != HEALTH)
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
