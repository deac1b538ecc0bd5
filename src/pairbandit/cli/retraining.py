"""`pairbandit retrain`: building the service's models again from its log."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Option

from pairbandit._text import counted
from pairbandit.cli.printing import note, say
from pairbandit.cli.serving import Store
from pairbandit.errors import InvalidInputError

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from pairbandit.events.windows import Window

_SKIP = "Leave out a stretch of bad rewards, as in 2026-03-01T14:00..2026-03-01T15:00, in UTC, or 3h..2h ago."


def retrain(
    store: Store,
    policy: Annotated[str | None, Option(help="Another policy: recommender, item-ts, popularity or uniform.")] = None,
    skip: Annotated[list[str] | None, Option(metavar="FROM..TO", help=_SKIP)] = None,
    variant: Annotated[str | None, Option(help="The variant to retrain, if the store has several.")] = None,
    undo: Annotated[bool, Option("--undo", help="Bring back the models from before the last retraining.")] = False,
) -> None:
    """Build the service's model again from its log, and swap it in. The service may be running."""
    from pairbandit._progress import reporting_if_slow
    from pairbandit.events import opening, reallocation
    from pairbandit.events.allocation import allocations_in
    from pairbandit.events.served_policies import checked_policy
    from pairbandit.service.retraining import carry_out

    if undo and (policy or skip or variant):
        raise InvalidInputError("--undo brings back all that the last retraining replaced, and takes no other option")
    policy = policy and checked_policy(policy)
    with opening.existing(store) as database:
        with database.reading() as connection:
            skips = [_stretch(connection, text) for text in skip or ()]
        with database.writing() as connection:
            left_out = allocations_in(connection).serving.skips
            if undo:
                allocation = reallocation.undo_retraining(connection)
            else:
                allocation = reallocation.retrain(connection, policy, variant, skips)
            lost = reallocation.results_out_of_reach(connection, allocation)
        for earlier in (own for own in allocation.skips if own not in skips):
            say(f"Leaving out {earlier}, as before.")
        for earlier in (own for own in left_out if own not in allocation.skips):
            say(f"No longer leaving out {earlier}.")
        if lost:
            say(f"Pruning has deleted {counted(lost, 'result')}, which this model cannot learn from.")
        note("Learning the log. Until that is done the present model serves, and Ctrl-C keeps it.")
        with reporting_if_slow(True, "Percent of the log") as report:
            carry_out(database, allocation, lambda share: report(int(100 * share), 100))
    changed = ", ".join(f"{own.name} ({own.policy})" for own in allocation.variants if own.since == allocation.period)
    say(f"Swapped in: {changed or 'nothing'}. To go back, run retrain with --undo.")


def _stretch(connection: Connection, text: str) -> Window:
    """Read FROM..TO, and say how many decisions that leaves out. An empty end is the present."""
    from pairbandit.events.clock import moment
    from pairbandit.events.decisions import count_affected
    from pairbandit.events.windows import window_between

    since, dots, until = text.partition("..")
    try:
        if not (dots and since.strip()):
            raise InvalidInputError(f"a stretch is written as FROM..TO, and not as {text!r}")
        window = window_between(since, until.strip() or "0s", moment(connection).time)
    except InvalidInputError as error:
        raise InvalidInputError(error.cause, "skip") from None
    made, waiting = count_affected(connection, window)
    if not (made or waiting):
        raise InvalidInputError(f"the log has nothing from {window}; a time in another zone needs its offset", "skip")
    say(f"Leaving out {window}: {counted(made, 'decision')}, and any other rewards that came then.")
    return window


COMMANDS = [retrain]
