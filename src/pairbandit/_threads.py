"""Holding the numerical libraries to one thread."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any


def one_thread(api: str | None = None) -> AbstractContextManager[object]:
    """Return a context in which the libraries of this `api`, such as "blas", or else all of them, use one thread."""
    limit: AbstractContextManager[object] = _controller().limit(limits=1, user_api=api)
    return limit


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be limited)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
