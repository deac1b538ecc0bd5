"""Making, opening and upgrading a campaign file."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Self

from pairbandit._files import PathLike, check_free, replacing
from pairbandit._sqlite import Database, NotADatabaseError, ReadOnlyError
from pairbandit.campaign.schema import FORMAT_VERSION, MIGRATIONS, SCHEMA
from pairbandit.errors import FileFormatError

_APPLICATION_ID = int.from_bytes(b"PrBd")


class StoreFile(Database):
    @classmethod
    def open(cls, path: PathLike) -> Self:
        """Open a campaign file. An older one is upgraded in one transaction or, if it is read-only, in memory."""
        store = cls(path, str(path))
        try:
            if store._checked_version() < FORMAT_VERSION:
                try:
                    store._migrate()
                except ReadOnlyError:
                    with store.moving_to_memory():
                        store._migrate()
        except BaseException:
            store.close()
            raise
        return store

    @classmethod
    @contextmanager
    def creating(cls, path: PathLike) -> Iterator[Self]:
        """Yield a new store, whose file appears at `path` only if the block ends without an error."""
        check_free(path)
        with replacing(path) as scratch:
            scratch.touch()
            with closing(cls(scratch, str(path))) as store:
                with store.writing():
                    store._run(f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}")
                    store._run(SCHEMA)
                yield store
            check_free(path)

    def _checked_version(self) -> int:
        foreign = FileFormatError(f"{self.name} is not a pairbandit campaign")
        try:
            with self.reading():
                version = self.value("PRAGMA user_version")
                if self.value("PRAGMA application_id") != _APPLICATION_ID or version < 1:
                    raise foreign
                if version > FORMAT_VERSION:
                    raise FileFormatError(
                        f"{self.name} has format version {version}, from a newer pairbandit; "
                        f"this one reads up to version {FORMAT_VERSION}, so upgrade to open it"
                    )
                self.check_whole()
        except NotADatabaseError:
            raise foreign from None
        return version

    def _migrate(self) -> None:
        with self.writing():
            # Read under the lock, as another process may have come first.
            for version in range(self.value("PRAGMA user_version"), FORMAT_VERSION):
                self._run(f"{MIGRATIONS[version]}; PRAGMA user_version = {version + 1}")

    def _run(self, script: str) -> None:
        for statement in script.split(";"):  # executescript would commit first
            self.rows(statement)
