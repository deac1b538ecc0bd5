"""Drift between plates: each plate's offset, its standards, and its grid of residuals."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pairbandit._types import Array
from pairbandit.planning.plate_names import Reading
from pairbandit.planning.snapshot import Snapshot
from pairbandit.report.charts import ACCENT, GREY, SECOND, Chart, Spec, axis, literal, literals
from pairbandit.report.map_layers import colours
from pairbandit.report.words import significant, titled
from pairbandit.tables.wells import ROW_NAMES, SHAPES, well_name, well_names

#: The colours of residuals, from lower than expected to higher.
RAMP = ("#1f6aa0", "#8fbfdc", "#f7f7f7", "#f0b27e", "#b4480a")
#: The most plates that are drawn as grids (the latest ones), and the most standards and blanks drawn as lines.
_MOST_GRIDS, _MOST_LINES = 12, 8
#: An edge effect is reported if the edge wells differ from the inner ones by this many standard errors.
_CLEAR = 3.0


class Well(NamedTuple):
    """One well of a plate's grid. `text` is empty if it has nothing to show."""

    title: str
    text: str = ""
    colour: str = ""
    is_dark: bool = False


class Grid(NamedTuple):
    """One plate's residuals. `rows` has each row's wells, by the row's letter."""

    name: str
    offset: str
    size: int
    rows: dict[str, list[Well]]


class DriftView(NamedTuple):
    """What the drift's template shows. Amounts are in the readout's unit or, on the log scale, in powers of ten.

    Attributes:
        noise: The sd of the noise.
        drift: The sd of the plates' offsets, if there are several plates.
        reach: The residual that gets the darkest colour.
        edge: How much higher or lower the edge wells read, if that is clear.
    """

    noise: str
    drift: str | None
    chart: Chart | None
    grids: list[Grid]
    plates: int
    reach: str
    edge: str | None


def drift_view(state: Snapshot) -> DriftView:
    model, scale, first = state.fits.models[state.readout], state.scale, state.focus
    offsets, expected = model.residuals()
    offsets, errors = scale.sign * offsets, scale.sign * (scale.to_model(first.values) - expected.mean)
    results = pd.DataFrame({"plate": first.plates, "offset": offsets, "residual": errors + offsets})
    results["well"] = [well_name(state.history.wells.get(run, "")) for run in state.focus_runs.tolist()]
    by_plate, placed = results.groupby("plate")["offset"].first(), results.dropna()
    placed = placed[placed["plate"].isin(placed["plate"].unique()[-_MOST_GRIDS:])]
    reach = (float(placed["residual"].abs().quantile(0.95)) or 1.0) if len(placed) else 1.0
    sizes = {plate: _size(state, plate, set(own["well"])) for plate, own in placed.groupby("plate")}
    grids = [_grid(state, plate, own, sizes[plate], reach) for plate, own in placed.groupby("plate")]
    noise, drift = (significant(sd, 2) for sd in model.error_sds())
    has_chart = len(by_plate) > 1 or bool(state.plates.readings)
    return DriftView(
        noise, drift if len(by_plate) > 1 else None, _chart(state, by_plate) if has_chart else None, grids,
        len(by_plate), significant(reach, 2), _edge_effect(placed, sizes),
    )  # fmt: skip


def _size(state: Snapshot, plate: int, wells: set[str]) -> int:
    """Return a plate's number of wells: that of its layout, or else the smallest size that has these wells."""
    planned = state.history.plate_sizes.get(state.plates.keys[plate].batch)
    fitting = (size for size in SHAPES if wells <= set(well_names(size)))
    return planned or next(fitting, max(SHAPES))


