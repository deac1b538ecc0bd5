"""Exporting the results, the report, or everything."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from pairbandit.app.downloads import TableFormat, archive_file, download, report_file, table_file
from pairbandit.app.visit import InCampaign

router = APIRouter(prefix="/campaigns/{name}/export")


@router.get("")
def export(visit: InCampaign) -> Response:
    """The results can be had at once, and the rest when the report is ready."""
    if visit.moment.is_ready:
        return visit.page("export.html")
    return visit.page("export.html", status_code=202, waiting=visit.moment.progress)


@router.get("/results.{suffix}")
def results(visit: InCampaign, suffix: TableFormat) -> Response:
    with visit.open() as campaign:
        return download(f"{visit.path.stem} results.{suffix}", table_file(visit.folder, campaign.results(), suffix))


@router.get("/report.html")
def report(visit: InCampaign) -> Response:
    if not visit.moment.is_ready:
        return RedirectResponse(f"{visit.address}/export", 303)
    return download(f"{visit.path.stem} report.html", report_file(visit.path, visit.moment))


@router.get("/everything.zip")
def everything(visit: InCampaign) -> Response:
    if not visit.moment.is_ready:
        return RedirectResponse(f"{visit.address}/export", 303)
    return download(f"{visit.path.stem}.zip", archive_file(visit.folder, visit.path, visit.moment))
