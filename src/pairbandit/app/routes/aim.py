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
from pairbandit.app.request_context import InCampaign, Sent
from pairbandit.ingest.headers import stem
from pairbandit.searchspace.readouts import Readout

router = APIRouter(prefix="/campaigns/{name}/aim")


@router.get("")
def aim(context: InCampaign) -> Response:
    return context.page("aim.html", asked=context.findings.state.question, blank=Readout("result"))


@router.post("")
def set_aim(context: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        new = aim_from(form)
        with context.open() as campaign, blaming("aim", AIM_FIELDS):
            campaign.set_aim(new.name, threshold=new.threshold, target=new.target, tolerance=form.number("tolerance"))
        return Outcome(job.back, "Changed the aim. Results and pending trials stay.")

    return context.submit(form, "Changing the aim", work, f"{context.address}/aim")


@router.post("/tolerance")
def set_tolerance(context: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        asked, tolerance = context.findings.state.question, form.number("tolerance")
        with context.open() as campaign, blaming("tolerance"):
            campaign.set_aim(asked.aim, threshold=asked.threshold, target=asked.target, tolerance=tolerance)
        return Outcome(job.back, "Saved the tolerance." if tolerance is not None else "The tolerance is the usual one.")

    return context.submit(form, "Saving the tolerance", work, context.address)


@router.post("/readout")
def set_readout(context: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        names = [readout.name for readout in context.space.readouts]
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
            context.open() as campaign,
            blaming("new-name" if prefix == "new" else f"{prefix}-goal", readout_fields(prefix)),
        ):
            campaign.set_readout(readout_from(form, prefix, name, None if prefix == "new" else ""))
        return Outcome(job.back, f"Saved the readout {name}.")

    return context.submit(form, "Saving the readout", work, f"{context.address}/aim")


@router.post("/related")
def relate(context: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        with context.open() as campaign, blaming("related", {"nd": "related-nd"} | reading_fields("related")):
            if name := form.text("drop"):
                campaign.relate(None, name=name, remove=True)
                return Outcome(job.back, f"Dropped the related screen {name}.")
            if (file := upload_from(form, "related", context.folder)) is None:
                raise FormError({"related": "choose a file"})
            count = campaign.relate(file, nd=form.text("related-nd") or None, **reading_from(form, "related"))
        return Outcome(job.back, f"Brought in {counted(count, 'related result')}.")

    return context.submit(form, "Reading the related screen", work, f"{context.address}/aim")
