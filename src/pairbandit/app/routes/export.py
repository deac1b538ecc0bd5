"""Exporting the results, the report, or everything."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from pairbandit.app.downloads import TableFormat, archive_file, download, report_file, table_file
from pairbandit.app.request_context import InCampaign

router = APIRouter(prefix="/campaigns/{name}/export")


@router.get("")
def export(context: InCampaign) -> Response:
    """Show the downloads. The results are offered at once, and the rest when the report is ready."""
    if context.findings.is_ready:
        return context.page("export.html")
    return context.page("export.html", status_code=202, waiting=context.findings.progress)


@router.get("/results.{suffix}")
def results(context: InCampaign, suffix: TableFormat) -> Response:
    with context.open() as campaign:
        return download(f"{context.path.stem} results.{suffix}", table_file(context.folder, campaign.results(), suffix))


@router.get("/report.html")
def report(context: InCampaign) -> Response:
    if not context.findings.is_ready:
        return RedirectResponse(f"{context.address}/export", 303)
    return download(f"{context.path.stem} report.html", report_file(context.path, context.findings))


@router.get("/everything.zip")
def everything(context: InCampaign) -> Response:
    if not context.findings.is_ready:
        return RedirectResponse(f"{context.address}/export", 303)
    return download(f"{context.path.stem}.zip", archive_file(context.folder, context.path, context.findings))
