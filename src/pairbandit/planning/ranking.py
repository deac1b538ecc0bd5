"""The best pairs, items and levels so far."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from pairbandit._types import Array
from pairbandit.acquisition.limits import LIKELY, chances_allowed
from pairbandit.acquisition.score import Score
from pairbandit.models.lazy_table import row_groups
from pairbandit.planning.effects import level_means, level_sds
from pairbandit.planning.limits import keeps_limits
from pairbandit.planning.planner import Source, term_of
from pairbandit.planning.probes import background, effect_levels, varied
from pairbandit.planning.search import searched
from pairbandit.planning.snapshot import Snapshot
from pairbandit.searchspace.space import Space

TITLES = {
    "measured": "Best measured pairs",
    "untried": "Best predicted pairs that are still untried",
    "left_partners": "Best predicted partner of each left item",
    "right_partners": "Best predicted partner of each right item",
    "left_overall": "Left items that do well across the right list",
    "right_overall": "Right items that do well across the left list",
    "effects": "Each level's effect: its mean less the mean of all pairs or, on the log scale, over it",
}
#: Effects are listed for this many of a factor's best levels, or for more if more rows were asked for.
_MOST_EFFECTS = 200


def best_tables(state: Snapshot, count: int) -> dict[str, pd.DataFrame]:
    """Build the tables that `Campaign.best` returns.

    The tables of partners list every item in play, and the effects up to `_MOST_EFFECTS` levels of each factor. The
    others have `count` rows. Without sides, there are no tables of items. A searched side has only its shortlist.
    """
    state = searched(state)
    scores, allowed = state.scores, _allowed(state)
    pairs = state.focus.pairs[np.unique(state.focus.pair_numbers, return_index=True)[1]]
    pairs = pairs[keeps_limits(state.space, state.findings, pairs)]
    tables = {
        "measured": _pairs(state, *pairs[_top(state.scale.sign * state.focus.means_at(*pairs.T), count)].T),
        "untried": _pairs(state, *best_untried(state, count)).drop(columns=[state.scale.readout.name, "results"]),
    }
    for axis, side in enumerate(state.space.sides if state.space.has_sides else ()):
        predicted, is_allowed, in_play = (table.T if axis else table for table in (scores, allowed, state.in_play()))
        items = np.flatnonzero(is_allowed.any(axis=1))
        partners = np.where(is_allowed, predicted, -np.inf).argmax(axis=1)[items]
        order = _top(predicted[items, partners], len(items))
        tables[f"{side.name}_partners"] = _pairs(state, *(items[order], partners[order])[:: -1 if axis else 1])
        means = predicted.sum(axis=1, where=in_play)[items] / in_play.sum(axis=1)[items]
        order = _top(means, count)
        tables[f"{side.name}_overall"] = _overall(state, axis, items[order], means[order])
    if all(active.any() for active in state.active):
        tables["effects"] = effects_table(state, max(count, _MOST_EFFECTS))
    return {name: tables[name] for name in TITLES if name in tables}


def best_untried(state: Snapshot, count: int) -> tuple[Array, Array]:
    """Return the rows and the columns of the untried pairs with the best predictions."""
    is_untried, width = state.space.once(_allowed(state)), state.space.shape[1]
    is_untried[*state.focus.pairs.T] = False
    groups = row_groups(is_untried.shape)
    cells = np.concatenate(
        [own.start * width + _top(np.where(is_untried[own], state.scores[own], np.nan), count) for own in groups]
    )
    return np.divmod(cells[_top(state.scores.flat[cells], count)], width)


def _allowed(state: Snapshot) -> Array:
    """Return the mask of the pairs that may be recommended, and that more likely than not keep the readouts' limits."""
    fits, terms = state.fits, []
    for index, readout in enumerate(state.space.readouts):
        if (readout.at_least, readout.at_most) != (None, None) and fits.informs(index):
            limits = fits.scales[index].interval(readout.at_least, readout.at_most)
            terms.append(term_of(Source(fits.sources[index].values, 0.0, *limits), state.space.arms))
    return state.eligible() & (chances_allowed(terms).whole >= LIKELY) if terms else state.eligible()


