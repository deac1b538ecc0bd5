"""The HTTP interface. Each module here adds one group of routes."""

from typing import Any

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from pairbandit._version import VERSION
from pairbandit.events.database import Database
from pairbandit.service.guard import HEALTH, Guard
from pairbandit.service.health import Health
from pairbandit.service.messages import Problem
from pairbandit.service.ranking import Ranker
from pairbandit.service.routes import changes, deciding, reports
from pairbandit.service.routes.errors import EXPECTED, Refuser
from pairbandit.service.routes.shortcut import Shortcut
from pairbandit.service.settings import Settings

_PROBLEMS: dict[int | str, dict[str, Any]] = {code: {"model": Problem} for code in ("4XX", 422, 503)}


def create_app(settings: Settings, database: Database, ranker: Ranker) -> ASGIApp:
    app = FastAPI(title="pairbandit", version=VERSION, docs_url=None, redoc_url=None, responses=_PROBLEMS)
    health = Health(database)
    refuser = Refuser(health)
    for kind in EXPECTED:
        app.add_exception_handler(kind, refuser.handle)
    busiest = deciding.add_routes(app, database, ranker)
    changes.add_routes(app, database)
    reports.add_routes(app, database, health)
    _declare_key(app.openapi(), is_needed=settings.key is not None)
    guarded = Guard(Shortcut(app, busiest, refuser), settings.key, settings.rank_key)
    if settings.rank_key:  # web pages may then call, since they can do nothing without a key of their own
        return CORSMiddleware(guarded, allow_origins=["*"], allow_methods=["POST"], allow_headers=["Authorization"])
    return guarded


def _declare_key(schema: dict[str, Any], is_needed: bool) -> None:
    """Add the bearer key to the OpenAPI schema. FastAPI does not know of it, since `Guard` checks it first."""
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"key": []}] if is_needed else [{"key": []}, {}]
    schema["paths"][HEALTH]["get"]["security"] = []
