"""One file an algorithm: a model and a rule for choosing."""