def _grid(state: Snapshot, plate: int, results: pd.DataFrame, size: int, reach: float) -> Grid:
    residuals = results.groupby("well")["residual"].mean()
    painted = colours(np.clip(residuals.to_numpy() / reach / 2 + 0.5, 0, 1), RAMP)
    digits = max(1 - int(np.floor(np.log10(reach))), 0)
    wells = {
        well: Well(f"{well}: {_signed(residual)}", f"{round(residual, digits) + 0.0:.{digits}f}", *paint)
        for (well, residual), paint in zip(residuals.items(), painted)
    }
    for own in state.plates.readings:
        if (own.plate, own.readout) == (plate, state.readout):
            wells[own.well] = Well(
                f"{own.well}: {own.name or 'kept well'}, {own.value:g}", "B" if own.is_blank else "S"
            )
    height, width = SHAPES[size]
    rows = {row: [wells.get(f"{row}{n}", Well(f"{row}{n}")) for n in range(1, width + 1)] for row in ROW_NAMES[:height]}
    return Grid(state.plates.name(plate), _signed(results["offset"].iloc[0]), size, rows)


def _chart(state: Snapshot, offsets: "pd.Series[float]") -> Chart:
    """Chart the plates' offsets and standards. Each standard is centred on its mean, so that all share one axis."""
    readings = pd.DataFrame(
        [own for own in state.plates.readings if own.readout == state.readout], columns=Reading._fields
    )
    if state.scale.is_log:
        readings = readings[readings["value"] > 0].assign(value=lambda rows: np.log10(rows["value"].astype(float)))
    plates = sorted({*offsets.index, *readings["plate"]})
    data: list[Spec] = [
        {"type": "bar", "name": "the plate's offset, as estimated", "x": offsets.index.tolist(), "y": offsets.tolist(),
         "marker": {"color": f"{ACCENT}55"}, "hoverinfo": "y"}
    ]  # fmt: skip
    for place, (sample, own) in enumerate(list(readings.groupby("sample"))[:_MOST_LINES]):
        means = own.groupby("plate")["value"].mean()
        look = {"color": GREY if own["is_blank"].iloc[0] else SECOND, "width": 1.5}
        usual = significant(float(state.scale.from_model(state.scale.sign * means.mean())))
        data.append(
            {"name": literal(f"{sample} (mean {usual})"),
             "mode": "lines+markers", "x": means.index.tolist(), "y": (means - means.mean()).tolist(), "line": look,
             "marker": {"symbol": place, "size": 8}, "hoverinfo": "name+y"}
        )  # fmt: skip
    ticks = {"tickvals": plates, "ticktext": literals(map(state.plates.name, plates)), "showgrid": False}
    name = f"log10 of {titled(state.scale.readout)}" if state.scale.is_log else titled(state.scale.readout)
    layout = {"xaxis": ticks, "yaxis": axis(f"Above or below usual: {name}", zeroline=True), "showlegend": True}
    return Chart("Offsets and standards, from plate to plate", data, layout)


def _edge_effect(results: pd.DataFrame, sizes: dict[int, int]) -> str | None:
    is_edge: Array = np.array(
        [_is_at_edge(well, sizes[plate]) for plate, well in zip(results["plate"], results["well"])], bool
    )
    errors = (results["residual"] - results["offset"]).to_numpy()
    if min(is_edge.sum(), (~is_edge).sum()) < 8:
        return None
    edge, middle = errors[is_edge], errors[~is_edge]
    difference, error = edge.mean() - middle.mean(), np.sqrt(edge.var() / len(edge) + middle.var() / len(middle))
    return (
        f"{significant(abs(difference), 2)} {'higher' if difference > 0 else 'lower'}"
        if abs(difference) > _CLEAR * error
        else None
    )


def _is_at_edge(well: str, size: int) -> bool:
    row, (height, width) = well.rstrip("0123456789"), SHAPES[size]
    return row in (ROW_NAMES[0], ROW_NAMES[height - 1]) or int(well[len(row) :]) in (1, width)


def _signed(amount: float) -> str:
    return ("\u2212" if amount < 0 else "+") + significant(abs(amount), 2)
