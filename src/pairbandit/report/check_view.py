"""The model's cross-validation, in words and in two charts."""

from typing import NamedTuple

import numpy as np

from pairbandit.planning.cross_validation import CrossValidation
from pairbandit.report.charts import ACCENT, GREY, Chart, axis, dots, thinned
from pairbandit.report.words import significant, titled
from pairbandit.searchspace.readouts import Readout


class CheckView(NamedTuple):
    """What the check's template shows. `errors` are those of the model, of the `baseline`, and of the mean."""

    baseline: str
    tone: str
    verdict: str
    results: int
    drawn: int
    errors: list[str]
    coverage: float
    charts: list[Chart]


def check_view(check: CrossValidation, readout: Readout, has_sides: bool) -> CheckView:
    baseline = "row + column means" if has_sides else "the factors' means"
    error, plain, spread = (check.error(guess) for guess in (check.predicted, check.by_means, check.results.mean()))
    if check.has_failed:
        tone, verdict = "bad", "Not yet: it predicts no better than the average result."
    elif error >= plain:
        tone, verdict = "unclear", f"In part: it sees a pattern, but predicts no better than {baseline}."
    else:
        tone, verdict = "good", f"It predicts better than {baseline}."
    values = np.concatenate([check.results, check.predicted, check.by_means])
    ends = [float(values.min()), float(values.max())]
    diagonal = {"mode": "lines", "x": ends, "y": ends, "line": {"color": GREY, "width": 1}, "hoverinfo": "skip"}
    name = f"log10 of {titled(readout)}" if readout.scale == "log" else titled(readout)
    layout = {"xaxis": axis("Predicted without this result"), "yaxis": axis(f"Measured {name}"), "showlegend": False}
    shown = thinned(len(check.results))
    charts = [
        Chart(title, [diagonal, dots(title, guesses[shown], check.results[shown], ACCENT, hoverinfo="x+y")], layout)
        for title, guesses in (("The model", check.predicted), (baseline.capitalize(), check.by_means))
    ]
    errors = [significant(value) for value in (error, plain, spread)]
    return CheckView(baseline, tone, verdict, len(check.results), len(shown), errors, check.coverage, charts)
