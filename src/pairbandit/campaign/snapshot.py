"""A campaign at one moment, as arrays, and what its results lead one to believe."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from pairbandit._types import Array
from pairbandit.arms.pair_arms import PairArms
from pairbandit.campaign.policy import new_policy
from pairbandit.campaign.spaces import load_question, load_space
from pairbandit.campaign.store import Combination, Store
from pairbandit.errors import InvalidInputError
from pairbandit.models.forecast import Estimate, estimate_of
from pairbandit.policies.kernel_ucb import KernelUCB
from pairbandit.policies.protocol import capabilities_of
from pairbandit.screens.beliefs import Beliefs, Findings
from pairbandit.screens.readouts import Scale
from pairbandit.screens.space import Space


class Snapshot:
    """Pairs are arrays with a (left row, right row) in each row. `first` has the first readout's findings."""

    def __init__(self, store: Store) -> None:
        self.space, self.question = load_space(store), load_question(store)
        self.scale = Scale(self.space.readouts[0])
        self.repeats, self.policy_name = store.setting("repeats"), store.setting("policy")
        self.batch = store.last_batch() + 1
        self.seed = int(np.random.SeedSequence([store.setting("seed"), self.batch]).generate_state(1)[0])
        self._retired, self._combinations = store.retired(), store.forbidden_levels()
        self._forbidden = np.array(store.forbidden_pairs(), np.int64).reshape(-1, 2)
        self.pending = np.array([(t.left_row, t.right_row) for t in store.pending()], np.int64).reshape(-1, 2)
        self.related = [Findings.from_rows(store.related(screen)) for screen in store.related_counts()]
        results, batches = store.results(), {trial.id: trial.batch for trial in store.trials()}
        self.last_plate_size = sum(batch == self.batch - 1 for batch in batches.values())
        everything = Findings.from_rows([row[4:] for row in results])
        has_value = ~np.isnan(everything.values)
        self.run_pairs, self.failed = everything.pairs, everything.of(0).pairs[~has_value[everything.readouts == 0]]
        self.findings = everything.part(has_value)
        self.first = self.findings.of(0)
        #: The batch of each of the first readout's findings; 0 for a pair that was never suggested.
        self.batches = np.array([batches.get(r.trial, 0) for r in results if r.readout == 0 and r.value is not None])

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

    def free(self) -> Array:
        """The table of pairs that may be suggested."""
        table = self.in_play()
        table[*self.pending.T] = False
        if not self.repeats:
            table[*self.run_pairs.T] = False
        return table

    @cached_property
    def policy(self) -> Any:
        return new_policy(self.policy_name, self.seed)

    @property
    def uses_kernel(self) -> bool:
        return isinstance(self.policy, KernelUCB)

    @cached_property
    def beliefs(self) -> Beliefs:
        exploration = self.policy.exploration if self.uses_kernel else 1.0
        return Beliefs(self.space, self.question, self.findings, self.related, exploration)

    def reuse_fit(self, earlier: "Snapshot") -> bool:
        """Take over its models, if they learned from just what this one's would. Returns whether they did."""
        mine, theirs = self._evidence(), earlier._evidence()
        if len(mine) != len(theirs) or not all(map(np.array_equal, mine, theirs)):
            return False
        vars(self.beliefs)["models"] = earlier.beliefs.models
        if "prediction" in vars(earlier) and not self.policy_predicts:  # another policy's depend on the batch
            self.prediction = earlier.prediction
        return True

    def _evidence(self) -> list[Array]:
        settings = np.array(repr([self.policy_name, self.space.readouts, self.space.learned]))
        sides = [part for side in self.space.sides for part in (side.ids, side.items.features)]
        return [settings, *sides, *(part for findings in (self.findings, *self.related) for part in findings)]

    def trained(self, findings: Findings) -> Any:
        """For a policy other than the kernel's, which takes a limit for the value."""
        policy = new_policy(self.policy_name, self.seed)
        policy.update_many(self.space.arms, *findings.pairs.T, self.scale.to_model(findings.values))
        return policy

    @property
    def policy_predicts(self) -> bool:
        """If not, the kernel model does."""
        return not self.uses_kernel and "predict" in capabilities_of(self.policy)

    def next_results(self, pairs: Array, given: Findings | None = None) -> Estimate:
        """Of the first readout, `given` these findings in place of all."""
        if not self.policy_predicts:
            return (self.beliefs if given is None else replace(self.beliefs, findings=given)).next_results(0, pairs)
        chosen = [self.space.arms.pair(*pair) for pair in pairs.tolist()]
        guess = self.trained(self.first if given is None else given).predict(chosen)
        return self.scale.estimate(estimate_of(self.scale.link, guess.mean, guess.sd**2, guess.noise_sd**2, True))

    @cached_property
    def prediction(self) -> Estimate:
        """Tables of the first readout's values."""
        if self.policy_predicts:
            guess = self.trained(self.first).predict(self.space.arms)
            return self.scale.estimate(estimate_of(self.scale.link, guess.mean, guess.sd**2, 0.0, False))
        cells = np.arange(len(self.space.arms)).reshape(self.space.shape)
        return self.scale.estimate(self.beliefs.forecast(0, self.space.arms).estimate(cells))

    @cached_property
    def counts(self) -> Array:
        return self._summed(None)

    @cached_property
    def measured(self) -> Array:
        """Each pair's mean result, with a limit taken for the value; NaN where it has none."""
        means = np.full(self.space.shape, np.nan)
        return np.divide(self._summed(self.first.values), self.counts, out=means, where=self.counts > 0)

    def _summed(self, weights: Array | None) -> Array:
        cells = self.first.pairs @ [self.space.shape[1], 1]
        return np.bincount(cells, weights, len(self.space.arms)).reshape(self.space.shape)


def _items_with(space: Space, combination: Combination) -> list[Array]:
    having = [np.ones(size, bool) for size in space.shape]
    for factor, row in combination:
        axis, labels = space.labels[factor]
        having[axis] &= labels == row
    return having
