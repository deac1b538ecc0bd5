"""The allocation: which variants share the traffic, and which of them a user meets."""

import json
import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlalchemy import Connection, select, update

from pairbandit.arms.items import identity
from pairbandit.events.schema import state
from pairbandit.events.windows import Window

#: In place of a policy's name, this stands for the caller's own choice.
BASELINE = "baseline"


class Variant(NamedTuple):
    """A policy with a share of the users.

    `model` is the number of its stored model, or None if it learns nothing. It has had this policy and model from the
    period `since` on.
    """

    name: str
    policy: str
    share: float
    model: int | None = None
    since: int = 0


@dataclass(frozen=True)
class Allocation:
    """The variants during one period. Every change starts a new period, which each decision is marked with.

    Attributes:
        skips: The stretches of the log whose rewards were bad. New models leave them out.
        only_clicks: Whether rewards other than 0 and 1 are refused. That is so while every policy that has learned in
            this store takes only clicks.
        previous: The allocation before the last retraining, whose models can be brought back.
    """

    variants: tuple[Variant, ...]
    period: int = 0
    skips: tuple[Window, ...] = ()
    only_clicks: bool = False
    previous: "Allocation | None" = None

    @property
    def models(self) -> set[int]:
        return {variant.model for variant in self.variants if variant.model is not None}

    def variant_for(self, visitor: str) -> Variant:
        """Return the variant of a user's id, by weighted rendezvous hashing.

        The id and each variant's name are hashed to an exponential waiting time whose rate is the share, and the
        shortest wins. So when one variant's share rises and the others fall in proportion, users move only into it.
        """
        if len(self.variants) == 1:
            return self.variants[0]

        def speed(variant: Variant) -> float:
            return variant.share / -math.log(((identity(f"{variant.name}/{visitor}") >> 11) + 0.5) / 2**52)

        return max(self.variants, key=speed)

    def written(self) -> str:
        return json.dumps(vars(self), default=vars)

    @classmethod
    def read(cls, text: str) -> "Allocation":
        return cls._of(json.loads(text))

    @classmethod
    def _of(cls, fields: dict[str, Any]) -> "Allocation":
        return replace(
            cls(**fields),
            variants=tuple(map(Variant._make, fields["variants"])),
            skips=tuple(map(Window._make, fields["skips"])),
            previous=fields["previous"] and cls._of(fields["previous"]),
        )


class Allocations(NamedTuple):
    """The allocation that is `serving`, and the one that is `wanted` as soon as its models have learned the log."""

    serving: Allocation
    wanted: Allocation | None

    @property
    def models(self) -> set[int]:
        """The models that are learning. Any others have been set aside."""
        return self.serving.models | (self.wanted.models if self.wanted else set())


def allocations_in(connection: Connection, *, lock: bool = False) -> Allocations:
    """Read the allocations. With `lock`, nobody else can change them until the transaction ends."""
    query = select(*state.c["allocation", "wanted"])
    serving, wanted = connection.execute(query.with_for_update() if lock else query).one()
    return Allocations(Allocation.read(serving), wanted and Allocation.read(wanted))


def put_in_force(connection: Connection, allocation: Allocation) -> None:
    connection.execute(update(state).values(allocation=allocation.written(), period=allocation.period, wanted=None))
