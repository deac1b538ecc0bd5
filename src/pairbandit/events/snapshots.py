"""The stored models. A model's snapshot is its policy as the learner last saved it, which the workers choose by."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, insert, select

from pairbandit.events.progress import Progress
from pairbandit.events.schema import models, snapshots
from pairbandit.events.served_policies import new_policy
from pairbandit.events.windows import Window
from pairbandit.policies.base import BasePolicy
from pairbandit.saving.files import from_bytes

_PART = 1 << 19


class StoredModel(NamedTuple):
    """A row of the table of models. `snapshot` is None until the model has learned something."""

    number: int
    policy: str
    skips: tuple[Window, ...]
    progress: Progress
    snapshot: str | None
    pruned: int

    def loaded(self, connection: Connection) -> BasePolicy:
        """Load the policy, in the same transaction in which this row was read."""
        if self.snapshot is None:
            return new_policy(self.policy)
        return from_bytes(content_of(connection, self.snapshot), "the store's snapshot")


def stored_models(connection: Connection) -> dict[int, StoredModel]:
    """Return every model by its number, with the oldest first."""
    rows = connection.execute(select(*models.c[StoredModel._fields]).order_by(models.c.number))
    return {
        number: StoredModel(number, policy, tuple(map(Window._make, json.loads(skips))), Progress.read(progress), *rest)
        for number, policy, skips, progress, *rest in rows
    }


def add_model(connection: Connection, policy: str, skips: Sequence[Window], progress: Progress) -> int:
    """Store a model that has no snapshot yet, and return its number."""
    row = {"policy": policy, "skips": json.dumps(skips), "progress": progress.marks().written()}
    return connection.execute(insert(models).returning(models.c.number), row).scalar_one()


def content_of(connection: Connection, name: str | None) -> bytes:
    parts = select(snapshots.c.content).where(snapshots.c.snapshot == name).order_by(snapshots.c.part)
    return b"".join(connection.scalars(parts))


def parts_of(name: str, content: bytes) -> Iterator[dict[str, Any]]:
    """Split a saved policy into rows for the table of snapshots."""
    for part, start in enumerate(range(0, len(content), _PART)):
        yield {"snapshot": name, "part": part, "content": content[start : start + _PART]}
