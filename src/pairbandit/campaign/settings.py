"""Changing a campaign's aim, readouts and related screens, with checks that each change suits the rest."""

from dataclasses import replace

import numpy as np

from pairbandit._text import nearest_hint
from pairbandit.campaign.policy import check_suits, require_kernel
from pairbandit.campaign.spaces import load_question, load_space, save_question, save_space
from pairbandit.campaign.store import Store
from pairbandit.errors import InvalidInputError
from pairbandit.ingest.crossed import check_known, check_names
from pairbandit.ingest.exports import Chosen, Earlier
from pairbandit.ingest.headers import split_header, stem
from pairbandit.ingest.measurements import Measurements
from pairbandit.ingest.values import unit_of
from pairbandit.searchspace.findings import Findings
from pairbandit.searchspace.question import Question
from pairbandit.searchspace.readouts import Readout, check_goal, parsed_readout
from pairbandit.searchspace.space import Space
from pairbandit.tables.layout import folded

_CHOICES_KEPT = 40


def start(store: Store, space: Space, nd: str | None) -> None:
    """Store a new campaign's search space, with `nd` as the meaning of n.d. for each readout that it suits.

    A readout that states its own meaning keeps it.
    """
    readouts = [
        replace(own, nd=nd) if own.nd is None and (nd != "zero" or own.can_be_zero or len(space.readouts) == 1) else own
        for own in space.readouts
    ]
    save_space(store, replace(space, readouts=readouts))


def set_aim(store: Store, asked: Question) -> None:
    _set_question(store, load_space(store), asked)


def set_tolerance(store: Store, tolerance: float | None) -> None:
    save_question(store, load_question(store).within(tolerance, load_space(store).readouts))


def set_readout(store: Store, given: Readout | str) -> list[str]:
    """Add a readout, or change the one of that name. Return any warnings."""
    space, question = load_space(store), load_question(store)
    stated = {"name": given.name} if isinstance(given, Readout) else parsed_readout(given)
    readouts = list(space.readouts)
    if (index := _place_of(stated["name"], space)) is None:
        readouts.append(given if isinstance(given, Readout) else Readout(**stated))
        check_goal(readouts[-1])
    else:
        old = readouts[index]
        if isinstance(given, Readout):
            check_goal(given)
        readouts[index] = replace(given if isinstance(given, Readout) else old, **stated | {"name": old.name})
        if readouts[index].unit is None:  # the stored results are still in the old one
            readouts[index] = replace(readouts[index], unit=old.unit)
        readouts[index] = replace(readouts[index], unit=readouts[index].unit or None)
        if old.nd != "zero" or readouts[index].can_be_zero:  # keep the meaning of n.d., which is asked for once
            readouts[index] = replace(readouts[index], nd=readouts[index].nd or old.nd)
        _check_stored_values(store, index, old, readouts[index])
    check_names([[factor.name for factor in side.factors] for side in space.sides], readouts)
    warnings = []
    if question.tolerance is not None and question.tolerance_kind(readouts) != question.tolerance_kind(space.readouts):
        warnings.append(
            f"the tolerance of {question.tolerance:g} would now mean something else, so it is the usual one"
        )
        question = replace(question, tolerance=None)
    space = replace(space, readouts=readouts)
    check_known(space)
    _set_question(store, space, question)
    save_space(store, space)
    if index is None and (notes := [title for _, title in store.notes() if stem(title) == stem(stated["name"])]):
        warnings.append(
            f"{notes[0]!r} was kept as a note, and notes are not results; record its table again to bring it in"
        )
    return warnings


