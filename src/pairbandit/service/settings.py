"""How one instance of the service runs."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Settings:
    """The options of one instance. Only `policy` is kept in the store, so instances may differ in the others.

    Attributes:
        store: The path of a SQLite file, or a PostgreSQL URL.
        policy: The policy's command-line name.
        wait: How long a decision waits for its rewards, in seconds.
        default_reward: The reward of an item that gets none in that time.
        floor: The share of choices that are made uniformly, as in a policy's `select`.
        apprentice: Whether to serve the caller's own `baseline`, and only learn from it.
        key: The key that callers must give, if any.
    """

    store: str = field(repr=False)
    policy: str
    wait: float = 600.0
    default_reward: float = 0.0
    floor: float = 0.03
    apprentice: bool = False
    key: str | None = field(default=None, repr=False)
