"""Off-policy evaluation: estimating from one policy's log what another policy would have earned.

In each row of the log a left item (a user) arrived, and the policy chose a right item. `candidate.py` has the
estimators' formulas and sources.
"""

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
    never_negative,
    reward_variances,
    withheld,
)
from pairbandit.offline.log import Log
from pairbandit.offline.log_tables import LogColumns, read_log
from pairbandit.policies.protocol import Policy, teach
from pairbandit.policies.recommender import Recommender
from pairbandit.tables.delimited import text_encoding

_PREDICTIONS_AT_ONCE = 1 << 20


class _AsDict:
    def to_dict(self) -> dict[str, Any]:
        """Return what `pairbandit evaluate --json` prints."""
        return asdict(self, dict_factory=lambda entries: {key: for_json(value) for key, value in entries})  # type: ignore[call-overload]


@dataclass(frozen=True)
class Evaluation(_AsDict):
    """What a log says of one policy.

    Attributes:
        rows: The number of rows in the log.
        estimates: The mean reward by each method: ips, snips, doubly_robust and, for a policy that learns, replay.
        effective_sample_size: The number of equally weighted rows that would be as precise.
        mean_weight: The mean importance weight, which should be close to 1.
        warnings: Reasons not to trust the estimates.
    """

    rows: int
    estimates: dict[str, Estimate]
    effective_sample_size: float
    mean_weight: float
    warnings: list[str]


@dataclass(frozen=True)
class Comparison(_AsDict):
    """What a log says of several policies.

    Attributes:
        rows: The number of rows in the log.
        baseline: The label of the first policy.
        policies: Each policy's evaluation, by label.
        differences: Each other policy's estimates minus the baseline's, by label and method. The intervals are paired,
            row by row.
    """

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
    """Estimate the mean reward that a policy would have earned on the requests in a log.

    Args:
        left: The users, as a table or `Items`. With None, they are known from the log alone.
        right: The items, as a table or `Items`. With None, they are known from the log alone.
        log: A table with the columns left, right, reward and propensity, and optionally position, time and offered,
            which lists the items that were on offer. If `left` and `right` are both None, it may also be the store of
            `pairbandit serve`.
        policy: The policy to judge. A command-line name, or a function from a seed to a new policy, learns: each fold
            of the log judges a copy that was trained on the others, and replay judges one that learns as it goes.
            A policy object, or a table of each left item's probabilities over the right items, is judged as it is, so
            it must not have learned from this log. The name "logged" is the policy that made the log. To compare
            several policies, give a list of them, or a mapping from labels to them.
        folds: The number of parts that the log is split into for cross-validation.
        seed: Seeds the split and the policies that learn.
        left_column: The header of the users' column, if it is not "left".
        right_column: The header of the items' column, if it is not "right".
        reward_column: The header of the rewards' column, if it is not "reward".
        propensity_column: The header of the propensities' column, if it is not "propensity".
        position_column: The header of the column of positions in a list, if it is not "position".
        time_column: The header of the times' column, if it is not "time".
        offered_column: The header of the column of items on offer, if it is not "offered".
        left_features: The log's columns that describe the user. In a name, * stands for any text.
        categories: Those of `left_features` that are labels, though they look like numbers.
        encoding: The encoding of text files that are not Unicode.
        progress: True to show progress, or a function to call with the steps done and their total.

    Returns:
        An `Evaluation` for one policy. For a list or a mapping, a `Comparison` of the others with the first.

    Example:
        The log chose evenly between two items, and only "b" was ever clicked.

        >>> import pandas as pd
        >>> import pairbandit as pb
        >>> log = pd.DataFrame({"left": "ann", "right": ["a", "b"] * 100, "reward": [0, 1] * 100, "propensity": 0.5})
        >>> mostly_b = [[0.1, 0.9]]
        >>> round(pb.evaluate(None, None, log, mostly_b).estimates["ips"].value, 2)
        0.9
    """
    folds, rng = _checks.whole_number("folds", folds, least=2), _checks.generator(seed)
    named = {"left": left_column, "right": right_column, "reward": reward_column, "propensity": propensity_column}
    named |= {"position": position_column, "time": time_column, "offered": offered_column}
    columns = LogColumns(named, [left_features] if isinstance(left_features, str) else left_features, categories)
    several = _labelled(policy)
    with text_encoding(encoding):
        logged = _read(left, right, log, columns)
    reward = "binary" if np.isin(logged.rewards, (0, 1)).all() else "real"
    policies = several or {"": policy}
    candidates = {label: Candidate(own, logged, reward, seed) for label, own in policies.items()}
    with warnings.catch_warnings(), reporting(progress, "Evaluating") as report:
        for note in (note for candidate in candidates.values() for note in candidate.notes):
            warnings.filterwarnings("ignore", re.escape(note), PairBanditWarning)  # the result lists it
        terms, variances = _cross_validate(candidates, logged, reward, folds, rng, report)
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
    """Return several policies by their labels, or None for a single one, which may be a table of nested lists."""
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


def _cross_validate(
    candidates: dict[str, Candidate], log: Log, reward: str, folds: int, rng: np.random.Generator, report: OnProgress
) -> tuple[dict[str, dict[str, Terms]], Array]:
    """Return each candidate's terms by method, and the variance of each row's reward.

    All candidates share the same folds and the same reward model.
    """
    fold_of, steps = rng.permutation(len(log)) % folds, folds + len(candidates)
    fitted = np.zeros(len(log))
    for fold in range(min(folds, len(log))):
        report(fold, steps)
        model, seed = Recommender(reward, seed=0), int(rng.integers(2**32))
        teach(model, log.part(fold_of != fold).results())
        for candidate in candidates.values():
            candidate.train(fold_of != fold, seed)
        bias = model.position_bias
        for entries, expected in _by_request(model, log, np.flatnonzero(fold_of == fold)):
            seen = bias.take(log.places[entries], mode="clip")
            fitted[entries] = seen * expected[log.columns[entries]]
            for candidate in candidates.values():
                candidate.judge(entries, expected, seen)
    terms = {}
    for done, (label, candidate) in enumerate(candidates.items(), folds + 1):
        terms[label] = candidate.terms()
        report(done, steps)
    return terms, reward_variances(log.rewards, fitted)


def _by_request(model: Recommender, log: Log, held_out: Array) -> Iterator[tuple[Array, Array]]:
    """Yield the held-out rows in groups, each with the reward that the model expects of every item.

    The rows of a group have the same user and the same offer. Groups are limited in size, to bound the memory used.
    """
    held_out = held_out[np.lexsort((log.offers[held_out], log.rows[held_out]))]
    users, starts = np.unique(log.rows[held_out], return_index=True)
    groups, step = np.split(held_out, starts[1:]), max(_PREDICTIONS_AT_ONCE // log.arms.shape[1], 1)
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
    if log.rewards.min() >= 0:
        estimates = {method: never_negative(own) for method, own in estimates.items()}
    notes = candidate.notes + cautions(weights, log.rewards, estimates["replay"] if candidate.learns else None)
    return Evaluation(len(log), estimates, effective_size(weights), float(weights.mean()), notes)
