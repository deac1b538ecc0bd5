"""A campaign at one moment, as arrays, and what its results lead one to believe."""

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from pairbandit._types import WORST, Array
from pairbandit.arms.pair_arms import PairArms
from pairbandit.campaign.plate_names import Plates
from pairbandit.campaign.policy import new_policy
from pairbandit.campaign.repeats import noisiness
from pairbandit.campaign.spaces import load_question, load_space
from pairbandit.campaign.store import Combination, Store
from pairbandit.campaign.trust import CrossValidation, cross_validate
from pairbandit.errors import InvalidInputError
from pairbandit.models.failures import failure_chances
from pairbandit.models.forecast import Estimate, Forecast, estimate_of
from pairbandit.models.lazy_table import by_blocks
from pairbandit.policies.kernel_ucb import KernelUCB
from pairbandit.policies.protocol import capabilities_of
from pairbandit.screens.beliefs import Beliefs, Findings
from pairbandit.screens.limits import keeps_limits
from pairbandit.screens.readouts import Scale
from pairbandit.screens.space import Space

#: A level keeps failing if it spoils a trial with this chance, as one does that has failed twice in two.
_FAILING = 0.5
#: The wells of this many of the latest runs are loaded, which is enough for the plates that are drawn.
_MOST_WELLS = 20_000


