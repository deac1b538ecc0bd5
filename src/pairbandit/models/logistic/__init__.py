"""Logistic regression within a ball, and the confidence set that its likelihood gives, for `OFUGLB`."""
