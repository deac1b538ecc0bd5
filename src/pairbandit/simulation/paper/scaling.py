"""How regret grows with T, d and r, beside the rates of the paper's Tables 1 and 2."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pairbandit import bounds
from pairbandit._types import Array
from pairbandit.figures import plots
from pairbandit.simulation.drawing import policy_styles
from pairbandit.simulation.results import Simulation
from pairbandit.simulation.spec import REPORT, Setting, Spec
from pairbandit.tables.writing import write_table

#: Each policy's rate, as a function of (T, d, r).
_RATES: dict[str, Callable[[int, int, int], bounds.Bound]] = {
    "oful": lambda horizon, d, r: bounds.oful(d, d, horizon),
    "ro-ucb": lambda horizon, d, r: bounds.estr(d, d, r, horizon),  # the same rate, with no 1 / s_r
    "estr-bm": lambda horizon, d, r: bounds.estr(d, d, r, horizon),
    "low-estr": lambda horizon, d, r: bounds.low_estr(d, d, r, horizon),
    "e-falb": lambda horizon, d, r: bounds.epsilon_falb(d, d, horizon),
    "bandit-pca": lambda horizon, d, r: bounds.bandit_pca(d, horizon),
}
_AXES = ("T", "d", "r")


def write_exponents(results: list[tuple[Spec, Simulation]], folder: Path) -> Any:
    """Fit how each policy's regret grows with T, d and r. Write the exponents and their plot, and return the table.

    In these specs, a problem's label ("T", "d" or "r") names the quantity that its grid varies.
    """
    sweeps = [(spec, result, axis) for spec, result in results for axis in _AXES if _along(spec, axis)]
    figure, panels = plots.panels(len(sweeps), across=3)
    rows = []
    for panel, (spec, result, axis) in zip(panels, sweeps):
        settings, runs = _along(spec, axis), result.runs()
        sizes = np.array([next(iter(setting.varied.values())) for setting in settings])
        for policy, style in policy_styles(spec).items():
            regrets = runs[(runs["policy"] == policy) & (runs["phase"] == REPORT)]
            regrets = regrets.pivot(index="repeat", columns="problem", values="regret")
            regrets = regrets[[setting.full_label for setting in settings]].dropna().to_numpy()
            if len(regrets) == 0:
                continue
            exponent, low, high = fitted_exponent(sizes, regrets)
            rows.append(
                {"problem": spec.title, "against": axis, "policy": policy, "exponent": exponent, "low": low}
                | {"high": high, "upper_bound": _exponent_of(_RATES.get(policy), axis)}
                | {"lower_bound": _exponent_of(lambda t, d, r: bounds.lower_bound(d, d, t), axis)}
            )
            plots.draw_line(panel, style, f"{policy}: {exponent:.2f}", sizes, regrets.mean(axis=0))
        panel.set(xlabel=axis, ylabel="Mean regret", xscale="log", yscale="log")
        plots.set_title(panel, spec.title)
        panel.set_xticks(sizes, map(str, sizes))
        panel.set_xticks([], minor=True)
        plots.add_legend(panel, "fitted exponent")
    table = pd.DataFrame(rows)
    write_table(table, folder / "exponents.csv")
    plots.save_figure(figure, folder / "scaling.png", folder / "scaling.pdf")
    return table


def fitted_exponent(sizes: Array, regrets: Array) -> tuple[float, float, float]:
    """Return the slope of log mean regret on log size, and the two ends of its 95% bootstrap interval.

    `regrets` has a row for each repeat and a column for each size. The rows are resampled.
    """

    def slope(rows: Array) -> float:
        return float(np.polyfit(np.log(sizes), np.log(np.maximum(rows.mean(axis=0), 1e-12)), 1)[0])

    rng = np.random.default_rng(0)
    low, high = np.quantile([slope(rng.choice(regrets, len(regrets))) for _ in range(1000)], (0.025, 0.975))
    return slope(regrets), float(low), float(high)


def _along(spec: Spec, axis: str) -> list[Setting]:
    return [setting for setting in spec.problems if setting.label == axis]


def _exponent_of(rate: Callable[[int, int, int], bounds.Bound] | None, axis: str) -> float:
    """Return the exponent of T, d or r in a rate, found by doubling that argument. It is NaN if there is no rate."""
    if rate is None:
        return np.nan
    doubled = rate(*(2 if name == axis else 1 for name in _AXES))
    return round(float(np.log2(doubled.value / rate(1, 1, 1).value)), 6)
