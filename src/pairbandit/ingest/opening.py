"""Builds a screen's search space from the arguments that campaigns and backtests share."""

from collections.abc import Iterable
from typing import Any

from pairbandit.errors import InvalidInputError
from pairbandit.ingest.crossed import Options, crossed_space
from pairbandit.ingest.flat import flat_space
from pairbandit.searchspace.readouts import Readout, readouts_from
from pairbandit.searchspace.space import Space
from pairbandit.tables.sheet import Sheet

Readouts = Readout | str | Iterable[Readout | str] | None


def opened_screen(
    left: Any, right: Any, table: Any, readouts: Readouts, goal: str | None, options: Options
) -> tuple[Space, Sheet | None]:
    """Return the search space and, if it comes from one `table` of experiments, that table's rows."""
    listed = readouts_from("reward" if readouts is None else readouts, goal)
    if table is None:
        if left is None or right is None:
            raise InvalidInputError("give both left and right: tables or factors, or with table the names of columns")
        return crossed_space(left, right, listed, readouts is not None, options), None
    if any(options.id_columns):
        raise InvalidInputError("with one table, left and right name its columns, so there is no left_id or right_id")
    names = [[] if side is None else list(side) if isinstance(side, list | tuple) else [side] for side in (left, right)]
    return flat_space(table, names[0], names[1], None if readouts is None else listed, options)
