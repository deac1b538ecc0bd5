"""The tables of a store. A change to any of them takes a new format version, and a migration.

A `time` is in seconds since 1970 by the database's clock. Waits are measured on the service's own clock, which stands
still while the service is down: see `clock.py`.
"""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text

FORMAT_VERSION = 2
#: Where a decision came from: the policy's choice, the caller's own baseline, a matching, or an old log.
CHOSEN, APPRENTICE, MATCHED, IMPORTED = ORIGINS = "chosen", "apprentice", "matched", "imported"
_SERIAL = BigInteger().with_variant(Integer, "sqlite")
TABLES = MetaData()

#: The store's state, in one row. `policy` is the one that the store was made with. `allocation` and `wanted` are JSON
#: (see `allocation.py`), and `period` repeats the first one's. `catalogue` is the catalogue's latest version. `clock`
#: is the service's clock as it was at the database's time `beat`. `learner` holds the lease until `lease_until`.
#: `sealed` is the number of the last batch. `progress` says how much of the log the serving models and the totals have
#: learned. `deletions` counts the transactions that have deleted decisions, and `pruned` the results that pruning has
#: deleted.
state = Table(
    "pairbandit_state", TABLES,
    Column("format_version", Integer, nullable=False),
    Column("policy", Text, nullable=False),
    Column("allocation", Text, nullable=False),
    Column("wanted", Text),
    Column("period", BigInteger, nullable=False, default=0),
    Column("catalogue", BigInteger, nullable=False, default=0),
    Column("clock", Double, nullable=False),
    Column("beat", Double, nullable=False),
    Column("learner", Text),
    Column("lease_until", Double, nullable=False, default=0),
    Column("sealed", BigInteger, nullable=False, default=0),
    Column("snapshot_results", BigInteger, nullable=False, default=0),
    Column("snapshot_time", Double),
    Column("progress", Text, nullable=False, default="{}"),
    Column("deletions", BigInteger, nullable=False, default=0),
    Column("pruned", BigInteger, nullable=False, default=0),
)  # fmt: skip

#: A row for every change to an item, with the catalogue version that it created. A withdrawal has no features. Only
#: an item's first row has the time when it was `added`.
items = Table(
    "pairbandit_items", TABLES,
    Column("catalogue", BigInteger, primary_key=True, autoincrement=False),
    Column("item_id", Text, primary_key=True, index=True),
    Column("features", Text),
    Column("value", Double),
    Column("added", Double, index=True),
)  # fmt: skip

#: A row for each request. `shown` and `deadline` are on the service's clock, and `items` is a JSON list of `Shown`.
#: `offered` counts the items on offer, and is null unless each had a chance. `batch` is null until the row is sealed.
decisions = Table(
    "pairbandit_decisions", TABLES,
    Column("number", _SERIAL, primary_key=True),
    Column("batch", BigInteger, index=True),
    Column("event_id", Text, nullable=False, unique=True),
    Column("origin", Text, nullable=False),
    Column("variant", Text, nullable=False),
    Column("period", BigInteger, nullable=False),
    Column("time", Double, nullable=False, index=True),
    Column("shown", Double, nullable=False, index=True),
    Column("deadline", Double, nullable=False, index=True),
    Column("default_reward", Double, nullable=False),
    Column("catalogue", BigInteger, nullable=False),
    Column("offered", BigInteger),
    Column("asked_for", Integer),
    Column("user_id", Text),
    Column("items", Text, nullable=False),
    Column("user_features", Text, nullable=False),
    Column("restrictions", Text),
    Column("baseline", Text),
    sqlite_autoincrement=True,
)  # fmt: skip
_IS_KNOWN = decisions.c.user_id.is_not(None)
Index("pairbandit_by_user", *decisions.c["user_id", "number"], sqlite_where=_IS_KNOWN, postgresql_where=_IS_KNOWN)

#: What callers reported about decisions: the `reward` of one `place`, or a list of the places that were `seen`. `came`
#: is when, on the service's clock. Reports never replace each other, so what was known at any batch can be worked out
#: again.
reports = Table(
    "pairbandit_reports", TABLES,
    Column("number", _SERIAL, primary_key=True),
    Column("batch", BigInteger),
    Column("decision", BigInteger, nullable=False, index=True),
    Column("came", Double, nullable=False),
    Column("place", Integer),
    Column("reward", Double),
    Column("seen", Text),
    Index("pairbandit_reports_by_batch", "batch", "decision"),
)  # fmt: skip

#: The `amount` of rewards that were not used for some reason, until the learner moves them into the totals. `time` is
#: that of their decision or, if it is unknown, of their arrival.
refusals = Table(
    "pairbandit_refused", TABLES,
    Column("number", _SERIAL, primary_key=True),
    Column("time", Double, nullable=False),
    Column("reason", Text, nullable=False),
    Column("amount", BigInteger, nullable=False),
)  # fmt: skip
REPEATED, LATE, UNKNOWN = REASONS = "repeated", "late", "unknown"

#: Sums over the log, as JSON: see `totals.py`.
totals = Table(
    "pairbandit_totals", TABLES,
    Column("kind", Text, primary_key=True),
    Column("span", Integer, primary_key=True, autoincrement=False),
    Column("start", BigInteger, primary_key=True, autoincrement=False),
    Column("variant", Text, primary_key=True),
    Column("period", BigInteger, primary_key=True, autoincrement=False),
    Column("sums", Text, nullable=False),
)  # fmt: skip

#: A row for each model. It has learned the log up to its `progress`, but for the windows of time in `skips`, and is
#: saved under the name `snapshot`. `pruned` is the state's, as it was when the model last learned.
models = Table(
    "pairbandit_models", TABLES,
    Column("number", _SERIAL, primary_key=True),
    Column("policy", Text, nullable=False),
    Column("skips", Text, nullable=False),
    Column("progress", Text, nullable=False),
    Column("snapshot", Text),
    Column("pruned", BigInteger, nullable=False, default=0),
    sqlite_autoincrement=True,
)  # fmt: skip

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

#: One row, which a health check writes to.
probe = Table("pairbandit_probe", TABLES, Column("time", Double, nullable=False))
