"""The Bayesian low-rank model behind `LowRankThompson` and `LowRankUCB`, fitted by Markov chain Monte Carlo.

    reward = offset + a . x + b . z + x^T Theta z + the pair's own departure + noise

A pair's departure is a random effect: the part of its mean reward that the features do not explain. The model, its
prior and its sampler are this project's own, and are built from standard Gibbs and Metropolis steps.

Start at `model.py`. `posterior.py` sums up the results, `chain.py` samples from those sums, and `gaussian.py` adds the
Gaussian approximation that `LowRankUCB` uses.
"""
