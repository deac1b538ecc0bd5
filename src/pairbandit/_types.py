"""Type aliases used throughout."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pairbandit._files import PathLike as PathLike

Array: TypeAlias = NDArray[Any]
ItemId: TypeAlias = str | int
Seed: TypeAlias = int | np.integer | np.random.Generator | np.random.SeedSequence | None
#: Called with (done, total) as long work advances.
OnProgress: TypeAlias = Callable[[int, int], None]
#: What a value says of the true result: that it is the result, or that the result is below it, or above it.
EXACT, BELOW, ABOVE = range(3)
#: Said of a result that has no value, but is worse than all that have one.
WORST = 3
