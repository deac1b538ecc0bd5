"""Many results at once."""

from collections.abc import Iterator
from dataclasses import dataclass

from pairbandit._types import Array
from pairbandit.arms.pair_arms import PairArms


@dataclass(frozen=True)
class Results:
    """Checked rewards of the pairs (rows[i], columns[i]) of `arms`. Without `censoring`, all are EXACT."""

    arms: PairArms
    rows: Array
    columns: Array
    rewards: Array
    times: Array | None = None
    censoring: Array | None = None

    def __len__(self) -> int:
        return len(self.rewards)

    def part(self, which: slice | Array) -> "Results":
        times, censoring = (None if values is None else values[which] for values in (self.times, self.censoring))
        return Results(self.arms, self.rows[which], self.columns[which], self.rewards[which], times, censoring)

    def chunks(self, size: int) -> Iterator["Results"]:
        for start in range(0, len(self), size):
            yield self.part(slice(start, start + size))

    def vectors(self) -> tuple[Array, Array]:
        return self.arms.left.features[self.rows], self.arms.right.features[self.columns]
