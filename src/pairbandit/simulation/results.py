"""The result of `simulate`, with its comparisons and plots."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pairbandit import _checks
from pairbandit._warnings import warn
from pairbandit.errors import InvalidInputError
from pairbandit.figures import plots
from pairbandit.figures.statistics import mean_with_interval
from pairbandit.figures.tables import FORMATS
from pairbandit.simulation.drawing import draw_curve, draw_points, is_never_negative, policy_styles, styles_of_lines
from pairbandit.simulation.metrics import BUILT_IN, FIXED_COLUMNS, column_of
from pairbandit.simulation.spec import REPORT, Spec
from pairbandit.simulation.tabulating import summary_table
from pairbandit.tables.safe_text import unguarded

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DIFFERENCES = ["problem", "policy", "baseline", "runs", "mean", "se", "low", "high", "better"]


@dataclass(frozen=True, eq=False)
class Simulation:
    """The results of a sweep.

    Attributes:
        folder: The folder to which they were written.
        summary: The DataFrame in summary.csv, with a row for each problem and reported policy.
        curves: The DataFrame in curves.csv, with the mean regret and its 95% interval at each checkpoint.
        failures: A line of text for each cause of failed runs.
    """

    folder: Path
    summary: Any
    curves: Any
    failures: list[str]
    _spec: Spec = field(repr=False)

    def runs(self) -> Any:
        """Read runs.csv, which has a row for each run, as a DataFrame."""
        texts = dict.fromkeys(["problem", "policy", "setting", "error"], str)
        runs = pd.read_csv(self.folder / "runs.csv", dtype=texts, keep_default_na=False, na_values=[""])
        return runs.fillna(dict.fromkeys(texts, ""))

    def differences(self, baseline: str | None = None, metric: str = "regret") -> Any:
        """Compare each policy with a baseline, run by run on the same instances and noise.

        Args:
            baseline: The label of the policy to subtract; by default the first.
            metric: "regret", or the name of another metric's column.

        Returns:
            A DataFrame with a row for each problem and each other policy. `mean` is the mean of the policy's value less
            the baseline's, `low` and `high` bound its 95% interval (Student's), and `better` is the share of runs in
            which the difference is below 0.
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

    def table(
        self,
        format: str = "markdown",
        metric: str = "regret",
        *,
        policies: str | Sequence[str] | None = None,
        problem: str | None = None,
        higher_is_better: bool | None = None,
    ) -> str:
        """Write the summary as a table for a paper, with each mean and its standard error.

        On each problem, the best mean is in bold. A policy is marked as tied with it if the 95% interval of their
        paired difference holds 0.

        Args:
            format: "markdown", or "latex" for a tabular that uses the package booktabs.
            metric: "regret", or the name of another metric's column.
            policies: The labels of the policies to show, in order. By default all are shown.
            problem: Keeps only this problem, or only the problems with this label.
            higher_is_better: Whether the highest mean is the best. By default that is so only for "stopped".

        Returns:
            The table's text.
        """
        form, kept = _checks.one_of("format", str(format).lower(), FORMATS), self._problems_called(problem)
        values = self._reported(_checks.one_of("metric", metric, self._metrics))
        values = {key: own for key, own in values.items() if key[0] in kept}
        highest_wins = metric == "stopped" if higher_is_better is None else higher_is_better
        failed = self.summary.set_index(["problem", "policy"])["failed"].to_dict()
        return summary_table(form, metric, values, failed, self._policies_called(policies), highest_wins)

    def plot(
        self,
        x: str = "round",
        y: str = "regret",
        *,
        problem: str | None = None,
        policies: str | Sequence[str] | None = None,
        log: str = "",
        width: float = plots.COLUMN,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw each policy's mean with its 95% interval. A policy has the same colour, dash and marker in every figure.

        Args:
            x: "round", or a key of a grid.
            y: "regret" or, against a grid's key, any metric. Against a grid's key, the regret is the final one.
            problem: Keeps only this problem, or only the problems with this label.
            policies: The labels of the policies to draw. By default all are drawn.
            log: The axes to make logarithmic: "x", "y" or "xy".
            width: A new figure's width in inches. By default it fits a journal's column, with words of 8 points.
            ax: The Matplotlib axes to draw on. Without it, a new figure is made.

        Returns:
            The axes. `ax.figure.savefig` writes the figure to a file.
        """
        _checks.one_of("y", y, self._metrics)
        _checks.one_of("log", log or "x", ("x", "y", "xy"))
        fixed = {*FIXED_COLUMNS} - {"round", "horizon"}
        _checks.one_of("x", x, [name for name in self.curves if name not in fixed])
        if x == "round" and y != "regret":
            raise InvalidInputError(f"{y} is recorded only at the end of a run, so plot it against a grid's value")
        rows, styles = self.curves if x == "round" else self.summary, policy_styles(self._spec)
        rows = rows[rows["problem"].isin(self._problems_called(problem))]
        rows = pd.concat([rows[rows["policy"] == policy] for policy in self._policies_called(policies)])
        if "x" in log and any(isinstance(value, str) or value <= 0 for value in rows[x].dropna().unique()):
            raise InvalidInputError(f"a logarithmic axis cannot show every value of {x}", argument="log")
        self._warn_of_failures(self._problems_called(problem), self._policies_called(policies))
        ax = ax or plots.panels(1, width=_checks.positive("width", width))[1][0]
        if x == "round":
            curves, is_one = list(rows.groupby(["policy", "problem"], sort=False)), rows["problem"].nunique() == 1
            for ((policy, name), curve), style in zip(curves, styles_of_lines(styles, [own[0] for own, _ in curves])):
                draw_curve(ax, style, policy if is_one else f"{policy}, {name}", curve)
        else:
            draw_points(ax, styles, self._lines_along(x, rows), x, y)
        if "x" in log:
            ax.set_xscale("log")
        if "y" in log:
            plots.log_y(ax)
        elif is_never_negative(y):
            plots.start_at_zero(ax)
        plots.set_title(ax, problem or self._spec.title)
        plots.add_legend(ax)
        return ax

    @property
    def _metrics(self) -> list[str]:
        return list(dict.fromkeys(["regret", *BUILT_IN, *map(column_of, self._spec.metrics)]))

    def _problems_called(self, name: str | None) -> list[str]:
        problems = self._spec.problems
        if name is not None:
            _checks.one_of("problem", name, dict.fromkeys(n for p in problems for n in (p.label, p.full_label)))
        return [problem.full_label for problem in problems if name in (None, problem.label, problem.full_label)]

    def _warn_of_failures(self, problems: Any, policies: list[str]) -> None:
        rows = self.summary[self.summary["problem"].isin(problems) & self.summary["policy"].isin(policies)]
        if names := rows.loc[rows["failed"] > 0, "policy"].unique().tolist():
            warn(
                f"the plot leaves out the failed runs of {', '.join(names)}; the result's failures say why they failed"
            )

    def _policies_called(self, names: str | Sequence[str] | None) -> list[str]:
        """Return the reported policies that have these labels. One without its grid's values means all its points."""
        labels = {full: self._spec.policies[places[0]].label for full, places in self._spec.contests().items()}
        if names is None:
            return list(labels)
        choices = dict.fromkeys([*labels.values(), *labels])
        asked = [_checks.one_of("policies", name, choices) for name in ([names] if isinstance(names, str) else names)]
        if not asked:
            raise InvalidInputError("name at least one policy", argument="policies")
        return list(dict.fromkeys(full for name in asked for full, short in labels.items() if name in (full, short)))

    def _reported(self, metric: str) -> dict[tuple[str, str], Any]:
        """Map each (problem, policy) of the summary to the metric's values in its reported runs, indexed by repeat."""
        runs, contests = self.runs(), self._spec.contests()
        groups = runs[runs["phase"] == REPORT].set_index("repeat").groupby(["problem", "policy", "setting"])[metric]
        found = {tuple(map(unguarded, key)): values.astype(float) for key, values in groups}
        return {
            (problem, policy): found[problem, self._spec.policies[contests[policy][0]].label, setting]
            for problem, policy, setting in self.summary[["problem", "policy", "setting"]].itertuples(index=False)
        }

    def _lines_along(self, x: str, summary: Any) -> Any:
        """Return the summary's rows that have a value of the grid key `x`, with a new column `line` for `draw_points`.

        A row's line is named by its labels without the value of `x`, so rows that differ only in `x` share a line.
        """
        problems = {problem.full_label: problem for problem in self._spec.problems}
        is_of_problems = x.removeprefix("problem_") in {key for problem in problems.values() for key in problem.varied}
        of_problem = x.removeprefix("problem_") if is_of_problems else ""
        of_policy = "" if is_of_problems else x.removeprefix("policy_")
        if not is_of_problems and self._spec.tuning != "none":
            raise InvalidInputError(f'only the best {x} is reported; to plot them all, set tuning = "none" in the spec')
        rows, contests = summary[summary[x].notna()], self._spec.contests()
        names = [problems[problem].label_without(of_problem) for problem in rows["problem"]]
        settings = [self._spec.policies[contests[policy][0]] for policy in rows["policy"]]
        lines = [setting.label_without(of_policy) for setting in settings] if of_policy else rows["policy"].tolist()
        if len(set(names)) != 1:
            lines = [f"{line}, {name}" for line, name in zip(lines, names)]
        return rows.assign(line=lines)
