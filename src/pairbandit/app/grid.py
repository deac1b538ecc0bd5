"""The grid that results are typed into: its rows, and the table that its changed cells make."""

import re
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from pairbandit._warnings import collected_warnings
from pairbandit.app.forms import Form, FormError
from pairbandit.campaign.plate_views import Plate
from pairbandit.errors import InvalidInputError
from pairbandit.ingest.qualifiers import Qualifiers
from pairbandit.ingest.values import read_values, stated_units, unit_of
from pairbandit.report.words import level_names
from pairbandit.searchspace.space import Space
from pairbandit.tables.sheet import Sheet

NAME = "typed results"


class GridRow(NamedTuple):
    """One row of the grid. The form carries it, so that it means the same even if the campaign has since changed.

    `stored` has each measured readout's result as text. A row without a trial names its `run`, or is a control.
    """

    trial: str
    well: str
    levels: list[str]
    stored: list[str]
    run: str = ""

    @property
    def key(self) -> str:
        """The name that identifies the row, wherever it stands in a grid."""
        return self.trial or self.run or self.well

    @property
    def is_control(self) -> bool:
        return not any(self.levels)

    @property
    def label(self) -> str:
        if self.well and not self.trial and self.run:
            return f"well {self.well}, further run {self.run}"
        return f"well {self.well}" if self.well else f"trial {self.trial}" if self.trial else ", ".join(self.levels)


_ROWS = TypeAdapter(list[GridRow])


class Typed(NamedTuple):
    """The changed cells as a `sheet` to record. Its row numbers count through the grid's `rows`, from 1."""

    sheet: Sheet
    rows: list[GridRow]

    def relabelled(self, message: str) -> str:
        """Replace the row numbers in a message, which the user never saw, with wells and trials."""
        message = re.sub(rf"^{NAME}[,:] ", "", message)
        return re.sub(r"\brow (\d+)\b", lambda match: self._label(int(match[1])) or match[0], message)

    def _label(self, number: int) -> str | None:
        return self.rows[number - 1].label if 0 < number <= len(self.rows) else None


def plate_rows(plate: Plate) -> list[GridRow]:
    """Return a row for each of a plate's trials and control wells, in the order of the wells."""
    rows = [GridRow(trial.name, trial.well, trial.levels, trial.results) for trial in plate.kept]
    rows += [GridRow("", well, [""] * len(rows[0].levels), stored) for well, stored in plate.controls.items()]
    places = {well: place for place, well in enumerate(chain(*plate.wells))}
    return sorted(rows, key=lambda row: places.get(row.well, 0))


def result_rows(results: pd.DataFrame, space: Space) -> list[GridRow]:
    """Return a row for each run in the table that `Campaign.results` gives."""
    rows, named = [], zip(*(level_names(factor, results[factor.name]) for factor in space.factors))
    runs = [results.attrs["runs"][place] for place in results.index]
    for result, levels, run in zip(results.to_dict("records"), named, runs):
        stored = [_text(result[space.readouts[index].name]) for index in space.learned]
        stored[0] = "failed" if result["status"] == "failed" else stored[0]
        rows.append(GridRow(_text(result["trial"]), _text(result.get("well")), list(levels), stored, run))
    return rows


def rows_from(form: Form) -> list[GridRow]:
    """Read the rows that a form carries. Return none if any is malformed."""
    try:
        return _ROWS.validate_json(f"[{','.join(form.texts('row'))}]")
    except ValidationError:
        return []


def typed_results(form: Form, space: Space) -> Typed:
    """Check the grid's cells that differ from what was stored, and collect them into a table."""
    rows, readouts = rows_from(form), [space.readouts[index] for index in space.learned]
    lines, numbers, problems = [], [], {}
    for place, row in enumerate(rows):
        cells = [""] * len(readouts)
        for column, (readout, stored) in enumerate(zip(readouts, row.stored)):
            name = f"cell-{place}-{column}"
            if (text := form.text(name)) == stored:
                continue
            try:
                _check_cell(text, stored, space, space.learned[column])
            except InvalidInputError as error:
                problems[name] = re.sub(
                    rf"^{NAME}[,:] | in row 1, column {re.escape(repr(readout.name))}", "", error.cause
                )
            cells[column] = text
        if any(cells):
            lines.append([row.trial or row.run, *row.levels, *cells, row.well * row.is_control])
            numbers.append(place + 1)
    if problems or not lines:
        raise FormError(problems or {"grid": "no result was typed or changed"})
    header = ["trial", *(factor.name for factor in space.factors), *(readout.name for readout in readouts)]
    header += ["well"] * any(line[-1] for line in lines)
    return Typed(Sheet(NAME, header, [[line[at] for line in lines] for at in range(len(header))], numbers, None), rows)


def _check_cell(text: str, stored: str, space: Space, readout: int) -> None:
    own = replace(space.readouts[readout], nd="failed")  # the meaning of n.d. is asked later, for the whole table
    cell = Sheet(NAME, [own.name], [[text]], [1], None)
    if not unit_of(own):  # the first results may state a unit
        own = replace(own, unit=next(iter(stated_units(cell, [0], Qualifiers())), None))
    with collected_warnings([]):  # they come again, with the cell's place, when the whole table is read
        values = read_values(cell, [0], own, Qualifiers())
    if stored and pd.isna(values.rewards).all() and not values.failed.any():
        raise InvalidInputError(f"the stored {stored} cannot be emptied; write 'failed', or undo its recording")


def _text(cell: object) -> str:
    return "" if pd.isna(cell) else f"{cell:.15g}" if isinstance(cell, float) else str(cell)
