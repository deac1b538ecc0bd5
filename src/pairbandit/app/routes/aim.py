"""Changing the aim and the readouts, and bringing in a related screen."""

from fastapi import APIRouter, Response

from pairbandit._text import counted
from pairbandit.app.fields import AIM_CLUES, ND_CLUE, aim_from, readout_from, upload_from
from pairbandit.app.forms import FormError, blaming
from pairbandit.app.jobs import Job, Outcome
from pairbandit.app.visit import InCampaign, Sent
from pairbandit.screens.readouts import Readout
from pairbandit.tables.layout import folded

router = APIRouter(prefix="/campaigns/{name}/aim")


@router.get("")
def aim(visit: InCampaign) -> Response:
    return visit.page("aim.html", asked=visit.moment.state.question, blank=Readout("result"))


@router.post("")
def set_aim(visit: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        new = aim_from(form)
        with (
            visit.open() as campaign,
            blaming("target" if new.target else "aim", {"tolerance": "tolerance"} | AIM_CLUES),
        ):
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
        if prefix == "new" and (not name or folded(name) in map(folded, names)):
            raise FormError({"new-name": "give it a name that no other readout has"})
        clues = {f"{prefix}-unit": "its unit", f"{prefix}-scale": "log scale", "new-name": r"\bname"}
        with visit.open() as campaign, blaming(f"{prefix}-goal", clues):
            campaign.set_readout(readout_from(form, prefix, name))
        return Outcome(job.back, f"Saved the readout {name}.")

    return visit.submit(form, "Saving the readout", work, f"{visit.address}/aim")


@router.post("/related")
def relate(visit: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        with visit.open() as campaign, blaming("related", {"related-nd": ND_CLUE}):
            if name := form.text("drop"):
                campaign.relate(None, name=name, remove=True)
                return Outcome(job.back, f"Dropped the related screen {name}.")
            if (file := upload_from(form, "related", visit.folder)) is None:
                raise FormError({"related": "choose a file"})
            return Outcome(
                job.back,
                f"Brought in {counted(campaign.relate(file, nd=form.text('related-nd') or None), 'related result')}.",
            )

    return visit.submit(form, "Reading the related screen", work, f"{visit.address}/aim")
