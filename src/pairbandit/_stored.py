"""How a class declares what `save` keeps of it.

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
    """An array has the shape that it has in a new object, except that one that `grows` may have any length.

    Arrays of one object that grow with the same thing are equally long. For a list of `Stored` that grows,
    `new` makes an empty one from the list's owner.
    """

    name: str
    grows: str | None = None
    new: Callable[[Any], "Stored"] | None = None


class Evidence(Field):
    """What has been learned or promised. Every later release reads it."""


class Resume(Field):
    """What only makes the next choices the very same. Another release leaves it out, and works it out again."""


class Stored:
    """Attributes named in `_caches` can be worked out again, and come back from a pickle or a copy as None."""

    _caches: ClassVar[tuple[str, ...]] = ()

    def __getstate__(self) -> dict[str, Any]:
        return {name: None if name in self._caches else value for name, value in vars(self).items()}

    def after_field(self, name: str) -> None:
        """Called as each field is loaded, in the order of declaration, to make room for those that follow.

        It may raise ValueError to refuse a field that the declaration cannot check.
        """

    def after_loading(self, resumed: bool) -> None:
        """Work out whatever was not stored. Unless `resumed`, that includes the `Resume` fields."""


def check_rows_in_use(count: int, rows: int) -> None:
    if not 0 <= count <= rows:
        raise ValueError(f"it counts {count} of {rows} rows")


def side_widths(sides: list[Array]) -> tuple[int, ...]:
    """The numbers of features of two loaded sides, which a new object has no arrays to check by."""
    if len(sides) != 2 or any(side.ndim != 2 or side.dtype != float for side in sides):
        raise ValueError("it is not two tables of float64")
    return tuple(side.shape[1] for side in sides)
