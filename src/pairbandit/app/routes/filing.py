"""A campaign as a file: opening one that was downloaded, renaming it, putting it away and bringing it back."""

import shutil
import zipfile
from pathlib import Path

from fastapi import APIRouter, Response

from pairbandit.app.fields import upload_from
from pairbandit.app.folder import CAMPAIGN_SUFFIXES, Folder, Upload
from pairbandit.app.forms import FormError, blaming
from pairbandit.app.jobs import Job, Outcome
from pairbandit.app.request_context import Anywhere, CampaignContext, InCampaign, Sent, address_of
from pairbandit.campaign.campaign import Campaign
from pairbandit.errors import FileFormatError, InvalidInputError, TooLargeError

router = APIRouter()
_MOST_UNPACKED = 1_000_000_000


@router.post("/new/campaign")
def upload(context: Anywhere, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        if (file := upload_from(form, "campaign", context.folder)) is None:
            raise FormError({"campaign": "choose a file"})
        with blaming("campaign"):
            return opened(file, context.folder)

    return context.submit(form, "Opening the campaign", work, "/")


@router.get("/campaigns/{name}/file")
def filing(context: InCampaign) -> Response:
    return context.page("filing.html")


@router.post("/campaigns/{name}/file/rename")
def rename(context: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        with blaming("name"):
            _check_idle(context, job)
            path = context.folder.rename(context.path, form.text("name"))
        return Outcome(f"{address_of(path)}/file", f"Renamed the campaign to {path.stem}.")

    return context.submit(form, "Renaming the campaign", work, f"{context.address}/file")


@router.post("/campaigns/{name}/file/away")
def put_away(context: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        _check_idle(context, job)
        context.folder.put_away(context.path)
        return Outcome("/", f"Put {context.path.stem} away. You can bring it back at the foot of this page.")

    return context.submit(form, "Putting the campaign away", work, f"{context.address}/file")


@router.post("/back")
def bring_back(context: Anywhere, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        if (away := context.folder.campaigns(put_away=True).get(form.text("file"))) is None:
            raise FormError({"": "that campaign is no longer among those that are put away"})
        path = context.folder.take_in(away, context.folder.free_name(away.stem))
        return Outcome(address_of(path), f"Brought back {path.stem}.")

    return context.submit(form, "Bringing the campaign back", work, "/")


def is_campaign(file: Upload) -> bool:
    """Return whether an upload is a database, or an archive that holds one, rather than a table."""
    with file.path.open("rb") as content:
        return content.read(6) == b"SQLite" or _packed_campaign(file) is not None


def opened(file: Upload, folder: Folder) -> Outcome:
    """Copy an uploaded campaign, or the one in an exported archive, into the folder under a name that is free."""
    copy, packed = folder.scratch_file(".db"), _packed_campaign(file)
    if packed is None:
        shutil.copyfile(file, copy)
    elif packed.file_size > _MOST_UNPACKED:
        raise TooLargeError(f"{file} unpacks past the limit of 1 GB; put its campaign into the folder yourself")
    else:
        with zipfile.ZipFile(file) as archive, archive.open(packed) as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
    try:
        with Campaign.open(copy) as campaign:
            campaign.status()
    except FileFormatError as error:
        raise FileFormatError(error.cause.replace(str(copy), str(file))) from None
    path = folder.take_in(copy, folder.free_name(file.path.stem))
    return Outcome(address_of(path), f"Opened {file}, and stored it as {path.name}.")


def _packed_campaign(file: Upload) -> zipfile.ZipInfo | None:
    if not zipfile.is_zipfile(file):
        return None
    with zipfile.ZipFile(file) as archive:
        return next((own for own in archive.infolist() if Path(own.filename).suffix.lower() in CAMPAIGN_SUFFIXES), None)


def _check_idle(context: CampaignContext, own: Job) -> None:
    for job in context.site.jobs.running():
        if job is not own and job.back.startswith(context.address):
            raise InvalidInputError(f"wait until this is done: {job.title.lower()}")
