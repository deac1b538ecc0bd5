"""Judging policies from another's log. Each row's left item arrived, and the policy chooses the right one."""

import math
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pairbandit import _checks
from pairbandit._progress import reporting
from pairbandit._types import Array, OnProgress
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError, PairBanditWarning
from pairbandit.events.address import is_store
from pairbandit.figures.statistics import for_json
from pairbandit.ingest.known import items_of
from pairbandit.offline.candidate import Candidate
from pairbandit.offline.estimates import (
    Estimate,
    Terms,
    cautions,
    difference_of,
    effective_size,
    is_biased,
    mean_of,
    reward_variances,
    withheld,
)
from pairbandit.offline.log import Log
from pairbandit.offline.log_tables import LogColumns, read_log
from pairbandit.policies.protocol import Policy, teach
from pairbandit.policies.recommender import Recommender
from pairbandit.tables.delimited import text_encoding

_PREDICTIONS_AT_ONCE = 1 << 20


class _Plain:
    def to_dict(self) -> dict[str, Any]:
        """What `pairbandit evaluate --json` prints."""
        return asdict(self, dict_factory=lambda entries: {key: for_json(value) for key, value in entries})  # type: ignore[call-overload]


@dataclass(frozen=True)
class Evaluation(_Plain):
    """`estimates` has ips, snips, doubly_robust and, for a policy that learns, replay."""

    rows: int
    estimates: dict[str, Estimate]
    effective_sample_size: float
    mean_weight: float
    warnings: list[str]


@dataclass(frozen=True)
class Comparison(_Plain):
    """`differences` has each other policy's estimates less the `baseline`'s, with intervals from the same rows."""

    rows: int
    baseline: str
    policies: dict[str, Evaluation]
    differences: dict[str, dict[str, Estimate]]


def evaluate(
    left: Any,
    right: Any,
    log: Any,
    policy: Any,
    *,
    folds: int = 5,
    seed: int = 0,
    left_column: str | None = None,
    right_column: str | None = None,
    reward_column: str | None = None,
    propensity_column: str | None = None,
    position_column: str | None = None,
    time_column: str | None = None,
    offered_column: str | None = None,
    left_features: str | Sequence[str] = (),
    categories: str | Sequence[str] = (),
    encoding: str | None = None,
    progress: bool | OnProgress = False,
) -> Any:
    """The mean reward that `policy` would have earned on a log's requests, as an `Evaluation`.

    `log` is a table with left, right, reward and propensity, and optionally position, time and offered, which lists
    the items that were on offer. The arguments that end in `_column` give other headers. `left_features` names its
    columns that describe the user, with * for any text, and `categories` those among them that are labels though they
    look like numbers. `left` or `right` may be None, and is then known from the log alone. With both None,
    `log` may also be the store of `pairbandit serve`. `encoding` is that of text files that are not Unicode.

    A `policy` that is a command-line name, or a function from a seed to a new policy, learns: each of `folds`
    parts of the log judges a copy trained on the rest, and replay judges one that learns as it goes.
    A policy object, or a table of each left item's probabilities over the right items, is judged as it is,
    so it must not have learned from this log. The name "logged" is the policy that made the log.

    A list of policies, or a mapping from labels to them, gives a `Comparison` with the first.
    """
    folds, rng = _checks.whole_number("folds", folds, least=2), _checks.generator(seed)
    named = {"left": left_column, "right": right_column, "reward": reward_column, "propensity": propensity_column}
    named |= {"position": position_column, "time": time_column, "offered": offered_column}
    columns = LogColumns(named, [left_features] if isinstance(left_features, str) else left_features, categories)
    several = _labelled(policy)
    with text_encoding(encoding):
        logged = _read(left, right, log, columns)
    reward = "binary" if np.isin(logged.rewards, (0, 1)).all() else "real"
    candidates = {label: Candidate(own, logged, reward, seed) for label, own in (several or {"": policy}).items()}
    with warnings.catch_warnings(), reporting(progress, "Evaluating") as report:
        for note in (note for candidate in candidates.values() for note in candidate.notes):
            warnings.filterwarnings("ignore", re.escape(note), PairBanditWarning)  # it is in the result
        terms, variances = _judged(candidates, logged, reward, folds, rng, report)
    evaluations = {
        label: _evaluation(candidate, terms[label], logged, variances) for label, candidate in candidates.items()
    }
    if several is None:
        return evaluations[""]
    baseline, *others = terms

    def difference(label: str, method: str) -> Estimate:
        both = [evaluations[own].estimates[method] for own in (label, baseline)]
        if any(math.isnan(estimate.value) for estimate in both):
            return withheld(min(estimate.effective_sample_size for estimate in both))
        return difference_of(terms[label][method], terms[baseline][method], variances)

    differences = {
        label: {method: difference(label, method) for method in terms[label] if method in terms[baseline]}
        for label in others
    }
    return Comparison(len(logged), baseline, evaluations, differences)


