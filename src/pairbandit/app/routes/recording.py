"""Entering results, in the grid or from a file, and the review of them before they are stored."""

import re
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Response

from pairbandit._text import counted
from pairbandit._warnings import collected_warnings
from pairbandit.app.example import made_up_yield
from pairbandit.app.fields import reading_fields, reading_from, upload_from
from pairbandit.app.folder import Upload
from pairbandit.app.forms import Form, FormError, blaming
from pairbandit.app.grid import plate_rows, rows_from, typed_results
from pairbandit.app.jobs import Job, Outcome
from pairbandit.app.plates import forecast_numerals, plates_of
from pairbandit.app.rehearsal import Order, Rehearsal, rehearse
from pairbandit.app.visit import InCampaign, Sent, with_job
from pairbandit.campaign.recording import Recording
from pairbandit.screens.exports import BlockChoice

router = APIRouter(prefix="/campaigns/{name}")
_CHECKING = "Checking the results"
_FILE_FIELDS = {"nd": "file-nd", "batch": "batch", "reward_column": "column", "block": "block"} | reading_fields("file")


@router.get("/record")
def record(visit: InCampaign, plate: int | None = None) -> Response:
    """With a `plate`, both forms record to that one alone. Without, the grid is of the first that awaits results."""
    with visit.reading() as store:
        plates = {number: own for number, own in plates_of(store).items() if own.kept}
    if plate is not None and plate not in plates:
        raise HTTPException(404, f"This campaign has no plate {plate}, or it was given up.")
    shown = plates[plate] if plate else next((own for own in plates.values() if own.counts["pending"]), None)
    rows = (visit.sent and rows_from(visit.sent.form)) or (plate_rows(shown) if shown else [])
    names = [factor.name for factor in visit.space.factors]
    examples = [made_up_yield(visit.space, dict(zip(names, row.levels))) for row in rows]
    return visit.page(
        "record.html", plates=list(plates.values()), plate=shown, is_fixed=plate is not None, rows=rows,
        examples=examples, blocks=visit.sent.blocks if visit.sent else (),
    )  # fmt: skip


@router.post("/record/grid")
def check_grid(visit: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        typed = typed_results(form, visit.space)
        try:
            with blaming("grid", {"nd": "nd"}):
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
        table = file or visit.folder.keep_upload("pasted table", pasted.encode())
        # The blocks that the page showed were of the file that was sent before, and this may be another.
        shown = visit.site.jobs.get(form.text("blocks-of"))
        is_same = shown is not None and all(
            shown.form.text(name) == form.text(name) for name in ("file", "pasted", "file-sheet")
        )
        order = Order(
            table, form.text("file-nd") or None, bool(form.text("replicates")), form.whole("batch"),
            form.text("column") or None, _chosen_blocks(form) if is_same else None, **reading_from(form, "file"),
        )  # fmt: skip
        job.blocks = shown.blocks if shown and is_same else ()
        with blaming("file" if file else "pasted", _FILE_FIELDS):
            rehearsal = rehearse(visit.path, order)
        if (chosen := rehearsal.recording.blocks) and len(chosen.among) > 1:
            job.blocks = chosen.among
        return Outcome(f"{visit.address}/review/{job.key}", draft=rehearsal)

    place = "?" + urlencode({"plate": form.text("plate")}) if form.text("plate") else ""
    return visit.submit(form, _CHECKING, work, f"{visit.address}/record{place}")


def _chosen_blocks(form: Form) -> BlockChoice:
    """The block that was clicked or, with several readouts, the one that was marked for each."""
    marked = [
        (form.text(name), name.removeprefix("block-")) for name in form.values if re.fullmatch(r"block-\d{1,9}", name)
    ]
    chosen = {readout: int(number) for readout, number in marked if readout}
    if len(chosen) < sum(bool(readout) for readout, _ in marked):
        raise FormError({"block": "choose only one block for each readout"})
    return chosen or form.whole("block")


@router.get("/review/{key}")
def review(visit: InCampaign, key: str) -> Response:
    job, rehearsal = visit.draft(key, Rehearsal)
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
    source, rehearsal = visit.draft(key, Rehearsal)

    def work(job: Job) -> Outcome:
        with collected_warnings([]):  # the review showed them
            done = rehearsal.store()
        source.is_done = True
        return Outcome(visit.address, _stored(done))

    return visit.submit(form, "Storing the results", work, f"{visit.address}/review/{key}")


def _stored(done: Recording) -> str:
    counts = {"new result": done.added, "failed trial": done.failed, "correction": len(done.corrected)}
    counts["control reading"] = done.standards
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    plate = f" on plate {done.plates[0]}" if len(done.plates) == 1 else ""
    return f"Stored {', '.join(parts) or 'the notes'}{plate}. You can undo this under All results."
