"""Putting the app together, and serving it on the loopback address."""

import os
import socket
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from pairbandit.app.folder import Folder
from pairbandit.app.guard import guarded
from pairbandit.app.messages import as_sentence
from pairbandit.app.request_context import RequestContext, Site
from pairbandit.app.routes import ROUTERS
from pairbandit.errors import FileAccessError, PairBanditError
from pairbandit.report.templating import STATIC

LOOPBACK, USUAL_PORT = "127.0.0.1", 8710
_NO_PAGE = "There is no such page."


def serve(path: Path, port: int | None, on_ready: Callable[[str], None]) -> None:
    """Serve the campaigns in the folder `path` until interrupted. `on_ready` is called with the app's address."""
    with _listening(port) as listener:
        folder = Folder(path)
        # Uploads and workbooks pass through temporary files, which must also stay within the folder.
        tempfile.tempdir = str(folder.scratch)
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        app = create_app(folder, lambda: on_ready(address))
        options = uvicorn.Config(app, log_level="error", proxy_headers=False, ws="none", timeout_graceful_shutdown=2)
        uvicorn.Server(options).run([listener])


def create_app(folder: Folder, on_start: Callable[[], None]) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        on_start()
        yield
        folder.close()

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.state.site = Site(folder)
    app.middleware("http")(guarded)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    app.mount("/views", StaticFiles(directory=STATIC))
    for router in ROUTERS:
        app.include_router(router)
    for kind in (HTTPException, RequestValidationError, PairBanditError, Exception):
        app.add_exception_handler(kind, _error_page)
    return app


def _error_page(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, _NO_PAGE if error.detail == "Not Found" else error.detail
    elif isinstance(error, RequestValidationError):
        status, message = 404, _NO_PAGE
    elif isinstance(error, PairBanditError):
        status, message = 409, as_sentence(error.cause, request.app.state.site.folder)
    else:
        status, message = 500, "The app met a fault of its own. The window that it was started from has the details."
    return RequestContext(request).page("error.html", status_code=status, message=message)


def _listening(port: int | None) -> socket.socket:
    """Listen on `port`. Without one, use the usual port or, if that is taken, any free one."""
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        cause = os.strerror(error.errno or 0)
        raise FileAccessError(f"cannot listen on port {port}: {cause}; choose another, or name none") from None