def keep_as_read(store: Store, space: Space, table: Measurements) -> list[str]:
    """Store for later tables what n.d. was taken to mean, and the unit of a readout that had none. Return warnings."""
    readouts, warnings = list(space.readouts), []
    for index, (unit, _, nd) in table.as_read.items():
        readouts[index] = replace(readouts[index], nd=nd or readouts[index].nd)
        name, own = readouts[index].name, unit_of(readouts[index])
        if unit and own and unit != own:
            raise InvalidInputError(f"the unit of {name} changed to {own} as {table.name} was read; record it again")
        if unit and not own and not np.isnan(table.values.rewards[:, index]).all():
            readouts[index] = replace(readouts[index], unit=unit)
            if unit != "%" and any(row.readout == index and row.value is not None for row in store.results()):
                warnings.append(f"the earlier results of {name} had no unit, and are taken to be in {unit} too")
    if readouts != list(space.readouts):
        save_space(store, replace(space, readouts=readouts))
    return warnings


def remember_blocks(store: Store, chosen: Chosen, recording: int | None) -> None:
    """Store a choice of blocks for later exports of the same layout. It lapses if its recording is undone."""
    choices = [[chosen.layout, readout, number, recording] for readout, number in chosen.numbers.items()]
    store.configure(blocks=[*store.optional_setting("blocks", []), *choices][-_CHOICES_KEPT:])


def earlier_blocks(store: Store) -> list[Earlier]:
    """Return the last choice of block for each layout and readout, oldest first."""
    standing, latest = {None, *store.recordings()}, dict[object, Earlier]()
    for layout, readout, number, recording in store.optional_setting("blocks", []):
        if recording in standing:
            latest.pop(key := (tuple(layout), readout), None)
            latest[key] = Earlier(layout, readout, number)
    return list(latest.values())


def set_related(store: Store, name: str, findings: Findings | None) -> int:
    """Store a related screen or, if `findings` is None, remove it. Return its number of results."""
    known = store.related_counts()
    if findings is None:
        if name not in known:
            raise InvalidInputError(f"there is no related screen {name!r}{nearest_hint(name, known)}")
        store.set_related(name, ())
        return known[name]
    require_kernel(store.setting("policy"), "use a related screen")
    if len(findings.values) == 0:
        raise InvalidInputError(f"{name} has no result for this campaign's levels")
    store.set_related(name, np.column_stack(findings[:4]).tolist())
    return len(findings.values)


def measured_readout(name: str, space: Space) -> int:
    """Return the index of the measured readout of this name."""
    if (index := _place_of(name, space)) is None or index not in space.learned:
        names = ", ".join(space.readouts[own].name for own in space.learned)
        raise InvalidInputError(f"no measured readout is named {name!r}; they are {names}", argument="readout")
    return index


def _place_of(name: str, space: Space) -> int | None:
    """Return the index of the readout of this name, or None. The name may leave out the readout's unit."""
    names = [readout.name for readout in space.readouts]
    places = [index for index, own in enumerate(names) if folded(own) == folded(name)]
    if not places and not split_header(name)[1]:
        places = [index for index, own in enumerate(names) if stem(own) == stem(name)]
    return places[0] if len(places) == 1 else None


def _set_question(store: Store, space: Space, asked: Question) -> None:
    """Check that a question suits the space and the policy, and store it."""
    question = Question.checked(space, asked.aim, asked.threshold, asked.target).within(asked.tolerance, space.readouts)
    check_suits(store.setting("policy"), space, question)
    save_question(store, question)


def _check_stored_values(store: Store, index: int, old: Readout, new: Readout) -> None:
    values = store.values_ever(index)
    if values and unit_of(old) and unit_of(new) and unit_of(old) != unit_of(new):
        raise InvalidInputError(
            f"the results of {old.name} are stored in {unit_of(old)}, so its unit cannot change; "
            "if that unit was a slip, clear it first",
            argument="unit",
        )
    if values and new.scale == "log" and min(values) <= 0:
        raise InvalidInputError(
            f"{old.name} cannot be on the log scale, as it has the result {min(values):g}; "
            "undo that recording, and record a limit such as <0.1 in its place",
            argument="scale",
        )