class Snapshot:
    """Pairs are arrays with a (left row, right row) in each row.

    It is about one `readout`, by default the first: `first` has that one's findings, and `scale` is its own.
    """

    def __init__(self, store: Store) -> None:
        self.space, self.question = load_space(store), load_question(store)
        self.removals = store.removals()
        self.repeats, self.policy_name = store.setting("repeats"), store.setting("policy")
        self.batch = store.last_batch() + 1
        self.seed = int(np.random.SeedSequence([store.setting("seed"), self.batch]).generate_state(1)[0])
        self._retired, self._combinations = store.retired(), store.forbidden_levels()
        self._forbidden = np.array(store.forbidden_pairs(), np.int64).reshape(-1, 2)
        self.pending = np.array([(t.left_row, t.right_row) for t in store.pending()], np.int64).reshape(-1, 2)
        self.related = [Findings.from_rows(store.related(screen)) for screen in store.related_counts()]
        self.last_plate_size = store.last_batch_size()
        rows = np.vstack([np.empty((0, 8)), *(np.array(chunk, float) for chunk in store.results_with_plates())])
        runs, batches = rows[:, 5:7].T.astype(np.int64)
        sizes = [
            np.nan_to_num(np.abs(rows[rows[:, 2] == own, 3])).max(initial=0.0)
            for own in range(len(self.space.readouts))
        ]
        # On the log scale a small reading is no blank.
        self.plates = Plates(
            store, runs, batches, [size * (own.scale != "log") for size, own in zip(sizes, self.space.readouts)]
        )
        self.layouts, self.wells = store.layouts(), store.latest_wells(_MOST_WELLS)
        everything = Findings.from_rows(rows[:, :5])._replace(plates=self.plates.of_runs)
        has_failed = np.isnan(everything.values) & (everything.censoring != WORST)
        self.run_pairs, self.runs, self.failures = everything.pairs, len(np.unique(runs)), int(has_failed.sum())
        self.findings = everything.with_values(self.space.readouts)
        self._rows = everything, has_failed, runs, batches
        self._turn_to(0)

    def for_readout(self, readout: int) -> "Snapshot":
        """The same moment, with the same models, about another measured readout."""
        if readout == self.readout:
            return self
        other = copy(self)
        for name in ("failing", "check", "scores", "_forecast"):
            vars(other).pop(name, None)
        vars(other)["beliefs"] = self.beliefs
        other._turn_to(readout)
        return other

    def _turn_to(self, readout: int) -> None:
        everything, has_failed, runs, batches = self._rows
        self.readout, self.scale, self.first = readout, Scale(self.space.readouts[readout]), self.findings.of(readout)
        is_own = everything.readouts == readout
        self._attempts, self._has_failed = everything.part(is_own), has_failed[is_own]
        failed = self._attempts.pairs[self._has_failed]
        #: The pairs that have only ever failed, by this readout.
        self.failed = failed[self.first.counts_at(*failed.T) == 0]
        #: The run of each of this readout's findings, and its batch; 0 for a pair that was never suggested.
        self.first_runs, self.batches = (own[is_own & ~has_failed][: len(self.first.values)] for own in (runs, batches))

    @cached_property
    def active(self) -> list[Array]:
        """For each side, which of its items have no retired level."""
        active = [np.ones(size, bool) for size in self.space.shape]
        for factor, (axis, labels) in enumerate(self.space.labels):
            active[axis] &= ~np.isin(labels, [row for own, row in self._retired if own == factor])
        return active

    @cached_property
    def active_arms(self) -> PairArms:
        if not (self.active[0].any() and self.active[1].any()):
            raise InvalidInputError("all items of one side are retired")
        return self.space.arms.restrict(left=np.flatnonzero(self.active[0]), right=np.flatnonzero(self.active[1]))

    def unforbidden(self) -> Array:
        table = np.ones(self.space.shape, bool)
        table[*self._forbidden.T] = False
        for combination in self._combinations:
            table[np.ix_(*_items_with(self.space, combination))] = False
        return table

    def in_play(self) -> Array:
        """The table of pairs that are neither forbidden nor of a retired item."""
        return self.unforbidden() & self.active[0][:, None] & self.active[1]

    def eligible(self) -> Array:
        """The table of pairs that may be recommended: not those that failed, nor untried ones of a failing level."""
        table = self.in_play()
        if self.failing:
            is_measured = table[*self.first.pairs.T]
            for axis, items in self.failing:
                (table.T if axis else table)[items] = False
            table[*self.first.pairs.T] = is_measured
        table[*self.failed.T] = False
        return table

    @cached_property
    def failing(self) -> list[tuple[int, Array]]:
        """For each level that keeps failing, its side's axis and its items."""
        if not self._has_failed.any():
            return []
        attempts, labels = self._attempts, self.space.labels
        causes = [*(levels[attempts.pairs[:, axis]] for axis, levels in labels), attempts.plates]
        sizes = [*(len(factor.ids) for factor in self.space.factors), len(self.plates.keys)]
        return [
            (axis, np.flatnonzero(levels == level))
            for (axis, levels), chances in zip(labels, failure_chances(causes, sizes, self._has_failed))
            for level in np.flatnonzero(chances >= _FAILING)
            if len(chances) > 1
        ]

    def untried(self) -> Array:
        """The table of pairs that are in play, and have been neither run nor planned."""
        table = self.in_play()
        table[*self.pending.T] = table[*self.run_pairs.T] = False
        return table

    def repeatable(self) -> Array:
        """The table of pairs that have been run, and may be again."""
        table = np.zeros(self.space.shape, bool)
        if self.repeats or (self.repeats is None and self.uses_kernel and self.may_vary):
            table[*self.run_pairs.T] = True
            table[*self.failed.T] = bool(self.repeats)
            table[*self.pending.T] = False
        return table & self.in_play()

    def free(self) -> Array:
        """The table of pairs that may be suggested. Once results prove exact, repeats are not worth a plate."""
        return self.untried() | self.repeatable() if self.repeats or self.noisiness else self.untried()

    @property
    def may_vary(self) -> bool:
        """Whether any measured readout that counts is not known to be exact."""
        return any(self.space.readouts[index].noise != 0 for index in self._learned)

    @cached_property
    def noisiness(self) -> float:
        return max((noisiness(self.findings.of(own), self.beliefs.scales[own]) for own in self._learned), default=0.0)

    @cached_property
    def check(self) -> CrossValidation | None:
        return cross_validate(self.beliefs)

    @property
    def _learned(self) -> list[int]:
        return [index for index in self.beliefs.counting if index in self.space.learned]

    @cached_property
    def policy(self) -> Any:
        return new_policy(self.policy_name, self.seed)

    @property
    def uses_kernel(self) -> bool:
        return isinstance(self.policy, KernelUCB)

    @cached_property
    def beliefs(self) -> Beliefs:
        exploration = self.policy.exploration if self.uses_kernel else 1.0
        standards = {own: self.plates.standards(own, Scale(self.space.readouts[own])) for own in self.space.learned}
        return Beliefs(self.space, self.question, self.findings, self.related, exploration, standards)

    def reuse_fit(self, earlier: "Snapshot") -> bool:
        """Take over its models, if they learned from just what this one's would. Returns whether they did."""
        mine, theirs = self._evidence(), earlier._evidence()
        if len(mine) != len(theirs) or not all(map(np.array_equal, mine, theirs)):
            return False
        vars(self.beliefs)["models"] = earlier.beliefs.models
        return True

    def _evidence(self) -> list[Array]:
        settings = np.array(repr([self.policy_name, self.space.readouts, self.space.learned, self.plates.readings]))
        sides = [part for side in self.space.sides for part in (side.ids, side.items.features)]
        return [settings, *sides, *(part for findings in (self.findings, *self.related) for part in findings)]

    def trained(self) -> Any:
        """For a policy other than the kernel's, which takes a limit for the value."""
        policy = new_policy(self.policy_name, self.seed)
        policy.update_many(self.space.arms, *self.first.pairs.T, self.scale.to_model(self.first.values))
        return policy

    @property
    def policy_predicts(self) -> bool:
        """If not, the kernel model does."""
        return self.readout == 0 and not self.uses_kernel and "predict" in capabilities_of(self.policy)

    def next_results(self, pairs: Array) -> Estimate:
        """Of the first readout."""
        if not self.policy_predicts:
            return self.beliefs.next_results(0, pairs)
        guess = self.trained().predict([self.space.arms.pair(*pair) for pair in pairs.tolist()])
        return self.scale.estimate(estimate_of(self.scale.link, guess.mean, guess.sd**2, guess.noise_sd**2, True))

    def prediction(self, rows: Array, columns: Array) -> Estimate:
        """Of the readout's values, for these pairs. The rows and columns broadcast."""
        cells = rows * self.space.shape[1] + columns
        return self.scale.estimate(
            Estimate(*(own.reshape(cells.shape) for own in self._forecast.estimate(cells.ravel())))
        )

    @cached_property
    def scores(self) -> Array:
        """The table of the readout's predicted values, on the models' scale."""
        return by_blocks(self.space.shape, lambda rows, columns: self._forecast.part(rows, columns).moments().mean)

    def best_results(self, count: int) -> Findings:
        """The readout's best, among the pairs that keep the limits."""
        kept = self.first.part(keeps_limits(self.space, self.findings, self.first.pairs))
        return kept.part(np.argsort(-self.scale.sign * kept.values, kind="stable")[:count])

    @cached_property
    def _forecast(self) -> Forecast:
        if not self.policy_predicts:
            return self.beliefs.forecast(self.readout, self.space.arms)
        guess = self.trained().predict(self.space.arms)
        return Forecast.known(guess.mean, guess.sd**2, self.scale.link)


def _items_with(space: Space, combination: Combination) -> list[Array]:
    having = [np.ones(size, bool) for size in space.shape]
    for factor, row in combination:
        axis, labels = space.labels[factor]
        having[axis] &= labels == row
    return having
