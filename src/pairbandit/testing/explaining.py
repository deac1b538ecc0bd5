"""Adds to a failed check's message the last call that it made to the policy, with that call's input."""

import functools
import inspect
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from types import FrameType
from typing import Any
from unittest.mock import patch

import numpy as np

from pairbandit.arms.matrix_arms import MatrixArms
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.testing.world import Factory

Check = Callable[[Factory], None]
_METHODS = ("select", "update", "select_batch", "update_many", "predict")
#: A longer list is cut short in a message.
_MOST_LISTED = 14


class _Recorder:
    """Notes each call to a policy's methods, other than those that the policy makes itself."""

    def __init__(self) -> None:
        self._last: tuple[str, tuple[Any, ...], dict[str, Any]] | None = None
        self._outcome: list[Any] = []
        self._is_inside = False

    def watching(self, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def watched(policy: Any, *arguments: Any, **options: Any) -> Any:
            if self._is_inside:
                return method(policy, *arguments, **options)
            self._last, self._outcome, self._is_inside = (name, arguments, options), [], True
            try:
                self._outcome = [method(policy, *arguments, **options)]
            finally:
                self._is_inside = False
            return self._outcome[0]

        return watched

    def __str__(self) -> str:
        if self._last is None:
            return ""
        name, arguments, options = self._last
        listed = [*map(_as_code, arguments), *(f"{key}={_as_code(value)}" for key, value in options.items())]
        outcome = f"returned {_as_code(self._outcome[0])}" if self._outcome else "raised an error"
        return f". The last call was policy.{name}({', '.join(listed)}), which {outcome}"


def explained(check: Check) -> Check:
    """Return the check, changed so that any failure is an AssertionError of one line that shows the last call."""

    @functools.wraps(check)
    def explaining(factory: Factory) -> None:
        recorder = _Recorder()
        try:
            with ExitStack() as patches:
                # The class is watched, and not the object, since the checks copy, pickle and save the policy.
                kind = type(factory(0))
                for name in (name for name in _METHODS if inspect.isfunction(inspect.getattr_static(kind, name, None))):
                    with suppress(TypeError):  # a compiled class cannot be changed
                        patches.enter_context(patch.object(kind, name, recorder.watching(name, getattr(kind, name))))
                check(factory)
        except Exception as error:
            cause = (
                str(error) if type(error) is AssertionError else f"{type(error).__name__}: {error}{_place_of(error)}"
            )
            raise AssertionError(" ".join(f"{cause}{recorder}".split())) from error

    return explaining


def _place_of(error: Exception) -> str:
    """Name the innermost line of the user's own code that the error passed through, if there is one."""
    frames = [(frame, line) for frame, line in traceback.walk_tb(error.__traceback__) if not _is_library(frame)]
    return f" ({Path(frames[-1][0].f_code.co_filename).name}, line {frames[-1][1]})" if frames else ""


def _is_library(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").partition(".")[0] in ("pairbandit", "numpy", "scipy")


def _as_code(value: Any) -> str:
    """Write a value as the code that would make it, with its numbers rounded to three places."""
    if isinstance(value, PairArms):
        offer, width = value.offer, value.shape[1]
        sides = zip(("left", "right"), (offer.rows, offer.columns), offer.shape)
        limits = [f"{side}={kept.tolist()}" for side, kept, whole in sides if len(kept) < whole]
        limits += [f"exclude={[divmod(cell, width) for cell in offer.excluded.tolist()]}"] * (len(offer.excluded) > 0)
        whole = f"PairArms({', '.join(map(_as_code, offer.features))})"
        return f"{whole}.restrict({', '.join(limits)})" if limits else whole
    if isinstance(value, MatrixArms) and value.is_finite:
        return f"MatrixArms({_as_code(value.matrices)})"
    if isinstance(value, Pair):
        return f"Pair(x={_as_code(value.x)}, z={_as_code(value.z)}, left={value.left}, right={value.right})"
    if isinstance(value, list | np.ndarray) and np.ndim(value if isinstance(value, np.ndarray) else [0]):
        return f"[{', '.join([*map(_as_code, value[:_MOST_LISTED]), *['...'] * (len(value) > _MOST_LISTED)])}]"
    if isinstance(value, float | np.number):
        return repr(round(np.asarray(value).item(), 3))
    return repr(value)
