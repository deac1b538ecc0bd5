"""The arm that a policy chooses: one item from each side."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

from pairbandit._checks import frozen_array, whole_number
from pairbandit._types import Array, ItemId
from pairbandit.arms.items import checked_id, fingerprint
from pairbandit.arms.named_features import Flat, flattened
from pairbandit.errors import InvalidInputError


class Choice:
    """The base of `Pair` and `MatrixArm`. To a linear model, either is the vector kron(*factors).

    `factors` and `with_fields` are for the library's own packages, and are not part of the documented interface.
    """

    factors: tuple[Array, Array]
    _shape: tuple[int, ...]
    propensity: float | None
    token: Any

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain values, fit for JSON, from which `from_dict` rebuilds this choice."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
        return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in values.items()}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Rebuild a choice from the `values` that `to_dict` returned."""
        try:
            return cls(**values)
        except TypeError as error:
            raise InvalidInputError(f"this is not what {cls.__name__}.to_dict wrote: {error}") from None

    def with_fields(self, **changes: Any) -> Self:
        """Return a copy with these fields changed. It checks nothing, so it is quicker than `dataclasses.replace`."""
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, **changes)
        return copy

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(tuple(fingerprint(None, factor) for factor in self.factors))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_dict, (self.to_dict(),)


@dataclass(frozen=True, eq=False, kw_only=True)
class Pair(Choice):
    """One left item and one right item. A policy's `select` returns it, and `update` takes it back.

    `factors`, `fingerprints` and `with_fields` are for the library's own packages, and are not part of the documented
    interface.

    Args:
        left, right: The items' rows in the arm set, or None on a ball or a sphere.
        left_id, right_id: The items' ids, if they have any.
        x, z: The left and the right item's feature vectors.
        propensity: The probability with which the policy made this choice, if it was asked for.
        token: What the policy noted about this choice for its own use in `update`.
        left_features, right_features: An item's features, flattened, if they were given as a dictionary.

    Attributes:
        Each argument is a read-only attribute of the same name.

    >>> import numpy as np, pairbandit as pb
    >>> pair = pb.PairArms(np.eye(2), np.eye(3)).pair(0, 2)
    >>> pair, pair.z.tolist()
    (Pair(left=0, right=2), [0.0, 0.0, 1.0])
    >>> pb.Pair.from_dict(pair.to_dict()) == pair
    True
    """

    left: int | None = None
    right: int | None = None
    left_id: ItemId | None = None
    right_id: ItemId | None = None
    x: Array
    z: Array
    propensity: float | None = None
    token: Any = None
    left_features: Flat | None = None
    right_features: Flat | None = None

    def __post_init__(self) -> None:
        state = self.__dict__
        for side in ("left", "right"):
            if state[side] is not None:
                state[side] = whole_number(side, state[side], least=0)
            if state[f"{side}_id"] is not None:
                state[f"{side}_id"] = checked_id(state[f"{side}_id"])
            if state[f"{side}_features"] is not None:
                state[f"{side}_features"] = flattened(state[f"{side}_features"]) or None
        x, z = frozen_array("x", self.x, 1), frozen_array("z", self.z, 1)
        state.update(x=x, z=z, factors=(x, z), _shape=(len(x), len(z)))

    def to_dict(self) -> dict[str, Any]:
        values = super().to_dict()
        for name in ("left_features", "right_features"):
            if named := values.pop(name):
                values[name] = dict(named)
        return values

    def __repr__(self) -> str:
        shown = ["x", "z"] if self.left is None else ["left", "right"]
        shown += [name for name in ("left_id", "right_id", "propensity") if getattr(self, name) is not None]
        return f"Pair({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

    @cached_property
    def fingerprints(self) -> tuple[int, int]:
        return fingerprint(self.left_id, self.x), fingerprint(self.right_id, self.z)


def trusted_pair(
    x: Array,
    z: Array,
    left: int | None = None,
    right: int | None = None,
    left_id: ItemId | None = None,
    right_id: ItemId | None = None,
) -> Pair:
    """Build a pair without checking or copying. The vectors must be finite, and nobody else may write to them."""
    x.flags.writeable = z.flags.writeable = False
    pair = object.__new__(Pair)
    pair.__dict__.update(
        left=left, right=right, left_id=left_id, right_id=right_id, x=x, z=z, propensity=None, token=None,
        factors=(x, z), _shape=(len(x), len(z)),
    )  # fmt: skip
    return pair
