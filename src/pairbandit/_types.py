"""Type aliases and censoring codes that are used throughout."""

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
#: A result's censoring: the true result equals the recorded value, is below it ("<5"), or is above it (">5").
EXACT, BELOW, ABOVE = range(3)
#: The censoring of a result that has no value, but is known to be worse than all that have one.
WORST = 3
