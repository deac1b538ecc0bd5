"""The tables of a store. A change to any of them takes a new format version, and a migration."""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text

FORMAT_VERSION = 1
#: Where an event came from: the policy's choice, the caller's own in apprentice mode, or an old log.
CHOSEN, APPRENTICE, IMPORTED = "chosen", "apprentice", "imported"
_SERIAL = BigInteger().with_variant(Integer, "sqlite")
TABLES = MetaData()

#: One row. `sealed` counts the batches given to learners, and `snapshot_batch` those that the snapshot has learned.
#: `totals` sums up the events whose deadlines are before `totals_until`.
state = Table(
    "pairbandit_state", TABLES,
    Column("format_version", Integer, nullable=False),
    Column("policy", Text, nullable=False),
    Column("catalogue", BigInteger, nullable=False, default=0),
    Column("learner", Text),
    Column("lease_until", Double, nullable=False, default=0),
    Column("sealed", BigInteger, nullable=False, default=0),
    Column("snapshot", Text),
    Column("snapshot_batch", BigInteger, nullable=False, default=0),
    Column("snapshot_results", BigInteger, nullable=False, default=0),
    Column("snapshot_time", Double),
    Column("totals", Text, nullable=False, default="{}"),
    Column("totals_until", Double, nullable=False, default=0),
)  # fmt: skip

#: Every change to an item, under the catalogue's version that it made. One that withdraws it has no features.
items = Table(
    "pairbandit_items", TABLES,
    Column("catalogue", BigInteger, primary_key=True, autoincrement=False),
    Column("item_id", Text, primary_key=True, index=True),
    Column("features", Text),
)  # fmt: skip

#: A row for each place of a decision, or one with no item if none was on offer. `weight` is a uniform choice's
#: probability over the propensity. A row is `due` to be learned once it has a reward or its deadline has passed.
#: Sealing it gives it a `batch` and clears that.
events = Table(
    "pairbandit_events", TABLES,
    Column("number", _SERIAL, primary_key=True),
    Column("event_id", Text, nullable=False),
    Column("place", Integer, nullable=False),
    Column("origin", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("deadline", Double, nullable=False, index=True),
    Column("user_id", Text),
    Column("user_features", Text, nullable=False),
    Column("catalogue", BigInteger, nullable=False),
    Column("restrictions", Text),
    Column("item_id", Text),
    Column("item_features", Text),
    Column("propensity", Double),
    Column("weight", Double),
    Column("reward", Double),
    Column("default_reward", Double, nullable=False),
    Column("due", Double),
    Column("batch", BigInteger),
)  # fmt: skip
Index("pairbandit_events_by_id", events.c.event_id, events.c.place, unique=True)
for _column in (events.c.user_id, events.c.due, events.c.batch):
    _is_set = _column.is_not(None)
    Index(f"pairbandit_events_by_{_column.name}", _column, sqlite_where=_is_set, postgresql_where=_is_set)

#: The rewards that were not used, by the reason.
refusals = Table(
    "pairbandit_refusals", TABLES, Column("reason", Text, primary_key=True), Column("count", BigInteger, nullable=False)
)
REPEATED, LATE, UNKNOWN = REASONS = "repeated", "late", "unknown"

#: A saved policy, in parts, so that writing it never holds SQLite's lock for long.
snapshots = Table(
    "pairbandit_snapshots", TABLES,
    Column("snapshot", Text, primary_key=True),
    Column("part", Integer, primary_key=True, autoincrement=False),
    Column("content", LargeBinary, nullable=False),
)  # fmt: skip

#: The hashes of users' ids that the snapshot has yet to forget.
erasures = Table(
    "pairbandit_erasures",
    TABLES,
    Column("number", _SERIAL, primary_key=True),
    Column("user", BigInteger, nullable=False),
)
