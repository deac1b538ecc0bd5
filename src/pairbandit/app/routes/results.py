"""All that has been recorded, to look through, correct or undo."""

from datetime import datetime

from fastapi import APIRouter, Response

from pairbandit._text import counted
from pairbandit.app.grid import result_rows, rows_from
from pairbandit.app.jobs import Job, Outcome
from pairbandit.app.visit import InCampaign, Sent

router = APIRouter(prefix="/campaigns/{name}")
_ROWS_A_PAGE = 100


@router.get("/results")
def results(visit: InCampaign, page: int = 1, find: str = "") -> Response:
    with visit.open() as campaign:
        table = campaign.results()[::-1]
    searched = [name for name in ("trial", "well", *(factor.name for factor in visit.space.factors)) if name in table]
    for word in find.split():
        table = table[table[searched].map(lambda cell, word=word: word.casefold() in str(cell).casefold()).any(axis=1)]
    pages = max(-(-len(table) // _ROWS_A_PAGE), 1)
    page = min(max(page, 1), pages)
    shown = table[(page - 1) * _ROWS_A_PAGE : page * _ROWS_A_PAGE]
    with visit.reading() as store:
        sources = store.recording_sources()
        recordings = [
            (number, datetime.fromisoformat(time).astimezone(), sources[number], sum(store.run_counts(number)))
            for number, time in reversed(store.recordings().items())
        ]
    return visit.page(
        "results.html",
        rows=(visit.sent and rows_from(visit.sent.form)) or result_rows(shown, visit.space),
        find=find,
        number=page,
        pages=pages,
        recordings=recordings,
    )


@router.post("/undo/{number}")
def undo(visit: InCampaign, number: int, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        with visit.open() as campaign:
            done = campaign.undo(number)
        return Outcome(job.back, f"Took back recording {number}, with {counted(done.added + done.failed, 'result')}.")

    return visit.submit(form, "Taking the recording back", work, f"{visit.address}/results")
