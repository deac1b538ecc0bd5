"""What `simulate` returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pairbandit import _checks
from pairbandit.errors import InvalidInputError
from pairbandit.figures import plots
from pairbandit.figures.statistics import mean_with_interval
from pairbandit.simulation.drawing import draw_curve, draw_points
from pairbandit.simulation.metrics import BUILT_IN, FIXED_COLUMNS, column_of
from pairbandit.simulation.spec import REPORT, Spec
from pairbandit.tables.safe_text import unguarded

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DIFFERENCES = ["problem", "policy", "baseline", "runs", "mean", "se", "low", "high", "better"]


@dataclass(frozen=True, eq=False)
class Simulation:
    """`summary` and `curves` are the DataFrames in summary.csv and curves.csv. `failures` has a line for each cause."""

    folder: Path
    summary: Any
    curves: Any
    failures: list[str]
    _spec: Spec = field(repr=False)

    def runs(self) -> Any:
        """runs.csv, as a DataFrame."""
        texts = dict.fromkeys(["problem", "policy", "setting", "error"], str)
        runs = pd.read_csv(self.folder / "runs.csv", dtype=texts, keep_default_na=False, na_values=[""])
        return runs.fillna(dict.fromkeys(texts, ""))

    def differences(self, baseline: str | None = None, metric: str = "regret") -> Any:
        """Each policy less the `baseline`, by default the first, run by run on the same instances and noise.

        `low` and `high` bound Student's 95% interval for the `mean`, and `better` is the share of runs below 0.
        """
        labels = list(self._spec.contests())
        baseline = labels[0] if baseline is None else _checks.one_of("baseline", baseline, labels)
        values, rows = self._reported(_checks.one_of("metric", metric, self._metrics)), []
        for (problem, policy), own in values.items():
            if policy != baseline:
                gaps = (own - values[problem, baseline]).dropna().to_numpy()
                figures = [*mean_with_interval(gaps), np.mean(gaps < 0)] if len(gaps) else [np.nan] * 5
                rows.append([problem, policy, baseline, len(gaps), *figures])
        return pd.DataFrame(rows, columns=_DIFFERENCES)

    def plot(
        self,
        x: str = "round",
        y: str = "regret",
        *,
        problem: str | None = None,
        log: str = "",
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw each policy's mean with its 95% interval, and return the Matplotlib axes.

        `x` is "round" or a key of a grid. Against a grid's value, `y` is the final regret or any metric. `problem`
        keeps one problem, or those of one label. `log` is "x", "y" or "xy". Without `ax` the axes are on a new figure,
        which `ax.figure.savefig` writes.
        """
        _checks.one_of("y", y, self._metrics)
        _checks.one_of("log", log, ("", "x", "y", "xy"))
        fixed = {*FIXED_COLUMNS} - {"round", "horizon"}
        _checks.one_of("x", x, [name for name in self.curves if name not in fixed])
        kept, ax = self._problems_called(problem), ax or plots.panels(1)[1][0]
        if x != "round":
            draw_points(ax, self._lines_along(x, self.summary[self.summary["problem"].isin(kept)]), x, y)
        elif y != "regret":
            raise InvalidInputError(f"{y} is recorded only at the end of a run, so plot it against a grid's value")
        else:
            curves = self.curves[self.curves["problem"].isin(kept)]
            is_one = curves["problem"].nunique() == 1
            for index, ((name, policy), curve) in enumerate(curves.groupby(["problem", "policy"], sort=False)):
                draw_curve(ax, index, policy if is_one else f"{policy}, {name}", curve)
        if "x" in log:
            ax.set_xscale("log")
        if "y" in log:
            plots.log_y(ax)
        ax.set_title(plots.label_text(problem or self._spec.title))
        plots.legend_beside(ax)
        return ax

    @property
    def _metrics(self) -> list[str]:
        return list(dict.fromkeys(["regret", *BUILT_IN, *map(column_of, self._spec.metrics)]))

    def _problems_called(self, name: str | None) -> list[str]:
        problems = self._spec.problems
        if name is not None:
            _checks.one_of("problem", name, dict.fromkeys(n for p in problems for n in (p.label, p.full_label)))
        return [problem.full_label for problem in problems if name in (None, problem.label, problem.full_label)]

    def _reported(self, metric: str) -> dict[tuple[str, str], Any]:
        """For each row of the summary, the metric by repeat."""
        runs, contests = self.runs(), self._spec.contests()
        groups = runs[runs["phase"] == REPORT].set_index("repeat").groupby(["problem", "policy", "setting"])[metric]
        found = {tuple(map(unguarded, key)): values.astype(float) for key, values in groups}
        return {
            (problem, policy): found[problem, self._spec.policies[contests[policy][0]].label, setting]
            for problem, policy, setting in self.summary[["problem", "policy", "setting"]].itertuples(index=False)
        }

    def _lines_along(self, x: str, summary: Any) -> Any:
        """The rows that have a value of `x`, each with the name of its `line`: its labels, less that value."""
        problems = {problem.full_label: problem for problem in self._spec.problems}
        is_of_problems = x.removeprefix("problem_") in {key for problem in problems.values() for key in problem.varied}
        of_problem, of_policy = (x.removeprefix("problem_"), "") if is_of_problems else ("", x.removeprefix("policy_"))
        if not is_of_problems and self._spec.tuning != "none":
            raise InvalidInputError(f'only the best {x} is reported; to plot them all, set tuning = "none" in the spec')
        rows, contests = summary[summary[x].notna()], self._spec.contests()
        names = [problems[problem].label_without(of_problem) for problem in rows["problem"]]
        settings = [self._spec.policies[contests[policy][0]] for policy in rows["policy"]]
        lines = [setting.label_without(of_policy) for setting in settings] if of_policy else rows["policy"].tolist()
        return rows.assign(
            line=lines if len(set(names)) == 1 else [f"{line}, {name}" for line, name in zip(lines, names)]
        )
