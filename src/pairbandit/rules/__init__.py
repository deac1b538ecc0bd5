"""How to choose, given a model. A rule sees only samples or a Gaussian view."""
