"""Entering results, in the grid or from a file, and the review of them before they are stored."""

from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Response

from pairbandit._text import counted
from pairbandit.app.example import made_up_yield
from pairbandit.app.fields import ND_CLUE, upload_from
from pairbandit.app.folder import Upload
from pairbandit.app.forms import FormError, blaming
from pairbandit.app.grid import plate_rows, rows_from, typed_results
from pairbandit.app.jobs import Job, Outcome
from pairbandit.app.plates import forecast_numerals, plates_of
from pairbandit.app.rehearsal import Order, Rehearsal, rehearse
from pairbandit.app.visit import CampaignVisit, InCampaign, Sent, with_job
from pairbandit.campaign.recording import Recording
from pairbandit.tables.sheet import collected_warnings

router = APIRouter(prefix="/campaigns/{name}")
_CHECKING = "Checking the results"
_FILE_CLUES = {
    "file-nd": ND_CLUE,
    "batch": "--batch|there is no batch",
    "sheet": "--sheet|no sheet",
    "column": "--reward-column",
}


@router.get("/record")
def record(visit: InCampaign, plate: int | None = None) -> Response:
    with visit.reading() as store:
        plates = {number: own for number, own in plates_of(store).items() if own.kept}
    waiting = [own for own in plates.values() if own.counts["pending"]]
    shown = plates.get(plate or 0) or next(iter(waiting), None)
    rows = (visit.sent and rows_from(visit.sent.form)) or (plate_rows(shown) if shown else [])
    names = [factor.name for factor in visit.space.factors]
    examples = [made_up_yield(visit.space, dict(zip(names, row.levels))) for row in rows]
    return visit.page("record.html", plates=list(plates.values()), plate=shown, rows=rows, examples=examples)


@router.post("/record/grid")
def check_grid(visit: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        typed = typed_results(form, visit.space)
        try:
            with blaming("grid", {"nd": ND_CLUE}):
                batch = form.whole("plate") if "well" in typed.sheet.header else None
                rehearsal = rehearse(visit.path, Order(typed.sheet, form.text("nd") or None, batch=batch))
        except FormError as error:
            raise FormError({field: typed.relabelled(text) for field, text in error.by_field.items()}) from None
        job.warnings[:] = map(typed.relabelled, job.warnings)
        rehearsal.recording.corrected = tuple(map(typed.relabelled, rehearsal.recording.corrected))
        return Outcome(f"{visit.address}/review/{job.key}", draft=rehearsal)

    page = "results" if form.text("page") else "record"
    place = urlencode({key: form.text(key) for key in ("plate", "page", "find") if form.text(key)})
    return visit.submit(form, _CHECKING, work, f"{visit.address}/{page}?{place}")


@router.post("/record/file")
def check_file(visit: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        file, pasted = upload_from(form, "file", visit.folder), "".join(form.texts("pasted"))
        if file and pasted.strip():
            raise FormError({"pasted": "give a file or a pasted table, not both"})
        if not (file or pasted.strip()):
            raise FormError({"file": "choose a file, or paste a table"})
        order = Order(
            file or visit.folder.keep_upload("pasted table", pasted.encode()), form.text("file-nd") or None,
            bool(form.text("replicates")), form.whole("batch"), form.text("sheet") or None, form.text("column") or None,
        )  # fmt: skip
        with blaming("file" if file else "pasted", _FILE_CLUES):
            return Outcome(f"{visit.address}/review/{job.key}", draft=rehearse(visit.path, order))

    return visit.submit(form, _CHECKING, work, f"{visit.address}/record")


@router.get("/review/{key}")
def review(visit: InCampaign, key: str) -> Response:
    job, rehearsal = _rehearsed(visit, key)
    return visit.page(
        "review_results.html",
        rehearsal=rehearsal,
        is_file=isinstance(rehearsal.order.table, Upload),
        numerals=forecast_numerals(visit.space, (row.forecast for row in rehearsal.rows)),
        warnings=job.warnings,
        back=with_job(job.back, "sent", job),
        after=None,
    )


@router.post("/review/{key}")
def store(visit: InCampaign, key: str, form: Sent) -> Response:
    _, rehearsal = _rehearsed(visit, key)

    def work(job: Job) -> Outcome:
        with collected_warnings([]):  # the review showed them
            return Outcome(visit.address, _stored(rehearsal.store()))

    return visit.submit(form, "Storing the results", work, f"{visit.address}/review/{key}")


def _rehearsed(visit: CampaignVisit, key: str) -> tuple[Job, Rehearsal]:
    job, rehearsal = visit.draft(key, Rehearsal)
    if rehearsal.campaign != visit.path:
        raise HTTPException(404)
    return job, rehearsal


def _stored(done: Recording) -> str:
    counts = {"new result": done.added, "failed trial": done.failed, "correction": len(done.corrected)}
    counts["control reading"] = done.standards
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    return f"Stored {', '.join(parts) or 'the notes'}. You can undo this under All results."
