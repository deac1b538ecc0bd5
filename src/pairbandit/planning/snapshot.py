"""A screen at one moment: which pairs are open, what has been measured, and what the fitted models predict."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from pairbandit._types import WORST, Array
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError
from pairbandit.models.failures import failure_chances
from pairbandit.models.forecast import Estimate, Forecast, estimate_of
from pairbandit.models.lazy_table import by_blocks
from pairbandit.planning.cross_validation import CrossValidation, cross_validate
from pairbandit.planning.fits import Fits, Method
from pairbandit.planning.history import Combination, History
from pairbandit.planning.limits import keeps_limits
from pairbandit.planning.plate_names import Plates
from pairbandit.planning.repeats import noisiness
from pairbandit.searchspace.findings import Findings
from pairbandit.searchspace.readouts import Scale
from pairbandit.searchspace.space import Space

#: A level "keeps failing" if it spoils a trial with at least this chance, as one does that failed twice in two.
_FAILING = 0.5
#: A range may fail in any of this many equal stretches.
_STRETCHES = 8


class Snapshot:
    """A screen's history, with the models and predictions that are derived from it when first needed.

    A snapshot focuses on one readout, by default the first; `for_readout` gives it for another. Arrays of pairs have a
    (left row, right row) in each row. A mask is a boolean table with a row for each left item and a column for each
    right item. A side that is searched has only the items in use, until `search.searched` adds a shortlist.

    Attributes:
        shortlists: The rows of each searched side's shortlist, by its axis, once it has one.
        findings: The results of all readouts, without the failures.
        run_pairs: The pair of every result, failures included.
        readout: The index of the readout in focus.
        focus: That readout's findings.
        scale: That readout's scale.
    """

    def __init__(self, history: History, method: Method | None = None) -> None:
        self.history, self.method = history, method or Method()
        self.space, self.question, self.pending = history.space, history.question, history.pending
        self.shortlists: dict[int, Array] = {}
        if 0 in self.space.shape:  # a model needs at least one item, to know what items are like
            self.space = self.space.with_settings(np.zeros((1, len(self.space.factors)), np.int64))[0]
        self.seed = int(np.random.SeedSequence([history.seed, history.next_batch]).generate_state(1)[0])
        # A reading that is small beside a readout's largest is a blank, but not on the log scale.
        largest = [
            np.nan_to_num(np.abs(history.results.of(index).values)).max(initial=0.0) * (readout.scale != "log")
            for index, readout in enumerate(self.space.readouts)
        ]
        self.plates = Plates(history.plate_records, history.runs, history.batches, largest)
        self._results = history.results._replace(plates=self.plates.of_runs)
        self._failures = np.isnan(self._results.values) & (self._results.censoring != WORST)
        self.run_pairs = self._results.pairs
        self.runs, self.failures = len(np.unique(history.runs)), int(self._failures.sum())
        self.findings = self._results.with_values(self.space.readouts)
        self._focus_on(0)

    def for_readout(self, readout: int) -> "Snapshot":
        """Return a snapshot that shares this one's fitted models, but focuses on another measured readout."""
        if readout == self.readout:
            return self
        other = copy(self)
        for name in ("failing_levels", "failing", "check", "scores", "_forecast"):
            vars(other).pop(name, None)
        vars(other)["fits"] = self.fits
        other._focus_on(readout)
        return other

    @property
    def needs_search(self) -> bool:
        return self.space.is_searched and not self.shortlists

    def with_shortlists(self, shortlists: Mapping[int, Array]) -> "Snapshot":
        """Return a snapshot with the same fitted models, in which each searched side offers just these combinations."""
        other, space, rows = copy(self), self.space, {}
        for axis, levels in shortlists.items():
            side, rows[axis] = space.sides[axis].with_items(levels)
            space = space.with_side(axis, side)
        for name in ("active", "active_arms", "failing", "scores", "_forecast"):
            vars(other).pop(name, None)
        other.space, vars(other)["fits"] = space, self.fits.over(space)
        other.shortlists = dict.fromkeys(rows, np.concatenate([*rows.values()])) if space.symmetric else rows
        return other

    def _focus_on(self, readout: int) -> None:
        everything, has_failed, runs, batches = self._results, self._failures, self.history.runs, self.history.batches
        self.readout, self.scale, self.focus = readout, Scale(self.space.readouts[readout]), self.findings.of(readout)
        is_own = everything.readouts == readout
        self._attempts, self._has_failed = everything.part(is_own), has_failed[is_own]
        failed = self._attempts.pairs[self._has_failed]
        #: The pairs that have only ever failed for this readout.
        self.failed = failed[self.focus.counts_at(*failed.T) == 0]
        #: The run of each of this readout's findings, and its batch; 0 for a pair that was never suggested.
        self.focus_runs, self.batches = (own[is_own & ~has_failed][: len(self.focus.values)] for own in (runs, batches))

    @cached_property
    def options(self) -> list[Array]:
        """For each factor, a mask of the levels that are on offer and not retired."""
        options = [factor.offered.copy() for factor in self.space.factors]
        for factor, row in self.history.retired:
            options[factor][row] = False
        for ((factor, level),) in (own for own in self.history.forbidden_levels if len(own) == 1):
            if isinstance(level, tuple):  # this is how a stretch of amounts is retired
                options[factor] &= ~self.space.factors[factor].marking(level)
        return options

    @cached_property
    def active(self) -> list[Array]:
        """For each side, a mask of the items that are on offer, have no retired level, and are on any shortlist."""
        active = [self.space.on_offer(axis) for axis in (0, 1)]
        for options, (axis, labels) in zip(self.options, self.space.labels):
            active[axis] &= options[labels]
        for axis, rows in self.shortlists.items():
            active[axis] &= np.isin(np.arange(len(active[axis])), rows)
        return active

    def ranked(self, axis: int) -> Array:
        """Return the active items of one side, in the order of its shortlist if it has one."""
        rows = self.shortlists.get(axis, np.arange(self.space.shape[axis]))
        return rows[self.active[axis][rows]]

    @cached_property
    def active_arms(self) -> PairArms:
        if not (self.active[0].any() and self.active[1].any()):
            raise InvalidInputError(
                f"{'all items of one side' if self.space.has_sides else 'all settings'} are retired"
            )
        return self.space.arms.restrict(left=np.flatnonzero(self.active[0]), right=np.flatnonzero(self.active[1]))

    def unforbidden(self) -> Array:
        table = self.space.allowed_pairs()
        table[*self.history.forbidden_pairs.T] = False
        for combination in self.history.forbidden_levels:
            table[np.ix_(*_items_with(self.space, combination))] = False
        return table & table.T if self.space.symmetric else table

    def in_play(self) -> Array:
        """Return the mask of the pairs that are not forbidden and have no retired item."""
        return self.unforbidden() & self.active[0][:, None] & self.active[1]

    def eligible(self) -> Array:
        """Return the mask of the pairs that may be recommended.

        They are the pairs in play, except those that only failed and untried ones with a level that keeps failing.
        """
        table = self.in_play()
        if self.failing:
            is_measured = table[*self.focus.pairs.T]
            for axis, items in self.failing:
                (table.T if axis else table)[items] = False
            table[*self.focus.pairs.T] = is_measured
        table[*self.failed.T] = False
        if self.space.symmetric:
            table = np.triu(table) | np.triu(table).T
        return table

    @cached_property
    def failing_levels(self) -> list[tuple[int, Array]]:
        """The levels that keep failing, or the stretches of a range, each as its factor and a mask of its levels."""
        if not self._has_failed.any():
            return []
        attempts, groups = self._attempts, [factor.groups(_STRETCHES) for factor in self.space.factors]
        causes = [own[levels] for own, levels in zip(groups, self.space.settings_of(attempts.pairs).T)]
        sizes = [*(own.max() + 1 for own in groups), len(self.plates.keys)]
        found = failure_chances([*causes, attempts.plates], sizes, self._has_failed)
        return [
            (place, own == group)
            for place, (own, chances) in enumerate(zip(groups, found))
            for group in np.flatnonzero(chances >= _FAILING)
            if len(chances) > 1
        ]

    @cached_property
    def failing(self) -> list[tuple[int, Array]]:
        """The same, each as its side's axis and the items that have it."""
        labels = self.space.labels
        return [(labels[place][0], np.flatnonzero(own[labels[place][1]])) for place, own in self.failing_levels]

    def untried(self) -> Array:
        """Return the mask of the pairs in play that have not been run and are not pending."""
        table = self.space.once(self.in_play())
        table[*self.pending.T] = table[*self.run_pairs.T] = False
        return table

    def repeatable(self) -> Array:
        """Return the mask of the pairs that have been run and may be run again."""
        table = np.zeros(self.space.shape, bool)
        if self.history.repeats or (self.history.repeats is None and not self.method.baseline and self.may_vary):
            table[*self.run_pairs.T] = True
            table[*self.failed.T] = bool(self.history.repeats)
            table[*self.pending.T] = False
        return table & self.in_play()

    def free(self) -> Array:
        """Return the mask of the pairs that can fill a plate. Repeats stop counting once the results prove exact."""
        return self.untried() | self.repeatable() if self.history.repeats or self.noisiness else self.untried()

    @property
    def may_vary(self) -> bool:
        """Whether any measured objective or constraint may be noisy, because it is not stated to be exact."""
        return any(self.space.readouts[index].noise != 0 for index in self.learned)

    @cached_property
    def noisiness(self) -> float:
        return max((noisiness(self.findings.of(own), self.fits.scales[own]) for own in self.learned), default=0.0)

    @cached_property
    def check(self) -> CrossValidation | None:
        return cross_validate(self.fits)

    @property
    def learned(self) -> list[int]:
        """The measured readouts that are objectives or constraints."""
        return [index for index in self.fits.counting if index in self.space.learned]

    @cached_property
    def fits(self) -> Fits:
        standards = {own: self.plates.standards(own, Scale(self.space.readouts[own])) for own in self.space.learned}
        return Fits(self.space, self.question, self.findings, self.method, self.history.related, standards)

    def reuse_fit(self, earlier: "Snapshot") -> bool:
        """Take over an earlier snapshot's models if its training data are the same, and return whether they are."""
        mine, theirs = self._fit_inputs(), earlier._fit_inputs()
        if len(mine) != len(theirs) or not all(map(np.array_equal, mine, theirs)):
            return False
        vars(self.fits)["models"] = earlier.fits.models
        return True

    def _fit_inputs(self) -> list[Array]:
        """Return everything that the fitted models depend on, as arrays to compare."""
        settings = np.array(
            repr([self.method.surrogate, self.space.readouts, self.space.learned, self.plates.readings])
        )
        sides = [part for side in self.space.sides for part in (side.ids, side.items.features)]
        return [settings, *sides, *(part for findings in (self.findings, *self.history.related) for part in findings)]

    def trained(self) -> Any:
        """Return a new baseline policy that has learned every result. A censored result, such as <5, counts as 5."""
        assert self.method.baseline is not None
        policy = self.method.baseline(self.seed)
        policy.update_many(self.space.arms, *self.focus.pairs.T, self.scale.to_model(self.focus.values))
        return policy

    @property
    def policy_predicts(self) -> bool:
        """Whether a baseline policy makes the predictions. If not, the surrogate does."""
        baseline = self.method.baseline
        return self.readout == 0 and baseline is not None and "predict" in baseline(self.seed).capabilities

    def next_results(self, pairs: Array) -> Estimate:
        """Forecast the results that these pairs would give for the first readout, noise included."""
        if not self.policy_predicts:
            return self.fits.next_results(0, pairs)
        guess = self.trained().predict([self.space.arms.pair(*pair) for pair in pairs.tolist()])
        return self.scale.estimate(estimate_of(self.scale.link, guess.mean, guess.sd**2, guess.noise_sd**2, True))

    def prediction(self, rows: Array, columns: Array) -> Estimate:
        """Predict the readout's true values for these pairs, in its own unit. The rows and columns broadcast."""
        cells = rows * self.space.shape[1] + columns
        return self.scale.estimate(
            Estimate(*(own.reshape(cells.shape) for own in self._forecast.estimate(cells.ravel())))
        )

    @cached_property
    def scores(self) -> Array:
        """The table of the readout's predicted values, on the models' scale. Off the shortlists, it has their mean."""
        if not self.space.is_searched or not all(own.any() for own in self.active):
            return by_blocks(self.space.shape, lambda rows, columns: self._forecast.part(rows, columns).moments().mean)
        rows, columns = map(np.flatnonzero, self.active)
        shortlisted = self._forecast.part(rows, columns).moments().mean
        table = np.full(self.space.shape, shortlisted.mean())
        table[np.ix_(rows, columns)] = shortlisted
        return table

    def best_results(self, count: int) -> Findings:
        """Return the readout's `count` best results, among the pairs that keep the limits."""
        kept = self.focus.part(keeps_limits(self.space, self.findings, self.focus.pairs))
        return kept.part(np.argsort(-self.scale.sign * kept.values, kind="stable")[:count])

    @cached_property
    def _forecast(self) -> Forecast:
        if not self.policy_predicts:
            return self.fits.forecast(self.readout, self.space.arms)
        guess = self.trained().predict(self.space.arms)
        return Forecast.known(guess.mean, guess.sd**2, self.scale.link)


def _items_with(space: Space, combination: Combination) -> list[Array]:
    having = [np.ones(size, bool) for size in space.shape]
    for factor, level in combination:
        axis, labels = space.labels[factor]
        having[axis] &= space.factors[factor].marking(level)[labels]
    return having
