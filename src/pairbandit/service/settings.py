"""How one instance of the service runs."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Settings:
    """The options of one instance. They are not kept in the store, so instances may differ in them.

    Attributes:
        store: The path of a SQLite file, or a PostgreSQL URL.
        wait: How long a decision waits for its rewards, in seconds.
        default_reward: The reward of an item that gets none in that time.
        floor: The share of choices that are made uniformly, as in a policy's `select`.
        apprentice: Whether to serve the caller's own `baseline`, and only learn from it.
        key: The key that callers must give, if any.
        rank_key: A second key, with which a caller may only rank and reward.
    """

    store: str = field(repr=False)
    wait: float = 600.0
    default_reward: float = 0.0
    floor: float = 0.03
    apprentice: bool = False
    key: str | None = field(default=None, repr=False)
    rank_key: str | None = field(default=None, repr=False)
