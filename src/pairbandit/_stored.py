"""Annotations with which a class declares the attributes that `save` keeps, as in:

    moments: Annotated[Array, Evidence("moments")]

The attribute may be renamed freely. The name in quotes, the type and the array's shape are the saved format: changing
those of any `Evidence` takes a new format version and a converter, in `saving/`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from pairbandit._types import Array


@dataclass(frozen=True)
class Field:
    """The declaration of one saved attribute.

    Attributes:
        name: The attribute's key in the saved file.
        grows: For an array whose length varies, the name of what its rows count, such as "results". Arrays of one
            object with the same `grows` must be equally long. Without it, a loaded array must have the shape that
            it has in a new object.
        new: For a list of `Stored` whose length varies, a function that makes an empty entry from the list's owner.
    """

    name: str
    grows: str | None = None
    new: Callable[[Any], "Stored"] | None = None


class Evidence(Field):
    """A field that holds what has been learned, or what is pending. Every later release can read it."""


class Resume(Field):
    """A field needed only to make exactly the same next choices, such as a generator's state.

    Only the release that saved it loads it. Any other release works it out again.
    """


class Stored:
    """The base class of objects that have saved fields.

    Attributes named in `_caches` can be worked out again, so they come back from a pickle or a copy as None.
    """

    _caches: ClassVar[tuple[str, ...]] = ()

    def __getstate__(self) -> dict[str, Any]:
        return {name: None if name in self._caches else value for name, value in vars(self).items()}

    def before_saving(self) -> None:
        """Finish any work on the fields that was put off."""

    def after_field(self, name: str) -> None:
        """React to the field `name` having been loaded, for example by allocating the arrays of the fields that follow.

        Fields are loaded in the order of declaration. Raise ValueError to refuse one that its declaration cannot check.
        """

    def after_loading(self, resumed: bool) -> None:
        """Work out whatever was not stored. Unless `resumed`, that includes the `Resume` fields."""


def check_rows_in_use(count: int, rows: int) -> None:
    """Refuse a loaded count of filled rows that does not fit an array of `rows` rows."""
    if not 0 <= count <= rows:
        raise ValueError(f"it counts {count} of {rows} rows")


def side_widths(sides: list[Array]) -> tuple[int, ...]:
    """Check that a loaded field holds a table of features for each side, and return the two numbers of features.

    The loader cannot check such a field, since a new object has no arrays there to compare it with.
    """
    if len(sides) != 2 or any(side.ndim != 2 or side.dtype != float for side in sides):
        raise ValueError("it is not two tables of float64")
    return tuple(side.shape[1] for side in sides)
