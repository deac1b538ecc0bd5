"""Changing the aim and the readouts, and bringing in a related screen."""

from fastapi import APIRouter, Response

from pairbandit._text import counted
from pairbandit.app.fields import (
    AIM_FIELDS,
    aim_from,
    reading_fields,
    reading_from,
    readout_fields,
    readout_from,
    upload_from,
)
from pairbandit.app.forms import FormError, blaming
from pairbandit.app.jobs import Job, Outcome
from pairbandit.app.visit import InCampaign, Sent
from pairbandit.screens.headers import stem
from pairbandit.screens.readouts import Readout

router = APIRouter(prefix="/campaigns/{name}/aim")


@router.get("")
def aim(visit: InCampaign) -> Response:
    return visit.page("aim.html", asked=visit.moment.state.question, blank=Readout("result"))


@router.post("")
def set_aim(visit: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        new = aim_from(form)
        with visit.open() as campaign, blaming("aim", AIM_FIELDS):
            campaign.set_aim(new.name, threshold=new.threshold, target=new.target, tolerance=form.number("tolerance"))
        return Outcome(job.back, "Changed the aim. Results and pending trials stay.")

    return visit.submit(form, "Changing the aim", work, f"{visit.address}/aim")


@router.post("/tolerance")
def set_tolerance(visit: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        asked, tolerance = visit.moment.state.question, form.number("tolerance")
        with visit.open() as campaign, blaming("tolerance"):
            campaign.set_aim(asked.aim, threshold=asked.threshold, target=asked.target, tolerance=tolerance)
        return Outcome(job.back, "Saved the tolerance." if tolerance is not None else "The tolerance is the usual one.")

    return visit.submit(form, "Saving the tolerance", work, visit.address)


@router.post("/readout")
def set_readout(visit: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        names = [readout.name for readout in visit.space.readouts]
        prefix = form.text("readout")
        name = form.text(f"{prefix}-name")
        if prefix == "new" and not name:
            raise FormError({"new-name": "give it a name"})
        for own in names if prefix == "new" else ():
            if stem(own) == stem(name):
                raise FormError({"new-name": f"the readout {own} exists; change it above, or choose another name"})
        if prefix != "new" and name not in names:
            raise FormError({"": f"the campaign no longer has the readout {name}"})
        with (
            visit.open() as campaign,
            blaming("new-name" if prefix == "new" else f"{prefix}-goal", readout_fields(prefix)),
        ):
            campaign.set_readout(readout_from(form, prefix, name, None if prefix == "new" else ""))
        return Outcome(job.back, f"Saved the readout {name}.")

    return visit.submit(form, "Saving the readout", work, f"{visit.address}/aim")


@router.post("/related")
def relate(visit: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        with visit.open() as campaign, blaming("related", {"nd": "related-nd"} | reading_fields("related")):
            if name := form.text("drop"):
                campaign.relate(None, name=name, remove=True)
                return Outcome(job.back, f"Dropped the related screen {name}.")
            if (file := upload_from(form, "related", visit.folder)) is None:
                raise FormError({"related": "choose a file"})
            count = campaign.relate(file, nd=form.text("related-nd") or None, **reading_from(form, "related"))
        return Outcome(job.back, f"Brought in {counted(count, 'related result')}.")

    return visit.submit(form, "Reading the related screen", work, f"{visit.address}/aim")
