"""Adding levels, retiring them, and ruling out those that never go together."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from operator import methodcaller
from pathlib import Path

from fastapi import APIRouter, Response

from pairbandit._text import counted
from pairbandit._warnings import collected_warnings
from pairbandit.app.fields import (
    levels_from,
    levels_in_play,
    picked_by_factor,
    picked_levels,
    reading_fields,
    reading_from,
    upload_from,
)
from pairbandit.app.forms import FormError, blaming
from pairbandit.app.jobs import Job, Outcome
from pairbandit.app.request_context import InCampaign, Sent, with_job
from pairbandit.campaign.campaign import Campaign
from pairbandit.searchspace.space import SIDES, Space

router = APIRouter(prefix="/campaigns/{name}/factors")


@router.get("")
def factors(context: InCampaign) -> Response:
    state = context.findings.state
    return context.page("factors.html", in_play=levels_in_play(state), retired_levels=state.history.retired)


@dataclass(frozen=True)
class NewLevels:
    """Levels that await the user's confirmation. `names` are as the campaign read them, and `add` adds them."""

    campaign: Path
    factor: str
    names: list[str]
    add: Callable[[Campaign], int]


@router.post("/add")
def check_levels(context: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        place = form.place("factor", len(context.space.factors))
        factor, (axis, _) = context.space.factors[place], context.space.labels[place]
        typed, file = f"add-{place}", f"add-{place}-file"
        levels, table = levels_from(form, typed), upload_from(form, file, context.folder)
        if bool(levels) == bool(table):
            raise FormError({typed: "give either typed levels or a table of them"})
        given = levels[0] if len(levels) == 1 and factor.is_amount and ".." in str(levels[0]) else levels or table
        source = table if context.space.sides[axis].only_seen and table else {factor.name: given}
        side = SIDES[axis] if context.space.has_sides else "factors"
        add = methodcaller("add", **{side: source}, **reading_from(form, file))
        with context.open() as campaign, campaign.copy() as copy:
            with blaming(typed if levels else file, reading_fields(file)):
                add(copy)
            names = _newly_offered(campaign.space(), copy.space(), place)
        return Outcome(
            f"{context.address}/factors/add/{job.key}", draft=NewLevels(context.path, factor.name, names, add)
        )

    return context.submit(form, "Checking the levels", work, f"{context.address}/factors")


def _newly_offered(before: Space, after: Space, place: int) -> list[str]:
    """Name the levels of a factor that were added or, if its side keeps to a table, the combinations."""

    def offered(space: Space) -> list[str]:
        factor, axis = space.factors[place], space.labels[place][0]
        if space.sides[axis].only_seen:
            return space.sides[axis].ids[space.on_offer(axis)].tolist()
        return list(compress(factor.ids, factor.offered))

    known = set(offered(before))
    return [name for name in offered(after) if name not in known]


@router.get("/add/{key}")
def review_levels(context: InCampaign, key: str) -> Response:
    job, new = context.draft(key, NewLevels)
    return context.page("review_levels.html", new=new, job=job, back=with_job(job.back, "sent", job), after=None)


@router.post("/add/{key}")
def add_levels(context: InCampaign, key: str, form: Sent) -> Response:
    source, new = context.draft(key, NewLevels)

    def work(job: Job) -> Outcome:
        if not source.is_done:
            with context.open() as campaign, collected_warnings([]):  # the review showed them
                new.add(campaign)
            source.is_done = True
        return Outcome(source.back, f"Added {counted(len(new.names), 'level')} of {new.factor}.")

    return context.submit(form, "Adding the levels", work, f"{context.address}/factors/add/{key}")


@router.post("/retire")
def retire(context: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        place, restore = form.place("factor", len(context.space.factors)), bool(form.text("restore"))
        factor, name = context.space.factors[place], f"{'restore' if restore else 'retire'}-{place}"
        if not (levels := picked_levels(form, name, factor)):
            raise FormError({name: "choose at least one level"})
        with context.open() as campaign, blaming(name):
            count = campaign.retire(where={factor.name: levels}, restore=restore)
        done = "Brought back" if restore else "Retired"
        return Outcome(job.back, f"{done} {counted(count, 'level')} of {factor.name}. Every result stays.")

    return context.submit(form, "Changing the levels", work, f"{context.address}/factors")


@router.post("/forbid")
def forbid(context: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        if len(where := picked_by_factor(form, "never", context.space)) < 2:
            raise FormError({"never": "choose levels of at least two factors; to stop using one level, retire it"})
        with context.open() as campaign, blaming("never"):
            return Outcome(job.back, f"Ruled out {counted(campaign.forbid(where=where), 'more combination')}.")

    return context.submit(form, "Ruling them out", work, f"{context.address}/factors")


@router.post("/allow")
def allow(context: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        rules = context.status.get("forbidden_levels", [])
        if (rule := next((own for own in rules if own == _parsed(form.text("rule"))), None)) is None:
            raise FormError({"": "those levels are no longer ruled out"})
        with context.open() as campaign:
            count = campaign.forbid(where={name: [level] for name, level in rule.items()}, restore=True)
        return Outcome(job.back, f"Allowed {counted(count, 'more combination')}.")

    return context.submit(form, "Allowing them again", work, f"{context.address}/factors")


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return None
