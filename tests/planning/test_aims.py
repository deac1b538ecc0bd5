"""The aims' quick methods, each against a slow and plain one, and the aims of `KernelUCB`."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pairbandit as pb
from pairbandit.acquisition.aims.general import column_contest
from pairbandit.acquisition.filling import Cap, Filling
from pairbandit.acquisition.greedy import fill_lazily
from pairbandit.acquisition.pareto import _Hypervolume, on_pareto_front
from pairbandit.acquisition.score import Score, Shortlist, Term
from pairbandit.acquisition.standing import Field
from pairbandit.acquisition.ucb import LazyUpperConfidenceBound
from pairbandit.models.forecast import Forecast
from pairbandit.models.lazy_table import LazyTable
from pairbandit.offline.losses import hypervolume
from pairbandit.planning.effects import level_sds

POINTS = st.lists(st.tuples(*[st.integers(0, 5)] * 3), min_size=1, max_size=12).map(np.array)


def world(shape=(8, 6), results=20, **options):
    rng, policy = np.random.default_rng(0), pb.KernelUCB(seed=0, **options)
    x, z = rng.standard_normal((shape[0], 2)), rng.standard_normal((shape[1], 2))
    arms, truth = pb.PairArms(x, z), 3 * x[:, :1] + z[:, 0] + x[:, 1:] * z[:, 1]
    rows, columns = np.divmod(rng.choice(truth.size, results, replace=False), shape[1])
    policy.update_many(arms, rows, columns, truth[rows, columns])
    return policy, arms.restrict(exclude=np.column_stack([rows, columns])), truth


def test_filling_lazily_chooses_what_scoring_every_pair_would(monkeypatch):
    monkeypatch.setattr("pairbandit.acquisition.greedy._SMALL", 4)
    policy, arms, _ = world((60, 50))
    filling, posterior, plain = Filling(arms.offer.allowed.copy(), 25), policy._model.posterior_over(arms, ()), []
    fill_lazily(
        LazyUpperConfidenceBound(policy._model.posterior_over(arms, ()), 3.0), filling, np.random.default_rng(0)
    )
    for _ in range(25):
        scores = np.where(arms.offer.allowed, posterior.means + 3 * np.sqrt(posterior.variances()), -np.inf)
        scores.flat[plain] = -np.inf
        plain.append(scores.argmax())
        posterior.condition_on(plain[-1])
    assert filling.chosen == plain


def test_a_batch_that_runs_into_its_caps_is_mended():
    filling = Filling(np.array([[True, True], [True, False]]), 2, [Cap(0, np.arange(2), 1), Cap(1, np.arange(2), 1)])
    filling.take(0, 0)
    assert not filling.wants_more and sorted(filling.completed(np.random.default_rng(0))) == [1, 2]


def test_columns_means_and_effects_have_the_covariance_of_their_pairs():
    policy, arms, _ = world()
    score = Score(policy._planner(arms).terms(arms))
    pairs, means = Shortlist(score, np.arange(48)).covariance, np.tile(np.eye(6), 8) / 8
    np.testing.assert_allclose(
        column_contest(score, np.arange(8), np.arange(6)).field().covariance, means @ pairs @ means.T, atol=1e-8
    )
    effects = (means[:3] + means[3:]) / 2 - 1 / 48
    sds = level_sds(score, 1, np.arange(6) % 3, np.arange(3), of_effects=True)
    np.testing.assert_allclose(sds**2, np.diag(effects @ pairs @ effects.T), atol=1e-8)


def test_the_chances_and_the_gain_of_two_rivals_are_the_closed_forms():
    from scipy.stats import norm

    field, rng = Field(np.array([1.0, 0.0]), np.array([[3.0, 1.0], [1.0, 3.0]])), np.random.default_rng(0)
    best, close = field.chances(1.0, rng, 100_000)
    shares, widths = [0.1, 0.9], np.array([[3.5], [0.85]])
    assert [best[0], close[0]] == pytest.approx(shares @ norm.cdf([0.5, 1.0] / widths), abs=0.005)
    gain = field.gain(np.linalg.cholesky(field.covariance), rng, 100_000)
    assert gain == pytest.approx(2 * (norm.pdf(0.5) - 0.5 * norm.sf(0.5)), abs=0.01)


@given(POINTS)
def test_the_front_and_its_volume_are_those_found_by_counting(points):
    beaten = [((points >= point).all(axis=1) & (points > point).any(axis=1)).any() for point in points]
    assert sorted(map(tuple, points[on_pareto_front(points)])) == sorted(set(map(tuple, points[~np.array(beaten)])))
    assert hypervolume(points) == sum((points > corner).all(axis=1).any() for corner in product(range(5), repeat=3))


def test_the_expected_gain_in_volume_is_that_of_sampled_results():
    rng, is_measured = np.random.default_rng(0), np.array([[True, True, False, False]])
    means, sds = np.array([[4.0, 1, 3, 1], [1, 4, 3, 2]]), np.array([0, 0, 0.5, 1])
    terms = [
        Term(replace(Forecast.known(own[None], sds**2), measured_table=LazyTable.of(is_measured)), 0, 4)
        for own in means
    ]
    volume = _Hypervolume(terms, np.ones((1, 4), bool))
    gains = volume.gains(terms)[0] * np.prod([np.ptp(edges) for edges in volume.edges])
    for cell in (2, 3):
        draws = np.maximum(means[:, cell] + sds[cell] * rng.standard_normal((3000, 2)), 0)
        plain = np.mean([hypervolume(np.vstack([means.T[:2], draw])) - 7 for draw in draws])
        assert gains[cell] == pytest.approx(plain, rel=0.1)


@pytest.mark.parametrize("aim", ["pairs", "each", "general", "selective"])
def test_kernel_ucb_answers_each_aim_and_keeps_it_when_saved(aim, tmp_path):
    policy, arms, truth = world((12, 10), 12, aim=aim, target=3 if aim == "selective" else None)
    for _ in range(4):
        for pair in (batch := policy.select_batch(arms, 10)):
            policy.update(pair, truth[pair.left, pair.right])
        arms = arms.restrict(exclude=batch)
    pb.save(policy, tmp_path / "policy.zip")
    answer = pb.load(tmp_path / "policy.zip").answer(pb.PairArms(arms.left, arms.right))
    if aim == "each":
        assert np.mean(answer["right"] == truth.argmax(axis=1)) > 0.8
    elif aim == "general":
        assert answer["right"][0] == truth.mean(axis=0).argmax()
    else:
        worth = truth.max(axis=1) if aim == "pairs" else truth[:, 3] - np.delete(truth, 3, axis=1).max(axis=1)
        assert worth[answer["left"][0]] > worth.max() - 0.1 * np.ptp(worth)
