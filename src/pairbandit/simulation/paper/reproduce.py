"""Reproducing the paper's figures and tables, and LowPopArt's figure, from the ordinary specs in `specs/`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from pairbandit import _checks, problems
from pairbandit._types import PathLike
from pairbandit.errors import InvalidInputError
from pairbandit.figures import plots
from pairbandit.figures.styles import numbered_style
from pairbandit.simulation.drawing import draw_curve
from pairbandit.simulation.paper import scaling
from pairbandit.simulation.results import Simulation
from pairbandit.simulation.spec import Spec, load_table, read_spec
from pairbandit.simulation.sweep import simulate
from pairbandit.tables.writing import write_table

SPECS = Path(__file__).parent / "specs"
NAMES = ("figure-1", "figure-2", "figure-6", "table-3", "scaling", "lowpopart")
_TAKE_INSTANCES = ("figure-1", "figure-6")
_SCALING = ("finite", "circles", "pca", "hypercube")
_QUICK_REPEATS, _QUICK_SHORTENING = 2, 25
_QUICK_COBYLA_ROUNDS = 20  # one round can take half a second


@dataclass(frozen=True, eq=False)
class Reproduced:
    name: str
    folder: Path
    table: Any
    failures: list[str]


def reproduce(
    name: str, out: PathLike, *, quick: bool = False, instances: PathLike | None = None, **options: Any
) -> Iterator[Reproduced]:
    """Reproduce one figure or table, or "all", and yield each result as it is ready.

    Args:
        name: One of NAMES, or "all".
        out: The folder in which each result gets a folder of its own.
        quick: Whether to use shorter horizons and fewer repeats.
        instances: An npz file of problem instances, as for `problems.FromFile`, to use in Figures 1 and 6.
        **options: Passed on to `simulate`.
    """
    _checks.one_of("what to reproduce", name, (*NAMES, "all"))
    if instances is not None and name not in (*_TAKE_INSTANCES, "all"):
        raise InvalidInputError(f"a file of instances is for {' and '.join(_TAKE_INSTANCES)}, not for {name}")

    def run(spec: str, folder: Path) -> tuple[Spec, Simulation]:
        table = load_table(SPECS / f"{spec}.toml")
        if instances is not None and spec in _TAKE_INSTANCES:
            table["problems"][0] |= {"name": "from-file", "path": str(instances)}
        if quick:
            table = _shortened(table) | ({"horizon": _QUICK_COBYLA_ROUNDS} if spec == "table-3" else {})
        return read_spec(table), simulate(table, folder, **options)

    for part in NAMES if name == "all" else [name]:
        folder = Path(out) / part
        if part == "scaling":
            results = [run(f"scaling-{family}", folder / family) for family in _SCALING]
            failures = [line for _, result in results for line in result.failures]
            yield Reproduced(part, folder, scaling.write_exponents(results, folder), failures)
            continue
        spec, result = run(part, folder)
        table = _timings(result) if part == "table-3" else result.summary
        if part == "figure-2":
            _draw_coverings(spec, result)
        yield Reproduced(part, folder, table, result.failures)


def _shortened(value: Any, key: str = "") -> Any:
    """Return a copy of a spec's table with every horizon and every number of repeats cut down for a quick run."""
    if isinstance(value, dict):
        return {name: _shortened(entry, name) for name, entry in value.items()}
    if isinstance(value, list):
        return [_shortened(entry, key) for entry in value]
    if key == "horizon":
        return value // _QUICK_SHORTENING
    return _QUICK_REPEATS if key.endswith("repeats") else value


def _timings(result: Simulation) -> Any:
    """Write and return Table 3: each policy's seconds for a run, and its regret."""
    summary = result.summary
    seconds = summary["us_a_round"] * summary["horizon"] / 1e6
    table = pd.DataFrame({"policy": summary["policy"], "seconds_a_run": seconds, "regret": summary["mean"]})
    write_table(table, result.folder / "table-3.csv")
    return table


def _draw_coverings(spec: Spec, result: Simulation) -> None:
    """Draw Figure 2: each policy's regret on coverings of the circle, beside the least regret that each allows."""
    figure, panels = plots.panels(len(spec.policies))
    curves = dict(list(result.curves.groupby(["problem", "policy"])))
    for panel, policy in zip(panels, spec.policies):
        for index, setting in enumerate(spec.problems):
            spacing, horizon = setting.arguments["spacing"], setting.arguments["horizon"]
            if (key := (setting.full_label, policy.full_label)) in curves:
                draw_curve(panel, numbered_style(index), f"spacing {spacing:.3f}", curves[key])
            floor = problems.Circle(spacing).floor * horizon
            panel.plot([0, horizon], [0, floor], color=numbered_style(index)["color"], linewidth=0.7)
        panel.plot([], [], color="grey", linewidth=0.7, label="discretisation floor")
        panel.set(xlim=(0, None), ylim=(0, None))
        plots.set_title(panel, policy.full_label)
    plots.shared_legend(figure)
    plots.save_figure(figure, result.folder / "figure-2.png", result.folder / "figure-2.pdf")
