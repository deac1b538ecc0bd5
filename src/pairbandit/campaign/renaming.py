"""Renaming the parts of a campaign, and removing a level or a readout on which nothing depends."""

import json
from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pairbandit._text import nearest_hint
from pairbandit.campaign.plates import forecast_headers
from pairbandit.campaign.policy import check_suits
from pairbandit.campaign.spaces import load_question, load_space, save_question, save_space
from pairbandit.campaign.store import Store
from pairbandit.errors import InvalidInputError
from pairbandit.ingest.crossed import check_names
from pairbandit.ingest.values import unit_of
from pairbandit.searchspace.factors import Factor
from pairbandit.searchspace.listing import listed
from pairbandit.searchspace.question import Question
from pairbandit.searchspace.readouts import Readout
from pairbandit.searchspace.sampling import check_satisfiable
from pairbandit.searchspace.space import Space
from pairbandit.tables.layout import folded


def rename(store: Store, old: str, new: str, factor: str | None) -> None:
    """Rename a level of `factor` or, without one, a factor, a readout or a related screen."""
    space, new = load_space(store), new.strip()
    if not new:
        raise InvalidInputError("give the new name", argument="new")
    if factor is not None:
        place = _place_of(factor, [own.name for own in space.factors], "factor")
        own = _listed_factor(space, place)
        return _save_renamed_level(
            store, space, space.with_factor(place, own.with_level_renamed(own.index.row(old), new)), place
        )
    related = list(store.related_counts())
    place = _place_of(old, [*space.names, *related], "factor, readout or related screen")
    if place >= len(space.names):
        if new in related and new != old:
            raise InvalidInputError(f"there is already a related screen named {new!r}", argument="new")
        return store.rename_related(related[place - len(space.names)], new)
    if place < len(space.factors):
        changed = space.with_factor(place, space.factors[place].called(new))
    else:
        changed = _with_readout_renamed(space, index := place - len(space.factors), new)
        _rename_forecasts(store, index, space.readouts[index].name, new)
    check_names([[own.name for own in side.factors] for side in changed.sides], changed.readouts)
    save_space(store, changed)


def remove(store: Store, name: str, factor: str | None) -> None:
    """Remove a level of `factor` or, without one, a readout. The levels or readouts after it are renumbered."""
    space = load_space(store)
    if factor is None:
        _remove_readout(store, space, _place_of(name, [own.name for own in space.readouts], "readout"))
    else:
        place = _place_of(factor, [own.name for own in space.factors], "factor")
        _remove_level(store, space, place, _listed_factor(space, place).index.row(name))
    store.configure(removals=store.removals() + 1)


def _remove_readout(store: Store, space: Space, index: int) -> None:
    name, kept = space.readouts[index].name, [own for place, own in enumerate(space.readouts) if place != index]
    if store.has_readings_of(index):
        raise InvalidInputError(f"{name} has results, so it stays; give it the weight 0, and it no longer counts")
    if not any(own != index for own in space.learned) or (index == 0 and 1 not in space.learned):
        raise InvalidInputError(f"a campaign starts with a readout that is measured, so rename {name} instead")
    changed, asked = replace(space, readouts=kept), load_question(store)
    question = Question.checked(changed, asked.aim, asked.threshold, asked.target)
    if asked.threshold is not None and Question().roles(space.readouts)[index].weight:
        raise InvalidInputError(f"the aim's threshold is for {name}; change the aim first")
    check_suits(store.setting("policy"), changed, question)
    save_question(
        store, asked if _tolerance_meaning(asked, space.readouts) == _tolerance_meaning(asked, kept) else question
    )
    store.remove_readout(index)
    save_space(store, changed)


def _tolerance_meaning(question: Question, readouts: Sequence[Readout]) -> tuple[str, list[str]]:
    """Return the kind of tolerance and the objectives' names, which together fix what a tolerance means."""
    kind, objectives = question.tolerance_kind(readouts)
    return kind, [readouts[index].name for index in objectives]


