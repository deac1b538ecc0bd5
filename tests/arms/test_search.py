"""Pruned searches and matchings, against brute force."""

import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import unit_rows

import pairbandit as pb
from pairbandit.arms.factored_search import FactoredTable, top_cells
from pairbandit.arms.matching import Caps, best_matching, most_that_fit
from pairbandit.arms.table_search import ALL_ALLOWED, TIED, best_upper_bound
from pairbandit.arms.ties import tied_best

SEEDS = st.integers(0, 10**6)
FACTORS = {
    "gaussian": lambda n, rng: rng.standard_normal((n, 3)),
    "equal norms": lambda n, rng: unit_rows(n, 3, rng),
    "many ties": lambda n, rng: rng.integers(-1, 2, (n, 3)).astype(float),
    "heavy tails": lambda n, rng: rng.standard_cauchy((n, 2)),
    "lopsided": lambda n, rng: rng.standard_normal((n, 8)) * 10 ** rng.uniform(-3, 3, 8),
    "dependent": lambda n, rng: rng.standard_normal((n, 2)) @ rng.standard_normal((2, 6)),
    "all zero": lambda n, rng: np.zeros((n, 4)),
    "rank zero": lambda n, rng: np.zeros((n, 0)),
}


def sides(kind, shape, effects, rng):
    left, right = (FACTORS[kind](n, rng) for n in shape)
    return FactoredTable(effects * rng.standard_normal(shape[0]), left, effects * rng.standard_normal(shape[1]), right)


@pytest.mark.parametrize("kind", FACTORS)
@given(SEEDS, st.sampled_from([(300, 270), (20, 2000), (1, 500)]), st.sampled_from([1, 7, 200]), st.booleans())
def test_the_pruned_search_finds_the_best_cells(kind, seed, shape, count, effects):
    rng = np.random.default_rng(seed)
    table = sides(kind, shape, effects, rng)
    scores = (table.left @ table.right.T + table.left_effects[:, None] + table.right_effects).ravel()
    excluded = np.sort(np.argsort(-scores)[: seed % 4 * 90 : 2])
    cells = top_cells(table, count, excluded, rng)
    assert len(set(cells.tolist()) - set(excluded.tolist())) == count
    expected = np.sort(np.delete(scores, excluded))[::-1][:count]
    np.testing.assert_allclose(scores[cells], expected, atol=1e-8 * abs(scores).max())


def test_ties_in_the_pruned_search_go_to_any_item():
    rng = np.random.default_rng(0)
    table = sides("all zero", (300, 300), False, rng)
    rows = [top_cells(table, 1, np.empty(0, int), rng)[0] // 300 for _ in range(100)]
    assert len(set(rows)) > 60 and 120 < np.mean(rows) < 180


@pytest.mark.parametrize("shape", [(5, 9), (9, 5), (1, 40), (250, 200)])
def test_thompson_plays_the_best_pair_of_its_sample(shape):
    problem, policy = (
        pb.problems.Finite(3, 4, 2, *shape, 0.3, offset=1, seed=0),
        pb.LowRankThompson(half_life=1e9, seed=0),
    )
    arms = problem.arms(0)
    for _ in range(60):
        pair, posterior = policy.select(arms), policy._model._posterior
        left, right = (frame.place(side) for frame, side in zip(posterior.frames, arms.offer.features))
        values = left @ posterior.chain.terms.matrix(1.0) @ right.T
        assert values[pair.left, pair.right] >= values.max() - 1e-7
        policy.update(pair, problem.mean_reward(pair))


def within(cells, width, per_row, per_column):
    rows, columns = Counter(cell // width for cell in cells), Counter(cell % width for cell in cells)
    return max(rows.values()) <= per_row and max(columns.values()) <= per_column


@given(SEEDS, st.sampled_from([(3, 4), (4, 3)]), st.integers(1, 3), st.integers(1, 3))
def test_a_capped_batch_is_the_best_of_all_batches(seed, shape, per_row, per_column):
    rng = np.random.default_rng(seed)
    scores = np.where(rng.random(shape) < 0.25, -np.inf, rng.integers(-5, 5, shape))
    caps, allowed = Caps(np.full(shape[0], per_row), np.full(shape[1], per_column)), np.flatnonzero(scores > -np.inf)
    fitting = 0
    for count in range(1, 10):
        batches = [b for b in itertools.combinations(allowed, count) if within(b, shape[1], per_row, per_column)]
        if batches:
            fitting, cells = count, best_matching(scores, count, caps, rng)
            assert tuple(sorted(cells)) in batches
            assert scores.flat[cells].sum() == max(scores.flat[list(batch)].sum() for batch in batches)
    assert most_that_fit(scores > -np.inf, caps) == fitting


def test_a_large_matching_of_low_rank_scores_is_optimal():
    from scipy.optimize import linear_sum_assignment

    rng = np.random.default_rng(0)
    scores = rng.standard_normal((400, 2)) @ rng.standard_normal((2, 400))
    cells = best_matching(scores, 400, Caps(np.ones(400, int), np.ones(400, int)), rng)
    assert scores.flat[cells].sum() == pytest.approx(scores[linear_sum_assignment(scores, maximize=True)].sum())


@pytest.mark.parametrize("policy", [pb.LowRankThompson, pb.KernelUCB])
def test_caps_that_cannot_be_met_say_how_many_pairs_fit(policy):
    with pytest.raises(pb.InvalidInputError, match="3"):
        policy().select_batch(pb.PairArms(np.eye(3), np.eye(5)), 4, max_per_left=1)


@pytest.mark.parametrize("kind", ["gaussian", "equal norms", "many ties", "all zero"])
@given(SEEDS, st.sampled_from([(300, 270), (9, 7), (1, 500)]), st.sampled_from([0.0, 0.1, 10.0]), st.booleans())
def test_the_upper_bound_search_skips_no_best_cell(kind, seed, shape, radius, masked):
    rng = np.random.default_rng(seed)
    left, right = (FACTORS[kind](n, rng) for n in shape)
    theta, variances = np.eye(left.shape[1]), rng.integers(3, size=shape).astype(float)
    allowed = rng.random(shape) < 0.5 if masked else np.ones(shape, bool)
    allowed[-1, -1] = True
    expected = tied_best(np.where(allowed, left @ right.T + radius * np.sqrt(variances), -np.inf))
    scores = np.full(variances.size, 1e9)  # left over from an earlier round
    cell = best_upper_bound(left, right, theta.ravel(), variances, radius, allowed if masked else ALL_ALLOWED, scores)
    assert (tied_best(scores).tolist() if cell == TIED else [cell]) == expected.tolist()


@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_large_matching_with_a_cap_on_one_side_is_optimal(is_transposed):
    from scipy.optimize import linear_sum_assignment

    rng = np.random.default_rng(0)
    scores = rng.standard_normal((300, 2)) @ rng.standard_normal((2, 90))
    copies, caps = scores.repeat(4, axis=1), (np.ones(300, int), np.full(90, 4))
    table, caps = (scores.T.copy(), caps[::-1]) if is_transposed else (scores, caps)
    best = copies[linear_sum_assignment(copies, maximize=True)].sum()
    assert table.flat[best_matching(table, 300, Caps(*caps), rng)].sum() == pytest.approx(best)
