"""The list of campaigns, and the page that waits for long work."""

from contextlib import closing
from datetime import datetime
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from pairbandit.app.visit import PATIENCE, Anywhere, onward
from pairbandit.campaign.status import status_of
from pairbandit.campaign.store import Store
from pairbandit.errors import PairBanditError

router = APIRouter()


@router.get("/")
def home(visit: Anywhere) -> Response:
    listed = [_listed(path) for path in visit.folder.campaigns().values()]
    return visit.page("home.html", campaigns=listed, put_away=list(visit.folder.campaigns(put_away=True).values()))


@router.get("/progress/{key}")
def work(visit: Anywhere, key: str) -> Response:
    if (job := visit.site.jobs.get(key)) is None:
        raise HTTPException(404, "The app was restarted meanwhile. Open the campaign to see whether the work was done.")
    if job.finished.wait(PATIENCE / 3):
        return onward(job)
    return visit.page("work.html", status_code=202, waiting=job.progress, back=job.back)


def _listed(path: Path) -> dict[str, object]:
    try:
        with closing(Store.open(path)) as store, store.reading():
            return {"path": path, "status": status_of(store), "changed": datetime.fromtimestamp(path.stat().st_mtime)}
    except PairBanditError as error:
        return {"path": path, "status": None, "error": error.cause}
