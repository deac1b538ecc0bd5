import copy

import numpy as np
import pytest
from support import unit_rows

import pairbandit as pb
from pairbandit.models.low_rank.model import LowRankModel
from pairbandit.models.results import Results


def teach(model, arms, rewards, count, rng):
    rows, columns = rng.integers(arms.shape, size=(count, 2)).T
    model.learn_many(Results(arms, rows, columns, rewards(rows, columns)), rng)
    for row, column in zip(rows[:20], columns[:20]):
        model.learn(arms.pair(row, column), float(rewards(np.array([row]), np.array([column]))[0]), None, rng)
        model.sample(arms, rng)


def readings(sample):
    rng, cells = np.random.default_rng(0), np.arange(30)
    return sample.table(), sample.at(cells), sample.top(5, cells[:3], rng), sample.best(rng).to_dict()


@pytest.mark.parametrize("kind", ["bilinear", "with departures", "with a far reward", "clicks"])
def test_a_sample_does_not_change_when_its_model_goes_on(kind):
    rng = np.random.default_rng(0)
    arms, more = (pb.PairArms(unit_rows(size, 3, rng) * size, unit_rows(size, 3, rng)) for size in (6, 90))
    means = rng.standard_normal((90, 90)) * (kind == "with departures")
    means[:6, :6] += arms.left.features @ arms.right.features.T / 6

    def rewards(rows, columns):
        noise = rng.standard_normal(len(rows))
        return 1.0 * (noise < means[rows, columns]) if kind == "clicks" else means[rows, columns] + 0.05 * noise

    model = LowRankModel(arms.dimensions, kind == "clicks", None)
    teach(model, arms, rewards, 200, rng)
    if kind == "with a far reward":
        model.learn(arms.pair(1, 1), 1e6, None, rng)
    # Twins, of which one is first read only afterwards, so that nothing it has cached can hide a change.
    read = copy.deepcopy(model).sample(arms, np.random.default_rng(1))
    unread = model.sample(arms, np.random.default_rng(1))
    before = copy.deepcopy(readings(read))
    read.table()[:] = 0
    teach(model, arms, rewards, 50, rng)
    teach(model, more, rewards, 9000, rng)  # new scales for the items, and more pairs than its table holds
    np.testing.assert_equal(readings(unread), before)
    np.testing.assert_equal(readings(read), before)
    assert not np.allclose(model.sample(arms, rng).table(), before[0])
