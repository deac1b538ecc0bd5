"""Censored, bounded and yes/no results, against plain sampling."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pairbandit as pb
from pairbandit._types import ABOVE, BELOW, EXACT
from pairbandit.models.gp.covariance import Cells
from pairbandit.models.gp.model import GaussianProcessModel
from pairbandit.models.links import Link
from pairbandit.models.results import Results

NORMALS = np.random.default_rng(0).standard_normal(400_000)


@given(st.floats(-3, 3), st.floats(0.05, 3), st.sampled_from([Link(0, 1), Link(-1), Link(high=2), Link(0, 1, True)]))
def test_a_link_s_moments_are_those_of_sampled_results(mean, sd, link):
    moments, results = link.moments(np.array([mean]), np.array([sd**2])), link.reported(mean + sd * NORMALS)
    assert [moments.mean[0], moments.variance[0]] == pytest.approx([results.mean(), results.var()], abs=0.02, rel=0.02)
    assert moments.slope[0] * sd == pytest.approx(np.mean((results - results.mean()) * NORMALS), abs=0.02)


def test_the_posterior_with_limits_is_that_of_the_draws_which_keep_them():
    rng = np.random.default_rng(0)
    arms, model = pb.PairArms(rng.standard_normal((3, 2)), rng.standard_normal((3, 2))), GaussianProcessModel((2, 2))
    cells, values = np.array([0, 1, 2, 4, 5, 5, 7]), np.array([1.0, 2.0, 0.5, 0.5, 0.5, 0.5, 1.5])
    censoring = np.array([EXACT, EXACT, BELOW, BELOW, BELOW, BELOW, ABOVE])
    model.log.add(Results(arms, *np.divmod(cells, 3), values, None, censoring))
    process, guess = model.process(), model.predict_table(arms)
    everything = Cells(*model._points(arms), *np.divmod(np.arange(9), 3))
    prior, noise = process.kernel.between(everything, everything), process.kernel.noise
    limits = (values - process.centre) / process.unit
    gain = prior[:, :2] @ np.linalg.inv(prior[:2, :2] + noise * np.eye(2))
    draws = rng.multivariate_normal(gain @ limits[:2], prior - gain @ prior[:2], 2_000_000)
    beyond = draws[:, cells[2:]] + np.sqrt(noise) * rng.standard_normal((len(draws), 5)) - limits[2:]
    kept = process.centre + process.unit * draws[(beyond[:, :4] < 0).all(axis=1) & (beyond[:, 4] > 0)]
    assert len(kept) > 1000
    np.testing.assert_allclose((guess.mean.ravel() - kept.mean(axis=0)) / kept.std(axis=0), 0, atol=0.1)
    np.testing.assert_allclose(guess.sd.ravel(), kept.std(axis=0), rtol=0.1)
