"""The bodies of requests and answers."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, StrictBool, WithJsonSchema

from pairbandit._checks import LARGEST_VALUE
from pairbandit.events import limits

_ID_SCHEMA = {"anyOf": [{"type": "string", "minLength": 1, "maxLength": limits.ID_LENGTH}, {"type": "integer"}]}
_FEATURES_SCHEMA = {"type": "object", "description": "Numbers, texts, true or false, and lists of numbers or of texts."}
Id = Annotated[str, PlainValidator(limits.checked_id), WithJsonSchema(_ID_SCHEMA)]
Features = Annotated[dict[str, Any], PlainValidator(limits.checked_features), WithJsonSchema(_FEATURES_SCHEMA)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=-LARGEST_VALUE, le=LARGEST_VALUE)]
Ids = Annotated[list[Id], Field(max_length=limits.LIST)]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt `exclude` must not pass in silence


class Item(_Body):
    id: Id
    features: Features = Field(default_factory=dict)
    value: Annotated[Number, Field(ge=0)] | None = Field(None, description="Items are ranked by chance times value.")


class ItemChanges(_Body):
    items: list[Item] = Field(max_length=limits.LIST)


class User(_Body):
    id: Id | None = None
    features: Features = Field(default_factory=dict)


class RankRequest(_Body):
    user: User | None = None
    count: int = Field(1, ge=1, le=limits.COUNT, strict=True, description="Fewer come back if fewer are on offer.")
    only: Ids | None = None
    exclude: Ids | None = None
    event_id: Id | None = Field(None, description="The same request with the same id gets the same decision.")
    baseline: list[Id] | None = Field(
        None, max_length=limits.COUNT, description="Your own choice. It is logged, and an apprentice serves it."
    )


class RankedItem(BaseModel):
    id: str
    propensity: float


class Decision(BaseModel):
    event_id: str
    items: list[RankedItem]


class RewardRequest(_Body):
    event_id: Id
    item_id: Id | None = Field(None, description="It may be left out if one item was shown.")
    value: Number | StrictBool | None = Field(None, description="Of several for one item, the highest counts.")
    seen: list[Id] | None = Field(None, max_length=limits.COUNT, description="The items that the user saw, if known.")


class Receipt(BaseModel):
    status: Literal["recorded", "repeated"]


class Mean(BaseModel):
    """The mean `value` of a number of `results`. `low` and `high` bound its 95% interval."""

    value: float
    low: float
    high: float
    results: int


class Status(BaseModel):
    decisions: int = Field(description="Decisions in the log.")
    rewards: int = Field(description="Items that got a reward in time.")
    defaults: int = Field(description="Items that were shown, and got the default reward.")
    waiting: int = Field(description="Items that were shown, and may still get a reward.")
    imported: int = Field(description="Results from old logs.")
    repeated_rewards: int = Field(description="Rewards for an item that already had one as high.")
    late_rewards: int = Field(description="Rewards that came after the wait.")
    unknown_rewards: int = Field(description="Rewards for an event or an item that is not in the log.")
    learned: int = Field(description="Rewards and defaults that the latest snapshot has learned, pruned ones too.")
    backlog: int = Field(description="Results that the learner has yet to learn from.")
    has_learner: bool = Field(description="Whether a learner holds the lease.")
    snapshot_age: float | None = Field(description="Seconds since the latest snapshot.")
    policy: str
    mean_reward: Mean | None = Field(description="The mean reward of an item that was shown.")
    uniform_reward: Mean | None = Field(description="What uniform choice would have earned, by importance weighting.")


class Problem(BaseModel):
    """Why a request was refused.

    `field` is the part of the request that is at fault. For a reward that was not used, `status` is "late" or
    "unknown".
    """

    detail: str
    field: str | None = None
    status: str | None = None


class RefusalError(Exception):
    """Raised to answer a request with this HTTP status `code`, and a `Problem` as its body."""

    def __init__(self, code: int, field: str | None, cause: str, status: str | None = None) -> None:
        super().__init__(cause)
        self.code = code
        self.problem = Problem(detail=f"{field}: {cause}" if field else cause, field=field, status=status)
