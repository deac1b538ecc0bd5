"""Numba's cache on disk, made to compile again where it would load stale or damaged code."""

import hashlib
import pickle
from contextlib import suppress
from types import FunctionType

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.serialize import dumps

from pairbandit._fingerprint import fingerprint


class CheckedCache(FunctionCache):
    def __init__(self, function: FunctionType, options: str) -> None:
        super().__init__(function)
        self._own_stamp = (self._impl.locator.get_source_stamp(), options)

    def load_overload(self, sig: object, target_context: object) -> object:
        # Not before the first call: at import, what the function calls may not be defined yet.
        stamp = (self._own_stamp, fingerprint(self._py_func))
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # a damaged pickle can raise anything
            self._start_afresh()
            return None

    def save_overload(self, sig: object, data: object) -> None:
        with suppress(OSError):  # a full disk costs only the next run's compilation
            super().save_overload(sig, data)

    def _start_afresh(self) -> None:
        try:
            self.flush()
        except OSError:
            self.disable()


class _CheckedFiles(IndexDataCacheFile):
    """Each entry has a checksum, since damaged machine code crashes the process and raises nothing.

    It also says what it was compiled from: Numba writes the index first, so after a kill that can name older code.
    """

    def save(self, key: object, data: object) -> None:
        entry = dumps((self._source_stamp, key, data))
        super().save(key, (hashlib.sha256(entry).digest(), entry))

    def load(self, key: object) -> object:
        if (stored := super().load(key)) is None:
            return None
        checksum, entry = stored
        if hashlib.sha256(entry).digest() != checksum:
            return None
        stamp, stored_key, data = pickle.loads(entry)
        return data if (stamp, stored_key) == (self._source_stamp, key) else None
