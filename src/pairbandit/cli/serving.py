"""The decision service, and the commands that look after its log."""

import json
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pairbandit._text import counted
from pairbandit.cli.evaluating import Column, LeftFeatures
from pairbandit.cli.options import Category
from pairbandit.cli.printing import note, say
from pairbandit.errors import FileAccessError, InvalidInputError

Store = Annotated[str, Argument(help="A SQLite file, or a postgresql:// URL.")]
Policy = Annotated[
    str | None,
    Option(help="For a new store: recommender, as in recommender:half_life=1e6, item-ts, popularity or uniform."),
]
Wait = Annotated[float, Option(metavar="SECONDS", help="How long a reward may take to come.")]


def serve(
    store: Annotated[str, Argument(envvar="PAIRBANDIT_STORE", help="A SQLite file, or a postgresql:// URL.")],
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8000,
    host: Annotated[str, Option(help="Any but the loopback address needs a key in PAIRBANDIT_KEY.")] = "127.0.0.1",
    workers: Annotated[int, Option(min=1, max=256, help="Processes that decide.")] = 1,
    wait: Wait = 600.0,
    default_reward: Annotated[float, Option(help="What is learned if none comes.")] = 0.0,
    floor: Annotated[
        float, Option(help="The share of uniform choices, which lets the log judge other policies.")
    ] = 0.03,
    apprentice: Annotated[
        bool, Option("--apprentice", help="Serve the caller's own choice, and learn from it.")
    ] = False,
    policy: Policy = None,
) -> None:
    """Decide over HTTP, and learn from the rewards. The store is made if it is absent."""
    from pairbandit.service.settings import Settings
    from pairbandit.service.supervisor import serve as run

    def announce(address: str) -> None:
        print(address, flush=True)
        note(f"The dashboard is at {address}/dashboard. Ctrl-C ends the service.")

    run(Settings(store, wait, default_reward, floor, apprentice), policy, host, port, workers, announce)


def import_log(
    store: Store,
    log: Annotated[Path, Argument(help="A table with right and reward, and optionally left, position and time.")],
    left: Annotated[Path | None, Option(help="A table of the users' features.")] = None,
    right: Annotated[Path | None, Option(help="A table of items, which go on offer.")] = None,
    left_column: Column = None,
    right_column: Column = None,
    reward_column: Column = None,
    position_column: Column = None,
    time_column: Column = None,
    left_features: LeftFeatures = None,
    category: Category = None,
    policy: Policy = None,
    wait: Wait = 600.0,
) -> None:
    """Give the service an old log to learn from. The store is made if it is absent."""
    from pairbandit import _checks
    from pairbandit.events import importing, opening
    from pairbandit.events.allocation import allocations_in
    from pairbandit.events.catalogue import Listing
    from pairbandit.offline.exported_logs import exported_items
    from pairbandit.offline.log_tables import LogColumns
    from pairbandit.offline.old_logs import listed_features, old_decisions

    _checks.positive("--wait", wait)
    named = {"left": left_column, "right": right_column, "reward": reward_column}
    named |= {"position": position_column, "time": time_column}
    users, listed = (listed_features(path, category or ()) if path else {} for path in (left, right))
    old, items = old_decisions(log, LogColumns(named, left_features or (), category or ()), users), exported_items(log)
    items.listings.update({name: Listing(json.dumps(features)) for name, features in listed.items()})
    rewards = [own.default_reward if result.reward is None else result.reward for own in old for result in own.results]
    opening.prepare(store, policy)
    with opening.existing(store) as database:
        with database.connected() as connection:
            if allocations_in(connection).serving.only_clicks and not set(rewards) <= {0, 1}:
                raise InvalidInputError(f"the store's policy takes rewards of 0 or 1, and {log} has others")
        importing.import_log(database, old, items, wait)
    counts = f"{counted(len(rewards), 'result')} and {counted(len(items.listings), 'item')}"
    say(f"Imported {counts}. The service will learn them.")


def export_log(
    store: Store, out: Annotated[Path, Option("--out", "-o", help="A new .csv, .xlsx, .parquet or .dsjson file.")]
) -> None:
    """Write the service's log as a table, with its items beside it, or for Vowpal Wabbit."""
    from pairbandit.events import dsjson, exporting, opening

    _check_new(out)
    with opening.existing(store) as database, database.reading() as connection:
        if out.suffix.lower() in dsjson.SUFFIXES:
            say(f"Wrote {counted(dsjson.export_dsjson(connection, out), 'row')} to {out}")
        else:
            rows = counted(exporting.export_table(connection, out), "row")
            say(f"Wrote {rows} to {out}, and the items to {exporting.items_file(out)}")


def backup(store: Store, out: Annotated[Path, Option("--out", "-o", help="A new SQLite file.")]) -> None:
    """Copy the service's store, also while it runs. The copy is a store that `serve` can run."""
    from pairbandit.events import opening
    from pairbandit.events.backup import back_up

    _check_new(out)
    with opening.existing(store, as_it_is=True) as database:
        back_up(database, out)
    say(f"Copied {database.name} to {out}")


def restore(
    copy: Annotated[Path, Argument(help="A file that backup wrote.")],
    store: Annotated[str, Argument(help="A new SQLite file, or the URL of a PostgreSQL database that has no store.")],
) -> None:
    """Make a new store from a backup. This also moves a store from SQLite to PostgreSQL."""
    from pairbandit.events import backup, opening
    from pairbandit.events.database import Database

    with opening.existing(str(copy), as_it_is=True) as source, closing(Database(store)) as target:
        backup.restore(source, target)
    say(f"Restored {copy} to {target.name}")


def _check_new(path: Path) -> None:
    if path.exists():
        raise FileAccessError(f"{path} already exists, so it is left alone; choose another name")


def prune_log(store: Store, days: Annotated[float, Option(min=0, help="Keep the events of so many days.")]) -> None:
    """Delete old events that have been learned. The model keeps what they taught."""
    from pairbandit.events import opening, upkeep

    with opening.existing(store) as database:
        say(f"Deleted {counted(upkeep.prune(database, days * 86_400), 'row')}.")


def erase_user(store: Store, user: Annotated[str, Argument(help="The user's id.")]) -> None:
    """Erase one user's events and traits from the service's store."""
    from pairbandit.events import limits, opening, upkeep
    from pairbandit.service.learner import publish_if_free

    with opening.existing(store) as database:
        count = upkeep.erase(database, limits.checked_id(user))
        traits = (
            "and the user's traits"
            if publish_if_free(database)
            else "and the learner will forget the user's traits within seconds"
        )
    say(f"Erased {counted(count, 'row')}, {traits}.")


COMMANDS = [serve, import_log, export_log, prune_log, erase_user, backup, restore]
