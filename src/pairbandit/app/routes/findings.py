"""The pages that show the report's sections: the answer, the effects, the map and the check of the model."""

from concurrent.futures import Future

from fastapi import APIRouter, Response
from markupsafe import Markup

from pairbandit.app.moments import are_ready
from pairbandit.app.visit import CampaignVisit, InCampaign
from pairbandit.campaign.report.page import has_charts

router = APIRouter(prefix="/campaigns/{name}")


@router.get("")
def answer(visit: InCampaign) -> Response:
    tolerance = visit.moment.state.question.tolerance
    return _findings(visit, "answer", _sections(visit, "answer", "front", "progress"), tolerance=tolerance)


@router.get("/effects")
def effects(visit: InCampaign) -> Response:
    return _findings(visit, "effects", _sections(visit, "effects", "structures"))


@router.get("/map")
def pair_map(visit: InCampaign) -> Response:
    return _findings(visit, "map", _sections(visit, "map"))


@router.get("/check")
def check(visit: InCampaign) -> Response:
    return _findings(visit, "check", _sections(visit, "check", "drift"))


def _sections(visit: CampaignVisit, *names: str) -> list[Future[Markup]]:
    return [visit.moment.section(name) for name in names]


def _findings(visit: CampaignVisit, page: str, futures: list[Future[Markup]], **shown: object) -> Response:
    if not are_ready(futures):
        return visit.page("findings.html", status_code=202, page=page, waiting=visit.moment.progress)
    sections = [future.result() for future in futures]
    charted = any(map(has_charts, sections))
    return visit.page("findings.html", status_code=200, page=page, sections=sections, has_charts=charted, **shown)
