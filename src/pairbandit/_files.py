"""Writing files so that none is ever left half-written."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from pairbandit.errors import FileAccessError

#: Defined here rather than in `_types.py`, so that code which only handles files need not load NumPy.
PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def explained(action: str, path: PathLike) -> Iterator[None]:
    """Turn an `OSError` in the block into a one-line `FileAccessError` that names the action and the file."""
    try:
        yield
    except FileAccessError:
        raise
    except OSError as error:
        raise FileAccessError(f"cannot {action} {path}: {error.strerror or error}") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path to write to. If the block raises nothing, that file atomically replaces `path`."""
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        with explained("write", path):
            if target.exists() and not target.is_file():
                raise FileAccessError(f"cannot write {path}: it is not an ordinary file")
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(target)
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def make_folder(path: PathLike) -> Path:
    with explained("create the folder", path):
        Path(path).mkdir(parents=True, exist_ok=True)
    return Path(path)


def check_free(path: PathLike) -> None:
    """Refuse a path at which anything already exists."""
    if os.path.lexists(path):
        raise FileAccessError(f"{path} already exists and may hold results, so it is left alone; choose another name")
