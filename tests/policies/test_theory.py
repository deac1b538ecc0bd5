"""What the paper and its sources claim of each part."""

import itertools
import math

import numpy as np
import plain
import pytest
from support import unit_rows

import pairbandit as pb
from pairbandit.arms.alternating import best_upper_bound_on_spheres
from pairbandit.models.density_matrix import loss_estimate, mirror_step
from pairbandit.models.ridge.completion import burer_monteiro, optspace
from pairbandit.models.ridge.designs import g_optimal_design


def distances_to(points, covering):
    return np.sqrt(np.maximum(np.sum(covering**2, 1) - 2 * points @ covering.T + np.sum(points**2, 1)[:, None], 0))


@pytest.mark.parametrize("kind", [pb.BallArms, pb.SphereArms])
@pytest.mark.parametrize(("d", "epsilon"), [(1, 0.1), (2, 0.05), (2, 0.5), (3, 0.2), (4, 0.4), (5, 0.5)])
def test_a_covering_reaches_every_point_and_is_small(kind, d, epsilon):
    rng, covering = np.random.default_rng(d), pb.cover(kind(d, 1), epsilon).left.features
    points = unit_rows(1000, d, rng) * (np.minimum(rng.uniform(0, 2, (1000, 1)), 1) if kind is pb.BallArms else 1)
    assert distances_to(points, covering).min(axis=1).max() <= epsilon + 1e-7
    assert len(covering) <= (3 / epsilon) ** d
    assert np.linalg.norm(covering, axis=1).max() <= 1 + 1e-12


def test_a_finite_set_is_covered_by_some_of_its_own_items():
    points = unit_rows(500, 2, np.random.default_rng(0))
    kept = points[pb.cover(pb.PairArms(points, [[1.0]]), 0.2).offer.rows]
    assert len(kept) < 35 and distances_to(points, kept).min(axis=1).max() <= 0.2


@pytest.mark.parametrize(("rank", "epsilon"), [(1, 0.1), (2, 0.2)])
def test_matrices_of_a_rank_are_covered_to_three_epsilon(rank, epsilon):
    arms = pb.MatrixArms.of_rank(2, 2, rank)
    covering, policy = pb.cover(arms, epsilon).matrices, pb.Uniform(seed=0)
    for _ in range(20):
        assert np.linalg.norm(covering - policy.select(arms).matrix, axis=(1, 2)).min() <= 3 * epsilon


def test_a_covering_past_the_limit_names_its_size_an_epsilon_that_fits_and_ro_ucb():
    with pytest.raises(pb.TooLargeError, match=r"has \S+ arms.*epsilon=\S+ fits.*RankOracleUCB") as refusal:
        pb.EpsilonFALB(0.1, 10_000).select(pb.BallArms(3, 3))
    assert len(pb.cover(pb.BallArms(3, 3), float(str(refusal.value).split("epsilon=")[2].split()[0]))) <= 10**8


