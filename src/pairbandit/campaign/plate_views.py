"""A campaign's plates as the app shows them: each trial with its state, and a map of the wells for each factor."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairbandit.campaign.as_run import as_run
from pairbandit.campaign.spaces import load_space
from pairbandit.campaign.store import Layout, ResultRow, Store, TrialRow
from pairbandit.campaign.trial_names import trial_name
from pairbandit.report.words import Numerals
from pairbandit.searchspace.space import Space
from pairbandit.tables.wells import ROW_NAMES, SHAPES


class Trial(NamedTuple):
    """One trial of a plate.

    Attributes:
        results: The result of each measured readout, as text.
        forecast: The mean, low and high that were forecast for the first readout.
        state: "pending", "recorded" or "cancelled".
    """

    name: str
    well: str
    levels: list[str]
    results: list[str]
    forecast: list[float] | None
    state: str


class Reagent(NamedTuple):
    """A level that a plate uses, with the number that `mark`s it on the map and its count of `wells`."""

    mark: int
    level: str
    wells: int


@dataclass(frozen=True)
class Plate:
    """One plate. `controls` has, for each well that is kept for a control, each measured readout's reading as text."""

    number: int
    trials: list[Trial]
    layout: Layout | None
    controls: dict[str, list[str]]
    name: str

    @property
    def title(self) -> str:
        return f"Plate {self.number}" + f": {self.name}" * bool(self.name)

    @property
    def counts(self) -> Counter[str]:
        return Counter(trial.state for trial in self.trials)

    @property
    def kept(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.state != "cancelled"]

    @property
    def by_well(self) -> dict[str, Trial]:
        return {trial.well: trial for trial in self.kept}

    @property
    def wells(self) -> list[list[str]]:
        """The names of the plate's wells, row by row."""
        height, width = SHAPES[self.layout.wells] if self.layout else (0, 0)
        return [[f"{row}{column}" for column in range(1, width + 1)] for row in ROW_NAMES[:height]]

    def reagents(self, factor: int) -> dict[str, Reagent]:
        counts = Counter(trial.levels[factor] for trial in self.kept)
        return {level: Reagent(mark, level, wells) for mark, (level, wells) in enumerate(counts.items(), 1)}


def plates_of(store: Store) -> dict[int, Plate]:
    space, trials = load_space(store), as_run(store.trials(), store.results())
    pairs = np.array([(row.left_row, row.right_row) for row in trials], np.int64).reshape(-1, 2)
    results: dict[int | None, dict[int, ResultRow]] = defaultdict(dict)
    for result in store.results():
        results[result.trial][result.readout] = result
    pending, layouts = {trial.id for trial in store.pending()}, store.layouts()
    readings = {(own.batch, own.well, own.readout): f"{own.value:.15g}" for own in store.controls()}
    plates: dict[int, Plate] = {}
    for row, *levels in zip(trials, *space.named_pairs(*pairs.T).values()):
        own = results.get(row.id, {})
        trial = Trial(
            trial_name(row.id),
            row.well or "",
            list(map(str, levels)),
            [own[index].text if index in own else "" for index in space.learned],
            _forecast(row),
            "pending" if row.id in pending else "recorded" if own else "cancelled",
        )
        if row.batch not in plates:
            kept = layouts[row.batch].controls if row.batch in layouts else []
            controls = {well: [readings.get((row.batch, well, index), "") for index in space.learned] for well in kept}
            plates[row.batch] = Plate(
                row.batch, [], layouts.get(row.batch), controls, store.plate_names().get(row.batch, "")
            )
        plates[row.batch].trials.append(trial)
    return plates


def forecast_numerals(space: Space, forecasts: Iterable[list[float] | None]) -> Numerals | None:
    """Return a number format that suits these forecasts of the first readout, or None if there are none."""
    made = [forecast for forecast in forecasts if forecast]
    return Numerals.suiting(space.readouts[0], np.array(made)) if made else None


def _forecast(trial: TrialRow) -> list[float] | None:
    ends = json.loads(trial.forecasts)
    return None if trial.predicted is None or "low" not in ends else [trial.predicted, ends["low"], ends["high"]]
