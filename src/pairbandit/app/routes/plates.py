"""Planning a plate, seeing it as wells, downloading it, and giving it up."""

import re

from fastapi import APIRouter, HTTPException, Response

from pairbandit._text import counted
from pairbandit.app.downloads import TableFormat, download, written
from pairbandit.app.fields import levels_in_play, picked_by_factor
from pairbandit.app.forms import Form, FormError, blaming
from pairbandit.app.jobs import Job, Outcome
from pairbandit.app.request_context import CampaignContext, InCampaign, Sent
from pairbandit.campaign.plate_views import Plate, forecast_numerals
from pairbandit.planning.plates import MAX_PLATE
from pairbandit.searchspace.space import Space
from pairbandit.tables.wells import SHAPES

router = APIRouter(prefix="/campaigns/{name}")


@router.get("/plan")
def plan(context: InCampaign) -> Response:
    in_play, history = levels_in_play(context.findings.state), context.findings.state.history
    free = MAX_PLATE if context.space.is_searched else int(context.findings.state.free().sum())
    # A first plate that took much of the screen would leave the model little to choose.
    usual = history.plate_sizes.get(history.next_batch - 1, 96 if free >= 8 * 96 else 24)
    return context.page("plan.html", sizes=list(SHAPES), usual=usual, free=free, in_play=in_play)


@router.post("/plan")
def suggest(context: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        wells, count, replicates = form.whole("wells"), form.whole("count"), form.whole("replicates") or 1
        controls = _controls(form)
        if controls and not wells:
            raise FormError({"controls": "only a plate with wells can keep some for controls"})
        same = [factor.name for place, factor in enumerate(context.space.factors) if form.text(f"same-{place}")]
        caps, where = _caps(form, context.space, replicates), picked_by_factor(form, "only", context.space)
        with context.open() as campaign, blaming("count", {"where": "constraints", "controls": "controls"}):
            planned = campaign.suggest(
                count, wells=wells, same=same, where=where, max_per=caps, replicates=replicates, controls=controls,
                progress=job.advance,
            )  # fmt: skip
        trials, repeats = planned["trial"], planned.attrs["repeats"]
        again = f" Earlier combinations are run again in {repeats:,}, to confirm them and to show noise and drift."
        number = planned.attrs["batch"]
        return Outcome(
            f"{context.address}/plates/{number}",
            f"Planned plate {number}, with {counted(len(trials), 'trial')}." + again * bool(repeats),
        )

    return context.submit(form, "Choosing the next plate", work, f"{context.address}/plan")


@router.get("/plates")
def plates(context: InCampaign) -> Response:
    return context.page("plates.html", plates=list(context.plates().values())[::-1])


@router.get("/plates/{number}")
def plate(context: InCampaign, number: int) -> Response:
    shown = _numbered(context, number)
    numerals = forecast_numerals(context.space, (trial.forecast for trial in shown.kept))
    return context.page("plate.html", plate=shown, numerals=numerals)


@router.get("/plates/{number}/plate.{suffix}")
def plate_file(context: InCampaign, number: int, suffix: TableFormat) -> Response:
    _numbered(context, number)
    with context.open() as campaign:
        content = written(context.folder, suffix, lambda path: campaign.plate(number, out=path))
    return download(f"{context.path.stem} plate {number}.{suffix}", content)


@router.post("/plates/{number}/cancel")
def cancel(context: InCampaign, number: int, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        with context.open() as campaign:
            count = campaign.cancel(batch=number)
        return Outcome(
            f"{context.address}/plates",
            f"Gave up {counted(count, 'trial')} of plate {number}. Its page can bring them back.",
        )

    return context.submit(form, "Giving up the trials", work, f"{context.address}/plates/{number}")


@router.post("/plates/{number}/restore")
def restore(context: InCampaign, number: int, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        with context.open() as campaign:
            return Outcome(job.back, f"Brought back {counted(campaign.cancel(batch=number, restore=True), 'trial')}.")

    return context.submit(form, "Bringing the trials back", work, f"{context.address}/plates/{number}")


@router.post("/plates/{number}/name")
def name_plate(context: InCampaign, number: int, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        with context.open() as campaign:
            campaign.name_plate(number, form.text("name"))
        return Outcome(job.back, "Saved the plate's name.")

    return context.submit(form, "Naming the plate", work, f"{context.address}/plates/{number}")


def _numbered(context: CampaignContext, number: int) -> Plate:
    if (found := context.plates().get(number)) is None:
        raise HTTPException(404, f"This campaign has no plate {number}.")
    return found


def _controls(form: Form) -> int | list[str]:
    text = form.text("controls")
    controls = form.whole("controls", least=0) if text.isdecimal() else re.findall(r"[^,;\s]+", text)
    return controls or 0


def _caps(form: Form, space: Space, replicates: int) -> dict[str, int]:
    caps = {factor.name: form.whole(f"cap-{place}", least=replicates) for place, factor in enumerate(space.factors)}
    return {name: cap for name, cap in caps.items() if cap}
