"""The prior over which terms are switched on and how large they are, and the Metropolis moves among those."""

import math

from pairbandit._compiled import compiled
from pairbandit._types import Array
from pairbandit.models.low_rank.terms import FIRST_PRODUCT, LEFT_EFFECT, OFFSET

# The prior was tuned for regret on the settings of benchmarks/settings.py, on seeds other than the reported ones.
#: A scale is log-normal, with this median in units of the rewards' range, and this spread in logarithms.
SCALE_MEDIAN, SCALE_SPREAD = 0.2, 1.0
#: Prior odds that there is an offset, and that a side has an effect. They are low since the paper's tasks have neither.
OFFSET_ODDS, EFFECT_ODDS = 0.3, 0.1
#: Prior odds of rank 1 against 0, of 2 against 1, and of each further rank against the one below.
RANK_ODDS = (10.0, 0.3, 1.0)
#: A uniform draw picks the kind of move, and these are the upper ends of each kind's interval. Above the last, a
#: product is resized. They were not tuned, and change only how fast the chain mixes, provided that births and deaths
#: are equally likely.
_OFFSET_MOVE, _EFFECT_MOVE, _BIRTH, _DEATH = 0.15, 0.35, 0.6, 0.85
NO_TERM = -1


@compiled
def proposed_move(
    scales: Array, side: int, has_features: bool, offset_scale: float, kind: float, choice: float, size: float
) -> tuple[int, float, float]:
    """Propose a move. Returns a term or NO_TERM, its new scale, and the log prior odds of that against the old one.

    `kind` and `choice` are uniform draws, and `size` a normal one. New scales come from their prior.
    """
    fresh = SCALE_MEDIAN * math.exp(SCALE_SPREAD * size)
    if kind < _OFFSET_MOVE:
        odds = math.log(OFFSET_ODDS)
        return (OFFSET, 0.0, -odds) if scales[OFFSET] > 0 else (OFFSET, offset_scale, odds)
    if kind < _EFFECT_MOVE:
        effect, odds = LEFT_EFFECT + side, math.log(EFFECT_ODDS)
        if scales[effect] == 0:
            return (effect if choice < 0.5 and has_features else NO_TERM), fresh, odds
        return (effect, 0.0, -odds) if choice < 0.5 else (effect, fresh, 0.0)
    rank, picked, spare = _products(scales, choice)
    if kind < _BIRTH:
        return spare, fresh, math.log(RANK_ODDS[min(rank, 2)])
    if kind < _DEATH:
        return picked, 0.0, -math.log(RANK_ODDS[min(max(rank - 1, 0), 2)])
    return picked, fresh, 0.0


@compiled
def _products(scales: Array, choice: float) -> tuple[int, int, int]:
    """Return the rank, a random product that is switched on, and one that is off. Either may be NO_TERM."""
    rank, picked, spare = 0, NO_TERM, NO_TERM
    for term in range(FIRST_PRODUCT, len(scales)):
        rank += scales[term] > 0
    to_skip = int(choice * rank)
    for term in range(FIRST_PRODUCT, len(scales)):
        if scales[term] == 0:
            spare = term
        else:
            picked = term if to_skip == 0 else picked
            to_skip -= 1
    return rank, picked, spare
