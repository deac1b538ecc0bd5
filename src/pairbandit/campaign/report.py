"""A campaign's report: one HTML file that needs no network."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np

from pairbandit._types import Array
from pairbandit.campaign.answer import answer_of
from pairbandit.campaign.ranking import TITLES, best_tables
from pairbandit.campaign.snapshot import Snapshot
from pairbandit.campaign.trust import LEAST_PAIRS, CrossValidation, cross_validate
from pairbandit.figures import plots

#: The grid shows this many of a side's best items at most.
_MOST_SHOWN = 1000
_MEASURED, _PENDING, _FAILED, _OUT_OF_PLAY = 1, 2, 3, 4


def report_page(state: Snapshot, status: dict[str, Any], name: str) -> str:
    import jinja2

    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    templates.filters["shown"] = _shown
    learned = len(state.first.values) > 0
    check = cross_validate(state)
    return templates.get_template("report.html").render(
        name=name,
        status=status,
        answer=answer_of(state, None, None).attrs["summary"] if learned and state.in_play().any() else None,
        grid=_grid(state, learned),
        shape=state.space.shape,
        progress=_progress_chart(state) if learned else None,
        tables=[(TITLES[key], table) for key, table in best_tables(state, 10).items()] if learned else [],
        check=check,
        check_chart=check and _check_chart(check, state.scale.is_log),
        least_pairs=LEAST_PAIRS,
    )


def _shown(value: Any) -> str:
    return str(value) if not isinstance(value, float) else "" if np.isnan(value) else f"{value:.4g}"


def _grid(state: Snapshot, learned: bool) -> dict[str, Any]:
    from matplotlib import colormaps

    mean, sd = (state.prediction.mean, state.prediction.sd) if learned else np.full((2, *state.space.shape), np.nan)
    rows, columns = (
        np.argsort(-state.scale.sign * mean.mean(axis=axis), kind="stable")[:_MOST_SHOWN] for axis in (1, 0)
    )
    marks = np.where(state.in_play(), 0, _OUT_OF_PLAY)
    marks[*state.failed.T] = _FAILED
    marks[state.counts > 0] = _MEASURED
    marks[*state.pending.T] = _PENDING
    shown = np.ix_(rows, columns)
    colours = colormaps["viridis" if state.scale.sign > 0 else "viridis_r"](np.linspace(0, 1, 64), bytes=True)
    return {
        "left": state.space.sides[0].ids[rows].tolist(),
        "right": state.space.sides[1].ids[columns].tolist(),
        "range": [float(mean.min()), float(mean.max())] if learned else None,
        "colours": [f"rgb({red},{green},{blue})" for red, green, blue, _ in colours],
        "marks": base64.b64encode(marks[shown].astype(np.uint8).tobytes()).decode(),
        **{key: _packed(table[shown]) for key, table in (("mean", mean), ("sd", sd), ("measured", state.measured))},
    }


def _packed(values: Array) -> str:
    return base64.b64encode(values.astype("<f4").tobytes()).decode()


def _progress_chart(state: Snapshot) -> str:
    figure, (panel,) = plots.panels(1)
    batches = np.unique(state.batches)
    groups = [state.first.values[state.batches == batch] for batch in batches]
    scatter = np.random.default_rng(0).uniform(-0.2, 0.2, len(state.first.values))
    panel.plot(state.batches + scatter, state.first.values, ".", color="grey", alpha=0.4, label="result")
    panel.plot(batches, [group.mean() for group in groups], marker="s", label="batch mean", **plots.style(1))
    best = state.scale.sign * np.maximum.accumulate([(state.scale.sign * group).max() for group in groups])
    panel.plot(batches, best, marker="o", label="best so far", **plots.style(0))
    panel.set(
        xlabel="Batch" + " (0: pairs that were never suggested)" * (0 in batches), yscale=state.scale.readout.scale
    )
    panel.set_ylabel(state.scale.readout.name if state.space.named else "Reward", parse_math=False)
    panel.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    figure.legend(frameon=False, ncols=3, loc="outside upper center")
    return _inlined(figure)


def _check_chart(check: CrossValidation, is_log: bool) -> str:
    figure, panels = plots.panels(2)
    values = np.concatenate([check.results, check.predicted, check.by_means])
    for panel, title, guesses in zip(panels, ("The model", "Row + column means"), (check.predicted, check.by_means)):
        panel.plot(*[[values.min(), values.max()]] * 2, color="grey", linewidth=0.8)
        panel.plot(guesses, check.results, ".", alpha=0.5, color=plots.style(0)["color"])
        panel.set(
            title=title, xlabel="Predicted without this result", ylabel="log10 of the result" if is_log else "Result"
        )
    return _inlined(figure)


def _inlined(figure: Any) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
