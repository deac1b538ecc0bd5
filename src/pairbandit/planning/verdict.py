"""The stopping rule: whether a screen should go on, and why. The rule and its thresholds are this project's own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairbandit._text import counted, first_few
from pairbandit.acquisition.standing import SURE_ENOUGH, Standing
from pairbandit.models.normal import skewness_evidence
from pairbandit.planning.score_units import ScoreUnits
from pairbandit.planning.sentences import amount_in_words, chance_in_words
from pairbandit.planning.snapshot import Snapshot

GO_ON, SETTLED, LITTLE_TO_GAIN, NONE_QUALIFIES = "go_on", "settled", "little_to_gain", "none_qualifies"
#: With fewer pairs measured, the model's estimate of its own uncertainty is too unreliable to stop on.
_FEWEST_TO_STOP = 12
#: With ranges, so many are needed for each factor (Loeppky, Sacks and Welch, Technometrics 51:366, 2009).
_FOR_EACH_FACTOR = 10
#: A plate is worth running if it is expected to gain this share of the tolerance. That is well below 1, as the plates
#: after it would gain too. The gain of single pairs is overestimated, so more is asked of it. Chosen on the five
#: reaction screens, with seeds other than the reported ones.
_WORTH_A_PLATE = {"pairs": 0.3, "each": 0.2, "general": 0.1, "selective": 0.1}
#: With ranges it is less, as it takes several plates to climb another peak. Chosen on test functions.
_WORTH_AMONG_RANGES = 0.1
#: A sure answer is not settled while a plate is expected to gain this share of the tolerance.
_UNSETTLING = 0.5
#: A smaller plate gains little however much there is to find, so the gain of a plate of this size is judged instead.
TELLING_PLATE = 20
#: Up to `_FEW_HITS` hits are too few to show how good a pair can be, if the log odds that the results are skewed exceed
#: `_SKEWED`.
_FEW_HITS, _SKEWED = 4, 3.0
#: With only a few hits, or no pattern, this many pairs (or half of all) must be run to make a rare hit unlikely.
_THOROUGH = 150
#: Below this chance that some pair keeps the limits, the search can end.
_HOPELESS = 0.1


class Verdict(NamedTuple):
    """A verdict's name, its reason in one sentence, and whether the screen can stop."""

    name: str
    reason: str
    stop: bool


