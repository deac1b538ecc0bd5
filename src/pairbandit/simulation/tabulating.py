"""A sweep's summary as a table for a paper."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pairbandit.figures.statistics import mean_with_interval, standard_error
from pairbandit.figures.tables import Entry, written_table

_NAMES = {"wrong": "share of wrong answers", "stopped": "share of runs that stopped", "theta_error": "error in Theta"}


def summary_table(
    form: str,
    metric: str,
    values: Mapping[tuple[str, str], Any],
    failed: Mapping[tuple[str, str], int],
    policies: Sequence[str],
    highest_wins: bool,
) -> str:
    """Write each policy's mean and standard error on each problem. The longer of the two lists goes down the side.

    `values` has the metric's value in each run, as a Series, for each (problem, policy), and `failed` the number of
    runs that failed.
    """
    problems = list(dict.fromkeys(problem for problem, _ in values))
    by_problem = [_entries([values[problem, policy] for policy in policies], highest_wins) for problem in problems]
    by_problem = [
        [entry._replace(failed=failed[problem, policy]) for entry, policy in zip(entries, policies)]
        for problem, entries in zip(problems, by_problem)
    ]
    runs, name = max(len(own) for own in values.values()), _NAMES.get(metric, metric.replace("_", " "))
    note = f"Mean {name} and its standard error, over {runs} runs." if runs > 1 else f"The {name} of a single run."
    note += f" The {'highest' if highest_wins else 'lowest'} is in bold."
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
        entry = Entry(own.mean(), float(standard_error(own.dropna().to_numpy())))
        if best is not None and whole:
            _, _, low, high = mean_with_interval((own - best).to_numpy())
            is_best = bool(np.isclose(own.mean(), best.mean(), rtol=1e-12, atol=0))
            entry = entry._replace(is_best=is_best, is_tied=bool(low <= 0 <= high))
        entries.append(entry)
    return entries
