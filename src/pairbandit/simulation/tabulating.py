"""A sweep's summary as a table for a paper."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pairbandit.figures.statistics import mean_with_interval, standard_error
from pairbandit.figures.tables import Entry, written_table


def summary_table(
    form: str, metric: str, values: Mapping[tuple[str, str], Any], policies: Sequence[str], highest_wins: bool
) -> str:
    """Write each policy's mean and standard error on each problem. The longer of the two lists goes down the side.

    `values` has the metric's value in each run, as a Series, for each (problem, policy).
    """
    problems = list(dict.fromkeys(problem for problem, _ in values))
    by_problem = [_entries([values[problem, policy] for policy in policies], highest_wins) for problem in problems]
    runs = max(len(own) for own in values.values())
    note = f"Mean {metric.replace('_', ' ')} and its standard error, over {runs} runs."
    if len(problems) > len(policies):
        return written_table(form, "Problem", problems, policies, by_problem, note)
    return written_table(form, "Policy", policies, problems, list(zip(*by_problem)), note)


def _entries(contest: Sequence[Any], highest_wins: bool) -> list[Entry]:
    """Mark the best mean, and those whose paired difference from it has a 95% interval that holds 0.

    A policy that lacks some runs cannot be the best, since the runs that failed may have been its worst.
    """
    is_whole, sign = [own.notna().all() for own in contest], -1 if highest_wins else 1
    best = min((own for own, whole in zip(contest, is_whole) if whole), key=lambda own: sign * own.mean(), default=None)
    entries = []
    for own, whole in zip(contest, is_whole):
        entry = Entry(own.mean(), float(standard_error(own.dropna().to_numpy())), is_partial=own.count() and not whole)
        if best is not None and whole:
            _, _, low, high = mean_with_interval((own - best).to_numpy())
            is_best = bool(np.isclose(own.mean(), best.mean(), rtol=1e-12, atol=0))
            entry = entry._replace(is_best=is_best, is_tied=not (low > 0 or high < 0))
        entries.append(entry)
    return entries
