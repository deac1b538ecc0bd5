"""The kernel model's quick algebra, against the plain Gaussian process of every single result and standard."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import pairbandit as pb
from pairbandit.models.gp import fitting
from pairbandit.models.gp.iterative import SampledPosterior
from pairbandit.models.gp.model import GaussianProcessModel
from pairbandit.models.gp.noise import repeats_loss, with_noise
from pairbandit.models.gp.plates import Contrasts, Standards, standards_loss
from pairbandit.models.gp.process import Assay
from pairbandit.models.lazy_table import LazyTable
from pairbandit.models.results import Results


class World:
    """Noisy results with repeats, on five plates that drift. The last plate has no standards."""

    def __init__(self, shape=(12, 7), count=60, noise=None):
        rng = np.random.default_rng(0)
        x, z = rng.standard_normal((shape[0], 2)), rng.standard_normal((shape[1], 3))
        truth = 50 + 10 * np.sin(x[:, :1]) * z[:, 0] + 5 * z[:, 1] + 2 * rng.standard_normal(shape)
        self.arms, self.cells = pb.PairArms(x, z), rng.integers(truth.size, size=count)
        self.plates, self.offsets = np.arange(count) % 5, 6 * rng.standard_normal(5)
        values = truth.flat[self.cells] + self.offsets[self.plates] + 2 * rng.standard_normal(count)
        plates, samples = np.divmod(np.arange(8), 2)
        standards = Standards(plates, samples, 20 + 40 * samples + self.offsets[plates] + rng.standard_normal(8))
        self.model = GaussianProcessModel((2, 3), assay=Assay(self.plates, standards, noise))
        self.model.log.add(Results(self.arms, *np.divmod(self.cells, shape[1]), values))
        self.process, self.sides = self.model.process(), self.model._points(self.arms)
        self.values = (values - self.process.centre) / self.process.unit

    def prior(self, kernel):
        """The covariance of all pairs and then the five offsets, and of the results and then the standards."""
        left, right = kernel.left(self.sides[0], self.sides[0]), kernel.right(self.sides[1], self.sides[1])
        by_left, by_right = np.kron(left, np.ones_like(right)), np.kron(np.ones_like(left), right)
        size, contrasts = len(by_left), self.process.observed.contrasts
        hidden = kernel.plate * np.eye(size + 5)
        hidden[:size, :size] = 1 + kernel.left_effect * by_left + kernel.right_effect * by_right
        hidden[:size, :size] += kernel.interaction * by_left * by_right + kernel.own * np.eye(size)
        design = np.eye(size + 5)[self.cells] + np.eye(size + 5)[size + self.plates]
        design = np.vstack([design, contrasts.directions.T @ np.eye(size + 5)[size + contrasts.plates]])
        noise = np.append(np.full(len(self.cells), kernel.noise), contrasts.variances)
        return hidden, design, design @ hidden @ design.T + np.diag(noise), np.append(self.values, contrasts.estimates)

    def posterior(self):
        hidden, design, covariance, seen = self.prior(self.process.kernel)
        gain = hidden @ design.T @ np.linalg.inv(covariance)
        return gain @ seen, hidden - gain @ design @ hidden

    def loss(self, kernel):
        *_, covariance, seen = self.prior(kernel)
        return -multivariate_normal.logpdf(seen, cov=covariance)


@pytest.mark.parametrize("shape", [(12, 7), (7, 12)])
@pytest.mark.parametrize("listed_work", [0, 1e9], ids=["by-rows", "listed"])
def test_the_table_equals_the_plain_gaussian_process_also_with_pending_trials(shape, listed_work, monkeypatch):
    monkeypatch.setattr("pairbandit.models.gp.table_covariance._LISTED_WORK", listed_work)
    world = World(shape)
    (means, covariance), cells = world.posterior(), np.arange(84)
    posterior = world.model.posterior_over(world.arms, ())
    np.testing.assert_allclose(world.process.offsets[world.process.rows], means[84:][world.plates], atol=1e-6)
    np.testing.assert_allclose(posterior.means.ravel(), means[:84], atol=1e-6)
    weights, before = np.random.default_rng(1).random((3, *shape)), covariance[:84, :84]
    sums, covariance = weights.reshape(3, -1), before.copy()
    for step, cell in enumerate([0, 3, int(world.cells[0]), 3, *range(40, 70)]):
        if step < 5 or step == 33:
            np.testing.assert_allclose(posterior.variances().ravel(), covariance.diagonal(), atol=1e-5)
            np.testing.assert_allclose(posterior.covariances(cells), covariance, atol=1e-5)
            np.testing.assert_allclose(posterior.covariances_with(weights), sums @ covariance, atol=1e-4)
            np.testing.assert_allclose(posterior.covariances_of_sums(weights), sums @ covariance @ sums.T, atol=1e-3)
            np.testing.assert_allclose(
                posterior.shifts(cells) @ posterior.shifts(cells).T, before - covariance, atol=1e-5
            )
            np.testing.assert_allclose(posterior.shifts_of_sums(weights), sums @ posterior.shifts(cells), atol=1e-6)
        posterior.condition_on(cell)
        covariance -= np.outer(covariance[cell], covariance[cell]) / (covariance[cell, cell] + posterior.noise)


def test_the_scalable_posterior_is_close_to_the_exact_one():
    world = World((40, 30), 400)
    exact = world.model.posterior_over(world.arms, ())
    sampled = SampledPosterior(world.process.kernel, world.process.observed)
    usual_sd = np.sqrt(exact.variances_before_pending()).mean()
    assert np.std(sampled.means(*world.sides, sampled.weights) - exact.means) < 0.2 * usual_sd
    ratios = np.sqrt(sampled.variances(*world.sides) / exact.variances_before_pending())
    assert [np.median(ratios), np.median(ratios.flat[world.cells])] == pytest.approx([1, 1], abs=0.15)


@pytest.mark.parametrize("options", [{}, {"known_noise": 0.1}, {"fits_noise": True, "fits_plates": True}])
def test_the_likelihood_and_its_slope_are_the_plain_ones(options):
    world = World()
    weights = fitting.Hyperparameters([side.geometry for side in world.model.log.sides], **options)
    likelihood, logs = fitting.Likelihood(world.process.observed, weights), weights.prior()[0]
    kernel = weights.kernel_at(logs)
    slope = likelihood.loss_and_slope(kernel)[1]
    slope[-1] += standards_loss(kernel.plate, world.process.observed.contrasts)[1]
    losses = [
        [world.loss(weights.kernel_at(logs + way * step)) for way in (1, -1)] for step in 1e-5 * np.eye(len(logs))
    ]
    np.testing.assert_allclose(slope, np.subtract(*np.transpose(losses)) / 2e-5, rtol=1e-4, atol=1e-4)


def test_the_likelihood_of_each_split_of_the_nugget_is_the_plain_one():
    world = World()
    kernel = world.process.kernel
    noises = kernel.nugget * np.array([0.05, 0.3, 0.6, 0.95])
    plain = [world.loss(with_noise(kernel, noise)) for noise in noises]
    np.testing.assert_allclose(np.diff(repeats_loss(kernel, world.process.observed, noises)), np.diff(plain), atol=1e-4)


def test_each_result_is_forecast_as_a_refit_without_its_pair_would():
    world = World()
    *_, covariance, seen = world.prior(world.process.kernel)
    for result, cell in enumerate(world.cells):
        others = np.append(world.cells != cell, np.ones(len(seen) - len(world.cells), bool))
        gain = np.linalg.solve(covariance[np.ix_(others, others)], covariance[others, result])
        plain = gain @ seen[others], covariance[result, result] - gain @ covariance[others, result]
        assert [part[result] for part in world.process.left_out] == pytest.approx(plain, abs=1e-5)


def test_standards_measure_the_differences_between_plates_whatever_their_own_levels():
    plates, samples = np.array([3, 3, 7, 7, 9, 11]), np.array([0, 1, 0, 1, 1, 2])
    contrasts = Contrasts.of(Standards(plates, samples, np.array([10.0, 90, 14, 94, 87, 50])), 2.0)
    offsets = 2.0 * contrasts.directions @ contrasts.estimates
    assert offsets[:3] - offsets[0] == pytest.approx([0, 4, -3]) and offsets[3] == pytest.approx(0)


def test_sampled_offsets_have_their_covariance():
    world, rng = World(), np.random.default_rng(0)
    offsets = world.process.observed.offsets(replace(world.process.kernel, plate=1.0))
    draws, weights = np.array([offsets.sampled_errors(rng) for _ in range(3000)]), rng.random(len(offsets.means))
    np.testing.assert_allclose(np.cov(draws.T), offsets.covariance(), atol=0.08)
    np.testing.assert_allclose(offsets.times(weights), offsets.covariance() @ weights)


def test_a_large_table_gives_in_blocks_what_it_gives_whole(monkeypatch):
    monkeypatch.setattr("pairbandit.models.lazy_table._BLOCK_SIDE", 4)
    table = np.arange(70.0).reshape(7, 10)
    lazy, rows, columns = LazyTable(table.shape, lambda i, j: table[np.ix_(i, j)]), np.arange(6, 0, -1), np.arange(2, 9)
    assert (lazy.at(np.array([69, 3, 3, 41])) == [69, 3, 3, 41]).all() and "whole" not in vars(lazy)
    assert (lazy.part(rows, columns).whole == table[np.ix_(rows, columns)]).all() and (lazy.whole == table).all()
