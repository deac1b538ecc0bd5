"""Results at other amounts than were planned: which trial they settle, and what the user is told of them."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from pairbandit._text import counted, first_few
from pairbandit._types import Array
from pairbandit.campaign.store import Place, ResultRow, TrialRow
from pairbandit.searchspace.space import Space

#: A run that names no trial is taken for a pending one if each amount is within this share of its range of the plan.
_NEAR = 0.1


class Run(Protocol):
    @property
    def row_number(self) -> int: ...
    @property
    def trial(self) -> int | None: ...
    @property
    def place(self) -> Place: ...


def as_run(trials: Sequence[TrialRow], results: Sequence[ResultRow]) -> list[TrialRow]:
    """Give each trial that has a result the pair at which it was really run."""
    places = {own.trial: {"left_row": own.left_row, "right_row": own.right_row} for own in results}
    return [trial._replace(**places[trial.id]) if trial.id in places else trial for trial in trials]  # type: ignore[arg-type]


def slips(space: Space, planned: Array, run: Array) -> Array:
    """Return how far the setting `run` is from each of the `planned` ones, or infinity if it cannot be that trial.

    It can be if it differs only in amounts, each a little. An amount that is a listed level or a step of its range is
    taken to have been meant.
    """
    total = np.zeros(len(planned))
    for factor, levels, level in zip(space.factors, planned.T, run):
        if factor.is_amount and (not factor.offered[level] or (factor.range and not factor.range.step)):
            distances, on_offer = (
                np.abs(factor.positions[levels] - factor.positions[level]),
                factor.positions[factor.offered],
            )
            reach = max(_NEAR, np.abs(on_offer - factor.positions[level]).min()) + 1e-9
            total += np.where(distances <= reach, distances, np.inf)
        else:
            total[levels != level] = np.inf
    return total


def as_run_warnings(space: Space, source: str, runs: Sequence[Run], planned: Mapping[int | None, Place]) -> list[str]:
    """Say which new runs differ from their trials, or else lie outside the search space, in case that is a slip."""
    moved, outside, runs = [], [], list({run.row_number: run for run in runs}.values())
    on_offer = [space.on_offer(axis) for axis in (0, 1)]
    for run in runs:
        plan = planned.get(run.trial, run.place)
        if plan == run.place and on_offer[0][run.place[0]] and on_offer[1][run.place[1]]:
            continue
        levels, wanted = space.settings_of(np.array([run.place, plan]))
        for factor, level, other in zip(space.factors, levels, wanted):
            if level != other:
                moved.append(f"{factor.name} {factor.ids[level]} for {factor.ids[other]} in row {run.row_number}")
            if not factor.offered[level] and (
                not factor.range.low <= factor.amounts[level] <= factor.range.high if factor.range else level == other
            ):
                outside.append(f"{factor.name} {factor.ids[level]} in row {run.row_number}")
    warnings = []
    if moved:
        warnings.append(
            f"{source}: {counted(len(moved), 'amount')} other than planned, stored as run: {first_few(moved, 3)}"
        )
    for text, rows in space.broken_by(
        space.settings_of(np.array([run.place for run in runs], np.int64).reshape(-1, 2))
    ):
        numbers = first_few([str(runs[row].row_number) for row in rows], 5, ", ")
        warnings.append(
            f"{source}: stored as run, though row {numbers} breaks {text}; if it is a slip, undo the recording"
        )
    if outside:
        warnings.append(
            f"{source}: stored as run, though no level or range of the campaign has {first_few(outside, 3)}. The model "
            "learns from that, but it is never suggested; if it is a slip, undo the recording"
        )
    return warnings
