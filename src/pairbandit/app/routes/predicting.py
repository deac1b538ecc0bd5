"""Predicting a typed setting, or a table of settings that may have new items."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from fastapi import APIRouter, Response

from pairbandit.app.downloads import TableFormat, download, table_file
from pairbandit.app.fields import reading_fields, reading_from, upload_from
from pairbandit.app.forms import FormError, blaming
from pairbandit.app.jobs import Job, Outcome
from pairbandit.app.request_context import InCampaign, Sent
from pairbandit.report.words import Numerals
from pairbandit.searchspace.space import Space
from pairbandit.tables.cells import as_text
from pairbandit.tables.sheet import Sheet

router = APIRouter(prefix="/campaigns/{name}/predict")
_ROWS_SHOWN = 200
_TYPED = "what was typed"


@dataclass(frozen=True)
class Predicted:
    campaign: Path
    table: pd.DataFrame


@router.get("")
def ask(context: InCampaign) -> Response:
    return context.page("predict.html", table=None)


@router.post("")
def predict(context: InCampaign, form: Sent) -> Response:
    def work(job: Job) -> Outcome:
        typed = {
            own.name: text for place, own in enumerate(context.space.factors) if (text := form.text(f"at-{place}"))
        }
        if bool(typed) == bool(file := upload_from(form, "settings", context.folder)):
            raise FormError({"settings": "either type one setting, or choose a table of them"})
        source = file or Sheet(_TYPED, list(typed), [[text] for text in typed.values()], [1], None)
        with context.open() as campaign, blaming("settings" if file else "at", reading_fields("settings")):
            table = campaign.predict(source, **reading_from(form, "settings"))
        return Outcome(f"{context.address}/predict/{job.key}", draft=Predicted(context.path, table))

    return context.submit(form, "Predicting", work, f"{context.address}/predict")


@router.get("/{key}")
def predicted(context: InCampaign, key: str) -> Response:
    job, draft = context.draft(key, Predicted)
    columns = _shown(draft.table[:_ROWS_SHOWN], context.space)
    others = [own for own in job.warnings if own not in draft.table.attrs["summary"]]
    return context.page(
        "predict.html", table=draft.table, columns=columns, form=job.form, key=key, warnings=others, after=None
    )


@router.get("/{key}/predictions.{suffix}")
def predicted_file(context: InCampaign, key: str, suffix: TableFormat) -> Response:
    table = context.draft(key, Predicted)[1].table
    content = table_file(context.folder, table, suffix)
    return download(f"{context.path.stem} predictions.{suffix}", content)


def _shown(table: pd.DataFrame, space: Space) -> dict[str, list[str]]:
    """Return the page's columns as text, by their titles."""
    columns = {factor.name: list(map(as_text, table[factor.name].tolist())) for factor in space.factors}
    for index, readout in enumerate(space.readouts):
        titles = [kind + f" {readout.name}" * bool(index) for kind in ("predicted", "low", "high")]
        if titles[0] in table:
            bare = Numerals.suiting(readout, table[titles].to_numpy()).bare
            rows = table[titles].to_numpy().tolist()
            columns[f"{readout.name} (90% interval)"] = ["{} ({} to {})".format(*map(bare, row)) for row in rows]
        elif readout.name in table:
            columns[readout.name] = list(map(as_text, table[readout.name].tolist()))
    return columns