def _top(scores: Array, count: int) -> Array:
    """Return the flat indices of the `count` highest scores, best first, ignoring NaN."""
    cells = np.flatnonzero(~np.isnan(scores))
    if len(cells) > count:
        cells = np.sort(cells[np.argpartition(-scores.flat[cells], count)[:count]])
    return cells[np.argsort(-scores.flat[cells], kind="stable")]


def _pairs(state: Snapshot, rows: Array, columns: Array) -> pd.DataFrame:
    first, guess = state.focus, state.prediction(rows, columns)
    stored = state.space.in_order(rows, columns)
    values = {state.scale.readout.name: first.means_at(*stored), "results": first.counts_at(*stored)}
    values |= {"predicted": guess.mean, "sd": guess.sd}
    return pd.DataFrame(state.space.named_pairs(rows, columns) | values).infer_objects()


def _overall(state: Snapshot, axis: int, items: Array, means: Array) -> pd.DataFrame:
    side, sds = state.space.sides[axis], np.full(len(items), np.nan)
    if len(items) and not state.policy_predicts:
        score = state.fits.score_of(state.readout, state.active_arms)
        sds = level_sds(score, axis, np.flatnonzero(state.active[axis]), items, of_effects=False)
    estimate = state.scale.around(means, sds)
    results = state.space.uses(state.focus.pairs, axis)[items]
    columns = {"predicted_mean": estimate.mean, "results": results, "sd": estimate.sd}
    return pd.DataFrame(side.named(items) | columns).infer_objects()


def effects_table(state: Snapshot, most: int) -> pd.DataFrame:
    """Work out the effects of each factor's `most` best levels, on each readout that has results."""
    tables, space = [], state.space
    for readout in filter(state.fits.knows, space.learned):
        scale, pairs = state.fits.scales[readout], state.findings.of(readout).pairs
        by_factor = _in_the_table(state, readout) if space.is_crossing else _in_a_sample(state, readout, most)
        for factor, (axis, by_item), (score, levels, labels, usual) in zip(
            space.factors[: 1 if space.symmetric else None], space.labels, by_factor
        ):
            effects = level_means(score.means, axis, labels) - usual
            order = _top(effects, most)
            sds = level_sds(score, axis, labels, order, of_effects=True)
            effect, sd, low, high = scale.around(effects[order], sds, is_bounded=False)
            results = np.bincount(by_item, space.uses(pairs, axis), len(factor.ids)).astype(int)[levels[order]]
            names = {"readout": scale.readout.name, "factor": factor.name, "level": factor.levels[levels[order]]}
            tables.append(
                pd.DataFrame(names | {"effect": effect, "sd": sd, "low": low, "high": high, "results": results})
            )
    return pd.concat(tables, ignore_index=True)


class _Comparison(NamedTuple):
    """A table's `score`, in which one side's items have the `levels` that `labels` index, and the `usual` score."""

    score: Score
    levels: Array
    labels: Array
    usual: float


def _in_the_table(state: Snapshot, readout: int) -> Iterator[_Comparison]:
    """Compare each factor's levels over all the pairs in play, which is fair if the sides are a full crossing."""
    score = state.fits.score_of(readout, state.active_arms)
    for axis, by_item in state.space.labels:
        levels, labels = np.unique(by_item[state.active[axis]], return_inverse=True)
        yield _Comparison(score, levels, labels, score.means.mean())


def _in_a_sample(state: Snapshot, readout: int, most: int) -> Iterator[_Comparison]:
    """Compare each factor's levels by putting each into the same random sample of combinations."""
    space, samples = state.space, background(state)

    def score_of(table: Space) -> Score:
        return state.fits.over(table).score_of(readout, table.arms)

    usual = score_of(space.crossing(*samples)).means.mean()
    for place, (axis, _) in enumerate(space.labels):
        levels = effect_levels(state, place, most)
        labels = np.repeat(np.arange(len(levels)), len(samples[axis]))
        yield _Comparison(score_of(varied(space, place, samples, levels)), levels, labels, usual)
