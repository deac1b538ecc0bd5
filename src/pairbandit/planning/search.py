"""Searching a side that is too large to list, for the items that are worth a place in the table of candidates.

It is an evolutionary search. It starts from the items in use, a random sample, and the levels of a long list that have
the best predictions. Each round moves the leaders a little less far than the last, and scores what it finds. The aim's
own acquisition function then chooses among the shortlist, as it does among the items of a listed side.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pairbandit._types import Array
from pairbandit.acquisition.pareto import weightings
from pairbandit.acquisition.score import Score, Term
from pairbandit.models.forecast import Forecast
from pairbandit.planning.snapshot import Snapshot
from pairbandit.searchspace.sampling import Sampler
from pairbandit.searchspace.side import Side, distinct_rows
from pairbandit.searchspace.space import Space

#: How far each round moves an amount, as a share of its range.
_REACHES = (0.3, 0.15, 0.08, 0.04, 0.02)
#: The first round scores `_RANDOM` random items. Each later one moves the `_LEADERS` best, to make `_MOVED` new ones.
_RANDOM, _LEADERS, _MOVED = 1000, 50, 400
#: An item leads if it has a high mean + width * sd, for any of these widths.
_WIDTHS = (0.0, 1.0, 2.5)
#: Items are scored with this many items of the other side.
_PARTNERS = 16
#: Every level of a factor with more than `_LONG_LIST` is predicted, `_AT_ONCE` at a time, and the best are kept.
_LONG_LIST, _AT_ONCE = 2000, 20_000
#: The shortlists make a table of about `_TABLE` pairs, with between `_FEWEST` and `_MOST` items on a searched side.
_TABLE, _FEWEST, _MOST = 60_000, 250, 1500
#: Amounts are cut into about this many regions in all, of which a shortlist takes one item each.
_REGIONS = 4096
#: A shortlist also takes so many of the very best items, however near each other: for the answer, and for a plate.
_CLOSE_ONES = (1, 300)


@dataclass(frozen=True)
class Wanted:
    """What a shortlist is for.

    Attributes:
        options: For each factor, a mask of the levels that may be used.
        items: For each listed side, a mask of the items that may be used.
        fewest: The fewest items that a shortlist should have.
        is_for_a_plate: Whether a plate is to be chosen from it, and not the answer.
    """

    options: Sequence[Array]
    items: Sequence[Array]
    fewest: int = 0
    is_for_a_plate: bool = False


def searched(state: Snapshot, wanted: Wanted | None = None) -> Snapshot:
    """Return a snapshot whose table has a shortlist of each searched side, or this one if there is nothing to search.

    Without `wanted`, the shortlists are of the best items that are in play, and serve for the answer.
    """
    if not state.needs_search:
        return state
    search = _Search(state, wanted or Wanted(state.options, state.active))
    return state.with_shortlists(search.shortlists())


class _Search:
    def __init__(self, state: Snapshot, wanted: Wanted) -> None:
        self._state, self._space, self._wanted = state, state.space, wanted
        self._rng = np.random.default_rng(state.seed)
        self._is_guided = state.method.baseline is None and any(map(state.fits.informs, state.learned))
        #: Each term's worst and best value, kept from its first use so that different rounds' scores can be compared.
        self._extremes: dict[int, dict[str, Any]] = {}
        #: For each side, the combinations that may be used, best first as far as that is known.
        self._found = [side.levels[self._rng.permutation(np.flatnonzero(own))] for side, own in self._usable()]

    def shortlists(self) -> dict[int, Array]:
        axes = [axis for axis, side in enumerate(self._space.sides) if side.is_searched]
        other = max(len(self._found[1 - axes[0]]), 1) if len(axes) == 1 else _TABLE
        size = max(min(max(_TABLE // other, _FEWEST), _MOST), self._wanted.fewest)
        in_use, samplers = list(self._found), {axis: self._sampler(axis) for axis in axes}
        for axis in axes:
            drawn = samplers[axis].random(max(_RANDOM, 2 * size))
            self._found[axis] = self._distinct(axis, np.vstack([in_use[axis], drawn]))
        if self._is_guided and all(map(len, self._found)):
            self._lead_with_results()
            for axis in axes[::-1]:
                if axis == 0 and self._state.question.aim == "general":  # its rows only stand for all the others
                    self._found[0], in_use[0] = self._distinct(0, samplers[0].random(size)), in_use[0][:0]
                else:
                    self._found[axis] = self._evolved(axis, samplers[axis])
        pending = [side.levels[rows] for side, rows in zip(self._space.sides, self._state.pending.T)]
        kept = {axis: pending[axis][: 0 if self._wanted.is_for_a_plate else _FEWEST * 2] for axis in axes}
        return {axis: np.vstack([self._shortlist(axis, in_use[axis], size), kept[axis]]) for axis in axes}

    def _usable(self) -> list[tuple[Side, Array]]:
        masks = []
        for axis, side in enumerate(self._space.sides):
            options = self._wanted.options[self._space.places(axis)]
            is_usable = self._state.active[axis] & (True if side.is_searched else self._wanted.items[axis])
            for own, levels in zip(options, side.levels.T):
                is_usable = is_usable & own[levels]
            masks.append((side, is_usable))
        return masks

    def _sampler(self, axis: int) -> Sampler:
        options = [np.flatnonzero(own) for own in self._wanted.options[self._space.places(axis)]]
        return Sampler(self._space, axis, options, self._rng)

    def _lead_with_results(self) -> None:
        """Put first the items of the best results, which are the partners to begin with."""
        if self._state.question.aim == "pairs":
            best = self._state.best_results(_PARTNERS // 2).pairs
            for axis, (side, is_usable) in enumerate(self._usable()):
                leading = side.levels[best[:, axis][is_usable[best[:, axis]]]]
                self._found[axis] = self._distinct(axis, np.vstack([leading, self._found[axis]]))

    def _evolved(self, axis: int, sampler: Sampler) -> Array:
        """Return the combinations that the search has scored, best first."""
        found, partners = self._found[axis], self._partners(1 - axis)
        merits = self._merits(axis, found, partners)
        factors = self._space.sides[axis].factors
        for reach in (None, *_REACHES[: len(_REACHES) if any(own.has_amounts for own in factors) else 3]):
            leaders = found[_best_first(merits)[:_LEADERS]]
            if reach is None:
                new = self._best_of_long_lists(axis, leaders[0], partners)
            else:
                new = sampler.moved(np.resize(leaders, (_MOVED, len(factors))), reach)
            new = self._distinct(axis, np.vstack([found, new]))[len(found) :]
            if len(new):
                found, merits = np.vstack([found, new]), np.vstack([merits, self._merits(axis, new, partners)])
        return found[_best_first(merits)]

    def _partners(self, axis: int) -> Array:
        question, side = self._state.question, self._space.sides[axis]
        if question.aim != "selective" or axis == 0:
            return self._found[axis][:_PARTNERS]
        target = side.levels[[side.index.row(str(question.target))]]
        return self._distinct(axis, np.vstack([target, side.levels[self._state.active[axis]]]))[: 4 * _PARTNERS]

    def _best_of_long_lists(self, axis: int, leader: Array, partners: Array) -> Array:
        """Return the leader with each of the best levels of each long list, judged by their means alone."""
        found = [leader[None]]
        for place, options in enumerate(self._wanted.options[self._space.places(axis)]):
            if options.sum() > _LONG_LIST and not self._space.sides[axis].factors[place].is_amount:
                varied = np.tile(leader, (int(options.sum()), 1))
                varied[:, place] = np.flatnonzero(options)
                parts = np.array_split(varied, len(varied) // _AT_ONCE + 1)
                merits = np.vstack([self._merits(axis, part, partners, by_means=True) for part in parts])
                found.append(varied[_best_first(merits)[:_RANDOM]])
        return np.vstack(found)

    def _merits(self, axis: int, items: Array, partners: Array, by_means: bool = False) -> Array:
        """Score each item in several ways, with a column for each. An item is good if any column says so."""
        table = self._space.crossing(*(items, partners)[:: -1 if axis else 1])
        planner = self._state.fits.over(table).planner(table.arms, target=0)
        terms = [_by_mean(term) if by_means else term for term in planner.terms(table.arms)]
        for index, term in enumerate(terms):
            terms[index] = term._replace(**self._extremes.setdefault(index, {"worst": term.worst, "best": term.best}))
        columns, aim = [], self._state.question.aim
        for weighted in weightings(terms, np.random.default_rng(0)) if planner.seeks_front else [terms]:
            score = Score(weighted)
            for width in _WIDTHS[: 1 if by_means else None]:
                bounds = score.means + width * np.sqrt(score.variances_before_pending())
                if aim == "general":
                    columns.append(bounds.mean(axis=0)[:, None])
                elif aim == "selective":
                    columns.append(bounds[:, :1] - score.means[:, 1:].max(axis=1, keepdims=True))
                else:
                    bounds = np.where(table.allowed_pairs(), bounds, -np.inf)
                    columns.append(bounds.T if aim == "each" else bounds.max(axis=1 - axis)[:, None])
        merits, places = np.hstack(columns), range(len(self._space.factors))[self._space.places(axis)]
        for place, is_failing in self._state.failing_levels:
            if place in places:
                merits[is_failing[items[:, place - places.start]]] = -np.inf
        return merits

    def _shortlist(self, axis: int, in_use: Array, size: int) -> Array:
        """Take the very best, then the best of each region, then the rest; and as many items that are in use."""
        found = self._found[axis]
        is_leading = np.arange(len(found)) < _CLOSE_ONES[self._wanted.is_for_a_plate]
        is_leading[np.unique(distinct_rows(_regions(self._space, axis, found))[1], return_index=True)[1]] = True
        order = np.argsort(~is_leading, kind="stable")[: max(min(size, int(is_leading.sum())), self._wanted.fewest)]
        used = np.sort(distinct_rows(np.vstack([found, in_use]))[1][len(found) :])
        is_alone = not self._space.sides[1 - axis].is_searched
        return np.vstack([found[order], found[used[used < len(found)][: _MOST * 4 if is_alone else size // 2]]])

    def _distinct(self, axis: int, levels: Array) -> Array:
        """Drop the repeats, and the combinations with levels that never go together."""
        side = self._space.sides[axis]
        if not side.factors:
            return side.levels
        levels, first = distinct_rows(levels)[0], self._space.places(axis).start
        for combination in self._state.history.forbidden_levels:
            if all(0 <= place - first < len(side.factors) for place, _ in combination):
                having = [
                    self._space.factors[place].marking(own)[levels[:, place - first]] for place, own in combination
                ]
                levels = levels[~np.all(having, axis=0)]
        return levels


def _best_first(merits: Array) -> Array:
    """Order the rows by their best rank in any column."""
    ranks = np.argsort(np.argsort(-merits, axis=0, kind="stable"), axis=0)
    return np.argsort(ranks.min(axis=1), kind="stable")


def _by_mean(term: Term) -> Term:
    """Give a term the same variance everywhere, which saves working out the true ones."""
    own = term.forecast
    variance = 0.0 if own.posterior is None else ((term.best - term.worst) / 4) ** 2
    return term._replace(forecast=Forecast.known(own.means, variance, own.link, own.noise))


def _regions(space: Space, axis: int, levels: Array) -> Array:
    """Round each amount to its stretch of the range, so that combinations which are nearly the same become equal."""
    factors = space.sides[axis].factors
    stretches = np.clip(round(_REGIONS ** (1 / max(sum(own.is_amount for own in factors), 1))), 3, 64)
    columns = [
        np.round(own.positions[rows] * stretches) if own.is_amount else rows for own, rows in zip(factors, levels.T)
    ]
    return np.column_stack(columns).astype(np.int64)
