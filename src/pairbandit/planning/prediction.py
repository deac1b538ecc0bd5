"""Predicting any settings, and judging by cross-validation how far that can be trusted for levels that are new."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pairbandit._text import counted
from pairbandit._types import Array
from pairbandit.models.forecast import Estimate
from pairbandit.planning.cross_validation import NO_BETTER, additive_means
from pairbandit.planning.fits import Fits
from pairbandit.searchspace.space import Space

#: A factor's levels are left out in at most `_FOLDS` groups, from at most about `_MOST_RESULTS` results.
_FOLDS, _MOST_RESULTS = 10, 1500
_FEWEST_LEVELS = 3
_AT_ONCE = 2000


class LeftOutCheck(NamedTuple):
    """How well a readout was predicted for each of a factor's levels, by a model that had no result of that level.

    Attributes:
        levels: The number of levels that have results. With too few, the figures below are None.
        error: The model's root mean squared error. On the log scale, it is in powers of ten.
        baseline: The error of predicting each result by the mean of the other levels' results in the same conditions.
        coverage: The share of the results that the model's 90% intervals held.
        widening: By how much those intervals had to be widened to hold 90%, and at least 1.
    """

    factor: str
    readout: str
    levels: int
    error: float | None = None
    baseline: float | None = None
    coverage: float | None = None
    widening: float = 1.0

    @property
    def is_better(self) -> bool:
        return self.error is not None and self.baseline is not None and self.error < NO_BETTER * self.baseline

    def __str__(self) -> str:
        subject = f"a new {self.factor}{' item' * (self.factor in ('left', 'right'))}"
        if self.error is None:
            return (
                f"It is not known how well {self.readout} is predicted for {subject}: only "
                f"{counted(self.levels, 'level')} with results cannot be cross-validated."
            )
        figures = (
            f"When each of the {self.levels:,} with results was left out, its error was {self.error:.3g}, against "
            f"{self.baseline:.3g} for the conditions' means."
        )
        hardly = ", or hardly" * (not self.is_better and self.error < (self.baseline or 0.0))
        verdict = "better than" if self.is_better else "no better than"
        return f"For {subject}, the model predicts {self.readout} {verdict} the conditions' means do{hardly}. {figures}"


def predictions(fits: Fits, space: Space, settings: Array) -> pd.DataFrame:
    """Predict the results of these settings. `space` is that of `fits`, with any new levels as unlisted ones.

    A level that is new and is no plain amount has its intervals widened as far as the cross-validation calls for.
    """
    table = {factor.name: factor.levels[own] for factor, own in zip(space.factors, settings.T)}
    is_new = {place: ~own.offered[settings[:, place]] for place, own in enumerate(space.factors) if not own.is_amount}
    if space.symmetric:
        is_new = {0: np.logical_or(*is_new.values())} if is_new else {}
    checks: list[LeftOutCheck] = []
    for index, readout in enumerate(space.readouts):
        if index not in space.learned:
            left, right = space.crossing(*np.split(settings, [space.places(1).start], axis=1)).known_by_side(readout)
            table[readout.name] = left + right
        elif fits.informs(index):
            own = {place: _left_out(fits, index, place) for place, rows in is_new.items() if rows.any()}
            widening = np.ones(len(settings))
            for place, check in own.items():
                widening = np.maximum(widening, np.where(is_new[place], check.widening, 1.0))
            mean, sd, low, high = _next_results(fits, index, space, settings)
            link = fits.models[index].link
            low, high = (np.clip(mean + widening * (end - mean), link.low, link.high) for end in (low, high))
            guess = fits.scales[index].estimate(Estimate(mean, sd, low, high))
            suffix = f" {readout.name}" * bool(index)
            table |= {f"predicted{suffix}": guess.mean, f"low{suffix}": guess.low, f"high{suffix}": guess.high}
            checks += own.values()
    frame = pd.DataFrame(table).infer_objects()
    frame.attrs["left_out"] = [check._asdict() | {"is_better": check.is_better, "text": str(check)} for check in checks]
    frame.attrs["summary"] = " ".join([
        "Each prediction is of the result that a trial would give, with a 90% interval.", *map(str, checks)
    ])  # fmt: skip
    return frame


def _next_results(fits: Fits, readout: int, space: Space, settings: Array) -> Estimate:
    """Predict on the models' scale, a part at a time, so that no large list of items is ever made."""
    parts = []
    for own in np.array_split(settings, len(settings) // _AT_ONCE + 1):
        left, right = np.split(own, [space.places(1).start], axis=1)
        table, pairs = space.crossing(left[: int(not space.has_sides)], right[:0]).with_settings(own)
        parts.append(fits.models[readout].next_results(table.arms, pairs))
    return Estimate(*np.hstack(parts))


def _left_out(fits: Fits, readout: int, place: int) -> LeftOutCheck:
    space, scale, rng = fits.space, fits.scales[readout], np.random.default_rng(0)
    findings = fits.findings.of(readout)
    findings = findings.part(np.sort(rng.permutation(len(findings.values))[:_MOST_RESULTS]))
    settings, values = space.settings_of(findings.pairs), scale.to_model(findings.values)
    places = [0, 1] if space.symmetric else [place]
    levels, numbers = np.unique(settings[:, places], return_inverse=True)
    check = LeftOutCheck(space.factors[place].name, scale.readout.name, len(levels))
    if len(levels) < _FEWEST_LEVELS + space.symmetric:
        return check
    folds = (rng.permutation(len(levels)) % _FOLDS)[numbers.reshape(len(values), -1)]
    errors, misses, plain = [], [], []
    for fold in np.unique(folds):
        held = (folds == fold).any(axis=1)
        if held.all():
            continue
        rest = replace(fits, findings=findings.part(~held))
        guess = rest.models[readout].next_results(space.arms, findings.pairs[held])
        errors.append(values[held] - guess.mean)
        reach = np.where(errors[-1] > 0, guess.high - guess.mean, guess.mean - guess.low)
        misses.append(np.abs(errors[-1]) / (reach + 1e-9 * guess.sd + 1e-300))
        if space.symmetric:  # an item's condition is its partner
            partners = np.where(folds[held, 0] == fold, settings[held, 1], settings[held, 0])[:, None]
            means = _means_by_condition(settings[~held].reshape(-1, 1), np.repeat(values[~held], 2), partners)
        else:
            conditions = np.delete(settings, place, axis=1)
            means = _means_by_condition(conditions[~held], values[~held], conditions[held])
        plain.append(values[held] - means)
    error, baseline = (float(np.sqrt(np.mean(np.concatenate(own) ** 2))) for own in (errors, plain))
    missed = np.concatenate(misses)
    widening = float(np.clip(np.quantile(missed, 0.9), 1.0, 5.0))
    return check._replace(error=error, baseline=baseline, coverage=float(np.mean(missed <= 1)), widening=widening)


def _means_by_condition(conditions: Array, values: Array, wanted: Array) -> Array:
    """Predict by each condition's mean result, drawn a little towards the sum of its factors' effects."""
    both = np.vstack([conditions, wanted])
    additive = additive_means(conditions, values, both)
    numbers = np.unique(both, axis=0, return_inverse=True)[1].ravel()
    known, others = np.split(numbers, [len(values)])
    rest = np.bincount(known, values - additive[: len(values)], len(both)) / (np.bincount(known, None, len(both)) + 1)
    return additive[len(values) :] + rest[others]
