"""The command that judges policies from a log."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import pairbandit as pb
from pairbandit.cli.options import Category, Seed, TextEncoding
from pairbandit.cli.printing import AsJson, interval, note, print_json, print_table, say

if TYPE_CHECKING:
    from pairbandit.offline.estimates import Estimate

Column = Annotated[str | None, Option(metavar="COLUMN", help="Its header in the log, if that differs.")]
LeftFeatures = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Describes the user, as in age or 'user_*'. Repeat it for more.")
]


def evaluate(
    log: Annotated[str, Option(metavar="FILE", help="A table with left, right, reward and propensity, or a store.")],
    policy: Annotated[list[str], Option(help="As in recommender, or logged. Repeat it to compare with the first.")],
    left: Annotated[Path | None, Option(help="A table of users. By default they are known from the log.")] = None,
    right: Annotated[Path | None, Option(help="A table of items. By default they are known from the log.")] = None,
    left_column: Column = None,
    right_column: Column = None,
    reward_column: Column = None,
    propensity_column: Column = None,
    position_column: Column = None,
    time_column: Column = None,
    offered_column: Column = None,
    left_features: LeftFeatures = None,
    category: Category = None,
    encoding: TextEncoding = None,
    folds: Annotated[int, Option(help="Parts of the log for cross-fitting.")] = 5,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Judge policies from a log of another's choices."""
    result = pb.evaluate(
        left, right, log, policy, folds=folds, seed=seed, left_column=left_column, right_column=right_column,
        reward_column=reward_column, propensity_column=propensity_column, position_column=position_column,
        time_column=time_column, offered_column=offered_column, left_features=left_features or (),
        categories=category or (), encoding=encoding, progress=True,
    )  # fmt: skip
    if as_json:
        alone = {"policy": policy[0]} | result.policies[policy[0]].to_dict()
        print_json(alone if len(policy) == 1 else result.to_dict())
    else:
        for name, own in result.policies.items():
            say(f"The mean reward of {name}, from {result.rows:,} rows:")
            _print_estimates(own.estimates)
            if name in result.differences:
                say(f"Less that of {result.baseline}, on the same rows:")
                _print_estimates(result.differences[name])
            if name != policy[-1]:
                say()
    for name, own in result.policies.items():
        for warning in own.warnings:
            note(f"warning: {warning}" if len(policy) == 1 else f"warning: {name}: {warning}")


def _print_estimates(estimates: dict[str, "Estimate"]) -> None:
    rows = []
    for name, estimate in estimates.items():
        is_known = not math.isnan(estimate.value)
        rows.append(
            {
                "method": name,
                "value": f"{estimate.value:.5g}" if is_known else "cannot tell",
                "95% interval": interval(estimate.low, estimate.high) if is_known else "",
                "effective sample size": round(estimate.effective_sample_size),
            }
        )
    print_table(rows)


COMMANDS = [evaluate]
