"""The bodies of requests and answers."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, StrictBool, WithJsonSchema

from pairbandit._checks import LARGEST_VALUE
from pairbandit.events import limits
from pairbandit.events.catalogue import Restrictions
from pairbandit.events.filters import Where, checked_where

_ID_SCHEMA = {"anyOf": [{"type": "string", "minLength": 1, "maxLength": limits.ID_LENGTH}, {"type": "integer"}]}
_FEATURES_SCHEMA = {"type": "object", "description": "Numbers, texts, true or false, and lists of numbers or of texts."}
Id = Annotated[str, PlainValidator(limits.checked_id), WithJsonSchema(_ID_SCHEMA)]
Features = Annotated[dict[str, Any], PlainValidator(limits.checked_features), WithJsonSchema(_FEATURES_SCHEMA)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=-LARGEST_VALUE, le=LARGEST_VALUE)]
Ids = Annotated[list[Id], Field(max_length=limits.LIST)]
_FILTER_SCHEMA = {"type": ["object", "null"], "description": 'As in {"genre": ["drama"], "price": {"at_most": 30}}.'}
Filter = Annotated[Where | None, PlainValidator(checked_where), WithJsonSchema(_FILTER_SCHEMA)]
Baseline = Annotated[
    list[Id] | None,
    Field(max_length=limits.COUNT, description="Your own choice. It is logged, and a baseline variant serves it."),
]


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


class _Restricted(_Body):
    only: Ids | None = None
    exclude: Ids | None = None
    where: Filter = None
    no_repeat: StrictBool = Field(False, description="Leave out the items that the user has been given before.")

    def restrictions(self) -> Restrictions:
        return Restrictions(self.only, self.exclude or (), self.where, self.no_repeat)


class RankRequest(_Restricted):
    user: User | None = None
    count: int = Field(1, ge=1, le=limits.COUNT, strict=True, description="Fewer come back if fewer are on offer.")
    event_id: Id | None = Field(None, description="The same request with the same id gets the same decision.")
    baseline: Baseline = None

    def user_ids(self) -> list[str | None]:
        return [self.user.id if self.user else None]


class MatchedUser(User):
    baseline: Baseline = None


class MatchRequest(_Restricted):
    users: list[MatchedUser] = Field(max_length=limits.MATCH_USERS)
    max_per_item: int = Field(1, ge=1, le=2**31 - 1, strict=True, description="The most users that get the same item.")
    event_id: Id | None = Field(None, description="Each user's decision has this id, a slash, and the user's place.")

    def user_ids(self) -> list[str | None]:
        return [user.id for user in self.users]


class RankedItem(BaseModel):
    id: str
    propensity: float | None = Field(description="The chance that it had for its place. A matching gives none.")
    score: float | None = Field(description="The reward that is expected of it, if the variant has a model.")


class Decision(BaseModel):
    event_id: str
    variant: str
    items: list[RankedItem]


class Match(Decision):
    user_id: str | None


class Matches(BaseModel):
    decisions: list[Match] = Field(description="One for each user, in order. It has no item if none was left.")


class RewardRequest(_Body):
    event_id: Id
    item_id: Id | None = Field(None, description="It may be left out if one item was shown.")
    value: Number | StrictBool | None = Field(None, description="Of several for one item, the highest counts.")
    seen: list[Id] | None = Field(None, max_length=limits.COUNT, description="The items that the user saw, if known.")


class BulkRewards(_Body):
    rewards: list[RewardRequest] = Field(max_length=limits.LIST)


class Receipt(BaseModel):
    status: Literal["recorded", "repeated", "late", "unknown"]


class Receipts(BaseModel):
    rewards: list[Receipt]


class VariantChoice(_Body):
    name: Annotated[Id, Field(description="Decisions and the status are marked with it.")]
    policy: str = Field(max_length=200, description="recommender, item-ts, popularity, uniform, or your own baseline.")
    share: Annotated[Number, Field(ge=0, le=1)]


class VariantChanges(_Body):
    variants: list[VariantChoice] = Field(min_length=1, max_length=limits.VARIANTS)


class Variants(BaseModel):
    variants: list[VariantChoice] = Field(description="Those that are serving.")
    wanted: list[VariantChoice] | None = Field(description="Those that will be, once they have learned the log.")


class Estimate(BaseModel):
    """A `value` with its 95% interval, which counts users and stays valid however often it is looked at.

    `low` and `high` are null while the results cannot bound the value.
    """

    value: float
    low: float | None
    high: float | None


class Mean(Estimate):
    results: int


class VariantStatus(BaseModel):
    policy: str | None = Field(description="Null for a variant that no longer serves.")
    share: float = Field(description="The variant's share of the users.")
    decisions: int = Field(description="Decisions that the variant made.")
    mean_reward: Mean | None = Field(description="The mean reward of an item that the variant showed.")
    over: str | None = Field(None, description="The variant that this one is compared with.")
    difference: Estimate | None = Field(None, description="The reward of a decision, less that of the other variant.")
    lift: Estimate | None = Field(None, description="The difference as a share of the other's reward: 0.1 is 10% more.")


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
    training: float | None = Field(description="The share of the log that a model which is to serve has learned.")
    policy: str = Field(description="The first variant's policy.")
    mean_reward: Mean | None = Field(description="The mean reward of an item that was shown.")
    uniform_reward: Mean | None = Field(description="What uniform choice would have earned, by importance weighting.")
    variants: dict[str, VariantStatus]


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
        self.code, field, cause = code, field and _short(field), _short(cause)
        self.problem = Problem(detail=f"{field}: {cause}" if field else cause, field=field, status=status)


def _short(text: str) -> str:
    """Shorten a message and make it valid UTF-8, since it may quote any part of the request."""
    return text[:300].encode(errors="replace").decode()
