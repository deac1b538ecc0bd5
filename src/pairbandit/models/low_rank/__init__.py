"""The Bayesian low-rank model, known through samples."""
