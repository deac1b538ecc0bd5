"""Checks that rewards are 0 or 1."""

from pairbandit._types import Array
from pairbandit.errors import InvalidInputError


def check_click(reward: float) -> None:
    if reward not in (0.0, 1.0):
        raise InvalidInputError(f"this policy takes yes/no rewards, so a reward must be 0 or 1, not {reward}")


def check_clicks(rewards: Array) -> None:
    for reward in rewards[(rewards != 0) & (rewards != 1)][:1].tolist():
        check_click(reward)
