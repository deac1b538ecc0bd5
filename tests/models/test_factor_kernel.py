"""The kernel between settings, and the mirrored model of pairs from one list, against plain formulas."""

import numpy as np

import pairbandit as pb
from pairbandit.models.gp.covariance import Points
from pairbandit.models.gp.factor_kernel import FactorGeometry, FactorKernel, FactorLikelihood

GEOMETRY = FactorGeometry([1, 3, 1], [True, False, True])
LOGS = np.log([0.1, 0.3, 0.8, 0.5, 2.0, 0.7, 4.0])


def settings(count, rng):
    features = np.hstack(
        [
            rng.random((count, 1)),
            rng.normal(size=(4, 3))[rng.integers(4, size=count)],
            rng.integers(3, size=(count, 1)) / 2,
        ]
    )
    return Points(GEOMETRY.place(features), np.arange(count))


def kernel_at(logs):
    odds, *weights = np.exp(logs)
    return FactorKernel(GEOMETRY, np.array(weights), odds / (1 + odds))


def plain(points, logs):
    own, lengthscales, odds = np.exp(logs[0]) / (1 + np.exp(logs[0])), np.exp(logs[1:4]), np.exp(logs[4:])
    table = np.ones((len(points), len(points)))
    for i, j in np.ndindex(table.shape):
        for block, lengthscale, t in zip(points.blocks, lengthscales, odds / (1 + odds)):
            r = 5**0.5 * np.linalg.norm(block[i] - block[j]) / lengthscale
            table[i, j] *= 1 - t + t * (1 + r + r * r / 3) * np.exp(-r)
    return (1 - own) * table + own * np.eye(len(points))


def test_the_kernel_is_the_plain_product():
    points = settings(40, np.random.default_rng(0))
    assert np.allclose(kernel_at(LOGS)(points, points), plain(points, LOGS))
    assert np.allclose(kernel_at(LOGS)(points[:3], points), plain(points, LOGS)[:3])


def test_the_slopes_are_those_of_the_plain_kernel():
    rng = np.random.default_rng(1)
    points, rows, slope = settings(12, rng), rng.integers(12, size=15), rng.normal(size=(15, 15))
    likelihood = FactorLikelihood(points, rows)
    assert np.allclose(likelihood.covariance(kernel_at(LOGS)), plain(points, LOGS)[np.ix_(rows, rows)])
    changes = [(plain(points, LOGS + step) - plain(points, LOGS - step)) / 2e-5 for step in 1e-5 * np.eye(7)]
    expected = [np.sum(slope * change[np.ix_(rows, rows)]) for change in changes]
    assert np.allclose(likelihood.slopes(kernel_at(LOGS), slope), expected, atol=1e-5)


def test_mirrored_results_give_the_means_of_a_symmetric_process_and_an_honest_cross_validation():
    rng = np.random.default_rng(2)
    items = pb.Items(rng.normal(size=(9, 2)), list("abcdefghi"))
    arms, pairs = pb.PairArms(items, items), np.argwhere(np.triu(np.ones((9, 9)), 1))[rng.permutation(36)[:20]]
    values = items.features[pairs, 0].sum(axis=1) + rng.normal(size=20)
    model = pb.GaussianProcess().fit(pb.TrainingData(arms, pairs, values, np.zeros(20, np.int8), symmetric=True))
    process = model.process()
    points = model.log.sides[0].points(items)
    kernel, k = process.kernel, process.kernel.left(points, points)

    def symmetric(first, second):
        """The covariance of f(a, b) + f(b, a), over 2."""
        (a, b), (c, d) = first.T, second.T
        same = (a[:, None] == c) & (b[:, None] == d)
        straight, crossed = kernel.combined(k[a][:, c], k[b][:, d]), kernel.combined(k[a][:, d], k[b][:, c])
        return straight + crossed + kernel.own * same

    gram, standardised = symmetric(pairs, pairs) + kernel.noise * np.eye(20), (values - process.centre) / process.unit
    every = np.argwhere(np.triu(np.ones((9, 9)), 1))
    means = model.posterior_over(arms, ()).means
    assert np.allclose(means[*every.T], symmetric(every, pairs) @ np.linalg.solve(gram, standardised), atol=1e-5)
    assert np.allclose(means, means.T)
    inverse = np.linalg.inv(gram)
    left_out = values - process.unit * (inverse @ standardised) / inverse.diagonal()
    assert np.allclose(model.residuals().expected.mean, left_out, atol=1e-4)
