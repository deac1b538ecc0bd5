"""Reading the snapshot: the policy that the learner last saved, which the workers choose by."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from pairbandit.events.database import Database
from pairbandit.events.progress import Progress
from pairbandit.events.schema import snapshots, state

_PART = 1 << 19


class Snapshot(NamedTuple):
    """A saved policy with its progress. Until the first is published, `name` is None and `content` is empty."""

    name: str | None
    progress: Progress
    content: bytes


def snapshot_name(database: Database) -> str | None:
    with database.connected() as connection:
        return connection.execute(select(state.c.snapshot)).scalar()


def latest_snapshot(database: Database) -> Snapshot:
    with database.reading() as connection:
        name, progress = connection.execute(select(*state.c["snapshot", "progress"])).one()
        return Snapshot(name, Progress.read(progress), content_of(connection, name))


def content_of(connection: Connection, name: str | None) -> bytes:
    parts = select(snapshots.c.content).where(snapshots.c.snapshot == name).order_by(snapshots.c.part)
    return b"".join(connection.scalars(parts))


def parts_of(name: str, content: bytes) -> Iterator[dict[str, Any]]:
    """Split a saved policy into rows for the table of snapshots."""
    for part, start in enumerate(range(0, len(content), _PART)):
        yield {"snapshot": name, "part": part, "content": content[start : start + _PART]}
