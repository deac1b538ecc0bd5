"""Geweke's joint-distribution test (2004) of the low-rank sampler.

Start at a draw from the prior, and then alternate between drawing rewards given the state and moving the chain given
those rewards. If every move keeps the posterior, the state is still a draw from the prior. Many short chains stand
for Geweke's long one, so that their ends are independent and the standard errors are exact.
"""

from functools import cache

import numpy as np
import pytest

from pairbandit.models.low_rank import moves
from pairbandit.models.low_rank.chain import Chain, Likelihood
from pairbandit.models.low_rank.conditional import PRIOR_NOISE
from pairbandit.models.low_rank.moments import Moments
from pairbandit.models.low_rank.terms import FIRST_PRODUCT, LEFT_EFFECT, OFFSET, RIGHT_EFFECT

D1, D2, UNIT, OFFSET_SCALE = 3, 4, 2.5, 1.5
CHAINS, ROUNDS, HALF_SWEEPS = 1500, 3, 35
#: Among some 25 statistics, a sound sampler is this many standard errors off once in 600 seeds.
LIMIT = 4.0
NOISES = pytest.mark.parametrize("noise", ["learned", "known"])

# Few pairs, so that the rewards leave the rank in doubt; with repeats, from which to learn the noise.
RNG = np.random.default_rng(0)
XS, ZS = (np.tile(np.column_stack([np.ones(3), RNG.standard_normal((3, d)) / d**0.5]), (3, 1)) for d in (D1, D2))
KNOWN_SDS = np.linspace(0.3, 1.0, len(XS))


def from_prior(noise, rng, rank_odds=moves.RANK_ODDS, offset_odds=moves.OFFSET_ODDS, effect_odds=moves.EFFECT_ODDS):
    chain = Chain(D1, D2)
    rank_weights = np.cumprod([1.0, *rank_odds])
    rank = np.searchsorted(rank_weights.cumsum(), rng.random() * rank_weights.sum())
    is_on = np.arange(len(chain.scales)) < FIRST_PRODUCT + rank
    odds = np.array([offset_odds, effect_odds, effect_odds])
    is_on[:FIRST_PRODUCT] = rng.random(3) < odds / (1 + odds)
    chain.scales = is_on * moves.SCALE_MEDIAN * np.exp(moves.SCALE_SPREAD * rng.standard_normal(len(is_on)))
    chain.scales[OFFSET] = OFFSET_SCALE * (is_on[OFFSET] or noise == "known")
    chain.left[OFFSET, 0] = rng.standard_normal()
    for vectors, effect in ((chain.left, LEFT_EFFECT), (chain.right, RIGHT_EFFECT)):
        vectors[effect, 1:] = rng.standard_normal(vectors.shape[1] - 1)
        vectors[FIRST_PRODUCT:, 1:] = rng.standard_normal(vectors[FIRST_PRODUCT:, 1:].shape)
    chain.noise, chain.side = PRIOR_NOISE / abs(rng.standard_normal()), int(rng.integers(2))
    return chain


def means_and_sds(chain, noise):
    sds = KNOWN_SDS if noise == "known" else UNIT * chain.noise
    return (XS @ chain.terms.matrix(UNIT) * ZS).sum(axis=1), sds


def rewards_given(chain, noise, rng):
    means, sds = means_and_sds(chain, noise)
    return means + sds * rng.standard_normal(len(means))


def statistics(chain, rewards, noise):
    """Bounded or light-tailed functions of the state and the rewards together."""
    (means, sds), matrix, products = means_and_sds(chain, noise), chain.terms.matrix(1.0), chain.terms.products
    found = {f"rank {rank}": len(products) == rank for rank in range(D1 + 1)}
    found["misfit"] = np.mean(((rewards - means) / sds) ** 2)
    found["mean"], found["mean's size"] = np.tanh(means[0]), np.tanh(abs(means[1]))
    found["offset's size"], found["Theta's size"] = abs(matrix[0, 0]), np.tanh(np.linalg.norm(matrix[1:, 1:]))
    kinds = ("left effect", [LEFT_EFFECT], D1 + 1), ("right effect", [RIGHT_EFFECT], D2 + 1)
    for name, terms, expected_length in (*kinds, ("products", products, D1 + D2)):
        on = [term for term in terms if chain.scales[term]]
        logs = np.log(chain.scales[on] / moves.SCALE_MEDIAN)
        found[name], found[f"{name}: scale"], found[f"{name}: spread"] = len(on), logs.sum(), (logs**2 - 1).sum()
        lengths = (chain.left[on] ** 2).sum() + (chain.right[on] ** 2).sum()
        found[f"{name}: vectors"] = lengths - len(on) * expected_length
    if noise == "learned":
        found["offset"], found["noise"] = chain.scales[OFFSET] > 0, np.log(chain.noise)
    return found


def after_the_chain(noise, rng, **odds):
    chain, moments = from_prior(noise, rng, **odds), Moments(D1 + 1, D2 + 1)
    precisions = KNOWN_SDS**-2 if noise == "known" else np.ones(len(XS))
    moments.add_many(XS, ZS, precisions, np.zeros(len(XS)))
    first = statistics(chain, rewards_given(chain, noise, rng), noise)
    for _ in range(ROUNDS):
        rewards = rewards_given(chain, noise, rng)
        moments.response = (XS.T * precisions * rewards) @ ZS
        likelihood = Likelihood(UNIT, OFFSET_SCALE, float(rewards @ rewards), float(len(XS)), noise == "known")
        chain.advance(moments, likelihood, HALF_SWEEPS, rng)
    return {name: float(value) - first[name] for name, value in statistics(chain, rewards, noise).items()}


@cache
def changes(noise, chains=CHAINS, **odds):
    """For each statistic, how it changed from the start of each chain to its end."""
    rng = np.random.default_rng(1)
    runs = [after_the_chain(noise, rng, **odds) for _ in range(chains)]
    return {name: np.array([run[name] for run in runs]) for name in runs[0]}


def drifting(found):
    errors = {name: change.mean() / change.std() * len(change) ** 0.5 for name, change in found.items()}
    return {name: error for name, error in errors.items() if abs(error) > LIMIT}


@NOISES
def test_the_chain_keeps_the_joint_distribution_of_state_and_rewards(noise):
    assert drifting(changes(noise)) == {}


@NOISES
def test_every_kind_of_term_comes_and_goes_in_that_test(noise):
    for name in ("products", "left effect", "right effect", *["offset"] * (noise == "learned")):
        assert min((changes(noise)[name] > 0).sum(), (changes(noise)[name] < 0).sum()) > 25, name


def test_that_test_notices_odds_that_are_not_the_prior_s():
    wrong = changes("learned", 1000, rank_odds=(10.0, 0.9, 1.0), offset_odds=0.9, effect_odds=0.3)
    assert {"rank 1", "offset", "left effect", "right effect"} <= set(drifting(wrong))