def _listed_factor(space: Space, place: int) -> Factor:
    if (factor := space.factors[place]).range:
        raise InvalidInputError(
            f"{factor.name} is a range, whose values cannot be renamed or removed; retire some instead"
        )
    return factor


def _remove_level(store: Store, space: Space, place: int, row: int) -> None:
    factor, (axis, labels) = space.factors[place], space.labels[place]
    side, gone = space.sides[axis], np.flatnonzero(labels == row).tolist()
    target, places = load_question(store).target, [0, 1] if space.symmetric else [place]
    names = [space.sides[space.labels[own][0]].name for own in places]
    if any(store.uses_items(name, gone) for name in names):
        raise InvalidInputError(f"{factor.ids[row]} has trials or results, so it stays; retire it instead")
    is_last = factor.offered[row] and factor.offered.sum() <= len(places)
    if is_last or (axis == 1 and target in side.ids[gone]):
        cause = f"the only level of {factor.name}" if is_last else "the aim's target"
        raise InvalidInputError(f"{factor.ids[row]} is {cause}, so it stays")
    levels = np.delete(side.levels, gone, axis=0)
    column = levels[:, place - space.places(axis).start]
    column -= column > row

    def moved(own: int, level: Any) -> tuple[int, Any]:
        return own, level - 1 if own in places and isinstance(level, int) and level > row else level

    combinations, removed = store.forbidden_levels(), {(own, row) for own in places}
    store.set_forbidden_levels(combinations, False)
    kept = (combination for combination in combinations if removed.isdisjoint(combination))
    store.set_forbidden_levels((tuple(moved(*own) for own in combination) for combination in kept), True)
    retired = [moved(*own) for own in store.retired() if own not in removed]
    for name, own in zip(names, places):
        store.remove_items(name, gone)
        store.clear_levels(own)
    unlisted = frozenset(own - bisect(gone, own) for own in side.unlisted.difference(gone))
    space = space.with_side(axis, replace(side, levels=levels, unlisted=unlisted))
    space = listed(space.with_factor(place, factor.without_level(row)))
    check_satisfiable(space)
    save_space(store, space)
    store.set_retired(retired, True)


def _save_renamed_level(store: Store, before: Space, space: Space, place: int) -> None:
    """Store a space in which a level of the factor at `place` was renamed, keeping retirements and the aim's target."""
    retired, question = store.retired(), load_question(store)
    for own in (0, 1) if space.symmetric else (place,):
        store.clear_levels(own)
    save_space(store, listed(space))
    store.set_retired(retired, True)
    if question.target is not None:
        target = space.sides[1].ids[before.sides[1].index.row(question.target)]
        save_question(store, replace(question, target=str(target)))


def _with_readout_renamed(space: Space, index: int, name: str) -> Space:
    readouts, unit = list(space.readouts), unit_of(space.readouts[index])
    readouts[index] = replace(readouts[index], name=name)
    if unit and unit_of(replace(readouts[index], unit=None)) not in ("", unit):
        raise InvalidInputError(f"its results are in {unit}, so its name cannot give another unit", argument="new")
    readouts[index] = replace(readouts[index], unit=readouts[index].unit or unit or None)
    changed = replace(space, readouts=readouts)
    check_names([[own.name for own in side.factors] for side in space.sides], readouts)
    if changed.learned != space.learned:
        raise InvalidInputError(
            "a readout that is named after a column of a factor's table takes its values from there, "
            "so this name would change what it is",
            argument="new",
        )
    return changed


def _rename_forecasts(store: Store, index: int, old: str, new: str) -> None:
    headers = dict(zip(forecast_headers(index, old), forecast_headers(index, new)))
    store.set_forecasts(
        (json.dumps({headers.get(key, key): value for key, value in json.loads(trial.forecasts).items()}), trial.id)
        for trial in store.trials()
    )


def _place_of(name: str, names: Sequence[str], kind: str) -> int:
    if folded(str(name)) not in map(folded, names):
        raise InvalidInputError(f"there is no {kind} {name!r}{nearest_hint(str(name), names)}")
    return list(map(folded, names)).index(folded(str(name)))
