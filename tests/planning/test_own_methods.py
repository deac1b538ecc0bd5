"""A user's own surrogate and acquisition function, and the model that is made from a surrogate's draws."""

import numpy as np
import pytest
from lab_screen import FACTORS, TRUTH, measured, run
from scipy.stats import norm

import pairbandit as pb
from pairbandit.models.fitting import fitted


class Linear:
    """Draws of a ridge regression's weights."""

    def __init__(self, weights=None):
        self.weights = weights

    def fit(self, data):
        design = self._design(data.features)
        covariance = np.linalg.inv(design.T @ design / 9 + np.eye(design.shape[1]) / 900)
        return Linear(
            np.random.default_rng(0).multivariate_normal(covariance @ design.T @ data.values / 9, covariance, 60)
        )

    def draws(self, features):
        return self.weights @ self._design(features).T

    def _design(self, features):
        return np.column_stack([np.ones(len(features)), np.log1p(features)])


def probability_of_improvement(means, sds, best):
    return norm.cdf((means - best) / np.maximum(sds, 1e-12))


def test_pending_trials_condition_the_draws_as_they_would_a_gaussian():
    rng = np.random.default_rng(0)
    arms, pairs = pb.PairArms(rng.random((4, 2)), rng.random((5, 2))), rng.integers(4, size=(9, 2))
    data = pb.TrainingData(arms, pairs, rng.random(9), np.zeros(9, np.int8))
    posterior = fitted(Linear(), data).forecast(arms, [arms.pair(1, 2)]).posterior
    posterior.part(np.array([3]), np.array([0, 4])).condition_on(1)
    prior, seen = np.cov(Linear().fit(data).draws(data.features_of(*np.divmod(np.arange(20), 5))).T), [7, 19]
    plain = prior - prior[:, seen] @ np.linalg.solve(
        prior[np.ix_(seen, seen)] + posterior.noise * np.eye(2), prior[seen]
    )
    weights, cells = rng.random((3, 4, 5)), np.arange(20)
    flat = weights.reshape(3, -1)
    assert np.allclose(posterior.covariances(cells), plain) and np.allclose(
        posterior.variances().ravel(), plain.diagonal()
    )
    assert np.allclose(posterior.covariances_with(weights), flat @ plain)
    assert np.allclose(posterior.covariances_of_sums(weights), flat @ plain @ flat.T)
    assert np.allclose(posterior.shifts(cells) @ posterior.shifts(cells).T, prior - plain)


@pytest.mark.parametrize("aim", ["pairs", "each", "general", "selective"])
def test_another_surrogate_plans_answers_and_reports_for_every_aim(start, tmp_path, aim):
    campaign = start(aim=aim, target="XPhos | THF | 100" if aim == "selective" else None, surrogate=Linear())
    plate = run(campaign, 3, wells=24)
    assert plate["predicted"].corr(plate["yield"]) > 0 or plate["yield"].std() < 8
    answer = campaign.answer()
    assert answer["solvent"][0] == "THF" and answer["low"][0] <= answer["predicted"][0] <= answer["high"][0]
    campaign.report(tmp_path / "report.html")
    with pb.Campaign.open(tmp_path / "lab0.db") as usual:
        assert not usual.answer()["predicted"].equals(answer["predicted"])


@pytest.mark.parametrize("aim", ["pairs", "each"])
def test_an_acquisition_function_decides_the_plate(start, aim):
    def next_yields(acquisition):
        campaign = start(aim=aim, repeats=False, acquisition=acquisition)
        campaign.record(TRUTH.sample(40, random_state=0)[[*FACTORS, "yield"]])
        return measured(campaign.suggest(8))["yield"].mean()

    assert next_yields(probability_of_improvement) > TRUTH["yield"].mean() + 10
    assert next_yields(lambda means, sds, best: -means) < TRUTH["yield"].mean() - 10


def test_a_backtest_takes_them_too():
    def mean(**method):
        result = pb.backtest(
            "substrate", FACTORS[1:], table=TRUTH, readouts="yield", budget=24, batch=12, runs=2, **method
        )
        return result.rewards["kernel-ucb"][:, 12:].mean()

    assert mean(surrogate=Linear()) > TRUTH["yield"].mean() > mean(acquisition=lambda means, sds, best: -means)
    with pytest.raises(pb.InvalidInputError, match="only the policy named kernel-ucb"):
        mean(surrogate=Linear(), policies={"mine": lambda seed: pb.KernelUCB(seed=seed)})


class Misshapen(Linear):
    def fit(self, data):
        return self

    def draws(self, features):
        return np.zeros(len(features))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"surrogate": Linear}, "an object with fit"),
        ({"surrogate": Misshapen()}, "at least two rows"),
        ({"acquisition": lambda means, sds, best: means * np.nan}, "a finite value for each pair"),
        ({"acquisition": pb.ExpectedImprovement(), "aim": "general"}, "use the aim pairs or each"),
        ({"acquisition": pb.ExpectedImprovement(), "policy": "uniform"}, "takes no acquisition function"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(start, options, cause):
    with pytest.raises(pb.PairBanditError, match=cause):
        run(start(**options), 2)
