"""Adding levels, retiring them, and ruling out those that never go together."""

import json

from fastapi import APIRouter, Response

from pairbandit._text import counted
from pairbandit.app.fields import levels_from, levels_in_play, picked_by_factor, picked_levels, upload_from
from pairbandit.app.forms import FormError, blaming
from pairbandit.app.jobs import Job, Outcome
from pairbandit.app.visit import InCampaign, Sent

router = APIRouter(prefix="/campaigns/{name}/factors")


@router.get("")
def factors(visit: InCampaign) -> Response:
    with visit.reading() as store:
        return visit.page("factors.html", in_play=levels_in_play(store, visit.space))


@router.post("/add")
def add(visit: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        place = form.place("factor", len(visit.space.factors))
        factor, (axis, _) = visit.space.factors[place], visit.space.labels[place]
        typed, file = f"add-{place}", f"add-{place}-file"
        levels, table = levels_from(form, typed), upload_from(form, file, visit.folder)
        if bool(levels) == bool(table):
            raise FormError({typed: "give either typed levels or a table of them"})
        new = {factor.name: levels or table}
        with visit.open() as campaign, blaming(typed if levels else file):
            count = campaign.add(right=new) if axis else campaign.add(left=new)
        return Outcome(job.back, f"Added {counted(count, 'level')} of {factor.name}.")

    return visit.submit(form, "Adding the levels", work, f"{visit.address}/factors")


@router.post("/retire")
def retire(visit: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        place, restore = form.place("factor", len(visit.space.factors)), bool(form.text("restore"))
        factor, name = visit.space.factors[place], f"{'restore' if restore else 'retire'}-{place}"
        if not (levels := picked_levels(form, name, factor)):
            raise FormError({name: "choose at least one level"})
        with visit.open() as campaign, blaming(name):
            count = campaign.retire(where={factor.name: levels}, restore=restore)
        done = "Brought back" if restore else "Retired"
        return Outcome(job.back, f"{done} {counted(count, 'level')} of {factor.name}. Every result stays.")

    return visit.submit(form, "Changing the levels", work, f"{visit.address}/factors")


@router.post("/forbid")
def forbid(visit: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        if len(where := picked_by_factor(form, "never", visit.space)) < 2:
            raise FormError({"never": "choose levels of at least two factors; to stop using one level, retire it"})
        with visit.open() as campaign, blaming("never"):
            return Outcome(job.back, f"Ruled out {counted(campaign.forbid(where=where), 'more combination')}.")

    return visit.submit(form, "Ruling them out", work, f"{visit.address}/factors")


@router.post("/allow")
def allow(visit: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        rules = visit.status.get("forbidden_levels", [])
        if (rule := next((own for own in rules if own == _parsed(form.text("rule"))), None)) is None:
            raise FormError({"": "those levels are no longer ruled out"})
        with visit.open() as campaign:
            count = campaign.forbid(where={name: [level] for name, level in rule.items()}, restore=True)
        return Outcome(job.back, f"Allowed {counted(count, 'more combination')}.")

    return visit.submit(form, "Allowing them again", work, f"{visit.address}/factors")


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return None