def share_of_runs_where(holds, make, rounds=150):
    held = []
    for seed in range(30):
        problem, policy = pb.problems.Finite(2, 3, 1, 6, 6, noise=0.1, seed=seed), make(seed)
        held.append(True)
        for part in range(10):
            pb.run(policy, problem, rounds // 10, seed=100 * seed + part)
            held[-1] &= holds(policy, problem, plain.features_of(problem.arms(0)))
    return np.mean(held)


@pytest.mark.parametrize("make", [pb.OFUL, lambda noise, **rest: pb.RankOracleUCB(1, noise, 150, **rest)])
def test_the_confidence_set_holds_theta(make):
    def holds(policy, problem, features):
        error = (policy.estimate - problem.theta).ravel()
        return error @ policy.gram @ error <= policy.radius**2

    assert share_of_runs_where(holds, lambda seed: make(0.1, delta=0.1, seed=seed)) >= 0.9
    assert share_of_runs_where(holds, lambda seed: make(0.1, delta=0.1, exploration=0.02, seed=seed)) < 0.5


def test_sup_lin_ucb_s_bounds_hold_at_every_level_and_the_best_arm_survives():
    def holds(policy, problem, features):
        base, means = policy._base, features @ problem.theta.ravel()
        beta = base.beta(36 * 1000 * math.log(1000))
        widths = [beta * np.sum(features @ level.inverse * features, 1) ** 0.5 for level in base.levels]
        bounded = all((abs(features @ level.theta - means) <= w).all() for level, w in zip(base.levels, widths))
        return bounded and all(survivors.mask.flat[means.argmax()] for survivors in base._descent[1])

    assert share_of_runs_where(holds, lambda seed: pb.EpsilonFALB(0.1, 1000, 1e-6, delta=0.1, seed=seed), 1000) >= 0.9


@pytest.mark.parametrize("base", ["spectral", "g-optimal"])
def test_the_best_arm_survives_elimination(base):
    sizes = []

    def holds(policy, problem, features):
        sizes.append(len(policy._base.active))
        return (features @ problem.theta.ravel()).argmax() in policy._base.active

    assert share_of_runs_where(holds, lambda seed: pb.EpsilonFALB(0.1, 1100, 1e-6, base, 0.1, seed=seed), 1100) >= 0.9
    assert min(sizes) < 36


@pytest.mark.parametrize(("items", "span"), [(9, 12), (2, 8)])
def test_the_g_optimal_design_reaches_the_kiefer_wolfowitz_value(items, span):
    rng = np.random.default_rng(0)
    arms = pb.PairArms(unit_rows(items, 3, rng), unit_rows(8, 4, rng))
    support, weights, _ = g_optimal_design(*arms.offer.features, np.arange(len(arms)))
    features = plain.features_of(arms)
    inverse = np.linalg.pinv(features[support].T * weights @ features[support], 1e-10)
    assert weights.sum() == pytest.approx(1)
    assert span - 1e-6 <= np.sum(features @ inverse * features, 1).max() <= 1.02 * span


def as_matrix(entry, vectors, i, j):
    product = np.outer(vectors[i], vectors[j])
    return entry * (product if i == j else product + product.T)


def test_the_pca_estimate_is_unbiased_by_enumeration():
    rng = np.random.default_rng(0)
    vectors, weights, loss = np.linalg.qr(rng.normal(size=(4, 4)))[0], rng.dirichlet(np.ones(4)), rng.random((4, 4))
    loss, expected = loss + loss.T, np.zeros((4, 4))
    for i, j, sign in itertools.product(range(4), range(4), (-1, 1)):
        w = vectors[i] if i == j else (vectors[i] + sign * vectors[j]) / math.sqrt(2)
        expected += (
            weights[i] * weights[j] / 2 * as_matrix(loss_estimate(weights, i, j, sign, w @ loss @ w), vectors, i, j)
        )
    np.testing.assert_allclose(expected, loss, atol=1e-12)


def test_the_sparse_pca_update_equals_the_full_matrix_update():
    from scipy.optimize import brentq

    rng, values, vectors, full = np.random.default_rng(0), np.full(5, 5.0), np.eye(5), 5 * np.eye(5)
    for _ in range(300):
        (i, j), change = rng.integers(5, size=2), 3 * rng.standard_normal()
        full += as_matrix(change, vectors, i, j)
        spectrum = np.linalg.eigvalsh(full)
        shift = brentq(lambda s, a=spectrum - spectrum[0]: np.sum(1 / (a + s)) - 1, 0.5, 6, xtol=1e-14)
        full += (shift - spectrum[0]) * np.eye(5)
        mirror_step(values, vectors, i, j, change)
    np.testing.assert_allclose(vectors.T * values @ vectors, full, atol=1e-8)


@pytest.mark.parametrize("complete", [optspace, lambda *known: burer_monteiro(*known, 0.0, np.random.default_rng(0))])
def test_completion_recovers_a_noiseless_matrix(complete):
    rng = np.random.default_rng(0)
    matrix, seen = rng.standard_normal((14, 2)) @ rng.standard_normal((2, 11)), rng.random((14, 11)) < 0.7
    np.testing.assert_allclose(complete(matrix * seen, seen, 2), matrix, atol=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_continuous_maximisation_matches_a_fine_grid(seed):
    rng, angles = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 600)
    theta, pulls = 0.3 * rng.standard_normal((2, 2)), rng.standard_normal((seed % 5, 4))
    inverse, circle = np.linalg.inv(np.eye(4) + pulls.T @ pulls), np.column_stack([np.cos(angles), np.sin(angles)])
    features = np.vstack([np.kron(*best_upper_bound_on_spheres(theta, inverse, 1.0, rng)), np.kron(circle, circle)])
    scores = features @ theta.ravel() + np.sum(features @ inverse * features, 1) ** 0.5
    assert scores[0] >= scores[1:].max() - 1e-4


def test_bounds_have_the_exponents_of_the_tables():
    def exponent(bound):
        return math.log2(float(bound(16)) / float(bound(8)))

    assert exponent(lambda d: pb.bounds.oful(d, d, 100)) == pytest.approx(2)
    assert exponent(lambda d: pb.bounds.estr(d, d, 1, 100)) == pytest.approx(1.5)
    assert exponent(lambda r: pb.bounds.low_estr(20, 20, r, 100)) == pytest.approx(0.5)
    assert exponent(lambda d: pb.bounds.epsilon_falb(d, d, 100)) == pytest.approx(1.5)
    assert exponent(lambda d: pb.bounds.bandit_pca(d, 100)) == pytest.approx(1.5)
    assert exponent(lambda d: pb.bounds.lower_bound(d, 2, 100)) == pytest.approx(1)
    assert pb.bounds.oful(2, 2, 9).is_rate and not pb.bounds.phase_elimination(2, 2, 9, 4, 0.1).is_rate


@pytest.mark.parametrize(("radius", "expected"), [(None, 2.21), ("authors", 1.26)])
def test_ro_ucb_s_radius_on_the_paper_s_task(radius, expected):
    policy = pb.RankOracleUCB(1, 0.01, 10_000, delta=0.2, radius=radius)
    policy.select(pb.PairArms(np.eye(8), np.eye(8)))
    assert policy.radius == pytest.approx(expected, abs=0.005)
