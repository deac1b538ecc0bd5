"""Choosing the pairs of a plate, within what the experimenter asks of it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from pairbandit import _checks
from pairbandit._threads import one_thread
from pairbandit._types import Array, OnProgress
from pairbandit.acquisition.batches import BatchRequest
from pairbandit.acquisition.filling import Cap, CapsError, Repeats
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import InvalidInputError, UnsupportedError
from pairbandit.planning.repeats import repeats_on
from pairbandit.planning.search import Wanted, searched
from pairbandit.planning.snapshot import Snapshot
from pairbandit.searchspace.selection import Chosen, by_factor_rows, items_chosen, levels_chosen
from pairbandit.searchspace.space import Attribute, Where

MAX_PLATE, USUAL_PLATE = 5000, 16
#: With `same`, a draft plate of `_DRAFT` pairs shows which levels the policy prefers, and up to `_MOST_TRIES` of those
#: are tried until one fits the caps.
_DRAFT, _MOST_TRIES = 48, 20
#: For every this many pairs of a plate, one level that keeps failing may have one more trial.
_RETRY_EVERY = 24


@dataclass(frozen=True)
class PlateRequest:
    """What the experimenter asks of a plate. `Campaign.suggest` describes the fields.

    Here `count` is the number of distinct pairs. The caps count trials, of which each pair has `replicates`.
    """

    count: int
    replicates: int = 1
    left: Chosen = None
    right: Chosen = None
    where: Where = field(default_factory=dict)
    same: Sequence[str] = ()
    max_per_left: int | None = None
    max_per_right: int | None = None
    max_per: Mapping[str, int] = field(default_factory=dict)

    def pairs_within(self, name: str, trials: int | None) -> int | None:
        """Convert a cap on trials to a cap on pairs. `name` is what an error calls it."""
        return None if trials is None else _checks.whole_number(name, trials, least=self.replicates) // self.replicates


def wanted(state: Snapshot, request: PlateRequest) -> Array:
    """Return the mask of the pairs that the plate may hold."""
    rows, columns = state.space.matching(request.where)
    rows &= items_chosen(state.space, 0, request.left)
    columns &= items_chosen(state.space, 1, request.right)
    return (state.untried() | state.repeatable()) & state.space.once(rows[:, None] & columns)


def shortlisted(state: Snapshot, request: PlateRequest) -> Snapshot:
    """Return the snapshot to plan this plate from, in which each searched side has a shortlist that suits it."""
    if not state.needs_search:
        return state
    with one_thread("blas"):
        found = searched(state, _wanted_for(state, request))
        if not request.same or not wanted(found, request).any():
            return found
        # Few items of a shortlist share an amount. So search again at each setting that a draft plate prefers.
        attributes, free = [found.space.attribute(name) for name in request.same], wanted(found, request)
        draft = _chosen(found, PlateRequest(min(request.count, _DRAFT, int(free.sum()))), free, None, False)
        votes = Counter(zip(*([own.values.ids[n] for n in own.by_item[draft[:, own.axis]]] for own in attributes)))
        for setting, _ in votes.most_common(_MOST_TRIES // 4):
            held = {**request.where, **{name: [level] for name, level in zip(request.same, setting)}}
            found = searched(state, _wanted_for(state, replace(request, where=held)))
            if np.count_nonzero(wanted(found, request) & found.free()) >= request.count:
                break
        return found


def _wanted_for(state: Snapshot, request: PlateRequest) -> Wanted:
    space, options = state.space, [own.copy() for own in state.options]
    limits = [by_factor_rows(space, request.where)] if request.where else []
    items = space.matching(request.where)
    for axis, chosen in enumerate((request.left, request.right)):
        if chosen is None or not space.sides[axis].is_searched:
            items[axis] &= items_chosen(space, axis, chosen)
            continue
        levels = levels_chosen(space, axis, chosen)
        if len({place for place, _ in levels}) == 1 or isinstance(chosen, Mapping):
            limits.append({place: [row for own, row in levels if own == place] for place, _ in levels})
    for place, rows in (entry for limit in limits for entry in limit.items()):
        options[place] &= np.isin(np.arange(len(options[place])), rows)
    is_spread = request.max_per or request.max_per_left or request.max_per_right or min(space.shape) == 1
    return Wanted(options, items, request.count * 3 if is_spread else 0, is_for_a_plate=True)


def planned_pairs(state: Snapshot, request: PlateRequest, on_progress: OnProgress | None = None) -> Array:
    """Choose the next plate's pairs, each as (left row, right row). A searched side needs its shortlist first."""
    candidates = wanted(state, request)
    if (left := np.count_nonzero(candidates & state.free())) < request.count:
        cause = "recorded, pending, forbidden, or of items that are retired or not chosen"
        cause += ", or break a constraint" * bool(state.space.constraints)
        raise InvalidInputError(
            f"only {left:,} {state.space.noun}s are left to suggest, not {request.count:,}; the others are {cause}"
            + f". Ask for {left * request.replicates:,} trials or fewer" * bool(left),
            *["count"] * bool(left),
        )
    # A plate takes thousands of small products. On a busy machine, threads that wait for each other are far slower.
    with one_thread("blas"):
        if state.failing:
            with suppress(InvalidInputError):  # the plate may not be possible without them
                safe = _avoiding_failures(state, candidates, request.count)
                return _within_request(state, request, safe, on_progress)
        return _within_request(state, request, candidates, on_progress)


