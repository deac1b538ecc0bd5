"""The routes that say how the service is doing."""

from typing import Annotated

from fastapi import FastAPI, Query, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from pairbandit.events.clock import moment
from pairbandit.events.database import Database
from pairbandit.events.status import status_of
from pairbandit.events.windows import Window, window_between
from pairbandit.service.dashboard import dashboard_page
from pairbandit.service.guard import DASHBOARD, HEALTH
from pairbandit.service.health import Health
from pairbandit.service.messages import Status
from pairbandit.service.metrics import metrics_page
from pairbandit.service.routes.retrying import read, retry_once

_Time = Annotated[str | None, Field(description="An ISO 8601 time, seconds since 1970, or an age such as 24h.")]


class _Question(BaseModel):
    """The query of a report: its window of time, and the variant that the others are compared with."""

    model_config = ConfigDict(extra="forbid")  # a misspelt `since` must not give all-time figures
    since: _Time = None
    until: _Time = None
    over: Annotated[str | None, Field(description="By default the baseline variant, or else the last.")] = None

    def window(self, connection: Connection) -> Window:
        return window_between(self.since, self.until, moment(connection).time)


def add_routes(app: FastAPI, database: Database, health: Health) -> None:
    @app.get("/v1/status")
    def status(asked: Annotated[_Question, Query()]) -> Status:
        """Get counts from the log, the mean rewards, and each variant's lift, for the decisions made in a window."""
        return Status(**read(database, lambda connection: status_of(connection, asked.window(connection), asked.over)))

    @app.get("/metrics", response_class=PlainTextResponse)
    def metrics(asked: Annotated[_Question, Query()]) -> Response:
        """Get the status in Prometheus's text format."""
        page = metrics_page(status(asked), is_windowed=bool(asked.since or asked.until))
        return Response(page, media_type="text/plain; version=0.0.4")

    @app.get(DASHBOARD, response_class=HTMLResponse)
    def dashboard(asked: Annotated[_Question, Query()]) -> Response:
        """Get the dashboard. A browser asks for the key as a password."""
        page = read(database, lambda connection: dashboard_page(connection, asked.window(connection), vars(asked)))
        return HTMLResponse(page, headers={"Cache-Control": "no-store", "X-Frame-Options": "DENY"})

    @app.get(HEALTH)
    def is_healthy() -> dict[str, str]:
        """Check that this worker can write to the store. This request needs no key."""
        retry_once(health.check)
        return {"status": "ok"}