def _read(left: Any, right: Any, log: Any, columns: LogColumns) -> Log:
    if not is_store(log):
        users, items = (None if side is None else items_of(side) for side in (left, right))
        return read_log(log, users, items, columns)
    if left is not None or right is not None or any(columns.named.values()) or columns.left_features:
        raise InvalidInputError("a store of the service has its own users, items and columns, so name none")
    from pairbandit.offline.log_store import read_store

    return read_store(str(log))


def _labelled(policy: Any) -> dict[str, Any] | None:
    """None for a single policy, which may be a table written as lists."""
    if isinstance(policy, Mapping):
        labelled = {str(label): own for label, own in policy.items()}
    elif isinstance(policy, list | tuple) and all(
        isinstance(p, str | Policy) or callable(p) or np.ndim(p) == 2 for p in policy
    ):
        labelled = {own if isinstance(own, str) else f"policy {place}": own for place, own in enumerate(policy, 1)}
    else:
        return None
    if not 0 < len(labelled) == len(policy):
        raise InvalidInputError("give at least one policy, and none twice")
    return labelled


def _judged(
    candidates: dict[str, Candidate], log: Log, reward: str, folds: int, rng: np.random.Generator, report: OnProgress
) -> tuple[dict[str, dict[str, Terms]], Array]:
    """Each candidate's terms, and the variances of the rows' rewards. All share the folds and the reward model."""
    parts, steps = rng.permutation(len(log)) % folds, folds + len(candidates)
    fitted = np.zeros(len(log))
    for fold in range(min(folds, len(log))):
        report(fold, steps)
        model, seed = Recommender(reward, seed=0), int(rng.integers(2**32))
        teach(model, log.part(parts != fold).results())
        for candidate in candidates.values():
            candidate.train(parts != fold, seed)
        bias = model.position_bias
        for entries, expected in _by_request(model, log, np.flatnonzero(parts == fold)):
            seen = bias.take(log.places[entries], mode="clip")
            fitted[entries] = seen * expected[log.columns[entries]]
            for candidate in candidates.values():
                candidate.judge(entries, expected, seen)
    terms = {}
    for done, (label, candidate) in enumerate(candidates.items(), folds + 1):
        terms[label] = candidate.terms()
        report(done, steps)
    return terms, reward_variances(log.rewards, fitted)


def _by_request(model: Recommender, log: Log, held: Array) -> Iterator[tuple[Array, Array]]:
    """A bounded number of rows of one user and one offer at a time, with the rewards that the model expects."""
    held = held[np.lexsort((log.offers[held], log.rows[held]))]
    users, starts = np.unique(log.rows[held], return_index=True)
    groups, step = np.split(held, starts[1:]), max(_PREDICTIONS_AT_ONCE // log.arms.shape[1], 1)
    for start in range(0, len(users), step):
        some = PairArms(log.arms.left.subset(users[start : start + step].tolist()), log.arms.right)
        for entries, expected in zip(groups[start : start + step], model.predict(some).mean):
            for alike in np.split(entries, np.flatnonzero(np.diff(log.offers[entries])) + 1):
                for first in range(0, len(alike), step):
                    yield alike[first : first + step], expected


def _evaluation(candidate: Candidate, terms: dict[str, Terms], log: Log, variances: Array) -> Evaluation:
    estimates, weights = {method: mean_of(own, variances) for method, own in terms.items()}, candidate.weights
    if is_biased(weights):
        estimates = {method: withheld(own.effective_sample_size) for method, own in estimates.items()}
    notes = candidate.notes + cautions(weights, log.rewards, estimates["replay"] if candidate.learns else None)
    return Evaluation(len(log), estimates, effective_size(weights), float(weights.mean()), notes)
