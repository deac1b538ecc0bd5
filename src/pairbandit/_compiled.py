"""The one Numba configuration that every hot loop uses, and where its compiled code is cached.

Numba builds the functions that a loop calls, and the constants that it reads, into its machine code, but looks only at
the loop's own file to see whether its cache is stale. So the cache's folder is named after a digest of every file that
has a compiled loop, and of all that those import. An edit to any of them, or an upgrade, starts a new folder.
"""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough freedom to vectorise sums and maxima. Infinities keep their meaning: they mark excluded pairs.
_OPTIONS: dict[str, object] = {"fastmath": {"reassoc", "contract", "nsz", "nnan"}, "error_model": "numpy"}
_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"^from pairbandit\.([\w.]+) import (\w*)", re.MULTILINE)


def compiled(function: Function) -> Function:
    """Compile a function on its first call, and cache it on disk."""
    return _compiled(function, nogil=False)


def compiled_without_lock(function: Function) -> Function:
    """The same for a long loop, during which other threads may run."""
    return _compiled(function, nogil=True)


def _compiled(function: Function, nogil: bool) -> Function:
    # Numba reads the folder as it decorates, and the program's other compiled functions must keep their own.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE_FOLDER or "")
    try:
        return cast(Function, numba.njit(cache=CACHE_FOLDER is not None, nogil=nogil, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = usual


def _source_digest() -> str:
    sources = {path.relative_to(_PACKAGE).with_suffix("").parts: path.read_bytes() for path in _PACKAGE.rglob("*.py")}
    reached = [module for module, source in sources.items() if b"\n@compiled" in source]
    for module in reached:  # it grows as imports are found
        for home, name in _IMPORT.findall(sources[module]):
            parts = tuple(home.decode().split("."))
            reached += [own for own in (parts, (*parts, name.decode())) if own in sources and own not in reached]
    return hashlib.sha256(b"".join(sources[module] for module in sorted(reached))).hexdigest()[:16]


def _cache_folder() -> Path | None:
    """In the first of these that can be written: NUMBA_CACHE_DIR, the package, and the user's cache folder."""
    name = f"numba-{_source_digest()}"
    for place in filter(
        None, [numba.config.CACHE_DIR, _PACKAGE / "__pycache__", platformdirs.user_cache_dir("pairbandit")]
    ):
        with suppress(OSError):
            (folder := Path(place) / name).mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


CACHE_FOLDER = _cache_folder()
