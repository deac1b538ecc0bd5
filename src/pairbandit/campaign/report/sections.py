"""A campaign's findings at one moment, as sections of HTML. Each is worked out once, and all from one fit."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from markupsafe import Markup

from pairbandit.campaign.answer import Answer, answered
from pairbandit.campaign.report import map_chart
from pairbandit.campaign.report.answer_view import AnswerView
from pairbandit.campaign.report.check_view import check_view
from pairbandit.campaign.report.drift_view import RAMP, drift_view
from pairbandit.campaign.report.effects_view import effects_view
from pairbandit.campaign.report.front_view import front_charts
from pairbandit.campaign.report.map_layers import item_orders, layers_of, level_orders
from pairbandit.campaign.report.map_table import fits_table, map_tables
from pairbandit.campaign.report.progress_view import leaders, progress_chart
from pairbandit.campaign.report.structures import can_draw, galleries
from pairbandit.campaign.report.templating import TEMPLATES
from pairbandit.campaign.snapshot import Snapshot
from pairbandit.campaign.trust import LEAST_PAIRS
from pairbandit.errors import InvalidInputError


class Sections:
    """A section with nothing to show is empty. One thread at a time may use it, as the model fills its caches."""

    def __init__(self, state: Snapshot) -> None:
        self.state = state
        self._made: dict[str, Markup] = {}

    def __getitem__(self, name: str) -> Markup:
        if name not in self._made:
            self._made[name] = self._makers[name]()
        return self._made[name]

    def in_order(self) -> list[Markup]:
        return [self[name] for name in self._makers]

    @cached_property
    def answer(self) -> Answer | InvalidInputError:
        """Or why there is none."""
        try:
            return answered(self.state)
        except InvalidInputError as error:
            return error

    @property
    def _makers(self) -> dict[str, Callable[[], Markup]]:
        """In the report's order."""
        return {
            "answer": self._answer,
            "effects": self._effects,
            "map": self._map,
            "front": self._front,
            "structures": self._structures,
            "check": self._check,
            "drift": self._drift,
            "progress": self._progress,
        }

    def _answer(self) -> Markup:
        if isinstance(self.answer, InvalidInputError):
            return self._render("no_answer", reason=str(self.answer))
        return self._render("answer", answer=AnswerView(*self.answer))

    def _effects(self) -> Markup:
        if len(self.state.findings.values) == 0 or not all(active.any() for active in self.state.active):
            return Markup()
        return self._render("effects", readouts=effects_view(self.state))

    def _map(self) -> Markup:
        shown, is_table = [order[: map_chart.MOST_ITEMS] for order in item_orders(self.state)], fits_table(self.state)
        layers = layers_of(self.state, *(map(np.arange, self.state.space.shape) if is_table else shown))
        return self._render(
            "map",
            layers=layers,
            tables=map_tables(self.state, layers) if is_table else [],
            charts=[] if is_table else map_chart.MapCharts(self.state, shown).of(layers),
            most_items=map_chart.MOST_ITEMS,
        )

    def _front(self) -> Markup:
        if isinstance(self.answer, InvalidInputError) or not self.answer.units.seeks_front:
            return Markup()
        return self._render("front", charts=front_charts(self.state, self.answer.table, self.answer.units.objectives))

    def _structures(self) -> Markup:
        found = galleries(self.state.space, level_orders(self.state))
        return self._render("structures", galleries=found, can_draw=can_draw()) if found else Markup()

    def _check(self) -> Markup:
        check, readouts = self.state.check, self.state.space.readouts
        return self._render("check", check=check and check_view(check, readouts[check.readout]), least=LEAST_PAIRS)

    def _drift(self) -> Markup:
        if len(self.state.first.values) == 0 or self.state.beliefs.models[0].link.is_yes_no:
            return Markup()
        return self._render("drift", drift=drift_view(self.state), ramp=RAMP)

    def _progress(self) -> Markup:
        if len(self.state.first.values) == 0:
            return Markup()
        return self._render("progress", chart=progress_chart(self.state), lists=leaders(self.state))

    def _render(self, name: str, **views: object) -> Markup:
        return Markup(TEMPLATES.get_template(f"sections/{name}.html").render(state=self.state, **views))
