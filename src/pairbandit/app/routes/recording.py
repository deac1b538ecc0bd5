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
from pairbandit.app.preview import Order, Preview, previewed
from pairbandit.app.request_context import InCampaign, Sent, with_job
from pairbandit.campaign.plate_views import forecast_numerals
from pairbandit.campaign.recording import Recording
from pairbandit.ingest.exports import BlockChoice

router = APIRouter(prefix="/campaigns/{name}")
_CHECKING = "Checking the results"
_FILE_FIELDS = {"nd": "file-nd", "batch": "batch", "reward_column": "column", "block": "block"} | reading_fields("file")


@router.get("/record")
def record(context: InCampaign, plate: int | None = None) -> Response:
    """Show the grid and the form for a file.

    With a `plate`, both record to that plate alone. Without, the grid shows the first plate that awaits results.
    """
    plates = {number: own for number, own in context.plates().items() if own.kept}
    if plate is not None and plate not in plates:
        raise HTTPException(404, f"This campaign has no plate {plate}, or it was given up.")
    shown = plates[plate] if plate else next((own for own in plates.values() if own.counts["pending"]), None)
    rows = (context.sent and rows_from(context.sent.form)) or (plate_rows(shown) if shown else [])
    names = [factor.name for factor in context.space.factors]
    examples = [made_up_yield(context.space, dict(zip(names, row.levels))) for row in rows]
    return context.page(
        "record.html", plates=list(plates.values()), plate=shown, is_fixed=plate is not None, rows=rows,
        examples=examples, blocks=context.sent.blocks if context.sent else (),
    )  # fmt: skip


@router.post("/record/grid")
def check_grid(context: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        typed = typed_results(form, context.space)
        try:
            with blaming("grid", {"nd": "nd"}):
                batch = form.whole("plate") if "well" in typed.sheet.header else None
                preview = previewed(context.path, Order(typed.sheet, form.text("nd") or None, batch=batch))
        except FormError as error:
            raise FormError({field: typed.relabelled(text) for field, text in error.by_field.items()}) from None
        job.warnings[:] = map(typed.relabelled, job.warnings)
        preview.recording.corrected = tuple(map(typed.relabelled, preview.recording.corrected))
        return Outcome(f"{context.address}/review/{job.key}", draft=preview)

    page = "results" if form.text("page") else "record"
    place = urlencode({key: form.text(key) for key in ("plate", "page", "find") if form.text(key)})
    return context.submit(form, _CHECKING, work, f"{context.address}/{page}?{place}")


@router.post("/record/file")
def check_file(context: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        file, pasted = upload_from(form, "file", context.folder), "".join(form.texts("pasted"))
        if file and pasted.strip():
            raise FormError({"pasted": "give a file or a pasted table, not both"})
        if not (file or pasted.strip()):
            raise FormError({"file": "choose a file, or paste a table"})
        table = file or context.folder.keep_upload("pasted table", pasted.encode())
        # The blocks that the page showed were of the file that was sent before, and this may be another.
        shown = context.site.jobs.get(form.text("blocks-of"))
        is_same = shown is not None and all(
            shown.form.text(name) == form.text(name) for name in ("file", "pasted", "file-sheet")
        )
        order = Order(
            table, form.text("file-nd") or None, bool(form.text("replicates")), form.whole("batch"),
            form.text("column") or None, _chosen_blocks(form) if is_same else None, **reading_from(form, "file"),
        )  # fmt: skip
        job.blocks = shown.blocks if shown and is_same else ()
        with blaming("file" if file else "pasted", _FILE_FIELDS):
            preview = previewed(context.path, order)
        if (chosen := preview.recording.blocks) and len(chosen.among) > 1:
            job.blocks = chosen.among
        return Outcome(f"{context.address}/review/{job.key}", draft=preview)

    place = "?" + urlencode({"plate": form.text("plate")}) if form.text("plate") else ""
    return context.submit(form, _CHECKING, work, f"{context.address}/record{place}")


def _chosen_blocks(form: Form) -> BlockChoice:
    """Read the block that was clicked or, with several readouts, the one that was marked for each."""
    marked = [
        (form.text(name), name.removeprefix("block-")) for name in form.values if re.fullmatch(r"block-\d{1,9}", name)
    ]
    chosen = {readout: int(number) for readout, number in marked if readout}
    if len(chosen) < sum(bool(readout) for readout, _ in marked):
        raise FormError({"block": "choose only one block for each readout"})
    return chosen or form.whole("block")


@router.get("/review/{key}")
def review(context: InCampaign, key: str) -> Response:
    job, preview = context.draft(key, Preview)
    return context.page(
        "review_results.html",
        preview=preview,
        is_file=isinstance(preview.order.table, Upload),
        numerals=forecast_numerals(context.space, (row.forecast for row in preview.rows)),
        warnings=job.warnings,
        back=with_job(job.back, "sent", job),
        after=None,
    )


@router.post("/review/{key}")
def store(context: InCampaign, key: str, form: Sent) -> Response:
    source, preview = context.draft(key, Preview)

    def work(job: Job) -> Outcome:
        with collected_warnings([]):  # the review showed them
            done = preview.store()
        source.is_done = True
        return Outcome(context.address, _stored(done))

    return context.submit(form, "Storing the results", work, f"{context.address}/review/{key}")


def _stored(done: Recording) -> str:
    counts = {"new result": done.added, "failed trial": done.failed, "correction": len(done.corrected)}
    counts["control reading"] = done.standards
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    plate = f" on plate {done.plates[0]}" if len(done.plates) == 1 else ""
    return f"Stored {', '.join(parts) or 'the notes'}{plate}. You can undo this under All results."
