"""Setting a campaign's aim, its readouts and its related screens, each only to what suits the rest."""

from dataclasses import replace

import numpy as np

from pairbandit._text import nearest_hint
from pairbandit.campaign.policy import check_suits, require_kernel
from pairbandit.campaign.spaces import load_question, load_space, save_question, save_space
from pairbandit.campaign.store import Store
from pairbandit.errors import InvalidInputError
from pairbandit.screens.beliefs import Findings
from pairbandit.screens.crossed import check_known, check_names
from pairbandit.screens.question import Question
from pairbandit.screens.readouts import Readout, parsed_readout
from pairbandit.screens.space import Space
from pairbandit.tables.layout import folded


def start(store: Store, space: Space, aim: str, threshold: float | None, target: str | None) -> None:
    save_space(store, space)
    _ask(store, space, aim, threshold, target)


def set_aim(store: Store, aim: str, threshold: float | None, target: str | None) -> None:
    _ask(store, load_space(store), aim, threshold, target)


def set_readout(store: Store, given: Readout | str) -> None:
    space, question = load_space(store), load_question(store)
    stated = {"name": given.name} if isinstance(given, Readout) else parsed_readout(given)
    readouts, names = list(space.readouts), [folded(readout.name) for readout in space.readouts]
    if (name := folded(stated["name"])) not in names:
        readouts.append(given if isinstance(given, Readout) else Readout(**stated))
    else:
        index = names.index(name)
        old = readouts[index]
        readouts[index] = replace(given if isinstance(given, Readout) else old, **stated | {"name": old.name})
        _check_stored_values(store, index, old, readouts[index])
    check_names([[factor.name for factor in side.factors] for side in space.sides], readouts)
    space = replace(space, readouts=readouts, named=space.named or len(readouts) > 1)
    check_known(space)
    _ask(store, space, question.aim, question.threshold, question.target)
    save_space(store, space)


def set_related(store: Store, name: str, findings: Findings | None) -> int:
    """With no findings, it is removed."""
    known = store.related_counts()
    if findings is None:
        if name not in known:
            raise InvalidInputError(f"there is no related screen {name!r}{nearest_hint(name, known)}")
        store.set_related(name, ())
        return known[name]
    require_kernel(store.setting("policy"), "use a related screen")
    if len(findings.values) == 0:
        raise InvalidInputError(f"{name} has no result for this campaign's levels")
    store.set_related(name, np.column_stack(findings).tolist())
    return len(findings.values)


def _ask(store: Store, space: Space, aim: str, threshold: float | None, target: str | None) -> None:
    question = Question.checked(space, aim, threshold, target)
    check_suits(store.setting("policy"), space, question)
    save_question(store, question)


def _check_stored_values(store: Store, index: int, old: Readout, new: Readout) -> None:
    values = store.values_ever(index)
    if values and old.unit and new.unit and old.unit != new.unit:
        raise InvalidInputError(f"the results of {old.name} are stored in {old.unit}, so its unit cannot change")
    if values and new.scale == "log" and min(values) <= 0:
        raise InvalidInputError(
            f"{old.name} cannot be on the log scale, as it has the result {min(values):g}; "
            "undo that recording, and record a limit such as <0.1 in its place"
        )
