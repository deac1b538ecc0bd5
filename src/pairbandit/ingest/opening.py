"""Builds a screen's search space from the arguments that campaigns and backtests share."""

from collections.abc import Iterable, Mapping
from typing import Any

from pairbandit.errors import InvalidInputError
from pairbandit.ingest.crossed import Entry, Options, crossed_space
from pairbandit.ingest.flat import FlatTable, flat_space
from pairbandit.searchspace.readouts import Readout, readouts_from
from pairbandit.searchspace.space import Space

Readouts = Readout | str | Iterable[Readout | str] | None


def sides_from(left: Any, right: Any, factors: Any, symmetric: bool, table: Any) -> tuple[Any, Any]:
    """Check which of the arguments were given, and return the two sides. `factors` become the right side."""
    if factors is not None:
        if left is not None or right is not None or symmetric:
            raise InvalidInputError(
                "give either factors, for the best single setting, or the sides left and right", argument="factors"
            )
        return None, factors
    if symmetric and table is None:
        if left is None or not (right is None or right is left or str(right) == str(left)):
            raise InvalidInputError(
                "for pairs from one list, give that list as left, and no right", "left", "symmetric"
            )
        return left, None
    if (left is None) != (right is None) or (left is None and table is None):
        raise InvalidInputError(
            "give both left and right: tables or factors, or with table the names of columns. "
            "If nothing is tested, and the best single setting is sought, give factors instead",
            argument="right" if right is None and left is not None else "left",
        )
    return left, right


def opened_screen(
    left: Any, right: Any, table: Any, readouts: Readouts, goal: str | None, options: Options
) -> tuple[Space, FlatTable | None]:
    """Return the search space of the sides that `sides_from` gave, and what was read of its one `table`, if any."""
    listed = readouts_from("reward" if readouts is None else readouts, goal)
    if table is None:
        if options.only_seen:
            raise InvalidInputError("to keep to the combinations of a table, give that table", "table", "only_seen")
        return crossed_space(left, right, listed, readouts is not None, options), None
    if any(options.id_columns):
        raise InvalidInputError("with one table, left and right name its columns, so there is no left_id or right_id")
    return flat_space(table, _columns(left), _columns(right), None if readouts is None else listed, options)


def _columns(given: Any) -> list[Entry]:
    """List a side's columns, each with its range or mixture if it was given one."""
    if isinstance(given, Mapping):
        return list(given.items())
    if isinstance(given, list | tuple):
        return [entry for part in given for entry in _columns(part)]
    return [] if given is None else [(given, None)]
