"""The pages that show the report's sections: the answer, the effects, the map and the check of the model."""

from concurrent.futures import Future

from fastapi import APIRouter, Response
from markupsafe import Markup

from pairbandit.app.moments import are_ready
from pairbandit.app.visit import CampaignVisit, InCampaign
from pairbandit.campaign.report.page import has_charts

router = APIRouter(prefix="/campaigns/{name}")


@router.get("")
def answer(visit: InCampaign, readout: str = "") -> Response:
    tolerance, section, shown = visit.moment.state.question.tolerance, visit.moment.section, _shown(visit, readout)
    futures = [section("answer"), section("front"), section("progress", shown)]
    return _findings(visit, "answer", futures, readout=shown, tolerance=tolerance)


@router.get("/effects")
def effects(visit: InCampaign) -> Response:
    return _findings(visit, "effects", [visit.moment.section("effects"), visit.moment.section("structures")])


@router.get("/map")
def pair_map(visit: InCampaign, readout: str = "") -> Response:
    return _findings(visit, "map", [visit.moment.section("map", shown := _shown(visit, readout))], readout=shown)


@router.get("/check")
def check(visit: InCampaign, readout: str = "") -> Response:
    shown = _shown(visit, readout)
    return _findings(visit, "check", [visit.moment.section(name, shown) for name in ("check", "drift")], readout=shown)


def _shown(visit: CampaignVisit, name: str) -> int:
    """The readout of this name if it has results, or else the first."""
    return next((own for own in visit.moment.sections.readouts if visit.space.readouts[own].name == name), 0)


def _findings(visit: CampaignVisit, page: str, futures: list[Future[Markup]], **shown: object) -> Response:
    shown["readouts"] = visit.moment.sections.readouts
    if not are_ready(futures):
        return visit.page("findings.html", status_code=202, page=page, waiting=visit.moment.progress, **shown)
    sections = [future.result() for future in futures]
    charted = any(map(has_charts, sections))
    return visit.page("findings.html", status_code=200, page=page, sections=sections, has_charts=charted, **shown)
