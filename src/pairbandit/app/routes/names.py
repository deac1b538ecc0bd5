"""Renaming a level, a factor, a readout or a related screen, and removing a level or a readout."""

from fastapi import APIRouter, Response

from pairbandit.app.forms import FormError, blaming
from pairbandit.app.jobs import Job, Outcome
from pairbandit.app.request_context import InCampaign, Sent

router = APIRouter(prefix="/campaigns/{name}")


@router.post("/names")
def change(context: InCampaign, form: Sent) -> Response:
    """Rename or remove something. The form's fields start with its `prefix`, since a page has many such forms."""
    prefix, factor = form.text("prefix"), form.text("factor") or None

    def work(job: Job) -> Outcome:
        old, new = form.text(f"{prefix}-old"), form.text(f"{prefix}-new")
        if not old:
            raise FormError({f"{prefix}-old": "choose the level"})
        with context.open() as campaign, blaming(f"{prefix}-new"):
            if form.text("remove"):
                campaign.remove(old, factor=factor)
                return Outcome(job.back, f"Removed {old}. You can add it again.")
            campaign.rename(old, new, factor=factor)
        return Outcome(job.back, f"Renamed {old} to {new}. Every result stays.")

    page = "aim" if form.text("page") == "aim" else "factors"
    return context.submit(form, "Changing the name", work, f"{context.address}/{page}")
