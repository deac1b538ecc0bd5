"""Creating a campaign from a form: the one that gives a spreadsheet's columns their roles, or that of typed factors."""

from pathlib import Path

from pairbandit.app.fields import (
    AIM_FIELDS,
    aim_from,
    levels_from,
    reading_fields,
    reading_from,
    readout_from,
    repeats_from,
    upload_from,
)
from pairbandit.app.folder import Folder
from pairbandit.app.forms import Form, FormError, blaming
from pairbandit.app.spreadsheet import Spreadsheet
from pairbandit.campaign.campaign import Campaign
from pairbandit.searchspace.factors import Level, typed_factor
from pairbandit.searchspace.readouts import Readout
from pairbandit.tables.cells import ID_HEADERS
from pairbandit.tables.delimited import text_encoding
from pairbandit.tables.sheet import Sheet, read_sheet


def from_columns(form: Form, table: Spreadsheet, path: Path) -> Campaign:
    titles = {f"column-{place}": column.title for place, column in enumerate(table.columns)}

    def having(*roles: str) -> dict[str, str]:
        return {field: title for field, title in titles.items() if form.text(field) in roles}

    for role, words in (("left", "something that you test"), ("right", "something that you choose")):
        if not having(role):
            raise FormError({"columns": f"mark at least one column as {words}"})
    readouts = [readout_from(form, field, title) for field, title in having("readout").items()]
    takes_results = bool(readouts) and form.text("results") == "record"
    if not (readouts := readouts + _typed_readouts(form)):
        raise FormError({"columns": "mark a column as a result, or add one below that is still to be measured"})
    labels = [title for field, title in having("left", "right", "other").items() if form.text(f"{field}-labels")]
    aim, quoted = aim_from(form), {field: f"column {title!r}" for field, title in titles.items()}
    with blaming("columns", {"nd": "nd"} | AIM_FIELDS, quoted):
        return Campaign.create(
            path,
            list(having("left").values()),
            list(having("right").values()),
            table=table.file,
            sheet=table.sheet,
            encoding=table.encoding,
            readouts=readouts,
            aim=aim.name,
            threshold=aim.threshold,
            target=aim.target,
            levels_only=not takes_results,
            nd=form.text("nd") or None,
            repeats=repeats_from(form),
            ignore=list(having("note").values()),
            categories=labels,
        )


def from_factors(form: Form, folder: Folder, path: Path) -> Campaign:
    left, right = _typed_side(form, folder, "left"), _typed_side(form, folder, "right")
    if not (readouts := _typed_readouts(form)):
        raise FormError({"readout-0-name": "say what you measure"})
    # Of a name that is given twice, the later one is at fault.
    quoted = {field: repr(form.text(field)) for field in reversed(list(form.values)) if field.endswith("-name")}
    files = {field: upload_from(form, field, folder) for field in form.values if field.endswith("-file")}
    quoted |= {field: str(file) for field, file in files.items() if file}
    aim, repeats = aim_from(form), repeats_from(form)
    with blaming("", AIM_FIELDS, quoted):
        return Campaign.create(
            path, left, right, readouts=readouts, aim=aim.name, threshold=aim.threshold, target=aim.target,
            repeats=repeats,
        )  # fmt: skip


def _typed_readouts(form: Form) -> list[Readout]:
    return [readout_from(form, row, name) for row in form.texts("readout") if (name := form.text(f"{row}-name"))]


def _typed_side(form: Form, folder: Folder, side: str) -> list[dict[str, Sheet | list[Level]]]:
    factors: list[dict[str, Sheet | list[Level]]] = []
    for row in form.texts(side):
        name, levels = form.text(f"{row}-name"), levels_from(form, f"{row}-levels")
        file = upload_from(form, f"{row}-file", folder)
        if not (name or levels or file):
            continue
        if not name:
            raise FormError({f"{row}-name": "give this factor a name"})
        if bool(levels) == bool(file):
            raise FormError({f"{row}-levels": "either type its levels, or choose a table of them"})
        if levels:
            with blaming(f"{row}-levels"):
                typed_factor(name, levels, ())
            factors.append({name: levels})
        else:
            reading = reading_from(form, f"{row}-file")
            with blaming(f"{row}-file", reading_fields(f"{row}-file")), text_encoding(reading["encoding"]):
                factors.append({name: read_sheet(file, [*ID_HEADERS, name], reading["sheet"])})
    if not factors:
        raise FormError({f"{side}-0-name": "name at least one factor here"})
    return factors
