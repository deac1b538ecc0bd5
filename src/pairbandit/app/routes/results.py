"""All that has been recorded, to look through, correct or undo."""

from datetime import datetime

from fastapi import APIRouter, Response

from pairbandit._text import counted
from pairbandit.app.grid import result_rows, rows_from
from pairbandit.app.jobs import Job, Outcome
from pairbandit.app.request_context import InCampaign, Sent

router = APIRouter(prefix="/campaigns/{name}")
_ROWS_A_PAGE = 100


@router.get("/results")
def results(context: InCampaign, page: int = 1, find: str = "") -> Response:
    with context.open() as campaign:
        table, made = campaign.results()[::-1], campaign.recordings()[::-1]
    searched = [name for name in ("trial", "well", *(factor.name for factor in context.space.factors)) if name in table]
    for word in find.split():
        table = table[table[searched].map(lambda cell, word=word: word.casefold() in str(cell).casefold()).any(axis=1)]
    pages = max(-(-len(table) // _ROWS_A_PAGE), 1)
    page = min(max(page, 1), pages)
    shown = table[(page - 1) * _ROWS_A_PAGE : page * _ROWS_A_PAGE]
    recordings = [(number, datetime.fromisoformat(time).astimezone(), *rest) for number, time, *rest in made.to_numpy()]
    return context.page(
        "results.html",
        rows=(context.sent and rows_from(context.sent.form)) or result_rows(shown, context.space),
        find=find,
        number=page,
        pages=pages,
        recordings=recordings,
    )


@router.post("/undo/{number}")
def undo(context: InCampaign, number: int, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        with context.open() as campaign:
            done = campaign.undo(number)
        return Outcome(job.back, f"Took back recording {number}, with {counted(done.added + done.failed, 'result')}.")

    return context.submit(form, "Taking the recording back", work, f"{context.address}/results")
