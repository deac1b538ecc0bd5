"""Starting a campaign: from a spreadsheet, from typed factors or from the example, and then the review of it.

The campaign is made out of sight, and moves into the folder only once the user has seen how it was understood.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fastapi import APIRouter, Response

from pairbandit.app import designs, example
from pairbandit.app.fields import upload_from
from pairbandit.app.forms import Form, FormError, blaming
from pairbandit.app.jobs import Job, Outcome
from pairbandit.app.request_context import Anywhere, RequestContext, Sent, address_of, with_job
from pairbandit.app.routes.filing import is_campaign, opened
from pairbandit.app.spreadsheet import Spreadsheet, read_spreadsheet
from pairbandit.campaign.campaign import Campaign
from pairbandit.campaign.recording import Recording
from pairbandit.ingest.flat import Coverage
from pairbandit.report.words import question_in_words
from pairbandit.searchspace.readouts import Readout

router = APIRouter(prefix="/new")


@dataclass
class NewCampaign:
    """A draft campaign that awaits the user's confirmation.

    `recording` sums up the results that its table held. `stored` is its path in the folder, once it is confirmed.
    """

    path: Path
    name: str
    columns: dict[str, dict[str, str]]
    recording: Recording
    gaps: list[Coverage]
    stored: Path | None = None


@router.post("/spreadsheet")
def upload(context: Anywhere, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        if (file := upload_from(form, "file", context.folder)) is None:
            raise FormError({"file": "choose a file"})
        with blaming("file", {"encoding": "file-encoding"}):
            if is_campaign(file):
                return opened(file, context.folder)
            table = read_spreadsheet(file, form.text("sheet"), form.text("file-encoding") or None)
        return Outcome(f"/new/columns/{job.key}", draft=table)

    again = context.site.jobs.get(form.text("again"))
    return context.submit(form, "Reading the spreadsheet", work, f"/new/columns/{again.key}" if again else "/")


@router.get("/columns/{key}")
def columns(context: Anywhere, key: str) -> Response:
    job, table = context.draft(key, Spreadsheet)
    name = context.folder.free_name(table.file.path.stem)
    return context.page("columns.html", table=table, name=name, blank=Readout("result"), after=job, key=key)


@router.post("/columns/{key}")
def from_spreadsheet(context: Anywhere, key: str, form: Sent) -> Response:
    _, table = context.draft(key, Spreadsheet)
    return _draft(context, form, form.text("name"), partial(designs.from_columns, form, table), f"/new/columns/{key}")


@router.get("/factors")
def factors(context: Anywhere) -> Response:
    return context.page("typed.html", name=context.folder.free_name("Screen"), blank=Readout("result"))


@router.post("/factors")
def from_factors(context: Anywhere, form: Sent) -> Response:
    return _draft(context, form, form.text("name"), partial(designs.from_factors, form, context.folder), "/new/factors")


@router.post("/example")
def from_example(context: Anywhere, form: Sent) -> Response:
    return _draft(context, form, context.folder.free_name("Example"), example.create, "/")


@router.get("/review/{key}")
def review(context: Anywhere, key: str) -> Response:
    job, draft = context.draft(key, NewCampaign)
    with Campaign.open(draft.stored or draft.path) as campaign:
        state, status = campaign.snapshot(), campaign.status()
    return context.page(
        "review_campaign.html",
        draft=draft,
        space=state.space,
        status=status,
        question=question_in_words(state.space, state.question),
        warnings=job.warnings,
        source=job,
        back=with_job(job.back, "sent", job),
        after=None,
    )


@router.post("/review/{key}")
def store(context: Anywhere, key: str, form: Sent) -> Response:
    source, draft = context.draft(key, NewCampaign)

    def work(job: Job) -> Outcome:
        draft.stored = draft.stored or context.folder.take_in(draft.path, draft.name)
        source.is_done = True
        with Campaign.open(draft.stored) as campaign:
            page = "" if campaign.status()["results"] else "/plan"
        return Outcome(address_of(draft.stored) + page, f"Stored the campaign as {draft.stored.name}.")

    return context.submit(form, "Storing the campaign", work, f"/new/review/{key}")


def _draft(context: RequestContext, form: Form, name: str, create: Callable[[Path], Campaign], back: str) -> Response:
    def work(job: Job) -> Outcome:
        with blaming("name"):
            place = context.folder.new_campaign(name)
        with create(path := context.folder.scratch_file(".db")) as campaign:
            draft = NewCampaign(
                path, place.stem, campaign.columns(), campaign.first_recording or Recording(), campaign.gaps
            )
        return Outcome(f"/new/review/{job.key}", draft=draft)

    return context.submit(form, "Setting up the campaign", work, back)
