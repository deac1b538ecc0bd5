"""Creating a campaign from a form: the one that gives a spreadsheet's columns their roles, or that of typed factors."""

from pathlib import Path
from typing import Any

from pairbandit.app.fields import (
    AIM_FIELDS,
    aim_from,
    levels_from,
    lines_from,
    mixture_from,
    range_from,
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
from pairbandit.searchspace.ranges import Mixture, Range, amounts_in
from pairbandit.searchspace.readouts import Readout
from pairbandit.tables.cells import ID_HEADERS
from pairbandit.tables.delimited import text_encoding
from pairbandit.tables.sheet import Sheet, read_sheet

Source = Sheet | list[Level] | Range | Mixture


def from_columns(form: Form, table: Spreadsheet, path: Path) -> Campaign:
    titles = {f"column-{place}": column.title for place, column in enumerate(table.columns)}

    def having(*roles: str) -> dict[str, str]:
        return {field: title for field, title in titles.items() if form.text(field) in roles}

    if not having("right", "part"):
        raise FormError({"columns": "mark at least one column as something that you choose"})
    left = list(having("left").values())
    right: list[Any] = [{title: range_from(form, field)} for field, title in having("right").items()]
    if parts := list(having("part").values()):
        with blaming("columns"):
            right.append({"mixture": Mixture(parts, form.number("total") or 1.0)})
    readouts = [readout_from(form, field, title) for field, title in having("readout").items()]
    takes_results = bool(readouts) and form.text("results") == "record"
    if not (readouts := readouts + _typed_readouts(form)):
        raise FormError({"columns": "mark a column as a result, or add one below that is still to be measured"})
    labels = [title for field, title in having("left", "right", "other").items() if form.text(f"{field}-labels")]
    aim, quoted = aim_from(form, bool(left)), {field: f"column {title!r}" for field, title in titles.items()}
    with blaming("columns", {"nd": "nd", "constraints": "constraints"} | AIM_FIELDS, quoted):
        return Campaign.create(
            path,
            **_sides(left, right),
            table=table.file,
            constraints=lines_from(form, "constraints"),
            only_seen=form.text("combinations") == "seen",
            symmetric=bool(form.text("symmetric")),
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
    if (symmetric := bool(form.text("symmetric"))) and (right or len(left) != 1):
        raise FormError({"symmetric": "for pairs from one list, give that one list here, and nothing to choose among"})
    if not (right or symmetric):
        raise FormError({"right-0-name": "name at least one factor here"})
    if not (readouts := _typed_readouts(form)):
        raise FormError({"readout-0-name": "say what you measure"})
    # Of a name that is given twice, the later one is at fault.
    quoted = {field: repr(form.text(field)) for field in reversed(list(form.values)) if field.endswith("-name")}
    files = {field: upload_from(form, field, folder) for field in form.values if field.endswith("-file")}
    quoted |= {field: str(file) for field, file in files.items() if file}
    aim, repeats = aim_from(form, bool(left)), repeats_from(form)
    with blaming("", AIM_FIELDS | {"constraints": "constraints"}, quoted):
        return Campaign.create(
            path, **_sides(left, right), constraints=lines_from(form, "constraints"), symmetric=symmetric,
            readouts=readouts, aim=aim.name, threshold=aim.threshold, target=aim.target, repeats=repeats,
        )  # fmt: skip


def _sides(left: list[Any], right: list[Any]) -> dict[str, Any]:
    return {"left": left, "right": right or None} if left else {"factors": right}


def _typed_readouts(form: Form) -> list[Readout]:
    return [readout_from(form, row, name) for row in form.texts("readout") if (name := form.text(f"{row}-name"))]


def _typed_side(form: Form, folder: Folder, side: str) -> list[dict[str, Source]]:
    factors: list[dict[str, Source]] = []
    for row in form.texts(side):
        name, levels = form.text(f"{row}-name"), levels_from(form, f"{row}-levels")
        file = upload_from(form, f"{row}-file", folder)
        amounts = [own for own in (range_from(form, row), mixture_from(form, row)) if own]
        if not (name or levels or file or amounts):
            continue
        if not name:
            raise FormError({f"{row}-name": "give this factor a name"})
        if bool(levels) + bool(file) + len(amounts) != 1:
            others = ", or give a range or a mixture" * (side == "right")
            raise FormError({f"{row}-levels": f"either type its levels, or choose a table of them{others}"})
        with blaming(f"{row}-levels"):
            if len(levels) == 1 and (typed := amounts_in(str(levels[0]))):
                amounts = [typed]
        if amounts:
            factors.append({name: amounts[0]})
        elif levels:
            with blaming(f"{row}-levels"):
                typed_factor(name, levels, ())
            factors.append({name: levels})
        else:
            reading = reading_from(form, f"{row}-file")
            with blaming(f"{row}-file", reading_fields(f"{row}-file")), text_encoding(reading["encoding"]):
                factors.append({name: read_sheet(file, [*ID_HEADERS, name], reading["sheet"])})
    return factors
