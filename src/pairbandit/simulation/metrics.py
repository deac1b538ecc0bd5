"""The metrics that are recorded for each run, beside its regret."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from pairbandit._naming import imported
from pairbandit.errors import InvalidInputError
from pairbandit.policies.protocol import best_predicted, capabilities_of
from pairbandit.simulation.runner import Problem, Run

BUILT_IN = ("simple_regret", "wrong", "theta_error", "samples", "stopped")
#: The columns that the result tables always have.
FIXED_COLUMNS = (
    "problem", "policy", "setting", "phase", "repeat", "regret", "seconds", "error", "round", "tuned_on", "horizon",
    "runs", "failed", "mean", "se", "low", "high", "median", "worst", "us_a_round", "baseline", "better",
)  # fmt: skip


def column_of(metric: str) -> str:
    """Return the name of a metric's column, which for `module:function` is the function's name."""
    return metric.rpartition(":")[2]


def check_metrics(metrics: Sequence[str]) -> None:
    taken = [*FIXED_COLUMNS, *BUILT_IN]
    for metric in metrics:
        if metric in BUILT_IN:
            continue
        if ":" not in metric:
            raise InvalidInputError(f"a metric is module:function or one of {', '.join(BUILT_IN)}, not {metric!r}")
        imported(metric, "function")
        if column_of(metric) in taken:
            raise InvalidInputError(f"the results already have a column {column_of(metric)!r}; rename {metric}")
        taken.append(column_of(metric))


def measured(policy: Any, problem: Problem, played: Run, metrics: Sequence[str]) -> dict[str, float]:
    """Compute the built-in metrics and the user's own for a finished run.

    A built-in metric that does not apply is NaN. A user's metric is a function of (policy, problem, run).
    """
    values = dict.fromkeys(BUILT_IN, math.nan)
    if "stop" in capabilities_of(policy):
        values |= {"samples": played.samples, "stopped": float(policy.is_done(played.arms))}
    with suppress(Exception):  # the policy may not predict, the arms may be infinite, or a user's code may fail
        choice = policy.recommend(played.arms) if hasattr(policy, "recommend") else best_predicted(policy, played.arms)
        best = problem.best_reward()
        gap = max(best - problem.mean_reward(choice), 0.0)
        values |= {"simple_regret": gap, "wrong": float(gap > 1e-12 * abs(best))}
    with suppress(Exception):  # the policy may have no estimate, or the problem no Theta
        estimate, theta = np.asarray(policy.estimate), np.asarray(getattr(problem, "theta", None))
        if estimate.shape == theta.shape:
            values["theta_error"] = float(np.linalg.norm(estimate - theta))
    for metric in metrics:
        if metric not in BUILT_IN:
            value = imported(metric, "function")(policy, problem, played)
            values[metric] = math.nan if value is None else float(value)
    return values
