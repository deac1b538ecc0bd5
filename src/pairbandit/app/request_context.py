"""One request: the form that it brings, the campaign that it is about, and the page or the work that answers it."""

import hashlib
import secrets
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar
from urllib.parse import quote

from fastapi import Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, RedirectResponse

from pairbandit.app.cache import FindingsCache
from pairbandit.app.folder import MOST_UPLOAD_MB, Folder
from pairbandit.app.forms import Form, FormError
from pairbandit.app.heat_maps import heat_map
from pairbandit.app.jobs import Job, Jobs, Outcome, Work
from pairbandit.app.messages import as_sentence
from pairbandit.campaign.campaign import Campaign
from pairbandit.campaign.plate_views import Plate
from pairbandit.ingest.not_detected import ND_TAKEN
from pairbandit.report.templating import environment
from pairbandit.report.words import question_in_words
from pairbandit.searchspace.readouts import USUALLY_MINIMISED

#: Seconds for which a request waits for its work, before it shows the progress instead.
PATIENCE = 0.6
_MOST_FIELDS, _MOST_FILES = 100_000, 40
Draft = TypeVar("Draft")


class Site:
    """The state that all requests share. Each form carries its `secret`, which changes when the app restarts."""

    def __init__(self, folder: Folder) -> None:
        self.folder, self.jobs, self.cache = folder, Jobs(), FindingsCache()
        self.secret = secrets.token_hex(16)
        self.templates = environment(Path(__file__).parent / "templates")
        self.templates.filters["as_sentence"] = partial(as_sentence, folder=folder)
        self.templates.filters["heat_map"] = heat_map
        self.templates.filters["as_choices"] = lambda names: {name: name for name in names}
        self.templates.globals |= {"once": self.ticket, "most_upload_mb": MOST_UPLOAD_MB, "address_of": address_of}
        self.templates.globals |= {"minimised": USUALLY_MINIMISED.pattern, "nd_taken": ND_TAKEN}

    def ticket(self) -> str:
        """Make a token for one showing of a form. If it comes back twice with the same values, the work runs once."""
        return f"{self.secret}-{secrets.token_hex(8)}"


class RequestContext:
    """Renders a request's page, or runs its form's work.

    Attributes:
        sent: The job named by `?sent=`, whose form the page shows again.
        after: The job named by `?after=`, whose outcome the page announces.
    """

    def __init__(self, request: Request) -> None:
        self.request, self.site = request, site_of(request)
        self.sent, self.after = (self.site.jobs.get(request.query_params.get(key)) for key in ("sent", "after"))
        self.folder = self.site.folder

    def page(self, template: str, *, status_code: int = 200, **shown: object) -> HTMLResponse:
        usual = {
            "folder": self.folder.path,
            "form": self.sent.form if self.sent else Form(),
            "problems": self.sent.problems if self.sent else {},
            "after": self.after if self.after and self.after.outcome else None,
            "sent": self.sent,
            "campaign": None,
            "waiting": None,
            "path": self.request.url.path,
            "scope": _digest(self.folder.path),
            "done_tickets": self.site.jobs.done_tickets(),
        }
        return HTMLResponse(self.site.templates.get_template(template).render(usual | shown), status_code)

    def submit(self, form: Form, title: str, work: Work, back: str) -> Response:
        """Do the form's work, and go on to its outcome, to its progress, or `back` to the form."""
        is_current = secrets.compare_digest(form.text("once").partition("-")[0].encode(), self.site.secret.encode())
        return onward(self.site.jobs.start(Job(title, form, back), work if is_current else _outdated))

    def draft(self, key: str, kind: type[Draft]) -> tuple[Job, Draft]:
        job = self.site.jobs.get(key)
        if not (job and job.outcome and isinstance(job.outcome.draft, kind)):
            raise HTTPException(404, "This step is no longer here, as the app was restarted. Start it again.")
        return job, job.outcome.draft


class CampaignContext(RequestContext):
    def __init__(self, request: Request, name: str) -> None:
        super().__init__(request)
        if (path := self.folder.campaigns().get(name)) is None:
            raise HTTPException(404, f"The folder has no campaign named {name}.")
        self.path, self.address = path, address_of(path)
        self.findings = self.site.cache.of(path)
        self.space, self.status = self.findings.state.space, self.findings.status

    def draft(self, key: str, kind: type[Draft]) -> tuple[Job, Draft]:
        """Return a job and its draft, provided that the draft was made for this campaign."""
        job, draft = super().draft(key, kind)
        if getattr(draft, "campaign", None) != self.path:
            raise HTTPException(404)
        return job, draft

    def open(self) -> Campaign:
        return Campaign.open(self.path)

    def plates(self) -> dict[int, Plate]:
        with self.open() as campaign:
            return campaign.plates()

    def page(self, template: str, *, status_code: int = 200, **shown: object) -> HTMLResponse:
        own: dict[str, object] = {
            "campaign": self.path.stem,
            "here": self.address,
            "path": self.request.url.path.removeprefix(f"/campaigns/{self.path.name}"),
            "scope": _digest(self.folder.path, self.path.name, self.findings.state.history.seed),
            "space": self.space,
            "status": self.status,
            "question": question_in_words(self.space, self.findings.state.question),
            "running": [job for job in self.site.jobs.running() if job.back.startswith(f"{self.address}/")],
        }
        return super().page(template, status_code=status_code, **own | shown)


def _digest(*parts: object) -> str:
    """Make the key under which the browser keeps what was typed, apart from that of other folders and campaigns."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def site_of(request: Request) -> Site:
    return request.app.state.site


def address_of(campaign: Path) -> str:
    return f"/campaigns/{quote(campaign.name, safe='')}"


def onward(job: Job) -> Response:
    """Wait briefly for a job, then redirect to its outcome, back to its form, or to its page of progress."""
    if not job.finished.wait(PATIENCE):
        return RedirectResponse(f"/progress/{job.key}", 303)
    address, key = (job.outcome.address, "after") if job.outcome else (job.back, "sent")
    return RedirectResponse(with_job(address, key, job), 303)


def with_job(address: str, key: str, job: Job) -> str:
    return f"{address}{'&' if '?' in address else '?'}{key}={job.key}"


async def _sent_form(request: Request) -> Form:
    """Read a form, and save its uploads.

    A newly chosen file follows the one from an earlier try, and so replaces it.
    """
    values, folder = defaultdict(list), site_of(request).folder
    async with request.form(max_files=_MOST_FILES, max_fields=_MOST_FIELDS, max_part_size=10**7) as fields:
        for name, value in fields.multi_items():
            if isinstance(value, str):
                values[name].append(value)
            elif value.filename:
                upload = await run_in_threadpool(folder.keep_upload, value.filename, await value.read())
                values[name].append(upload.reference)
    return Form(dict(values))


def _outdated(job: Job) -> Outcome:
    raise FormError({"": "the app was restarted after this page was opened; look the form over, and send it again"})


Sent = Annotated[Form, Depends(_sent_form)]
Anywhere = Annotated[RequestContext, Depends()]
InCampaign = Annotated[CampaignContext, Depends()]
