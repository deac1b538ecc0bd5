import numpy as np
import pytest
from support import screen

import pairbandit as pb
from pairbandit.models.kernel import fitting
from pairbandit.models.kernel.exact import ExactPosterior
from pairbandit.models.kernel.iterative import SampledPosterior
from pairbandit.models.kernel.promises import Promises


def trained(shape, count, units=1.0):
    rng, policy = np.random.default_rng(0), pb.KernelUCB(seed=0)
    x, z = rng.standard_normal((shape[0], 2)), rng.standard_normal((shape[1], 3))
    means = 50 + 10 * np.sin(x[:, :1]) * z[:, 0] + 5 * z[:, 1]
    arms, rows, columns = pb.PairArms(x * units, z), *(rng.integers(n, size=count) for n in shape)
    policy.update_many(arms, rows, columns, units * (means[rows, columns] + 2 * rng.standard_normal(count)))
    return policy, arms, means


def parts(policy, arms):
    model = policy._model.process()
    return (
        model.kernel,
        model.observed,
        *(log.points(s) for log, s in zip(policy._model.log.sides, (arms.left, arms.right))),
    )


def plain_posterior(policy, arms):
    """The mean and covariance of all pairs, from every single result."""
    (kernel, _, left, right), model, log = parts(policy, arms), policy._model.process(), policy._model.log
    on_left, on_right = kernel.left(left, left), kernel.right(right, right)
    by_left, by_right = np.kron(on_left, np.ones_like(on_right)), np.kron(np.ones_like(on_left), on_right)
    prior = 1 + kernel.left_effect * by_left + kernel.right_effect * by_right + kernel.interaction * by_left * by_right
    rows, columns = (
        [items.identities.tolist().index(identity) for identity in side.identities[places]]
        for items, side, places in zip((left, right), log.sides, log.places.T)
    )
    cells = np.ravel_multi_index((rows, columns), arms.shape)
    gain = prior[:, cells] @ np.linalg.inv(prior[np.ix_(cells, cells)] + kernel.noise * np.eye(len(cells)))
    return gain @ (log.rewards - model.centre) / model.unit, prior - gain @ prior[cells]


@pytest.mark.parametrize("shape", [(12, 7), (7, 12)])
@pytest.mark.parametrize("listed_work", [0, 1e9], ids=["by-rows", "listed"])
def test_the_table_equals_the_plain_gaussian_process_also_with_promised_results(shape, listed_work, monkeypatch):
    monkeypatch.setattr("pairbandit.models.kernel.exact._LISTED_WORK", listed_work)
    policy, arms, _ = trained(shape, 40)
    (kernel, evidence, left, right), (means, covariance) = parts(policy, arms), plain_posterior(policy, arms)
    table = ExactPosterior(kernel, evidence).view(left, right, Promises())
    np.testing.assert_allclose(table.means.ravel(), means, atol=1e-6)
    weights = np.random.default_rng(1).random((3, *shape))
    for row, column in [(0, 0), (0, 3), (5, 3), (6, 6)]:
        np.testing.assert_allclose(table.variances().ravel(), covariance.diagonal(), atol=1e-6)
        np.testing.assert_allclose(table.covariances(np.arange(len(means))), covariance, atol=1e-6)
        np.testing.assert_allclose(table.covariances_with(weights), weights.reshape(3, -1) @ covariance, atol=1e-6)
        table.expect(cell := row * shape[1] + column)
        covariance -= np.outer(covariance[cell], covariance[cell]) / (covariance[cell, cell] + kernel.noise)


def test_the_scalable_posterior_is_close_to_the_exact_one():
    policy, arms, _ = trained((40, 30), 400)
    kernel, evidence, left, right = parts(policy, arms)
    exact, sampled = (
        kind(kernel, evidence).view(left, right, Promises()) for kind in (ExactPosterior, SampledPosterior)
    )
    assert np.std(sampled.means - exact.means) < 0.2 * np.sqrt(exact.variances()).mean()
    assert np.median(np.sqrt(sampled.variances() / exact.variances())) == pytest.approx(1, abs=0.15)


def test_the_likelihood_s_slope_equals_finite_differences():
    policy, arms, _ = trained((8, 7), 50)
    geometries = [side.geometry for side in policy._model.log.sides]
    likelihood, logs = fitting.Likelihood(parts(policy, arms)[1], geometries), fitting._prior_medians(geometries)

    def at(point):
        return likelihood.loss_and_slope(fitting._kernel_at(point, geometries))

    differences = [(at(logs + step)[0] - at(logs - step)[0]) / 2e-5 for step in 1e-5 * np.eye(len(logs))]
    np.testing.assert_allclose(at(logs)[1], differences, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("shape", "count"), [((30, 20), 250), ((90, 70), 4000)], ids=["exact", "scalable"])
def test_predictions_are_calibrated_in_the_reward_s_units(shape, count):
    policy, arms, means = trained(shape, count)
    guess = policy.predict(arms)
    assert guess.noise_sd == pytest.approx(2, rel=0.25)
    assert np.std(guess.mean - means) < 0.25 * means.std() and np.mean(abs(guess.mean - means) < 2 * guess.sd) > 0.85
    assert np.mean([means[pair.left, pair.right] for pair in policy.select_batch(arms, 8)]) > np.quantile(means, 0.9)


def test_units_change_nothing_but_the_units():
    (usual, arms, _), (changed, large, _) = trained((12, 9), 50), trained((12, 9), 50, 1e6)
    np.testing.assert_allclose(changed.predict(large).mean / 1e6, usual.predict(arms).mean, rtol=1e-4)


def test_without_features_it_spreads_its_first_batch_and_then_learns_the_items():
    arms, policy = pb.PairArms(pb.Items(None, list("abcdef")), pb.Items(None, range(6))), pb.KernelUCB(seed=0)
    first = policy.select_batch(arms, 12)
    assert sorted(pair.left for pair in first) == sorted(pair.right for pair in first) == sorted([*range(6)] * 2)
    for pair in first:
        policy.update(pair, 10.0 * (pair.left_id == "c"))
    assert policy.select(arms.restrict(exclude=first)).left_id == "c"


def test_it_finds_several_times_uniform_s_hits_on_a_real_screen():
    result = pb.backtest(*screen("deoxyfluorination"), budget=96, runs=3)
    assert result.hits("kernel-ucb").sum() > 2.5 * result.hits("uniform").sum()