@dataclass(frozen=True)
class Situation:
    """The facts that a verdict is drawn from. Gains and the `tolerance` are in the score's units.

    Attributes:
        standing: The answer, with its confidence and the gain expected of further trials.
        trials: The number of those trials.
        are_pending: Whether they are the pending ones.
        telling_gain: Computes the gain expected of a plate of `TELLING_PLATE` pairs.
        keeps_limits: Whether the answer is sure enough to keep the readouts' limits.
        hope: If no pair is likely to keep the limits, the chance that any does. Otherwise None.
    """

    state: Snapshot
    units: ScoreUnits
    standing: Standing
    tolerance: float
    trials: int
    are_pending: bool
    telling_gain: Callable[[], float]
    keeps_limits: bool
    hope: float | None

    def verdict(self) -> Verdict:
        state = self.state
        if missing := [state.space.readouts[own].name for own in state.fits.counting if not state.fits.knows(own)]:
            return Verdict(GO_ON, f"There is no result yet for {' or '.join(missing)}.", False)
        if self.hope is not None:
            return self._when_none_qualifies(self.hope)
        is_sure = self.standing.confidence >= SURE_ENOUGH and self.keeps_limits and not self._fails_check
        if self.trials == 0:
            return Verdict(SETTLED if is_sure else LITTLE_TO_GAIN, f"No {self.state.space.noun} is left to try.", True)
        if reason := self._too_little_seen():
            return Verdict(GO_ON, reason, False)
        if is_sure and self.standing.gain <= _UNSETTLING * self.tolerance:
            within, sure = amount_in_words(self.tolerance, self.units), chance_in_words(self.standing.confidence)
            return Verdict(SETTLED, f"The chance that the answer is within {within} of the best is {sure}.", True)
        if self._has_little_to_gain():
            return Verdict(
                LITTLE_TO_GAIN, f"Further plates are not worth their wells, as {self._gain_in_words()}", True
            )
        return Verdict(GO_ON, self._gain_in_words(), False)

    def _when_none_qualifies(self, hope: float) -> Verdict:
        if self.trials == 0:
            return Verdict(NONE_QUALIFIES, f"No {self.state.space.noun} is left to try.", True)
        if hope >= _HOPELESS:
            return Verdict(NONE_QUALIFIES, f"One may yet, with a chance of up to {chance_in_words(hope)}.", False)
        if self._too_little_seen():
            return Verdict(NONE_QUALIFIES, "One may yet, as too little has been seen to rule it out.", False)
        return Verdict(NONE_QUALIFIES, f"The chance that one ever will is {chance_in_words(hope)}.", True)

    def _too_little_seen(self) -> str | None:
        """Return a reason why there is too little data to stop on the model's estimate, or None if there is enough."""
        state, (run, untried) = self.state, _run_and_untried(self.state)
        noun = state.space.noun
        unseen = np.array(state.in_play().any(axis=1))
        unseen &= state.space.uses(state.run_pairs, 0) == 0
        if state.question.aim == "each" and unseen.any():
            return f"There is no result yet for {first_few(state.space.sides[0].ids[unseen].tolist(), 5, ', ')}."
        if untried and (measured := state.findings.pair_numbers.max() + 1) < _FEWEST_TO_STOP:
            return f"Results for {counted(measured, noun)} are too few to stop on."
        factors = len(state.space.sides[1].factors)
        if state.space.has_ranges and run < min(_FOR_EACH_FACTOR * factors, untried):
            return f"Results for {counted(run, noun)} are too few to rule out a better region of the ranges."
        if run >= min(_THOROUGH, untried):
            return None
        if hits := _lone_hits(state, self.units, self.tolerance):
            return f"Only {counted(hits, noun)} did much better than the rest, which says little about the others."
        if self._fails_check:
            return f"The results show no pattern yet, so they say little about the untried {noun}s."
        return None

    @property
    def _fails_check(self) -> bool:
        return self.state.check is not None and self.state.check.has_failed

    def _has_little_to_gain(self) -> bool:
        least = _WORTH_A_PLATE[self.state.question.aim] * self.tolerance
        least = min(least, _WORTH_AMONG_RANGES * self.tolerance) if self.state.space.has_ranges else least
        if 2 * self.trials >= TELLING_PLATE:  # the gain then grows no faster than the plate
            return self.standing.gain * max(TELLING_PLATE / self.trials, 1.0) < least
        return self.standing.gain < least and self.telling_gain() < least

    def _gain_in_words(self) -> str:
        trials = counted(self.trials, "pending trial" if self.are_pending else "more trial")
        gain, within = (amount_in_words(amount, self.units) for amount in (self.standing.gain, self.tolerance))
        if self.standing.gain < 0.01 * self.tolerance:
            return f"{trials} would hardly improve the answer."
        return f"{trials} can be expected to improve the answer by {gain}, against a tolerance of {within}."


def odds_of_a_better_hit(state: Snapshot, units: ScoreUnits, tolerance: float) -> float:
    """Return the odds that the best pair is untried, while hits are too few for the model to judge; otherwise 0.

    Every pair is then taken to be equally likely to be the best, so the odds are untried pairs over pairs run.
    """
    run, untried = _run_and_untried(state)
    return untried / run if run < min(_THOROUGH, untried) and _lone_hits(state, units, tolerance) else 0.0


def _run_and_untried(state: Snapshot) -> tuple[int, int]:
    untried = state.space.once(state.in_play())
    untried[*state.run_pairs.T] = False
    return len(np.unique(state.run_pairs, axis=0)), int(np.count_nonzero(untried))


def _lone_hits(state: Snapshot, units: ScoreUnits, tolerance: float) -> int:
    """Count the hits, which are pairs nearer the best result than the median, if they are few and stand out; or 0."""
    fits = state.fits
    readout = next((index for index in units.objectives if index in fits.models), 0)
    findings, scale = fits.findings.of(readout), fits.scales[readout]
    pairs = findings.pair_numbers
    values = np.bincount(pairs, scale.to_model(findings.values)) / np.bincount(pairs)
    if len(values) == 0 or (state.question.aim == "pairs" and values.max() + tolerance >= scale.link.high):
        return 0
    hits = int(np.count_nonzero(values > (np.median(values) + values.max()) / 2))
    return hits * (hits <= _FEW_HITS and skewness_evidence(values) > _SKEWED)
