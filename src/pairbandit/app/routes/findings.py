"""The pages that show the report's sections: the answer, the effects, the map and the check of the model."""

from concurrent.futures import Future

from fastapi import APIRouter, Response
from markupsafe import Markup

from pairbandit.app.cache import are_ready
from pairbandit.app.request_context import CampaignContext, InCampaign
from pairbandit.report.page import has_charts

router = APIRouter(prefix="/campaigns/{name}")


@router.get("")
def answer(context: InCampaign, readout: str = "") -> Response:
    tolerance = context.findings.state.question.tolerance
    section, shown = context.findings.section, _shown(context, readout)
    futures = [section("answer"), section("front"), section("progress", shown)]
    return _findings(context, "answer", futures, readout=shown, tolerance=tolerance)


@router.get("/effects")
def effects(context: InCampaign) -> Response:
    section = context.findings.section
    responses = [section("responses", readout) for readout in context.findings.sections.readouts]
    return _findings(context, "effects", [section("effects"), *responses, section("structures")])


@router.get("/map")
def pair_map(context: InCampaign, readout: str = "") -> Response:
    shown = _shown(context, readout)
    return _findings(context, "map", [context.findings.section("map", shown)], readout=shown)


@router.get("/check")
def check(context: InCampaign, readout: str = "") -> Response:
    shown = _shown(context, readout)
    return _findings(
        context, "check", [context.findings.section(name, shown) for name in ("check", "drift")], readout=shown
    )


def _shown(context: CampaignContext, name: str) -> int:
    """Return the index of the readout of this name if it has results, or else 0 for the first."""
    return next((own for own in context.findings.sections.readouts if context.space.readouts[own].name == name), 0)


def _findings(context: CampaignContext, page: str, futures: list[Future[Markup]], **shown: object) -> Response:
    shown["readouts"] = context.findings.sections.readouts
    if not are_ready(futures):
        return context.page("findings.html", status_code=202, page=page, waiting=context.findings.progress, **shown)
    sections = [future.result() for future in futures]
    charted = any(map(has_charts, sections))
    return context.page("findings.html", status_code=200, page=page, sections=sections, has_charts=charted, **shown)
