"""A campaign's findings at one moment, as sections of HTML. Each is rendered once, and all share one fit."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from markupsafe import Markup

from pairbandit.errors import InvalidInputError
from pairbandit.planning.answer import Answer, answered
from pairbandit.planning.cross_validation import LEAST_PAIRS, cross_validate
from pairbandit.planning.search import searched
from pairbandit.planning.snapshot import Snapshot
from pairbandit.report import map_chart
from pairbandit.report.answer_view import AnswerView
from pairbandit.report.check_view import check_view
from pairbandit.report.drift_view import RAMP, drift_view
from pairbandit.report.effects_view import effects_view
from pairbandit.report.front_view import front_charts
from pairbandit.report.map_layers import item_orders, layers_of, level_orders
from pairbandit.report.map_table import fits_table, map_tables
from pairbandit.report.progress_view import leaders, progress_chart
from pairbandit.report.response_view import response_charts
from pairbandit.report.structures import can_draw, galleries
from pairbandit.report.templating import TEMPLATES

#: These sections are repeated for each measured readout.
_BY_READOUT = ("responses", "map", "check", "drift", "progress")


class Sections:
    """Renders and caches the sections of a snapshot. A section with nothing to show is empty.

    Only one thread at a time may use it, since the model fills its caches as it goes.
    """

    def __init__(self, state: Snapshot) -> None:
        self.state = state
        self._made: dict[tuple[str, int], Markup] = {}
        self._states: dict[int, Snapshot] = {}

    @property
    def readouts(self) -> list[int]:
        """The readouts that get sections: the first, and the other measured ones that have results."""
        return [index for index in self.state.space.learned if index == 0 or index in self.state.findings.readouts]

    def readouts_of(self, name: str) -> list[int]:
        return self.readouts if name in _BY_READOUT else [0]

    def section(self, name: str, readout: int = 0) -> Markup:
        if (name, readout) not in self._made:
            if readout not in self._states:
                self._states[readout] = self._searched.for_readout(readout)
            self._made[name, readout] = self._makers[name](self._states[readout])
        return self._made[name, readout]

    def in_order(self) -> list[Markup]:
        return [self.section(name, readout) for name in self._makers for readout in self.readouts_of(name)]

    @cached_property
    def answer(self) -> Answer | InvalidInputError:
        """The answer, or the error that says why there is none."""
        try:
            return answered(self._searched)
        except InvalidInputError as error:
            return error

    @cached_property
    def _searched(self) -> Snapshot:
        return searched(self.state)

    @property
    def _makers(self) -> dict[str, Callable[[Snapshot], Markup]]:
        """The method that renders each section, in the report's order."""
        return {
            "answer": self._answer,
            "effects": self._effects,
            "responses": self._responses,
            "map": self._map,
            "front": self._front,
            "structures": self._structures,
            "check": self._check,
            "drift": self._drift,
            "progress": self._progress,
        }

    def _answer(self, state: Snapshot) -> Markup:
        if isinstance(self.answer, InvalidInputError):
            return self._render("no_answer", state, reason=str(self.answer))
        return self._render("answer", state, answer=AnswerView(*self.answer))

    def _effects(self, state: Snapshot) -> Markup:
        if len(state.findings.values) == 0 or not all(active.any() for active in state.active):
            return Markup()
        return self._render("effects", state, readouts=effects_view(state))

    def _responses(self, state: Snapshot) -> Markup:
        if isinstance(self.answer, InvalidInputError) or len(state.focus.values) == 0:
            return Markup()
        charts = response_charts(state, self.answer.table)
        return self._render("responses", state, charts=charts) if charts else Markup()

    def _map(self, state: Snapshot) -> Markup:
        if not state.space.has_sides or (state.space.is_searched and not all(own.any() for own in state.active)):
            return Markup()
        shown, is_table = [order[: map_chart.MOST_ITEMS] for order in item_orders(state)], fits_table(state)
        layers = layers_of(state, *(map(np.arange, state.space.shape) if is_table else shown))
        return self._render(
            "map",
            state,
            layers=layers,
            tables=map_tables(state, layers) if is_table else [],
            charts=[] if is_table else map_chart.MapCharts(state, shown).of(layers),
            most_items=map_chart.MOST_ITEMS,
        )

    def _front(self, state: Snapshot) -> Markup:
        if isinstance(self.answer, InvalidInputError) or not self.answer.units.seeks_front:
            return Markup()
        return self._render("front", state, charts=front_charts(state, self.answer.table, self.answer.units.objectives))

    def _structures(self, state: Snapshot) -> Markup:
        found = galleries(state.space, level_orders(state))
        return self._render("structures", state, galleries=found, can_draw=can_draw()) if found else Markup()

    def _check(self, state: Snapshot) -> Markup:
        check = cross_validate(state.fits, state.readout) if len(state.space.learned) > 1 else state.check
        return self._render(
            "check",
            state,
            check=check and check_view(check, state.scale.readout, state.space.has_sides),
            least=LEAST_PAIRS,
        )

    def _drift(self, state: Snapshot) -> Markup:
        if len(state.focus.values) == 0 or state.fits.models[state.readout].link.is_yes_no:
            return Markup()
        return self._render("drift", state, drift=drift_view(state), ramp=RAMP)

    def _progress(self, state: Snapshot) -> Markup:
        if len(state.focus.values) == 0:
            return Markup()
        return self._render("progress", state, chart=progress_chart(state), lists=leaders(state))

    def _render(self, name: str, state: Snapshot, **views: object) -> Markup:
        """Render a section's template. Each readout gets its own `suffix` for ids, and `of_readout` for headings."""
        views["suffix"] = f"-{state.readout}" * bool(state.readout)
        views["of_readout"] = f": {state.scale.readout.name}" * (len(self.readouts) > 1)
        return Markup(TEMPLATES.get_template(f"sections/{name}.html").render(state=state, **views))
