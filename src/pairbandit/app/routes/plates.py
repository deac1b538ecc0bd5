"""Planning a plate, seeing it as wells, downloading it, and giving it up."""

import re

from fastapi import APIRouter, HTTPException, Response

from pairbandit._text import counted
from pairbandit.app.downloads import TableFormat, download, written
from pairbandit.app.fields import levels_in_play, picked_by_factor
from pairbandit.app.forms import Form, FormError, blaming
from pairbandit.app.jobs import Job, Outcome
from pairbandit.app.plates import Plate, forecast_numerals, plates_of
from pairbandit.app.visit import CampaignVisit, InCampaign, Sent
from pairbandit.campaign.plates import layout_of, pairs_for
from pairbandit.screens.space import Space
from pairbandit.tables.wells import SHAPES

router = APIRouter(prefix="/campaigns/{name}")


@router.get("/plan")
def plan(visit: InCampaign) -> Response:
    with visit.reading() as store:
        in_play, last = levels_in_play(store, visit.space), store.layouts().get(store.last_batch())
    free = int(visit.moment.state.free().sum())
    # A first plate that took much of the screen would leave the model little to choose.
    usual = last.wells if last else 96 if free >= 8 * 96 else 24
    return visit.page("plan.html", sizes=list(SHAPES), usual=usual, free=free, in_play=in_play)


@router.post("/plan")
def suggest(visit: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        wells, count, replicates = form.whole("wells"), form.whole("count"), form.whole("replicates") or 1
        controls = _controls(form)
        if controls and not wells:
            raise FormError({"controls": "only a plate with wells can keep some for controls"})
        with blaming("controls" if wells in SHAPES else "wells"):
            layout = layout_of(wells, controls)
        with blaming("count"):
            pairs_for(count, replicates, layout)
        same = [factor.name for place, factor in enumerate(visit.space.factors) if form.text(f"same-{place}")]
        caps, where = _caps(form, visit.space, replicates), picked_by_factor(form, "only", visit.space)
        with visit.open() as campaign, blaming("count", {"where": "constraints"}):
            planned = campaign.suggest(
                count, wells=wells, same=same, where=where, max_per=caps, replicates=replicates, controls=controls,
                progress=job.advance,
            )  # fmt: skip
        trials, repeats = planned["trial"], planned.attrs["repeats"]
        again = f" Earlier combinations are run again in {repeats:,}, to confirm them and to show noise and drift."
        number = next(plate.number for plate in _plates(visit).values() if plate.trials[0].name == trials.iloc[0])
        return Outcome(
            f"{visit.address}/plates/{number}",
            f"Planned plate {number}, with {counted(len(trials), 'trial')}." + again * bool(repeats),
        )

    return visit.submit(form, "Choosing the next plate", work, f"{visit.address}/plan")


@router.get("/plates")
def plates(visit: InCampaign) -> Response:
    return visit.page("plates.html", plates=list(_plates(visit).values())[::-1])


@router.get("/plates/{number}")
def plate(visit: InCampaign, number: int) -> Response:
    shown = _numbered(visit, number)
    numerals = forecast_numerals(visit.space, (trial.forecast for trial in shown.kept))
    return visit.page("plate.html", plate=shown, numerals=numerals)


@router.get("/plates/{number}/plate.{suffix}")
def plate_file(visit: InCampaign, number: int, suffix: TableFormat) -> Response:
    _numbered(visit, number)
    with visit.open() as campaign:
        content = written(visit.folder, suffix, lambda path: campaign.plate(number, out=path))
    return download(f"{visit.path.stem} plate {number}.{suffix}", content)


@router.post("/plates/{number}/cancel")
def cancel(visit: InCampaign, number: int, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        with visit.open() as campaign:
            count = campaign.cancel(batch=number)
        return Outcome(
            f"{visit.address}/plates",
            f"Gave up {counted(count, 'trial')} of plate {number}. Its page can bring them back.",
        )

    return visit.submit(form, "Giving up the trials", work, f"{visit.address}/plates/{number}")


@router.post("/plates/{number}/restore")
def restore(visit: InCampaign, number: int, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        with visit.open() as campaign:
            return Outcome(job.back, f"Brought back {counted(campaign.cancel(batch=number, restore=True), 'trial')}.")

    return visit.submit(form, "Bringing the trials back", work, f"{visit.address}/plates/{number}")


@router.post("/plates/{number}/name")
def name_plate(visit: InCampaign, number: int, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        with visit.open() as campaign:
            campaign.name_plate(number, form.text("name"))
        return Outcome(job.back, "Saved the plate's name.")

    return visit.submit(form, "Naming the plate", work, f"{visit.address}/plates/{number}")


def _numbered(visit: CampaignVisit, number: int) -> Plate:
    if (found := _plates(visit).get(number)) is None:
        raise HTTPException(404, f"This campaign has no plate {number}.")
    return found


def _plates(visit: CampaignVisit) -> dict[int, Plate]:
    with visit.reading() as store:
        return plates_of(store)


def _controls(form: Form) -> int | list[str]:
    text = form.text("controls")
    controls = form.whole("controls", least=0) if text.isdecimal() else re.findall(r"[^,;\s]+", text)
    return controls or 0


def _caps(form: Form, space: Space, replicates: int) -> dict[str, int]:
    caps = {factor.name: form.whole(f"cap-{place}", least=replicates) for place, factor in enumerate(space.factors)}
    return {name: cap for name, cap in caps.items() if cap}
