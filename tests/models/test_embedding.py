"""The compiled loops of the recommender's model, against plain versions."""

import numpy as np
import pytest
from scipy.stats import norm

import pairbandit as pb
from pairbandit.arms.pair_arms import offered
from pairbandit.models.embedding import model

RNG = np.random.default_rng(0)
DICTIONARIES = [
    {"year": 1900 + 100 * RNG.random(), "tag": [f"t{n % 40}"], "kind": "ab"[n % 2]}
    | ({"rare": n} if n % 11 == 0 else {})
    for n in range(130)
]
VECTORS = RNG.standard_normal((130, 5)) * (RNG.random((130, 5)) < [1, 1, 0.5, 0.1, 0.05])


@pytest.mark.parametrize("half_life", [None, 300])
@pytest.mark.parametrize("features", [DICTIONARIES, VECTORS, None], ids=["dictionaries", "vectors", "ids"])
def test_the_scan_of_a_catalogue_agrees_with_items_taken_one_by_one(features, half_life):
    rng = np.random.default_rng(3)
    users, items = pb.Items(rng.standard_normal((9, 2)), range(9)), pb.Items(features, range(130))
    policy, arms = pb.Recommender(half_life=half_life), pb.PairArms(users, items)
    for columns in (
        np.arange(60),
        rng.integers(60, 125, 20),
        rng.integers(125, size=1200),
    ):
        policy.update_many(arms, rng.integers(9, size=len(columns)), columns, columns % 3 == 0)
        means, variances, _ = policy._model.chances.scores(arms.restrict(left=[2]))
    single = [
        policy._model.chances.scores(offered(users, items, np.array([2]), np.array([item])))[:2] for item in range(130)
    ]
    plain_means, plain_variances = np.reshape(single, (130, 2)).T
    np.testing.assert_allclose(means[0] - means.mean(), plain_means - plain_means.mean(), atol=1e-4)
    np.testing.assert_allclose(variances[0], plain_variances, rtol=1e-3)


def plain_pass(means, variances, results, messages):
    """Expectation propagation with each side's rows written out, in double precision."""
    for number, (rows, weights, middle, reward) in enumerate(results):
        precision = 1 / variances[rows] - messages[number][0]
        shift = means[rows] / variances[rows] - messages[number][1]
        mean, variance, x = shift / precision, 1 / precision, weights[:, None]
        (u, v), (a, b) = ([part.sum(axis=0) for part in np.split(own, [middle])] for own in (x * mean, x**2 * variance))
        score = u[0] + v[0] + u[1:] @ v[1:]
        spread = np.sqrt(1 + a[0] + b[0] + (u**2 * b + v**2 * a + a * b)[1:].sum())
        z = (2 * reward - 1) * score / spread
        ratio = norm.pdf(z) / norm.cdf(z)
        reach = x * np.array([np.append(1, v[1:] if entry < middle else u[1:]) for entry in range(len(rows))])
        means[rows] = mean + variance * reach * (2 * reward - 1) * ratio / spread
        variances[rows] = variance * (1 - variance * reach**2 * ratio * (ratio + z) / spread**2)
        messages[number] = 1 / variances[rows] - precision, means[rows] / variances[rows] - shift


def test_passes_over_a_log_agree_with_plain_expectation_propagation(monkeypatch):
    rng = np.random.default_rng(3)
    arms = pb.PairArms(pb.Items(VECTORS[:20], range(20)), pb.Items(DICTIONARIES[:15], range(15)))
    rows, columns = rng.integers(arms.shape, size=(1000, 2)).T
    before, after = pb.Recommender(), pb.Recommender()
    after.update_many(arms, rows, columns, (rows + columns) % 2)
    monkeypatch.setattr("pairbandit.models.embedding.model.learn_pass", lambda *arguments: np.zeros(1000))
    before.update_many(arms, rows, columns, (rows + columns) % 2)
    training, table = before._model.chances.training_rows, before._model.chances.table
    results = [
        (training.rows[first:last], training.weights[first:last], middle - first, reward)
        for (first, middle, last, _), reward in zip(training.spans[:1000].tolist(), training.feedback["reward"])
    ]
    means, variances = table.posteriors[: len(table)].astype(float).transpose(1, 0, 2)
    messages = [(0, 0)] * 1000
    for _ in range(model._PASSES):
        plain_pass(means, variances, results, messages)
    np.testing.assert_allclose(after._model.chances.table.posteriors[: len(table), 0], means, atol=2e-3)
    np.testing.assert_allclose(after._model.chances.table.posteriors[: len(table), 1], variances, rtol=1e-2)


def test_old_training_rows_are_dropped_and_the_rest_still_teach(monkeypatch):
    monkeypatch.setattr("pairbandit.models.embedding.training_rows._MOST_ENTRIES", 300)
    policy, arms = pb.Recommender(), pb.PairArms(pb.Items(None, range(4)), pb.Items(None, range(4)))
    for step in range(800):
        policy.update(arms.pair(step % 4, step // 4 % 4), step % 2 == step // 4 % 2)
    assert policy._model.chances.training_rows.count <= 100
    assert ((policy.predict(arms).mean > 0.5) == np.equal.outer(np.arange(4) % 2, np.arange(4) % 2)).all()
