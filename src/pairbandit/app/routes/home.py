"""The list of campaigns, and the page that waits for long work."""

from datetime import datetime
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from pairbandit.app.request_context import PATIENCE, Anywhere, onward
from pairbandit.campaign.status import read_status
from pairbandit.errors import PairBanditError

router = APIRouter()


@router.get("/")
def home(context: Anywhere) -> Response:
    listed = [_listed(path) for path in context.folder.campaigns().values()]
    return context.page("home.html", campaigns=listed, put_away=list(context.folder.campaigns(put_away=True).values()))


@router.get("/progress/{key}")
def work(context: Anywhere, key: str) -> Response:
    if (job := context.site.jobs.get(key)) is None:
        raise HTTPException(404, "The app was restarted meanwhile. Open the campaign to see whether the work was done.")
    if job.finished.wait(PATIENCE / 3):
        return onward(job)
    return context.page("work.html", status_code=202, waiting=job.progress, back=job.back)


def _listed(path: Path) -> dict[str, object]:
    try:
        return {"path": path, "status": read_status(path), "changed": datetime.fromtimestamp(path.stat().st_mtime)}
    except PairBanditError as error:
        return {"path": path, "status": None, "error": error.cause}
