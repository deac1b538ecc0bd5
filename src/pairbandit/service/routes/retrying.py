"""Transactions that are tried again if the database is unavailable: a connection from before its restart fails once."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection

from pairbandit.events.database import Database, UnavailableError

Found = TypeVar("Found")


def read(database: Database, query: Callable[[Connection], Found]) -> Found:
    def once() -> Found:
        with database.reading() as connection:
            return query(connection)

    return retry_once(once)


def write(database: Database, change: Callable[[Connection], Found]) -> Found:
    def once() -> Found:
        with database.writing() as connection:
            return change(connection)

    return retry_once(once)


def retry_once(action: Callable[[], Found]) -> Found:
    try:
        return action()
    except UnavailableError:
        return action()
