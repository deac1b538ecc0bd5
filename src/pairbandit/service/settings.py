"""How one instance of the service runs."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Settings:
    """`wait` is in seconds, and `floor` is as in `select`. Only `policy` belongs to the store."""

    store: str = field(repr=False)
    policy: str
    wait: float = 600.0
    default_reward: float = 0.0
    floor: float = 0.03
    apprentice: bool = False
    key: str | None = field(default=None, repr=False)
