"""What is on offer, and items named by id."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from support import unit_rows

import pairbandit as pb

RNG = np.random.default_rng(0)
ARMS = pb.PairArms(pb.Items(unit_rows(4, 2, RNG), list("abcd")), pb.Items(unit_rows(3, 3, RNG), list("xyz")))
SOME = ARMS.restrict(left=[3, 0, 2], right=[0, 2], exclude=[(2, 2), (1, 0)])
PLACES = [(0, 0), (0, 2), (2, 0), (3, 0), (3, 2)]
#: The ids look like rows, but are in another order.
NUMBERED = pb.PairArms(pb.Items(np.eye(3), [2, 0, 1]), pb.Items(np.eye(3), ["2", "0", "1"]))


def places(arms):
    return [tuple(place) for place in np.argwhere(arms.offer.allowed).tolist()]


def test_an_unrestricted_offer_allows_everything():
    offer = ARMS.offer
    assert (offer.shape, offer.restricted, ARMS.dimensions) == ((4, 3), False, (2, 3))
    assert offer.allowed.all() and offer.features[1] is ARMS.right.features


@pytest.mark.parametrize("arms", [SOME, pickle.loads(pickle.dumps(SOME))], ids=["as made", "pickled"])
def test_a_restricted_offer_is_the_same_as_a_table_and_as_lists_and_is_read_only(arms):
    offer = arms.offer
    assert places(arms) == PLACES and len(arms) == 5 and offer.restricted
    assert [part.tolist() for part in (offer.rows, offer.columns, offer.excluded)] == [[0, 2, 3], [0, 2], [8]]
    parts = offer.allowed, offer.rows, offer.columns, offer.excluded, *offer.features
    assert not any(part.flags.writeable for part in parts)


def test_a_cell_is_a_flat_position_in_the_whole_table():
    assert [SOME.offer.pair(cell) for cell in np.flatnonzero(SOME.offer.allowed)] == [ARMS.pair(*p) for p in PLACES]


@pytest.mark.parametrize("cell", [-1, 12])
def test_a_cell_outside_the_table_is_refused(cell):
    with pytest.raises(pb.InvalidInputError):
        ARMS.offer.pair(cell)


@pytest.mark.parametrize("arms", [ARMS, SOME], ids=["whole", "restricted"])
def test_a_random_pair_is_uniform_over_those_on_offer(arms):
    rng = np.random.default_rng(0)
    counts = Counter((pair.left, pair.right) for pair in (arms.random(rng) for _ in range(400 * len(arms))))
    assert sorted(counts) == places(arms) and all(320 < count < 480 for count in counts.values())


def test_a_pair_is_reached_by_ids_rows_or_one_of_each():
    assert ARMS.pair("c", "y") == ARMS.pair(2, "y") == ARMS.pair(np.str_("c"), np.int64(1)) == ARMS.pair(2, 1)


@pytest.mark.parametrize("form", [list, tuple, set, iter, np.array, pd.Series, pd.Categorical])
def test_restrict_takes_ids_in_any_kind_of_list(form):
    assert places(ARMS.restrict(left=form(["d", "a", "c"]), right=["x", 2], exclude=[("c", "z")])) == PLACES


def test_one_id_can_stand_alone_and_an_array_of_ids_can_be_excluded():
    assert places(ARMS.restrict(left="b", exclude=np.array([["b", "x"], ["b", "z"]]))) == [(1, 1)]


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
def test_update_many_learns_the_same_from_ids_as_from_rows(form):
    by_id, by_row = pb.OFUL(0.1), pb.OFUL(0.1)
    by_id.update_many(ARMS, form(["d", "a", "d"]), form(["y", "z", "x"]), [1, 2, 3])
    by_row.update_many(ARMS, [3, 0, 3], [1, 2, 0], [1, 2, 3])
    np.testing.assert_array_equal(by_id.predict(ARMS).mean, by_row.predict(ARMS).mean)


def test_pending_pairs_may_be_named_by_id():
    by_id, by_row = (
        pb.KernelUCB(seed=0).select_batch(ARMS, 10, pending=pending)
        for pending in ([("a", "x"), ("c", 1)], [(0, 0), (2, 1)])
    )
    assert by_id == by_row and ARMS.pair("a", "x") not in by_id and ARMS.pair("c", "y") not in by_id


def test_an_integer_is_always_a_row_and_text_always_an_id():
    pair = NUMBERED.pair(0, "0")
    assert (pair.left, pair.left_id, pair.right) == (0, 2, 1)
    assert places(NUMBERED.restrict(left=[0], right=["0", 0], exclude=[(0, "2")])) == [(0, 1)]
    assert pair not in pb.Uniform(seed=0).select_batch(NUMBERED, 8, pending=[(0, "0")])
    policy = pb.OFUL(0.1)
    policy.update_many(NUMBERED, [0], ["0"], [1.0])
    assert np.argwhere(policy.predict(NUMBERED).mean).tolist() == [[0, 1]]


@pytest.mark.parametrize(
    "call",
    [
        lambda: ARMS.pair("e", "x"),
        lambda: ARMS.restrict(left=["e"]),
        lambda: ARMS.restrict(exclude=[("e", "x")]),
        lambda: pb.OFUL(0.1).update_many(ARMS, ["e"], ["x"], [1.0]),
        lambda: pb.Uniform().select_batch(ARMS, 1, pending=[("e", "x")]),
    ],
)
def test_an_unknown_id_is_named(call):
    with pytest.raises(pb.InvalidInputError, match="no item has the id 'e'"):
        call()


def test_a_missing_id_among_the_excluded_is_refused_rather_than_skipped():
    with pytest.raises(pb.InvalidInputError):
        ARMS.restrict(exclude=[("a", None)])