def _avoiding_failures(state: Snapshot, candidates: Array, count: int) -> Array:
    """Remove from `candidates` the pairs that have failed or have a level that keeps failing.

    A few such levels keep one pair as a second chance, and more pairs stay if the plate could not be filled otherwise.
    """
    rng, safe = np.random.default_rng(state.seed), candidates & state.eligible()
    others = candidates & ~safe
    for level in rng.permutation(len(state.failing))[: max(count // _RETRY_EVERY, 1)]:
        axis, items = state.failing[level]
        rows, columns = np.nonzero((others.T if axis else others)[items])
        for place in rng.permutation(len(rows))[:1]:
            (safe.T if axis else safe)[items[rows[place]], columns[place]] = True
    if (lacking := count - np.count_nonzero(safe)) > 0:
        safe.flat[rng.choice(np.flatnonzero(candidates & ~safe), lacking, replace=False)] = True
    return safe


def _within_request(state: Snapshot, request: PlateRequest, candidates: Array, on_progress: OnProgress | None) -> Array:
    if not request.same:
        return _chosen(state, request, candidates, on_progress)
    failure = f"no level of {' and '.join(request.same)} has {request.count:,} {state.space.noun}s left to suggest"
    for _, held in zip(range(_MOST_TRIES), _held_constant(state, request, candidates)):
        try:
            return _chosen(state, request, held, on_progress)
        except CapsError as error:
            failure = f"with the same {' and '.join(request.same)} throughout, {error}"
    raise InvalidInputError(failure, argument="where")


def _held_constant(state: Snapshot, request: PlateRequest, candidates: Array) -> Iterator[Array]:
    """Yield the mask of candidates for each setting of the `same` factors that has enough of them for the plate.

    The settings that an unconstrained draft plate uses most come first.
    """
    attributes = [state.space.attribute(name) for name in request.same]
    rows, columns = (_settings(attributes, axis, size) for axis, size in enumerate(candidates.shape))
    room = np.array(
        [np.bincount(columns, candidates[rows == setting].sum(axis=0)) for setting in range(rows.max() + 1)]
    )
    fits = room >= request.count
    if fits.any():
        loose = PlateRequest(min(request.count, _DRAFT))
        draft = _chosen(state, loose, candidates & fits[np.ix_(rows, columns)], None)
        votes = Counter(zip(rows[draft[:, 0]].tolist(), columns[draft[:, 1]].tolist()))
        others = [(i, j) for i, j in np.argwhere(fits)[: 2 * _MOST_TRIES].tolist() if (i, j) not in votes]
        for i, j in [*(setting for setting, _ in votes.most_common()), *others]:
            yield candidates & (rows == i)[:, None] & (columns == j)


def _settings(attributes: Sequence[Attribute], axis: int, size: int) -> Array:
    """Number the items of one side, so that those which agree on all these attributes share a number."""
    labels = [np.zeros(size, int), *(attribute.by_item for attribute in attributes if attribute.axis == axis)]
    return np.unique(np.column_stack(labels), axis=0, return_inverse=True)[1].ravel()


def _chosen(
    state: Snapshot, request: PlateRequest, candidates: Array, on_progress: OnProgress | None, may_repeat: bool = True
) -> Array:
    """Let the planner, or the baseline policy, choose the plate from `candidates`."""
    # Any aim but the plain one also needs the posterior of pairs that are not free, so it keeps every active item.
    space, rng = state.space, np.random.default_rng(state.seed)
    is_plain = state.question.is_plain(space.readouts) and space.has_sides and state.method.acquisition is None
    is_plain = is_plain or state.method.baseline is not None
    kept = [np.flatnonzero(candidates.any(axis=1 - axis) if is_plain else state.active[axis]) for axis in (0, 1)]
    candidates, repeats = _apart_from_repeats(state, candidates, request.count, rng, may_repeat)
    if space.symmetric and not state.method.baseline:
        kept, candidates = [np.union1d(*kept)] * 2, candidates | candidates.T
        repeats = repeats and repeats._replace(cells=repeats.cells | repeats.cells.T)
    arms, pending = _offering(state.space.arms, kept[0], kept[1], candidates), list(map(tuple, state.pending.tolist()))
    limits = {name: request.pairs_within(name, getattr(request, name)) for name in ("max_per_left", "max_per_right")}
    caps = []
    for name, most in request.max_per.items():
        attribute = state.space.attribute(name)
        labels = attribute.by_item[kept[attribute.axis]]
        caps.append(Cap(attribute.axis, labels, request.pairs_within(f"the cap on {name}", most) or 0))
    if state.method.baseline:
        if caps:
            raise UnsupportedError("this campaign's policy cannot cap a factor's levels; the policy kernel-ucb can")
        chosen = state.trained().select_batch(arms, request.count, pending=pending, **limits)
        return np.array([(pair.left, pair.right) for pair in chosen])
    count = request.count - (repeats.size if repeats else 0)
    batch = BatchRequest.checked(arms, count, pending, limits["max_per_left"], limits["max_per_right"])
    eligible = None if is_plain else state.eligible()[np.ix_(*kept)]
    repeats = repeats and repeats._replace(cells=repeats.cells[np.ix_(*kept)])
    cells = state.fits.planner(arms).batch(batch, rng, eligible, caps, on_progress, repeats, _untried(state, kept[1]))
    return np.column_stack(space.in_order(*np.divmod(cells, candidates.shape[1])))


def _untried(state: Snapshot, columns: Array) -> Array | None:
    """Return these settings' levels of each factor that is no amount, with -1 for any that is run or pending."""
    if state.space.has_sides or state.method.acquisition is not None:
        return None
    side, used = state.space.sides[1], np.append(state.run_pairs[:, 1], state.pending[:, 1])
    rows = [
        np.where(np.isin(levels[columns], levels[used]), -1, levels[columns])
        for factor, levels in zip(side.factors, side.levels.T)
        if not factor.is_amount
    ]
    return np.array(rows) if rows and np.max(rows) >= 0 else None


def _apart_from_repeats(
    state: Snapshot, candidates: Array, count: int, rng: np.random.Generator, may_repeat: bool
) -> tuple[Array, Repeats | None]:
    """Split the free pairs into those that fill most of the plate, and measured ones for a few wells of repeats."""
    if state.history.repeats is not None:
        return candidates, None
    untried = candidates & state.untried()
    measured, others = candidates & ~untried, int(np.count_nonzero(untried))
    if others == 0:
        return candidates, None
    is_sparing = not state.space.has_sides
    size = min(repeats_on(count, state.noisiness, state.may_vary, is_sparing, rng), count - 1) * may_repeat
    size = min(max(size, count - others), int(np.count_nonzero(measured)))
    return untried, Repeats(measured, size) if size else None


def _offering(arms: PairArms, rows: Array, columns: Array, candidates: Array) -> PairArms:
    i, j = np.nonzero(~candidates[np.ix_(rows, columns)])
    return arms.restrict(left=rows, right=columns, exclude=np.column_stack([rows[i], columns[j]]))
